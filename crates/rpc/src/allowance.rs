//! How much of a daemon one user may take up, so that there is always room for the others.

use rustix::process::{Resource, getrlimit};
use sluice_model::Uid;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tonic::Status;

/// Every `srun` and `salloc` keeps one open.
const CONNECTIONS: usize = 4096;
/// Connections for which the daemon keeps answers that are not being read.
const BACKLOGS: usize = 256;
/// Each may keep a thread of the controller's for as long as its caller does not read.
pub const QUERIES: usize = 32;
/// Enough to share a sync of the disk.
const CHANGES: usize = 64;
const REQUEST_BYTES: usize = 32 << 20;
/// Other requests than submissions are mostly lists, which take far more memory than they do on the wire.
pub const LIST_BYTES: usize = 2 << 20;

/// What is taken of an allowance, until this is dropped.
pub type Share = OwnedSemaphorePermit;

pub struct Allowances {
    connections: usize,
    users: Mutex<BTreeMap<Uid, Arc<Allowance>>>,
}

pub struct Allowance {
    /// Root and the daemon's own user.
    pub is_trusted: bool,
    connections: Arc<Semaphore>,
    backlogs: Arc<Semaphore>,
    queries: Arc<Semaphore>,
    changes: Arc<Semaphore>,
    request_bytes: Arc<Semaphore>,
    grpc_bytes: Arc<Semaphore>,
}

/// `wanted`, or fewer where that would be more than a quarter of what this process may open.
pub fn descriptors(wanted: usize) -> usize {
    getrlimit(Resource::Nofile).current.map_or(wanted, |open| wanted.min(open as usize / 4))
}

impl Default for Allowances {
    fn default() -> Self {
        Allowances::with_connections(descriptors(CONNECTIONS))
    }
}

impl Allowances {
    pub fn with_connections(connections: usize) -> Self {
        Allowances { connections, users: Mutex::default() }
    }

    pub fn of(&self, user: Uid) -> Arc<Allowance> {
        let up_to = |most| Arc::new(Semaphore::new(most));
        let fresh = || Allowance {
            is_trusted: user == Uid::ROOT || user.0 == nix::unistd::geteuid().as_raw(),
            connections: up_to(self.connections),
            backlogs: up_to(BACKLOGS),
            queries: up_to(QUERIES),
            changes: up_to(CHANGES),
            request_bytes: up_to(REQUEST_BYTES),
            grpc_bytes: up_to(LIST_BYTES),
        };
        self.users.lock().unwrap_or_else(PoisonError::into_inner).entry(user).or_insert_with(|| fresh().into()).clone()
    }
}

/// What a request counts for while the daemon holds it.
#[derive(Clone, Copy)]
pub struct Weight(u32);

impl Weight {
    pub fn of_submission(bytes: usize) -> Weight {
        // Never all, or it would wait for the end of the user's every `srun`, and their other requests behind it.
        Weight(bytes.min(REQUEST_BYTES / 4 * 3) as u32)
    }

    pub fn of_lists(bytes: usize) -> Weight {
        Weight::of_submission(bytes.saturating_mul(REQUEST_BYTES / LIST_BYTES))
    }
}

/// A refusal is `ResourceExhausted`, which tells a command that nothing was done and that it may try again.
impl Allowance {
    pub fn connection(&self) -> Result<Share, Status> {
        take(&self.connections, 1, "you have too many connections open to this host's daemon")
    }

    pub fn backlog(&self) -> Result<Share, Status> {
        take(&self.backlogs, 1, "too many of your commands are not reading their answers")
    }

    pub async fn query_turn(&self) -> Result<Share, Status> {
        wait_for(&self.queries, 1).await
    }

    pub async fn change_turn(&self) -> Result<Share, Status> {
        wait_for(&self.changes, 1).await
    }

    /// For a request that is yet to be read.
    pub async fn room_for(&self, Weight(bytes): Weight) -> Result<Share, Status> {
        wait_for(&self.request_bytes, bytes).await
    }

    /// For one that is in memory already, and so must not wait.
    pub fn room_now_for(&self, Weight(bytes): Weight) -> Result<Share, Status> {
        take(&self.request_bytes, bytes, "too many of your requests are waiting for the controller")
    }

    /// gRPC does not say what bytes are for before it has read them.
    pub fn grpc_bytes(&self, bytes: usize) -> Result<Share, Status> {
        take(&self.grpc_bytes, bytes.try_into().unwrap_or(u32::MAX), "your requests are too large")
    }
}

fn take(stock: &Arc<Semaphore>, amount: u32, complaint: &str) -> Result<Share, Status> {
    stock.clone().try_acquire_many_owned(amount).map_err(|_| Status::resource_exhausted(complaint))
}

async fn wait_for(stock: &Arc<Semaphore>, amount: u32) -> Result<Share, Status> {
    stock.clone().acquire_many_owned(amount).await.map_err(|closed| Status::internal(closed.to_string()))
}
