//! `sluice simulate`: what a workload would meet under a configuration.

mod report;

use anyhow::{Context, anyhow, ensure};
use clap::{Args, value_parser};
use indicatif::ProgressBar;
use itertools::Itertools;
use sluice_model::config::{self, Config, Severity, Verdict};
use sluice_replay::{Generator, export};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::screen;

/// About ten million jobs.
const MAX_EXPORT_BYTES: u64 = 2 << 30;

#[derive(Args)]
#[command(after_help = format!("An export for --sacct is made with:\n  {}", export::COMMAND))]
pub struct Arguments {
    /// The slurm.conf to try [default: $SLURM_CONF, or /etc/slurm/slurm.conf]
    #[arg(value_name = "SLURM_CONF")]
    config: Option<PathBuf>,
    /// Replay the jobs that sacct printed into this file, or - for standard input [default: generate some]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["days", "load", "users", "seed"])]
    sacct: Option<PathBuf>,
    /// Accounts, QOS and limits, as `sacctmgr load` takes them; may be repeated [default: equal shares, no limits]
    #[arg(long, value_name = "FILE")]
    accounts: Vec<PathBuf>,
    /// Send jobs to the default partition if the configuration lacks theirs
    #[arg(long, requires = "sacct")]
    any_partition: bool,
    /// For how many days generated jobs arrive
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = value_parser!(u32).range(1..=3650))]
    days: u32,
    /// The percentage of the cluster that they would keep busy
    #[arg(long, value_name = "PERCENT", default_value_t = 80, value_parser = value_parser!(u32).range(1..=1000))]
    load: u32,
    /// How many users submit them
    #[arg(long, value_name = "N", default_value_t = 40, value_parser = value_parser!(u32).range(1..=10_000))]
    #[arg(conflicts_with = "accounts")]
    users: u32,
    /// Another number gives other jobs
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// For programs
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { config, sacct, accounts, any_partition, days, load, users, seed, json } = arguments;
    let config = read_config(&config.unwrap_or_else(config::default_path))?;
    let book = (!accounts.is_empty()).then(|| sluice_compat::book_from_files(&accounts, config.settings()));
    let book = book.transpose().map_err(|complaint| anyhow!(complaint))?;
    if book.is_some() && !config.enforce.limits {
        eprintln!("sluice: warning: no limit binds, since AccountingStorageEnforce lacks limits");
    }
    let (mut demand, left_out) = match &sacct {
        Some(path) => {
            let export = read_export(path).with_context(|| path.display().to_string())?;
            (export.demand, export.left_out)
        }
        None => (Generator { seed, days, load: f64::from(load) / 100.0, users }.demand(&config, book.as_ref())?, 0),
    };
    if any_partition {
        demand.keep_to_partitions_of(&config);
    }
    let bar = ProgressBar::new(demand.arrivals.len() as u64);
    let figures = sluice_replay::simulate(config, book, demand, || bar.inc(1));
    bar.finish_and_clear();
    let figures = figures?;
    let text = if json { format!("{}\n", report::json(&figures, left_out)) } else { report::page(&figures, left_out) };
    Ok(screen::print(&text)?)
}

/// What sluice could not do on a real cluster does not keep it from showing how jobs would be scheduled.
fn read_config(path: &Path) -> anyhow::Result<Config> {
    let report = config::Report::of_file(path);
    let is_mistake = |finding: &&config::Finding| matches!(finding.verdict, Verdict::Mistake(..));
    let (mistakes, unsupported): (Vec<_>, Vec<_>) = report.with_severity(Severity::Error).partition(is_mistake);
    ensure!(mistakes.is_empty(), "{}", mistakes.iter().join("\n"));
    unsupported.iter().for_each(|finding| eprintln!("sluice: warning: {finding}"));
    if !report.config.submit_rules.is_empty() {
        eprintln!("sluice: warning: JobSubmitPlugins are not run in a simulation");
    }
    Ok(report.config)
}

fn read_export(path: &Path) -> anyhow::Result<export::Export> {
    let file = File::open(if path == Path::new("-") { Path::new("/dev/stdin") } else { path })?;
    let (mut bytes, too_large) = (Vec::new(), "it is larger than 2 GiB; export a shorter time, or fewer fields");
    ensure!(file.metadata()?.len() <= MAX_EXPORT_BYTES, too_large);
    file.take(MAX_EXPORT_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_EXPORT_BYTES, too_large);
    Ok(export::read(&String::from_utf8_lossy(&bytes))?)
}
