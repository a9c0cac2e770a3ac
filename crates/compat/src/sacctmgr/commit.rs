//! Works a change out, asks whether to make it, and sends it.

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use sluice_model::{Association, Change, JobFilter, Refusal, RefusalCode};
use sluice_rpc::ClientError;
use std::io::{self, BufRead, IsTerminal, Read, Write};

use super::{Outcome, Session, draft::Draft, site::Site};
use crate::failure::{Failure, Message};

const SECONDS_TO_DECIDE: i64 = 30;
const LONGEST_ANSWER: u64 = 1024;

/// Slurm's words for a refusal, which differ from command to command.
pub type Wording = fn(&Refusal) -> Failure;

pub fn with_request(refusal: &Refusal) -> Failure {
    let cause = match refusal.code {
        RefusalCode::AccessDenied => Failure::error("Your user doesn't have privilege to perform this action"),
        _ => Failure::error(refusal),
    };
    cause.followed_by(Failure::plain(format_args!(" Error with request: {refusal}")))
}

impl Session<'_> {
    /// `plan` runs again whenever someone else has changed the book first.
    pub(super) fn commit(&mut self, wording: Wording, plan: impl Fn(&mut Draft) -> Outcome) -> Outcome {
        let mut agreed = None;
        loop {
            let site = Site::read(&self.client)?;
            let mut draft = Draft::new(&site);
            if let Err(failure) = plan(&mut draft) {
                self.print(&draft.report)?;
                return Err(failure);
            }
            if !self.immediate && agreed.as_ref() != Some(&draft.report) {
                self.print(&draft.report)?;
                if !self.confirm("Would you like to commit changes?")? {
                    return Ok(writeln!(self.console, " Changes Discarded")?);
                }
                agreed = Some(draft.report.clone());
            }
            match self.client.change(Change::Accounts { version: site.version, edits: draft.edits() }) {
                Ok(_) if self.immediate => return self.print(&draft.report),
                Ok(_) => return Ok(()),
                Err(ClientError::Refused(refusal)) if refusal.code == RefusalCode::Outdated => {}
                Err(ClientError::Refused(refusal)) => {
                    return Err(match refusal.code {
                        RefusalCode::JobsActive => self.jobs_in_the_way(&draft, &refusal)?,
                        // Slurm has no such refusal, so the cause need not hide in a note.
                        RefusalCode::InvalidAccounts => Failure::error(&refusal.detail),
                        _ => wording(&refusal).note(&refusal.detail),
                    });
                }
                Err(error) => return Err(error.into()),
            }
        }
    }

    fn jobs_in_the_way(&self, draft: &Draft, refusal: &Refusal) -> Result<Failure, Failure> {
        let mut failure = Failure::plain(format_args!(" Error with request: {refusal}"));
        for job in self.client.jobs(JobFilter::default(), true)?.into_iter().filter_map(|view| view.record) {
            let gone = draft.site.book.of_job(&job).find(|each| !draft.book.associations.contains_key(&each.key));
            let line = |gone: &Association| format!("  JobID = {:<9}{}", job.id.0, draft.line_of_width(&gone.key, 10));
            failure.messages.extend(gone.map(line).map(Message::Plain));
        }
        Ok(failure)
    }

    fn print(&mut self, lines: &[String]) -> Outcome {
        Ok(lines.iter().try_for_each(|line| writeln!(self.console, "{line}"))?)
    }

    pub(super) fn confirm(&mut self, question: &str) -> Result<bool, Failure> {
        if self.immediate {
            return Ok(true);
        }
        write!(self.console, "{question} (You have {SECONDS_TO_DECIDE} seconds to decide)\n(N/y): ")?;
        self.console.flush()?;
        let (input, mut answer) = (io::stdin(), Vec::new());
        let patience = Timespec { tv_sec: SECONDS_TO_DECIDE, tv_nsec: 0 };
        if input.is_terminal() && poll(&mut [PollFd::new(&input, PollFlags::IN)], Some(&patience)) == Ok(0) {
            writeln!(self.console, "timeout")?;
            return Ok(false);
        }
        input.lock().take(LONGEST_ANSWER).read_until(b'\n', &mut answer)?;
        if !input.is_terminal() {
            writeln!(self.console)?;
        }
        Ok(matches!(answer.trim_ascii().first(), Some(b'y' | b'Y')))
    }
}
