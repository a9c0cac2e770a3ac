//! `show job`.

use itertools::Itertools;
use sluice_model::text::pattern::{self, Expansion, Stream};
use sluice_model::text::{duration, hostlist, memory, tres};
use sluice_model::{
    Allocation, ArrayTasks, Hold, Job, JobFilter, JobId, JobKind, JobRef, JobState, JobView, Memory, NodeConfig,
    RefusalCode, TaskSet,
};
use std::cmp::Reverse;

use super::record::{NULL, Record, add, hosts_or, or, time_or};
use super::shares;
use crate::failure::Failure;
use crate::scontrol::jobs::{LOAD_ERROR, in_any_state};
use crate::scontrol::{Outcome, Session};
use crate::wording::{job as wording, node::index_list};

pub fn show(session: &mut Session, typed: Option<&str>) -> Outcome {
    let views = match typed {
        Some(typed) => named(session, typed)?,
        None => all(session)?,
    };
    if views.is_empty() {
        return session.inform("No jobs in the system");
    }
    let nodes = shares::nodes_to_know(session, &views).map_err(|error| session.failed(LOAD_ERROR, &error))?;
    let mut jobs = views.iter().filter_map(|view| Some(Shown { view, job: view.record.as_deref()?, nodes: &nodes }));
    jobs.try_for_each(|shown| shown.describe(session.details).print(session))
}

/// An array's tasks stand where the array was submitted, and the record with its own id last.
fn all(session: &Session) -> Result<Vec<JobView>, Failure> {
    let mut views = load(session, JobFilter { visible_only: !session.hidden_too, ..in_any_state(Vec::new()) })?;
    views.sort_by_key(|view| (array_id(view), view.id == array_id(view), view.id));
    Ok(views)
}

/// The record with that id, then its array's other tasks from the newest. Id 0 names every job.
fn named(session: &mut Session, typed: &str) -> Result<Vec<JobView>, Failure> {
    let number = |text: &str| match text {
        "" => Ok(0),
        _ => {
            text.parse().map_err(|_| Failure::plain(format!("scontrol_print_job error: {}", RefusalCode::InvalidJobId)))
        }
    };
    let (id, task) = match typed.split_once('_') {
        Some((id, task)) => (JobId(number(id)?), Some(number(task)?)),
        None => (JobId(number(typed)?), None),
    };
    let mut views = if id == JobId(0) { all(session)? } else { load(session, in_any_state(vec![id.into()]))? };
    if let Some(task) = task {
        views.retain_mut(|view| narrow(view, task));
    }
    if views.is_empty() {
        session.not_found(format_args!("Job {}", JobRef { id, tasks: task.map(TaskSet::single) }))?;
    }
    if id != JobId(0) {
        views.sort_by_key(|view| (view.id != id, Reverse(view.id)));
    }
    Ok(views)
}

fn load(session: &Session, filter: JobFilter) -> Result<Vec<JobView>, Failure> {
    session.client.jobs(filter, true).map_err(|error| session.failed(LOAD_ERROR, &error))
}

fn array_id(view: &JobView) -> JobId {
    view.array.as_ref().map_or(view.id, |array| array.id)
}

/// Makes the view stand for this task alone, if it has it.
fn narrow(view: &mut JobView, task: u32) -> bool {
    let array = view.array.as_mut().filter(|array| array.tasks.among(&TaskSet::single(task)).is_some());
    array.map(|array| array.tasks = ArrayTasks::One(task)).is_some()
}

struct Shown<'a> {
    view: &'a JobView,
    job: &'a Job,
    nodes: &'a [NodeConfig],
}

impl Shown<'_> {
    fn describe(&self, details: bool) -> Record {
        let mut record = Record::default();
        self.identity(&mut record);
        self.state(&mut record, details);
        self.times(&mut record);
        self.place(&mut record);
        self.size(&mut record);
        if let Some(allocation) = self.job.allocation.as_ref().filter(|_| details) {
            shares::describe(&mut record, self.job, allocation, self.nodes);
        }
        self.conditions(&mut record);
        self.script(&mut record);
        self.extras(&mut record);
        record.push("");
        record
    }

    fn has_script(&self) -> bool {
        self.job.request.kind == JobKind::Batch
    }

    fn identity(&self, record: &mut Record) {
        let (owner, request) = (&self.job.owner, &self.job.request);
        let array = self.view.array.as_ref().map(|array| {
            let throttle = or(array.throttle.map(|limit| format!("ArrayTaskThrottle={limit} ")), "");
            format!("ArrayJobId={} ArrayTaskId={} {throttle}", array.id, wording::task_list(array))
        });
        add!(record, "JobId={} {}JobName={}", self.job.id, or(array, ""), request.name);
        add!(record, "UserId={}({}) GroupId={}({}) MCS_label=N/A", owner.user, owner.uid, owner.group, owner.gid);
        let (account, qos) = (or(request.account.as_ref(), NULL), or(request.qos.as_ref(), wording::DEFAULT_QOS));
        add!(record, "Priority={} Nice={} Account={account} QOS={qos}", self.view.priority, request.nice);
    }

    fn state(&self, record: &mut Record, details: bool) {
        let (job, reason) = (self.job, wording::reason(self.view).replace(' ', "_"));
        let dependency = if job.dependency.is_met() { NULL.into() } else { job.dependency.to_string() };
        add!(record, "JobState={} Reason={reason} Dependency={dependency}", self.view.state);
        let (requeue, (code, signal)) = (u8::from(job.request.requeue == Some(true)), wording::exit_code(job));
        let restarts = job.attempt.0 + u32::from(job.requeuing);
        let batch = u8::from(self.has_script());
        add!(record, "Requeue={requeue} Restarts={restarts} BatchFlag={batch} Reboot=0 ExitCode={code}:{signal}");
        if details {
            add!(record, "DerivedExitCode={}", wording::derived_exit(job));
        }
    }

    fn times(&self, record: &mut Record) {
        let Shown { view, job, .. } = self;
        let (run, limit) = (duration::long(view.run_time), duration::long_limit(view.time_limit));
        let least = or(job.request.time_min.map(duration::long_limit), "N/A");
        add!(record, "RunTime={run} TimeLimit={limit} TimeMin={least}");
        let [submitted, eligible, accruing, start, end] =
            [Some(job.submitted), job.eligible.or(job.begin), job.accrues_since, view.start, view.end]
                .map(|time| time_or(time, "Unknown"));
        add!(record, "SubmitTime={submitted} EligibleTime={eligible}");
        add!(record, "AccrueTime={accruing}");
        add!(record, "StartTime={start} EndTime={end} Deadline={}", time_or(job.request.deadline, "N/A"));
        if let Some(from) = view.preemptable_from {
            let preempted = time_or(job.preemption.map(|preemption| preemption.at), "None");
            add!(record, "PreemptEligibleTime={} PreemptTime={preempted}", time_or(Some(from), ""));
        }
        add!(
            record,
            "SuspendTime={} SecsPreSuspend={} LastSchedEval={} Scheduler={}",
            time_or(job.suspended_since, "None"),
            job.suspended_since.map_or(0, |_| view.run_time.0),
            time_or(job.started.or(Some(job.submitted)), ""),
            if job.backfilled { "Backfill" } else { "Main" },
        );
    }

    fn place(&self, record: &mut Record) {
        let (launch, asked) = (&self.job.request.launch, &self.job.request.resources);
        add!(
            record,
            "Partition={} AllocNode:Sid={}:{}",
            self.view.partition,
            launch.submit_host,
            launch.submit_session
        );
        let (required, excluded) = (hosts_or(&asked.required_nodes, NULL), hosts_or(&asked.excluded_nodes, NULL));
        add!(record, "ReqNodeList={required} ExcNodeList={excluded}");
        let given = self.job.allocation.as_deref();
        let planned = Some(&self.view.planned_nodes).filter(|nodes| !nodes.is_empty());
        let planned = or(planned.map(|nodes| format!(" SchedNodeList={nodes}")), "");
        add!(record, "NodeList={}{planned}", or(given.map(|given| hostlist::fold(given.node_names())), ""));
        record.optional("BatchHost", given.and_then(Allocation::batch_host));
    }

    fn size(&self, record: &mut Record) {
        let (needs, asked) = (&self.job.needs, &self.job.request.resources);
        let never_ran = self.job.allocation.is_none() && self.job.state.has_ended();
        add!(
            record,
            "NumNodes={} NumCPUs={} NumTasks={} CPUs/Task={} ReqB:S:C:T=0:0:{}:{}",
            self.node_count(),
            self.view.cpus,
            or(if never_ran { asked.tasks } else { Some(needs.tasks) }, "N/A"),
            needs.cpus_per_task,
            or(asked.cores_per_socket, "*"),
            or(asked.threads_per_core, "*"),
        );
        add!(record, "ReqTRES={}", tres::write(&needs.tres));
        add!(record, "AllocTRES={}", or(self.job.allocation.as_ref().map(|given| tres::write(&given.tres)), NULL));
        add!(
            record,
            "Socks/Node={} NtasksPerN:B:S:C={}:0:{}:{} CoreSpec=*",
            or(asked.sockets_per_node, "*"),
            or(asked.tasks_per_node, "0"),
            or(asked.tasks_per_socket, "*"),
            or(asked.tasks_per_core, "*"),
        );
    }

    /// Slurm shows a range for a waiting job that named one, and for a held one whose size follows from its
    /// tasks alone.
    fn node_count(&self) -> String {
        let (count, asked) = (self.view.node_count, &self.job.request.resources);
        let by_layout =
            asked.tasks_per_node.or(asked.tasks_per_core).is_some() || asked.cpus_per_task.is_some_and(|cpus| cpus > 1);
        let by_gpus = !asked.gres_per_job.is_empty() && !asked.gres_per_node.is_empty();
        match asked.nodes {
            _ if self.job.state != JobState::Pending => count.to_string(),
            Some(_) if !asked.node_counts.is_empty() => index_list(&asked.node_counts),
            Some(range) => {
                let gpus = asked.gres_per_job.iter().filter_map(|gres| u32::try_from(gres.count).ok());
                let most = gpus.chain(asked.tasks).fold(range.max, u32::min).max(range.min);
                format!("{}-{most}", count.min(most))
            }
            None if by_gpus || (self.job.hold == Some(Hold::User) && !by_layout) => format!("{count}-{count}"),
            None => count.to_string(),
        }
    }

    fn conditions(&self, record: &mut Record) {
        let (request, needs) = (&self.job.request, &self.job.needs);
        let asked = &request.resources;
        let (unit, amount) = match needs.memory {
            Some(Memory::PerCpu(amount)) => ("CPU", amount),
            Some(Memory::PerGpu(amount)) => ("TRES", amount),
            Some(Memory::PerNode(amount)) => ("Node", amount),
            None => ("Node", Default::default()),
        };
        let (amount, disk) = (memory::write(amount), memory::write(asked.tmp_disk.unwrap_or_default()));
        add!(record, "MinCPUsNode={} MinMemory{unit}={amount} MinTmpDiskNode={disk}", needs.min_cpus_per_node);
        add!(record, "Features={} DelayBoot=00:00:00", or(asked.constraint.as_ref(), NULL));
        record.optional("Prefer", asked.prefer.as_ref().filter(|_| self.job.allocation.is_none()));
        record.optional("Reservation", request.reservation.as_ref());
        let (sharing, contiguous) = (self.view.sharing.oversubscribe(), u8::from(asked.contiguous));
        let licenses = or(request.licenses.as_ref(), NULL);
        add!(record, "OverSubscribe={sharing} Contiguous={contiguous} Licenses={licenses} Network={NULL}");
    }

    fn script(&self, record: &mut Record) {
        let request = &self.job.request;
        record.path("Command", request.launch.command.as_ref().map_or(NULL.as_bytes(), |path| path));
        record.path("WorkDir", &request.launch.work_dir);
        for (key, text) in
            [("AdminComment", &request.admin_comment), ("Comment", &request.comment), ("Extra", &request.extra)]
        {
            record.optional(key, text.as_ref().map(|text| format!("{text} ")));
        }
        let streams = [("StdErr", Stream::Error), ("StdIn", Stream::Input), ("StdOut", Stream::Output)];
        for (key, stream) in streams.into_iter().filter(|_| self.has_script()) {
            record.path(key, &pattern::path(self.job, stream, Expansion::Record));
        }
    }

    fn extras(&self, record: &mut Record) {
        let (request, asked) = (&self.job.request, &*self.job.request.resources);
        let on_invalid = |kill| if kill { "KillOInInvalidDependent=Yes" } else { "KillOInInvalidDependent=No" };
        let flags = [request.kill_on_invalid_dependency.map(on_invalid), asked.spread.then_some("SpreadJob=Yes")];
        if flags.iter().any(Option::is_some) {
            record.push(flags.iter().flatten().join(","));
        }
        record.optional("GresOneTaskPerSharing", asked.one_task_per_gpu.map(|apart| if apart { "Yes" } else { "No" }));
        record.optional("CpusPerTres", wording::cpus_per_tres(asked));
        record.optional("MemPerTres", wording::mem_per_tres(asked));
        record.optional("TresBind", wording::tres_bind(asked));
        record.optional("TresPerJob", request.write_gres(&asked.gres_per_job));
        record.optional("TresPerNode", request.write_gres(&asked.gres_per_node));
        record.optional("TresPerSocket", request.write_gres(&asked.gres_per_socket));
        record.optional("TresPerTask", wording::tres_per_task(asked));
        if !request.mail.is_empty() {
            let user = request.mail_user.as_ref().unwrap_or(&self.job.owner.user);
            add!(record, "MailUser={user} MailType={}", crate::request::values::write_mail_events(&request.mail));
        }
        record.optional("NtasksPerTRES", asked.tasks_per_gpu);
    }
}
