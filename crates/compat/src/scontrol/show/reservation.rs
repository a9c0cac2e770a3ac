//! `show reservation`.

use itertools::Itertools;
use sluice_model::ReservationView;
use sluice_model::text::{date, duration};

use super::record::{NULL, Record, add, hosts_or, list_or, or};
use crate::scontrol::{Outcome, Session};

pub fn show(session: &mut Session, name: Option<&str>) -> Outcome {
    let mut views = super::cluster(session, "slurm_load_reservations error")?.reservations;
    views.retain(|view| name.is_none_or(|name| view.reservation.name == name));
    match name {
        Some(name) if views.is_empty() => session.not_found(format_args!("Reservation {name}")),
        None if views.is_empty() => session.inform("No reservations in the system"),
        _ => views.iter().try_for_each(|view| describe(view).print(session)),
    }
}

fn describe(view: &ReservationView) -> Record {
    let (mut record, held) = (Record::default(), &view.reservation);
    let (start, end, length) =
        (date::write(held.start), date::write(held.end), duration::long(held.end.since(held.start)));
    add!(record, "ReservationName={} StartTime={start} EndTime={end} Duration={length}", held.name);

    let (nodes, count, cores) = (hosts_or(&held.nodes, NULL), held.nodes.len(), view.cores);
    let (features, partition) = (or(held.features.as_ref(), NULL), or(held.partition.as_ref(), NULL));
    let flags = held.flags.iter().join(",");
    add!(
        record,
        "Nodes={nodes} NodeCnt={count} CoreCnt={cores} Features={features} PartitionName={partition} Flags={flags}"
    );
    add!(record, "TRES=cpu={}", view.cpus);

    let [users, groups, accounts] = [&held.users, &held.groups, &held.accounts].map(|names| list_or(names, NULL));
    let state = if view.active { "ACTIVE" } else { "INACTIVE" };
    add!(record, "Users={users} Groups={groups} Accounts={accounts} Licenses={NULL} State={state} BurstBuffer={NULL}");
    add!(record, "MaxStartDelay={NULL}");
    record.optional("Comment", held.comment.as_ref());
    record
}
