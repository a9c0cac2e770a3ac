//! `sluice check`: every problem in the configuration, and what becomes of each key.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use sluice_model::config::{self, Place, Report, Severity, Verdict};

const WIDTH: usize = 100;

#[derive(clap::Args)]
pub struct Arguments {
    /// The slurm.conf to read [default: $SLURM_CONF, or /etc/slurm/slurm.conf]
    file: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let report = check(&arguments.file.unwrap_or_else(config::default_path));
    match io::stdout().write_all(describe(&report).as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ if report.with_severity(Severity::Error).next().is_some() => Ok(ExitCode::FAILURE),
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// A missing secret is only a warning, since files are often checked away from the hosts that use them.
fn check(path: &Path) -> Report {
    let mut report = Report::of_file(path);
    let secret = path.with_file_name("slurm.key");
    if path.is_file() && !secret.exists() {
        let advice = "missing; the daemons need the same random bytes there on every host, readable by root alone";
        report.findings.push(Place::whole(&secret).finding("", Verdict::Mistake(Severity::Warning, advice.into())));
    }
    report
}

/// The problems come last, where a terminal leaves them in view.
fn describe(report: &Report) -> String {
    let mut keys: BTreeMap<String, BTreeSet<&str>> = BTreeMap::new();
    let mut problems = String::new();
    for finding in &report.findings {
        let heading = match &finding.verdict {
            Verdict::Honoured => "Honoured".into(),
            Verdict::NotNeeded(why) => format!("Not needed ({why})"),
            Verdict::Unsupported(severity, _) | Verdict::Mistake(severity, _) => {
                problems += &format!("{severity}: {finding}\n");
                continue;
            }
        };
        keys.entry(heading).or_default().insert(&finding.subject);
    }
    let keys: String = keys.into_iter().map(|(heading, keys)| format!("{heading}:\n{}", wrapped(keys))).collect();
    let sections = [keys, problems, conclusion(report)];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
}

fn wrapped(words: BTreeSet<&str>) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in words.into_iter().map(str::escape_debug).map(|word| word.to_string()) {
        match lines.last_mut().filter(|line| line.len() + word.len() < WIDTH) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(format!("  {word}")),
        }
    }
    lines.join("\n") + "\n"
}

fn conclusion(report: &Report) -> String {
    let counted = |count: usize, thing: &str| format!("{count} {thing}{}", if count == 1 { "" } else { "s" });
    let warnings = counted(report.with_severity(Severity::Warning).count(), "warning");
    match report.with_severity(Severity::Error).count() {
        0 => {
            let nodes = counted(report.config.nodes.len(), "node");
            let partitions = counted(report.config.partitions.len(), "partition");
            format!("The cluster can start: {nodes}, {partitions}, {warnings}.\n")
        }
        errors => format!("The cluster cannot start: {}, {warnings}.\n", counted(errors, "error")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(slurm_conf: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("slurm.conf");
        std::fs::write(&path, slurm_conf).unwrap();
        describe(&check(&path)).replace(&format!("{}/", folder.path().display()), "")
    }

    #[test]
    fn each_key_is_placed_and_the_outcome_comes_last() {
        let text = "clustername=a\nControlMachine=head\nCacheGroups=0\nMpiParams=a\nNodeName=n[1-2]\n";
        let expected = "\
Honoured:
  ClusterName ControlMachine NodeName
Not needed (Slurm has dropped it):
  CacheGroups

warning: slurm.conf:4: MpiParams=a: unsupported: no ports are reserved, and Hydra's variables are set
warning: slurm.key: missing; the daemons need the same random bytes there on every host, readable by root alone

The cluster can start: 2 nodes, 0 partitions, 2 warnings.
";
        assert_eq!(described(text), expected);
    }

    #[test]
    fn an_empty_file_cannot_start_a_cluster() {
        assert!(described("").ends_with("\nThe cluster cannot start: 2 errors, 1 warning.\n"));
    }
}
