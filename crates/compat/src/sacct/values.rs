//! The values of `sacct`'s options, and Slurm's words for bad ones.

use sluice_model::text::date::{self, Lean};
use sluice_model::text::memory::Unit;
use sluice_model::{Gid, JobId, JobRef, JobState, Reason, TaskSet, TimeLimit, Timestamp, Uid};
use std::ops::RangeInclusive;
use strum::IntoEnumIterator;

use super::run::Flag;
use super::selection::Named;
use crate::failure::{Failure, Message};
use crate::steps::{StepName, leading_number};
use crate::users;

/// States that Slurm's accounting has and no job here is ever in.
const FOREIGN_STATES: &[&str] = &["RESIZING", "RS", "REVOKED", "RV"];
/// States that Slurm shows in the queue and does not account for, beyond those that are shown here too.
const FOREIGN_QUEUE_STATES: &[&str] =
    &["STAGE_OUT", "SO", "SIGNALING", "SI", "RESV_DEL_HOLD", "RD", "REQUEUE_FED", "RF"];

/// No job has it.
const NO_JOB: JobId = JobId(0);

pub fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(|entry| entry.trim_matches(['"', '\''])).filter(|entry| !entry.is_empty())
}

pub fn each<T>(list: &str, read: impl Fn(&str) -> Result<T, Failure>) -> Result<Vec<T>, Failure> {
    entries(list).map(read).collect()
}

/// `7`, `7_3` or `7+1`, each with or without a step. `0` names nothing, and is left out.
pub fn job(text: &str) -> Result<Option<Named>, Failure> {
    let bad = |what: &str, text: &str| Failure::fatal(format_args!("Bad {what} specified: {text}"));
    let (job, step) = text.split_once('.').map_or((text, None), |(job, step)| (job, Some(step)));
    let step = step.map(|step| StepName::read(step).ok_or_else(|| bad("step", job))).transpose()?;
    let (id, task) = job.split_once('_').map_or((job, None), |(id, task)| (id, Some(task)));
    let task = task.map(|task| leading_number(task).ok_or_else(|| bad("job array element", id))).transpose()?;
    let job = match leading_number(id).ok_or_else(|| bad("job/step", id))? {
        0 => return Ok(None),
        // A part of a heterogeneous job, or a task that no array can have.
        _ if id.contains('+') || task.is_some_and(|task| task > sluice_model::MAX_TASK_ID) => NO_JOB.into(),
        id => JobRef { id: JobId(id), tasks: task.map(TaskSet::single) },
    };
    Ok(Some(Named { job, step }))
}

#[derive(Debug, Default)]
pub struct States {
    pub given: bool,
    /// Those among them that a job can be in.
    pub known: Vec<JobState>,
}

impl States {
    pub fn add(&mut self, list: &str) -> Result<(), Failure> {
        for word in entries(list) {
            let among = |words: &[&str]| words.iter().any(|known| known.eq_ignore_ascii_case(word));
            match JobState::named(word) {
                Some(state) if state <= JobState::Requeued => self.known.push(state),
                None if among(FOREIGN_STATES) => {}
                None if !among(FOREIGN_QUEUE_STATES) => {
                    let failure = Failure::fatal(format_args!("unrecognized job state value '{word}'"));
                    return Err(failure.note("sacct --helpstate lists the states"));
                }
                _ => return Err(Failure::fatal(format_args!("job state {word} is not supported / accounted"))),
            }
            self.given = true;
        }
        Ok(())
    }
}

pub fn time(text: &str, now: Timestamp) -> Result<Option<Timestamp>, Failure> {
    (!text.is_empty()).then(|| date::parse(text, now, Lean::Past)).transpose().map_err(Failure::plain)
}

pub fn user(text: &str) -> Result<Uid, Failure> {
    users::user_id(text).ok_or_else(|| Failure::error(format_args!("Invalid user id: {text}")))
}

pub fn group(text: &str) -> Result<Gid, Failure> {
    users::group_id(text).ok_or_else(|| Failure::error(format_args!("Invalid group id: {text}")))
}

/// Its name, from its name or its id.
pub fn qos(text: &str, book: &sluice_model::Book) -> Result<String, Failure> {
    let mut all: Vec<_> = book.qos.values().collect();
    all.sort_by_key(|qos| qos.id);
    let found = all.iter().find(|qos| qos.name.eq_ignore_ascii_case(text) || text.parse() == Ok(qos.id));
    found.map(|qos| qos.name.clone()).ok_or_else(|| {
        let valid: Vec<_> = all.iter().map(|qos| qos.name.as_str()).collect();
        Failure::error(format_args!("You gave a bad qos '{text}'. Valid QOS's are {}", valid.join(",")))
            .then(Message::Fatal("problem processing qos list".into()))
    })
}

pub fn reason(text: &str) -> Result<Reason, Failure> {
    let found = Reason::iter().find(|&reason| text.eq_ignore_ascii_case(reason.into()));
    found.ok_or_else(|| Failure::fatal(format_args!("unrecognized job reason value '{text}'")))
}

pub fn flag(text: &str) -> Result<Flag, Failure> {
    text.parse().map_err(|_| Failure::error(format_args!("str_2_job_flags: Invalid job flag {text}")))
}

pub fn time_limit(text: &str) -> Result<TimeLimit, Failure> {
    let limit = text.parse().ok().filter(|&limit| limit != TimeLimit::Minutes(0));
    limit.ok_or_else(|| Failure::fatal("Invalid time limit specification"))
}

/// `2`, `2-8` or `1k`. One that starts at zero rules nothing out.
pub fn range(text: &str, counted: &str) -> Result<Option<RangeInclusive<u32>>, Failure> {
    let count = |text| sluice_model::text::gres::parse_count(text).and_then(|count| u32::try_from(count).ok());
    let (min, max) = text.split_once('-').unwrap_or((text, text));
    let bad = || Failure::error(format_args!("Invalid numeric value \"{text}\" for requested {counted} range."));
    let (min, max) = count(min).zip(count(max)).ok_or_else(bad)?;
    Ok((min > 0).then_some(min..=max))
}

pub fn unit(text: &str) -> Result<Unit, Failure> {
    let letter: String = text.chars().take(1).collect();
    letter.parse().ok().filter(|&unit| unit != Unit::One).ok_or_else(|| {
        Failure::error(format_args!("Invalid unit type '{letter}'. Possible options are 'KMGTP'"))
            .then(Message::Fatal("Invalid unit type".into()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn jobs_are_named_with_tasks_and_steps() {
        let read = |text| job(text).map(|named| named.map(|named| (named.job.to_string(), named.step)));
        assert_eq!(read("7"), Ok(Some(("7".into(), None))));
        assert_eq!(read("7_3.batch"), Ok(Some(("7_3".into(), Some(StepName::Batch)))));
        assert_eq!(read("7.0"), Ok(Some(("7".into(), StepName::read("0")))));
        assert_eq!(read("7_99999999999"), Ok(Some(("0".into(), None))));
        assert_eq!(read("7_[1-2]"), Err(Failure::fatal("Bad job array element specified: 7")));
        assert_eq!(read("7.x"), Err(Failure::fatal("Bad step specified: 7")));
        assert_eq!(read("é"), Err(Failure::fatal("Bad job/step specified: é")));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_job_that_is_read_can_be_sent(text in "[0-9_.+é-]{0,14}(batch)?") {
            if let Ok(Some(Named { job: JobRef { tasks: Some(tasks), .. }, .. })) = job(&text) {
                prop_assert_eq!(TaskSet::from_ranges(tasks.ranges().to_vec()), Ok(tasks));
            }
        }

        #[test]
        fn a_range_is_read_as_it_was_written(min in 1..u32::MAX, max in 0..u32::MAX) {
            prop_assert_eq!(range(&format!("{min}-{max}"), "cpu"), Ok(Some(min..=max)));
        }
    }
}
