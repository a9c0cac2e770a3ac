//! Gives the generic resources of `slurm.conf` their device files and flags from `gres.conf`.

use std::collections::HashSet;

use itertools::Itertools;

use super::{Findings, Line};
use crate::config::keys::gres::{GresLine, KEYS, NVIDIA_DETECTORS};
use crate::config::value::{Parsed, is_one_of};
use crate::config::{Config, NodeConfig, NodeGres, Place, Severity, Verdict};
use crate::text::hostlist;
use crate::{GPU, SHARD};

struct Entry<'a> {
    line: &'a Line,
    said: GresLine,
}

impl Entry<'_> {
    fn concerns(&self, node: &NodeConfig) -> bool {
        self.said.nodes.as_ref().is_none_or(|names| names.contains(&node.name))
    }

    /// A type counts only if both files give one.
    fn describes(&self, gres: &NodeGres) -> bool {
        let kinds = self.said.kind.as_ref().zip(gres.kind.as_ref());
        self.said.name.as_ref() == Some(&gres.name) && kinds.is_none_or(|(one, other)| one.eq_ignore_ascii_case(other))
    }

    /// What it says of GPUs or shards.
    fn about_gpus(&self) -> Option<NodeGres> {
        let GresLine { name, kind, count, files, flags, .. } = &self.said;
        Some(NodeGres {
            name: name.clone().filter(|name| name == GPU || name == SHARD)?,
            kind: kind.clone(),
            count: count.unwrap_or(files.len().max(1) as u64),
            files: files.iter().map(|file| file.as_str().into()).collect(),
            flags: flags.clone(),
        })
    }

    fn check(&self, types: &[String]) -> Parsed<Option<Verdict>> {
        let GresLine { name, count, files, .. } = &self.said;
        let Some(name) = name else {
            let only_detects = self.line.value("AutoDetect").is_some()
                && self.line.pairs.iter().all(|pair| is_one_of(&pair.key, "AutoDetect NodeName"));
            let in_vain = detector(&[self]).is_some() && !types.iter().any(|name| name == GPU);
            let warning = in_vain.then(|| Verdict::warning("no GPU is looked for: GresTypes lacks gpu"));
            return if only_detects { Ok(warning) } else { Err("the line needs a Name".into()) };
        };
        let is_share = name == SHARD || name == super::nodes::MPS;
        if let Some(count) = count.filter(|count| !files.is_empty() && !is_share && *count != files.len() as u64) {
            return Err(format!("Count is {count}, but File names {}", files.len()));
        }
        if let Some(file) = files.iter().find(|file| !file.starts_with('/')) {
            return Err(format!("{file} is not a full path"));
        }
        Ok((!types.contains(name)).then(|| Verdict::warning(format!("{name} is left out: GresTypes lacks it"))))
    }
}

fn entries<'a>(lines: &'a [Line], config: &Config, findings: &mut Findings) -> Vec<Entry<'a>> {
    let mut entries = Vec::new();
    for line in lines {
        let mut entry = Entry { line, said: GresLine::default() };
        if findings.apply(KEYS, &mut entry.said, &[line]) {
            let problem = entry.check(&config.gres_types).unwrap_or_else(|error| Some(Verdict::error(error)));
            problem.into_iter().for_each(|verdict| findings.add(line.finding(verdict)));
            let strangers = entry.said.nodes.iter().flatten().filter(|name| config.node_position(name).is_none());
            if let Some(names) = Some(hostlist::fold_sorted(strangers)).filter(|names| !names.is_empty()) {
                findings.add(line.finding(Verdict::warning(format!("slurm.conf does not define {names}"))));
            }
            entries.push(entry);
        }
    }
    entries
}

pub fn read(lines: &[Line], config: &mut Config, findings: &mut Findings) {
    let entries = entries(lines, config, findings);
    // The nodes that lack device files, by the line that should have detected them, if there is one.
    let mut short: Vec<(Option<&Line>, &str, &str)> = Vec::new();
    for node in &mut config.nodes {
        let own = entries.iter().filter(|entry| entry.concerns(node)).collect_vec();
        attach(node, &own, findings);
        let detector = detector(&own);
        let detects_nvidia =
            detector.and_then(|line| line.value("AutoDetect")).is_some_and(|how| is_one_of(how, NVIDIA_DETECTORS));
        let lines = own.iter().filter_map(|entry| entry.about_gpus()).collect_vec();
        if detects_nvidia && config.gres_types.iter().any(|name| name == GPU) {
            config.gpus.detecting.insert(node.name.clone(), lines);
            continue;
        }
        node.deal_shards(&lines);
        let node = &*node;
        let lacking = node.gres.iter().filter(|gres| lacks_devices(node, gres));
        short
            .extend(lacking.map(|gres| (detector.filter(|_| !detects_nvidia), gres.name.as_str(), node.name.as_str())));
    }
    let file = Place::whole(&config.path.with_file_name("gres.conf"));
    for group in short.chunk_by(|one, other| one.0.map(Line::subject) == other.0.map(Line::subject) && one.1 == other.1)
    {
        let (detector, name, _) = group[0];
        let nodes = hostlist::fold(group.iter().map(|(_, _, node)| node).dedup());
        let problem = format!("File does not name a device for every {name} that slurm.conf gives {nodes}");
        findings.add(match detector {
            Some(line) => line.finding(Verdict::Unsupported(Severity::Error, problem)),
            // Those hosts may have a gres.conf of their own.
            None => file.finding("", Verdict::warning(problem)),
        });
    }
}

fn lacks_devices(node: &NodeConfig, gres: &NodeGres) -> bool {
    match gres.name.as_str() {
        SHARD => node.shards_dealt(gres) < gres.count,
        name => (name == GPU || !gres.files.is_empty()) && (gres.files.len() as u64) < gres.count,
    }
}

/// The line that turns `AutoDetect` on for a node. One that names the node beats one that does not.
fn detector<'a>(own: &[&Entry<'a>]) -> Option<&'a Line> {
    let setting = own.iter().filter(|entry| entry.line.value("AutoDetect").is_some());
    let line = setting.max_by_key(|entry| entry.said.nodes.is_some())?.line;
    line.value("AutoDetect").filter(|method| !is_one_of(method, "off")).map(|_| line)
}

fn attach(node: &mut NodeConfig, own: &[&Entry], findings: &mut Findings) {
    let mut seen = HashSet::new();
    for entry in own {
        for gres in node.gres.iter_mut().filter(|gres| entry.describes(gres)) {
            let new_flags = entry.said.flags.iter().filter(|flag| !gres.flags.contains(flag)).collect_vec();
            gres.flags.extend(new_flags);
        }
        for file in &entry.said.files {
            if !seen.insert((&entry.said.name, file)) {
                findings.add(entry.line.finding(Verdict::error(format!("{file} is named twice for one node"))));
                break;
            }
            // A shard's device is that of its GPU.
            let has_room = |gres: &&mut NodeGres| {
                entry.describes(gres) && gres.name != SHARD && (gres.files.len() as u64) < gres.count
            };
            if let Some(gres) = node.gres.iter_mut().find(has_room) {
                gres.files.push(file.as_str().into());
            }
        }
    }
}
