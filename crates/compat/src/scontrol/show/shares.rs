//! What `show job --details` says that a job has on each of its nodes.

use itertools::Itertools;
use sluice_model::text::hostlist;
use sluice_model::{Allocation, GresGrant, Job, JobView, NodeConfig, NodeShare, SHARD};
use sluice_rpc::ClientError;

use super::record::{NULL, Record, add, text_or};
use crate::scontrol::Session;
use crate::wording::node::{index_list, shard_list};

/// Shards are shown GPU by GPU, which takes their nodes' configuration. Nothing else does.
pub fn nodes_to_know(session: &Session, views: &[JobView]) -> Result<Vec<NodeConfig>, ClientError> {
    let allocations = views.iter().filter_map(|view| view.record.as_ref()?.allocation.as_ref());
    let mut grants = allocations.flat_map(|allocation| &allocation.nodes).flat_map(|share| &share.gres);
    match session.details && grants.any(|grant| grant.name == SHARD) {
        true => Ok(session.client.cluster()?.nodes.into_iter().map(|node| node.config).collect()),
        false => Ok(Vec::new()),
    }
}

/// Neighbours that are alike share a line.
pub fn describe(record: &mut Record, job: &Job, allocation: &Allocation, nodes: &[NodeConfig]) {
    let node = |share: &NodeShare| nodes.iter().find(|node| node.name == share.node);
    let grants = allocation.nodes.iter().flat_map(|share| listed(job, share, node(share))).collect_vec();
    let totals = grants.iter().map(label).unique().map(|name| {
        let count: u64 = grants.iter().filter(|grant| label(grant) == name).map(|grant| grant.count).sum();
        format!("{name}:{count}")
    });
    add!(record, "JOB_GRES={}", text_or(totals.format(",").to_string(), NULL));
    let lines = allocation.nodes.iter().chunk_by(|share| {
        let gres = listed(job, share, node(share)).iter().map(|grant| detailed(grant, node(share))).join(",");
        format!("CPU_IDs={} Mem={} GRES={gres}", index_list(&share.cpu_ids), share.memory.0)
    });
    for (line, shares) in &lines {
        add!(record, "  Nodes={} {line}", hostlist::fold(shares.map(|share| &share.node)));
    }
}

/// For shards of any type, Slurm lists every type of the node, also those of which the job has none.
fn listed(job: &Job, share: &NodeShare, node: Option<&NodeConfig>) -> Vec<GresGrant> {
    let asked = &job.request.resources;
    let mut asked = [&asked.gres_per_node, &asked.gres_per_task, &asked.gres_per_job].into_iter().flatten();
    let mut grants = share.gres.clone();
    if let Some(node) = node.filter(|_| asked.any(|gres| gres.name == SHARD && gres.kind.is_none())) {
        let position = |grant: &GresGrant| node.gres.iter().position(|g| g.name == grant.name && g.kind == grant.kind);
        let kinds = node.gres.iter().filter(|gres| gres.name == SHARD).map(|gres| gres.kind.clone());
        let none = kinds.map(|kind| GresGrant { name: SHARD.into(), kind, ..GresGrant::default() });
        grants = grants.into_iter().chain(none).unique_by(label).sorted_by_key(position).collect();
    }
    grants
}

fn detailed(grant: &GresGrant, node: Option<&NodeConfig>) -> String {
    let (label, count) = (label(grant), grant.count);
    match node.filter(|_| grant.name == SHARD) {
        Some(node) => format!("{label}:{count}({})", shard_list(node, &grant.indices, 0..node.shards_per_gpu.len())),
        None if grant.indices.is_empty() => format!("{label}(CNT:{count})"),
        None => format!("{label}:{count}(IDX:{})", index_list(&grant.indices)),
    }
}

fn label(grant: &GresGrant) -> String {
    [Some(&grant.name), grant.kind.as_ref()].into_iter().flatten().join(":")
}
