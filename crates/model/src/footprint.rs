//! What one run used, script and steps together.

use itertools::Itertools;
use std::collections::BTreeMap;

use crate::{Job, JobKind, JobState, Mib, NodeShare, ScriptEnd, ScriptResult, Seconds, Step, Timestamp, Usage};

const MICROS: u64 = 1_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    pub elapsed: Seconds,
    /// Those that it was given.
    pub cpus: u32,
    pub cpu_micros: u64,
    /// On the fullest node. Page cache is never counted.
    pub peak_memory_bytes: u64,
    /// The peaks of all nodes together.
    pub total_memory_bytes: u64,
    /// The limit at which one of its processes was killed.
    pub killed_at_memory: Option<Mib>,
    /// Those that it was given.
    pub gpus: u64,
    /// The mean over its GPUs and its whole time, where the driver gave one.
    pub gpu_percent: Option<u32>,
    /// Of all the GPUs of its fullest node.
    pub peak_gpu_memory_bytes: Option<u64>,
}

/// The script, or a step's tasks on one node.
struct Part<'a> {
    from: Timestamp,
    until: Timestamp,
    /// Its own memory limit. Zero sets none.
    memory: Mib,
    end: &'a ScriptEnd,
}

impl Footprint {
    /// Absent unless the run has ended and a node has measured some of it.
    pub fn of<'a>(job: &'a Job, steps: impl IntoIterator<Item = &'a Step>) -> Option<Footprint> {
        let (given, started, ended) = (job.allocation.as_ref()?, job.started?, job.ended?);
        let script = job.script_end.as_deref().filter(|_| job.request.kind == JobKind::Batch).zip(given.nodes.first());
        let script = script.map(|(end, share)| (share, started, end));
        let of_steps = steps.into_iter().flat_map(|step| {
            step.nodes.iter().filter_map(|node| Some((&node.share, step.started, node.end.as_ref()?)))
        });
        let mut nodes: BTreeMap<&str, Vec<Part>> = BTreeMap::new();
        for (share, from, end) in script.into_iter().chain(of_steps) {
            if matches!(end.result, ScriptResult::Exited(_)) {
                let part = Part { from, until: end.at.max(from), memory: share.memory, end };
                nodes.entry(&share.node).or_default().push(part);
            }
        }
        let limits: BTreeMap<&str, Mib> = given.nodes.iter().map(|share| (&*share.node, share.memory)).collect();
        let limit = |node: &str| limits.get(node).copied().unwrap_or_default();
        let peaks = nodes.iter().map(|(node, parts)| peak_memory(parts, limit(node))).collect_vec();
        let kills = nodes.iter().flat_map(|(node, parts)| {
            let killed = parts.iter().filter(|part| part.end.oom_kills > 0);
            killed.map(|part| if part.memory > Mib(0) { part.memory } else { limit(node) })
        });
        let parts = || nodes.values().flatten();
        let gpus = given.nodes.iter().map(NodeShare::gpus).sum();
        let gpu_work = parts().filter_map(|part| {
            Some(part.until.since(part.from).0.max(1).saturating_mul(part.end.usage.gpu_percent?.into()))
        });
        let gpu_time = ended.since(started).0.max(1).saturating_mul(gpus);
        let gpu_memory = |usage: &Usage| usage.peak_gpu_memory_bytes;
        Some(Footprint {
            elapsed: job.run_time(ended),
            cpus: given.tres.cpus,
            cpu_micros: parts()
                .flat_map(|part| [part.end.usage.user_micros, part.end.usage.system_micros])
                .fold(0, u64::saturating_add),
            peak_memory_bytes: peaks.iter().copied().max()?,
            total_memory_bytes: peaks.iter().copied().fold(0, u64::saturating_add),
            killed_at_memory: kills
                .max()
                .or_else(|| limits.values().copied().max().filter(|_| job.state == JobState::OutOfMemory))
                .filter(|&limit| limit > Mib(0)),
            gpus,
            gpu_percent: gpu_work
                .reduce(u64::saturating_add)
                .and_then(|work| Some(work.checked_div(gpu_time)?.min(100) as u32)),
            peak_gpu_memory_bytes: nodes.values().filter_map(|parts| most_at_once(parts, gpu_memory)).max(),
        })
    }

    pub fn cpu_time(&self) -> Seconds {
        Seconds(self.cpu_micros.saturating_add(MICROS / 2) / MICROS)
    }

    pub fn peak_memory(&self) -> Mib {
        Mib(self.peak_memory_bytes.div_ceil(1 << 20))
    }

    /// On average, rounded up. A tenth of a CPU more is overhead, and no reason to ask for another.
    pub fn busy_cpus(&self) -> u32 {
        // Its start and end are known to the second only.
        let micros_per_second = self.cpu_micros / (self.elapsed.0 + 1);
        micros_per_second.saturating_sub(MICROS / 10).div_ceil(MICROS).min(self.cpus.into()).max(1) as u32
    }
}

/// Parts that overlap need not have peaked together, so their sum is not believed beyond the job's limit.
fn peak_memory(parts: &[Part], limit: Mib) -> u64 {
    let together = most_at_once(parts, |usage| Some(usage.peak_memory_bytes)).unwrap_or(0);
    let alone = parts.iter().map(|part| part.end.usage.peak_memory_bytes).max().unwrap_or(0);
    if limit == Mib(0) { together } else { together.min(limit.0.saturating_mul(1 << 20)).max(alone) }
}

/// The largest sum over parts that ran at the same time. Within a second, what ends is gone before the next begins.
fn most_at_once(parts: &[Part], figure: impl Fn(&Usage) -> Option<u64>) -> Option<u64> {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    enum Edge {
        Ends,
        BeginsAndEnds,
        Begins,
    }
    let edges = parts.iter().filter_map(|part| Some((part, figure(&part.end.usage)?))).flat_map(|(part, amount)| {
        match part.from == part.until {
            true => vec![(part.from, Edge::BeginsAndEnds, amount)],
            false => vec![(part.from, Edge::Begins, amount), (part.until, Edge::Ends, amount)],
        }
    });
    let levels = edges.sorted().scan(0_u64, |held, (_, edge, amount)| {
        match edge {
            Edge::Ends => *held = held.saturating_sub(amount),
            Edge::BeginsAndEnds => return Some(held.saturating_add(amount)),
            Edge::Begins => *held = held.saturating_add(amount),
        }
        Some(*held)
    });
    levels.max()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Allocation, Exit, GresGrant, StepShare, Tres};
    use std::sync::Arc;

    fn end(at: i64, usage: Usage) -> Option<ScriptEnd> {
        Some(ScriptEnd { usage, ..ScriptEnd::bare(Timestamp(at), ScriptResult::Exited(Exit::Code(0))) })
    }

    fn memory(mib: u64) -> Usage {
        Usage { peak_memory_bytes: mib << 20, ..Usage::default() }
    }

    fn share(node: &str) -> NodeShare {
        let gres = vec![GresGrant { name: crate::GPU.into(), count: 1, ..GresGrant::default() }];
        NodeShare { node: node.into(), memory: Mib(1000), gres, ..NodeShare::default() }
    }

    /// 100 seconds on two nodes.
    fn job(script: Usage) -> Job {
        let tres = Tres { cpus: 8, ..Tres::default() };
        let allocation = Allocation { nodes: vec![share("a"), share("b")], tres, ..Allocation::default() };
        Job {
            state: JobState::Completed,
            started: Some(Timestamp(0)),
            ended: Some(Timestamp(100)),
            allocation: Some(Arc::new(allocation)),
            script_end: end(100, script).map(Box::new),
            ..Job::default()
        }
    }

    fn step(node: &str, from: i64, until: i64, usage: Usage) -> Step {
        let part = StepShare { share: share(node), end: end(until, usage), ..StepShare::default() };
        Step { started: Timestamp(from), nodes: vec![part], ..Step::default() }
    }

    #[test]
    fn memory_adds_up_only_on_one_node_at_one_time() {
        let peaks = |steps: &[(&str, i64, i64, u64)]| {
            let steps =
                steps.iter().map(|&(node, from, until, mib)| step(node, from, until, memory(mib))).collect_vec();
            let used = Footprint::of(&job(memory(10)), &steps).unwrap();
            (used.peak_memory().0, used.total_memory_bytes >> 20)
        };
        assert_eq!(peaks(&[]), (10, 10));
        assert_eq!(peaks(&[("a", 0, 50, 300), ("a", 50, 50, 350), ("a", 50, 90, 200)]), (360, 360));
        assert_eq!(peaks(&[("a", 0, 51, 300), ("a", 50, 90, 200)]), (510, 510));
        assert_eq!(peaks(&[("a", 0, 90, 300), ("b", 0, 90, 400)]), (400, 710));
        assert_eq!(peaks(&[("a", 0, 90, 800), ("a", 0, 90, 800)]), (1000, 1000));
        assert_eq!(peaks(&[("b", 0, 90, 1500)]), (1500, 1510));
    }

    #[test]
    fn gpu_use_is_a_mean_over_all_gpus_and_the_whole_run() {
        let busy = Usage { gpu_percent: Some(80), peak_gpu_memory_bytes: Some(7), ..Usage::default() };
        let used = Footprint::of(&job(Usage::default()), &[step("b", 0, 50, busy)]).unwrap();
        assert_eq!((used.gpus, used.gpu_percent, used.peak_gpu_memory_bytes), (2, Some(20), Some(7)));
        let unmeasured = Footprint::of(&job(Usage::default()), []).unwrap();
        assert_eq!((unmeasured.gpu_percent, unmeasured.peak_gpu_memory_bytes), (None, None));
    }

    #[test]
    fn a_little_overhead_is_not_another_cpu() {
        let busy = |seconds: u64| {
            Footprint::of(&job(Usage { user_micros: seconds * MICROS, ..Usage::default() }), []).unwrap().busy_cpus()
        };
        assert_eq!([0, 105, 130, 395, 2000].map(busy), [1, 1, 2, 4, 8]);
    }

    #[test]
    fn a_run_that_no_node_measured_has_none() {
        let lost = Some(ScriptEnd::bare(Timestamp(100), ScriptResult::Lost));
        assert_eq!(Footprint::of(&Job { script_end: lost.map(Box::new), ..job(memory(10)) }, []), None);
        assert_eq!(Footprint::of(&Job::default(), []), None);
    }
}
