//! A blocker that waiting cannot remove, told to whoever submits the job: with what the partition has or allows.

use itertools::Itertools;
use sluice_model::text::{duration, hostlist, plain};
use sluice_model::{AccessRule, Blocker, DEFAULT_QOS, Job, NodeConfig, Origin, PartitionConfig, Resource, Seconds};

use super::choices::listed;
use crate::Scheduler;
use crate::queue::Spec;

impl Scheduler {
    pub(crate) fn grounds(&self, blocker: &Blocker, spec: &Spec, job: &Job) -> String {
        let partition = self.layout.partition(spec.demand.partition);
        let nodes = || self.layout.partition_nodes[spec.demand.partition].ones().map(|node| self.layout.node(node));
        let is_open = self.shows_partitions_to(&job.owner);
        let more = match blocker {
            Blocker::PartitionLimit { resource: Resource::Time, limit, origin, .. } => {
                return too_long(spec, &partition.name, Seconds(*limit), origin);
            }
            Blocker::NotAllowed { rule, .. } if is_open => admitted(*rule, partition, job),
            Blocker::TooLarge { shortage, .. } if is_open && self.shows_nodes_to(&job.owner) => {
                let nodes = nodes().collect_vec();
                match (&shortage.resource, self.stray_nodes(spec)) {
                    (_, Some(stray)) => return stray,
                    (Resource::Gres { name, .. }, None) => stock(name, &nodes),
                    (Resource::Node, None) => narrowing(job, &nodes),
                    _ => None,
                }
            }
            _ => None,
        };
        more.map_or_else(|| blocker.to_string(), |more| format!("{blocker}; {more}"))
    }

    fn stray_nodes(&self, spec: &Spec) -> Option<String> {
        let partition = self.layout.partition(spec.demand.partition);
        let own = &self.layout.partition_nodes[spec.demand.partition];
        let stray = self.layout.names(spec.demand.required.iter().copied().filter(|&node| !own.contains(node)));
        (!stray.is_empty()).then(|| {
            let (stray, own) = (hostlist::fold(&stray), hostlist::fold(&partition.nodes));
            format!("it asks for {stray}, and the nodes of partition {} are {own}", partition.name)
        })
    }
}

fn too_long(spec: &Spec, partition: &str, limit: Seconds, origin: &Origin) -> String {
    let asked = spec.time_limit.seconds().map_or("unlimited time".into(), plain::length);
    let request = match origin {
        Origin::Limit(source) => format!("you gave no -t and inherited {asked} from {source}"),
        Origin::PartitionDefault(key) => format!("you gave no -t and inherited {asked} from {key}"),
        _ => format!("it asks for {asked} ({origin})"),
    };
    format!("{request}, but partition {partition} allows {} (-t {})", plain::length(limit), duration::long(limit))
}

fn admitted(rule: AccessRule, partition: &PartitionConfig, job: &Job) -> Option<String> {
    let (allowed, denied, own) = match rule {
        AccessRule::Groups => return listed(&partition.allow_groups).map(|groups| format!("it takes only {groups}")),
        AccessRule::Accounts => {
            (&partition.allow_accounts, &partition.deny_accounts, job.request.account.as_deref().unwrap_or("none"))
        }
        AccessRule::Qos => {
            (&partition.allow_qos, &partition.deny_qos, job.request.qos.as_deref().unwrap_or(DEFAULT_QOS))
        }
        _ => return None,
    };
    let only = listed(allowed).map(|names| format!("only {names}"));
    let terms = only.or_else(|| listed(denied).map(|names| format!("all but {names}")))?;
    Some(format!("the job has {own}, and the partition takes {terms}"))
}

/// The most that one node has of each type.
fn stock(name: &str, nodes: &[&NodeConfig]) -> Option<String> {
    let pools = nodes.iter().flat_map(|node| &node.gres).filter(|pool| pool.name == name);
    let most = pools.map(|pool| (&pool.kind, pool.count)).sorted().rev().unique_by(|&(kind, _)| kind);
    let written = most.map(|(kind, count)| match kind {
        Some(kind) => format!("{name}:{kind}:{count}"),
        None => format!("{name}:{count}"),
    });
    listed(written.sorted()).map(|pools| format!("its nodes have up to {pools}"))
}

/// The options that rule out nodes which are there.
fn narrowing(job: &Job, nodes: &[&NodeConfig]) -> Option<String> {
    let wants = &job.request.resources;
    let featured = wants.constraint.as_ref().map(|constraint| {
        let features = listed(nodes.iter().flat_map(|node| &node.features).sorted());
        format!("--constraint={constraint} (the features there: {})", features.as_deref().unwrap_or("none"))
    });
    let shaped = |option: &str, asked: Option<u32>, has: fn(&NodeConfig) -> u32| {
        let most = nodes.iter().map(|node| has(node)).max()?;
        asked.filter(|&asked| asked > most).map(|asked| format!("{option}={asked} (the most there: {most})"))
    };
    let options = [
        featured,
        (!wants.excluded_nodes.is_empty()).then(|| format!("--exclude={}", hostlist::fold(&wants.excluded_nodes))),
        job.request.reservation.as_ref().map(|name| format!("--reservation={name}")),
        shaped("--sockets-per-node", wants.sockets_per_node, |node| node.sockets),
        shaped("--cores-per-socket", wants.cores_per_socket, |node| node.cores_per_socket),
        shaped("--threads-per-core", wants.threads_per_core, |node| node.threads_per_core),
        wants.contiguous.then(|| "--contiguous".into()),
    ];
    let options = listed(options.into_iter().flatten())?;
    Some(format!("the choice among its {} is narrowed by {options}", plain::count(nodes.len(), "node")))
}
