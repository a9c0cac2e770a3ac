//! Where one user stands on one cluster, in terms that every scheduler shares.

use itertools::Itertools;
use std::cmp::Reverse;
use std::iter::Sum;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    Slurm,
    Sluice,
    GridEngine,
}

impl System {
    pub fn name(self) -> &'static str {
        match self {
            System::Slurm => "Slurm",
            System::Sluice => "sluice",
            System::GridEngine => "Grid Engine",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Phase {
    Running,
    #[value(alias = "waiting")]
    Pending,
    Other,
}

#[derive(Debug)]
pub struct Standing {
    pub system: System,
    pub jobs: Vec<Entry>,
    /// Or why the cluster does not say.
    pub room: Result<Room, String>,
}

/// A job, or some tasks of an array that fare alike.
#[derive(Debug, PartialEq, Eq)]
pub struct Entry {
    pub id: String,
    pub tasks: Option<Tasks>,
    pub phase: Phase,
    /// The cause for one that waits, and else its state.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Room {
    pub nodes: u64,
    pub free_nodes: u64,
    /// Grid Engine tells only how many are free.
    pub gpus: Option<u64>,
    pub free_gpus: u64,
}

impl Sum for Room {
    fn sum<I: Iterator<Item = Room>>(rooms: I) -> Room {
        rooms.fold(Room { gpus: Some(0), ..Room::default() }, |a, b| Room {
            nodes: a.nodes + b.nodes,
            free_nodes: a.free_nodes + b.free_nodes,
            gpus: a.gpus.zip(b.gpus).map(|(a, b)| a + b),
            free_gpus: a.free_gpus + b.free_gpus,
        })
    }
}

impl Entry {
    fn count(&self) -> u64 {
        self.tasks.as_ref().map_or(1, Tasks::count)
    }
}

impl Standing {
    fn entries(&self, phase: Phase) -> impl Iterator<Item = &Entry> {
        self.jobs.iter().filter(move |entry| entry.phase == phase)
    }

    pub fn count(&self, phase: Phase) -> u64 {
        self.entries(phase).map(Entry::count).sum()
    }

    /// The commonest first.
    pub fn details(&self, phase: Phase) -> Vec<(&str, u64)> {
        let counts = self.entries(phase).map(|entry| (&*entry.detail, entry.count())).into_grouping_map().sum();
        counts.into_iter().sorted_by_key(|&(detail, count)| (Reverse(count), detail)).collect()
    }

    /// As the cluster's own commands take them.
    pub fn ids(&self, phase: Phase) -> impl Iterator<Item = String> {
        let joint = if self.system == System::GridEngine { '.' } else { '_' };
        self.entries(phase).flat_map(move |Entry { id, tasks, .. }| {
            let each = tasks.iter().flat_map(Tasks::iter).map(move |task| format!("{id}{joint}{task}"));
            tasks.is_none().then(|| id.clone()).into_iter().chain(each)
        })
    }
}

/// `4,5,8-20:3`, as the first, last and step of each range. Grid Engine's numbers go beyond those of a `TaskSet`.
#[derive(Debug, PartialEq, Eq)]
pub struct Tasks(Vec<[u32; 3]>);

impl Tasks {
    fn count(&self) -> u64 {
        self.0.iter().map(|[first, last, step]| u64::from((last - first) / step) + 1).sum()
    }

    fn iter(&self) -> impl Iterator<Item = u32> {
        self.0.iter().flat_map(|&[first, last, step]| (first..=last).step_by(step as usize))
    }
}

impl FromStr for Tasks {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let range = |text: &str| {
            let (first, rest) = text.split_once('-').unwrap_or((text, text));
            let (last, step) = rest.split_once(':').unwrap_or((rest, "1"));
            let [first, last, step] = [first, last, step].map(|number| number.parse::<u32>().ok());
            Some([first?, last?, step?]).filter(|[first, last, step]| first <= last && *step > 0)
        };
        text.split(',').map(range).collect::<Option<_>>().map(Tasks).ok_or(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn an_array_counts_as_many_tasks_as_it_lists(text in "([0-9]{1,3}[-,:]){0,5}[0-9]{1,3}") {
            if let Ok(tasks) = text.parse::<Tasks>() {
                prop_assert_eq!(tasks.count(), tasks.iter().count() as u64);
            }
        }
    }

    #[test]
    fn a_list_that_was_cut_short_is_not_counted() {
        assert_eq!("4,5,8-20:3,20260101-20260131".parse::<Tasks>().unwrap().count(), 2 + 5 + 31);
        for bad in ["1,3,5...", "", "9-1", "1-9:0"] {
            assert_eq!(bad.parse::<Tasks>(), Err(()), "{bad}");
        }
    }
}
