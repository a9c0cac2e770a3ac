//! `show reservation`.

use itertools::Itertools;
use sluice_model::text::{date, duration};
use sluice_model::{ReservationFlag, ReservationView};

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
    let flag = |flag: &ReservationFlag| match flag {
        ReservationFlag::PurgeComp => format!("{flag}={}", duration::long(held.purge_after)),
        _ => flag.to_string(),
    };
    let flags = held.flags.iter().map(flag).join(",");
    add!(
        record,
        "Nodes={nodes} NodeCnt={count} CoreCnt={cores} Features={features} PartitionName={partition} Flags={flags}"
    );
    for part in &held.parts {
        add!(record, "  NodeName={} CoreIDs={}", part.node, ranges(&part.cores));
    }
    let gres = view.gres.iter().sorted_by_key(|gres| gres.kind.is_none());
    let gres = gres.map(|gres| format!(",gres/{}={}", gres.label(), gres.count)).join("");
    add!(record, "TRES={}", or((view.cpus > 0).then(|| format!("cpu={}{gres}", view.cpus)), NULL));

    let [users, groups, accounts] = [&held.users, &held.groups, &held.accounts].map(|names| list_or(names, NULL));
    let licenses = or(held.licenses.as_ref(), NULL);
    let state = if view.active { "ACTIVE" } else { "INACTIVE" };
    add!(
        record,
        "Users={users} Groups={groups} Accounts={accounts} Licenses={licenses} State={state} BurstBuffer={NULL}"
    );
    add!(record, "MaxStartDelay={}", or(held.max_start_delay.map(duration::long), NULL));
    record.optional("Comment", held.comment.as_ref());
    record
}

/// `0-2,5`.
fn ranges(ids: &[u32]) -> String {
    let runs =
        ids.iter().map(|&id| (id, id)).coalesce(|a, b| if a.1 + 1 == b.0 { Ok((a.0, b.1)) } else { Err((a, b)) });
    runs.map(|(first, last)| if first == last { first.to_string() } else { format!("{first}-{last}") }).join(",")
}
