//! Slurm's commands.

pub mod cluster;
pub mod console;
pub mod failure;
mod hosts;
mod input;
mod listing;
mod nodes;
pub mod options;
mod prompt;
mod request;
mod sacct;
mod sacctmgr;
mod salloc;
mod sbatch;
mod sbcast;
mod scancel;
mod scontrol;
mod seff;
pub mod signals;
mod sinfo;
mod sprio;
mod squeue;
mod srun;
mod sshare;
mod sstat;
mod steps;
pub mod users;
pub mod wording;

use std::{collections::BTreeMap, ffi::OsString, process::ExitCode};

use console::Console;
use failure::Failure;
use options::Outline;
pub use sacctmgr::book_from_files;

/// The names that the binary answers to.
pub const COMMANDS: &[&str] = &[
    "sacct", "sacctmgr", "salloc", "sbatch", "sbcast", "scancel", "scontrol", "seff", "sinfo", "sprio", "squeue",
    "srun", "sshare", "sstat",
];

type Command = fn(&mut Console, Vec<OsString>) -> Result<(), Failure>;
type Describe = fn() -> Outline;

/// Each command's entry point and options.
const ENTRIES: &[(&str, Command, Describe)] = &[
    ("sacct", sacct::run, sacct::outline),
    ("sacctmgr", sacctmgr::run, sacctmgr::outline),
    ("salloc", salloc::run, salloc::outline),
    ("sbatch", sbatch::run, sbatch::outline),
    ("sbcast", sbcast::run, sbcast::outline),
    ("scancel", scancel::run, scancel::outline),
    ("scontrol", scontrol::run, scontrol::outline),
    ("seff", seff::run, seff::outline),
    ("sinfo", sinfo::run, sinfo::outline),
    ("sprio", sprio::run, sprio::outline),
    ("squeue", squeue::run, squeue::outline),
    ("srun", srun::run, srun::outline),
    ("sshare", sshare::run, sshare::outline),
    ("sstat", sstat::run, sstat::outline),
];

pub fn outlines() -> Vec<Outline> {
    ENTRIES.iter().map(|(_, _, outline)| outline()).collect()
}

/// What would become of the job that `sbatch` makes of `args`. A failure has been reported, with its notes.
pub fn foretell(client: &sluice_rpc::Client, args: Vec<OsString>) -> Result<sluice_model::Explanation, ExitCode> {
    let mut console = Console::new("sluice").insisting_on_notes();
    sbatch::foretell(client, &mut console, args).map_err(|failure| console.finish(Err(failure)))
}

/// The submission that `sbatch` makes of `args`, for a cluster that is not asked. A failure has been reported.
/// `variables` are those of that cluster's host.
pub fn submission(
    args: Vec<OsString>,
    variables: BTreeMap<String, String>,
) -> Result<sluice_model::Submission, ExitCode> {
    let mut console = Console::new("sluice").insisting_on_notes().with_variables(variables);
    sbatch::submission(&mut console, args).map_err(|failure| console.finish(Err(failure)))
}

/// Runs one of `COMMANDS`. `args` leaves out the command's own name.
pub fn run(name: &str, args: Vec<OsString>) -> ExitCode {
    let mut console = Console::new(name);
    let outcome = match ENTRIES.iter().find(|(known, ..)| *known == name) {
        Some((_, command, _)) => command(&mut console, args),
        None => Err(Failure::error("no such command")),
    };
    console.finish(outcome)
}
