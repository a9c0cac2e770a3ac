//! One user's many calls. `conformance/checks/floods` has those that take a second user.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::{thread, time::Duration};

use super::*;
use crate::allowance::{Allowances, LIST_BYTES, QUERIES, Weight};
use crate::direct::{Tag, frame};
use crate::identity::vouch;
use crate::wire::Wire;

fn ask(daemon: &Daemon, query: Query) -> UnixStream {
    let mut connection = crate::socket::connect_blocking(&daemon.socket, Duration::from_secs(600)).unwrap();
    connection.write_all(&frame(Tag::Query, &query.into_wire()).unwrap()).unwrap();
    connection
}

fn await_open_queries(pair: &Pair, count: usize) {
    while pair.service.open_queries.lock().unwrap().len() < count {
        thread::sleep(Duration::from_millis(1));
    }
    assert_eq!(pair.service.open_queries.lock().unwrap().len(), count);
}

#[test]
fn a_users_queries_take_turns_and_hold_up_no_watch_no_change_and_no_other_user() {
    let pair = Pair::with(&key(1));
    let _waiting: Vec<_> = (0..QUERIES + 5).map(|_| ask(&pair.node, Query::Shares)).collect();
    await_open_queries(&pair, QUERIES);
    pair.node.client().change(Change::Reconfigure).unwrap();
    let other = Identity { uid: Uid(4242), user: "other".into(), ..Default::default() };
    pair.node.runtime.block_on(async { pair.link.stub().query(vouch(other, Query::Ping.into_wire())).await.unwrap() });
    let _watch = ask(&pair.node, Query::Watch { lease: Lease { job: JobId(1), step: None }, keep: true });
    await_open_queries(&pair, QUERIES + 1);
    pair.service.open_queries.lock().unwrap().clear();
    await_open_queries(&pair, 5);
}

#[test]
fn hanging_up_ends_no_turn_while_the_work_goes_on() {
    let pair = Pair::with(&key(1));
    let callers: Vec<_> = (0..QUERIES).map(|_| ask(&pair.controller, Query::Shares)).collect();
    await_open_queries(&pair, QUERIES);
    for mut caller in callers {
        caller.shutdown(std::net::Shutdown::Write).unwrap();
        assert_eq!(caller.read(&mut [0]).unwrap(), 0);
    }
    let _next = ask(&pair.controller, Query::Shares);
    pair.controller.client().change(Change::Reconfigure).unwrap();
    await_open_queries(&pair, QUERIES);
    assert!(pair.service.open_queries.lock().unwrap().drain(..).all(|work| !work.is_closed()));
    await_open_queries(&pair, 1);
}

#[test]
fn what_one_user_has_taken_is_not_missing_for_another_and_comes_back() {
    let allowances = Allowances::with_connections(1);
    let take_all = |user| {
        let allowance = allowances.of(Uid(user));
        [allowance.connection(), allowance.room_now_for(Weight::of_lists(LIST_BYTES)), allowance.grpc_bytes(LIST_BYTES)]
    };
    let are_granted = |user| take_all(user).map(|share| share.is_ok());
    let taken = take_all(1);
    assert_eq!([are_granted(1), are_granted(2)], [[false; 3], [true; 3]]);
    drop(taken);
    assert_eq!(are_granted(1), [true; 3]);
}

#[test]
fn ranges_of_tasks_that_overlap_are_not_merged_for_a_caller() {
    let range = crate::schema::TaskRange { first: 0, last: 3_000_000, step: 1 };
    let read = |count| TaskSet::from_wire(crate::schema::TaskSet { ranges: vec![range; count] }).is_ok();
    assert_eq!([read(1), read(2)], [true, false]);
}
