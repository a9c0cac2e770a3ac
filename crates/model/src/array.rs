//! The task numbers of a job array.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

use crate::JobId;

/// The highest task number, whatever `MaxArraySize` says.
pub const MAX_TASK_ID: u32 = 4_000_000;

/// `first`, `first + step` and so on, up to and including `last`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskRange {
    pub first: u32,
    pub last: u32,
    pub step: u32,
}

impl TaskRange {
    fn len(self) -> u32 {
        (self.last - self.first) / self.step + 1
    }

    fn iter(self) -> impl Iterator<Item = u32> {
        (self.first..=self.last).step_by(self.step as usize)
    }

    fn is_sound(self) -> bool {
        self.step > 0
            && self.first <= self.last
            && self.last <= MAX_TASK_ID
            && (self.last - self.first).is_multiple_of(self.step)
    }
}

/// A set of task numbers, held as ascending ranges so that a million tasks cost no more than one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TaskSet(Vec<TaskRange>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a list of array tasks between 0 and {MAX_TASK_ID}")]
pub struct InvalidTasks;

impl TaskSet {
    pub fn single(task: u32) -> Self {
        TaskSet(vec![TaskRange { first: task, last: task, step: 1 }])
    }

    /// Takes ranges in any order, overlapping or not.
    pub fn from_ranges(mut ranges: Vec<TaskRange>) -> Result<Self, InvalidTasks> {
        if !ranges.iter().all(|range| range.is_sound()) {
            return Err(InvalidTasks);
        }
        ranges.sort_by_key(|range| range.first);
        if ranges.iter().tuple_windows().all(|(before, after)| before.last < after.first) {
            return Ok(TaskSet(ranges));
        }
        if ranges.iter().map(|range| u64::from(range.len())).sum::<u64>() > 2 * u64::from(MAX_TASK_ID) {
            return Err(InvalidTasks);
        }
        Ok(Self::from_ascending(ranges.into_iter().map(TaskRange::iter).kmerge().dedup()))
    }

    fn from_ascending(tasks: impl Iterator<Item = u32>) -> Self {
        let mut ranges: Vec<TaskRange> = Vec::new();
        for task in tasks {
            match ranges.last_mut() {
                Some(range) if range.first == range.last => (range.step, range.last) = (task - range.last, task),
                Some(range) if task - range.last == range.step => range.last = task,
                _ => ranges.push(TaskRange { first: task, last: task, step: 1 }),
            }
        }
        TaskSet(ranges)
    }

    pub fn ranges(&self) -> &[TaskRange] {
        &self.0
    }

    pub fn len(&self) -> u32 {
        self.0.iter().map(|range| range.len()).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn first(&self) -> Option<u32> {
        self.0.first().map(|range| range.first)
    }

    pub fn last(&self) -> Option<u32> {
        self.0.last().map(|range| range.last)
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        self.0.iter().flat_map(|range| range.iter())
    }

    pub fn contains(&self, task: u32) -> bool {
        let range = self.0.get(self.0.partition_point(|range| range.last < task));
        range.is_some_and(|range| task >= range.first && (task - range.first).is_multiple_of(range.step))
    }

    pub fn remove(&mut self, task: u32) {
        if self.contains(task) {
            let index = self.0.partition_point(|range| range.last < task);
            let range = self.0[index];
            let before = (task > range.first).then(|| TaskRange { last: task - range.step, ..range });
            let after = (task < range.last).then(|| TaskRange { first: task + range.step, ..range });
            self.0.splice(index..=index, before.into_iter().chain(after));
        }
    }

    pub fn intersection(&self, other: &TaskSet) -> TaskSet {
        let (small, large) = if self.len() <= other.len() { (self, other) } else { (other, self) };
        Self::from_ascending(small.iter().filter(|&task| large.contains(task)))
    }

    pub fn difference(&self, other: &TaskSet) -> TaskSet {
        Self::from_ascending(self.iter().filter(|&task| !other.contains(task)))
    }

    /// The distance between neighbours, if it is the same throughout.
    pub fn even_step(&self) -> Option<u32> {
        let within = self.0.iter().filter(|range| range.first < range.last).map(|range| range.step);
        let between = self.0.iter().tuple_windows().map(|(before, after)| after.first - before.last);
        within.chain(between).all_equal_value().ok()
    }
}

impl PartialEq for TaskSet {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 || self.iter().eq(other.iter())
    }
}

impl Eq for TaskSet {}

impl FromStr for TaskSet {
    type Err = InvalidTasks;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |text: &str| text.trim().parse::<u32>().map_err(|_| InvalidTasks);
        let range = |text: &str| {
            let (first, rest) = text.split_once('-').unwrap_or((text, text));
            let (last, step) = rest.split_once(':').unwrap_or((rest, "1"));
            let (first, last, step) = (number(first)?, number(last)?, number(step)?);
            let beyond = last.checked_sub(first).and_then(|span| span.checked_rem(step)).ok_or(InvalidTasks)?;
            Ok(TaskRange { first, last: last - beyond, step })
        };
        Self::from_ranges(text.split(',').map(range).try_collect()?)
    }
}

/// `1-3,7`, or `1-99:2` for a long and evenly spaced set.
/// With `{:#}` it has no step, which Slurm does not take in a job's id.
impl fmt::Display for TaskSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let (Some(first), Some(last), Some(step @ 2..)) = (self.first(), self.last(), self.even_step())
            && !f.alternate()
            && self.len() > 5
            && last - first > 10
        {
            return write!(f, "{first}-{last}:{step}");
        }
        let runs = self.0.iter().flat_map(|range| {
            let whole = range.step == 1;
            let starts = range.iter().take(if whole { 1 } else { usize::MAX });
            starts.map(move |first| (first, if whole { range.last } else { first }))
        });
        let runs = runs.coalesce(|a, b| if a.1 + 1 == b.0 { Ok((a.0, b.1)) } else { Err((a, b)) });
        let written = runs.format_with(",", |(first, last), write| match first == last {
            true => write(&first),
            false => write(&format_args!("{first}-{last}")),
        });
        written.fmt(f)
    }
}

/// What `--array` asks for: `1-100:2%10`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArrayRequest {
    pub tasks: TaskSet,
    /// How many tasks may run at once.
    pub throttle: Option<u32>,
}

impl FromStr for ArrayRequest {
    type Err = InvalidTasks;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (tasks, throttle) = text.split_once('%').unwrap_or((text, "0"));
        let tasks = tasks.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(tasks);
        let throttle: u32 = throttle.trim().parse().map_err(|_| InvalidTasks)?;
        Ok(ArrayRequest { tasks: tasks.parse()?, throttle: (throttle > 0).then_some(throttle) })
    }
}

/// The whole array as it was submitted, for the `SLURM_ARRAY_TASK_*` variables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArrayExtent {
    pub count: u32,
    pub min: u32,
    pub max: u32,
    pub step: u32,
}

/// The part of an array that one job record stands for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArrayPart {
    /// The id that `sbatch` printed. The record with that id holds the tasks that have no record of
    /// their own yet, and becomes the last of them.
    pub id: JobId,
    pub tasks: ArrayTasks,
    pub throttle: Option<u32>,
    pub extent: ArrayExtent,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ArrayTasks {
    /// A task with a record of its own: `7_3`.
    One(u32),
    /// Tasks that never started and still share a record: `7_[4-9]`.
    Folded(TaskSet),
}

impl ArrayTasks {
    pub fn count(&self) -> u32 {
        match self {
            ArrayTasks::One(_) => 1,
            ArrayTasks::Folded(tasks) => tasks.len(),
        }
    }

    pub fn to_set(&self) -> TaskSet {
        match self {
            ArrayTasks::One(task) => TaskSet::single(*task),
            ArrayTasks::Folded(tasks) => tasks.clone(),
        }
    }

    /// Those of these tasks that are among `wanted`, if any are.
    pub fn among(&self, wanted: &TaskSet) -> Option<ArrayTasks> {
        match self {
            ArrayTasks::One(task) => wanted.contains(*task).then_some(ArrayTasks::One(*task)),
            ArrayTasks::Folded(tasks) => {
                Some(tasks.intersection(wanted)).filter(|both| !both.is_empty()).map(ArrayTasks::Folded)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Dependency, JobRef};
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use std::collections::BTreeSet;

    /// A list as people type it, and the tasks that it stands for.
    fn typed() -> impl Strategy<Value = (String, BTreeSet<u32>)> {
        prop::collection::vec((0..60u32, 0..40u32, 1..5u32), 1..5).prop_map(|ranges| {
            let text = ranges.iter().map(|(first, span, step)| format!("{first}-{}:{step}", first + span)).join(",");
            (
                text,
                ranges.iter().flat_map(|&(first, span, step)| (first..=first + span).step_by(step as usize)).collect(),
            )
        })
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn ranges_behave_as_a_set((text, mut tasks) in typed(), (other_text, others) in typed(), gone in 0..100u32) {
            let (mut set, other): (TaskSet, TaskSet) = (text.parse().unwrap(), other_text.parse().unwrap());
            prop_assert_eq!(&set.to_string().parse::<TaskSet>().unwrap(), &set);
            prop_assert!(set.intersection(&other).iter().eq(tasks.intersection(&others).copied()));
            prop_assert!(set.difference(&other).iter().eq(tasks.difference(&others).copied()));
            set.remove(gone);
            tasks.remove(&gone);
            prop_assert!(set.iter().eq(tasks.iter().copied()));
            prop_assert_eq!(set.len() as usize, tasks.len());
        }

        #[test]
        fn what_is_read_can_be_written_and_read_again(text in "(after(ok|any)?:|singleton|[0-9]{1,11}|[-,:%_+?*\\[\\]é]){0,8}") {
            if let Ok(dependency) = text.parse::<Dependency>() {
                prop_assert_eq!(dependency.to_string().parse::<Dependency>().map(|again| again.conditions), Ok(dependency.conditions));
            }
            if let Ok(job) = text.parse::<JobRef>() {
                prop_assert_eq!(job.to_string().parse(), Ok(job));
            }
            if let Ok(array) = text.parse::<ArrayRequest>() {
                prop_assert!(array.tasks.last().is_some_and(|last| last <= MAX_TASK_ID));
            }
        }
    }
}
