//! A node's GPUs: what the configuration declares, matched with what the driver has.

use itertools::Itertools;
use std::cmp::Reverse;

use crate::host::Gpu;
use sluice_model::{GPU, GresFlag, NodeConfig, NodeGres, SHARD};

/// `detecting` has the node's lines of `gres.conf`, if that turns `AutoDetect` on.
pub fn complete(node: &mut NodeConfig, gpus: &[Gpu], detecting: Option<&[NodeGres]>) {
    // Without `AutoDetect` or a driver, GPUs that have no files are merely counted.
    if detecting.is_some() || !gpus.is_empty() {
        find_files(node, gpus);
    }
    let Some(lines) = detecting else { return };
    let mut found = if node.gres.iter().any(|gres| gres.name == GPU) { Vec::new() } else { as_gres(gpus, lines) };
    if node.count_of(SHARD) == 0 && (!found.is_empty() || node.count_of(GPU) > 0) {
        for line in lines.iter().filter(|line| line.name == SHARD) {
            entry_for(&mut found, SHARD, line.kind.as_deref()).count += line.count;
        }
    }
    found.iter_mut().for_each(|gres| gres.flags.push(GresFlag::Discovered));
    // In front, as the controller has them.
    node.gres.splice(..0, found);
    let is_neutral = |flag: &GresFlag| matches!(flag, GresFlag::NoConsume | GresFlag::Explicit | GresFlag::Discovered);
    for gres in node.gres.iter_mut().filter(|gres| gres.name == GPU && gres.flags.iter().all(is_neutral)) {
        gres.flags.push(GresFlag::NvidiaEnv);
    }
    node.deal_shards(lines);
}

/// One entry for each model or profile, under the type that one of `lines` gives it, if any does.
pub fn as_gres(gpus: &[Gpu], lines: &[NodeGres]) -> Vec<NodeGres> {
    let mut entries = Vec::new();
    for gpu in gpus {
        let is_meant = |line: &&NodeGres| match (&line.files[..], &line.kind) {
            ([], kind) => kind.as_ref().is_none_or(|kind| is_called(gpu, kind)),
            (files, _) => files.iter().any(|device| gpu.is(device)),
        };
        let lines = lines.iter().filter(|line| line.name == GPU).filter(is_meant);
        let line = lines.max_by_key(|line| (!line.files.is_empty(), line.kind.as_ref().map(String::len)));
        let entry = entry_for(&mut entries, GPU, line.and_then(|line| line.kind.as_deref()).or(Some(gpu.kind())));
        entry.count += 1;
        entry.files.push(gpu.device());
        entry.flags = entry.flags.iter().chain(line.iter().flat_map(|line| &line.flags)).copied().dedup().collect();
    }
    entries
}

fn entry_for<'a>(entries: &'a mut Vec<NodeGres>, name: &str, kind: Option<&str>) -> &'a mut NodeGres {
    let position = entries.iter().position(|gres| gres.name == name && gres.kind.as_deref() == kind);
    let position = position.unwrap_or_else(|| {
        entries.push(NodeGres { name: name.into(), kind: kind.map(Into::into), ..NodeGres::default() });
        entries.len() - 1
    });
    &mut entries[position]
}

/// A whole GPU goes by any part of its model's name. A slice goes by its profile, which may follow words of that
/// name: `3g.20gb`, `a100_3g.20gb`.
fn is_called(gpu: &Gpu, kind: &str) -> bool {
    let kind = kind.to_lowercase();
    let Some(profile) = &gpu.profile else { return gpu.model.contains(&kind) };
    let model = kind.strip_suffix(profile.as_str()).filter(|model| model.is_empty() || model.ends_with(['_', '-']));
    model.is_some_and(|model| model.split(['_', '-']).all(|word| word == "mig" || gpu.model.contains(word)))
}

/// GPUs that `gres.conf` gives no files are those of the driver that go by their type. A type that names only a
/// model takes its slices too, where nothing else has.
fn find_files(node: &mut NodeConfig, gpus: &[Gpu]) {
    let is_named = |gpu: &&Gpu| node.gres.iter().flat_map(|gres| &gres.files).any(|device| gpu.is(device));
    let mut free = gpus.iter().filter(|gpu| !is_named(gpu)).collect_vec();
    let wanting = node.gres.iter_mut().filter(|gres| gres.name == GPU && gres.files.is_empty());
    // The longest type first, so that `a100` has taken its own before `a10` looks.
    let mut wanting = wanting.sorted_by_key(|entry| Reverse(entry.kind.as_ref().map(String::len))).collect_vec();
    for by_model in [false, true] {
        for entry in &mut wanting {
            let kind = entry.kind.as_deref().unwrap_or_default().to_lowercase();
            let taken = free.extract_if(.., |gpu| is_called(gpu, &kind) || (by_model && gpu.model.contains(&kind)));
            let missing = entry.count as usize - entry.files.len();
            entry.files.extend(taken.take(missing).map(Gpu::device));
        }
    }
    wanting.into_iter().filter(|entry| entry.files.is_empty()).for_each(|entry| entry.count = 0);
}

#[cfg(test)]
mod tests {
    use super::*;
    use sluice_model::config::Config;

    /// What becomes of a node with an A100, an A10, and an A100 in three slices.
    fn completed(declared: &str, gres_conf: &str) -> String {
        let gpu = |model: &str, profile: Option<&str>, files: &[&str]| Gpu {
            model: format!("nvidia_{model}"),
            profile: profile.map(Into::into),
            files: files.iter().map(|&file| file.into()).collect(),
            ..Gpu::default()
        };
        let gpus = [
            gpu("a100-sxm4", None, &["/0"]),
            gpu("a10", None, &["/1"]),
            gpu("a100-sxm4", Some("1c.3g.20gb"), &["/2", "/a"]),
            gpu("a100-sxm4", Some("3g.20gb"), &["/2", "/b"]),
            gpu("a100-sxm4", Some("3g.20gb"), &["/2", "/c"]),
        ];
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("slurm.conf");
        std::fs::write(&path, format!("ClusterName=c\nSlurmctldHost=h\nGresTypes=gpu,shard\nNodeName=n {declared}"))
            .unwrap();
        std::fs::write(path.with_file_name("gres.conf"), gres_conf).unwrap();
        let config = Config::load(path).unwrap();
        let mut node = config.nodes[0].clone();
        complete(&mut node, &gpus, config.gpus.detecting.get("n").map(Vec::as_slice));

        let at_controller = config.nodes[0].with_discovery(&node.discovery(), &config);
        let labels = |node: &NodeConfig| node.gres.iter().map(|gres| gres.amount().label()).collect_vec();
        assert_eq!((labels(&at_controller), &at_controller.shards_per_gpu), (labels(&node), &node.shards_per_gpu));
        let entries =
            node.gres.iter().map(|g| format!("{}:{}({})", g.amount().label(), g.count, g.files.iter().join(" ")));
        entries.chain(node.shards_per_gpu.iter().map(u32::to_string)).join(" ")
    }

    #[test]
    fn undeclared_gpus_and_slices_are_named_by_model_and_profile() {
        let slices = "gpu:1c.3g.20gb:1(/2,/a) gpu:3g.20gb:2(/2,/b /2,/c)";
        assert_eq!(
            completed("", "AutoDetect=nvml"),
            format!("gpu:nvidia_a100-sxm4:1(/0) gpu:nvidia_a10:1(/1) {slices}")
        );
        let lines = "AutoDetect=nvml\nName=gpu Type=a100\nName=gpu Type=small File=/1\nName=shard Count=4 File=/1";
        assert_eq!(completed("", lines), format!("gpu:a100:1(/0) gpu:small:1(/1) {slices} shard:4() 0 4 0 0 0"));
        assert_eq!(completed("", ""), "");
    }

    #[test]
    fn declared_gpus_are_missing_where_autodetect_finds_no_driver() {
        for (detecting, count) in [(Some(&[][..]), 0), (None, 2)] {
            let gres = vec![NodeGres { name: GPU.into(), count: 2, ..NodeGres::default() }];
            let mut node = NodeConfig { gres, ..NodeConfig::default() };
            complete(&mut node, &[], detecting);
            assert_eq!(node.count_of(GPU), count);
        }
    }

    #[test]
    fn each_declared_type_takes_its_own_and_a_missing_one_counts_none() {
        for (declared, expected) in [
            ("gpu:a10:1,gpu:A100:1,gpu:h100:1", "gpu:a10:1(/1) gpu:A100:1(/0) gpu:h100:0()"),
            ("gpu:a100:2,gpu:3g.20gb:2", "gpu:a100:2(/0 /2,/a) gpu:3g.20gb:2(/2,/b /2,/c)"),
            ("gpu:nvidia_a100_3g.20gb:1,gpu:h100_3g.20gb:1", "gpu:nvidia_a100_3g.20gb:1(/2,/b) gpu:h100_3g.20gb:0()"),
            ("gpu:3,shard:7", "gpu:3(/0 /1 /2,/a) shard:7() 2 2 3"),
        ] {
            assert_eq!(completed(&format!("Gres={declared}"), "AutoDetect=nvml"), expected);
        }
    }
}
