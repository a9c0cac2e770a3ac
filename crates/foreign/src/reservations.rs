//! `scontrol show reservation`.

use itertools::Itertools;
use sluice_model::{Reservation, ReservationFlag, ReservedPart, Timestamp};

use crate::record::{Record, blocks};
use crate::values::numbers;

/// These change a reservation, and that is Slurm's business.
const UPKEEP: [ReservationFlag; 3] =
    [ReservationFlag::Replace, ReservationFlag::ReplaceDown, ReservationFlag::PurgeComp];

pub(crate) fn read(text: &str, now: Timestamp) -> Vec<Reservation> {
    blocks(text, "ReservationName=").into_iter().filter_map(|block| reservation(block, now)).collect()
}

fn reservation(block: &str, now: Timestamp) -> Option<Reservation> {
    // A name may hold spaces.
    let (name, rest) = block
        .strip_prefix("ReservationName=")?
        .split_at(block.find(" StartTime=")?.checked_sub("ReservationName=".len())?);
    let record = Record::of_words(rest);
    let flags = record.list("Flags").filter_map(|flag| flag.parse().ok()).filter(|flag| !UPKEEP.contains(flag));
    let part = |((key, node), (next, cores)): (&(&str, &str), &(&str, &str))| {
        let part = || ReservedPart { node: node.to_string(), cores: numbers(cores), gres: Vec::new() };
        (*key == "NodeName" && *next == "CoreIDs").then(part)
    };
    let start = record.time("StartTime")?;
    Some(Reservation {
        name: name.into(),
        start,
        end: record.time("EndTime")?,
        keeps_length: true,
        nodes: record.hosts("Nodes"),
        users: record.strings("Users"),
        groups: record.strings("Groups"),
        accounts: record.strings("Accounts"),
        partition: record.string("PartitionName"),
        flags: flags.sorted().collect(),
        parts: record.0.iter().tuple_windows().filter_map(part).filter(|part| !part.cores.is_empty()).collect(),
        licenses: record.string("Licenses"),
        lead: start.since(now),
        ..Reservation::default()
    })
}
