//! What `scontrol` shows of the configuration, written back as a `slurm.conf` and read as any other.

use itertools::Itertools;
use sluice_model::config::{Config, Report};
use sluice_model::{License, Seconds};
use std::collections::BTreeSet;

use crate::nodes::Node;
use crate::record::{Record, blocks, is_given};
use crate::values::bracketed;

/// Those that bear on who starts when. Any other, known here or not, is passed over.
const KEYS: &str = "ClusterName GresTypes AccountingStorageTRES AccountingStorageEnforce PrivateData DefMemPerCPU
    DefMemPerNode MaxMemPerCPU MaxMemPerNode MaxArraySize EnforcePartLimits DisableRootJobs SelectType
    SelectTypeParameters SchedulerType PreemptType PreemptMode PreemptParameters PreemptExemptTime PriorityType
    PriorityFlags PriorityFavorSmall PriorityMaxAge PriorityDecayHalfLife PriorityCalcPeriod PriorityWeightAge
    PriorityWeightAssoc PriorityWeightFairShare PriorityWeightJobSize PriorityWeightPartition PriorityWeightQOS
    PriorityWeightTRES FairShareDampeningFactor";
/// `Nodes` may name some that are not shown, and `AllocNodes` does not name the host that asks.
const NOT_OF_A_PARTITION: [&str; 2] = ["Nodes", "AllocNodes"];
/// Slurm's backfill looks at 500 jobs in all.
const PLAN_DEPTH: u32 = 100;
const DEFAULT_WINDOW_MINUTES: u64 = 1440;

pub(crate) struct Settings<'a>(Record<'a>);

impl<'a> Settings<'a> {
    pub fn new(text: &'a str) -> Self {
        Settings(Record::of_lines(text))
    }

    pub fn cluster(&self) -> &'a str {
        self.0.text("ClusterName")
    }

    pub fn version(&self) -> &'a str {
        self.0.text("SLURM_VERSION")
    }

    pub fn is_before(&self, year: u32) -> bool {
        self.version().split('.').next().and_then(|own| own.parse().ok()).is_some_and(|own: u32| own < year)
    }

    pub fn next_job(&self) -> u32 {
        self.0.parsed("NEXT_JOB_ID").unwrap_or(1)
    }

    pub fn has_accounting(&self) -> bool {
        self.plugin("AccountingStorageType").is_some()
    }

    /// `what` is one of the words of `PrivateData`.
    pub fn hides(&self, what: &str) -> bool {
        let by_group = what == "jobs" && self.0.list("MCSParameters").any(|word| word.starts_with("privatedata"));
        by_group || self.0.list("PrivateData").any(|word| word == what)
    }

    pub fn hides_accounts(&self) -> bool {
        self.hides("usage") || self.hides("users")
    }

    /// How far ahead backfill plans.
    pub fn window(&self) -> Seconds {
        let minutes = self.0.list("SchedulerParameters").find_map(|word| word.strip_prefix("bf_window=")?.parse().ok());
        Seconds(minutes.unwrap_or(DEFAULT_WINDOW_MINUTES)).times(60u32)
    }

    fn plugin(&self, key: &str) -> Option<&'a str> {
        self.0
            .get(key)
            .filter(|name| !name.ends_with("/none") && !name.ends_with("/default") && !name.ends_with("/flat"))
    }

    /// The site's rules for new jobs.
    pub fn submit_rules(&self) -> Vec<String> {
        self.plugins(&["JobSubmitPlugins", "CliFilterPlugins"])
    }

    /// What may keep a job off hardware that looks free from here.
    pub fn unknown_rules(&self) -> Vec<String> {
        let mut rules = self.plugins(&["TopologyPlugin", "MCSPlugin", "BurstBufferType", "NodeFeaturesPlugins"]);
        let known = ["select/cons_tres", "select/cons_res", "select/linear", "sched/backfill", "sched/builtin"];
        let others = self.plugins(&["SelectType", "SchedulerType"]).into_iter();
        rules.extend(others.filter(|rule| !known.iter().any(|name| rule.ends_with(name))));
        rules.extend(self.0.list("PreemptMode").find(|mode| *mode == "GANG").map(|mode| format!("PreemptMode={mode}")));
        rules
    }

    fn plugins(&self, keys: &[&str]) -> Vec<String> {
        keys.iter().filter_map(|key| Some(format!("{key}={}", self.plugin(key)?))).collect()
    }

    /// `named` are the partitions that jobs name, for where they are not shown.
    pub fn config(&self, nodes: &[Node], partitions: &str, named: BTreeSet<&str>, licenses: &str) -> Config {
        let of_cluster = KEYS.split_whitespace().map(|key| (key, self.0.text(key)));
        let defaults = self.0.list("JobDefaults").filter_map(|default| default.split_once('='));
        let admin = [("SlurmUser", bracketed(self.0.text("SlurmUser")).0)];
        let mut lines = of_cluster.chain(defaults).chain(admin).map(|pair| line([pair])).collect_vec();
        lines.extend(nodes.iter().map(|node| node.line.clone()));
        let shown = blocks(partitions, "PartitionName=").into_iter().map(Record::of_words).collect_vec();
        let of_partition = |record: &Record| {
            // Of the two keys for one memory setting, Slurm shows one, and it may show the other as `UNLIMITED`.
            let pairs =
                record.0.iter().copied().filter(|(key, value)| !(key.contains("MemPer") && *value == "UNLIMITED"));
            line(pairs.filter(|(key, _)| !NOT_OF_A_PARTITION.contains(key)))
        };
        lines.extend(shown.iter().map(of_partition));
        let of_nodes = nodes.iter().flat_map(|node| &node.partitions).map(String::as_str);
        let unshown = named.into_iter().chain(of_nodes).unique();
        let unshown = unshown.filter(|name| shown.iter().all(|record| record.text("PartitionName") != *name));
        lines.extend(unshown.map(|name| line([("PartitionName", name)])));

        // A value that means nothing here leaves its default.
        let mut config = Report::of_text(&lines.join("\n")).config;
        for partition in &mut config.partitions {
            let members = nodes.iter().filter(|node| node.partitions.contains(&partition.name));
            partition.nodes = members.map(|node| node.record.name.clone()).collect();
        }
        let license =
            |record: Record| Some(License { name: record.string("LicenseName")?, count: record.parsed("Total")? });
        config.licenses = licenses.lines().map(Record::of_words).filter_map(license).sorted().collect();
        config.scheduling.plan_depth = PLAN_DEPTH;
        config.jobs.max_job_count = u32::MAX;
        // Slurm has left out of these what the caller may not see.
        (config.private_data.jobs, config.private_data.reservations) = (false, false);
        config
    }
}

/// A line of `slurm.conf`. No value can end it, or add a key to it.
pub(crate) fn line<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let is_plain = |text: &str| text.chars().all(|each| each.is_ascii_graphic() && !"\"\\".contains(each));
    let is_key = |key: &str| !key.is_empty() && key.chars().all(|each| each.is_ascii_alphanumeric());
    let given = pairs.into_iter().filter(|(key, value)| is_key(key) && is_given(value) && is_plain(value));
    given.map(|(key, value)| format!("{key}=\"{value}\"")).join(" ")
}
