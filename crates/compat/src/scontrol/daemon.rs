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
    let answer = session.client.ping();
    let configured = local_configuration().into_iter().flat_map(|config| config.controllers);
    let mut hosts: Vec<String> = configured.map(|controller| controller.name).collect();
    match &answer {
        // The file is not that of the cluster which answered, as under `sluice up`.
        Ok(pong) if !hosts.contains(&pong.host) => hosts = vec![pong.host.clone()],
        Err(_) if hosts.is_empty() => hosts.push(this_host()),
        _ => {}
    }
    for (place, host) in hosts.iter().enumerate() {
        let role = match (place, hosts.len()) {
            (0, _) => "primary".into(),
            (_, 2) => "backup".into(),
            _ => format!("backup{place}"),
        };
        let is_up = answer.as_ref().is_ok_and(|pong| pong.host == *host || pong.standing_by.contains(host));
        writeln!(session.console, "Slurmctld({role}) at {host} is {}", if is_up { "UP" } else { "DOWN" })?;
    }
    let pong = answer.map_err(|error| Failure::silent(1).because(&error))?;
    if hosts.len() > 1 {
        session.console.note(format_args!("{} leads", pong.host));
    }
    Ok(())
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
