//! What earlier runs say that a job needs.

use sluice_model::*;

use crate::harness::{Cluster, minutes};

const NODE: &str = "NodeName=n1 CPUs=16 RealMemory=200000\nPartitionName=all Nodes=ALL Default=YES MaxTime=360";

impl Cluster {
    /// The job runs for so many minutes, and ends with `status` unless its time is up. 137 is a kill for memory.
    pub fn spend(&mut self, id: JobId, length: u64, memory: u64, cpus: u64, status: u32) {
        self.wait(minutes(length) - Seconds(1));
        self.now = self.now + Seconds(1);
        let usage =
            Usage { peak_memory_bytes: memory << 20, user_micros: cpus * length * 60_000_000, ..Usage::default() };
        let end = ScriptEnd::bare(self.now, ScriptResult::Exited(Exit::Code(status)));
        // The time limit strikes first, and the node's own report comes before it is asked for one.
        self.silent.push("n1".into());
        self.settle();
        self.silent.clear();
        self.core.run_ended(
            "n1",
            self.job(id).run(),
            ScriptEnd { usage, oom_kills: (status == 137).into(), ..end },
            self.now,
        );
        self.settle();
    }

    fn train(&mut self, options: &str, length: u64, memory: u64, cpus: u64, status: u32) -> JobId {
        let job = self.submit(&format!("-J train {options}"));
        self.spend(job, length, memory, cpus, status);
        job
    }

    pub fn habit(&self) -> Option<Habit> {
        Habit::of(self.records.values().filter_map(|job| Some((&**job, Footprint::of(job, [])?))))
    }

    fn suggested(&self, job: JobId) -> Vec<String> {
        let sizing = self.ask(1001, self.habit(), |explainer| explainer.sizing_of(job).unwrap());
        sizing.suggestions.into_iter().map(|suggestion| suggestion.option).collect()
    }
}

#[test]
fn the_largest_run_sets_the_request_and_a_failed_one_does_not_count() {
    let mut cluster = Cluster::new(NODE);
    let failed = cluster.train("-c 16 --mem 131072 -t 300", 1, 10, 0, 1);
    assert_eq!((cluster.habit(), cluster.suggested(failed)), (None, vec![]));
    cluster.train("-c 16 --mem 131072 -t 300", 100, 41 * 1024, 3, 0);
    let last = cluster.train("-c 16 --mem 131072 -t 300", 20, 30_000, 4, 0);
    assert_eq!(cluster.habit().unwrap().runs, 2);
    assert_eq!(cluster.suggested(last), ["--mem=50G", "--time=02:30:00", "-c 4"]);
}

#[test]
fn cpus_are_suggested_for_each_task() {
    let mut cluster = Cluster::new(NODE);
    let job = cluster.train("-n 4 -c 4 --mem 1000", 2, 50, 7, 0);
    assert_eq!(cluster.suggested(job), ["--mem=100M", "--time=00:05:00", "-c 2"]);
}

#[test]
fn a_kill_for_memory_shows_a_need_above_the_limit_until_a_run_shows_the_peak() {
    let mut cluster = Cluster::new(NODE);
    let killed = cluster.train("--mem 4096", 1, 900, 1, 137);
    let habit = cluster.habit().unwrap();
    assert_eq!((habit.killed_at_memory, habit.peak_memory), (Some(Mib(4096)), None));
    assert_eq!(cluster.suggested(killed), ["--mem=8G"]);

    let again = cluster.submit("-J train --mem 4096 -H");
    let answer = cluster.ask(1001, Some(habit), |explainer| explainer.explain(&again.into()).unwrap().remove(0));
    assert!(answer.notes.iter().any(|note| note.contains("was killed at 4G")), "{answer:?}");

    let enough = cluster.train("--mem 8192", 10, 5000, 1, 0);
    assert_eq!(cluster.suggested(enough)[0], "--mem=6G");
}

#[test]
fn a_time_out_shows_a_need_above_the_limit() {
    let mut cluster = Cluster::new(NODE);
    let job = cluster.train("-t 60", 60, 50, 1, 143);
    assert_eq!(cluster.job(job).state, JobState::Timeout);
    assert_eq!(cluster.suggested(job)[1], "--time=02:00:00");
}

#[test]
fn nothing_is_suggested_that_could_never_run() {
    let mut cluster = Cluster::new(NODE);
    cluster.train("-t 300", 300, 50, 1, 143);
    let job = cluster.train("-t 300 --mem 150000", 1, 150_000, 1, 137);
    assert_eq!(cluster.suggested(job)[..2], ["--mem=200000M", "--time=06:00:00"]);
}

#[test]
fn a_private_job_is_sized_for_its_owner_alone() {
    let mut cluster = Cluster::new(&format!("PrivateData=jobs\n{NODE}"));
    let job = cluster.train("", 1, 50, 1, 0);
    let is_answered = |uid| cluster.ask(uid, cluster.habit(), |explainer| explainer.sizing_of(job).is_ok());
    assert_eq!([1001, 1002].map(is_answered), [true, false]);
}
