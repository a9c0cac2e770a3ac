use bstr::{BString, ByteSlice};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::wire::Version;
use super::*;
use crate::mpi::world::tests::world;
use sluice_model::ToHub;

const INIT_TWO: &str = "cmd=init pmi_version=2 pmi_subversion=0\n";

fn read(stream: &[u8]) -> Vec<Message> {
    let mut reader = Reader::new(stream);
    std::iter::from_fn(|| reader.request()).collect()
}

/// In version 2 if it ends in a semicolon.
fn request(text: &str) -> Message {
    let stream = if text.ends_with(';') { format!("{INIT_TWO}{:<6}{text}", text.len()) } else { format!("{text}\n") };
    read(stream.as_bytes()).pop().unwrap()
}

/// Each reply after its task's place, without its length or line end.
fn replies(actions: Vec<Action>) -> Vec<String> {
    let show = |action| match action {
        Action::Reply { place, reply } => {
            let skip = if reply.version == Version::Two { 6 } else { 0 };
            format!("{place} {}", reply.encode()[skip..].trim_ascii_end().as_bstr())
        }
        Action::Tell(message) => format!("{message:?}"),
    };
    actions.into_iter().map(show).collect()
}

fn ask(server: &mut Server, place: usize, text: &str) -> Vec<String> {
    replies(server.request(place, request(text)))
}

fn payload(mut actions: Vec<Action>) -> BString {
    match actions.pop() {
        Some(Action::Tell(ToHub::Gather { payload, .. })) => payload,
        other => panic!("{other:?} is no barrier"),
    }
}

#[test]
fn a_value_is_seen_on_every_node_after_the_barrier_and_not_before() {
    let [mut first, mut second] = [0, 1].map(|here| Server::new(world(&[&[0, 1], &[2]], here)));
    assert_eq!(ask(&mut second, 0, "cmd=put kvsname=7.0 key=a value=b=c"), ["0 cmd=put_result rc=0"]);
    assert_eq!(ask(&mut second, 0, "cmd=get kvsname=7.0 key=a"), ["0 cmd=get_result rc=1"]);
    assert_eq!(ask(&mut first, 1, "cmd=barrier_in"), [""; 0]);
    assert_eq!(ask(&mut first, 1, "cmd=barrier_in"), ["1 cmd=barrier_out rc=1"]);
    let payloads = [&mut first, &mut second].map(|server| payload(server.request(0, request("cmd=kvs-fence;"))));
    let released = replies(first.hear(FromHub::Gathered { ranks: Vec::new(), payloads: payloads.into() }));
    assert_eq!(released, ["1 cmd=barrier_out rc=0", "0 cmd=kvs-fence-response;rc=0;"]);
    assert_eq!(ask(&mut first, 1, "cmd=get kvsname=7.0 key=a"), ["1 cmd=get_result rc=0 value=b=c"]);
}

#[test]
fn a_task_that_waits_for_a_node_value_gets_it_when_it_is_put() {
    let mut server = Server::new(world(&[&[0, 1]], 0));
    assert_eq!(ask(&mut server, 1, "cmd=info-getnodeattr;thrid=9;key=a;wait=TRUE;"), [""; 0]);
    assert_eq!(
        ask(&mut server, 0, "cmd=info-putnodeattr;key=a;value=x;;y;"),
        [
            "0 cmd=info-putnodeattr-response;rc=0;",
            "1 cmd=info-getnodeattr-response;thrid=9;rc=0;found=TRUE;value=x;;y;"
        ]
    );
}

#[test]
fn spawning_and_unknown_requests_fail_rather_than_hang() {
    let mut server = Server::new(world(&[&[0]], 0));
    let spawn = |part| format!("mcmd=spawn\ntotspawns=2\nspawnssofar={part}\narg1=a b\nendcmd");
    assert_eq!(ask(&mut server, 0, &spawn(1)), [""; 0]);
    assert_eq!(ask(&mut server, 0, &spawn(2)), ["0 cmd=spawn_result rc=1"]);
    assert_eq!(ask(&mut server, 0, "cmd=job-connect;jobid=8;"), ["0 cmd=job-connect-response;rc=1;"]);
    assert_eq!(ask(&mut server, 0, "cmd=init pmi_version=3"), ["0 cmd=response_to_init rc=1"]);
}

#[test]
fn a_request_that_is_too_long_ends_the_conversation() {
    let long = "x".repeat(70_000);
    assert_eq!(read(format!("cmd=put value={long}\ncmd=finalize\n").as_bytes()), []);
    assert_eq!(read(format!("{INIT_TWO}70000 {long}").as_bytes()).len(), 1);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn version_two_carries_any_value(fields in prop::collection::vec(("[a-z-]{1,5}", "[a; =\n\u{e9}]{0,8}"), 0..4)) {
        let empty = Message { version: Version::Two, fields: Vec::new() };
        let message = fields.iter().fold(empty, |message, (key, value)| message.with(key, value));
        prop_assert_eq!(read(&[INIT_TWO.as_bytes(), &message.encode()].concat()).pop(), Some(message));
    }

    #[test]
    fn any_stream_gets_answers_only_for_the_task_that_sent_it(
        stream in "(m?cmd=|init|put|ring|get|barrier_in|abort|pmi_version=2|key=|endcmd|\n| |;|12    |\u{e9}){0,30}"
    ) {
        let mut server = Server::new(world(&[&[0, 1]], 0));
        for action in read(stream.as_bytes()).into_iter().flat_map(|request| server.request(1, request)) {
            let is_expected = matches!(action, Action::Reply { place: 1, .. } | Action::Tell(ToHub::Abort { .. }));
            prop_assert!(is_expected, "{action:?}");
        }
    }
}
