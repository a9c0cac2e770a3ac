//! One controller process: the real `Rounds`, in simulated surroundings.

use sluice_controller::rounds::{LinkId, Request, Rounds, Surroundings, remembered_since};
use sluice_model::config::Config;
use sluice_model::{BlobId, Epoch, Order, Report, Timestamp, Write};
use sluice_scheduler::{Effect, Scheduler};
use sluice_store::{Blob, Error};
use std::sync::Arc;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::chance::{Chance, Fault, SECOND, Tick};
use crate::checker::Checker;
use crate::disk::Disk;
use crate::network::{self, Socket};

struct Link {
    id: LinkId,
    socket: Socket<Order, Report>,
    orders: UnboundedReceiver<Order>,
}

pub struct Controller {
    pub epoch: Epoch,
    pub inbox: Vec<Request>,
    /// What queries would see.
    pub snapshot: Scheduler,
    pub paused_until: Tick,
    rounds: Rounds,
    links: Vec<Link>,
    links_so_far: u64,
    sleeps_until: Tick,
}

impl Controller {
    pub fn take_over(config: Arc<Config>, disk: &mut Disk, now: Timestamp) -> Self {
        disk.epoch = Epoch(disk.epoch.0 + 1);
        let snapshot = load(config, disk, now);
        Controller {
            epoch: disk.epoch,
            inbox: Vec::new(),
            rounds: Rounds::new(snapshot.clone(), disk.epoch, now),
            snapshot,
            paused_until: 0,
            links: Vec::new(),
            links_so_far: 0,
            sleeps_until: 0,
        }
    }

    pub fn accept(&mut self) -> Socket<Report, Order> {
        self.links_so_far += 1;
        let ((socket, nodes_end), (sender, orders)) = (network::connect(), unbounded_channel());
        let id = LinkId(self.links_so_far);
        self.inbox.push(Request::Attached(id, sender));
        self.links.push(Link { id, socket, orders });
        nodes_end
    }

    /// Returns whether it still lives.
    pub fn work(&mut self, now: Timestamp, disk: &mut Disk, chance: &mut Chance, checker: &mut Checker) -> bool {
        self.read_links(chance);
        if self.inbox.is_empty() && chance.now < self.sleeps_until {
            return true;
        }
        let mut around = Simulated { epoch: self.epoch, now, disk, chance, checker, snapshot: &mut self.snapshot };
        if self.rounds.take(self.inbox.drain(..), now, &mut around).is_err() {
            return false;
        }
        self.sleeps_until = chance.now + self.rounds.due().since(now).0 * SECOND;
        self.write_links(chance);
        true
    }

    fn read_links(&mut self, chance: &Chance) {
        self.links.retain(|Link { id, socket, .. }| {
            self.inbox.extend(std::iter::from_fn(|| socket.receive(chance)).map(|report| Request::Report(*id, report)));
            let has_ended = socket.has_ended(chance);
            self.inbox.extend(has_ended.then_some(Request::Detached(*id)));
            !has_ended
        });
    }

    fn write_links(&mut self, chance: &mut Chance) {
        for Link { socket, orders, .. } in &mut self.links {
            while let Ok(order) = orders.try_recv() {
                socket.send(order, chance);
            }
            if orders.is_closed() {
                socket.hang_up(chance);
            }
        }
    }

    pub fn fall_silent(&self, chance: &mut Chance) {
        self.links.iter().for_each(|link| link.socket.fall_silent(chance));
    }
}

fn load(config: Arc<Config>, disk: &Disk, now: Timestamp) -> Scheduler {
    let saved = disk.state(remembered_since(&config, now));
    Scheduler::restore(config, saved, now)
}

struct Simulated<'a> {
    epoch: Epoch,
    now: Timestamp,
    disk: &'a mut Disk,
    chance: &'a mut Chance,
    checker: &'a mut Checker,
    snapshot: &'a mut Scheduler,
}

impl Surroundings for Simulated<'_> {
    fn load(&mut self, config: Arc<Config>) -> anyhow::Result<Scheduler> {
        Ok(load(config, self.disk, self.now))
    }

    fn commit(&mut self, writes: &[Write], blobs: &[Blob]) -> sluice_store::Result<()> {
        let fatal = Err(Error::Superseded(self.epoch));
        if self.disk.epoch != self.epoch {
            return fatal;
        }
        let fails = self.chance.strikes(Fault::FailedCommit, 30);
        if !(fails && self.chance.one_in(2) || self.chance.strikes(Fault::ForgetfulDisk, 10)) {
            self.disk.write(writes, blobs);
            self.checker.inspect(self.disk);
        }
        match fails {
            true => Err(Error::Damaged("a simulated fault")),
            false if self.chance.strikes(Fault::CrashInCommit, 40) => fatal,
            false => Ok(()),
        }
    }

    fn blob(&self, id: BlobId) -> sluice_store::Result<Option<Vec<u8>>> {
        Ok(self.disk.blob(id))
    }

    fn publish(&mut self, state: &Scheduler, _: Vec<Write>) -> anyhow::Result<()> {
        // A lease runs out for its holder before anybody else can take it.
        anyhow::ensure!(self.disk.epoch == self.epoch, "deposed");
        *self.snapshot = state.clone();
        Ok(())
    }

    fn hand_on(&mut self, effect: Effect, _: &Arc<Config>) {
        unreachable!("the simulated cluster has no mail and no hooks: {effect:?}");
    }
}
