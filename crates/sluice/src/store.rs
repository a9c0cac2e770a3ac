//! `sluice store`: looking after the saved state and the history.

use anyhow::{Context, anyhow};
use clap::Subcommand;
use sluice_controller::leadership;
use sluice_model::Change;
use sluice_model::config::{self, Config};
use sluice_model::text::date::{self, Lean};
use sluice_model::text::plain::count;
use sluice_rpc::Client;
use sluice_store::Source;
use std::path::{Path, PathBuf};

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
    /// Copy the state and the history as of now into a new SQLite file, while the cluster goes on working
    Backup {
        file: PathBuf,
        /// The state folder of `sluice up` [default: the cluster of $SLURM_CONF, or of /etc/slurm/slurm.conf]
        #[arg(long, value_name = "DIR")]
        state: Option<PathBuf>,
    },
    /// Move a stopped controller's state from StateSaveLocation into the PostgreSQL database that StateStore names
    Move,
}

pub fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Purge { before, steps } => purge(&before, steps),
        Command::Backup { file, state } => back_up(&file, state),
        Command::Move => move_to_postgres(),
    }
}

fn back_up(file: &Path, state: Option<PathBuf>) -> anyhow::Result<()> {
    let config = Config::load(state.map_or_else(config::default_path, |folder| folder.join("slurm.conf")))?;
    let server = leadership::server(&config)?;
    let runs = sluice_store::back_up(server.as_ref().map_or(Source::Folder(&config.state_dir), Source::Server), file)?;
    Ok(screen::print(&format!("Copied {} and all else into {}.\n", count(runs as usize, "job"), file.display()))?)
}

fn move_to_postgres() -> anyhow::Result<()> {
    let config = Config::load(config::default_path())?;
    let server = leadership::server(&config)?.context("slurm.conf needs StateStore=postgresql://USER@HOST/DATABASE")?;
    let runs = match sluice_store::move_to_postgres(&config.state_dir, leadership::candidate(server, &config)) {
        Err(sluice_store::Error::InUse(_)) => anyhow::bail!("stop the controller first; jobs go on running meanwhile"),
        moved => moved?,
    };
    Ok(screen::print(&format!(
        "Moved {} and all else to PostgreSQL. Start the controllers.\n",
        count(runs as usize, "job")
    ))?)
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
