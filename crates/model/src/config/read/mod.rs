//! Reads the three files into a [`Config`], and goes on after a mistake so as to find them all.

mod cluster;
mod gres;
mod lines;
mod nodes;
mod partitions;

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::keys::{self, Key};
use super::value::is_one_of;
use super::{Config, ConfigError, Finding, Place, Severity, Verdict};
use lines::{Line, LineReader, Pair};

/// `$SLURM_CONF`, or else `/etc/slurm/slurm.conf`.
pub fn default_path() -> PathBuf {
    std::env::var_os("SLURM_CONF").filter(|path| !path.is_empty()).map_or_else(|| Config::default().path, Into::into)
}

impl Config {
    /// Reads `slurm.conf`, and `gres.conf` and `cgroup.conf` if they lie beside it.
    pub fn load(path: impl AsRef<Path>) -> Result<Config, ConfigError> {
        Report::of_file(path.as_ref()).into_config()
    }

    /// Reads the text of a `slurm.conf` alone, which need name no cluster and no controller.
    pub fn from_text(slurm_conf: &str) -> Result<Config, ConfigError> {
        Report::of_text(slurm_conf).into_config()
    }

    /// What a daemon should log when it starts.
    pub fn warnings(&self) -> &[Finding] {
        &self.source.warnings
    }
}

/// What became of every key, and as much of the configuration as could be read.
pub struct Report {
    pub config: Config,
    /// File by file, in the order of their lines.
    pub findings: Vec<Finding>,
}

impl Report {
    pub fn of_file(path: &Path) -> Report {
        let mut reader = LineReader::default();
        if let Err(error) = reader.read_file(path) {
            return Report { config: Config::default(), findings: vec![unreadable(path, &error)] };
        }
        let mut findings = Findings(reader.problems);
        let [gres_lines, cgroup_lines] = ["gres.conf", "cgroup.conf"]
            .map(|name| optional_file(&path.with_file_name(name), reader.cluster_name.clone(), &mut findings));
        let mut config = assemble(path, &reader.lines, &cgroup_lines, &mut findings);
        gres::read(&gres_lines, &mut config, &mut findings);
        cluster::require_identity(&config, &mut findings);
        Report { config, findings: findings.in_order() }
    }

    /// Of the text of a `slurm.conf` alone.
    pub fn of_text(slurm_conf: &str) -> Report {
        let mut reader = LineReader::default();
        reader.read_text(Path::new("slurm.conf"), slurm_conf);
        let mut findings = Findings(reader.problems);
        let config = assemble(&Config::default().path, &reader.lines, &[], &mut findings);
        Report { config, findings: findings.in_order() }
    }

    pub fn with_severity(&self, severity: Severity) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.verdict.severity() == Some(severity))
    }

    fn into_config(mut self) -> Result<Config, ConfigError> {
        let errors = self.with_severity(Severity::Error).cloned().collect_vec();
        self.config.source.warnings = self.with_severity(Severity::Warning).cloned().collect();
        if errors.is_empty() { Ok(self.config) } else { Err(ConfigError(errors)) }
    }
}

fn unreadable(path: &Path, error: &std::io::Error) -> Finding {
    Place::whole(path).finding("", Verdict::error(format!("cannot be read: {error}")))
}

fn optional_file(path: &Path, cluster_name: Option<String>, findings: &mut Findings) -> Vec<Line> {
    let mut reader = LineReader::for_cluster(cluster_name);
    match reader.read_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => findings.add(unreadable(path, &error)),
        _ => findings.0.append(&mut reader.problems),
    }
    reader.lines
}

fn assemble(path: &Path, lines: &[Line], cgroup_lines: &[Line], findings: &mut Findings) -> Config {
    const RECORDS: &str = "NodeName DownNodes NodeSet PartitionName FrontendName";
    let starting_with = |key| lines.iter().filter(move |line| line.starts_with(key));
    let settings = lines.iter().filter(|line| !is_one_of(&line.pairs[0].key, RECORDS)).collect_vec();
    let (mut config, node_port) = cluster::read(path, &settings, cgroup_lines, findings);
    nodes::define(starting_with("NodeName"), node_port, &mut config, findings);
    starting_with("DownNodes").for_each(|line| nodes::set_down(line, &mut config, findings));
    starting_with("NodeSet").for_each(|line| nodes::define_set(line, &mut config, findings));
    partitions::define(starting_with("PartitionName"), &mut config, findings);
    for line in starting_with("FrontendName") {
        findings.add(line.finding(Verdict::Unsupported(Severity::Error, "each node must run its own daemon".into())));
    }
    config
}

struct Findings(Vec<Finding>);

impl Findings {
    fn add(&mut self, finding: Finding) {
        self.0.push(finding);
    }

    /// Applies the keys of `lines` to `target`. Of a key that is given twice the last counts, as in Slurm.
    /// Returns whether all of them could be applied.
    fn apply<T>(&mut self, table: &'static [Key<T>], target: &mut T, lines: &[&Line]) -> bool {
        let pairs = lines.iter().flat_map(|line| line.pairs.iter().map(|pair| (&line.place, pair))).collect_vec();
        let last: HashMap<String, usize> =
            pairs.iter().enumerate().map(|(index, (_, pair))| (pair.key.to_ascii_lowercase(), index)).collect();
        let first_new = self.0.len();
        for (index, &(place, Pair { key, value })) in pairs.iter().enumerate() {
            let winner = last[&key.to_ascii_lowercase()];
            if winner != index && !is_one_of(key, keys::cluster::REPEATABLE) {
                let (later_place, later) = pairs[winner];
                if later.value != *value {
                    let replaced = format!("replaced by {}={} at {later_place}", later.key, later.value);
                    self.add(place.finding(format!("{key}={value}"), Verdict::warning(replaced)));
                }
            } else if value.is_empty() && !is_one_of(key, "Nodes Gres Features Feature") {
                self.add(place.finding(key, Verdict::warning("left out, since it has no value")));
            } else {
                let verdicts = keys::apply(table, target, key, value);
                self.0.extend(verdicts.into_iter().map(|(subject, verdict)| place.finding(subject, verdict)));
            }
        }
        !self.0[first_new..].iter().any(|finding| matches!(finding.verdict, Verdict::Mistake(Severity::Error, _)))
    }

    fn in_order(self) -> Vec<Finding> {
        let position = |finding: &Finding| {
            let file = finding.place.file.clone();
            (file.ends_with("cgroup.conf"), file.ends_with("gres.conf"), file, finding.place.line)
        };
        self.0.into_iter().unique().sorted_by_cached_key(position).collect()
    }
}
