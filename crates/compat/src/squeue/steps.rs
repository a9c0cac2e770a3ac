//! The fields of a step.

use sluice_model::text::hostlist;
use sluice_model::{JobRef, JobState, JobView, TimeLimit};

use super::Queue;
use super::fields::Source::{self, Cluster, Record, View};
use super::row::{Context, JobRow, limit};
use super::selection::Selection;
use crate::failure::Message;
use crate::listing::{Field, Subject, Value};
use crate::steps::{StepName, gres_per_node};

pub struct Steps;

impl Queue for Steps {
    const CHECKS_SORT: bool = false;

    fn rows<'a>(jobs: &'a [JobView], selection: &Selection, context: &'a Context) -> Vec<JobRow<'a>> {
        let (nodes, named) = (&selection.filter.nodes, &selection.steps);
        let is_wanted = |row: &JobRow| {
            let is_named =
                |(job, step): &(JobRef, StepName)| *step == StepName::of(row.step) && job.names_run(row.record());
            (nodes.is_empty() || hosts(row).any(|host| nodes.iter().any(|node| node == host)))
                && (named.is_empty() || named.iter().any(is_named))
        };
        let rows = jobs.iter().map(|job| JobRow::new(job, context));
        rows.flat_map(|row| context.steps.of(row.record()).map(move |step| row.for_step(step)))
            .filter(is_wanted)
            .collect()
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
    F::new(View, "CPUFreq", "CPU_FREQ", |row| if row.step.is_some() { "Unknown-Unknown:Unknown" } else { "0-0:0" }.into()),
    F::new(View, "cpus-per-tres", "CPUS_PER_TRES", |_| Value::Null),
    F::new(View, "JobId", "JOB_ID", |row| row.job.id.0.into()),
    F::new(View, "mem-per-tres", "MEM_PER_TRES", |_| Value::Null),
    F::new(View, "Network", "NETWORK", |_| Value::Null),
    F::new(Record, "Nodes", "NODELIST", |row| hostlist::fold(hosts(row)).into())
        .letter('N').sorted_by(first_host).overflowing(),
    F::new(View, "NumCPUs", "NUM_CPUS", |row| row.step.map_or(0, |step| step.tres.cpus).into()),
    F::new(View, "NumTasks", "TASKS", |row| row.step.map_or(1, |step| step.tasks()).into()).letter('A'),
    F::new(View, "Partition", "PARTITION", |row| row.partition.into()).letter('P').sortable(),
    F::new(View, "StartTime", "START_TIME", start).letter('S').sortable(),
    F::new(View, "StepId", "STEPID", id).letter('i').sorted_by(id_rank),
    F::new(View, "StepName", "NAME", |row| row.step.map_or("batch", |step| &step.name).into()).letter('j'),
    F::new(View, "StepState", "STATE", state),
    F::new(View, "TimeLimit", "TIME_LIMIT", time_limit).letter('l'),
    F::new(View, "TimeUsed", "TIME", time_used).letter('M').sortable().overflowing(),
    F::new(View, "tres-bind", "TRES_BIND", |_| Value::Null),
    F::new(View, "tres-freq", "TRES_FREQ", |_| Value::Null),
    F::new(View, "tres-per-job", "TRES_PER_STEP", |_| Value::Null),
    F::new(View, "tres-per-node", "TRES_PER_JOB", |row| Value::or_null(row.step.and_then(gres_per_node))).letter('b'),
    F::new(View, "tres-per-socket", "TRES_PER_SOCKET", |_| Value::Null),
    F::new(View, "tres-per-step", "TRES_PER_STEP", |_| Value::Null),
    F::new(View, "tres-per-task", "TRES_PER_TASK", |_| Value::Null),
    F::new(View, "UserId", "UID", |row| row.job.uid.0.into()).letter('U').sortable(),
    F::new(View, "UserName", "USER", |row| (&row.job.user).into()).letter('u').sortable(),
];

fn hosts<'a>(row: &JobRow<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let script = row.record().allocation.as_ref().and_then(|given| given.batch_host()).filter(|_| row.step.is_none());
    script.into_iter().chain(row.step.into_iter().flat_map(|step| step.node_names()))
}

fn first_host<'r>(row: &'r JobRow) -> Value<'r> {
    Value::host(hosts(row).next().unwrap_or_default())
}

fn id<'r>(row: &'r JobRow) -> Value<'r> {
    format!("{}.{}", row.record().reference(), StepName::of(row.step)).into()
}

/// Padded, so that it sorts by job, task and step.
fn id_rank<'r>(row: &'r JobRow) -> Value<'r> {
    format!("{:010}{:010}{:010}", row.array_id().0, row.task.unwrap_or(0), StepName::of(row.step).rank()).into()
}

fn start<'r>(row: &'r JobRow) -> Value<'r> {
    Value::or_absent(row.step.map(|step| step.started).or(row.job.start))
}

fn time_limit<'r>(row: &'r JobRow) -> Value<'r> {
    limit(row.step.and_then(|step| step.time_limit).unwrap_or(TimeLimit::Unlimited))
}

fn time_used<'r>(row: &'r JobRow) -> Value<'r> {
    let until = row.record().suspended_since.unwrap_or(row.context.now);
    row.step.map_or(row.job.run_time, |step| until.since(step.started).min(row.job.run_time)).into()
}

fn state<'r>(row: &'r JobRow) -> Value<'r> {
    let state = if row.job.state == JobState::Suspended { JobState::Suspended } else { JobState::Running };
    <&str>::from(state).into()
}
