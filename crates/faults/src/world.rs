//! One run: four minutes of work and faults, and then peace until all is done.

use itertools::Itertools;
use sluice_model::config::Config;
use sluice_model::{JobAction, JobState};
use std::sync::Arc;

use crate::chance::{Chance, Clock, Fault, SECOND, Tick};
use crate::checker::{Breach, Checker, Promise, Tally};
use crate::controller::Controller;
use crate::disk::Disk;
use crate::node::Node;
use crate::users::{self, Users};

const TROUBLE_ENDS: Tick = 240 * SECOND;
const ALL_ENDS: Tick = 3600 * SECOND;
/// After this a standby takes over from a leader that stands still.
const LEASE: Tick = 5 * SECOND;

pub(crate) const CLUSTER: &str = "GresTypes=gpu
    SelectTypeParameters=CR_CPU_Memory
    ReturnToService=2
    SlurmdTimeout=60
    MaxBatchRequeue=1000
    NodeName=n[1-4] CPUs=4 RealMemory=6000 Gres=gpu:2
    PartitionName=main Nodes=ALL Default=YES";

struct World {
    config: Arc<Config>,
    chance: Chance,
    checker: Checker,
    disk: Disk,
    clock: Clock,
    controllers: Vec<Controller>,
    next_controller: Option<Tick>,
    nodes: Vec<Node>,
    users: Users,
}

pub fn play(seed: u64, faults: &[Fault]) -> Result<Tally, Breach> {
    // A submission's key is remembered as long as its job is, which a jump of the clock must not cut short.
    let remembered = if faults.contains(&Fault::ClockJump) { 1500 } else { 150 };
    let config = Arc::new(Config::from_text(&format!("{CLUSTER}\nMinJobAge={remembered}")).unwrap());
    let mut world = World {
        chance: Chance::new(seed, faults),
        checker: Checker::new(&config.nodes, faults),
        disk: Disk::default(),
        clock: Clock::default(),
        controllers: Vec::new(),
        next_controller: Some(0),
        nodes: config.nodes.iter().map(Node::new).collect(),
        users: Users::default(),
        config,
    };
    while world.checker.breach.is_none() && !world.is_over() {
        match world.chance.now < TROUBLE_ENDS {
            true => world.stir(),
            false => world.calm(),
        }
        world.work();
        world.chance.now += 1;
    }
    let tally = world.checker.conclude(&world.disk);
    world.checker.breach.map_or(Ok(Tally { faults: world.chance.struck, ..tally }), Err)
}

/// Any that is awake: nobody outside knows which of them leads.
fn reach<'a>(controllers: &'a mut [Controller], chance: &mut Chance) -> Option<&'a mut Controller> {
    let awake = controllers.iter_mut().filter(|controller| controller.paused_until <= chance.now).collect_vec();
    chance.random.choice(awake)
}

impl World {
    fn stir(&mut self) {
        let World { chance, checker, controllers, users, nodes, .. } = self;
        if chance.one_in(12 * SECOND) {
            (0..chance.random.u32(1..=2)).for_each(|_| users.submit(chance));
        }
        match reach(controllers, chance) {
            Some(controller) if chance.one_in(30 * SECOND) => users.meddle(controller, chance, checker),
            Some(controller) if chance.one_in(200 * SECOND) => users::reconfigure(controller),
            _ => {}
        }
        nodes.iter_mut().for_each(|node| node.suffer(chance, checker));
        if chance.strikes(Fault::Partition, 100 * SECOND) {
            let until = chance.within(240);
            for node in nodes {
                if chance.one_in(2) {
                    node.isolate(until, chance);
                }
            }
        }
        self.clock.may_jump(chance);
        self.trouble_leader();
    }

    fn trouble_leader(&mut self) {
        let chance = &mut self.chance;
        let is_at_work = |it: &Controller| it.epoch == self.disk.epoch && it.paused_until <= chance.now;
        let Some(leader) = self.controllers.iter().position(is_at_work) else { return };
        if chance.strikes(Fault::ControllerCrash, 60 * SECOND) {
            self.bury(leader);
        } else if chance.strikes(Fault::Pause, 60 * SECOND) {
            let leader = &mut self.controllers[leader];
            leader.paused_until = chance.within(60);
            if leader.paused_until > chance.now + LEASE {
                leader.fall_silent(chance);
                self.next_controller = Some(chance.now + LEASE);
            }
        }
    }

    fn bury(&mut self, controller: usize) {
        let controller = self.controllers.remove(controller);
        controller.fall_silent(&mut self.chance);
        if controller.epoch == self.disk.epoch {
            self.next_controller = Some(self.chance.within(30));
        }
    }

    fn calm(&mut self) {
        self.chance.faults.clear();
        if self.chance.now.is_multiple_of(10 * SECOND)
            && let Some(controller) = reach(&mut self.controllers, &mut self.chance)
        {
            // A job that is requeued while it is suspended is held.
            for job in self.disk.latest().filter(|job| job.state == JobState::Suspended || job.hold.is_some()) {
                let action = if job.hold.is_some() { JobAction::Release } else { JobAction::Resume };
                users::act(controller, job.array_id(), action);
            }
        }
    }

    fn work(&mut self) {
        let now = self.clock.read(&self.chance);
        if self.next_controller.take_if(|due| *due <= self.chance.now).is_some() {
            self.controllers.push(Controller::take_over(self.config.clone(), &mut self.disk, now));
        }
        for index in (0..self.controllers.len()).rev() {
            let World { controllers, disk, chance, checker, .. } = self;
            let controller = &mut controllers[index];
            if controller.paused_until <= chance.now && !controller.work(now, disk, chance, checker) {
                self.bury(index);
            }
        }
        let World { controllers, disk, chance, checker, nodes, users, .. } = self;
        for node in nodes {
            if node.seeks_controller(chance)
                && chance.one_in(2)
                && let Some(controller) = reach(controllers, chance)
            {
                node.connect(controller.accept(), chance);
            }
            for job in node.work(chance, checker) {
                if let Some(controller) = reach(controllers, chance) {
                    users::srun(controller, job, chance);
                }
            }
        }
        users.work(reach(controllers, chance), disk, chance, checker);
    }

    fn is_over(&mut self) -> bool {
        if self.chance.now < TROUBLE_ENDS || !self.chance.now.is_multiple_of(10 * SECOND) {
            return false;
        }
        let jobs = self.disk.runs.values().filter(|job| job.is_live());
        let jobs = jobs.map(|job| format!("{:?} {} {:?}", job.run(), job.shown_state(), job.hold));
        let steps = self.disk.steps.values().filter(|step| step.ended.is_none()).map(|step| format!("{:?}", step.id));
        let nodes =
            self.nodes.iter().positions(|node| !node.is_empty()).map(|node| format!("the spool of n{}", node + 1));
        let left = jobs.chain(steps).chain(nodes).collect_vec();
        let is_over = left.is_empty() && self.users.are_done();
        let detail = || format!("left are {}", left.join(", "));
        self.checker.require(is_over || self.chance.now < ALL_ENDS, Promise::EverythingFinishes, detail);
        is_over
    }
}
