use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use prost::Message;
use std::fmt::Debug;

use super::*;
use crate::schema;
use crate::wire::{Malformed, Wire};

fn survives<W: Message + Default, T: Wire<W> + Clone + PartialEq + Debug>(value: T) {
    let bytes = value.clone().into_wire().encode_to_vec();
    assert_eq!(T::from_wire(W::decode(bytes.as_slice()).unwrap()), Ok(value));
}

fn launch() -> Order {
    let resources = ResourceRequest { tasks: Some(0), memory: Some(Memory::PerNode(Mib(0))), ..Default::default() };
    let request = JobRequest {
        nice: -5,
        comment: Some(String::new()),
        time_limit: Some(TimeLimit::Unlimited),
        mail: vec![MailEvent::TimeLimit90, MailEvent::InvalidDependency],
        resources: resources.into(),
        ..Default::default()
    };
    let tasks = ArrayTasks::Folded("1-99:7,200".parse().unwrap());
    let job = Job {
        request: request.into(),
        script: BlobId([9; 32]),
        array: Some(ArrayPart { id: JobId(4), tasks, throttle: Some(2), extent: Default::default() }),
        hold: Some(Hold::User),
        dependency: "afterok:1:2,singleton".parse().unwrap(),
        begin: Some(Timestamp::NEVER),
        ..Default::default()
    };
    let task = NodeTask::Launch { job: job.into(), script: b"\xff\0".into(), environment: "A=1\0".into() };
    Order { epoch: Epoch(u64::MAX), task }
}

#[test]
fn zeros_empty_texts_and_absent_values_stay_apart() {
    survives(launch());
    survives(Submission::default());
    survives(Query::Cluster);
    let changes = vec![JobChange::Nice(0), JobChange::Name(String::new()), JobChange::Mail { events: vec![] }];
    survives(Change::Jobs { filter: Default::default(), action: JobAction::Update { changes } });
    survives(Answer::Cluster(ClusterView { partitions: vec![PartitionView::default()], ..Default::default() }));
}

#[test]
fn what_the_model_cannot_hold_is_malformed() {
    let ranges = vec![schema::TaskRange { first: 5, last: 1, step: 0 }];
    assert_eq!(TaskSet::from_wire(schema::TaskSet { ranges }), Err(Malformed("TaskSet")));
    assert_eq!(BlobId::from_wire(vec![0; 31]), Err(Malformed("BlobId")));
    assert_eq!(JobState::from_wire(-1), Err(Malformed("JobState")));
    assert_eq!(Change::from_wire(schema::Change::default()), Err(Malformed("Change")));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_damaged_message_is_an_error_or_a_sound_value(place: prop::sample::Index, byte: u8) {
        let mut bytes = launch().into_wire().encode_to_vec();
        *place.get_mut(&mut bytes) = byte;
        if let Ok(Ok(order)) = schema::Order::decode(bytes.as_slice()).map(Order::from_wire) {
            survives(order);
        }
    }
}
