//! Which nodes are listed, and which of them share a line.

use itertools::Itertools;
use sluice_model::text::hostlist;
use sluice_model::text::memory::Units;
use sluice_model::{ClusterView, NodeReason, NodeState, NodeView, PartitionConfig, PartitionView, Uid};
use std::collections::HashMap;

use super::fields::{Nodes, Splits};
use super::options::Settings;
use super::state;
use crate::listing::{Layout, Value};
use crate::users;

/// What all lines share.
pub struct Context {
    /// Slurm shows the name only under `-M`.
    pub cluster: Option<String>,
    /// For the node counts of `%s`.
    pub units: Units,
    /// Of those who gave a node its reason.
    pub user_names: HashMap<Uid, String>,
}

impl Context {
    pub fn new(cluster: &ClusterView, settings: &Settings) -> Self {
        let authors = cluster.nodes.iter().filter_map(|node| Some(node.record.reason.as_ref()?.by)).unique();
        Context {
            cluster: settings.reporting.clusters.is_some().then(|| cluster.name.clone()),
            units: if settings.no_convert { Units::Unconverted } else { Units::Exact },
            user_names: authors.filter_map(|uid| Some((uid, users::user_name(uid)?))).collect(),
        }
    }
}

/// A line of `sinfo`. Where its members differ in something that is not a range, it shows that of the first.
#[derive(Clone)]
pub struct Group<'a> {
    pub partition: &'a PartitionConfig,
    pub preempt_mode: &'a str,
    /// The partition's place in `slurm.conf`.
    pub position: usize,
    /// Each only once. Empty for a partition of which no node is listed.
    pub nodes: Vec<&'a NodeView>,
    pub context: &'a Context,
}

impl<'a> Group<'a> {
    pub fn first(&self) -> Option<&'a NodeView> {
        self.nodes.first().copied()
    }

    pub fn reason(&self) -> Option<&'a NodeReason> {
        self.first()?.record.reason.as_ref()
    }

    /// The least and the greatest, which are zero without nodes.
    pub fn range<T: Ord + Copy + Default>(&self, figure: impl Fn(&NodeView) -> T) -> (T, T) {
        self.nodes.iter().map(|node| figure(node)).minmax().into_option().unwrap_or_default()
    }

    pub fn fold(&self, name: fn(&NodeView) -> &str) -> Value<'a> {
        hostlist::fold_sorted(self.nodes.iter().map(|node| name(node)).unique()).into()
    }

    /// By the first of the names. A line without nodes comes last.
    pub fn name_rank(&self, name: fn(&NodeView) -> &str) -> Value<'a> {
        Value::or_absent(self.nodes.iter().map(|node| Value::host(name(node))).min())
    }

    /// Allocated, idle, other and total.
    pub fn node_counts(&self) -> [usize; 4] {
        let count = |test: fn(&NodeView) -> bool| self.nodes.iter().filter(|node| test(node)).count();
        let (busy, other) =
            (count(state::is_busy), count(|node| state::is_out_of_service(node) && !state::is_busy(node)));
        [busy, self.nodes.len() - busy - other, other, self.nodes.len()]
    }

    /// Allocated, idle, other and total.
    pub fn cpu_counts(&self) -> [u64; 4] {
        let [mut allocated, mut idle, mut other] = [0; 3];
        for node in &self.nodes {
            let usable = node.config.cpus.saturating_sub(node.config.reserved_cpus.len() as u32);
            let free = if state::is_out_of_service(node) { &mut other } else { &mut idle };
            *free += u64::from(usable.saturating_sub(node.allocated.cpus));
            allocated += u64::from(node.allocated.cpus.min(usable));
        }
        [allocated, idle, other, allocated + idle + other]
    }
}

fn lists_partition(settings: &Settings, partition: &PartitionView) -> bool {
    (settings.all || !partition.concealed)
        && settings.partitions.as_ref().is_none_or(|names| names.contains(&partition.config.name))
}

fn lists_node(settings: &Settings, node: &NodeView) -> bool {
    (settings.future || node.state != NodeState::Future)
        && if state::is_dead(node) { !settings.responding } else { !settings.dead }
        && settings.nodes.as_ref().is_none_or(|names| names.contains(&node.config.name))
        && settings.states.as_ref().is_none_or(|states| states.admits(node))
}

/// The columns decide: nodes share a line if they agree in each one that splits lines.
pub fn groups<'a>(
    cluster: &'a ClusterView,
    settings: &Settings,
    layout: &Layout<Nodes>,
    context: &'a Context,
) -> Vec<Group<'a>> {
    let listed = cluster.nodes.iter().filter(|node| lists_node(settings, node));
    let by_name: HashMap<_, _> = listed.map(|node| (&node.config.name, node)).collect();
    let partitions = cluster.partitions.iter().enumerate().filter(|(_, found)| lists_partition(settings, found));
    let names_partitions = layout.fields().any(|field| field.tag == Splits::Partitions);

    let mut singles = Vec::new();
    for (position, PartitionView { config: partition, preempt_mode, .. }) in partitions {
        let group = |nodes| Group { partition, preempt_mode, position, nodes, context };
        let before = singles.len();
        singles.extend(partition.nodes.iter().filter_map(|name| by_name.get(name)).map(|&node| group(vec![node])));
        if singles.len() == before && names_partitions && !settings.per_node {
            singles.push(group(Vec::new()));
        }
    }
    if settings.per_node {
        return singles;
    }
    let mut groups = merge(&singles, layout, settings.exact);
    if names_partitions {
        // Where sort keys tie, Slurm has the first line of every partition before the other lines.
        let mut previous = None;
        let (firsts, others): (Vec<_>, Vec<_>) =
            groups.into_iter().partition(|group| previous.replace(group.position) != Some(group.position));
        groups = firsts.into_iter().chain(others).collect();
    }
    groups
}

fn merge<'a>(singles: &[Group<'a>], layout: &Layout<Nodes>, exact: bool) -> Vec<Group<'a>> {
    let deciding = layout.fields().filter(|field| match field.tag {
        Splits::Partitions | Splits::Always => true,
        Splits::IfExact => exact,
        Splits::Never => false,
    });
    let deciding = deciding.collect_vec();
    let mut groups: Vec<Group> = Vec::new();
    let mut places = HashMap::new();
    for single in singles {
        let key = deciding.iter().map(|field| (field.value)(single)).collect_vec();
        match *places.entry(key).or_insert(groups.len()) {
            place if place < groups.len() => groups[place].nodes.extend(&single.nodes),
            _ => groups.push(single.clone()),
        }
    }
    for group in &mut groups {
        group.nodes = group.nodes.iter().copied().unique_by(|node| &node.config.name).collect();
    }
    groups
}
