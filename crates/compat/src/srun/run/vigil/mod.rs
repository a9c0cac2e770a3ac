//! The loop that sees a step through. `nodes` handles what its nodes and the controller say, and
//! `stopping` the ways in which it is cut short.

mod nodes;
mod stopping;

pub use stopping::cancellation;

use bstr::BString;
use nix::sys::signal::Signal;
use sluice_model::{Access, Job, Lease, Seconds, Step, StreamRoute, TaskLaunch, ToStep};
use sluice_rpc::{Attachments, Client};
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::{io, sync::Arc, thread, time::Duration};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until, timeout};

use super::lines::Lines;
use super::output::Output;
use super::streams::Streams;
use super::tasks::Tasks;
use super::terminal::RawMode;
use super::{Ending, Record, Running, input, signals};
use crate::failure::Failure;
use crate::srun::mpi::Hub;
use crate::wording::node::index_list;
use nodes::Contact;
use stopping::Stop;

/// How long keepers get to hear that their last message has arrived, should a daemon be away just then.
const FAREWELL_LIMIT: Duration = Duration::from_secs(10);

/// The job, and the step while it is not over. Nothing, if the controller has forgotten the job.
type Standing = Option<(Arc<Job>, Option<Arc<Step>>)>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Alarm {
    TellNews,
    /// `--wait`.
    OthersOverdue,
    Kill,
    GiveUp,
}

pub struct Vigil {
    client: Client,
    running: Running,
    job: Arc<Job>,
    step: Arc<Step>,
    kill_wait: Seconds,
    links: Attachments,
    contacts: Vec<Contact>,
    tasks: Tasks,
    hub: Hub,
    lines: Lines,
    output: Output,
    raw_mode: Option<RawMode>,
    input_nodes: Vec<usize>,
    input: Option<mpsc::Receiver<BString>>,
    signals: mpsc::UnboundedReceiver<Signal>,
    output_failures: mpsc::UnboundedReceiver<io::Error>,
    standings: mpsc::UnboundedReceiver<Standing>,
    /// The last that the controller said.
    standing: Standing,
    record: Record,
    alarms: BTreeMap<Alarm, Instant>,
    stop: Stop,
}

impl Vigil {
    pub fn begin(
        client: &Client,
        running: Running,
        access: &Access,
        step: Arc<Step>,
        streams: Streams,
    ) -> Result<Vigil, Failure> {
        let Streams { routes, input, output, error } = streams;
        let signals = signals::listen()?;
        let raw_mode = routes.terminal.map(|_| RawMode::enter()).transpose()?;
        let (output, output_failures) = Output::start(output, error, running.quiet, raw_mode.is_some());
        let takes_input = |&node: &usize| match routes.input {
            StreamRoute::Relayed => true,
            StreamRoute::RelayedFor(rank) => step.nodes[node].ranks.contains(&rank),
            StreamRoute::Null | StreamRoute::File(_) => false,
        };
        let input_nodes: Vec<_> = (0..step.nodes.len()).filter(takes_input).collect();
        let (standings, record) = keep_lease(client.clone(), Lease { job: running.job, step: Some(running.step) });
        let mut vigil = Vigil {
            client: client.clone(),
            job: access.job.clone(),
            kill_wait: access.kill_wait,
            links: Attachments::open(access),
            contacts: vec![Contact::Sought(Instant::now()); step.nodes.len()],
            tasks: Tasks::new(step.clone()),
            hub: Hub::new(step.nodes.iter().map(|node| node.ranks.as_slice())),
            lines: Lines::new(step.tasks(), routes.label, routes.unbuffered),
            input: (!input_nodes.is_empty()).then(|| input::read(input)),
            standing: Some((access.job.clone(), Some(step.clone()))),
            alarms: BTreeMap::new(),
            stop: Stop::default(),
            running,
            step,
            output,
            raw_mode,
            input_nodes,
            signals,
            output_failures,
            standings,
            record,
        };
        vigil.launch(TaskLaunch { streams: routes, ..vigil.running.launch.clone() });
        Ok(vigil)
    }

    fn launch(&mut self, launch: TaskLaunch) {
        for node in self.step.nodes.iter().filter(|_| self.running.verbose) {
            let (id, host, count) = (self.step.id, &node.share.node, node.ranks.len());
            let ranks = if count == 1 { index_list(&node.ranks) } else { format!("[{}]", index_list(&node.ranks)) };
            self.output.info(format!("launching StepId={id} on host {host}, {count} tasks: {ranks}"));
        }
        self.broadcast(&ToStep::Launch(launch.into()));
    }

    fn broadcast(&mut self, message: &ToStep) {
        (0..self.contacts.len()).for_each(|node| self.links.send(node, message.clone()));
    }

    pub async fn keep(mut self, record: &mut Record) -> Result<Ending, Failure> {
        while !self.stop.given_up && self.contacts.iter().any(|contact| *contact != Contact::Over) {
            self.attend_to_next().await;
        }
        self.tell_news();
        if !self.stop.given_up {
            let _ = timeout(FAREWELL_LIMIT, self.links.close()).await;
            *record = std::mem::take(&mut self.record);
        }
        self.conclude().await
    }

    async fn attend_to_next(&mut self) {
        let has_room = |&node: &usize| self.contacts[node] == Contact::Over || self.links.has_input_room(node);
        let input = self.input.as_mut().filter(|_| self.input_nodes.iter().all(has_room));
        let alarm = self.alarms.iter().map(|(&alarm, &at)| (at, alarm)).min();
        tokio::select! {
            biased;
            Some(signal) = self.signals.recv() => self.heed(signal),
            Some(error) = self.output_failures.recv() => self.lose_output(&error),
            Some(alarm) = async { sleep_until(alarm?.0).await; Some(alarm?.1) } => self.ring(alarm),
            Some(piece) = async { input?.recv().await } => self.pass_input(piece),
            (room, (node, event)) = async { (self.output.room().await, self.links.next().await) } => self.hear(node, event, room),
            // Last: word that a short step is over must not overtake what its nodes have already said.
            Some(standing) = async { drop(self.output.room().await); self.standings.recv().await } => self.learn(standing),
        }
    }

    fn pass_input(&mut self, piece: BString) {
        for &node in self.input_nodes.iter().filter(|&&node| self.contacts[node] != Contact::Over) {
            self.links.send(node, ToStep::Input(piece.clone()));
        }
    }

    /// An alarm that is set already keeps its time.
    fn set_alarm(&mut self, alarm: Alarm, after: Duration) {
        if let Some(at) = Instant::now().checked_add(after) {
            self.alarms.entry(alarm).or_insert(at);
        }
    }

    fn ring(&mut self, alarm: Alarm) {
        self.alarms.remove(&alarm);
        match alarm {
            Alarm::TellNews => self.tell_news(),
            Alarm::OthersOverdue => self.end_overdue(),
            Alarm::Kill => self.signal_tasks(Signal::SIGKILL),
            Alarm::GiveUp => self.give_up(),
        }
    }

    fn tell_news(&mut self) {
        let news = self.tasks.news(self.running.verbose);
        news.into_iter().filter(|_| !self.stop.hushed).for_each(|message| self.output.say(message));
    }
}

fn keep_lease(client: Client, lease: Lease) -> (mpsc::UnboundedReceiver<Standing>, Record) {
    let ((standings, receiver), (unrecorded, recorded)) = (mpsc::unbounded_channel(), std::sync::mpsc::sync_channel(0));
    thread::spawn(move || {
        let pass_on = |job, step| {
            let _ = standings.send(Some((job, step)));
            ControlFlow::Continue(())
        };
        if client.watch(lease, true, pass_on).is_err() {
            let _ = standings.send(None);
        }
        drop(unrecorded);
    });
    (receiver, Record(Some(recorded)))
}
