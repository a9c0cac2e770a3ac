//! What the daemon adds to a step before its keeper gets it. `srun` brings the rest.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

use super::gres::Holdings;
use crate::cgroup::Limits;
use crate::host::Place;
use crate::site::Site;
use sluice_model::{Step, StepShare};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepPlan {
    pub step: Arc<Step>,
    /// This node's place among the step's.
    pub node_index: usize,
    pub limits: Limits,
    /// The step's CPUs. Absent where tasks are not bound to any.
    pub places: Option<Vec<Place>>,
    pub gres: Holdings,
    /// The cluster's choices, for what the user leaves open.
    pub cpu_bind: Option<String>,
    pub verbose_binding: bool,
    pub oom_kills_step: bool,
    pub append_output: bool,
    pub propagate_limits: Vec<String>,
}

impl StepPlan {
    pub fn new(site: &Site, step: Arc<Step>) -> Result<StepPlan> {
        let Site { config, node, topology, .. } = site;
        let node_index = step.node_names().position(|name| name == node.name);
        let node_index = node_index.with_context(|| format!("the step has no share of {}", node.name))?;
        let share = &step.nodes[node_index].share;
        let places = topology.places(&topology.kernel_numbers(node, &share.cpu_ids));
        Ok(StepPlan {
            node_index,
            limits: super::limits(site, share),
            places: Some(places).filter(|places| config.launch.bind_cpus && !places.is_empty()),
            gres: Holdings::of(site, share),
            cpu_bind: config.steps.cpu_bind.clone(),
            verbose_binding: config.steps.verbose_binding,
            oom_kills_step: config.steps.oom_kills_step,
            append_output: config.launch.append_output,
            propagate_limits: config.launch.propagate_limits.clone(),
            step,
        })
    }

    pub fn here(&self) -> &StepShare {
        &self.step.nodes[self.node_index]
    }
}
