//! `sinfo -T`.

use sluice_model::ReservationView;
use sluice_model::text::{date, duration, hostlist};
use std::io::{self, Write};

const NAME_HEADER: &str = "RESV_NAME";

pub fn write(out: &mut impl Write, reservations: &[ReservationView], with_header: bool) -> io::Result<()> {
    if reservations.is_empty() {
        return writeln!(out, "No reservations in the system");
    }
    // Without a header, Slurm does not line the names up.
    let lengths = reservations.iter().filter(|_| with_header).map(|view| view.reservation.name.len());
    let width = lengths.fold(NAME_HEADER.len(), usize::max);
    let mut line = |[name, state, start, end, length, nodes]: [&str; 6]| {
        let padding = " ".repeat(width.saturating_sub(name.len()));
        writeln!(out, "{name}{padding}  {state:>8}  {start:>19}  {end:>19}  {length:>11}  {nodes}")
    };
    if with_header {
        line([NAME_HEADER, "STATE", "START_TIME", "END_TIME", "DURATION", "NODELIST"])?;
    }
    for ReservationView { reservation, active, .. } in reservations {
        line([
            &reservation.name,
            if *active { "ACTIVE" } else { "INACTIVE" },
            &date::write(reservation.start),
            &date::write(reservation.end),
            &duration::long(reservation.end.since(reservation.start)),
            &if reservation.nodes.is_empty() { "(null)".into() } else { hostlist::fold(&reservation.nodes) },
        ])?;
    }
    Ok(())
}
