//! The crate from outside, against a stand-in for the controller on real sockets.

mod calls;
mod daemons;
mod floods;
mod frames;
mod messages;
mod steps;
mod trust;

use sluice_model::*;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use tempfile::TempDir;
use tokio::{net::TcpListener, runtime::Runtime, sync::mpsc};

use crate::{Client, ClusterKey, ControllerLink, LocalSocket, Service, serve_forwarding, serve_local, serve_tls};

/// Notes what it is given. Its queue is three batches of one job, or with records a damaged table;
/// it answers each `Hello` with a `Forget`.
#[derive(Default)]
struct Recorder {
    submissions: Mutex<Vec<(Identity, Submission)>>,
    changes: Mutex<Vec<Change>>,
    /// It takes calls, and never replies.
    stuck: bool,
    /// The ends of the queries for `Shares` and of the watches, which it leaves open.
    open_queries: Mutex<Vec<mpsc::Sender<Result<Answer, Refusal>>>>,
}

impl Recorder {
    async fn maybe_stick(&self) {
        if self.stuck {
            std::future::pending().await
        }
    }
}

impl Service for Recorder {
    async fn submit(&self, caller: Identity, submission: Submission) -> Result<Submitted, Refusal> {
        self.submissions.lock().unwrap().push((caller, submission));
        self.maybe_stick().await;
        Ok(Submitted { job: JobId(7), ..Default::default() })
    }

    async fn change(&self, _: Identity, change: Change) -> Result<Changed, Refusal> {
        self.changes.lock().unwrap().push(change.clone());
        self.maybe_stick().await;
        match change {
            Change::DeletePartition(name) => Err(RefusalCode::InvalidPartition.because(name)),
            _ => Ok(Changed::default()),
        }
    }

    async fn query(&self, _: Identity, query: Query) -> Result<mpsc::Receiver<Result<Answer, Refusal>>, Refusal> {
        let batch = |id| Ok(Answer::Jobs { jobs: vec![JobView { id: JobId(id), ..Default::default() }] });
        let answers = match query {
            Query::Jobs { with_records: true, .. } => {
                vec![Ok(Answer::JobTable(JobTable { names: "no job's".into(), ..Default::default() })), batch(1)]
            }
            Query::Jobs { .. } => vec![batch(1), batch(2), batch(3)],
            Query::Ping => vec![Ok(Answer::Pong { cluster: "test".into(), host: "here".into(), standing_by: vec![] })],
            Query::Shares | Query::Watch { .. } => {
                let (sender, receiver) = mpsc::channel(1);
                self.open_queries.lock().unwrap().push(sender);
                return Ok(receiver);
            }
            Query::Script(_) => return Err(RefusalCode::AccessDenied.into()),
            _ => vec![Ok(Answer::History { jobs: vec![Job::default()] }), Err(RefusalCode::NotSaved.into())],
        };
        let (sender, receiver) = mpsc::channel(answers.len());
        answers.into_iter().for_each(|answer| sender.try_send(answer).unwrap());
        Ok(receiver)
    }

    async fn attach(&self, mut reports: mpsc::Receiver<Report>) -> mpsc::UnboundedReceiver<Order> {
        let (sender, orders) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            while let Some(Report::Hello { runs, .. }) = reports.recv().await {
                sender.send(Order { epoch: Epoch(3), task: NodeTask::Forget(runs[0]) }).unwrap();
            }
        });
        orders
    }
}

fn key(byte: u8) -> ClusterKey {
    ClusterKey::derive(&[byte; 32]).unwrap()
}

/// Dropping one cuts its connections, as a crash would.
struct Daemon {
    runtime: Runtime,
    socket: PathBuf,
}

impl Daemon {
    fn new(socket: PathBuf) -> Daemon {
        Daemon { runtime: Runtime::new().unwrap(), socket }
    }

    fn controller(folder: &TempDir, service: &Arc<Recorder>) -> Daemon {
        let daemon = Daemon::new(folder.path().join("deep/".repeat(30)).join("controller.sock"));
        daemon.runtime.spawn(serve_local(LocalSocket::bind(&daemon.socket).unwrap(), service.clone()));
        daemon
    }

    /// Opens a port with key 1, and returns a link to it with `theirs`.
    fn open_port(&self, service: &Arc<Recorder>, theirs: &ClusterKey) -> ControllerLink {
        let listener = self.runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let port = listener.local_addr().unwrap().port();
        self.runtime.spawn(serve_tls(listener, key(1), service.clone()));
        ControllerLink::tls(vec!["127.0.0.1".into()], port, theirs)
    }

    fn node(folder: &TempDir, link: ControllerLink) -> Daemon {
        let daemon = Daemon::new(folder.path().join("node.sock"));
        daemon.runtime.spawn(serve_forwarding(LocalSocket::bind(&daemon.socket).unwrap(), link));
        daemon
    }

    fn client(&self) -> Client {
        Client::at(self.socket.clone())
    }
}

/// A controller, and a node that forwards to it.
struct Pair {
    service: Arc<Recorder>,
    controller: Daemon,
    node: Daemon,
    link: ControllerLink,
    _folder: TempDir,
}

impl Pair {
    fn with(node_key: &ClusterKey) -> Pair {
        let (folder, service) = (TempDir::new().unwrap(), Arc::default());
        let controller = Daemon::controller(&folder, &service);
        let link = controller.open_port(&service, node_key);
        Pair { node: Daemon::node(&folder, link.clone()), service, controller, link, _folder: folder }
    }

    fn clients(&self) -> [Client; 2] {
        [self.controller.client(), self.node.client()]
    }
}
