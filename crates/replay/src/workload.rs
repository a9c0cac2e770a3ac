//! What the users of a shared GPU cluster submit, made up from a seed. It knows nothing of the scheduler.

use fastrand::Rng;
use sluice_model::{Seconds, TimeLimit};
use std::f64::consts::TAU;

use crate::Fate;

const MINUTE: f64 = 60.0;
pub const HOUR: f64 = 3600.0;
pub const DAY: f64 = 86_400.0;

/// With the weight of each.
const SIZES_IN_GPUS: [(u32, f64); 6] = [(1, 55.0), (2, 18.0), (4, 14.0), (8, 10.0), (16, 2.5), (32, 0.5)];
/// People ask for round numbers. The last is the most that they may.
const LIMITS_IN_HOURS: [u32; 7] = [1, 2, 4, 8, 12, 24, 48];
const PROJECTS_OF_A_USER: [&str; 3] = ["train", "finetune", "evaluate"];

pub struct Workload {
    pub seed: u64,
    pub users: u32,
    pub days: u32,
    /// How many GPUs the jobs would keep busy on average.
    pub busy_gpus: f64,
    /// What the cluster allows one job.
    pub most_gpus: u32,
    pub longest: TimeLimit,
}

/// One call of `sbatch`.
#[derive(Clone)]
pub struct Order {
    /// From the beginning of the workload.
    pub at: Seconds,
    pub user: u32,
    pub name: String,
    pub gpus: u32,
    pub limit: TimeLimit,
    /// It waits for the end of the order before it.
    pub follows: bool,
    /// More than one make an array.
    pub tasks: Vec<Fate>,
}

/// What a user works on for some days or weeks.
struct Project {
    name: String,
    gpus: u32,
    median_length: f64,
    /// Of the logarithm of its jobs' lengths.
    deviation: f64,
    limit: TimeLimit,
}

impl Workload {
    /// In order of time.
    pub fn orders(&self) -> Vec<Order> {
        let mut rng = Rng::with_seed(self.seed);
        // A few users submit most of the jobs.
        let users: Vec<_> = (0..self.users).map(|user| (user, 1.0 / f64::from(user + 3))).collect();
        let (mut orders, mut gpu_seconds) = (Vec::new(), 0.0);
        while gpu_seconds < self.busy_gpus * f64::from(self.days) * DAY {
            let (at, user) = (self.moment(&mut rng), weighted(&mut rng, &users));
            let project = self.project(user, rng.usize(..PROJECTS_OF_A_USER.len()), at);
            let sitting = project.sitting(&mut rng, user, Seconds(at as u64));
            gpu_seconds += sitting.iter().map(Order::gpu_seconds).sum::<f64>();
            orders.extend(sitting);
        }
        orders.sort_by_key(|order| order.at);
        orders
    }

    /// Most often on a weekday's afternoon.
    fn moment(&self, rng: &mut Rng) -> f64 {
        loop {
            let at = rng.f64() * f64::from(self.days) * DAY;
            let by_hour = 0.6 + 0.4 * (TAU * (at - 15.0 * HOUR) / DAY).cos();
            let by_day = if (at / DAY) as u32 % 7 < 5 { 1.0 } else { 0.5 };
            if rng.f64() < by_hour * by_day {
                return at;
            }
        }
    }

    /// Every 5 to 30 days another project takes the place of each.
    fn project(&self, user: u32, place: usize, at: f64) -> Project {
        let mut rng = Rng::with_seed(self.seed).fork_for(user.into());
        let names_nothing = rng.f64() < 0.25;
        let mut rng = rng.fork_for(place as u64);
        let generation = (at / (log_uniform(&mut rng, 5.0, 30.0) * DAY) + rng.f64()) as u64;
        let mut rng = rng.fork_for(generation);
        let median_length = log_uniform(&mut rng, 10.0 * MINUTE, 16.0 * HOUR);
        let asked = if rng.f64() < 0.2 { f64::INFINITY } else { median_length * log_uniform(&mut rng, 1.3, 6.0) };
        let enough = LIMITS_IN_HOURS.into_iter().find(|&hours| f64::from(hours) * HOUR >= asked);
        let hours = enough.unwrap_or(LIMITS_IN_HOURS[LIMITS_IN_HOURS.len() - 1]);
        Project {
            // The name outlives the project, so for a while history misleads.
            name: if names_nothing { "job.sh" } else { PROJECTS_OF_A_USER[place] }.into(),
            gpus: weighted(&mut rng, &SIZES_IN_GPUS).min(self.most_gpus),
            median_length,
            deviation: 0.2 + 0.8 * rng.f64(),
            limit: TimeLimit::Minutes(60 * hours).min(self.longest.max(TimeLimit::Minutes(1))),
        }
    }
}

impl Project {
    /// One job, a chain, or a sweep.
    fn sitting(&self, rng: &mut Rng, user: u32, at: Seconds) -> Vec<Order> {
        // The code and the data change between sittings.
        let median = self.median_length * log_normal(rng, 0.4);
        let (count, is_chain) = match rng.f64() {
            0.75.. if self.gpus <= 2 => (rng.usize(2..=12), false),
            ..0.1 => (rng.usize(2..=3), true),
            _ => (1, false),
        };
        let fates: Vec<_> = (0..count).map(|_| self.fate(rng, median)).collect();
        let order = |(position, tasks): (usize, &[Fate])| Order {
            at,
            user,
            name: self.name.clone(),
            gpus: self.gpus,
            limit: self.limit,
            follows: is_chain && position > 0,
            tasks: tasks.to_vec(),
        };
        let is_array = !is_chain && rng.bool();
        fates.chunks(if is_array { count } else { 1 }).enumerate().map(order).collect()
    }

    fn fate(&self, rng: &mut Rng, median: f64) -> Fate {
        let whole = median * log_normal(rng, self.deviation);
        let (needs, succeeds) = match rng.f64() {
            ..0.15 => (log_uniform(rng, 10.0, 20.0 * MINUTE).min(whole), false),
            // It crashes, or is cancelled, somewhere along the way.
            0.9.. => (whole * rng.f64(), false),
            _ => (whole, true),
        };
        Fate { needs: Seconds(needs.ceil().max(1.0) as u64), succeeds }
    }
}

impl Order {
    fn gpu_seconds(&self) -> f64 {
        let lengths = self.tasks.iter().map(|fate| fate.needs.min(self.limit.planned()));
        lengths.sum::<Seconds>().times(self.gpus).0 as f64
    }
}

trait ForkFor {
    /// Another stream for each `key`, and the same one each time.
    fn fork_for(&mut self, key: u64) -> Rng;
}

impl ForkFor for Rng {
    fn fork_for(&mut self, key: u64) -> Rng {
        Rng::with_seed(self.u64(..) ^ Rng::with_seed(key).u64(..))
    }
}

pub(crate) fn weighted(rng: &mut Rng, choices: &[(u32, f64)]) -> u32 {
    let mut left = rng.f64() * choices.iter().map(|(_, weight)| weight).sum::<f64>();
    let chosen = choices.iter().find(|(_, weight)| {
        left -= weight;
        left <= 0.0
    });
    chosen.unwrap_or(&choices[0]).0
}

fn log_uniform(rng: &mut Rng, least: f64, most: f64) -> f64 {
    least * (most / least).powf(rng.f64())
}

/// Its median is 1.
fn log_normal(rng: &mut Rng, deviation: f64) -> f64 {
    let normal = (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos();
    (deviation * normal).exp()
}
