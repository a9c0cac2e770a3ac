//! What must hold at every moment. It reads only what was written and shown, and shares no logic with the core.

use sluice_model::{ArrayTasks, Job, JobState, Reason, Seconds};
use std::collections::{BTreeMap, BTreeSet};

use crate::harness::Cluster;

fn holders(cluster: &Cluster) -> impl Iterator<Item = &Job> {
    cluster.records.values().map(|job| &**job).filter(|job| job.is_live() && job.allocation.is_some())
}

pub fn nothing_is_allocated_twice(cluster: &Cluster) {
    let (mut cpus, mut devices, mut memory) = (BTreeSet::new(), BTreeSet::new(), BTreeMap::new());
    for job in holders(cluster) {
        for share in &job.allocation.as_ref().unwrap().nodes {
            let node = cluster.core.config().nodes.iter().find(|node| node.name == share.node).unwrap();
            for &cpu in &share.cpu_ids {
                assert!(cpu < node.cpus && cpus.insert((&share.node, cpu)), "CPU {cpu} of {}", share.node);
            }
            for index in share.gres.iter().flat_map(|grant| &grant.indices) {
                assert!(devices.insert((&share.node, index)), "GPU {index} of {}", share.node);
            }
            let used = memory.entry(&share.node).or_insert(0);
            *used += share.memory.0;
            assert!(*used <= node.memory.0, "memory of {}", share.node);
        }
    }
}

pub fn jobs_get_what_they_asked_for(cluster: &Cluster) {
    for job in holders(cluster) {
        let (wants, shares) = (&job.request.resources, &job.allocation.as_ref().unwrap().nodes);
        let cpus: usize = shares.iter().map(|share| share.cpu_ids.len()).sum();
        assert!(cpus as u32 >= wants.tasks.unwrap_or(1) * wants.cpus_per_task.unwrap_or(1), "{job:?}");
        assert!(wants.nodes.is_none_or(|nodes| (nodes.min..=nodes.max).contains(&(shares.len() as u32))), "{job:?}");
        let gpus = |share: &sluice_model::NodeShare| share.gres.iter().map(|g| g.indices.len() as u64).sum::<u64>();
        assert!(wants.gres_per_node.iter().all(|gres| shares.iter().all(|share| gpus(share) >= gres.count)), "{job:?}");
        assert!(wants.gres_per_job.iter().all(|gres| shares.iter().map(gpus).sum::<u64>() >= gres.count), "{job:?}");
    }
}

pub fn throttles_hold(cluster: &Cluster) {
    for array in holders(cluster).filter_map(|job| job.array.as_ref()) {
        let running = holders(cluster).filter(|job| job.array_id() == array.id).count();
        assert!(matches!(array.tasks, ArrayTasks::One(_)));
        assert!(array.throttle.is_none_or(|limit| running <= limit as usize), "array {}", array.id);
    }
}

pub fn no_attempt_is_launched_twice(cluster: &Cluster) {
    assert_eq!(cluster.launches.iter().collect::<BTreeSet<_>>().len(), cluster.launches.len());
}

pub fn every_waiting_job_has_a_cause(cluster: &Cluster) {
    for view in cluster.views().iter().filter(|view| view.state == JobState::Pending) {
        assert!(!cluster.blockers(view.id).is_empty(), "job {} waits for nothing: {view:?}", view.id);
    }
}

pub fn the_census_is_that_of_squeue(cluster: &Cluster) {
    let mut listed = BTreeMap::new();
    for view in cluster.views() {
        let reason = if view.state == JobState::Pending { view.reason } else { Reason::None };
        *listed.entry((view.state, reason)).or_insert(0) += view.array.map_or(1, |array| array.tasks.count().into());
    }
    assert_eq!(cluster.core.census(), listed);
}

/// A new controller looks at every job afresh, so it would start whatever had been left asleep wrongly.
pub fn a_full_pass_starts_nothing_more(cluster: &Cluster) {
    let mut fresh = cluster.clone();
    fresh.restart();
    assert_eq!(fresh.launches, cluster.launches);
}

/// Running and planned jobs together never need more CPUs than there are.
pub fn the_forecast_fits(cluster: &Cluster) {
    let total: u32 = cluster.core.config().nodes.iter().map(|node| node.cpus).sum();
    let mut changes = Vec::new();
    for view in cluster.views().iter().filter(|view| view.state == JobState::Running || !view.planned_nodes.is_empty())
    {
        let cpus = i64::from(view.cpus);
        changes.extend([(view.start.unwrap(), cpus), (view.end.unwrap().max(cluster.now + Seconds(1)), -cpus)]);
    }
    changes.sort_unstable();
    let peak = changes.iter().scan(0, |used, (_, change)| {
        *used += change;
        Some(*used)
    });
    assert!(peak.max().unwrap_or(0) <= total.into());
}
