//! The real scheduler, run ahead on a copy in which jobs end as history suggests.
//!
//! It knows those ends no better than the real one will, so it too backfills by time limits.

use sluice_model::{Exit, Job, JobId, JobState, NodeTask, RunId, ScriptEnd, ScriptResult, Seconds, Timestamp, Write};
use std::collections::{BTreeMap, BTreeSet};

use super::Lengths;
use crate::{Effect, Scheduler, Timer};

/// A prime, so that any stride takes a job through each of its lengths once.
pub(super) const ROUNDS: u32 = 5;
/// For one round. The unit is about what it takes to try one job on one node.
const MOST_WORK: usize = 100_000;
/// What a booking costs beside its nodes.
const WORK_OF_A_BOOKING: usize = 8;

/// A job, or an array and one of its tasks. Unlike a record's id, it stays the same when a task starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Task(JobId, Option<u32>);

impl Task {
    pub fn first_of(job: &Job) -> Self {
        Task(job.array_id(), job.reference().tasks.and_then(|tasks| tasks.first()))
    }
}

pub(super) struct Round {
    pub starts: BTreeMap<Task, Timestamp>,
    /// How far it had come, if it ran out of work.
    pub broke_off: Option<Timestamp>,
}

struct Rehearsal<'a> {
    copy: Scheduler,
    lengths: &'a Lengths,
    round: u32,
    wanted: &'a BTreeSet<Task>,
    starts: BTreeMap<Task, Timestamp>,
    drawn: BTreeMap<RunId, Seconds>,
    ends: BTreeSet<(Timestamp, RunId)>,
    work: usize,
}

impl Scheduler {
    /// Each round goes on until all of `wanted` have started.
    pub(super) fn rehearse(&self, wanted: &BTreeSet<Task>) -> Vec<Round> {
        // No node falls silent in a copy, and no `srun` goes away.
        let mut stage = self.clone();
        let silences = self.timers.iter().filter(|(_, timer)| matches!(timer, Timer::Node(_) | Timer::Lease(_)));
        silences.for_each(|timer| _ = stage.timers.remove(timer));
        let round = |round| {
            let (starts, drawn, ends) = Default::default();
            Rehearsal { copy: stage.clone(), lengths: &self.lengths, round, wanted, starts, drawn, ends, work: 0 }
                .play()
        };
        (0..ROUNDS).map(round).collect()
    }
}

impl Rehearsal<'_> {
    fn play(mut self) -> Round {
        let mut next = Some(self.copy.now);
        self.work = self.copy.nodes.iter().map(|node| node.tenants.len()).sum();
        if self.work + self.work_of_step(self.copy.now) <= MOST_WORK {
            self.take_over_tenants();
        }
        while let Some(time) = next.filter(|_| self.starts.len() < self.wanted.len()) {
            self.work += self.work_of_step(time);
            if self.work > MOST_WORK {
                return Round { starts: self.starts, broke_off: Some(time) };
            }
            self.step(time);
            next = self.next_event();
        }
        Round { starts: self.starts, broke_off: None }
    }

    fn take_over_tenants(&mut self) {
        for node in &self.copy.nodes.clone() {
            for job in node.tenants.iter().map(|tenant| &tenant.job) {
                match job.completing {
                    true => self.clear(&node.record.name, job.run()),
                    false => self.follow(job),
                }
            }
        }
    }

    /// Priorities and the like are brought up to date at the next event, and are no event themselves.
    fn next_event(&self) -> Option<Timestamp> {
        let timer = self.copy.timers.iter().find(|(_, timer)| match timer {
            Timer::Job(id) => self.copy.job(*id).is_some_and(|job| job.is_live()),
            other => matches!(other, Timer::Reservations | Timer::Rejudge),
        });
        timer.map(|&(time, _)| time).into_iter().chain(self.ends.first().map(|&(time, _)| time)).min()
    }

    fn work_of_step(&self, time: Timestamp) -> usize {
        let copy = &self.copy;
        let mut due = copy.timers.iter().take_while(|(at, _)| *at <= time);
        let shares = if due.any(|(_, timer)| *timer == Timer::Priorities) { copy.book().associations.len() } else { 0 };
        let bookings: usize = copy.plan.lines.iter().map(|line| line.booked as usize).sum();
        (bookings + 1) * (copy.nodes.len() + WORK_OF_A_BOOKING) + copy.queue.heads.len() + shares
    }

    fn step(&mut self, time: Timestamp) {
        self.copy.now = time;
        while let Some(&(_, run)) = self.ends.first().filter(|(end, _)| *end <= time) {
            self.ends.pop_first();
            // One that was suspended meanwhile gets another end when it goes on.
            let is_done = |job: &Job| job.state == JobState::Running && job.run_time(time) >= self.drawn[&run];
            if let Some(job) = self.copy.job(run.job).filter(|job| job.run() == run && is_done(job)).cloned() {
                self.copy.end(&job, JobState::Completed, |_| {});
            }
        }
        // Nodes clear a job at once, before any pass sees it completing.
        self.carry_out_effects();
        loop {
            self.copy.effects = self.copy.settle(time);
            if !self.carry_out_effects() {
                return;
            }
        }
    }

    /// Returns whether a node had something to report.
    fn carry_out_effects(&mut self) -> bool {
        let mut has_reported = false;
        for effect in std::mem::take(&mut self.copy.effects) {
            match effect {
                Effect::Write(Write::Job(job)) => self.follow(&job),
                Effect::Order { node, task: NodeTask::Terminate { run, .. } } => {
                    self.clear(&node, run);
                    has_reported = true;
                }
                _ => {}
            }
        }
        has_reported
    }

    fn clear(&mut self, node: &str, run: RunId) {
        let now = self.copy.now;
        self.copy.run_ended(node, run, ScriptEnd::bare(now, ScriptResult::Exited(Exit::Code(0))), now);
    }

    /// Gives a job that runs its end.
    fn follow(&mut self, job: &Job) {
        if job.state != JobState::Running {
            return;
        }
        let (now, task) = (self.copy.now, Task::first_of(job));
        if self.wanted.contains(&task) {
            self.starts.entry(task).or_insert(now);
            self.work += self.copy.nodes.len();
        }
        let so_far = job.run_time(now);
        let draw = || self.lengths.quantile(job, so_far, part_for(task, self.round));
        let left = *self.drawn.entry(job.run()).or_insert_with(draw) - so_far;
        self.ends.insert((now + left.max(Seconds(1)), job.run()));
    }
}

/// Over the rounds a job takes the middle of each fifth of its lengths, in an order of its own. So the rounds
/// differ as chance would have them, yet the same question always gets the same answer.
fn part_for(Task(job, task): Task, round: u32) -> f64 {
    const GOLDEN_RATIO: u32 = 0x9e37_79b9;
    let mixed = job.0.wrapping_mul(GOLDEN_RATIO).wrapping_add(task.unwrap_or(0)).wrapping_mul(GOLDEN_RATIO) >> 16;
    let (first, stride) = (mixed % ROUNDS, 1 + mixed / ROUNDS % (ROUNDS - 1));
    (f64::from((first + round * stride) % ROUNDS) + 0.5) / f64::from(ROUNDS)
}
