use sluice_model::config::Config;
use sluice_model::{Allocation, GresGrant, Job, JobId, Mib, NodeShare};
use std::sync::Arc;

use crate::checker::Checker;
use crate::{Fault, Promise, Tally, play};

#[test]
fn the_promises_hold_under_every_fault() {
    let mut total = Tally::default();
    for seed in 0..40 {
        total += play(seed, &Fault::of_seed(seed)).unwrap_or_else(|breach| panic!("seed {seed}: {breach:?}"));
    }
    assert!(total.faults.keys().copied().eq(Fault::survivable()), "{total:?}");
    assert!(total.acknowledged > 500 && total.scripts_run > 500 && total.steps_run > 100, "{total:?}");
}

#[test]
fn no_job_starts_again_because_of_the_controller_or_a_clock() {
    let harmless: Vec<_> = Fault::survivable().filter(|fault| !fault.can_cost_an_attempt()).collect();
    for seed in 0..10 {
        play(seed, &harmless).unwrap_or_else(|breach| panic!("seed {seed}: {breach:?}"));
    }
}

#[test]
fn a_seed_plays_out_the_same_each_time() {
    assert_eq!(play(4, &Fault::of_seed(4)), play(4, &Fault::of_seed(4)));
}

#[test]
fn the_checker_notices_what_nothing_survives() {
    let cases = [
        (&[Fault::ForgetfulDisk, Fault::ControllerCrash][..], Promise::NothingIsLost),
        (&[Fault::UnnoticedWipe], Promise::NothingRunsTwice),
        (&[Fault::EndlessPartition], Promise::EverythingFinishes),
    ];
    for (faults, promise) in cases {
        assert!((0..200).any(|seed| play(seed, faults).is_err_and(|breach| breach.promise == promise)), "{faults:?}");
    }
}

#[test]
fn the_checker_notices_hardware_that_is_used_twice() {
    let nodes = Config::from_text(crate::world::CLUSTER).unwrap().nodes;
    let job = |id, cpu, gpu, memory| {
        let gres = vec![GresGrant { indices: vec![gpu], ..GresGrant::default() }];
        let share =
            NodeShare { node: "n1".into(), cpu_ids: vec![cpu], gres, memory: Mib(memory), ..NodeShare::default() };
        let allocation = Allocation { nodes: vec![share], ..Allocation::default() };
        Job { id: JobId(id), allocation: Some(Arc::new(allocation)), ..Job::default() }
    };
    let breaches = [(1, 1, 3000), (0, 1, 3000), (1, 0, 3000), (1, 1, 3001)].map(|(cpu, gpu, memory)| {
        let mut checker = Checker::new(&nodes, &[]);
        checker.began(&job(1, 0, 0, 3000), "n1", true);
        checker.began(&job(2, cpu, gpu, memory), "n1", true);
        checker.breach.map(|breach| breach.promise)
    });
    let twice = Some(Promise::NothingIsAllocatedTwice);
    assert_eq!(breaches, [None, twice, twice, twice]);
}
