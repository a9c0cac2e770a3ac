//! `NodeName`, `DownNodes` and `NodeSet` lines.

use std::collections::HashMap;

use itertools::Itertools;

use super::{Findings, Line};
use crate::config::keys::node::{DOWN_KEYS, KEYS, MAX_CPUS, NodeLine, SET_KEYS, Sockets};
use crate::config::value::{self, Parsed, is_one_of};
use crate::config::{Config, MAX_SHARDS, MAX_SHARED_GPUS, NodeConfig, Place, Severity, StartState, Verdict};
use crate::text::hostlist;
use crate::{GPU, SHARD};

pub const MPS: &str = "mps";

pub fn define<'a>(lines: impl Iterator<Item = &'a Line>, port: u16, config: &mut Config, findings: &mut Findings) {
    let mut defaults = NodeLine::default();
    let mut defined: HashMap<String, &Place> = HashMap::new();
    for line in lines {
        let mut said = NodeLine { names: Vec::new(), ..defaults.clone() };
        let is_readable = findings.apply(KEYS, &mut said, &[line]);
        if is_one_of(&line.pairs[0].value, "DEFAULT") {
            defaults = said;
            continue;
        }
        let mut problems = Vec::new();
        problems.extend(settle_cpus(&mut said).unwrap_or_else(|error| Some(Verdict::error(error))));
        problems.extend(settle_gres(&mut said.node, &config.gres_types));
        problems.extend(check(&said).err().map(Verdict::error));
        if defined.len() + said.names.len() > hostlist::MAX_HOSTS {
            problems.push(Verdict::error(format!("the cluster has more than {} nodes", hostlist::MAX_HOSTS)));
            said.names.clear();
        }
        let mut repeated = Vec::new();
        for node in spell_out(&said, port) {
            match defined.insert(node.name.clone(), &line.place) {
                Some(earlier) => repeated.push((node.name, earlier)),
                None => config.nodes.push(node),
            }
        }
        if let Some((_, earlier)) = repeated.first() {
            let names = hostlist::fold(repeated.iter().map(|(name, _)| name));
            findings.add(line.finding(Verdict::error(format!("{names} is already defined at {earlier}"))));
        }
        // What follows from a value that could not be read would only mislead.
        problems.into_iter().filter(|_| is_readable).for_each(|verdict| findings.add(line.finding(verdict)));
    }
    config.nodes.sort_by(|left, right| hostlist::compare(&left.name, &right.name));
}

fn check(said: &NodeLine) -> Parsed<()> {
    let count = said.names.len();
    if count == 0 || said.names.iter().any(|name| is_one_of(name, "ALL")) {
        return Err("expected the names of nodes, other than ALL".into());
    }
    let lengths =
        [("NodeHostname", said.host_names.len()), ("NodeAddr", said.addresses.len()), ("Port", said.ports.len())];
    if let Some((key, length)) = lengths.into_iter().find(|(_, length)| (2..count).contains(length)) {
        return Err(format!("{key} has {length} entries for {count} nodes"));
    }
    if said.node.reserved_memory.0 > 0 && said.node.reserved_memory >= said.node.memory {
        return Err("MemSpecLimit leaves nothing of RealMemory".into());
    }
    Ok(())
}

fn spell_out(said: &NodeLine, default_port: u16) -> impl Iterator<Item = NodeConfig> {
    fn own<T: Clone>(list: &[T], index: usize) -> Option<T> {
        list.get(index).or(list.first()).cloned()
    }
    said.names.iter().enumerate().map(move |(index, name)| {
        let host_name = own(&said.host_names, index).unwrap_or_else(|| name.clone());
        NodeConfig {
            name: name.clone(),
            address: own(&said.addresses, index).unwrap_or_else(|| host_name.clone()),
            host_name,
            port: own(&said.ports, index).unwrap_or(default_port.into()),
            ..said.node.clone()
        }
    })
}

/// Derives what the line leaves out, as Slurm does. Warns if `CPUs` had to give way.
fn settle_cpus(said: &mut NodeLine) -> Parsed<Option<Verdict>> {
    let node = &mut said.node;
    let per_socket = node.cores_per_socket * node.threads_per_core;
    node.sockets = match (said.sockets, said.cpus) {
        (Some(Sockets::InAll(sockets)), _) => sockets,
        (Some(Sockets::PerBoard(sockets)), _) => sockets * node.boards,
        (None, Some(cpus)) if cpus % per_socket == 0 => cpus / per_socket,
        (None, _) => node.boards,
    };
    let threads = node.sockets.checked_mul(per_socket).filter(|threads| *threads <= MAX_CPUS);
    let threads = threads.ok_or(format!("a node has at most {MAX_CPUS} CPUs"))?;
    let cores = threads / node.threads_per_core;
    node.cpus = said.cpus.filter(|cpus| [node.sockets, cores, threads].contains(cpus)).unwrap_or(threads);
    node.reserved_cpus = reserved_cpus(node, said.reserved_cores)?;
    Ok(said.cpus.filter(|cpus| *cpus != node.cpus).map(|cpus| {
        let shape = format!("{} x {} x {}", node.sockets, node.cores_per_socket, node.threads_per_core);
        Verdict::warning(format!("CPUs={cpus} does not fit sockets x cores x threads, {shape}; taken as {threads}"))
    }))
}

/// Whole cores. `CoreSpecCount` takes each socket's last core in turn, starting from the last socket.
fn reserved_cpus(node: &NodeConfig, count: u32) -> Parsed<Vec<u32>> {
    let core_count = node.sockets * node.cores_per_socket;
    let cpus_per_core = (node.cpus / core_count).max(1);
    let cores = match (count, &node.reserved_cpus[..]) {
        (0, cpus) => cpus.iter().map(|cpu| cpu / cpus_per_core).unique().collect_vec(),
        (_, []) => {
            let from_the_end = (0..node.cores_per_socket).rev().cartesian_product((0..node.sockets).rev());
            from_the_end.map(|(core, socket)| socket * node.cores_per_socket + core).take(count as usize).collect()
        }
        _ => return Err("give CoreSpecCount or CpuSpecList, not both".into()),
    };
    if cores.iter().any(|core| *core >= core_count) {
        return Err("CpuSpecList names a CPU that the node lacks".into());
    }
    if cores.len() >= core_count as usize {
        return Err("every core is kept for the system".into());
    }
    Ok(cores.into_iter().sorted().flat_map(|core| core * cpus_per_core..(core + 1) * cpus_per_core).collect())
}

fn settle_gres(node: &mut NodeConfig, types: &[String]) -> Vec<Verdict> {
    let undeclared = node.gres.extract_if(.., |gres| !types.contains(&gres.name));
    let mut problems =
        undeclared.map(|gres| Verdict::warning(format!("{} is left out: GresTypes lacks it", gres.name))).collect_vec();
    for gres in node.gres.iter().filter(|gres| is_one_of(&gres.name, MPS)) {
        problems.push(Verdict::Unsupported(Severity::Error, format!("a job with a {} would get no GPU", gres.name)));
    }
    if node.count_of(SHARD) > MAX_SHARDS || (node.count_of(SHARD) > 0 && node.count_of(GPU) > MAX_SHARED_GPUS) {
        problems.push(Verdict::error(format!("a node has at most {MAX_SHARDS} shards, on {MAX_SHARED_GPUS} GPUs")));
    }
    node.deal_shards(&[]);
    problems
}

pub fn set_down(line: &Line, config: &mut Config, findings: &mut Findings) {
    let mut said = NodeLine::default();
    said.node.start_state = StartState::Down;
    findings.apply(DOWN_KEYS, &mut said, &[line]);
    if let Err(problem) = config.select_nodes(&said.names) {
        findings.add(line.finding(Verdict::warning(problem)));
    }
    let positions = said.names.iter().filter_map(|name| config.node_position(name)).collect_vec();
    for position in positions {
        let node = &mut config.nodes[position];
        node.start_state = said.node.start_state;
        node.reason = Some(said.node.reason.clone().unwrap_or_else(|| "Set in slurm.conf".into()));
    }
}

pub fn define_set(line: &Line, config: &mut Config, findings: &mut Findings) {
    let name = &line.pairs[0].value;
    let mut said = NodeLine::default();
    findings.apply(SET_KEYS, &mut said, &[line]);
    if config.node_position(name).is_some() || config.node_sets.contains_key(name) {
        return findings.add(line.finding(Verdict::error("a node or another set has that name")));
    }
    said.names.extend(said.node.features.iter().map(|feature| format!("feature{{{feature}}}")));
    let members =
        config.select_nodes(&said.names).inspect_err(|problem| findings.add(line.finding(Verdict::error(problem))));
    config.node_sets.insert(name.clone(), members.unwrap_or_default());
}

impl Config {
    pub fn node_position(&self, name: &str) -> Option<usize> {
        self.nodes.binary_search_by(|node| hostlist::compare(&node.name, name)).ok()
    }

    /// Spells out host lists, `ALL`, node sets and `feature{name}`, in the cluster's order.
    pub(super) fn select_nodes(&self, entries: &[String]) -> Parsed<Vec<String>> {
        let mut names = Vec::new();
        for entry in value::hosts(&entries.join(","))?.into_iter().unique() {
            let feature = entry.strip_prefix("feature{").and_then(|rest| rest.strip_suffix('}'));
            if feature.is_some() || is_one_of(&entry, "ALL") {
                let fits =
                    |node: &&NodeConfig| feature.is_none_or(|wanted| node.features.iter().any(|has| has == wanted));
                names.extend(self.nodes.iter().filter(fits).map(|node| node.name.clone()));
            } else {
                names.extend(self.node_sets.get(&entry).cloned().unwrap_or_else(|| vec![entry]));
            }
        }
        names.sort_by(|left, right| hostlist::compare(left, right));
        names.dedup();
        let unknown = hostlist::fold(names.iter().filter(|name| self.node_position(name).is_none()));
        if unknown.is_empty() { Ok(names) } else { Err(format!("no NodeName line defines {unknown}")) }
    }
}
