mod files;
mod keys;
mod nodes;
mod partitions;

use super::{Config, Report};

const IDENTITY: &str = "ClusterName=test SlurmctldHost=head";

fn config(slurm_conf: &str) -> Config {
    Config::from_text(slurm_conf).unwrap()
}

fn errors(slurm_conf: &str) -> String {
    Config::from_text(slurm_conf).unwrap_err().to_string()
}

fn warnings(slurm_conf: &str) -> Vec<String> {
    config(slurm_conf).warnings().iter().map(ToString::to_string).collect()
}

/// Reads `slurm.conf` from a folder of these files. Returns the configuration and its problems.
fn load(files: &[(&str, &str)]) -> (Config, Vec<String>) {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        let identity = if *name == "slurm.conf" { IDENTITY } else { "" };
        std::fs::write(path, format!("{text}\n{identity}")).unwrap();
    }
    let report = Report::of_file(&folder.path().join("slurm.conf"));
    let problems =
        report.findings.iter().filter_map(|finding| Some(format!("{}: {finding}", finding.verdict.severity()?)));
    let problems = problems.map(|problem| problem.replace(&format!("{}/", folder.path().display()), "")).collect();
    (report.config, problems)
}
