//! `scontrol update job`. All of an update is applied, or none.

use sluice_model::{
    Hold, Identity, Job, JobChange, JobState, NodeRange, Origin, Refusal, RefusalCode, Seconds, Setting, TimeLimit,
};
use std::sync::Arc;

use crate::Scheduler;

/// In which states of a job a setting can be changed.
#[derive(PartialEq)]
enum Until {
    Started,
    Ended,
    Forgotten,
}

fn until(change: &JobChange) -> Until {
    use JobChange::*;
    match change {
        Comment(_) | AdminComment(_) | Extra(_) => Until::Forgotten,
        Name(_) | TimeLimit(_) | TimeLimitBy(_) | EndTime(_) | Nice(_) | Priority(_) | ArrayThrottle(_) => Until::Ended,
        Requeue(_) | Mail { .. } | MailUser(_) | Deadline(_) => Until::Ended,
        _ => Until::Started,
    }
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
        let mut job = old.clone();
        for change in changes {
            match until(change) {
                Until::Started | Until::Ended if job.state.has_ended() => return Err(RefusalCode::JobFinished.into()),
                Until::Started if job.state != JobState::Pending => return Err(RefusalCode::JobNotPending.into()),
                _ => {}
            }
            self.apply_to_job(caller, &mut job, change, past)?;
            apply_to_request(&mut job, change);
            if let Some(setting) = setting(change) {
                Arc::make_mut(&mut job.request).set_origin(setting, Origin::Update(caller.uid));
            }
        }
        crate::jobs::check_texts(&job.request)?;
        if job.state == JobState::Pending {
            self.check_request(&job)?;
            self.admit(&mut job)?;
        }
        let job = self.save(job);
        if job.dependency != old.dependency {
            self.review_new_dependency(&job, past);
        }
        Ok(())
    }

    /// The settings that take a permission, the clock or the cluster's state.
    fn apply_to_job(&self, caller: &Identity, job: &mut Job, change: &JobChange, past: &[Job]) -> Result<(), Refusal> {
        let administrator = self.is_administrator(caller);
        let only_administrator = |what: &str| match administrator {
            true => Ok(()),
            false => Err(RefusalCode::AccessDenied.because(format!("only an administrator may {what}"))),
        };
        let minutes = |length: Seconds| TimeLimit::Minutes(u32::try_from(length.0.div_ceil(60)).unwrap_or(u32::MAX));
        let limit = match (change, job.needs.time_limit, job.started) {
            (JobChange::TimeLimit(TimeLimit::Minutes(0)), ..) => Some(TimeLimit::Unlimited),
            (JobChange::TimeLimit(limit), ..) => Some(*limit),
            (JobChange::TimeLimitBy(more), TimeLimit::Minutes(now), _) => {
                let sum = now.checked_add_signed(*more).filter(|&sum| sum > 0);
                Some(TimeLimit::Minutes(sum.ok_or(RefusalCode::InvalidTimeLimit)?))
            }
            (JobChange::TimeLimitBy(_), ..) => return Err(RefusalCode::InvalidTimeLimit.into()),
            (JobChange::EndTime(end), _, Some(started)) if *end > self.now => {
                Some(minutes(end.since(started) - job.suspended))
            }
            (JobChange::EndTime(_), _, Some(_)) => return Err(RefusalCode::InvalidTime.into()),
            (JobChange::EndTime(_), ..) => return Err(RefusalCode::JobNotRunning.into()),
            _ => None,
        };
        if let Some(limit) = limit {
            if limit > job.needs.time_limit {
                only_administrator("raise a time limit")?;
            }
            Arc::make_mut(&mut job.request).time_limit = Some(limit);
            Arc::make_mut(&mut job.needs).time_limit = limit;
        }
        match change {
            JobChange::AdminComment(_) => only_administrator("set that comment")?,
            JobChange::Nice(nice) if *nice < job.request.nice => only_administrator("lower a nice value")?,
            JobChange::Priority(0) => {
                job.hold = Some(if administrator { Hold::Admin } else { job.hold.unwrap_or(Hold::User) })
            }
            JobChange::Priority(priority) => {
                if *priority > job.priority() {
                    only_administrator("raise a priority")?;
                }
                (job.base_priority, job.priority_fixed, job.hold) = (*priority, true, None);
            }
            JobChange::Begin(time) => job.begin = Some(*time),
            JobChange::Deadline(time) if *time < self.now => return Err(RefusalCode::InvalidTime.into()),
            JobChange::Dependency(dependency) => {
                job.dependency = dependency.clone();
                self.check_dependency(job.id, &mut job.dependency, past)?;
            }
            JobChange::ArrayThrottle(limit) => {
                job.array.as_mut().ok_or(RefusalCode::InvalidArray)?.throttle = (*limit > 0).then_some(*limit)
            }
            JobChange::Partitions { names } if names.is_empty() => return Err(RefusalCode::InvalidPartition.into()),
            JobChange::Partitions { names } => {
                Arc::make_mut(&mut job.request).partitions = self.open_partitions(names)?
            }
            _ => {}
        }
        Ok(())
    }
}

/// The settings that are only stored.
fn apply_to_request(job: &mut Job, change: &JobChange) {
    let text = |text: &String| (!text.is_empty()).then(|| text.clone());
    let count = |count: &u32| (*count > 0).then_some(*count);
    let (request, tasks) = (Arc::make_mut(&mut job.request), job.needs.tasks.max(1));
    let mut resources = (*request.resources).clone();
    match change {
        JobChange::Name(name) => request.name = name.clone(),
        JobChange::Comment(comment) => request.comment = text(comment),
        JobChange::AdminComment(comment) => request.admin_comment = text(comment),
        JobChange::Extra(extra) => request.extra = text(extra),
        JobChange::Account(account) => request.account = text(account),
        JobChange::Qos(qos) => request.qos = text(qos),
        JobChange::WcKey(key) => request.wckey = text(key),
        JobChange::Reservation(name) => request.reservation = text(name),
        JobChange::TimeMin(least) => request.time_min = Some(*least).filter(|&least| least != TimeLimit::Minutes(0)),
        JobChange::Deadline(time) => request.deadline = Some(*time),
        JobChange::Nice(nice) => request.nice = *nice,
        JobChange::Requeue(requeue) => request.requeue = Some(*requeue),
        JobChange::Mail { events } => request.mail = events.clone(),
        JobChange::MailUser(user) => request.mail_user = text(user),
        JobChange::WorkDir(path) => request.launch.work_dir = path.clone(),
        JobChange::Stdin(path) => request.launch.stdin = Some(path.clone()),
        JobChange::Stdout(path) => request.launch.stdout = Some(path.clone()),
        JobChange::Stderr(path) => request.launch.stderr = Some(path.clone()),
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
        JobChange::Constraint(features) => resources.constraint = text(features),
        JobChange::Prefer(features) => resources.prefer = text(features),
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
        | JobChange::Priority(_)
        | JobChange::ArrayThrottle(_) => {}
    }
    if resources != *request.resources {
        request.resources = Arc::new(resources);
    }
}
