use std::{ops::ControlFlow, thread, time::Duration};

use super::*;
use crate::ClientError;

#[test]
fn the_largest_submission_arrives_whole_with_a_fresh_key() {
    let pair = Pair::with(&key(1));
    let script = vec![0xff; MAX_SCRIPT_BYTES].into();
    let sent = Submission { script, environment: vec![0; MAX_ENVIRONMENT_BYTES].into(), ..Default::default() };
    for client in pair.clients() {
        assert_eq!(client.submit(sent.clone()).unwrap().job, JobId(7));
    }
    let received = pair.service.submissions.lock().unwrap();
    assert_ne!(received[0].1.key, received[1].1.key);
    assert!(received.iter().all(|(_, got)| got.script == sent.script && got.environment == sent.environment));
}

#[test]
fn an_oversized_message_is_an_error() {
    let pair = Pair::with(&key(1));
    let sent = Submission { script: vec![0; 17 << 20].into(), ..Default::default() };
    assert!(
        matches!(pair.controller.client().submit(sent), Err(ClientError::Failed(why)) if why.contains("too large"))
    );
    assert!(pair.service.submissions.lock().unwrap().is_empty());
}

#[test]
fn answers_come_in_order_and_refusals_keep_their_detail() {
    let pair = Pair::with(&key(1));
    for client in pair.clients() {
        let ids: Vec<_> = client.jobs(JobFilter::default(), false).unwrap().iter().map(|job| job.id.0).collect();
        assert_eq!(ids, [1, 2, 3]);
        assert_eq!(client.jobs(JobFilter::default(), true), Err(crate::wire::Malformed("JobTable").into()));
        assert_eq!(client.script(JobId(1)), Err(Refusal::from(RefusalCode::AccessDenied).into()));
        let refusal = client.change(Change::DeletePartition("größe".into()));
        assert_eq!(refusal, Err(RefusalCode::InvalidPartition.because("größe").into()));
        let refusal = client.change(Change::DeletePartition("€".repeat(1 << 20)));
        assert!(matches!(refusal, Err(ClientError::Refused(cut)) if cut.detail.starts_with("€€")));
        let ending = client.history(HistoryFilter::default(), |_| ControlFlow::Continue(()));
        assert_eq!(ending, Err(Refusal::from(RefusalCode::NotSaved).into()));
        assert_eq!(client.history(HistoryFilter::default(), |_| ControlFlow::Break(())), Ok(()));
    }
}

#[test]
fn without_a_controller_both_sockets_say_unreachable() {
    let pair = Pair::with(&key(1));
    let clients = pair.clients();
    assert!(clients.iter().all(|client| client.ping().is_ok()));
    drop(pair.controller);
    for client in clients.iter().cycle().take(4) {
        assert!(matches!(client.ping(), Err(ClientError::Unreachable(_))), "{:?}", client.ping());
    }
}

#[test]
fn after_a_crash_a_submission_is_repeated_with_its_key_and_a_change_is_not() {
    let folder = TempDir::new().unwrap();
    let (before, after) = (Arc::new(Recorder { stuck: true, ..Default::default() }), Arc::<Recorder>::default());
    let crashing = Daemon::controller(&folder, &before);
    let client = crashing.client();
    thread::scope(|scope| {
        let submitting = scope.spawn(|| client.submit(Submission::default()));
        let changing = scope.spawn(|| client.change(Change::Reconfigure));
        while before.submissions.lock().unwrap().is_empty() || before.changes.lock().unwrap().is_empty() {
            thread::sleep(Duration::from_millis(1));
        }
        drop(crashing);
        let _restarted = Daemon::controller(&folder, &after);
        assert_eq!(submitting.join().unwrap().unwrap().job, JobId(7));
        assert!(matches!(changing.join().unwrap(), Err(ClientError::Unreachable(_))));
    });
    assert_eq!(*before.submissions.lock().unwrap(), *after.submissions.lock().unwrap());
    assert!(after.changes.lock().unwrap().is_empty());
}

#[test]
fn a_link_carries_both_ways_until_the_controller_drops_it() {
    let pair = Pair::with(&key(1));
    for link in [pair.link.clone(), ControllerLink::local(pair.controller.socket.clone())] {
        pair.node.runtime.block_on(async {
            let (reports, mut orders) = link.attach().await.unwrap();
            let run = RunId { job: JobId(9), attempt: Attempt(2) };
            let hello =
                Report::Hello { node: "n1".into(), facts: Default::default(), runs: vec![run], steps: Vec::new() };
            reports.send(hello).await.unwrap();
            assert_eq!(orders.recv().await, Some(Order { epoch: Epoch(3), task: NodeTask::Forget(run) }));
            reports.send(Report::Heartbeat(NodeVitals::default())).await.unwrap();
            assert_eq!(orders.recv().await, None);
        });
    }
}

#[test]
fn a_stale_socket_is_replaced_and_a_live_one_or_a_file_is_not() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("daemon.sock");
    drop(std::os::unix::net::UnixListener::bind(&path).unwrap());
    let live = LocalSocket::bind(&path).unwrap();
    assert_eq!(LocalSocket::bind(&path).unwrap_err().kind(), std::io::ErrorKind::AddrInUse);
    drop(live);
    std::fs::write(&path, "precious").unwrap();
    assert!(LocalSocket::bind(&path).is_err());
    assert_eq!(std::fs::read(&path).unwrap(), b"precious");
}
