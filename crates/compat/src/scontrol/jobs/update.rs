//! `update JobId=...` and `update JobName=...`.

use sluice_model::text::hostlist;
use sluice_model::{JobAction, JobChange, JobRef, ListEdit, Refusal, RefusalCode, TimeLimit, Uid};
use sluice_rpc::ClientError;

use super::keys::{KEYS, Key, Rejection};
use super::verdict::Verdict;
use super::{act, in_any_state, named, tell};
use crate::failure::Failure;
use crate::scontrol::word::{self, Assignment};
use crate::scontrol::{Outcome, Session, unsupported};
use crate::users;

#[derive(Debug, Default, PartialEq, Eq)]
struct Request<'a> {
    jobs: Option<&'a str>,
    /// Picks the jobs if there is no `JobId`, and renames them otherwise.
    name: Option<&'a str>,
    owner: Option<Uid>,
    changes: Vec<JobChange>,
    /// Slurm's controller finds these faults, so they are reported for each job.
    refusal: Option<ClientError>,
}

pub fn update(session: &mut Session, args: &[&str]) -> Outcome {
    let mut request = parse(args)?;
    let list = match (request.jobs, request.name) {
        (Some(list), name) => {
            request.changes.extend(name.map(|name| JobChange::Name(name.into())));
            list.to_owned()
        }
        (None, name) => {
            let name = name.unwrap_or_default();
            let found = Some(named(session, name, request.owner)?).filter(|list| !list.is_empty());
            found.ok_or_else(|| Failure::error(format_args!("JobName {name} not found")))?
        }
    };
    let throttles = request.changes.iter().any(|change| matches!(change, JobChange::ArrayThrottle(_)));
    let verdicts: Vec<_> = match request.refusal {
        Some(error) => hostlist::entries(&list).map(|job| Verdict::new(job, Err(error.clone()))).collect(),
        None if request.changes.is_empty() => return Err(Failure::plain("No changes specified")),
        None => {
            check_relative_limit(session, &list, &request.changes)?;
            act(session, &list, &JobAction::Update { changes: request.changes })
        }
    };
    let is_no_array = |error| matches!(error, &ClientError::Refused(Refusal { code: RefusalCode::NotSupported, .. }));
    if throttles && verdicts.iter().filter_map(Verdict::error).any(is_no_array) {
        session.console.error("Update of ArrayTaskThrottle is only allowed on ArrayJobId");
    }
    tell(session, &verdicts, false)
}

fn parse<'a>(args: &[&'a str]) -> Result<Request<'a>, Failure> {
    let mut request = Request::default();
    let mut words = args.iter();
    while let Some(word) = words.next() {
        let given = Assignment::parse(word).or_else(|| with_separate_value(word, &mut words));
        let given = given.ok_or_else(|| Failure::plain(format_args!("Invalid input: {word}\nRequest aborted")))?;
        let (name, key) = word::look_up(KEYS, given.key).ok_or_else(|| word::unknown_key(word))?;
        if name != "TimeLimit" {
            given.require_plain(name)?;
        }
        match key {
            Key::Jobs => request.jobs = Some(given.value),
            Key::Name => request.name = Some(given.value),
            Key::Owner => {
                let unknown = || Failure::plain(format_args!("Invalid UserID: {}\nRequest aborted", given.value));
                request.owner = Some(users::user_id(given.value).ok_or_else(unknown)?);
            }
            Key::Text(change) => request.changes.push(change(given.value.into())),
            Key::Count(change) => {
                request.changes.push(change(given.value.parse().map_err(|_| word::invalid_value(name, given.value))?));
            }
            Key::Parsed(change) => match change(given) {
                Ok(change) => request.changes.push(change),
                Err(Rejection::Invalid) => return Err(word::invalid_value(name, given.value)),
                Err(Rejection::Malformed(failure)) => return Err(failure),
                Err(Rejection::Refused(refusal)) => request.refusal = Some(refusal.into()),
            },
            Key::Unsupported(why) => return Err(unsupported(name, why)),
        }
    }
    Ok(request)
}

/// `job 7` is `job=7`; `Nice` alone has a value of its own.
fn with_separate_value<'a>(key: &'a str, rest: &mut std::slice::Iter<&'a str>) -> Option<Assignment<'a>> {
    let value = match word::look_up(KEYS, key) {
        Some(("Nice", _)) => "100",
        Some(("ResetAccrueTime", _) | (_, Key::Unsupported(_))) => "",
        _ => rest.next()?,
    };
    Some(Assignment { word: key, key, edit: ListEdit::Set, value })
}

/// `TimeLimit+=` and `-=` need one limit to start from, and must leave some of it.
fn check_relative_limit(session: &Session, list: &str, changes: &[JobChange]) -> Outcome {
    let relative =
        |change: &JobChange| if let JobChange::TimeLimitBy(minutes) = *change { Some(minutes) } else { None };
    let Some(minutes) = changes.iter().find_map(relative) else { return Ok(()) };
    for job in hostlist::entries(list).filter_map(|entry| entry.parse::<JobRef>().ok()) {
        match &session.client.jobs(in_any_state(vec![job]), false).unwrap_or_default()[..] {
            [_, _, ..] => return Err(Failure::error("TimeLimit increment/decrement not supported for job arrays")),
            [job] => {
                if let (TimeLimit::Minutes(limit), ..0) = (job.time_limit, minutes)
                    && minutes.unsigned_abs() > limit
                {
                    let less = minutes.unsigned_abs();
                    let complaint = format!("TimeLimit decrement larger than current time limit ({less} > {limit})");
                    return Err(Failure::error(complaint));
                }
            }
            [] => {}
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_value_may_be_the_next_word() {
        let changes = vec![JobChange::Nice(100), JobChange::TimeLimitBy(-90), JobChange::Comment("a=b".into())];
        let parsed = parse(&["job", "7", "nice", "timel=-1:30:00", "comment", "a=b"]);
        assert_eq!(parsed, Ok(Request { jobs: Some("7"), changes, ..Default::default() }));
    }

    #[test]
    fn every_key_can_be_reached() {
        assert_eq!(word::shadowed(KEYS), [""; 0]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn a_value_is_taken_or_refused_with_a_reason(key in 0..KEYS.len(), value in "[-+:,0-9\\[\\]aké]{0,24}") {
            let word = format!("{}={value}", KEYS[key].0);
            match parse(&[&word]) {
                Ok(request) => prop_assert_ne!(request, Request::default()),
                Err(failure) => prop_assert!(failure.status == 1 && !failure.messages.is_empty()),
            }
        }
    }
}
