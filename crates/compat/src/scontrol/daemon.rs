//! Commands about the daemons themselves.

use sluice_model::config::{self, Config};
use sluice_model::{Change, RefusalCode};
use sluice_rpc::ClientError;
use std::io::Write;

use super::{Outcome, Session, word};
use crate::failure::Failure;

/// A cluster that `sluice up` started has none.
pub fn local_configuration() -> Option<Config> {
    Config::load(config::default_path()).ok()
}

/// Without its domain.
pub fn this_host() -> String {
    let name = rustix::system::uname().nodename().to_string_lossy().into_owned();
    name.split('.').next().unwrap_or_default().to_owned()
}

pub fn ping(session: &mut Session, _: &[&str]) -> Outcome {
    match session.client.ping() {
        Ok(pong) => Ok(writeln!(session.console, "Slurmctld(primary) at {} is UP", pong.host)?),
        Err(error) => {
            let configured = local_configuration().and_then(|config| config.controllers.into_iter().next());
            let host = configured.map_or_else(this_host, |controller| controller.name);
            writeln!(session.console, "Slurmctld(primary) at {host} is DOWN")?;
            Err(Failure::silent(1).because(&error))
        }
    }
}

pub fn reconfigure(session: &mut Session, _: &[&str]) -> Outcome {
    session.configure("slurm_reconfigure error", Change::Reconfigure)
}

pub fn dampen(session: &mut Session, args: &[&str]) -> Outcome {
    let typed = args.concat();
    let Some(factor) = typed.parse::<u16>().ok().filter(|&factor| factor > 0) else {
        // Slurm does not fail for this.
        return Err(Failure::plain(format_args!("invalid dampening factor: {typed}")).status(0));
    };
    match session.client.change(Change::Dampening(factor.into())) {
        Err(ClientError::Refused(refusal)) if refusal.code == RefusalCode::InvalidUser => {
            Err(Failure::plain("slurm_set_fs_dampeningfactor error: Permission denied").note(refusal.detail))
        }
        outcome => outcome.map(drop).map_err(|error| session.failed("slurm_set_fs_dampeningfactor error", &error)),
    }
}

pub fn shut_down(session: &mut Session, args: &[&str]) -> Outcome {
    let names_controller =
        |arg: &&str| word::abbreviates(arg, "slurmctld", 9) || word::abbreviates(arg, "controller", 10);
    if let Some(other) = args.iter().find(|arg| !names_controller(arg)) {
        return Err(Failure::plain(format_args!("invalid shutdown argument:{other}")));
    }
    session.change("slurm_shutdown error", Change::Shutdown { nodes_too: args.is_empty() }).map(drop)
}
