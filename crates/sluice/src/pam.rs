//! `sluice pam`: what `pam_exec` runs for each ssh login to a node.

use anyhow::{Context, bail};
use sluice_node::LoginPhase;
use std::{env, path::PathBuf, process::ExitCode};

#[derive(clap::Args)]
pub struct Arguments {
    /// The node daemon's spool folder [default: SlurmdSpoolDir in /etc/slurm/slurm.conf]
    #[arg(long, value_name = "DIR")]
    spool: Option<PathBuf>,
}

/// A refusal goes to standard output, which `pam_exec`'s option `stdout` shows to the user.
pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let variable = |name| env::var(name).with_context(|| format!("{name} is not set: this command is for pam_exec"));
    let phase = match variable("PAM_TYPE")?.as_str() {
        "account" => LoginPhase::Account,
        "open_session" => LoginPhase::OpenSession,
        "close_session" => LoginPhase::CloseSession,
        other => bail!("this command belongs in PAM's account and session stacks, not in {other}"),
    };
    Ok(match sluice_node::admit(&variable("PAM_USER")?, phase, arguments.spool.as_deref()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(refusal) => {
            println!("Access denied: {refusal:#}");
            ExitCode::FAILURE
        }
    })
}
