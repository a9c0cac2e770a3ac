//! `sluice store`: looking after the saved state and the history.

use anyhow::anyhow;
use clap::Subcommand;
use sluice_model::Change;
use sluice_model::text::date::{self, Lean};
use sluice_rpc::Client;

use crate::screen;

#[derive(Subcommand)]
pub enum Command {
    /// Remove old jobs from the history, for good, while the cluster goes on working
    Purge {
        /// Those that ended before this, as sacct takes a time: 2026-01-01, now-90days
        #[arg(long, value_name = "TIME")]
        before: String,
        /// Keep the jobs, and remove only their steps
        #[arg(long)]
        steps: bool,
    },
}

pub fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Purge { before, steps } => purge(&before, steps),
    }
}

fn purge(before: &str, steps_only: bool) -> anyhow::Result<()> {
    let ended_before = date::parse(before, screen::now(), Lean::Past).map_err(|error| anyhow!("--before: {error}"))?;
    let (client, mut total) = (Client::new(), 0);
    while let purged @ 1.. = client.change(Change::PurgeHistory { ended_before, steps_only })?.purged {
        total += purged;
    }
    let what = match (steps_only, total) {
        (true, 1) => "step of a job",
        (true, _) => "steps of jobs",
        (false, 1) => "job",
        (false, _) => "jobs",
    };
    Ok(screen::print(&format!("Purged {total} {what} that ended before {}.\n", date::write_standard(ended_before)))?)
}
