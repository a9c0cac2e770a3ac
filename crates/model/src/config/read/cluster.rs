//! The settings of the whole cluster, and how they bear on one another.

use std::path::Path;

use itertools::Itertools;

use super::{Findings, Line};
use crate::config::keys::cluster::Draft;
use crate::config::keys::{cgroup, cluster};
use crate::config::value::is_one_of;
use crate::config::{Config, ControllerHost, Granule, Place, PreemptMode, Severity, Verdict};

const NODE_PORT: u16 = 6818;

/// Returns the configuration without nodes and partitions, and the port that nodes have by default.
pub fn read(path: &Path, lines: &[&Line], cgroup_lines: &[Line], findings: &mut Findings) -> (Config, u16) {
    let mut draft = Draft::default();
    draft.config.path = path.into();
    let cgroup_lines = cgroup_lines.iter().collect_vec();
    findings.apply(cluster::KEYS, &mut draft, lines);
    findings.apply(cgroup::KEYS, &mut draft.config.cgroup, &cgroup_lines);
    let all_lines = [lines, &cgroup_lines].concat();
    let pairs = all_lines.iter().flat_map(|line| &line.pairs).filter(|pair| !pair.value.is_empty());
    draft.config.source.written = pairs.map(|pair| (pair.key.to_ascii_lowercase(), pair.value.clone())).collect();

    let mut settler = Settler { draft, lines: all_lines, findings };
    settler.controllers();
    settler.selection();
    settler.confinement();
    settler.shared_gpus();
    settler.preemption();
    settler.resource_weights();
    settler.rivals("DefMemPerCPU", "DefMemPerNode");
    settler.rivals("MaxMemPerCPU", "MaxMemPerNode");
    settler.rivals("PropagateResourceLimits", "PropagateResourceLimitsExcept");
    (settler.draft.config, settler.draft.node_port.unwrap_or(NODE_PORT))
}

pub fn require_identity(config: &Config, findings: &mut Findings) {
    let file = Place::whole(&config.path);
    if config.cluster_name.is_empty() {
        findings.add(file.finding("ClusterName", Verdict::error("missing; give the cluster a name")));
    }
    if config.controllers.is_empty() {
        findings.add(file.finding("SlurmctldHost", Verdict::error("missing; name the host that runs the controller")));
    }
}

struct Settler<'a> {
    draft: Draft,
    lines: Vec<&'a Line>,
    findings: &'a mut Findings,
}

impl Settler<'_> {
    /// Reports on the last line that sets `key`.
    fn report(&mut self, key: &str, verdict: Verdict) {
        if let Some((line, value)) = self.lines.iter().rev().find_map(|line| Some((line, line.value(key)?))) {
            self.findings.add(line.place.finding(format!("{key}={value}"), verdict));
        }
    }

    fn controllers(&mut self) {
        let Draft { config, old_controllers, shared_address, .. } = &mut self.draft;
        if config.controllers.is_empty() {
            for old in old_controllers {
                let host = |name: &String| ControllerHost {
                    name: name.clone(),
                    address: old.address.clone().unwrap_or_else(|| name.clone()),
                };
                config.controllers.extend(old.names.iter().map(host));
            }
        }
        if let Some(address) = shared_address {
            config.controllers.iter_mut().for_each(|host| host.address.clone_from(address));
        }
        if config.state_store.url.is_some() {
            return;
        }
        let has_backups = config.controllers.len() > 1;
        self.report("StateStorePasswordFile", Verdict::warning("no effect without StateStore"));
        if has_backups {
            let no_backup = "a backup takes over only with StateStore=postgresql://...; run one controller at a time";
            for key in ["SlurmctldHost", "BackupController"] {
                self.report(key, Verdict::Unsupported(Severity::Warning, no_backup.into()));
            }
        }
    }

    fn resource_weights(&mut self) {
        let config = &self.draft.config;
        let weighted = config.priority.weights.iter().filter_map(|(factor, _)| match factor {
            crate::PriorityFactor::Tres(resource) => Some(resource),
            _ => None,
        });
        if let Some(problem) = config.uncounted(weighted) {
            self.report("PriorityWeightTRES", Verdict::warning(problem));
        }
    }

    fn selection(&mut self) {
        let Draft { whole_nodes, granule, counts_memory, .. } = self.draft;
        let selection = &mut self.draft.config.selection;
        (selection.granule, selection.memory) = match granule {
            _ if whole_nodes => (Granule::Node, counts_memory),
            Some(granule) => (granule, counts_memory),
            None => (Granule::Core, true),
        };
        if whole_nodes && granule.is_some() {
            self.report("SelectTypeParameters", Verdict::warning("select/linear gives whole nodes all the same"));
        } else if !whole_nodes && granule.is_none() && counts_memory {
            self.report("SelectTypeParameters", Verdict::warning("taken as CR_Core_Memory"));
        }
    }

    /// As in Slurm, `cgroup.conf` confines nothing unless `TaskPlugin` asks for it.
    fn confinement(&mut self) {
        let cgroup = &mut self.draft.config.cgroup;
        let why = match (self.draft.confines_jobs, cgroup.enabled) {
            (true, true) => return,
            (false, _) => "no effect, since TaskPlugin in slurm.conf lacks task/cgroup",
            (_, false) => "no effect, since CgroupPlugin is disabled",
        };
        let asked = [
            ("ConstrainCores", std::mem::take(&mut cgroup.constrain_cores)),
            ("ConstrainDevices", std::mem::take(&mut cgroup.constrain_devices)),
            ("ConstrainRAMSpace", std::mem::take(&mut cgroup.constrain_ram)),
            ("ConstrainSwapSpace", std::mem::take(&mut cgroup.constrain_swap)),
        ];
        asked.into_iter().filter(|(_, asked)| *asked).for_each(|(key, _)| self.report(key, Verdict::warning(why)));
    }

    /// The type alone does no harm: a node that has such a resource is refused on its own line.
    fn shared_gpus(&mut self) {
        if self.draft.config.gres_types.iter().any(|name| is_one_of(name, super::nodes::MPS)) {
            self.report("GresTypes", Verdict::Unsupported(Severity::Warning, "GPUs are shared by shards only".into()));
        }
    }

    /// Two keys for one setting.
    fn preemption(&mut self) {
        let policy = self.draft.config.preemption;
        match (policy.by, policy.mode) {
            (None, PreemptMode::Off) => {}
            (None, _) => self.report("PreemptMode", Verdict::error("it needs a PreemptType")),
            (Some(_), PreemptMode::Off) => self.report("PreemptType", Verdict::error("it needs a PreemptMode")),
            _ => {}
        }
        if policy.gang {
            let effect = "jobs that share CPUs run side by side rather than in turns".into();
            self.report("PreemptMode", Verdict::Unsupported(Severity::Warning, effect));
        }
    }

    fn rivals(&mut self, one: &str, other: &str) {
        let position = |key| self.lines.iter().rposition(|line| line.value(key).is_some_and(|value| !value.is_empty()));
        if let (Some(first), Some(second)) = (position(one), position(other)) {
            let (loser, winner) = if first < second { (one, other) } else { (other, one) };
            self.report(loser, Verdict::warning(format!("replaced by {winner}, which comes later")));
        }
    }
}
