//! A line of `squeue`, and the values that take more than a glance at the job.

use sluice_model::text::memory::{self, Unit, Units};
use sluice_model::text::pattern::{self, Expansion, Stream};
use sluice_model::{
    ArrayPart, ArrayTasks, ClusterView, Gres, Job, JobId, JobState, JobView, Memory, Mib, Reason, ResourceRequest,
    Seconds, Step, TimeLimit, Timestamp,
};
use std::cmp::Reverse;

use super::options::Settings;
use super::selection::Selection;
use crate::listing::Value;
use crate::steps::RunningSteps;
use crate::wording::job::{self as wording, TASK_LIST_BYTES};

/// Slurm cuts the id of a folded array here, unless `SLURM_BITSTR_LEN` is set.
const FOLDED_ID_BYTES: usize = 31;

/// What all lines share.
#[derive(Debug, Default)]
pub struct Context {
    /// With `-P`: of jobs that wait, in each of their partitions.
    pub priorities: std::collections::HashMap<sluice_model::JobId, Vec<sluice_model::JobPriority>>,
    pub now: Timestamp,
    /// Empty unless something needs it.
    pub cluster: ClusterView,
    /// Empty unless steps are listed.
    pub steps: RunningSteps,
    units: Units,
    expand_patterns: bool,
    /// Stands in for records that were not asked for.
    blank: Job,
}

impl Context {
    pub fn new(settings: &Settings) -> Self {
        let units = if settings.no_convert { Units::Unconverted } else { Units::Exact };
        Context { units, expand_patterns: settings.expand_patterns, ..Context::default() }
    }
}

#[derive(Clone, Copy)]
pub struct JobRow<'a> {
    pub job: &'a JobView,
    /// The one task that the line stands for.
    pub task: Option<u32>,
    pub partition: &'a str,
    /// With `-P`, the partition's tier, which counts before the job's priority.
    tier: u32,
    pub context: &'a Context,
    /// In a listing of steps: absent for the script.
    pub step: Option<&'a Step>,
}

/// One for each job, or for each of its partitions. Where sort keys tie, Slurm has the latest start first,
/// and then the jobs without a start, newest first.
pub fn job_rows<'a>(jobs: &'a [JobView], selection: &Selection, context: &'a Context) -> Vec<JobRow<'a>> {
    // Slurm seldom knows the start of a job that waits behind others.
    let has_start = |job: &&JobView| job.start.is_some() && job.reason != Reason::Priority;
    let (mut ordered, without_start): (Vec<_>, Vec<_>) = jobs.iter().partition(has_start);
    ordered.sort_by_cached_key(|job| Reverse(job.start));
    let mut rows = Vec::with_capacity(jobs.len());
    for job in ordered.into_iter().chain(without_start.into_iter().rev()) {
        let row = JobRow::new(job, context);
        if selection.per_partition {
            let wanted = &selection.filter.partitions;
            let listed = job.partition.split(',').filter(|name| wanted.is_empty() || wanted.iter().any(|w| w == name));
            rows.extend(listed.map(|name| row.in_partition(name)));
        } else {
            rows.push(row);
        }
    }
    rows
}

/// `-r`. Slurm sorts first, so the tasks that share a record always ascend.
pub fn per_task<'a>(rows: &[&JobRow<'a>]) -> Vec<JobRow<'a>> {
    let mut spread = Vec::new();
    for &&row in rows {
        match row.folded().map(|array| &array.tasks) {
            Some(ArrayTasks::Folded(tasks)) => {
                spread.extend(tasks.iter().map(|task| JobRow { task: Some(task), ..row }))
            }
            _ => spread.push(row),
        }
    }
    spread
}

/// `--only-job-state`
pub fn keep_only_state(job: &mut JobView) {
    let array = job.array.take().map(|array| ArrayPart { throttle: None, ..array });
    let (name, partition, user) = ("(null)".into(), "(null)".into(), "root".into());
    *job = JobView { id: job.id, state: job.state, array, name, partition, user, ..JobView::default() };
}

impl<'a> JobRow<'a> {
    pub fn new(job: &'a JobView, context: &'a Context) -> Self {
        let task = job.array.as_ref().and_then(|array| match array.tasks {
            ArrayTasks::One(task) => Some(task),
            ArrayTasks::Folded(_) => None,
        });
        JobRow { job, task, partition: &job.partition, tier: 0, context, step: None }
    }

    pub fn for_step(self, step: Option<&'a Step>) -> Self {
        JobRow { step, ..self }
    }

    /// With `-P`, the one that it has in this line's partition.
    pub fn priority(&self) -> u32 {
        let mut own = self.context.priorities.get(&self.job.id).into_iter().flatten();
        own.find(|factors| factors.partition == self.partition).map_or(self.job.priority, |factors| factors.priority)
    }

    fn in_partition(self, partition: &'a str) -> Self {
        let found = self.context.cluster.partitions.iter().find(|known| known.config.name == partition);
        JobRow { partition, tier: found.map_or(0, |found| found.config.priority_tier), ..self }
    }

    pub fn record(&self) -> &'a Job {
        self.job.record.as_deref().unwrap_or(&self.context.blank)
    }

    pub fn resources(&self) -> &'a ResourceRequest {
        &self.record().request.resources
    }

    /// The array, if the line stands for several of its tasks.
    fn folded(&self) -> Option<&'a ArrayPart> {
        self.job.array.as_ref().filter(|_| self.task.is_none())
    }

    pub fn array_id(&self) -> JobId {
        self.job.array.as_ref().map_or(self.job.id, |array| array.id)
    }

    pub fn id(&self) -> Value<'a> {
        let Some(array) = self.folded() else { return Value::Job(self.array_id(), self.task) };
        let mut id = format!("{}_[{}]", array.id, wording::task_list(array));
        if TASK_LIST_BYTES.is_none() {
            id.truncate(FOLDED_ID_BYTES);
        }
        id.into()
    }

    /// An array's tasks stay together, those that share a record last.
    pub fn id_rank(&self) -> Value<'a> {
        Value::Job(self.array_id(), self.task.or(Some(u32::MAX)))
    }

    pub fn tasks(&self) -> Value<'a> {
        self.folded().map_or(Value::or_absent(self.task), |array| wording::task_list(array).into())
    }

    pub fn priority_rank(&self) -> Value<'a> {
        (u64::from(self.tier) << 32 | u64::from(self.priority())).into()
    }

    pub fn nodes(&self) -> &'a str {
        if self.job.reason == Reason::ReqNodeNotAvail { "" } else { &self.job.node_list }
    }

    /// By the first node. Jobs without one come last.
    pub fn nodes_rank(&self) -> Value<'a> {
        let first = self.record().allocation.as_ref().and_then(|given| given.batch_host());
        Value::or_absent(first.filter(|_| !self.nodes().is_empty()).map(Value::host))
    }

    pub fn batch_host(&self) -> Option<&'a str> {
        self.record().allocation.as_ref()?.batch_host()
    }

    pub fn nodes_or_reason(&self) -> Value<'a> {
        use JobState::*;
        match self.job.state {
            Pending | SpecialExit | RequeueHold | Failed | Timeout | Deadline | OutOfMemory => {
                Value::Enclosed(wording::reason(self.job))
            }
            _ => Value::host(self.nodes()),
        }
    }

    pub fn time_left(&self) -> Value<'a> {
        match self.job.time_limit.seconds() {
            Some(limit) if limit < self.job.run_time => "INVALID".into(),
            Some(limit) => (limit - self.job.run_time).into(),
            None => limit(TimeLimit::Unlimited),
        }
    }

    pub fn pending_time(&self) -> Seconds {
        let record = self.record();
        record.started.or(record.ended).unwrap_or(self.context.now).since(self.job.submitted)
    }

    /// When its priority began to grow with age. The tasks of an array that share a record gain nothing.
    pub fn accrue_time(&self) -> Option<Timestamp> {
        self.record().accrues_since.filter(|_| self.job.reason != Reason::JobArrayTaskLimit)
    }

    /// For each node, CPU or GPU, whichever was asked for.
    pub fn memory(&self) -> Mib {
        match self.record().needs.memory {
            Some(Memory::PerNode(amount) | Memory::PerCpu(amount) | Memory::PerGpu(amount)) => amount,
            None => Mib(0),
        }
    }

    pub fn size(&self, amount: Mib) -> Value<'a> {
        memory::write_in(amount, self.context.units).into()
    }

    /// `1K` for 1024, and `*` for a count that was not asked for.
    pub fn count(&self, count: Option<u32>) -> String {
        count.map_or("*".into(), |count| memory::write_scaled(count.into(), Unit::One, self.context.units))
    }

    pub fn gres(&self, list: &[Gres]) -> Value<'a> {
        Value::or_absent(self.record().request.write_gres(list))
    }

    pub fn max_nodes(&self) -> u32 {
        let asked = self.resources().nodes.filter(|_| self.record().allocation.is_none());
        asked.map_or(self.job.node_count, |range| range.max)
    }

    /// Sockets, cores and threads, where they were asked for.
    pub fn shape(&self) -> [Option<u32>; 3] {
        let asked = self.resources();
        [asked.sockets_per_node, asked.cores_per_socket, asked.threads_per_core]
    }

    pub fn file(&self, stream: Stream) -> Value<'a> {
        let expansion = match (self.context.expand_patterns, self.batch_host()) {
            (false, _) => Expansion::None,
            (true, Some(host)) => Expansion::OnHost(host),
            (true, None) => Expansion::Record,
        };
        let is_unset = stream == Stream::Error && self.record().request.launch.stderr.is_none();
        Value::or_null((!is_unset).then(|| pattern::path(self.record(), stream, expansion)))
    }
}

pub fn limit(limit: TimeLimit) -> Value<'static> {
    Value::or(limit.seconds(), sluice_model::text::duration::UNLIMITED)
}
