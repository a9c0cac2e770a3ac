//! sluice's own commands and their options.

use clap::{Args, Parser, Subcommand};
use std::{env, ffi::OsString, path::PathBuf, process::ExitCode};

use crate::{daemon, link, up, why};

/// A cluster workload manager that takes Slurm's place.
#[derive(Parser)]
#[command(name = "sluice", version, after_help = slurm_commands())]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Say why a job waits, when it will start and what would help, or why it ended
    Why(why::Why),
    /// Say when and where a job would start, and which request would start sooner; submits nothing
    When(why::When),
    /// List the GPUs, CPUs and memory that you could have now, and for how long
    Free(crate::free::Arguments),
    /// List your accounts and QOS, the limits that bind you, and your fair share
    Limits(crate::limits::Arguments),
    /// Count your jobs and the free hardware on all your clusters, through ssh: Slurm, sluice or Grid Engine
    Status(crate::status::Arguments),
    /// Watch the nodes, the queue and the plan, with the explanation of the selected job
    Top(crate::top::Arguments),
    /// For `top --on`: answer an encoded query
    #[command(hide = true)]
    Answer { query: String },
    /// Run a whole cluster on this machine, with no configuration
    Up {
        /// Where jobs and history are kept [default: ~/.local/state/sluice, or /var/lib/sluice for root]
        #[arg(long, value_name = "DIR")]
        state: Option<PathBuf>,
        /// Run this with sbatch and the others on its PATH, then stop and return its status
        #[arg(last = true)]
        command: Vec<OsString>,
    },
    /// Run a cluster's controller, from $SLURM_CONF or /etc/slurm/slurm.conf
    Controller(DaemonOptions),
    /// Run the daemon of a node or a login host, from $SLURM_CONF or /etc/slurm/slurm.conf
    Node {
        /// The node's name in slurm.conf [default: the one that has this host's name]
        #[arg(long, short = 'N')]
        name: Option<String>,
        #[command(flatten)]
        daemon: DaemonOptions,
    },
    /// Report every problem in slurm.conf, gres.conf and cgroup.conf, and what becomes of each key
    Check(crate::check::Arguments),
    /// Try a configuration on a virtual clock, with generated jobs or those of your own history
    Simulate(crate::simulate::Arguments),
    /// Look after the saved state and the history
    #[command(subcommand)]
    Store(crate::store::Command),
    /// For pam_exec: let a user log in to a node only into a job of theirs
    Pam(crate::pam::Arguments),
    /// Put sbatch and the other commands into a folder, as links to this program
    Link {
        /// A folder on the users' PATH, such as /usr/local/bin
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Write the manual pages, and completions for bash, zsh and fish
    Manuals(crate::manuals::Arguments),
}

#[derive(Args)]
pub struct DaemonOptions {
    /// Serve commands here instead of under /run/sluice; they then need SLUICE_SOCKET
    #[arg(long, value_name = "PATH")]
    pub socket: Option<PathBuf>,
    /// The process id of the `sluice up` that started us. `--socket` is then the controller's.
    #[arg(long, hide = true, requires = "socket")]
    pub child_of: Option<i32>,
}

fn slurm_commands() -> String {
    format!("Slurm's commands work as `sluice NAME` too: {}.", sluice_compat::COMMANDS.join(", "))
}

pub fn run(arguments: Vec<OsString>) -> anyhow::Result<ExitCode> {
    match Cli::parse_from(arguments).command {
        Command::Why(arguments) => return why::why(arguments),
        Command::When(arguments) => return why::when(arguments),
        Command::Free(arguments) => return crate::free::run(arguments),
        Command::Limits(arguments) => return crate::limits::run(arguments),
        Command::Status(arguments) => return crate::status::run(arguments),
        Command::Top(arguments) => crate::top::run(arguments)?,
        Command::Answer { query } => crate::source::answer(&query)?,
        Command::Up { state, command } => return up::run(state, &command),
        Command::Controller(options) => daemon::controller(options)?,
        Command::Node { name, daemon } => daemon::node(name, daemon)?,
        Command::Check(arguments) => return crate::check::run(arguments),
        Command::Simulate(arguments) => crate::simulate::run(arguments)?,
        Command::Store(command) => crate::store::run(command)?,
        Command::Pam(arguments) => return crate::pam::run(arguments),
        Command::Link { folder } => link::commands(&folder, &env::current_exe()?)?,
        Command::Manuals(arguments) => crate::manuals::run(arguments, <Cli as clap::CommandFactory>::command())?,
    }
    Ok(ExitCode::SUCCESS)
}
