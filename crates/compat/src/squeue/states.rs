//! `squeue -t`.

use itertools::Itertools;
use sluice_model::JobState;

use crate::failure::Failure;
use crate::listing::entries;

/// Every state that Slurm knows, in its order, with the codes of those that no job has here.
const STATES: [(&str, Option<&str>); 24] = [
    ("pending", None),
    ("running", None),
    ("suspended", None),
    ("completed", None),
    ("cancelled", None),
    ("failed", None),
    ("timeout", None),
    ("node_fail", None),
    ("preempted", None),
    ("boot_fail", None),
    ("deadline", None),
    ("out_of_memory", None),
    ("completing", None),
    ("configuring", Some("CF")),
    ("resizing", Some("RS")),
    ("resv_del_hold", Some("RD")),
    ("requeued", None),
    ("requeue_fed", Some("RF")),
    ("requeue_hold", None),
    ("revoked", Some("RV")),
    ("signaling", Some("SI")),
    ("special_exit", None),
    ("stage_out", Some("SO")),
    ("stopped", None),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    STATES.iter().map(|&(name, _)| name)
}

pub fn read(list: &str) -> Result<Vec<JobState>, Failure> {
    if list.eq_ignore_ascii_case("all") {
        return Ok(names().filter_map(JobState::named).collect());
    }
    let is_known = |word: &&str| {
        let mut spellings = STATES.iter().flat_map(|&(name, code)| code.into_iter().chain([name]));
        JobState::named(word).is_some() || spellings.any(|known| known.eq_ignore_ascii_case(word))
    };
    match entries(list).find(|word| !is_known(word)) {
        Some(word) => Err(Failure::error(format_args!("Invalid job state specified: {word}"))
            .then_error(format_args!("Valid job states include: {}\n", names().join(",")))),
        None => Ok(entries(list).filter_map(JobState::named).collect()),
    }
}
