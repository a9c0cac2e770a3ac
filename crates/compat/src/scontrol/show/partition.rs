//! `show partition`.

use sluice_model::text::duration::{self, UNLIMITED};
use sluice_model::text::tres;
use sluice_model::{Memory, PartitionConfig, PartitionView, TimeLimit};

use super::record::{NULL, Record, add, hosts_or, list_or, or, text_or};
use crate::scontrol::{Outcome, Session};
use crate::wording;

pub fn show(session: &mut Session, name: Option<&str>) -> Outcome {
    const LOAD_ERROR: &str = "slurm_load_partitions error";
    let cluster = super::cluster(session, LOAD_ERROR)?;
    crate::cluster::unless_private(cluster.partitions_private).map_err(|error| session.failed(LOAD_ERROR, &error))?;
    let mut views = cluster.partitions;
    views.retain(|view| is_visible(session, view) && name.is_none_or(|name| view.config.name == name));
    match name {
        Some(name) if views.is_empty() => session.not_found(format_args!("Partition {name}")),
        None if views.is_empty() => session.inform("No partitions in the system"),
        _ => views.iter().try_for_each(|view| describe(view).print(session)),
    }
}

pub fn is_visible(session: &Session, partition: &PartitionView) -> bool {
    session.hidden_too || !partition.concealed
}

fn describe(view: &PartitionView) -> Record {
    let (mut record, config) = (Record::default(), &view.config);
    add!(record, "PartitionName={}", config.name);
    access(&mut record, config);
    limits(&mut record, config);
    add!(record, "Nodes={}", hosts_or(&config.nodes, NULL));
    scheduling(&mut record, config, &view.preempt_mode);
    let (state, cpus, nodes) = (config.state, view.tres.cpus, config.nodes.len());
    add!(record, "State={state} TotalCPUs={cpus} TotalNodes={nodes} SelectTypeParameters=NONE");
    let defaults = [
        config.default_cpus_per_gpu.map(|cpus| format!("DefCpuPerGPU={cpus}")),
        config.default_memory_per_gpu.map(|memory| format!("DefMemPerGPU={}", memory.0)),
    ];
    add!(record, "JobDefaults={}", list_or(&defaults.into_iter().flatten().collect::<Vec<_>>(), NULL));
    add!(record, "Def{} Max{}", memory(config.default_memory), memory(config.max_memory));
    add!(record, "TRES={}", text_or(tres::write(&view.tres), NULL));
    if !config.billing_weights.is_empty() {
        add!(record, "TRESBillingWeights={}", config.billing_weights);
    }
    record
}

fn access(record: &mut Record, config: &PartitionConfig) {
    let rule = |what: &str, allowed: &[String], denied: &[String]| match allowed.is_empty() && !denied.is_empty() {
        true => format!("Deny{what}={}", denied.join(",")),
        false => format!("Allow{what}={}", list_or(allowed, "ALL")),
    };
    let accounts = rule("Accounts", &config.allow_accounts, &config.deny_accounts);
    let qos = rule("Qos", &config.allow_qos, &config.deny_qos);
    add!(record, "{} {accounts} {qos}", rule("Groups", &config.allow_groups, &[]));
    let alternate = or(config.alternate.as_ref().map(|name| format!(" Alternate={name}")), "");
    add!(
        record,
        "AllocNodes={}{alternate} Default={} QoS={}",
        hosts_or(&config.submit_hosts, "ALL"),
        yes(config.default),
        or(config.qos.as_ref(), "N/A"),
    );
}

fn limits(record: &mut Record, config: &PartitionConfig) {
    add!(
        record,
        "DefaultTime={} DisableRootJobs={} ExclusiveUser={} ExclusiveTopo=NO GraceTime={} Hidden={}",
        or(config.default_time.map(duration::long_limit), "NONE"),
        yes(config.disable_root_jobs == Some(true)),
        yes(config.exclusive_user),
        config.grace_time.0,
        yes(config.hidden),
    );
    add!(
        record,
        "MaxNodes={} MaxTime={} MinNodes={} LLN={} MaxCPUsPerNode={} MaxCPUsPerSocket={}",
        or(config.max_nodes, UNLIMITED),
        duration::long_limit(config.max_time),
        config.min_nodes,
        yes(config.least_loaded),
        or(config.max_cpus_per_node, UNLIMITED),
        or(config.max_cpus_per_socket, UNLIMITED),
    );
}

fn scheduling(record: &mut Record, config: &PartitionConfig, preempt_mode: &str) {
    add!(
        record,
        "PriorityJobFactor={} PriorityTier={} RootOnly={} ReqResv={} OverSubscribe={}",
        config.priority_job_factor,
        config.priority_tier,
        yes(config.root_only),
        yes(config.requires_reservation),
        wording::node::partition_oversubscribe(config.oversubscribe),
    );
    let grace = config.over_time_limit.map(|limit| match limit {
        TimeLimit::Minutes(minutes) => minutes.to_string(),
        TimeLimit::Unlimited => UNLIMITED.into(),
    });
    add!(record, "OverTimeLimit={} PreemptMode={preempt_mode}", or(grace, "NONE"));
}

fn memory(limit: Option<Memory>) -> String {
    let (unit, amount) = match limit {
        Some(Memory::PerCpu(amount)) => ("CPU", amount.0),
        Some(Memory::PerGpu(amount)) => ("GPU", amount.0),
        Some(Memory::PerNode(amount)) => ("Node", amount.0),
        None => ("Node", 0),
    };
    format!("MemPer{unit}={}", or((amount > 0).then_some(amount), UNLIMITED))
}

fn yes(answer: bool) -> &'static str {
    if answer { "YES" } else { "NO" }
}
