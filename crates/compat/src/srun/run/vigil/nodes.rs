//! What the step's nodes say, and what the controller says of those that cannot.

use nix::sys::signal::Signal::SIGKILL;
use sluice_model::{Exit, FromStep, JobState, OutputStream, RefusalCode, ScriptResult, Signal, ToStep};
use sluice_rpc::{ClientError, StepEvent};
use std::time::Duration;
use tokio::{sync::OwnedSemaphorePermit, time::Instant};

use super::{Alarm, Standing, Vigil};
use crate::failure::{Failure, Message};
use crate::srun::mpi::Abort;
use crate::srun::run::{Ending, tasks::SUCCESS};

/// How long a node that the controller believes in may be out of reach before its tasks have started.
const REACH_LIMIT: Duration = Duration::from_secs(60);
const NEWS_DELAY: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contact {
    /// Not reached since then, and never attached.
    Sought(Instant),
    Attached,
    Interrupted,
    Over,
}

impl Vigil {
    pub(super) fn hear(&mut self, node: usize, event: StepEvent, room: Option<OwnedSemaphorePermit>) {
        match event {
            _ if self.contacts[node] == Contact::Over => {}
            StepEvent::Attached => self.contacts[node] = Contact::Attached,
            StepEvent::Detached(cause) => self.miss(node, cause),
            StepEvent::Message(message) => self.read(node, message, room),
        }
    }

    fn read(&mut self, node: usize, message: FromStep, room: Option<OwnedSemaphorePermit>) {
        match message {
            FromStep::Started if self.running.verbose => {
                let share = &self.step.nodes[node].share;
                self.output.info(format!("Node {}, {} tasks started", share.node, share.tasks));
            }
            FromStep::Output { rank, stream, bytes } => {
                self.output.write(stream, self.lines.add(rank, stream, bytes.into()), room);
            }
            FromStep::Log(line) if !self.stop.hushed => self.output.say(Message::Plain(line)),
            FromStep::TasksEnded { ranks, exit, out_of_memory } => {
                self.end_tasks(node, ranks, Ending { exit, out_of_memory })
            }
            FromStep::NotLaunched { ranks, why } => self.miss_tasks(&ranks, why),
            FromStep::Mpi(bytes) => {
                let outcome = self.hub.hear(node, &bytes);
                self.follow_hub(outcome);
            }
            FromStep::Finished => self.close(node),
            FromStep::Started | FromStep::Log(_) | FromStep::InputTaken(_) => {}
        }
    }

    fn follow_hub(&mut self, outcome: Result<(), Abort>) {
        for (node, bytes) in self.hub.outgoing() {
            if self.contacts[node] != Contact::Over {
                self.links.send(node, ToStep::Mpi(bytes));
            }
        }
        outcome.unwrap_or_else(|abort| self.abort(abort));
    }

    fn miss_tasks(&mut self, ranks: &[u32], why: String) {
        let (cause, note) =
            if why.starts_with("cannot open") { ("Slurmd could not connect IO", &*why) } else { (&*why, "") };
        let each = |failure: Failure, rank| failure.then_error(format!("task {rank} launch failed: {cause}"));
        let failure = ranks.iter().fold(Failure::silent(1), each).note(note);
        // Tasks that did start, here or elsewhere, would wait for these for ever.
        match ranks.len() == self.step.tasks() as usize {
            true => self.blame(failure),
            false => self.fail(failure),
        }
    }

    fn write_rests(&mut self, ranks: &[u32]) {
        for (&rank, stream) in itertools::iproduct!(ranks, [OutputStream::Output, OutputStream::Error]) {
            if let Some(rest) = self.lines.rest(rank, stream) {
                self.output.write(stream, rest, None);
            }
        }
    }

    fn end_tasks(&mut self, node: usize, ranks: Vec<u32>, ending: Ending) {
        self.write_rests(&ranks);
        let outcome = self.hub.tasks_ended(&ranks, ending.exit);
        self.tasks.end(node, ranks, ending);
        self.follow_hub(outcome);
        self.set_alarm(Alarm::TellNews, NEWS_DELAY);
        if ending != SUCCESS && self.running.kill_on_bad_exit {
            self.end_others();
        }
        if let Some(wait) = self.running.wait.filter(|wait| wait.0 > 0) {
            self.set_alarm(Alarm::OthersOverdue, Duration::from_secs(wait.0));
        }
    }

    /// Tasks whose end was never told count as killed.
    fn close(&mut self, node: usize) {
        self.contacts[node] = Contact::Over;
        self.hub.node_finished(node);
        self.follow_hub(Ok(()));
        self.write_rests(&self.step.clone().nodes[node].ranks);
        let untold = self.tasks.running_on(node);
        if !untold.is_empty() {
            self.end_tasks(node, untold, Ending { exit: Exit::Signal(Signal(SIGKILL as i32)), out_of_memory: false });
        }
    }

    fn miss(&mut self, node: usize, cause: ClientError) {
        let is_hopeless = match (self.contacts[node], &cause) {
            (_, ClientError::Refused(refusal)) if refusal.code == RefusalCode::AccessDenied => true,
            // The daemon is there, and the step is not yet: a prolog may take long.
            (Contact::Sought(_), ClientError::Refused(_)) => {
                self.contacts[node] = Contact::Sought(Instant::now());
                false
            }
            (Contact::Sought(since), _) => since.elapsed() > REACH_LIMIT,
            _ => {
                self.contacts[node] = Contact::Interrupted;
                false
            }
        };
        self.consult_controller(node);
        if is_hopeless && self.contacts[node] != Contact::Over {
            let (id, name) = (self.step.id, &self.step.nodes[node].share.node);
            let why = match &cause {
                ClientError::Unreachable(why) => why.clone(),
                other => other.to_string(),
            };
            self.fail(
                Failure::error(format!("Task launch for StepId={id} failed on node {name}: {why}")).because(&cause),
            );
            self.close(node);
        }
    }

    pub(super) fn learn(&mut self, standing: Standing) {
        self.standing = standing;
        if let Some((job, step)) = &self.standing
            && (job.state.has_ended() || step.as_ref().is_some_and(|step| step.ending.is_some()))
        {
            let failed_node = job.failed_node.clone().filter(|_| !self.stop.announced);
            failed_node.into_iter().for_each(|name| self.output.error(format!("Node failure on {name}")));
            self.announce_abort();
        }
        (0..self.contacts.len()).for_each(|node| self.consult_controller(node));
    }

    /// A node that is attached may still have output on its way, so the controller's word waits.
    fn consult_controller(&mut self, node: usize) {
        if matches!(self.contacts[node], Contact::Attached | Contact::Over) {
            return;
        }
        let (job, step) = self.standing.clone().unzip();
        let end = match step.flatten() {
            Some(step) if step.nodes[node].end.is_none() => return,
            step => step.and_then(|step| step.nodes[node].end.clone()),
        };
        let was_not_launched = matches!(self.contacts[node], Contact::Sought(_));
        let (id, name) = (self.step.id, &self.step.nodes[node].share.node);
        match end.map(|end| end.result) {
            Some(ScriptResult::NodeFault(why) | ScriptResult::NotStarted(why)) if was_not_launched => {
                self.fail(Failure::error(format!("Task launch for StepId={id} failed on node {name}: {why}")));
            }
            _ if was_not_launched
                && job.is_some_and(|job| job.state != JobState::Cancelled)
                && !self.stop.cancelled =>
            {
                self.fail(Failure::error(format!(
                    "Task launch for StepId={id} failed on node {name}: the step ended there first"
                )));
            }
            _ => {}
        }
        self.close(node);
    }
}
