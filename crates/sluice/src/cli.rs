//! sluice's own commands and their options.

use clap::{Parser, Subcommand};
use std::{env, ffi::OsString, path::PathBuf, process::ExitCode};

use crate::link;

/// A cluster workload manager that takes Slurm's place.
#[derive(Parser)]
#[command(name = "sluice", version, after_help = slurm_commands())]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Put sbatch and the other commands into a folder, as links to this program
    Link {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
}

fn slurm_commands() -> String {
    format!("Slurm's commands work as `sluice NAME` too: {}.", sluice_compat::COMMANDS.join(", "))
}

pub fn run(arguments: Vec<OsString>) -> anyhow::Result<ExitCode> {
    match Cli::parse_from(arguments).command {
        Command::Link { folder } => link::commands(&folder, &env::current_exe()?)?,
    }
    Ok(ExitCode::SUCCESS)
}
