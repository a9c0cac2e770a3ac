//! The largest smaller request that would start.

use itertools::Itertools;
use sluice_model::text::{duration, memory, plain};
use sluice_model::{Gres, Habit, JobChange, Memory, Mib, NodeRange, Resource, Seconds, TimeLimit};

use super::trial::Effect;
use super::{Adviser, Edit, Offer, edit};
use crate::explain::Dialect;
use crate::placement::largest;

/// A gap must be this much longer than the limit that is advised, so that it is still there once the command is typed.
const SPARE_MINUTES: u64 = 2;
/// Round values: each step, up to where it is used.
const MINUTES: [(u64, u64); 5] = [(1, 5), (5, 120), (15, 360), (60, 4320), (1440, 525_600)];
const MEBIBYTES: [(u64, u64); 4] = [(100, 1000), (1024, 32 << 10), (4 << 10, 256 << 10), (32 << 10, 32 << 20)];
const COUNTS: [(u64, u64); 3] = [(1, 64), (8, 1024), (256, 1 << 17)];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dial {
    Time,
    Memory,
    CpusPerTask,
    Tasks,
    Gpus,
    Nodes,
}

/// A dial, with the values below the job's own that are worth offering, ascending.
type Ladder = (Dial, Vec<u64>);

impl Adviser<'_> {
    pub fn shrinking_offers(&self) -> Vec<Offer> {
        let dials = [Dial::Time, Dial::Memory, Dial::CpusPerTask, Dial::Tasks, Dial::Gpus, Dial::Nodes];
        let ladders = dials.into_iter().filter_map(|dial| Some((dial, self.ladder(dial)?))).collect_vec();
        let goal = if self.is_barred() { Effect::Waits } else { Effect::Starts };
        let singly =
            ladders.iter().filter_map(|ladder| self.turn_down(std::slice::from_ref(ladder), goal)).collect_vec();
        let blamed = ladders.into_iter().filter(|(dial, _)| !self.figures(*dial).is_empty()).collect_vec();
        let together = (singly.is_empty() && blamed.len() > 1).then(|| self.turn_down(&blamed, goal)).flatten();
        let habit = self.explainer.past.habit(self.job);
        singly.into_iter().chain(together).map(|settings| self.offer(&settings, habit)).collect()
    }

    /// From the bottom of every ladder, each dial in turn goes as high as it can.
    fn turn_down(&self, ladders: &[Ladder], goal: Effect) -> Option<Vec<(Dial, u64)>> {
        let mut settings = ladders.iter().map(|(dial, values)| (*dial, values[0])).collect_vec();
        self.reaches(&settings, goal).then_some(())?;
        for (position, (_, values)) in ladders.iter().enumerate() {
            let with = |rung: u64| {
                let mut tried = settings.clone();
                tried[position].1 = values[rung as usize];
                tried
            };
            settings = with(largest(0, values.len() as u64 - 1, |rung| self.reaches(&with(rung), goal)));
        }
        Some(settings)
    }

    fn reaches(&self, settings: &[(Dial, u64)], goal: Effect) -> bool {
        let effect = |settings: &[(Dial, u64)]| self.effect_of(&self.offer(settings, None));
        if goal != Effect::Starts || settings.iter().all(|(dial, _)| *dial != Dial::Time) {
            return effect(settings) <= goal;
        }
        let longer = settings
            .iter()
            .map(|&(dial, value)| (dial, if dial == Dial::Time { value + SPARE_MINUTES } else { value }));
        match effect(&longer.collect_vec()) {
            Effect::Starts => true,
            Effect::Waits => false,
            Effect::StaysBarred | Effect::Fails => effect(settings) == Effect::Starts,
        }
    }

    fn ladder(&self, dial: Dial) -> Option<Vec<u64>> {
        let (wants, needs) = (&self.job.request.resources, &self.job.needs);
        let (own, steps): (u64, &[_]) = match dial {
            Dial::Time => (needs.time_limit.planned().0 / 60, &MINUTES),
            Dial::Memory => (needs.tres.memory.0 / self.memory_parts(), &MEBIBYTES),
            Dial::CpusPerTask => (wants.cpus_per_task?.into(), &COUNTS),
            // Only an administrator may change how many tasks go on a node, and Slurm would go on allotting those.
            Dial::Tasks if wants.tasks_per_node.is_some() && self.explainer.dialect != Dialect::Sluice => return None,
            Dial::Tasks => (wants.tasks?.into(), &COUNTS),
            Dial::Gpus => (self.gpus()?.count, &COUNTS),
            Dial::Nodes => (wants.nodes?.min.into(), &COUNTS),
        };
        // So little would not be the same job any more, unless nothing else can run at all.
        let floor = match dial {
            _ if self.is_barred() => 1,
            Dial::Time => (own / 4).min(5),
            _ => own / 8,
        };
        let starts = [0].into_iter().chain(steps.iter().map(|&(_, until)| until));
        let round = steps
            .iter()
            .zip(starts)
            .flat_map(|(&(step, until), from)| (from / step + 1..=until / step).map(move |times| times * step));
        let values = round
            .chain(self.figures(dial))
            .filter(|value| (floor.max(1)..own).contains(value))
            .sorted()
            .dedup()
            .collect_vec();
        (!values.is_empty()).then_some(values)
    }

    /// The job's memory is this many times what it asks for each node or CPU.
    fn memory_parts(&self) -> u64 {
        let (tres, by_cpu) =
            (&self.job.needs.tres, matches!(self.job.request.resources.memory, Some(Memory::PerCpu(_))));
        if by_cpu { tres.cpus } else { tres.nodes }.max(1).into()
    }

    /// What the causes leave of the dial's resource, in the dial's unit.
    fn figures(&self, dial: Dial) -> Vec<u64> {
        let needs = &self.job.needs;
        let figure = |cause: &sluice_model::Cause| {
            let parts = match (dial, cause.resource.as_ref()?) {
                (Dial::Time, Resource::Time) => 60,
                (Dial::Memory, Resource::Memory) => self.memory_parts(),
                (Dial::CpusPerTask, Resource::Cpu) => needs.tasks.max(1).into(),
                (Dial::Tasks, Resource::Cpu) => needs.cpus_per_task.max(1).into(),
                (Dial::Gpus, Resource::Gres { .. }) | (Dial::Nodes, Resource::Node) => 1,
                _ => return None,
            };
            Some([cause.limit? / parts, cause.limit?.saturating_sub(cause.used.unwrap_or(0)) / parts])
        };
        // A gap before a reservation is no round number, and shrinks while the user reads.
        let causes = self.answer.causes.iter().filter(|cause| cause.kind != sluice_model::CauseKind::Reservation);
        causes.filter_map(figure).flatten().collect()
    }

    fn offer(&self, settings: &[(Dial, u64)], habit: Option<Habit>) -> Offer {
        let mut edits = settings.iter().flat_map(|&(dial, value)| self.edits(dial, value)).collect_vec();
        if let Some(last) = edits.last_mut() {
            last.words = [last.words.clone()].into_iter().chain(self.totals_for_slurm(settings)).join(" ");
        }
        let asks = settings.iter().map(|&(dial, value)| self.describe(dial, value)).join(" and ");
        let warnings = settings.iter().filter_map(|&(dial, value)| self.too_little(dial, value, habit?));
        self.update(edits, [format!("asks for {asks}")].into_iter().chain(warnings).join("; "))
    }

    fn edits(&self, dial: Dial, value: u64) -> Vec<Edit> {
        let count = u32::try_from(value).unwrap_or(u32::MAX);
        vec![match dial {
            Dial::Time => {
                let limit = TimeLimit::Minutes(count);
                edit(JobChange::TimeLimit(limit), "TimeLimit", "--time", duration::long_limit(limit))
            }
            Dial::Memory => {
                let (memory, key, option) = match self.job.request.resources.memory {
                    Some(Memory::PerCpu(_)) => (Memory::PerCpu(Mib(value)), "MinMemoryCPU", "--mem-per-cpu"),
                    _ => (Memory::PerNode(Mib(value)), "MinMemoryNode", "--mem"),
                };
                Edit {
                    option: Some(format!("{option}={}", memory::write(Mib(value)))),
                    ..edit(JobChange::Memory(memory), key, "", value)
                }
            }
            Dial::CpusPerTask => edit(JobChange::CpusPerTask(count), "CPUsPerTask", "--cpus-per-task", count),
            Dial::Tasks => edit(JobChange::Tasks(count), "NumTasks", "--ntasks", count),
            Dial::Gpus => {
                return Vec::from_iter(
                    self.gpus().and_then(|gpus| self.edit_gpus(Gres { count: value, ..gpus.clone() })),
                );
            }
            Dial::Nodes => {
                let nodes = edit(JobChange::Nodes(NodeRange { min: count, max: count }), "NumNodes", "--nodes", count);
                // To Slurm 22.05 a single number is only the least.
                let most = if self.explainer.dialect == Dialect::Sluice { String::new() } else { format!("-{count}") };
                Edit { words: nodes.words.clone() + &most, ..nodes }
            }
        }]
    }

    /// Slurm keeps the totals that it worked out at submission, unless they are given anew.
    fn totals_for_slurm(&self, settings: &[(Dial, u64)]) -> Vec<String> {
        let (wants, needs) = (&self.job.request.resources, &self.job.needs);
        let set = |wanted: Dial| settings.iter().find(|(dial, _)| *dial == wanted).map(|&(_, value)| value);
        let (cpus, tasks, nodes) = (set(Dial::CpusPerTask), set(Dial::Tasks), set(Dial::Nodes));
        if self.explainer.dialect == Dialect::Sluice || cpus.or(tasks).or(nodes).is_none() {
            return Vec::new();
        }
        let on_a_node = u64::from(wants.tasks_per_node.unwrap_or(1));
        let by_nodes = nodes.filter(|_| wants.tasks.is_none()).map(|nodes| nodes * on_a_node);
        let all =
            tasks.or(by_nodes).unwrap_or(needs.tasks.max(1).into()) * cpus.unwrap_or(needs.cpus_per_task.max(1).into());
        let memory = match needs.memory {
            Some(Memory::PerCpu(each)) if set(Dial::Memory).is_none() && self.is_short_of_memory() => Some(each.0),
            _ => None,
        };
        let totals = [
            ("NumTasks", by_nodes),
            ("NumCPUs", Some(all)),
            ("MinCPUsNode", cpus.map(|cpus| cpus * on_a_node)),
            ("MinMemoryCPU", memory),
        ];
        totals.into_iter().filter_map(|(key, value)| Some(format!("{key}={}", value?))).collect()
    }

    fn is_short_of_memory(&self) -> bool {
        self.answer.causes.iter().any(|cause| matches!(cause.resource, Some(Resource::Memory | Resource::Billing)))
    }

    fn describe(&self, dial: Dial, value: u64) -> String {
        match dial {
            Dial::Time => plain::length(Seconds(value * 60)),
            Dial::Memory if matches!(self.job.request.resources.memory, Some(Memory::PerCpu(_))) => {
                format!("{} for each CPU", Resource::Memory.amount(value))
            }
            Dial::Memory => Resource::Memory.amount(value),
            Dial::CpusPerTask if self.job.needs.tasks > 1 => format!("{} for each task", Resource::Cpu.amount(value)),
            Dial::CpusPerTask => Resource::Cpu.amount(value),
            Dial::Tasks => plain::count(value as usize, "task"),
            Dial::Gpus => plain::count(value as usize, "GPU"),
            Dial::Nodes => Resource::Node.amount(value),
        }
    }

    fn too_little(&self, dial: Dial, value: u64, habit: Habit) -> Option<String> {
        let needs = &self.job.needs;
        let needed = match dial {
            Dial::Time if habit.killed_at_time >= Some(Seconds(value * 60)) => {
                format!("was stopped at {}", plain::length(habit.killed_at_time?))
            }
            Dial::Time if habit.longest > Seconds(value * 60) => format!("took {}", plain::length(habit.longest)),
            Dial::Memory => {
                let on_node = value * self.memory_parts() / u64::from(needs.tres.nodes.max(1));
                let killed =
                    habit.killed_at_memory.filter(|limit| limit.0 >= on_node).map(|limit| ("was killed", limit));
                let (how, amount) =
                    killed.or(habit.peak_memory.filter(|peak| peak.0 > on_node).map(|peak| ("peaked", peak)))?;
                format!("{how} at {}", Resource::Memory.amount(amount.0))
            }
            Dial::CpusPerTask => {
                let busy = habit.busy_cpus.map(u64::from).filter(|&busy| busy > value * u64::from(needs.tasks))?;
                format!("kept {} busy", Resource::Cpu.amount(busy))
            }
            _ => return None,
        };
        Some(format!("but an earlier run {needed}"))
    }
}
