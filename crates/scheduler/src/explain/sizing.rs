//! The memory, time and CPUs that a job's history suggests.

use sluice_model::text::{duration, memory, plain};
use sluice_model::{
    Habit, Job, JobId, Memory, Mib, Outlook, Refusal, RefusalCode, Resource, Seconds, Sizing, Suggestion, TimeLimit,
};
use std::sync::Arc;

use super::Explainer;
use crate::limits::Against;
use crate::queue::{ClassKey, Spec};

/// What is asked for, as a percentage of the most that was used.
const MEMORY_MARGIN: u64 = 120;
const TIME_MARGIN: u64 = 150;
/// The same of a limit at which a run was killed. How much it lacked is unknown, and doubling finds out soon.
const AFTER_A_KILL: u64 = 200;
const CAPPED: &str = "; this job may ask for no more";

impl Explainer<'_> {
    /// For the latest run of the record with this id. Without history it has no suggestions.
    pub fn sizing_of(&self, id: JobId) -> Result<Sizing, Refusal> {
        let remembered = || self.past.runs(id).into_iter().rfind(|run| run.id == id).map(Arc::new);
        let job = self.scheduler.job(id).cloned().or_else(remembered);
        let job = job.filter(|job| self.scheduler.may_see_job(self.caller, job));
        let job = job.ok_or_else(|| RefusalCode::InvalidJobId.because(format!("there is no job {id}")))?;
        Ok(self.sizing(&job).unwrap_or_default())
    }

    pub(super) fn sizing(&self, job: &Job) -> Option<Sizing> {
        let habit = self.past.habit(job)?;
        let suggestions = [self.suggest_memory(job, habit), self.suggest_time(job, habit), suggest_cpus(job, habit)];
        let name = &job.request.name;
        let basis = match habit.runs {
            1 => format!("one \"{name}\" job"),
            runs => format!("the last {runs} \"{name}\" jobs"),
        };
        Some(Sizing { basis, suggestions: suggestions.into_iter().flatten().collect() })
    }

    fn suggest_memory(&self, job: &Job, habit: Habit) -> Option<Suggestion> {
        let peaked = habit.peak_memory.map(|peak| {
            (peak.times(MEMORY_MARGIN).0.div_ceil(100), format!("the peak on a node was {}", roughly(peak)))
        });
        let killed = habit
            .killed_at_memory
            .map(|limit| (limit.times(AFTER_A_KILL).0 / 100, format!("a run was killed at {}", memory::write(limit))));
        let (wanted, mut reason) = peaked.max(killed)?;
        let wanted = wanted.next_multiple_of(if wanted <= 2000 { 100 } else { 1024 });
        let shares = job.allocation.iter().flat_map(|given| &given.nodes);
        let had = shares.map(|share| share.memory.0).max();
        let had = had.unwrap_or(job.needs.tres.memory.0 / u64::from(job.needs.tres.nodes.max(1)));
        let amount = self.most_allowed(job, had, wanted, |key, amount| {
            Arc::make_mut(&mut key.resources).memory = Some(Memory::PerNode(Mib(amount)));
        });
        match job.request.resources.memory {
            Some(Memory::PerCpu(_)) => reason += "; in place of --mem-per-cpu",
            Some(Memory::PerGpu(_)) => reason += "; in place of --mem-per-gpu",
            _ => {}
        }
        if amount < wanted {
            reason += CAPPED;
        }
        let option =
            if amount.is_multiple_of(1024) { format!("--mem={}G", amount / 1024) } else { format!("--mem={amount}M") };
        Some(Suggestion { option, reason })
    }

    fn suggest_time(&self, job: &Job, habit: Habit) -> Option<Suggestion> {
        let (wanted, mut reason) = match habit.killed_at_time {
            Some(limit) => (limit.times(AFTER_A_KILL), format!("a run was stopped at {}", plain::length(limit))),
            None if habit.completed == 0 => return None,
            None => (habit.longest.times(TIME_MARGIN), format!("the longest took {}", plain::length(habit.longest))),
        };
        let wanted = wanted.0.div_ceil(100 * 60).max(1);
        let wanted = wanted.next_multiple_of(match wanted {
            0..=60 => 5,
            61..=720 => 30,
            _ => 60,
        });
        let minutes = self.most_allowed(job, job.needs.time_limit.planned().0 / 60, wanted, |key, minutes| {
            (key.time_limit, key.time_min) = (Some(TimeLimit::Minutes(minutes.try_into().unwrap_or(u32::MAX))), None);
        });
        if minutes < wanted {
            reason += CAPPED;
        }
        Some(Suggestion { option: format!("--time={}", duration::long(Seconds(minutes * 60))), reason })
    }

    /// `wanted`, or as much of it as the job's partition, limits and nodes would ever grant.
    fn most_allowed(&self, job: &Job, had: u64, wanted: u64, ask: impl Fn(&mut ClassKey, u64)) -> u64 {
        let scheduler = self.scheduler;
        let is_allowed = |amount| {
            job.partitions().iter().any(|partition| {
                let mut key = ClassKey::new(job, partition);
                ask(&mut key, amount);
                Spec::new(Arc::new(key), &scheduler.layout, scheduler.book()).is_ok_and(|spec| {
                    scheduler.barriers(&spec, &job.request).all(|barrier| barrier.outlook() != Outlook::Never)
                        && scheduler.limits_in_the_way(&spec, Against::Nothing).is_empty()
                })
            })
        };
        // Where not even what it had would be granted today, the obstacle is something else.
        if wanted <= had || had == 0 || is_allowed(wanted) || !is_allowed(had) {
            return wanted;
        }
        let (mut allowed, mut refused) = (had, wanted);
        while refused - allowed > 1 {
            let middle = allowed.midpoint(refused);
            if is_allowed(middle) { allowed = middle } else { refused = middle }
        }
        allowed
    }
}

/// A run that was killed early may not have come to its parallel part.
fn suggest_cpus(job: &Job, habit: Habit) -> Option<Suggestion> {
    let busy = habit.busy_cpus.filter(|_| habit.completed > 0 || habit.killed_at_time.is_some())?;
    let tasks = job.needs.tasks.max(1);
    let among = if tasks > 1 { format!(", for {tasks} tasks") } else { String::new() };
    let reason = format!("on average at most {} had work{among}", Resource::Cpu.amount(busy.into()));
    Some(Suggestion { option: format!("-c {}", busy.div_ceil(tasks)), reason })
}

/// `300M`, `41.23G`.
pub(super) fn roughly(amount: Mib) -> String {
    memory::write_in(amount, memory::Units::Rounded)
}
