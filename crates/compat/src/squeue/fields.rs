//! The fields of a job.

use sluice_model::text::pattern::Stream;
use sluice_model::text::{hostlist, tres};
use sluice_model::{JobKind, JobView, Seconds};

use super::Queue;
use super::row::{self, Context, JobRow, limit};
use super::selection::Selection;
use crate::failure::Message;
use crate::listing::{Field, Subject, Value};
use crate::wording::job as wording;
use Source::{Cluster, Record, View};

/// What has to be fetched for a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    View,
    Record,
    Cluster,
}

pub struct Jobs;

impl Queue for Jobs {
    const CHECKS_SORT: bool = true;

    fn rows<'a>(jobs: &'a [JobView], selection: &Selection, context: &'a Context) -> Vec<JobRow<'a>> {
        row::job_rows(jobs, selection, context)
    }
}

impl Subject for Jobs {
    type Row<'a> = JobRow<'a>;
    type Tag = Source;

    const FIELDS: &'static [Field<Self>] = FIELDS;
    const ALL: &'static str = "%a|%b|%c|%d|%e|%f|%g|%h|%i|%j|%k|%l|%m|%n|%o|%p|%q|%r|%t|%u|%v|%w|%x|%y|%z|\
        %A|%B|%C|%D|%E|%F|%G|%H|%I|%J|%K|%L|%M|%N|%O|%P|%Q|%R|%S|%T|%U|%V|%W|%X|%Y|%Z";

    fn unknown_letter(letter: char) -> Message {
        Self::unknown_name(&letter.to_string())
    }

    fn unknown_name(name: &str) -> Message {
        Message::Error(format!("Invalid job format specification: {name}"))
    }
}

type F = Field<Jobs>;

/// A constant stands for a feature that sluice lacks, and is what Slurm prints where that feature is not in use.
#[rustfmt::skip]
const FIELDS: &[F] = &[
    F::new(Record, "Account", "ACCOUNT", |row| Value::or_null(row.record().request.account.as_ref())).letter('a'),
    F::new(Record, "AccrueTime", "ACCRUE_TIME", |row| Value::or_absent(row.accrue_time())),
    F::new(Record, "admin_comment", "ADMIN_COMMENT", |row| Value::or_null(row.record().request.admin_comment.as_ref())),
    F::new(Record, "AllocNodes", "ALLOC_NODES", |row| (&row.record().request.launch.submit_host).into()),
    F::new(Record, "AllocSID", "ALLOC_SID", |row| row.record().request.launch.submit_session.into()),
    F::new(View, "ArrayJobId", "ARRAY_JOB_ID", |row| row.array_id().0.into()).letter('F'),
    F::new(View, "ArrayTaskId", "ARRAY_TASK_ID", |row| row.tasks()).letter('K'),
    F::new(View, "AssocId", "ASSOC_ID", |_| 0.into()),
    F::new(Record, "BatchFlag", "BATCH_FLAG", |row| (row.record().request.kind == JobKind::Batch).into()),
    F::new(Record, "BatchHost", "EXEC_HOST", |row| Value::or(row.batch_host(), "n/a"))
        .letter('B').sorted_by(|row| Value::or_null(row.batch_host())),
    F::new(View, "BoardsPerNode", "BOARDS_PER_NODE", |_| 0.into()),
    F::new(View, "BurstBuffer", "BURST_BUFFER", |_| Value::Null),
    F::new(View, "BurstBufferState", "BURST_BUFFER_STATE", |_| Value::Null),
    F::new(Cluster, "Cluster", "CLUSTER", |row| (&row.context.cluster.name).into()),
    F::new(View, "ClusterFeature", "CLUSTER_FEATURES", |_| Value::Null),
    F::new(Record, "Command", "COMMAND", |row| Value::or_null(row.record().request.launch.command.as_ref())).letter('o'),
    F::new(Record, "Comment", "COMMENT", |row| Value::or_null(row.record().request.comment.as_ref())).letter('k'),
    F::new(View, "Container", "CONTAINER", |_| Value::Null),
    F::new(View, "ContainerId", "CONTAINERID", |_| Value::Null),
    F::new(Record, "Contiguous", "CONTIGUOUS", |row| row.resources().contiguous.into()).letter('O'),
    F::new(Record, "Cores", "CORES_PER_SOCKET", |row| row.count(row.shape()[1]).into())
        .letter('I').sorted_by(|row| Value::or_absent(row.shape()[1])),
    F::new(View, "CoreSpec", "CORE_SPEC", |_| Value::Absent).letter('X'),
    F::new(Record, "cpus-per-task", "CPUS_PER_TASK", |row| row.record().needs.cpus_per_task.into()),
    F::new(Record, "cpus-per-tres", "CPUS_PER_TRES", |row| Value::or_absent(wording::cpus_per_tres(row.resources()))),
    F::new(Record, "Deadline", "DEADLINE", |row| Value::or_absent(row.record().request.deadline)),
    F::new(View, "DelayBoot", "DELAY_BOOT", |_| Seconds(0).into()),
    F::new(Record, "Dependency", "DEPENDENCY", dependency).letter('E'),
    F::new(Record, "DerivedEC", "DERIVED_EC", |row| wording::derived_exit(row.record()).into()),
    F::new(Record, "EligibleTime", "ELIGIBLE_TIME", |row| Value::or_absent(row.record().eligible)),
    F::new(View, "EndTime", "END_TIME", |row| Value::or_absent(row.job.end))
        .letter('e').sorted_by(|row| Value::or_null(row.job.end)),
    F::new(Record, "ExcNodes", "EXC_NODES", |row| hostlist::fold(&row.resources().excluded_nodes).into()).letter('x'),
    F::new(Record, "exit_code", "EXIT_CODE", exit_code),
    F::new(Record, "Feature", "FEATURES", |row| Value::or_null(row.resources().constraint.as_ref())).letter('f'),
    F::new(Record, "GroupId", "GROUP", |row| row.record().owner.gid.0.into()).letter('G').sortable(),
    F::new(Record, "GroupName", "GROUP", |row| (&row.record().owner.group).into()).letter('g').sortable(),
    F::new(View, "HetJobId", "HET_JOB_ID", |_| Value::Absent),
    F::new(View, "HetJobIdSet", "HET_JOB_ID_SET", |_| Value::Absent),
    F::new(View, "HetJobOffset", "HET_JOB_OFFSET", |_| Value::Absent),
    F::new(View, "JobArrayId", "JOBID", |row| row.id()).letter('i').sorted_by(|row| row.id_rank()),
    F::new(View, "JobId", "JOBID", |row| row.job.id.0.into()).letter('A'),
    F::new(Record, "LastSchedEval", "LAST_SCHED_EVAL", |row| row.record().started.unwrap_or(row.job.submitted).into()),
    F::new(Record, "Licenses", "LICENSES", |row| Value::or_null(row.record().request.licenses.as_ref())).letter('W'),
    F::new(View, "MaxCPUs", "MAX_CPUS", |row| row.job.cpus.into()),
    F::new(Record, "MaxNodes", "MAX_NODES", |row| row.max_nodes().into()),
    F::new(View, "MCSLabel", "MCSLABEL", |_| Value::Null),
    F::new(Record, "mem-per-tres", "MEM_PER_TRES", |row| Value::or_absent(wording::mem_per_tres(row.resources()))),
    F::new(Record, "MinCpus", "MIN_CPUS", |row| row.count(Some(row.record().needs.min_cpus_per_node)).into()).letter('c'),
    F::new(Record, "MinMemory", "MIN_MEMORY", |row| row.size(row.memory()))
        .letter('m').sorted_by(|row| row.memory().0.into()),
    F::new(Record, "MinTime", "TIME_MIN", |row| row.record().request.time_min.map_or(Seconds(0).into(), limit)),
    F::new(Record, "MinTmpDisk", "MIN_TMP_DISK", |row| row.size(row.resources().tmp_disk.unwrap_or_default()))
        .letter('d').sorted_by(|row| row.resources().tmp_disk.unwrap_or_default().0.into()),
    F::new(View, "Name", "NAME", |row| (&row.job.name).into()).letter('j').sortable(),
    F::new(View, "Network", "NETWORK", |_| Value::Null),
    F::new(Record, "Nice", "NICE", |row| row.record().request.nice.into()).letter('y'),
    F::new(View, "NodeList", "NODELIST", |row| Value::host(row.nodes()))
        .letter('N').sorted_by(|row| row.nodes_rank()).overflowing(),
    F::new(View, "NTPerBoard", "NTASKS_PER_BOARD", |_| 0.into()),
    F::new(Record, "NTPerCore", "NTASKS_PER_CORE", |row| Value::or_absent(row.resources().tasks_per_core)),
    F::new(Record, "NTPerNode", "NTASKS_PER_NODE", |row| row.resources().tasks_per_node.unwrap_or(0).into()),
    F::new(Record, "NTPerSocket", "NTASKS_PER_SOCKET", |row| Value::or_absent(row.resources().tasks_per_socket)),
    F::new(View, "NumCPUs", "CPUS", |row| row.job.cpus.into()).letter('C').sortable(),
    F::new(View, "NumNodes", "NODES", |row| row.job.node_count.into()).letter('D').sortable(),
    F::new(Record, "NumTasks", "TASKS", |row| row.record().needs.tasks.into()),
    F::new(View, "Origin", "ORIGIN", |_| "NA".into()),
    F::new(View, "OriginRaw", "ORIGIN_RAW", |_| "NA".into()),
    F::new(View, "OverSubscribe", "OVER_SUBSCRIBE", |row| row.job.sharing.oversubscribe().into()).letter('h'),
    F::new(View, "Partition", "PARTITION", |row| row.partition.into()).letter('P').sortable(),
    F::new(Record, "PendingTime", "PENDING_TIME", |row| row.pending_time().0.into()),
    F::new(Record, "PreemptTime", "PREEMPT_TIME", |row| row.record().preemption.map_or(Value::Absent, |given| given.at.into())),
    F::new(Record, "Prefer", "PREFER", |row| Value::or_null(row.resources().prefer.as_ref())),
    F::new(View, "Priority", "PRIORITY", priority_fraction).letter('p').sorted_by(|row| row.priority_rank()),
    F::new(View, "PriorityLong", "PRIORITY", |row| row.priority().into())
        .letter('Q').sorted_by(|row| row.priority_rank()),
    F::new(View, "Profile", "PROFILE", |_| "NotSet".into()),
    F::new(Record, "QOS", "QOS", |row| Value::or(row.record().request.qos.as_ref(), wording::DEFAULT_QOS)).letter('q'),
    F::new(View, "Reason", "REASON", |row| wording::reason(row.job).into()).letter('r'),
    F::new(View, "ReasonList", "NODELIST(REASON)", |row| row.nodes_or_reason()).letter('R').overflowing(),
    F::new(View, "Reboot", "REBOOT", |_| false.into()),
    F::new(Record, "ReqNodes", "REQ_NODES", |row| hostlist::fold(&row.resources().required_nodes).into()).letter('n'),
    F::new(View, "ReqSwitch", "REQ_SWITCH", |_| 0.into()),
    F::new(Record, "Requeue", "REQUEUE", |row| row.record().request.requeue.unwrap_or_default().into()),
    F::new(Record, "Reservation", "RESERVATION", |row| Value::or_null(row.record().request.reservation.as_ref()))
        .letter('v').sortable(),
    F::new(View, "ResizeTime", "RESIZE_TIME", |_| Value::Absent),
    F::new(Record, "RestartCnt", "RESTART_COUNT", |row| row.record().attempt.0.into()),
    F::new(Record, "SchedNodes", "SCHEDNODES", planned_nodes).letter('Y').overflowing(),
    F::new(Record, "SCT", "S:C:T", shape).letter('z').sorted_by(shape_rank),
    F::new(View, "SiblingsActive", "ACTIVE_SIBLINGS", |_| "NA".into()),
    F::new(View, "SiblingsActiveRaw", "ACTIVE_SIBLINGS_RAW", |_| "NA".into()),
    F::new(View, "SiblingsViable", "VIABLE_SIBLINGS", |_| "NA".into()),
    F::new(View, "SiblingsViableRaw", "VIALBLE_SIBLINGS_RAW", |_| "NA".into()), // Slurm's spelling.
    F::new(Record, "Sockets", "SOCKETS_PER_NODE", |row| row.count(row.shape()[0]).into())
        .letter('H').sorted_by(|row| Value::or_absent(row.shape()[0])),
    F::new(View, "SPerBoard", "SOCKETS_PER_BOARD", |_| 0.into()),
    F::new(View, "StartTime", "START_TIME", |row| Value::or_absent(row.job.start)).letter('S').sorted_by(start_rank),
    F::new(View, "State", "STATE", |row| <&str>::from(row.job.state).into()).letter('T').sortable(),
    F::new(View, "StateCompact", "ST", |row| row.job.state.code().into()).letter('t').sortable(),
    F::new(Record, "StdErr", "STDERR", |row| row.file(Stream::Error)),
    F::new(Record, "StdIn", "STDIN", |row| row.file(Stream::Input)),
    F::new(Record, "StdOut", "STDOUT", |row| row.file(Stream::Output)),
    F::new(View, "SubmitTime", "SUBMIT_TIME", |row| row.job.submitted.into()).letter('V').sortable(),
    F::new(View, "system_comment", "SYSTEM_COMMENT", |_| Value::Null),
    F::new(Record, "Threads", "THREADS_PER_CORE", |row| row.count(row.shape()[2]).into())
        .letter('J').sorted_by(|row| Value::or_absent(row.shape()[2])),
    F::new(View, "TimeLeft", "TIME_LEFT", |row| row.time_left()).letter('L').sortable().overflowing(),
    F::new(View, "TimeLimit", "TIME_LIMIT", |row| limit(row.job.time_limit)).letter('l').sortable().overflowing(),
    F::new(View, "TimeUsed", "TIME", |row| row.job.run_time.into()).letter('M').sortable().overflowing(),
    F::new(Record, "tres-alloc", "TRES_ALLOC", allocated_tres),
    F::new(Record, "tres-bind", "TRES_BIND", |row| Value::or_absent(wording::tres_bind(row.resources()))),
    F::new(View, "tres-freq", "TRES_FREQ", |_| Value::Absent),
    F::new(Record, "tres-per-job", "TRES_PER_JOB", |row| row.gres(&row.resources().gres_per_job)),
    F::new(Record, "tres-per-node", "TRES_PER_NODE", |row| row.gres(&row.resources().gres_per_node)).letter('b'),
    F::new(Record, "tres-per-socket", "TRES_PER_SOCKET", |row| row.gres(&row.resources().gres_per_socket)),
    F::new(Record, "tres-per-task", "TRES_PER_TASK", |row| Value::or_absent(wording::tres_per_task(row.resources()))),
    F::new(View, "UserId", "UID", |row| row.job.uid.0.into()).letter('U').sortable(),
    F::new(View, "UserName", "USER", |row| (&row.job.user).into()).letter('u').sortable(),
    F::new(View, "Wait4Switch", "WAIT4SWITCH", |_| Seconds(0).into()),
    F::new(Record, "WCKey", "WCKEY", |row| Value::or_null(row.record().request.wckey.as_ref())).letter('w'),
    F::new(Record, "WorkDir", "WORK_DIR", |row| (&row.record().request.launch.work_dir).into()).letter('Z'),
];

fn dependency<'r>(row: &'r JobRow) -> Value<'r> {
    let dependency = &row.record().dependency;
    Value::or_null((!dependency.is_met()).then(|| dependency.to_string()))
}

fn exit_code<'r>(row: &'r JobRow) -> Value<'r> {
    let (status, signal) = wording::exit_code(row.record());
    format!("{status}:{signal}").into()
}

fn priority_fraction<'r>(row: &'r JobRow) -> Value<'r> {
    format!("{:.14}", f64::from(row.priority()) / f64::from(u32::MAX)).into()
}

fn planned_nodes<'r>(row: &'r JobRow) -> Value<'r> {
    Value::or_null(Some(&row.job.planned_nodes).filter(|nodes| !nodes.is_empty()).map(|nodes| Value::host(nodes)))
}

fn shape<'r>(row: &'r JobRow) -> Value<'r> {
    row.shape().map(|count| row.count(count)).join(":").into()
}

fn shape_rank<'r>(row: &'r JobRow) -> Value<'r> {
    let digits = row.shape().map(|count| count.map_or(u16::MAX, |count| count.try_into().unwrap_or(u16::MAX)));
    digits.iter().fold(0, |rank: u64, &digit| rank << 16 | u64::from(digit)).into()
}

/// Jobs without a start come last, oldest first.
fn start_rank<'r>(row: &'r JobRow) -> Value<'r> {
    row.job.start.map_or(Value::Job(row.job.id, None), Value::Time)
}

fn allocated_tres<'r>(row: &'r JobRow) -> Value<'r> {
    let record = row.record();
    tres::write(record.allocation.as_ref().map_or(&record.needs.tres, |given| &given.tres)).into()
}
