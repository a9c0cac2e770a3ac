//! Commands that act on jobs.

mod keys;
mod script;
mod update;
mod verdict;

use itertools::Itertools;
use sluice_model::text::{date, duration, hostlist};
use sluice_model::{Change, Job, JobAction, JobFilter, JobId, JobRef, JobState, RefusalCode, Uid};
use sluice_rpc::ClientError;
use std::io::Write;
use strum::IntoEnumIterator;

use super::word::{self, Assignment};
use super::{Outcome, Session, now};
use crate::failure::{Failure, Message};
pub use script::write_script;
pub use update::update;
use verdict::Verdict;

pub const LOAD_ERROR: &str = "slurm_load_jobs error";

pub fn hold(session: &mut Session, args: &[&str]) -> Outcome {
    hold_or_release(session, args, &JobAction::Hold { owner_may_release: false })
}

pub fn hold_for_owner(session: &mut Session, args: &[&str]) -> Outcome {
    hold_or_release(session, args, &JobAction::Hold { owner_may_release: true })
}

pub fn release(session: &mut Session, args: &[&str]) -> Outcome {
    hold_or_release(session, args, &JobAction::Release)
}

fn hold_or_release(session: &mut Session, args: &[&str], action: &JobAction) -> Outcome {
    let mut outcome = Ok(());
    for arg in args {
        let is_name = |key| word::abbreviates(key, "JobName", 4) || word::abbreviates(key, "Name", 4);
        let list = match Assignment::parse(arg) {
            Some(given) if is_name(given.key) => named(session, given.value, None)?,
            _ => without_key(arg).to_owned(),
        };
        let verdicts = act(session, &list, action);
        if tell(session, &verdicts, true).is_err() {
            outcome = Err(Failure::silent(1));
        }
        if !session.quiet && verdicts.iter().any(|verdict| verdict.error().is_some()) {
            let last = verdicts.last().and_then(Verdict::error).map(ToString::to_string);
            session
                .console
                .plain(format_args!("slurm_suspend error: {}", last.as_deref().unwrap_or(verdict::NO_ERROR)));
        }
    }
    outcome
}

pub fn requeue(session: &mut Session, args: &[&str]) -> Outcome {
    requeue_as(session, args, false)
}

pub fn requeue_held(session: &mut Session, args: &[&str]) -> Outcome {
    requeue_as(session, args, true)
}

fn requeue_as(session: &mut Session, mut args: &[&str], hold: bool) -> Outcome {
    let (mut special_exit, mut only_incomplete) = (false, false);
    while let [first, rest @ ..] = args {
        match first.to_ascii_lowercase().as_str() {
            "state=specialexit" | "state=se" => special_exit = true,
            other if word::abbreviates(other, "incomplete", 3) => only_incomplete = true,
            _ => break,
        }
        args = rest;
    }
    act_on_each(session, args, &JobAction::Requeue { hold: hold || special_exit, special_exit, only_incomplete })
}

pub fn suspend(session: &mut Session, args: &[&str]) -> Outcome {
    act_on_each(session, args, &JobAction::Suspend)
}

pub fn resume(session: &mut Session, args: &[&str]) -> Outcome {
    act_on_each(session, args, &JobAction::Resume)
}

/// The list is in the order wanted, so its first job moves up last.
pub fn top(session: &mut Session, args: &[&str]) -> Outcome {
    let list = args.concat();
    let jobs: Vec<_> = hostlist::entries(without_key(&list)).collect();
    let verdicts: Vec<_> = jobs.iter().rev().flat_map(|job| act(session, job, &JobAction::Top)).collect();
    let failure = verdicts.into_iter().find_map(Verdict::into_error);
    failure.map_or(Ok(()), |error| tell(session, &[Verdict::Refused { job: list.clone(), error }], false))
}

fn act_on_each(session: &mut Session, args: &[&str], action: &JobAction) -> Outcome {
    let verdicts: Vec<_> = args.iter().flat_map(|arg| act(session, without_key(arg), action)).collect();
    tell(session, &verdicts, true)
}

/// `7` from `JobId=7`.
fn without_key(arg: &str) -> &str {
    Assignment::parse(arg).filter(|given| word::abbreviates(given.key, "JobId", 3)).map_or(arg, |given| given.value)
}

/// The ids of the jobs with this name, as a list.
fn named(session: &Session, name: &str, owner: Option<Uid>) -> Result<String, Failure> {
    let filter = JobFilter { names: vec![name.into()], users: owner.into_iter().collect(), ..Default::default() };
    let jobs = session.client.jobs(filter, true).map_err(|error| session.failed(LOAD_ERROR, &error))?;
    Ok(jobs.iter().filter_map(|view| view.record.as_deref().map(Job::reference)).join(","))
}

/// One request for each entry of the list, since Slurm answers for each by itself.
fn act(session: &Session, list: &str, action: &JobAction) -> Vec<Verdict> {
    let on_one = |entry: &str| {
        let job: JobRef = entry.parse().map_err(|_| ClientError::Refused(RefusalCode::InvalidJobId.into()))?;
        let filter = Box::new(JobFilter { jobs: vec![job], ..Default::default() });
        let send = || session.client.change(Change::Jobs { filter, action: action.clone() });
        match (action, session.acting_as) {
            (JobAction::Hold { .. } | JobAction::Release | JobAction::Update { .. }, Some(user)) => as_user(user, send),
            _ => send(),
        }
    };
    hostlist::entries(list).map(|entry| Verdict::new(entry, on_one(entry))).collect()
}

/// The daemon learns who calls from the kernel, so only root can call as another.
fn as_user<T>(user: Uid, call: impl FnOnce() -> Result<T, ClientError>) -> Result<T, ClientError> {
    use nix::unistd::{geteuid, seteuid};
    let own = geteuid();
    seteuid(user.0.into()).map_err(|_| RefusalCode::InvalidUser.because("only root may use --uid"))?;
    let answer = call();
    seteuid(own).map_err(|error| ClientError::Failed(error.to_string()))?;
    answer
}

fn tell(session: &mut Session, verdicts: &[Verdict], successes_too: bool) -> Outcome {
    for verdict in verdicts {
        if let Verdict::Done(remarks) = verdict {
            remarks.iter().for_each(|remark| session.console.error(remark));
        }
    }
    let messages: Vec<_> = verdicts.iter().flat_map(|verdict| verdict.messages(successes_too)).collect();
    if !session.quiet {
        messages.iter().for_each(|message| session.console.say(message));
    }
    if messages.is_empty() { Ok(()) } else { Err(Failure::silent(1)) }
}

pub fn notify(session: &mut Session, args: &[&str]) -> Outcome {
    let [job, words @ ..] = args else { return Ok(()) };
    let failure = act(session, job, &JobAction::Notify(words.join(" "))).into_iter().find_map(Verdict::into_error);
    failure.map_or(Ok(()), |error| Err(session.failed("job notify failure", &error)))
}

/// Jobs in every state, the ended ones too.
pub fn in_any_state(jobs: Vec<JobRef>) -> JobFilter {
    JobFilter { jobs, states: JobState::iter().collect(), ..Default::default() }
}

/// Nodes are never powered down, so a job that has them is ready at once.
pub fn wait(session: &mut Session, args: &[&str]) -> Outcome {
    let typed = args.concat();
    let id = typed.parse().map(JobId).map_err(|_| Failure::plain(format_args!("Invalid job_id {typed}")))?;
    let jobs = session.client.jobs(in_any_state(vec![id.into()]), false).unwrap_or_default();
    let complaint = match jobs.iter().find(|job| job.id == id).map(|job| job.state) {
        Some(JobState::Running | JobState::Suspended | JobState::Stopped) => {
            if !session.quiet {
                session.console.info(format_args!("Nodes are ready for job {id}"));
            }
            return Ok(());
        }
        Some(_) => format!("Job {id} no longer running"),
        None => format!("Problem running job {id}"),
    };
    Err(Failure::silent(1).then(Message::Info(complaint)))
}

pub fn completing(session: &mut Session, _: &[&str]) -> Outcome {
    let filter = JobFilter { states: vec![JobState::Completing], ..Default::default() };
    for job in session.client.jobs(filter, false).map_err(|error| session.failed(LOAD_ERROR, &error))? {
        let end = job.end.unwrap_or_else(now);
        let (ended, since) = (date::write(end), duration::long(now().since(end)));
        let (id, nodes) = (job.id, job.node_list);
        writeln!(session.console, "JobId={id} EndTime={ended} CompletingTime={since} Nodes(COMPLETING)={nodes} ")?;
    }
    Ok(())
}
