//! Signals to `srun`, and every other way in which it cuts its step short.

use nix::sys::signal::Signal::{self, SIGALRM, SIGCONT, SIGHUP, SIGINT, SIGKILL, SIGPIPE, SIGQUIT, SIGTERM, SIGWINCH};
use sluice_model::{Change, Exit, Job, JobAction, JobFilter, StepId, ToStep};
use std::{io, time::Duration};
use tokio::time::{Instant, timeout};

use super::{Alarm, Vigil};
use crate::failure::Failure;
use crate::srun::mpi::Abort;
use crate::srun::run::{Ending, Interrupts, streams, terminal};

const SECOND_INTERRUPT_WITHIN: Duration = Duration::from_secs(1);
/// The controller is asked to cancel the step. If it is away, the nodes are told directly after this long.
const CONTROLLER_PATIENCE: Duration = Duration::from_secs(1);
const LAST_WORDS_LIMIT: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Stop {
    last_interrupt: Option<Instant>,
    /// `--kill-on-bad-exit` has struck.
    ending_others: bool,
    pub cancelled: bool,
    pub announced: bool,
    /// The user knows why the tasks end, and is not told of each.
    pub hushed: bool,
    /// What `srun` reports in place of its tasks' ends.
    verdict: Option<Result<Signal, Failure>>,
    /// What a task gave to `MPI_Abort`.
    abort_status: Option<u8>,
    pub given_up: bool,
}

/// By its reference, since the bare id of an array's last task names all of its tasks.
pub fn cancellation(job: &Job, step: StepId) -> Change {
    Change::SignalStep { job: job.reference(), step, signal: None }
}

impl Vigil {
    pub(super) fn heed(&mut self, signal: Signal) {
        match signal {
            SIGINT => self.interrupt(),
            SIGTERM | SIGHUP | SIGQUIT => {
                if signal == SIGQUIT {
                    self.output.info("Quit");
                }
                self.force();
            }
            SIGWINCH | SIGCONT => {
                if let Some(raw_mode) = &self.raw_mode
                    && let Ok(size) = raw_mode.apply().and_then(|()| terminal::size())
                {
                    self.broadcast(&ToStep::Resize(size));
                }
            }
            SIGALRM => {}
            other => self.signal_tasks(other),
        }
    }

    pub(super) fn signal_tasks(&mut self, signal: Signal) {
        self.broadcast(&ToStep::Signal(sluice_model::Signal(signal as i32)));
    }

    fn interrupt(&mut self) {
        if self.stop.cancelled {
            self.stop.given_up = true;
            self.stop.verdict.get_or_insert(Ok(SIGINT));
            return;
        }
        let earlier = self.stop.last_interrupt.replace(Instant::now());
        let insists = earlier.is_some_and(|at| at.elapsed() < SECOND_INTERRUPT_WITHIN);
        if self.running.interrupts == Interrupts::Report && !insists {
            self.output.info("interrupt (one more within 1 sec to abort)");
            return self.report_tasks();
        }
        self.output.info(format!("sending Ctrl-C to StepId={}", self.step.id));
        self.signal_tasks(SIGINT);
        if insists || self.running.interrupts == Interrupts::Quit {
            (self.stop.verdict, self.stop.hushed) = (Some(Ok(SIGINT)), true);
            self.force();
        }
    }

    fn report_tasks(&self) {
        self.tasks.report().into_iter().for_each(|line| self.output.info(line));
    }

    fn force(&mut self) {
        if !self.stop.cancelled {
            self.output.info("forcing job termination");
            self.announce_abort();
            self.cancel();
        }
    }

    fn abort_limit(&self) -> Duration {
        Duration::from_secs(self.kill_wait.0.saturating_add(2))
    }

    pub(super) fn announce_abort(&mut self) {
        if !std::mem::replace(&mut self.stop.announced, true) {
            let seconds = self.abort_limit().as_secs();
            self.output.info(format!("Job step aborted: Waiting up to {seconds} seconds for job step to finish."));
        }
    }

    fn cancel(&mut self) {
        if !std::mem::replace(&mut self.stop.cancelled, true) {
            let (client, change) = (self.client.clone(), cancellation(&self.job, self.running.step));
            std::thread::spawn(move || client.change(change));
            self.set_alarm(Alarm::Kill, CONTROLLER_PATIENCE);
            self.set_alarm(Alarm::GiveUp, self.abort_limit());
        }
    }

    /// For `--kill-on-bad-exit`.
    pub(super) fn end_others(&mut self) {
        if !self.stop.announced && !std::mem::replace(&mut self.stop.ending_others, true) {
            self.tell_news();
            self.output.info(format!("Terminating StepId={}", self.step.id));
            if !self.tasks.all_ended() {
                self.signal_tasks(SIGTERM);
                self.set_alarm(Alarm::Kill, Duration::from_secs(self.kill_wait.0));
            }
        }
    }

    /// The tasks of an MPI program cannot go on without each other.
    pub(super) fn abort(&mut self, abort: Abort) {
        self.stop.abort_status = self.stop.abort_status.or(abort.status.map(|status| status as u8));
        if !self.tasks.all_ended() && !self.stop.announced {
            self.announce_abort();
            self.cancel();
        }
    }

    /// For `--wait`.
    pub(super) fn end_overdue(&mut self) {
        if !self.stop.cancelled && !self.tasks.all_ended() {
            self.output.info(format!("First task exited {}s ago", self.running.wait.unwrap_or_default().0));
            self.report_tasks();
            self.output.info(format!("Terminating StepId={}", self.step.id));
            self.announce_abort();
            self.cancel();
        }
    }

    /// Work whose output cannot be kept does not go on.
    pub(super) fn lose_output(&mut self, error: &io::Error) {
        if error.kind() == io::ErrorKind::BrokenPipe {
            self.stop.verdict.get_or_insert(Ok(SIGPIPE));
        }
        self.fail(Failure::error(format!("Could not write the tasks' output: {}", streams::cause(error))));
    }

    /// Makes this the last word, in place of the tasks' ends.
    pub(super) fn blame(&mut self, failure: Failure) {
        self.stop.verdict.get_or_insert(Err(failure));
        (self.stop.hushed, self.stop.announced) = (true, true);
    }

    pub(super) fn fail(&mut self, failure: Failure) {
        self.blame(failure);
        self.cancel();
    }

    pub(super) fn give_up(&mut self) {
        self.output.error("Timed out waiting for job step to complete");
        self.stop.given_up = true;
        self.stop.verdict.get_or_insert(Ok(SIGKILL));
    }

    /// Waits for the output to be written, unless the user has lost patience.
    pub(super) async fn conclude(mut self) -> Result<Ending, Failure> {
        while !self.stop.given_up {
            tokio::select! {
                biased;
                () = self.output.written() => break,
                Some(signal) = self.signals.recv() => {
                    if [SIGINT, SIGTERM, SIGHUP, SIGQUIT].contains(&signal) {
                        self.stop.given_up = true;
                        self.stop.verdict.get_or_insert(Ok(signal));
                    }
                }
            }
        }
        let _ = timeout(LAST_WORDS_LIMIT, self.output.written()).await;
        if let Ok(error) = self.output_failures.try_recv() {
            self.lose_output(&error);
        }
        let aborted =
            self.stop.abort_status.map(|status| Ending { exit: Exit::Code(status.into()), out_of_memory: false });
        let Some(signal) = self.stop.verdict.transpose()? else { return Ok(aborted.unwrap_or(self.tasks.ending())) };
        if signal == SIGINT && self.running.owns_job {
            let filter = JobFilter { jobs: vec![self.running.job.into()], ..Default::default() };
            let (client, cancel) =
                (self.client.impatient(), Change::Jobs { filter: filter.into(), action: JobAction::Cancel });
            // If this fails, the job ends with its lease.
            let _ = client.change(cancel);
        }
        Ok(Ending { exit: Exit::Signal(sluice_model::Signal(signal as i32)), out_of_memory: false })
    }
}
