//! What a script may read: jobs, partitions, reservations and QOS, under Slurm's names.

use sluice_model::text::{hostlist, tres};
use sluice_model::{
    Identity, Job, JobState, Memory, OverSubscribe, PartitionConfig, PartitionState, Reservation, TimeLimit, Tres,
};
use sluice_scheduler::Scheduler;

use super::constants::SHARED_FORCE;
use super::description::{common, minutes};
use super::value::{INFINITE, NICE_OFFSET, NO_VAL, Value, maybe, table, text, whole, whole_or};

/// In the order of Slurm's numbers for them.
const STATES: [JobState; 12] = {
    use JobState::*;
    [
        Pending,
        Running,
        Suspended,
        Completed,
        Cancelled,
        Failed,
        Timeout,
        NodeFail,
        Preempted,
        BootFail,
        Deadline,
        OutOfMemory,
    ]
};

pub fn find(cluster: &Scheduler, what: &str) -> Value {
    match what {
        "jobs" => table(cluster.known_jobs().map(|each| (each.id.to_string(), job(each)))),
        "reservations" => table(cluster.known_reservations().map(|each| (each.name.clone(), reservation(&each)))),
        "qos" => table(cluster.book().qos.values().map(|qos| (qos.name.clone(), whole(qos.priority)))),
        _ => Value::Nil,
    }
}

pub fn job(job: &Job) -> Value {
    let (request, given) = (&job.request, job.allocation.as_ref());
    let time = |time: Option<sluice_model::Timestamp>| whole_or(time.map(|time| time.0), 0);
    let written = |totals: Option<&Tres>| maybe(totals.map(tres::write));
    let own = [
        ("array_job_id", whole_or(job.array.as_ref().map(|array| array.id.0), 0)),
        ("array_task_cnt", job.array.as_ref().map_or(Value::Nil, |array| whole(array.tasks.count()))),
        ("array_task_id", whole_or(job.task(), NO_VAL)),
        ("batch_host", maybe(given.and_then(|given| given.batch_host()))),
        ("direct_set_prio", whole(job.priority_fixed)),
        ("end_time", time(job.ended.or(job.limit_reached_at()))),
        ("gres_req", written(Some(&job.needs.tres))),
        ("het_job_id", Value::Whole(0)),
        ("job_id", whole(job.id.0)),
        ("job_state", whole_or(STATES.iter().position(|state| *state == job.state), 0)),
        ("min_cpus", whole(job.needs.tres.cpus)),
        ("min_nodes", whole(job.needs.nodes)),
        ("nice", whole(NICE_OFFSET + i64::from(request.nice))),
        ("nodes", maybe(given.map(|given| hostlist::fold(given.node_names())))),
        ("partition", text(job.partitions().join(","))),
        ("priority", whole(job.priority())),
        ("restart_cnt", whole(job.attempt.0)),
        ("resv_name", maybe(request.reservation.as_ref())),
        ("site_factor", whole(request.site_factor)),
        ("start_time", time(job.started)),
        ("std_err", maybe(request.launch.stderr.as_ref())),
        ("std_in", maybe(request.launch.stdin.as_ref())),
        ("std_out", maybe(request.launch.stdout.as_ref())),
        ("submit_time", time(Some(job.submitted))),
        ("total_cpus", whole_or(given.map(|given| given.tres.cpus), 0)),
        ("total_nodes", whole_or(given.map(|given| given.tres.nodes), 0)),
        ("tres_fmt_alloc_str", written(given.map(|given| &given.tres))),
        ("tres_fmt_req_str", written(Some(&job.needs.tres))),
    ];
    table(common(request, &job.owner).into_iter().chain(own))
}

/// Those that the user may submit to.
pub fn partitions(cluster: &Scheduler, user: &Identity) -> Value {
    table(cluster.partitions_for(user).map(|(each, cpus)| (each.name.clone(), partition(each, cpus))))
}

fn partition(partition: &PartitionConfig, cpus: u32) -> Value {
    let list = |names: &[String]| maybe(Some(names.join(",")));
    let per_cpu = |memory| if let Some(Memory::PerCpu(size)) = memory { whole(size.0) } else { Value::Nil };
    let per_node = |memory| match memory {
        Some(Memory::PerNode(size)) => whole(size.0),
        Some(_) => Value::Nil,
        None => Value::Whole(0),
    };
    let share = Value::Whole(match partition.oversubscribe {
        OverSubscribe::Exclusive => 0,
        OverSubscribe::No => 1,
        OverSubscribe::Yes(jobs) => jobs.into(),
        OverSubscribe::Force(jobs) => SHARED_FORCE | i64::from(jobs),
    });
    let states = [PartitionState::Inactive, PartitionState::Down, PartitionState::Drain, PartitionState::Up];
    let most_minutes = if let TimeLimit::Minutes(most) = partition.max_time { Some(most) } else { None };
    table([
        ("allow_accounts", list(&partition.allow_accounts)),
        ("allow_alloc_nodes", list(&partition.submit_hosts)),
        ("allow_groups", list(&partition.allow_groups)),
        ("allow_qos", list(&partition.allow_qos)),
        ("alternate", maybe(partition.alternate.as_ref())),
        ("def_mem_per_cpu", per_cpu(partition.default_memory)),
        ("def_mem_per_node", per_node(partition.default_memory)),
        ("default_time", minutes(partition.default_time)),
        ("deny_accounts", list(&partition.deny_accounts)),
        ("deny_qos", list(&partition.deny_qos)),
        ("flag_default", whole(partition.default)),
        ("max_cpus_per_node", whole_or(partition.max_cpus_per_node, INFINITE)),
        ("max_mem_per_cpu", per_cpu(partition.max_memory)),
        ("max_mem_per_node", per_node(partition.max_memory)),
        ("max_nodes", whole_or(partition.max_nodes, INFINITE)),
        ("max_nodes_orig", whole_or(partition.max_nodes, INFINITE)),
        ("max_oversubscribe", share.clone()),
        ("max_share", share),
        ("max_time", whole_or(most_minutes, INFINITE)),
        ("min_nodes", whole(partition.min_nodes)),
        ("min_nodes_orig", whole(partition.min_nodes)),
        ("name", text(&partition.name)),
        ("nodes", maybe(Some(hostlist::fold(&partition.nodes)))),
        ("priority_job_factor", whole(partition.priority_job_factor)),
        ("priority_tier", whole(partition.priority_tier)),
        ("qos", maybe(partition.qos.as_ref())),
        ("state_up", whole_or(states.iter().position(|state| *state == partition.state), 0)),
        ("total_cpus", whole(cpus)),
        ("total_nodes", whole(partition.nodes.len())),
    ])
}

fn reservation(reservation: &Reservation) -> Value {
    let list = |names: &[String]| maybe(Some(names.join(",")));
    table([
        ("accounts", list(&reservation.accounts)),
        ("comment", maybe(reservation.comment.as_ref())),
        ("duration", whole(reservation.end.since(reservation.start).0 / 60)),
        ("end_time", whole(reservation.end.0)),
        ("features", maybe(reservation.features.as_ref())),
        ("groups", list(&reservation.groups)),
        ("licenses", maybe(reservation.licenses.as_ref())),
        ("node_cnt", whole(reservation.nodes.len())),
        ("node_list", maybe(Some(hostlist::fold(&reservation.nodes)))),
        ("partition", maybe(reservation.partition.as_ref())),
        ("start_time", whole(reservation.start.0)),
        ("users", list(&reservation.users)),
    ])
}
