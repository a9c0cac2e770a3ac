//! `show node`.

use itertools::Itertools;
use sluice_model::text::{date, hostlist, tres};
use sluice_model::{NodeState, NodeView, Tres, Uid};
use std::collections::BTreeMap;

use super::record::{NULL, Record, add, list_or, or, time_or};
use crate::failure::Failure;
use crate::scontrol::{Outcome, Session};
use crate::{users, wording};

pub const LOAD_ERROR: &str = "slurm_load_node error";

pub fn show(session: &mut Session, list: Option<&str>) -> Outcome {
    let cluster = super::cluster(session, LOAD_ERROR)?;
    crate::cluster::unless_private(cluster.nodes_private).map_err(|error| session.failed(LOAD_ERROR, &error))?;
    let mut nodes = cluster.nodes;
    nodes.retain(|node| session.future_too || node.state != NodeState::Future);
    let hidden = cluster.partitions.iter().filter(|view| !super::partition::is_visible(session, view)).collect_vec();
    for node in &mut nodes {
        node.partitions.retain(|name| hidden.iter().all(|view| view.config.name != *name));
    }
    let Some(list) = list else {
        if nodes.is_empty() {
            return session.inform("No nodes in the system");
        }
        return nodes.iter().try_for_each(|node| describe(node, session.details).print(session));
    };
    let names = hostlist::expand(list)
        .map_err(|error| Failure::plain(format_args!("unable to parse node list {list}")).note(error))?;
    let by_name: BTreeMap<_, _> = nodes.iter().map(|node| (&node.config.name, node)).collect();
    let mut outcome = Ok(());
    for name in &names {
        match by_name.get(name) {
            Some(node) => describe(node, session.details).print(session)?,
            None => outcome = session.not_found(format_args!("Node {name}")),
        }
    }
    outcome
}

fn describe(node: &NodeView, details: bool) -> Record {
    let mut record = Record::default();
    equipment(&mut record, node, details);
    host(&mut record, node);
    condition(&mut record, node);
    record.push("");
    if let Some(reason) = &node.record.reason {
        add!(record, "Reason={} [{}@{}]", reason.text, user(reason.by), date::write(reason.at));
    }
    record.optional("Comment", node.record.comment.as_ref());
    record.optional("Extra", node.record.extra.as_ref());
    record.optional("ReservationName", node.reservation.as_ref());
    record
}

fn equipment(record: &mut Record, node: &NodeView, details: bool) {
    let config = &node.config;
    let arch = or(node.facts.as_ref().map(|facts| format!("Arch={} ", facts.arch)), "");
    add!(record, "NodeName={} {arch}CoresPerSocket={} ", config.name, config.cores_per_socket);
    let load = node.vitals.map_or(0, |vitals| vitals.load_hundredths);
    let (used, usable, all) = (node.allocated.cpus, node.configured.cpus, config.cpus);
    add!(record, "CPUAlloc={used} CPUEfctv={usable} CPUTot={all} CPULoad={}.{:02}", load / 100, load % 100);
    add!(record, "AvailableFeatures={}", list_or(&config.features, NULL));
    add!(record, "ActiveFeatures={}", list_or(&node.active_features, NULL));
    add!(record, "Gres={}", or(wording::node::gres(node), NULL));
    if details {
        record.push("GresDrain=N/A");
        record.optional("GresUsed", wording::node::gres_used(node).filter(|_| !config.gres.is_empty()));
    }
}

fn host(record: &mut Record, node: &NodeView) {
    let (config, facts) = (&node.config, node.facts.as_ref());
    let version = or(facts.map(|facts| format!("Version={}", facts.version)), "");
    add!(record, "NodeAddr={} NodeHostName={} {version}", config.address, config.host_name);
    record.optional("OS", facts.map(|facts| format!("{} ", facts.os)));
    add!(
        record,
        "RealMemory={} AllocMem={} FreeMem={} Sockets={} Boards={}",
        config.memory.0,
        node.allocated_memory.0,
        or(node.vitals.map(|vitals| vitals.free_memory.0), "N/A"),
        config.sockets,
        config.boards,
    );
    let mut kept = String::new();
    if !config.reserved_cpus.is_empty() {
        let cores = config.reserved_cpus.len().div_ceil(config.threads_per_core.max(1) as usize);
        kept += &format!("CoreSpecCount={cores} CPUSpecList={} ", wording::node::index_list(&config.reserved_cpus));
    }
    if config.reserved_memory.0 > 0 {
        kept += &format!("MemSpecLimit={}", config.reserved_memory.0);
    }
    if !kept.is_empty() {
        record.push(kept);
    }
}

fn condition(record: &mut Record, node: &NodeView) {
    let (config, facts) = (&node.config, node.facts.as_ref());
    add!(
        record,
        "State={} ThreadsPerCore={} TmpDisk={} Weight={} Owner={} MCS_label=N/A",
        wording::node::complete_state(node),
        config.threads_per_core,
        config.tmp_disk.0,
        config.weight,
        or(node.owner.map(|uid| format!("{}({uid})", user(uid))), "N/A"),
    );
    if !node.partitions.is_empty() {
        add!(record, "Partitions={} ", node.partitions.join(","));
    }
    let (booted, started) = (facts.map(|facts| facts.booted), facts.map(|facts| facts.daemon_started));
    add!(record, "BootTime={} SlurmdStartTime={}", time_or(booted, "None"), time_or(started, "None"));
    let (busy, resume) = (time_or(node.last_busy.or(started), "Unknown"), time_or(node.record.resume_at, "None"));
    add!(record, "LastBusyTime={busy} ResumeAfterTime={resume}");
    add!(record, "CfgTRES={}", tres::write(&Tres { nodes: 0, ..node.configured.clone() }));
    add!(record, "AllocTRES={}", tres::write(&Tres { nodes: 0, billing: 0, ..node.allocated.clone() }));
    record.push("CurrentWatts=0 AveWatts=0");
}

fn user(uid: Uid) -> String {
    users::user_name(uid).unwrap_or_else(|| uid.to_string())
}
