//! The keys of a `PartitionName` line, which `scontrol` can also set.

use super::{BINDING, Key, honoured, not_needed, options, refused, warned};
use crate::Memory;
use crate::config::value::{self, Parsed, flag, is_one_of, limit, memory_limit, number, time_limit, within};
use crate::config::{OverSubscribe, PartitionConfig, PreemptMode, resource_weights};
use crate::text::hostlist;

const MAX_PRIORITY: u32 = 65_533;

pub static KEYS: &[Key<PartitionConfig>] = &[
    honoured!("PartitionName", |p, text| p.name = text.into()),
    // As written: only the whole configuration can spell out ALL and node sets.
    honoured!("Nodes", |p, text| p.nodes = hostlist::entries(text).map(String::from).collect()),
    honoured!("Default", |p, text| p.default = flag(text)?),
    honoured!("State", |p, text| p.state = text.parse().map_err(|_| "expected one of UP, DOWN, DRAIN, INACTIVE")?),
    honoured!("Hidden", |p, text| p.hidden = flag(text)?),
    honoured!("RootOnly", |p, text| p.root_only = flag(text)?),
    honoured!("DisableRootJobs", |p, text| p.disable_root_jobs = Some(flag(text)?)),
    honoured!("ReqResv", |p, text| p.requires_reservation = flag(text)?),
    honoured!("MaxTime", |p, text| p.max_time = time_limit(text)?),
    honoured!("DefaultTime", |p, text| p.default_time = given(text).map(time_limit).transpose()?),
    honoured!("OverTimeLimit", |p, text| p.over_time_limit = given(text).map(value::minutes).transpose()?),
    honoured!("MinNodes", |p, text| p.min_nodes = number(text)?),
    honoured!("MaxNodes", |p, text| p.max_nodes = limit(text)?),
    honoured!("MaxCPUsPerNode", |p, text| p.max_cpus_per_node = limit(text)?),
    honoured!("MaxCPUsPerSocket", |p, text| p.max_cpus_per_socket = limit(text)?),
    honoured!("DefMemPerCPU", |p, text| p.default_memory = memory_limit(text)?.map(Memory::PerCpu)),
    honoured!("DefMemPerNode", |p, text| p.default_memory = memory_limit(text)?.map(Memory::PerNode)),
    honoured!("MaxMemPerCPU", |p, text| p.max_memory = memory_limit(text)?.map(Memory::PerCpu)),
    honoured!("MaxMemPerNode", |p, text| p.max_memory = memory_limit(text)?.map(Memory::PerNode)),
    DEFAULT_MEMORY_PER_GPU,
    DEFAULT_CPUS_PER_GPU,
    options("JobDefaults", &[DEFAULT_MEMORY_PER_GPU, DEFAULT_CPUS_PER_GPU]),
    honoured!("PriorityTier", |p, text| p.priority_tier = within(text, 0, MAX_PRIORITY)?),
    honoured!("PriorityJobFactor", |p, text| p.priority_job_factor = within(text, 0, MAX_PRIORITY)?),
    honoured!("Priority", |p, text| [p.priority_tier, p.priority_job_factor] = [within(text, 0, MAX_PRIORITY)?; 2]),
    honoured!("TRESBillingWeights", |p, text| p.billing_weights = resource_weights(text).map(|_| text.into())?),
    honoured!("OverSubscribe Shared", |p, text| p.oversubscribe = oversubscribe(text)?),
    honoured!("ExclusiveUser", |p, text| p.exclusive_user = flag(text)?),
    honoured!("LLN", |p, text| p.least_loaded = flag(text)?),
    honoured!("AllowGroups", |p, text| p.allow_groups = value::list(unless_all(text))),
    honoured!("AllowAccounts", |p, text| p.allow_accounts = value::list(unless_all(text))),
    honoured!("DenyAccounts", |p, text| p.deny_accounts = value::list(text)),
    honoured!("AllowQos", |p, text| p.allow_qos = value::list(unless_all(text))),
    honoured!("DenyQos", |p, text| p.deny_qos = value::list(text)),
    honoured!("AllocNodes", |p, text| p.submit_hosts = value::hosts(unless_all(text))?),
    honoured!("Alternate", |p, text| p.alternate = given(text).map(String::from)),
    honoured!("QOS", |p, text| p.qos = given(text).filter(|name| *name != "N/A").map(str::to_lowercase)),
    honoured!("PreemptMode", |p, text| p.preempt_mode = preempt_mode(text)?),
    honoured!("GraceTime", |p, text| p.grace_time = value::seconds(text)?),
    not_needed(
        "PowerDownOnIdle ResumeTimeout SuspendTime SuspendTimeout",
        "it only tunes SuspendProgram and ResumeProgram",
    ),
    warned("CpuBind", BINDING).unless("none"),
    refused("ExclusiveTopo", "jobs would share parts of the network").unless("no"),
    refused("SelectTypeParameters", "the cluster's SelectTypeParameters would apply").unless("none"),
];

const DEFAULT_MEMORY_PER_GPU: Key<PartitionConfig> =
    honoured!("DefMemPerGPU", |p, text| p.default_memory_per_gpu = memory_limit(text)?);
const DEFAULT_CPUS_PER_GPU: Key<PartitionConfig> =
    honoured!("DefCpuPerGPU", |p, text| p.default_cpus_per_gpu = value::count_if_any(text)?);

/// The list that `key+=` and `key-=` change.
pub fn list_named<'a>(partition: &'a mut PartitionConfig, key: &str) -> Option<&'a mut Vec<String>> {
    Some(match key.to_ascii_lowercase().as_str() {
        "nodes" => &mut partition.nodes,
        "allocnodes" => &mut partition.submit_hosts,
        "allowgroups" => &mut partition.allow_groups,
        "allowaccounts" => &mut partition.allow_accounts,
        "denyaccounts" => &mut partition.deny_accounts,
        "allowqos" => &mut partition.allow_qos,
        "denyqos" => &mut partition.deny_qos,
        _ => return None,
    })
}

fn given(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty() && !is_one_of(text, "NONE"))
}

fn unless_all(text: &str) -> &str {
    if is_one_of(text, "ALL") { "" } else { text }
}

fn preempt_mode(text: &str) -> Parsed<Option<PreemptMode>> {
    let mode = value::items(text).find(|word| !is_one_of(word, "GANG CLUSTER"));
    mode.map(|mode| mode.parse().map_err(|_| "expected one of OFF, CANCEL, REQUEUE, SUSPEND".into())).transpose()
}

fn oversubscribe(text: &str) -> Parsed<OverSubscribe> {
    let (word, jobs) = text.split_once(':').unwrap_or((text, "4"));
    let jobs = within(jobs, 1, 32_767)?;
    let yes = if jobs == 1 { OverSubscribe::No } else { OverSubscribe::Yes(jobs) };
    let (no, exclusive, force) = (OverSubscribe::No, OverSubscribe::Exclusive, OverSubscribe::Force(jobs));
    value::choice(word, &[("NO", no), ("YES", yes), ("FORCE", force), ("EXCLUSIVE", exclusive)])
}
