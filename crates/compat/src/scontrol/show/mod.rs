//! `show`.

mod hosts;
mod job;
mod license;
mod node;
mod partition;
mod record;
mod reservation;
mod shares;
mod step;

use itertools::Itertools;
use sluice_model::text::date;
use sluice_model::{ClusterView, KeyValue};
use std::io::Write;

use super::word::{self, Keyword};
use super::{Outcome, Session, daemon, now, unsupported};
use crate::failure::Failure;

#[derive(Clone, Copy)]
enum Entity {
    /// Takes the name or id that follows it, if one does.
    Shown(fn(&mut Session, Option<&str>) -> Outcome),
    Unsupported(&'static str),
}

/// No cluster has any of these, and Slurm prints nothing for one that has none.
const ABSENT: Entity = Entity::Shown(|_, _| Ok(()));

const ENTITIES: &[Keyword<Entity>] = &[
    ("aliases", 1, Entity::Shown(aliases)),
    ("assoc_mgr", 2, Entity::Unsupported("try sluice limits, sshare, or sacctmgr show association")),
    ("bbstat", 2, ABSENT),
    ("burstbuffer", 2, ABSENT),
    ("config", 1, Entity::Shown(configuration)),
    ("daemons", 1, Entity::Shown(daemons)),
    ("dwstat", 2, ABSENT),
    ("federation", 1, ABSENT),
    ("frontendname", 2, Entity::Shown(|session, _| session.inform("No nodes in the system"))),
    ("hostlist", 5, Entity::Shown(|session, list| hosts::fold(session, list, false))),
    ("hostlistsorted", 9, Entity::Shown(|session, list| hosts::fold(session, list, true))),
    ("hostnames", 5, Entity::Shown(hosts::expand)),
    ("jobs", 1, Entity::Shown(job::show)),
    ("jobid", 1, Entity::Shown(job::show)),
    ("licenses", 2, Entity::Shown(license::show)),
    ("nodes", 1, Entity::Shown(node::show)),
    ("partitions", 2, Entity::Shown(partition::show)),
    ("partitionname", 2, Entity::Shown(partition::show)),
    ("reservations", 1, Entity::Shown(reservation::show)),
    ("reservationname", 1, Entity::Shown(reservation::show)),
    ("slurmd", 2, Entity::Unsupported("commands ask the controller alone; try scontrol show node")),
    ("steps", 2, Entity::Shown(step::show)),
    ("topology", 1, ABSENT),
];

pub fn show(session: &mut Session, args: &[&str]) -> Outcome {
    let [first, rest @ ..] = args else { return Ok(()) };
    let (typed, name) = first.split_once('=').map_or((*first, rest.first().copied()), |(key, name)| (key, Some(name)));
    match word::look_up(ENTITIES, typed) {
        Some((_, Entity::Shown(show))) => show(session, name),
        Some((name, Entity::Unsupported(why))) => Err(unsupported(format_args!("show {name}"), why)),
        None => Err(Failure::plain(format_args!("invalid entity:{typed} for keyword:show "))),
    }
}

pub fn cluster(session: &Session, label: &str) -> Result<ClusterView, Failure> {
    session.client.cluster().map_err(|error| session.failed(label, &error))
}

fn configuration(session: &mut Session, _: Option<&str>) -> Outcome {
    let (settings, started) =
        session.client.settings().map_err(|error| session.failed("slurm_load_ctl_conf error", &error))?;
    writeln!(session.console, "Configuration data as of {}", date::write(now()))?;
    for KeyValue { key, value } in settings {
        match key.as_str() {
            heading if heading.ends_with(':') => writeln!(session.console, "\n{heading}")?,
            "BOOT_TIME" => writeln!(session.console, "{key:<23} = {}", date::write(started))?,
            _ => writeln!(session.console, "{key:<23} = {value}")?,
        }
    }
    writeln!(session.console)?;
    daemon::ping(session, &[])
}

/// The nodes that a host serves as.
fn aliases(session: &mut Session, host: Option<&str>) -> Outcome {
    let host = host.map_or_else(daemon::this_host, String::from);
    let nodes = cluster(session, node::LOAD_ERROR)?.nodes;
    let names = nodes.iter().filter(|node| node.config.host_name == host).map(|node| &node.config.name).join(" ");
    if !names.is_empty() {
        writeln!(session.console, "{names}")?;
    }
    Ok(())
}

/// The daemons that this host should run, under Slurm's names. Without a `slurm.conf`, `sluice up` is both.
fn daemons(session: &mut Session, extra: Option<&str>) -> Outcome {
    if extra.is_some() {
        return Err(Failure::plain("too many arguments for keyword:show"));
    }
    let host = daemon::this_host();
    let (is_controller, is_node) = daemon::local_configuration().map_or((true, true), |config| {
        let is_controller = config.controllers.iter().any(|controller| controller.name == host);
        (is_controller, config.nodes.iter().any(|node| node.host_name == host))
    });
    let names = [(is_controller, "slurmctld "), (is_node, "slurmd")];
    Ok(writeln!(session.console, "{}", names.iter().filter(|(runs, _)| *runs).map(|(_, name)| name).join(""))?)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_entity_can_be_reached() {
        assert_eq!(super::word::shadowed(super::ENTITIES), [""; 0]);
    }
}
