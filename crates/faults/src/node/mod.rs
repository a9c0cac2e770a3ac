//! One node: a daemon around the real `Ledger`, and the processes that outlive it.

mod processes;

use sluice_model::{JobId, NodeConfig, NodeFacts, NodeVitals, Order, Report};
use sluice_node::{Action, Ledger};

use crate::chance::{Chance, Clock, Fault, SECOND, Tick};
use crate::checker::Checker;
use crate::network::Socket;
use processes::Processes;

const HEARTBEAT: Tick = 20 * SECOND;

struct Daemon {
    ledger: Ledger,
    socket: Option<Socket<Report, Order>>,
    next_heartbeat: Tick,
}

pub struct Node {
    config: NodeConfig,
    clock: Clock,
    boots: u32,
    processes: Processes,
    daemon: Option<Daemon>,
    daemon_starts: Tick,
    isolated_until: Tick,
}

impl Node {
    pub fn new(config: &NodeConfig) -> Self {
        Node {
            config: config.clone(),
            clock: Clock::default(),
            boots: 0,
            processes: Processes::new(&config.name),
            daemon: None,
            daemon_starts: 0,
            isolated_until: 0,
        }
    }

    pub fn suffer(&mut self, chance: &mut Chance, checker: &mut Checker) {
        self.clock.may_jump(chance);
        if chance.strikes(Fault::BrokenConnection, 40 * SECOND) {
            self.isolate(chance.now, chance);
        }
        if chance.strikes(Fault::EndlessPartition, 20 * SECOND) {
            self.isolate(Tick::MAX, chance);
        }
        if chance.strikes(Fault::DaemonCrash, 60 * SECOND) {
            self.stop_daemon(chance.within(90), chance);
        }
        if chance.strikes(Fault::SupervisorCrash, 100 * SECOND) {
            self.processes.lose_one(self.clock.read(chance), chance, checker);
        }
        if chance.strikes(Fault::Reboot, 400 * SECOND) {
            self.boots += 1;
            self.stop_daemon(chance.within(120), chance);
            self.processes.lose_all(chance.one_in(2), self.clock.read(chance), checker);
        }
        if chance.strikes(Fault::UnnoticedWipe, 60 * SECOND) {
            self.stop_daemon(chance.now, chance);
            self.processes.lose_all(true, self.clock.read(chance), checker);
        }
    }

    pub fn isolate(&mut self, until: Tick, chance: &mut Chance) {
        self.isolated_until = self.isolated_until.max(until);
        self.daemon.iter().flat_map(|daemon| &daemon.socket).for_each(|socket| socket.cut(chance));
    }

    fn stop_daemon(&mut self, until: Tick, chance: &mut Chance) {
        self.isolate(chance.now, chance);
        (self.daemon, self.daemon_starts) = (None, self.daemon_starts.max(until));
        self.processes.drop_unbegun();
    }

    pub fn seeks_controller(&self, chance: &Chance) -> bool {
        chance.now >= self.isolated_until && self.daemon.as_ref().is_some_and(|daemon| daemon.socket.is_none())
    }

    pub fn connect(&mut self, socket: Socket<Report, Order>, chance: &mut Chance) {
        self.daemon.as_mut().expect("only a daemon connects").socket = Some(socket);
        self.carry_out(vec![Action::Reconfigure], chance);
    }

    /// Returns the jobs whose scripts call `srun` now.
    pub fn work(&mut self, chance: &mut Chance, checker: &mut Checker) -> Vec<JobId> {
        let now = self.clock.read(chance);
        let calling_srun = self.processes.advance(now, checker);
        if self.daemon.is_none() && chance.now >= self.daemon_starts {
            self.daemon = Some(Daemon { ledger: self.processes.adopt(), socket: None, next_heartbeat: 0 });
        }
        while let Some(Daemon { ledger, socket: Some(socket), next_heartbeat }) = &mut self.daemon {
            // As in the daemon's `select!`, news and orders that are both ready come in any order.
            let news_first = chance.one_in(2).then(|| self.processes.tell_news(ledger)).flatten();
            let actions = news_first
                .or_else(|| socket.receive(chance).map(|order| ledger.obey(order, now)))
                .or_else(|| self.processes.tell_news(ledger));
            match actions {
                Some(actions) => self.carry_out(actions, chance),
                None if socket.has_ended(chance) => self.hang_up(chance),
                None if chance.now < *next_heartbeat => break,
                None => {
                    *next_heartbeat = chance.now + HEARTBEAT;
                    socket.send(Report::Heartbeat(NodeVitals::default()), chance);
                }
            }
        }
        calling_srun
    }

    fn carry_out(&mut self, actions: Vec<Action>, chance: &mut Chance) {
        for action in actions {
            let Some(Daemon { ledger, socket: Some(socket), .. }) = &self.daemon else { return };
            match action {
                Action::Start { job, batch } => self.processes.start(job, batch),
                Action::OpenStep(step) => self.processes.open_step(step.id, chance),
                Action::Instruct(run, instruction) => self.processes.instruct(run, instruction, chance),
                Action::Discard(run) => self.processes.discard(run),
                Action::DiscardStep(step) => self.processes.discard_step(step),
                Action::Report(report) => socket.send(report, chance),
                Action::Reconfigure => {
                    let greeting = ledger.greeting(self.config.name.clone(), self.facts());
                    greeting.into_iter().for_each(|report| socket.send(report, chance));
                }
                Action::Refuse { .. } => self.hang_up(chance),
                Action::Shutdown | Action::CheckHealth => unreachable!("nobody asks for {action:?}"),
            }
        }
    }

    fn hang_up(&mut self, chance: &Chance) {
        if let Some(socket) = self.daemon.as_mut().and_then(|daemon| daemon.socket.take()) {
            socket.hang_up(chance);
        }
    }

    fn facts(&self) -> NodeFacts {
        NodeFacts { incarnation: self.boots.to_string(), ..NodeFacts::as_configured(&self.config) }
    }

    pub fn is_empty(&self) -> bool {
        self.processes.is_empty()
    }
}
