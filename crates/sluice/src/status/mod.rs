//! `sluice status`: one user's jobs on many clusters, whatever schedules them.

mod grid_engine;
mod json;
mod saved;
mod slurm;
mod standing;
mod survey;
mod table;

use anyhow::bail;
use clap::Args;
use itertools::Itertools;
use sluice_remote::Host;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::process::ExitCode;
use std::time::Duration;

use crate::screen;
use saved::SavedHosts;
use standing::Phase;
use survey::Report;

/// The name that stands for this machine, without ssh.
const LOCAL: &str = "local";

#[derive(Args)]
pub struct Arguments {
    /// As for ssh, or `local` for this machine [default: the saved hosts, or else this machine]
    #[arg(value_name = "HOST", value_delimiter = ',')]
    hosts: Vec<Host>,
    /// Add these hosts to the saved ones
    #[arg(long, requires = "hosts")]
    save: bool,
    /// Take these hosts off the saved ones, and ask nobody
    #[arg(long, requires = "hosts", conflicts_with_all = ["save", "json", "ids"])]
    forget: bool,
    /// How long a host may take, not counting the time that you spend at a prompt
    #[arg(long, short, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// For programs: one object
    #[arg(long)]
    json: bool,
    /// Print only these jobs' ids, one to a line; as HOST:ID for several hosts or the saved ones
    #[arg(long, value_name = "STATE", ignore_case = true, conflicts_with = "json")]
    ids: Option<Phase>,
}

pub fn run(Arguments { hosts, save, forget, timeout, json, ids }: Arguments) -> anyhow::Result<ExitCode> {
    let named = hosts.into_iter().unique().collect_vec();
    if forget {
        SavedHosts::usual()?.forget(&named)?;
        return Ok(ExitCode::SUCCESS);
    }
    if save {
        SavedHosts::usual()?.add(&named)?;
    }
    let saved = match SavedHosts::usual() {
        Ok(file) if named.is_empty() => file.read()?,
        _ => Vec::new(),
    };
    // A bare id must not reach the scancel of another cluster, where it may be another job's.
    let ids_need_host = named.len() > 1 || !saved.is_empty();
    let (mut hosts, timeout) = ([named, saved].concat(), Duration::from_secs(timeout.into()));
    let only_here = hosts.is_empty();
    if only_here {
        hosts.push(LOCAL.parse()?);
    }
    let reports = survey::ask_all(&hosts, timeout, ids.is_none());
    if only_here
        && !json
        && reports[0].answer.as_ref().is_err_and(|failure| failure.kind == survey::Trouble::NoScheduler)
    {
        bail!(
            "this machine has no cluster; name some hosts, and keep them for next time: sluice status --save HOST..."
        );
    }
    match ids {
        Some(phase) => print_ids(&reports, phase, ids_need_host)?,
        None if json => screen::print(&json::write(&reports))?,
        None => screen::print(&table::write(screen::terminal(), &reports))?,
    }
    Ok(if reports.iter().all(|report| report.answer.is_ok()) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Each task of an array has a line, since a remote shell would take `7_[1-9]` for a pattern.
fn print_ids(reports: &[Report], phase: Phase, with_host: bool) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    let written = reports.iter().try_for_each(|Report { host, answer }| match answer {
        Err(failure) => writeln!(io::stderr(), "sluice: error: {host}: {failure}"),
        Ok(standing) => {
            let prefix = if with_host { format!("{host}:") } else { String::new() };
            standing.ids(phase).try_for_each(|id| writeln!(out, "{prefix}{id}"))
        }
    });
    written.and_then(|()| out.flush()).or_else(|error| match error.kind() {
        ErrorKind::BrokenPipe => Ok(()),
        _ => Err(error),
    })
}
