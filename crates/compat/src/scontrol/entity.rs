//! Finds out what `create`, `update` and `delete` are to act on.

use sluice_model::Change;

use super::word::{self, Keyword};
use super::{Outcome, Session, jobs, nodes, partitions, reservations, unsupported};
use crate::failure::{Failure, Message};

const NO_DYNAMIC_NODES: &str = "nodes come from slurm.conf; edit it and run scontrol reconfigure";
const NO_POWER_SAVING: Entity = Entity::Unsupported("sluice does not switch nodes off");

/// The first of these that a command names is its subject: a job has a partition and a reservation, and a
/// reservation has a partition and nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Entity {
    Job,
    Reservation,
    Node,
    Partition,
    Unsupported(&'static str),
}

const ENTITIES: &[Keyword<Entity>] = &[
    ("JobId", 3, Entity::Job),
    ("JobName", 4, Entity::Job),
    ("ReservationName", 3, Entity::Reservation),
    ("NodeName", 3, Entity::Node),
    ("PartitionName", 3, Entity::Partition),
    ("StepId", 4, Entity::Unsupported("a step's time limit is set when it starts")),
    ("FrontendName", 2, Entity::Unsupported("there are no front-end nodes")),
    ("SlurmctldDebug", 2, Entity::Unsupported("the daemons' logging is set when they start")),
    ("SuspendExcNodes", 11, NO_POWER_SAVING),
    ("SuspendExcParts", 11, NO_POWER_SAVING),
    ("SuspendExcStates", 11, NO_POWER_SAVING),
];

fn subject(args: &[&str]) -> Option<(&'static str, Entity)> {
    let key = |arg: &&str| word::look_up(ENTITIES, word::Assignment::parse(arg).map_or(*arg, |given| given.key));
    args.iter().filter_map(key).min_by_key(|(_, entity)| *entity)
}

pub fn update(session: &mut Session, args: &[&str]) -> Outcome {
    match subject(args) {
        Some((_, Entity::Job)) => jobs::update(session, args),
        Some((_, Entity::Reservation)) => reservations::update(session, args),
        Some((_, Entity::Node)) => nodes::update(session, args),
        Some((_, Entity::Partition)) => partitions::update(session, args),
        Some((name, Entity::Unsupported(why))) => Err(unsupported(name, why)),
        None => Err(Failure::plain("No valid entity in update command").then(Message::Plain(
            r#"Input line must include "NodeName", "PartitionName", "Reservation", "JobId", or "SlurmctldDebug""#
                .into(),
        ))),
    }
}

pub fn create(session: &mut Session, args: &[&str]) -> Outcome {
    match subject(args) {
        Some((_, Entity::Reservation)) => reservations::create(session, args),
        Some((_, Entity::Partition)) => partitions::create(session, args),
        Some((_, Entity::Node)) => Err(unsupported("Creating a node", NO_DYNAMIC_NODES)),
        _ => Err(Failure::error(format_args!("Invalid creation entity: {}", args.first().unwrap_or(&"")))),
    }
}

pub fn delete(session: &mut Session, args: &[&str]) -> Outcome {
    let misformed = || Failure::error("Proper format is 'delete <ENTITY>=<ID>' or 'delete <ENTITY> <ID>'");
    let (first, name) = match args {
        [first] => (first, first.split_once('=').ok_or_else(misformed)?.1),
        [first, name] => (first, *name),
        _ => return Err(misformed()),
    };
    let (label, change) = match subject(&[first]) {
        Some((_, Entity::Partition)) => ("delete_partition", Change::DeletePartition(name.into())),
        Some((_, Entity::Reservation)) => ("delete_reservation", Change::DeleteReservation(name.into())),
        Some((_, Entity::Node)) => return Err(unsupported("Deleting a node", NO_DYNAMIC_NODES)),
        _ => return Err(Failure::plain(format_args!("Invalid deletion entity: {first}"))),
    };
    session.change(format_args!("{label} {first}"), change).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_subject_does_not_depend_on_the_order_of_the_words() {
        let entity = |line: &str| subject(&line.split(' ').collect::<Vec<_>>()).map(|(_, entity)| entity);
        assert_eq!(entity("partition=p reservation=r job=1"), Some(Entity::Job));
        assert_eq!(entity("PartitionName=p nodes=n1 res"), Some(Entity::Reservation));
        assert_eq!(entity("nodes+=n1 part=p"), Some(Entity::Partition));
        assert_eq!(entity("name=x timelimit=1"), None);
    }
}
