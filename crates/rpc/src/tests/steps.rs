//! `srun`'s end and a keeper's, with a daemon between them.

use std::os::unix::net::UnixListener;
use std::thread::{self, JoinHandle};
use tokio::net::UnixStream;

use super::*;
use crate::{Attachments, ClientError, NodeLink, NodeService, StepDoor, StepEvent, serve_steps_local, serve_steps_tls};

const RUN: RunId = RunId { job: JobId(7), attempt: Attempt(0) };
const STEP: Option<StepId> = Some(StepId::Numbered(0));
const OWNER: Uid = Uid(1000);

/// Believes whatever ticket it is shown, so that only the checks before it are tested.
struct Trusting(PathBuf);

impl NodeService for Trusting {
    async fn keeper(&self, _: StepRef, _: Uid) -> Result<UnixStream, Refusal> {
        UnixStream::connect(&self.0).await.map_err(|error| RefusalCode::AlreadyDone.because(error))
    }

    async fn copy(&self, _: RunId, _: Uid, mut parts: mpsc::Receiver<CopyPart>) -> Result<(), Refusal> {
        (parts.recv().await == Some(CopyPart::End)).then_some(()).ok_or(RefusalCode::NotSaved.into())
    }

    async fn usage(&self, _: RunId, _: Uid) -> Result<NodeUsage, Refusal> {
        Ok(NodeUsage::default())
    }
}

fn access(address: NodeAddress, ticket: Ticket) -> Access {
    let nodes = vec![NodeContact { name: "n1".into(), address }];
    Access { nodes, certificate: key(1).certificate(), ticket, ..Default::default() }
}

fn node_daemon(folder: &TempDir) -> Daemon {
    let daemon = Daemon::new(folder.path().join("steps.sock"));
    let service = Arc::new(Trusting(folder.path().join("keeper.sock")));
    daemon.runtime.spawn(serve_steps_local(LocalSocket::bind(&daemon.socket).unwrap(), key(1), service));
    daemon
}

fn local_access(daemon: &Daemon) -> Access {
    access(NodeAddress::Local(daemon.socket.to_str().unwrap().into()), key(1).ticket(RUN, STEP, OWNER))
}

/// A keeper whose one task is `cat`, stopped until it gets a signal.
fn stopped_cat(folder: &TempDir) -> JoinHandle<()> {
    let mut door = StepDoor::new(UnixListener::bind(folder.path().join("keeper.sock")).unwrap()).unwrap();
    thread::spawn(move || {
        let (mut running, mut finished) = (false, false);
        while !(finished && door.is_drained()) {
            rustix::event::poll(&mut door.interest(), None).unwrap();
            door.turn();
            if door.receive().is_some() {
                running = true;
                door.send(FromStep::Started);
            }
            while let Some(bytes) = (running && door.has_room()).then(|| door.input()).flatten() {
                finished = bytes.is_empty();
                let output = FromStep::Output { rank: 0, stream: OutputStream::Output, bytes };
                door.send(if finished { FromStep::Finished } else { output });
            }
        }
    })
}

#[test]
fn a_signal_passes_unread_input_and_no_byte_is_lost_when_the_daemon_dies() {
    let folder = TempDir::new().unwrap();
    let (keeper, mut daemon) = (stopped_cat(&folder), node_daemon(&folder));
    let input: Vec<u8> = (0..2_000_000u32).flat_map(u32::to_le_bytes).collect();
    let mut pieces = input.chunks(60_000).chain([&[][..]]);
    let runtime = Runtime::new().unwrap();
    let mut links = runtime.block_on(async { Attachments::open(&local_access(&daemon)) });
    let mut send_input = |links: &mut Attachments| {
        while let Some(piece) = links.has_input_room(0).then(|| pieces.next()).flatten() {
            links.send(0, ToStep::Input(piece.into()));
        }
    };
    send_input(&mut links);
    links.send(0, ToStep::Signal(Signal(18)));

    let (mut output, mut deaths) = (Vec::new(), 0);
    loop {
        match runtime.block_on(links.next()).1 {
            StepEvent::Message(FromStep::Output { bytes, .. }) => output.extend_from_slice(&bytes),
            StepEvent::Message(FromStep::Finished) => break,
            _ => send_input(&mut links),
        }
        if output.len() > (deaths + 1) * 1_500_000 {
            drop(daemon);
            (daemon, deaths) = (node_daemon(&folder), deaths + 1);
        }
    }
    runtime.block_on(links.close());
    keeper.join().unwrap();
    assert!(deaths >= 4 && output == input);
}

#[test]
fn only_an_unaltered_ticket_of_this_cluster_and_of_the_right_kind_is_honoured() {
    let folder = TempDir::new().unwrap();
    let _keeper = UnixListener::bind(folder.path().join("keeper.sock")).unwrap();
    Runtime::new().unwrap().block_on(async {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = NodeAddress::Tcp { host: "127.0.0.1".into(), port: listener.local_addr().unwrap().port().into() };
        tokio::spawn(serve_steps_tls(listener, key(1), Arc::new(Trusting(folder.path().join("keeper.sock")))));
        let opens = async |ticket: Ticket| {
            let link = NodeLink::new(&access(address.clone(), ticket), 0);
            let (parts, waiting) = mpsc::channel(1);
            parts.try_send(CopyPart::End).unwrap();
            let calls = [
                link.attach(mpsc::channel(1).1).await.map(drop),
                link.copy(waiting).await,
                link.usage().await.map(drop),
            ];
            calls.map(|call| match call {
                Err(ClientError::Refused(Refusal { code: RefusalCode::AccessDenied, .. })) => false,
                other => other.map(|()| true).unwrap(),
            })
        };
        let (for_step, for_job) = (key(1).ticket(RUN, STEP, OWNER), key(1).ticket(RUN, None, OWNER));
        assert_eq!(opens(for_step.clone()).await, [true, false, false]);
        assert_eq!(opens(for_job.clone()).await, [false, true, true]);
        for bad in [
            Ticket::default(),
            key(2).ticket(RUN, STEP, OWNER),
            key(2).ticket(RUN, None, OWNER),
            Ticket { uid: Uid::ROOT, ..for_step.clone() },
            Ticket { run: RunId { job: JobId(8), ..RUN }, ..for_job.clone() },
            Ticket { run: RunId { attempt: Attempt(1), ..RUN }, ..for_step.clone() },
            Ticket { step: Some(StepId::Numbered(1)), ..for_step.clone() },
            Ticket { step: None, ..for_step },
        ] {
            assert_eq!(opens(bad.clone()).await, [false; 3], "{bad:?}");
        }

        let impostor = Access { certificate: key(2).certificate(), ..access(address.clone(), for_job) };
        assert!(matches!(NodeLink::new(&impostor, 0).usage().await, Err(ClientError::Unreachable(_))));
    });
}
