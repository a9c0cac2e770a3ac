//! `scontrol update job`. All of an update is applied, or none.

use bstr::BString;
use itertools::Itertools;
use sluice_model::text::{date, duration, licenses};
use sluice_model::{
    Hold, Identity, Job, JobChange, JobState, NodeRange, Origin, Refusal, RefusalCode, Seconds, Setting, TimeLimit,
    Timestamp,
};
use std::sync::Arc;

use super::unless_empty;
use crate::Scheduler;

/// Refuses a setting that has no meaning any more for a job that has started.
fn check_still_open(change: &JobChange) -> Result<(), Refusal> {
    use JobChange::*;
    match change {
        Name(_) | Comment(_) | AdminComment(_) | Extra(_) | Mail { .. } | MailUser(_) | Requeue(_) => Ok(()),
        TimeLimit(_) | TimeLimitBy(_) | EndTime(_) | Deadline(_) | Nice(_) | Priority(_) | ArrayThrottle(_) => Ok(()),
        SiteFactor(_) | ResetAccrual => Ok(()),
        Nodes(_) | RequiredNodes { .. } => Err(RefusalCode::NotSupported.because("a running job cannot be resized")),
        _ => Err(RefusalCode::JobNotPending.because("that can be changed only until the job starts")),
    }
}

/// What the change does, if only an administrator may do that.
fn privilege(job: &Job, present_priority: u32, change: &JobChange) -> Option<&'static str> {
    match change {
        JobChange::AdminComment(_) => Some("set that comment"),
        JobChange::SiteFactor(_) => Some("set a site factor"),
        JobChange::Nice(nice) if *nice < job.request.nice.min(0) => Some("set a nice value below zero"),
        JobChange::Priority(priority) if job.hold.is_none() && *priority > present_priority => Some("raise a priority"),
        JobChange::Contiguous(_) | JobChange::Sharing(_) | JobChange::TasksPerNode(_) => Some("change a job's layout"),
        JobChange::Deadline(_) => Some("change a deadline"),
        _ => None,
    }
}

fn only_administrator(what: &str) -> Refusal {
    RefusalCode::AccessDenied.because(format!("only an administrator may {what}"))
}

fn in_the_past(time: Timestamp) -> Refusal {
    RefusalCode::InvalidTime.because(format!("{} has passed", date::write_standard(time)))
}

fn setting(change: &JobChange) -> Option<Setting> {
    use JobChange::*;
    Some(match change {
        Partitions { .. } => Setting::Partition,
        TimeLimit(_) | TimeLimitBy(_) | EndTime(_) => Setting::Time,
        Memory(_) => Setting::Memory,
        Cpus(_) | CpusPerTask(_) | MinCpusPerNode(_) => Setting::Cpus,
        Tasks(_) | TasksPerNode(_) => Setting::Tasks,
        Nodes(_) => Setting::Nodes,
        GresPerNode { .. } | GresPerJob { .. } | GresPerTask { .. } => Setting::Gres,
        Constraint(_) => Setting::Constraint,
        RequiredNodes { .. } | ExcludedNodes { .. } => Setting::NodeList,
        Sharing(_) => Setting::Sharing,
        Reservation(_) => Setting::Reservation,
        Account(_) => Setting::Account,
        Qos(_) => Setting::Qos,
        Begin(_) => Setting::Begin,
        Dependency(_) => Setting::Dependency,
        ArrayThrottle(_) => Setting::Array,
        _ => return None,
    })
}

impl Scheduler {
    pub(super) fn update_job(
        &mut self,
        caller: &Identity,
        old: &Job,
        changes: &[JobChange],
        past: &[Job],
    ) -> Result<(), Refusal> {
        if old.state.has_ended() && !old.requeuing {
            return Err(RefusalCode::JobFinished.into());
        }
        // One that is being requeued hands its request to its next attempt.
        let waits = old.state == JobState::Pending || old.requeuing;
        let mut job = old.clone();
        for change in changes {
            if !waits {
                check_still_open(change)?;
            }
            if let Some(what) = privilege(&job, self.priority_of(old), change).filter(|_| !self.is_operator(caller)) {
                return Err(only_administrator(what));
            }
            self.apply_to_job(caller, &mut job, change, past)?;
            apply_to_request(&mut job, change);
            if let Some(setting) = setting(change) {
                Arc::make_mut(&mut job.request).set_origin(setting, Origin::Update(caller.uid));
            }
        }
        crate::jobs::check_texts(&job.request)?;
        if job.needs.time_limit > old.needs.time_limit && !self.is_operator(caller) {
            self.check_longer_limit(&job)?;
        }
        if waits {
            let changes_terms = |change: &JobChange| {
                use JobChange::*;
                matches!(change, Account(_) | Qos(_) | Partitions { .. } | WcKey(_) | Licenses(_))
            };
            if changes.iter().any(changes_terms) {
                self.enrol(Arc::make_mut(&mut job.request), &old.owner)?;
                self.check_policy(&job)?;
            }
            self.check_request(&job)?;
            // As in Slurm, a job may be made too large. It then waits, as a held one would, for another update.
            let mut held = Job { hold: Some(Hold::User), ..job.clone() };
            self.admit(&mut held)?;
            if !old.requeuing {
                job.needs = held.needs;
                self.carry_priority(old, &mut job);
            }
        }
        let job = self.save(job);
        if job.dependency != old.dependency {
            self.review_new_dependency(&job, past);
        }
        Ok(())
    }

    /// Until it starts, an owner may ask for any limit that the job could have been submitted with.
    fn check_longer_limit(&self, job: &Job) -> Result<(), Refusal> {
        let allows = |name: &String| {
            self.layout.partition_id(name).is_some_and(|id| job.needs.time_limit <= self.layout.partition(id).max_time)
        };
        match job.state {
            JobState::Pending if job.partitions().iter().any(allows) => Ok(()),
            JobState::Pending => {
                let ids = job.partitions().iter().filter_map(|name| self.layout.partition_id(name));
                let limits = ids
                    .map(|id| self.layout.partition(id))
                    .map(|partition| {
                        format!("partition {} allows {}", partition.name, duration::long_limit(partition.max_time))
                    })
                    .join(", ");
                let asked = duration::long_limit(job.needs.time_limit);
                Err(only_administrator(&format!("set a time limit of {asked}: {limits}")))
            }
            _ => Err(only_administrator("raise the time limit of a job that has started")),
        }
    }

    fn new_time_limit(&self, job: &Job, change: &JobChange) -> Result<Option<TimeLimit>, Refusal> {
        let minutes = |length: Seconds| TimeLimit::Minutes(u32::try_from(length.0.div_ceil(60)).unwrap_or(u32::MAX));
        Ok(Some(match (change, job.needs.time_limit, job.started) {
            (JobChange::TimeLimit(TimeLimit::Minutes(0)), ..) => TimeLimit::Unlimited,
            (JobChange::TimeLimit(limit), ..) => *limit,
            (JobChange::TimeLimitBy(more), TimeLimit::Minutes(now), _) => {
                let sum = now.checked_add_signed(*more).filter(|&sum| sum > 0);
                TimeLimit::Minutes(sum.ok_or_else(|| {
                    RefusalCode::InvalidTimeLimit.because(format!("a limit of {now} min cannot change by {more}"))
                })?)
            }
            (JobChange::TimeLimitBy(_), ..) => {
                return Err(RefusalCode::InvalidTimeLimit.because("it has no time limit to add to or take from"));
            }
            (JobChange::EndTime(end), _, Some(started)) if *end > self.now => {
                minutes(end.since(started) - job.suspended)
            }
            (JobChange::EndTime(end), _, Some(_)) => return Err(in_the_past(*end)),
            (JobChange::EndTime(_), ..) => {
                return Err(RefusalCode::JobNotRunning.because("until it starts, set its TimeLimit"));
            }
            _ => return Ok(None),
        }))
    }

    /// The settings that take the caller, the clock or the cluster's state, or that can be out of range.
    fn apply_to_job(&self, caller: &Identity, job: &mut Job, change: &JobChange, past: &[Job]) -> Result<(), Refusal> {
        if let Some(limit) = self.new_time_limit(job, change)? {
            Arc::make_mut(&mut job.request).time_limit = Some(limit);
            Arc::make_mut(&mut job.needs).time_limit = limit;
        }
        match change {
            JobChange::Priority(0) if self.is_operator(caller) => job.hold = Some(Hold::Admin),
            JobChange::Priority(0) => job.hold = job.hold.or(Some(Hold::User)),
            JobChange::Priority(_) if job.hold.is_some() => {
                return Err(RefusalCode::JobHeld.because("release it first"));
            }
            // A fixed priority would outlast the QOS or the fair share that it came from.
            JobChange::Priority(priority)
                if self.is_multifactor()
                    && !job.priority_fixed
                    && caller.uid == job.owner.uid
                    && !self.is_administrator(caller) =>
            {
                let lower = self.priority_of(job).saturating_sub(*priority);
                let request = Arc::make_mut(&mut job.request);
                request.nice = request.nice.saturating_add_unsigned(lower);
            }
            JobChange::Priority(priority) => {
                (job.base_priority, job.priority_fixed) = (*priority, true);
                Arc::make_mut(&mut job.request).nice = 0;
            }
            JobChange::ResetAccrual => job.accrues_since = job.accrues_since.map(|since| since.max(self.now)),
            JobChange::CpusPerTask(0) => {
                return Err(RefusalCode::InvalidCpuCount.because("a task needs 1 CPU or more, not 0"));
            }
            JobChange::Nodes(NodeRange { min: 0, .. }) => {
                return Err(RefusalCode::InvalidNodeCount.because("a job needs 1 node or more, not 0"));
            }
            JobChange::Dependency(_) if job.requeuing => {
                return Err(RefusalCode::Disabled.because("the job is being requeued; try again in a moment"));
            }
            JobChange::Licenses(list) => {
                let request = Arc::make_mut(&mut job.request);
                let parsed = licenses::parse(list).map_err(|error| RefusalCode::InvalidLicense.because(error))?;
                (Arc::make_mut(&mut request.resources).licenses, request.licenses) = (parsed, unless_empty(list));
            }
            JobChange::Begin(time) => job.begin = Some(*time),
            JobChange::Deadline(time) if *time < self.now => return Err(in_the_past(*time)),
            JobChange::Dependency(dependency) if dependency.conditions.iter().any(|on| on.job == Some(job.id)) => {
                return Err(RefusalCode::DependencyProblem.because("a job cannot wait for itself"));
            }
            JobChange::Dependency(dependency) => {
                job.dependency = dependency.clone();
                self.check_dependency(job.id, &mut job.dependency, past)?;
            }
            JobChange::ArrayThrottle(limit) => {
                job.array
                    .as_mut()
                    .ok_or_else(|| RefusalCode::NotSupported.because("the job is not an array"))?
                    .throttle = (*limit > 0).then_some(*limit)
            }
            JobChange::Partitions { names } if names.is_empty() => {
                return Err(RefusalCode::InvalidPartition.because("the list is empty"));
            }
            JobChange::Partitions { names } => {
                Arc::make_mut(&mut job.request).partitions = self.open_partitions(names)?
            }
            _ => {}
        }
        Ok(())
    }
}

/// Applies a change to a request that is no job yet, as far as `apply_to_request` does.
pub fn amend_request(request: &mut sluice_model::JobRequest, change: &JobChange, origin: Origin) {
    let mut job = Job { request: Arc::new(std::mem::take(request)), ..Job::default() };
    apply_to_request(&mut job, change);
    *request = Arc::unwrap_or_clone(job.request);
    setting(change).into_iter().for_each(|setting| request.set_origin(setting, origin.clone()));
}

/// The settings that are only stored.
fn apply_to_request(job: &mut Job, change: &JobChange) {
    let path = |path: &BString| (!path.is_empty()).then(|| path.clone());
    let count = |count: &u32| (*count > 0).then_some(*count);
    let (request, tasks) = (Arc::make_mut(&mut job.request), job.needs.tasks.max(1));
    let mut resources = (*request.resources).clone();
    match change {
        JobChange::Name(name) => request.name = name.clone(),
        JobChange::Comment(comment) => request.comment = unless_empty(comment),
        JobChange::AdminComment(comment) => request.admin_comment = unless_empty(comment),
        JobChange::Extra(extra) => request.extra = unless_empty(extra),
        JobChange::Account(account) => request.account = unless_empty(account),
        JobChange::Qos(qos) => request.qos = unless_empty(qos),
        JobChange::WcKey(key) => request.wckey = unless_empty(key),
        JobChange::Reservation(name) => request.reservation = unless_empty(name),
        JobChange::TimeMin(least) => request.time_min = Some(*least).filter(|&least| least != TimeLimit::Minutes(0)),
        JobChange::Deadline(time) => request.deadline = Some(*time),
        JobChange::Nice(nice) => request.nice = *nice,
        JobChange::SiteFactor(points) => request.site_factor = *points,
        JobChange::Requeue(requeue) => request.requeue = Some(*requeue),
        JobChange::Mail { events } => request.mail = events.clone(),
        JobChange::MailUser(user) => request.mail_user = unless_empty(user),
        JobChange::WorkDir(folder) if folder.starts_with(b"/") => request.launch.work_dir = folder.clone(),
        JobChange::WorkDir(folder) => request.launch.work_dir.extend(b"/".iter().chain(folder.iter())),
        JobChange::Stdin(file) => request.launch.stdin = path(file),
        JobChange::Stdout(file) => request.launch.stdout = path(file),
        JobChange::Stderr(file) => request.launch.stderr = path(file),
        JobChange::Nodes(range) => {
            resources.nodes = Some(NodeRange { min: range.min, max: range.max.max(range.min) });
            resources.node_counts.clear();
        }
        // A total has no place of its own in a request: it becomes CPUs for each task, or more tasks.
        JobChange::Cpus(cpus) if resources.cpus_per_task.is_some() => {
            resources.cpus_per_task = count(&cpus.div_ceil(tasks))
        }
        JobChange::Cpus(tasks) | JobChange::Tasks(tasks) => resources.tasks = count(tasks),
        JobChange::TasksPerNode(tasks) => resources.tasks_per_node = count(tasks),
        JobChange::CpusPerTask(cpus) => resources.cpus_per_task = count(cpus),
        JobChange::MinCpusPerNode(cpus) => resources.min_cpus_per_node = count(cpus),
        JobChange::Memory(memory) => resources.memory = Some(*memory),
        JobChange::TmpDisk(size) => resources.tmp_disk = Some(*size),
        JobChange::GresPerNode { gres } => resources.gres_per_node = gres.clone(),
        JobChange::GresPerJob { gres } => resources.gres_per_job = gres.clone(),
        JobChange::GresPerTask { gres } => resources.gres_per_task = gres.clone(),
        JobChange::SocketsPerNode(sockets) => resources.sockets_per_node = count(sockets),
        JobChange::CoresPerSocket(cores) => resources.cores_per_socket = count(cores),
        JobChange::ThreadsPerCore(threads) => resources.threads_per_core = count(threads),
        JobChange::Constraint(features) => resources.constraint = unless_empty(features),
        JobChange::Prefer(features) => resources.prefer = unless_empty(features),
        JobChange::RequiredNodes { names } => resources.required_nodes = names.clone(),
        JobChange::ExcludedNodes { names } => resources.excluded_nodes = names.clone(),
        JobChange::Sharing(sharing) => resources.sharing = *sharing,
        JobChange::Contiguous(contiguous) => resources.contiguous = *contiguous,
        JobChange::Partitions { .. }
        | JobChange::TimeLimit(_)
        | JobChange::TimeLimitBy(_)
        | JobChange::EndTime(_)
        | JobChange::Begin(_)
        | JobChange::Dependency(_)
        | JobChange::ResetAccrual
        | JobChange::Priority(_)
        | JobChange::Licenses(_)
        | JobChange::ArrayThrottle(_) => {}
    }
    if resources != *request.resources {
        request.resources = Arc::new(resources);
    }
}
