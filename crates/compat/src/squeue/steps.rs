//! The fields of a step. A job's only step is its batch script.

use sluice_model::{JobState, JobView, TimeLimit};

use super::Queue;
use super::fields::Source::{self, Cluster, Record, View};
use super::row::{Context, JobRow, limit};
use super::selection::Selection;
use crate::failure::Message;
use crate::listing::{Field, Subject, Value};

pub struct Steps;

impl Queue for Steps {
    const CHECKS_SORT: bool = false;

    fn rows<'a>(jobs: &'a [JobView], selection: &Selection, context: &'a Context) -> Vec<JobRow<'a>> {
        let nodes = &selection.filter.nodes;
        let is_wanted = |host: &str| nodes.is_empty() || nodes.iter().any(|node| node == host);
        let rows = jobs.iter().map(|job| JobRow::new(job, context));
        rows.filter(|row| row.record().script_end.is_none() && row.batch_host().is_some_and(is_wanted)).collect()
    }
}

impl Subject for Steps {
    type Row<'a> = JobRow<'a>;
    type Tag = Source;

    const FIELDS: &'static [Field<Self>] = FIELDS;
    const ALL: &'static str = "%b|%i|%j|%l|%u|%A|%M|%N|%P|%S|%U|";

    fn unknown_letter(letter: char) -> Message {
        Self::unknown_name(&letter.to_string())
    }

    fn unknown_name(name: &str) -> Message {
        Message::Error(format!("Invalid job step format specification: {name}"))
    }
}

type F = Field<Steps>;

/// The headers of `tres-per-job` and `tres-per-node` are Slurm's.
#[rustfmt::skip]
const FIELDS: &[F] = &[
    F::new(View, "ArrayJobId", "ARRAY_JOB_ID", |row| row.job.array.as_ref().map_or(0, |array| array.id.0).into()),
    F::new(View, "ArrayTaskId", "ARRAY_TASK_ID", |row| row.tasks()),
    F::new(Cluster, "Cluster", "CLUSTER", |row| (&row.context.cluster.name).into()),
    F::new(View, "Container", "CONTAINER", |_| Value::Null),
    F::new(View, "ContainerId", "CONTAINERID", |_| Value::Null),
    F::new(View, "CPUFreq", "CPU_FREQ", |_| "0-0:0".into()),
    F::new(View, "cpus-per-tres", "CPUS_PER_TRES", |_| Value::Null),
    F::new(View, "JobId", "JOB_ID", |row| row.job.id.0.into()),
    F::new(View, "mem-per-tres", "MEM_PER_TRES", |_| Value::Null),
    F::new(View, "Network", "NETWORK", |_| Value::Null),
    F::new(Record, "Nodes", "NODELIST", |row| Value::host(row.batch_host().unwrap_or_default()))
        .letter('N').sortable().overflowing(),
    F::new(View, "NumCPUs", "NUM_CPUS", |_| 0.into()),
    F::new(View, "NumTasks", "TASKS", |_| 1.into()).letter('A'),
    F::new(View, "Partition", "PARTITION", |row| row.partition.into()).letter('P').sortable(),
    F::new(View, "StartTime", "START_TIME", |row| Value::or_absent(row.job.start)).letter('S').sortable(),
    F::new(View, "StepId", "STEPID", id).letter('i').sorted_by(|row| row.id_rank()),
    F::new(View, "StepName", "NAME", |_| "batch".into()).letter('j'),
    F::new(View, "StepState", "STATE", state),
    F::new(View, "TimeLimit", "TIME_LIMIT", |_| limit(TimeLimit::Unlimited)).letter('l'),
    F::new(View, "TimeUsed", "TIME", |row| row.job.run_time.into()).letter('M').sortable().overflowing(),
    F::new(View, "tres-bind", "TRES_BIND", |_| Value::Null),
    F::new(View, "tres-freq", "TRES_FREQ", |_| Value::Null),
    F::new(View, "tres-per-job", "TRES_PER_STEP", |_| Value::Null),
    F::new(View, "tres-per-node", "TRES_PER_JOB", |_| Value::Null).letter('b'),
    F::new(View, "tres-per-socket", "TRES_PER_SOCKET", |_| Value::Null),
    F::new(View, "tres-per-step", "TRES_PER_STEP", |_| Value::Null),
    F::new(View, "tres-per-task", "TRES_PER_TASK", |_| Value::Null),
    F::new(View, "UserId", "UID", |row| row.job.uid.0.into()).letter('U').sortable(),
    F::new(View, "UserName", "USER", |row| (&row.job.user).into()).letter('u').sortable(),
];

fn id<'r>(row: &'r JobRow) -> Value<'r> {
    match row.task {
        Some(task) => format!("{}_{task}.batch", row.array_id()).into(),
        None => format!("{}.batch", row.job.id).into(),
    }
}

fn state<'r>(row: &'r JobRow) -> Value<'r> {
    let state = if row.job.state == JobState::Suspended { JobState::Suspended } else { JobState::Running };
    <&str>::from(state).into()
}
