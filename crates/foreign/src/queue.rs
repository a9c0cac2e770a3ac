//! `squeue`: a record for each job that the controller has.

use itertools::Itertools;
use sluice_model::config::Config;
use sluice_model::text::duration;
use sluice_model::{
    Allocation, ArrayExtent, ArrayPart, ArrayRequest, ArrayTasks, Attempt, Dependency, DependencyStatus, Gid, Hold,
    Identity, Job, JobId, JobState, Needs, NodeShare, Reservation, TimeLimit, Timestamp, Uid,
};
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::calls::{Extras, Moment};
use crate::record::Record;
use crate::{Error, opinion, request};

/// Those that Slurm 22.05 has too.
#[rustfmt::skip]
pub(crate) const COLUMNS: [&str; 61] = [
    "JobID", "ArrayJobID", "ArrayTaskID", "Name", "UserID", "UserName", "GroupID", "GroupName", "Account", "QOS",
    "Partition", "State", "Reason", "PriorityLong", "Nice", "SubmitTime", "EligibleTime", "AccrueTime", "StartTime",
    "EndTime", "TimeUsed", "TimeLimit", "Deadline", "NodeList", "ReqNodes", "NumNodes", "MaxNodes", "MinCpus",
    "NumTasks", "cpus-per-task", "NTPerNode", "NTPerCore", "NTPerSocket", "Sockets", "Cores", "Threads", "MinMemory",
    "MinTmpDisk", "tres-alloc", "tres-per-job", "tres-per-node", "tres-per-socket", "tres-per-task", "cpus-per-tres",
    "mem-per-tres", "Feature", "Prefer", "OverSubscribe", "Contiguous", "Licenses", "Reservation", "Dependency",
    "Requeue", "RestartCnt", "BatchFlag", "exit_code", "HetJobID", "SchedNodes", "Command", "STDOUT", "WorkDir",
];

pub(crate) fn rows(moment: &Moment) -> Result<Vec<Record<'_>>, Error> {
    let mut rows = moment.separator.rows(&moment.jobs, &COLUMNS).ok_or(Error::Unreadable("squeue"))?;
    if rows.iter().any(|row| id(row).is_none()) {
        return Err(Error::Unreadable("squeue"));
    }
    rows.sort_by_cached_key(id);
    rows.dedup_by_key(|row| id(row));
    Ok(rows)
}

pub(crate) fn id(row: &Record) -> Option<JobId> {
    row.count("JobID").map(JobId).filter(|&id| id < sluice_scheduler::UNSEEN_JOB)
}

/// A state that is not known here is a passing one, of a job that waits or has hardware.
fn state(row: &Record) -> JobState {
    match JobState::named(row.text("State")) {
        Some(JobState::Requeued | JobState::RequeueHold | JobState::SpecialExit) => JobState::Pending,
        Some(JobState::Stopped | JobState::Configuring) => JobState::Running,
        Some(state) => state,
        None if row.get("NodeList").is_some() => JobState::Running,
        None => JobState::Pending,
    }
}

pub(crate) fn is_over(row: &Record) -> bool {
    state(row).has_ended() || state(row) == JobState::Completing
}

/// The conditions that are not met, as Slurm judges them.
pub(crate) fn dependency(row: &Record) -> Dependency {
    let text = row.get("Dependency").unwrap_or_default();
    let conditions = text.split([',', '?']).flat_map(|term| {
        let conditions = term.replace("(failed)", "").parse::<Dependency>().unwrap_or_default().conditions;
        conditions.into_iter().map(move |mut condition| {
            condition.whole_array = term.contains("_*");
            condition.status = if term.ends_with("(failed)") { DependencyStatus::Failed } else { condition.status };
            condition
        })
    });
    Dependency { conditions: conditions.collect(), any: text.contains('?') }
}

/// `tasks` is `3` or `4-9%2`.
pub(crate) fn array_part(id: JobId, tasks: &str) -> Option<ArrayPart> {
    let ArrayRequest { tasks, throttle } = tasks.parse().ok()?;
    let (min, max) = (tasks.first()?, tasks.last()?);
    let extent = ArrayExtent { count: tasks.len(), min, max, step: 1 };
    let tasks = if min == max { ArrayTasks::One(min) } else { ArrayTasks::Folded(tasks) };
    Some(ArrayPart { id, tasks, throttle, extent })
}

/// With the names of its nodes, and nothing of them yet.
pub(crate) fn bare_allocation(record: &Record, tres: &str) -> Option<Arc<Allocation>> {
    let nodes =
        record.hosts("NodeList").into_iter().map(|node| NodeShare { node, ..NodeShare::default() }).collect_vec();
    // For some seconds, accounting may have the end of a short job and not yet its partition.
    let partition = record.list("Partition").next().unwrap_or_default().into();
    (!nodes.is_empty()).then(|| Arc::new(Allocation { partition, nodes, tres: record.tres(tres) }))
}

pub(crate) struct Reader<'a> {
    pub config: &'a Config,
    pub caller: &'a Identity,
    pub reservations: &'a [Reservation],
    pub now: Timestamp,
}

impl Reader<'_> {
    /// One for each row.
    pub fn jobs(&self, rows: &[Record], extras: &Extras) -> Vec<Job> {
        let own_details = |row: &Record| {
            let mut details = request::details(extras.details.get(&id(row)?)?, row.text("Name"))?;
            if extras.any_nodes.contains(&id(row)?) {
                details.0.insert(0, ("NumNodes", "1"));
            }
            Some(details)
        };
        let by_likeness: HashMap<_, _> =
            rows.iter().filter_map(|row| Some((request::likeness(row), own_details(row)?))).collect();
        let job = |row: &Record| {
            let own = own_details(row);
            self.job(row, own.as_ref().or(by_likeness.get(&request::likeness(row))))
        };
        let mut jobs = rows.iter().map(job).collect_vec();
        // Only the record of the tasks that wait shows the throttle.
        let throttles: BTreeMap<_, _> =
            jobs.iter().filter_map(|job| Some((job.array_id(), job.array.as_ref()?.throttle?))).collect();
        for array in jobs.iter_mut().filter_map(|job| job.array.as_mut()) {
            array.throttle = throttles.get(&array.id).copied();
        }
        jobs
    }

    fn job(&self, row: &Record, details: Option<&Record>) -> Job {
        let (request, state) = (request::request(row, details, self.config), state(row));
        let priority: u32 = row.parsed("PriorityLong").unwrap_or(1);
        let needs = Needs {
            time_limit: request.time_limit.unwrap_or_default(),
            memory: request.resources.memory,
            nodes: row.count("NumNodes").unwrap_or(1),
            tasks: row.count("NumTasks").unwrap_or(1),
            cpus_per_task: row.count("cpus-per-task").unwrap_or(1),
            min_cpus_per_node: row.count("MinCpus").unwrap_or(1),
            tres: row.tres("tres-alloc"),
        };
        let mut job = Job {
            id: id(row).unwrap_or_default(),
            attempt: Attempt(row.parsed("RestartCnt").unwrap_or(0)),
            owner: Arc::new(self.owner(row)),
            array: row
                .count("ArrayJobID")
                .zip(row.get("ArrayTaskID"))
                .and_then(|(id, tasks)| array_part(JobId(id), tasks)),
            state,
            base_priority: if priority == 0 { 0 } else { priority.saturating_add_signed(request.nice) },
            submitted: row.time("SubmitTime").unwrap_or(self.now),
            eligible: row.time("EligibleTime"),
            accrues_since: row.time("AccrueTime"),
            request: Arc::new(request),
            needs: Arc::new(needs),
            ..Job::default()
        };
        if state == JobState::Pending {
            let is_special = row.text("State") == "SPECIAL_EXIT";
            job.hold = if is_special { Some(Hold::SpecialExit) } else { opinion::hold(row.text("Reason")) };
            job.dependency = dependency(row);
            let begin = job.eligible.or(row.time("StartTime").filter(|_| row.text("Reason") == "BeginTime"));
            // A job's reservation moves the time at which it is eligible too.
            job.begin = begin.filter(|&begin| begin > self.now && row.text("Reason") != "Reservation");
        } else {
            self.date_run(&mut job, row);
        }
        job
    }

    fn date_run(&self, job: &mut Job, row: &Record) {
        job.allocation = bare_allocation(row, "tres-alloc");
        job.started = job.allocation.as_ref().map(|_| row.time("StartTime").unwrap_or(self.now));
        let (started, end) = (job.started.unwrap_or(self.now), row.time("EndTime"));
        job.stopped = row.text("State") == "STOPPED";
        match (job.state, job.needs.time_limit) {
            (JobState::Suspended, _) => {
                job.suspended_since = Some(started + duration::parse_seconds(row.text("TimeUsed")).unwrap_or_default());
            }
            // A suspension has moved its end.
            (JobState::Running, limit @ TimeLimit::Minutes(_)) => {
                job.suspended = end.map(|end| end.since(started) - limit.planned()).unwrap_or_default();
            }
            (JobState::Running, TimeLimit::Unlimited) => {}
            _ => {
                (job.ended, job.completing) = (end.or(Some(self.now)), job.state == JobState::Completing);
                job.end_reason = opinion::reason(row.text("Reason"));
                crate::history::note_end(job, row.text("exit_code"));
            }
        }
    }

    /// Others' groups are not shown, but Slurm has let them into the job's partitions and reservation.
    fn owner(&self, row: &Record) -> Identity {
        let uid = Uid(row.parsed("UserID").unwrap_or(u32::MAX - 1));
        if uid == self.caller.uid {
            return self.caller.clone();
        }
        let partitions =
            self.config.partitions.iter().filter(|each| row.list("Partition").any(|name| name == each.name));
        let reserved = self.reservations.iter().filter(|each| each.name == row.text("Reservation"));
        let groups = partitions.flat_map(|each| &each.allow_groups).chain(reserved.flat_map(|each| &each.groups));
        Identity {
            uid,
            gid: Gid(row.parsed("GroupID").unwrap_or_default()),
            user: row.text("UserName").into(),
            group: row.text("GroupName").into(),
            groups: groups.cloned().collect(),
        }
    }
}
