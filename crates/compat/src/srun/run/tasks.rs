//! What has become of each task, and how `srun` words that.

use itertools::Itertools;
use sluice_model::{Exit, Step};
use std::collections::BTreeMap;
use std::sync::Arc;

use super::Ending;
use crate::failure::Message;
use crate::wording::{job::signal_text, node::index_list};

pub const SUCCESS: Ending = Ending { exit: Exit::Code(0), out_of_memory: false };

pub struct Tasks {
    step: Arc<Step>,
    ended: BTreeMap<u32, Ending>,
    /// Ends that are kept back briefly, so that tasks which fail alike share a line.
    untold: Vec<(usize, Ending, Vec<u32>)>,
}

impl Tasks {
    pub fn new(step: Arc<Step>) -> Tasks {
        Tasks { step, ended: BTreeMap::new(), untold: Vec::new() }
    }

    pub fn running_on(&self, node: usize) -> Vec<u32> {
        self.step.nodes[node].ranks.iter().copied().filter(|rank| !self.ended.contains_key(rank)).collect()
    }

    pub fn all_ended(&self) -> bool {
        self.ended.len() >= self.step.tasks() as usize
    }

    pub fn end(&mut self, node: usize, ranks: Vec<u32>, ending: Ending) {
        self.ended.extend(ranks.iter().map(|&rank| (rank, ending)));
        match self.untold.iter_mut().find(|(other, alike, _)| (*other, *alike) == (node, ending)) {
            Some((.., others)) => others.extend(ranks),
            None if ranks.is_empty() => {}
            None => self.untold.push((node, ending, ranks)),
        }
    }

    /// A line for each group of tasks that has failed since the last call; if `verbose`, for the others too.
    pub fn news(&mut self, verbose: bool) -> Vec<Message> {
        let word = |(node, ending, ranks): (usize, Ending, Vec<u32>)| {
            let who = format!("{}: {}", self.step.nodes[node].share.node, named(&ranks));
            Some(match ending.exit {
                _ if ending.out_of_memory => Message::Error(format!("{who}: Out Of Memory")),
                Exit::Code(0) => verbose.then(|| Message::Info(format!("{who}: Completed")))?,
                Exit::Code(code) => Message::Error(format!("{who}: Exited with exit code {code}")),
                Exit::Signal(signal) => Message::Error(format!("{who}: {}", signal_text(signal.0))),
            })
        };
        self.untold.drain(..).filter_map(word).collect()
    }

    /// What Ctrl-C shows.
    pub fn report(&self) -> Vec<String> {
        let state = |rank: &u32| match self.ended.get(rank) {
            None => (0, "running"),
            Some(&SUCCESS) => (2, "exited"),
            Some(_) => (1, "exited abnormally"),
        };
        let groups = (0..self.step.tasks()).into_group_map_by(state).into_iter().sorted();
        groups.map(|((_, state), ranks)| format!("StepId={} {}: {state}", self.step.id, named(&ranks))).collect()
    }

    /// The highest signal that killed a task, or else the highest status.
    pub fn ending(&self) -> Ending {
        let weight = |exit: &Exit| match *exit {
            Exit::Code(code) => (false, i64::from(code)),
            Exit::Signal(signal) => (true, signal.0.into()),
        };
        Ending {
            exit: self.ended.values().map(|ending| ending.exit).max_by_key(weight).unwrap_or(SUCCESS.exit),
            out_of_memory: self.ended.values().any(|ending| ending.out_of_memory),
        }
    }
}

fn named(ranks: &[u32]) -> String {
    format!("{} {}", if ranks.len() == 1 { "task" } else { "tasks" }, index_list(ranks))
}

#[cfg(test)]
mod tests {
    use super::*;
    use sluice_model::{NodeShare, Signal, StepId, StepRef, StepShare};

    #[test]
    fn tasks_that_fail_alike_share_a_line_and_a_signal_outranks_a_status() {
        let share = NodeShare { node: "n1".into(), tasks: 6, ..Default::default() };
        let nodes = vec![StepShare { share, ranks: (0..6).collect(), ..Default::default() }];
        let id = StepRef { step: StepId::Numbered(2), ..Default::default() };
        let mut tasks = Tasks::new(Arc::new(Step { id, nodes, ..Default::default() }));
        for (rank, exit) in [(1, Exit::Code(3)), (2, Exit::Signal(Signal(15))), (0, Exit::Code(3)), (4, Exit::Code(0))]
        {
            tasks.end(0, vec![rank], Ending { exit, out_of_memory: false });
        }
        let lines = ["n1: tasks 0-1: Exited with exit code 3", "n1: task 2: Terminated"];
        assert_eq!(tasks.news(false), lines.map(|line| Message::Error(line.into())));
        let states = ["tasks 3,5: running", "tasks 0-2: exited abnormally", "task 4: exited"];
        assert_eq!(tasks.report(), states.map(|state| format!("StepId=0.2 {state}")));
        assert_eq!(tasks.ending().status(), 143);
    }
}
