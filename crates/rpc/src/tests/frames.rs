//! The local socket, as something other than today's `Client` uses it.

use proptest::prelude::*;
use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;

use super::*;
use crate::direct::Tag;
use crate::wire::Wire;

/// All that the daemon says to these bytes.
fn reply_to(daemon: &Daemon, bytes: &[u8], hang_up: bool) -> Vec<u8> {
    let (mut stream, mut reply) = (UnixStream::connect(&daemon.socket).unwrap(), Vec::new());
    stream.write_all(bytes).unwrap();
    if hang_up {
        stream.shutdown(Shutdown::Write).unwrap();
    }
    // It resets a connection that it has not read to the end.
    let _ = stream.read_to_end(&mut reply);
    reply
}

#[test]
fn a_command_that_speaks_grpc_is_served_too() {
    let pair = Pair::with(&key(1));
    for socket in [&pair.controller.socket, &pair.node.socket] {
        let submit =
            async { ControllerLink::local(socket.clone()).stub().submit(Submission::default().into_wire()).await };
        let submitted = Submitted::from_wire(pair.node.runtime.block_on(submit).unwrap().into_inner());
        assert_eq!(submitted.unwrap().job, JobId(7));
    }
}

#[test]
fn a_frame_that_is_too_long_is_refused_by_its_header() {
    let pair = Pair::with(&key(1));
    let reply = reply_to(&pair.node, &[Tag::Submit as u8, 0xff, 0xff, 0xff, 0x7f], false);
    assert_eq!(reply[0], Tag::Failure as u8);
    assert!(String::from_utf8_lossy(&reply).contains("too large"));
}

#[test]
fn a_submission_that_is_cut_short_is_not_carried_out() {
    let pair = Pair::with(&key(1));
    let submission = Submission { script: "#!/bin/sh".into(), ..Default::default() };
    let frame = crate::direct::frame(Tag::Submit, &submission.into_wire()).unwrap();
    for length in 1..frame.len() {
        assert_eq!(reply_to(&pair.node, &frame[..length], true)[0], Tag::Failure as u8, "{length}");
    }
    assert!(pair.service.submissions.lock().unwrap().is_empty());
    assert_eq!(reply_to(&pair.node, &frame, false)[0], Tag::Reply as u8);
}

#[test]
fn any_frame_gets_an_answer_and_the_daemon_goes_on() {
    let pair = Pair::with(&key(1));
    let seeded = ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() };
    proptest!(seeded, |(tag in 1..=6u8, body in proptest::collection::vec(any::<u8>(), 0..40))| {
        let frame = [&[tag][..], &(body.len() as u32).to_le_bytes(), &body].concat();
        let answer = Tag::from_repr(reply_to(&pair.node, &frame, false)[0]);
        prop_assert!(matches!(answer, Some(Tag::Reply | Tag::Failure)));
    });
    pair.node.client().ping().unwrap();
}
