//! `PartitionName` lines, and changes to a partition that use the same keys.

use std::collections::HashSet;

use super::{Findings, Line};
use crate::config::keys::{self, partition};
use crate::config::value::{Parsed, is_one_of};
use crate::config::{Config, PartitionConfig, Verdict};
use crate::text::hostlist;

pub fn define<'a>(lines: impl Iterator<Item = &'a Line>, config: &mut Config, findings: &mut Findings) {
    let mut defaults = PartitionConfig::default();
    let mut defined = Vec::new();
    for line in lines {
        let mut partition = PartitionConfig { name: String::new(), ..defaults.clone() };
        findings.apply(partition::KEYS, &mut partition, &[line]);
        let mut report = |verdict| findings.add(line.finding(verdict));
        if is_one_of(&partition.name, "DEFAULT") {
            defaults = partition;
        } else if partition.name.is_empty() || config.partitions.iter().any(|other| other.name == partition.name) {
            report(Verdict::error("each partition needs a name of its own"));
        } else {
            settle(&mut partition, config, report);
            config.partitions.push(partition);
            defined.push(line);
        }
    }
    for (partition, line) in config.partitions.iter().zip(defined) {
        let is_unknown = |name: &&String| config.partitions.iter().all(|other| other.name != **name);
        if let Some(name) = partition.alternate.as_ref().filter(is_unknown) {
            findings.add(line.finding(Verdict::warning(format!("its Alternate, {name}, is not a partition"))));
        }
    }
}

fn settle(partition: &mut PartitionConfig, config: &mut Config, mut report: impl FnMut(Verdict)) {
    let nodes = config.select_nodes(&partition.nodes).inspect_err(|problem| report(Verdict::error(problem)));
    partition.nodes = nodes.unwrap_or_default();
    if partition.default_time.take_if(|time| *time > partition.max_time).is_some() {
        report(Verdict::warning("DefaultTime is left out: it is longer than MaxTime"));
    }
    config.uncounted_in(partition).into_iter().for_each(|problem| report(Verdict::warning(problem)));
    if let Some(other) = config.partitions.iter_mut().find(|other| other.default && partition.default) {
        other.default = false;
        report(Verdict::warning(format!("it takes the place of {} as the default partition", other.name)));
    }
}

impl Config {
    /// Sets one key as `slurm.conf` would. `Nodes+`, `Nodes-` and the like, and `Nodes=+n1,-n2`, change a list.
    /// An error leaves the partition as it was.
    pub fn set_partition_key(&self, partition: &mut PartitionConfig, key: &str, value: &str) -> Result<(), String> {
        let mut changed = partition.clone();
        let signed_entries =
            hostlist::entries(value).map(|entry| entry.split_at_checked(1).filter(|(sign, _)| is_sign(sign)));
        match (key.split_at_checked(key.len().saturating_sub(1)), signed_entries.collect::<Option<Vec<_>>>()) {
            (Some((list, sign)), _) if is_sign(sign) => self.change_list(&mut changed, list, sign, value)?,
            (_, Some(edits)) if is_one_of(key, "Nodes") && !edits.is_empty() => {
                edits.into_iter().try_for_each(|(sign, nodes)| self.change_list(&mut changed, key, sign, nodes))?;
            }
            _ => self.replace(&mut changed, key, value)?,
        }
        if let Some(problem) = self.uncounted_in(&changed).filter(|_| is_one_of(key, "TRESBillingWeights")) {
            return Err(problem);
        }
        *partition = changed;
        Ok(())
    }

    fn replace(&self, partition: &mut PartitionConfig, key: &str, value: &str) -> Parsed<()> {
        for (subject, verdict) in keys::apply(partition::KEYS, partition, key, value) {
            // There is nobody to warn, so what would have no effect is refused.
            if verdict.severity().is_some() && (!value.is_empty() || !matches!(verdict, Verdict::Unsupported(..))) {
                return Err(format!("{subject}: {verdict}"));
            }
        }
        partition.nodes = self.select_nodes(&partition.nodes)?;
        Ok(())
    }

    fn change_list(&self, partition: &mut PartitionConfig, key: &str, sign: &str, value: &str) -> Parsed<()> {
        let not_a_list = || format!("{key} is not a list");
        let mut named = PartitionConfig::default();
        self.replace(&mut named, key, value)?;
        let named = partition::list_named(&mut named, key).ok_or_else(not_a_list)?;
        let list = partition::list_named(partition, key).ok_or_else(not_a_list)?;
        let is_named: HashSet<&String> = named.iter().collect();
        list.retain(|item| !is_named.contains(item));
        if sign == "+" {
            list.append(named);
        }
        partition.nodes = self.select_nodes(&partition.nodes)?;
        Ok(())
    }
}

fn is_sign(text: &str) -> bool {
    matches!(text, "+" | "-")
}
