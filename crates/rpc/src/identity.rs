//! Who is calling. On a unix socket the kernel says; over TLS, the daemon that the kernel told.

use nix::unistd::{self, Group, User};
use prost::Message;
use sluice_model::{Gid, Identity, Uid};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use std::{ffi::CString, io};
use tokio::sync::Mutex;
use tonic::metadata::MetadataValue;
use tonic::transport::server::UdsConnectInfo;
use tonic::{Request, Status};

use crate::schema;
use crate::wire::Wire;

const CALLER: &str = "caller-bin";
/// How long a change to a user's groups may go unnoticed.
const REMEMBERED_FOR: Duration = Duration::from_secs(5);

/// The user with this id, in their primary group. It may block on a directory service.
pub fn identity_of(uid: Uid) -> io::Result<Option<Identity>> {
    let user = User::from_uid(uid.0.into())?;
    user.map(|user| describe(uid, Gid(user.gid.as_raw()), Some(user))).transpose()
}

/// An id without a name, as in many containers, goes by its number.
fn describe(uid: Uid, gid: Gid, user: Option<User>) -> io::Result<Identity> {
    let group_name = |gid: unistd::Gid| Ok(Group::from_gid(gid)?.map_or_else(|| gid.to_string(), |group| group.name));
    let gids = match &user {
        Some(user) => unistd::getgrouplist(&CString::new(user.name.as_str())?, user.gid)?,
        None => vec![gid.0.into()],
    };
    Ok(Identity {
        uid,
        gid,
        user: user.map_or_else(|| uid.to_string(), |user| user.name),
        group: group_name(gid.0.into())?,
        groups: gids.into_iter().map(group_name).collect::<io::Result<_>>()?,
    })
}

/// The ids of the process at the other end of a unix socket.
pub fn peer<T>(request: &Request<T>) -> Result<(Uid, Gid), Status> {
    let credentials = request.extensions().get::<UdsConnectInfo>().and_then(|info| info.peer_cred);
    let credentials = credentials.ok_or_else(|| Status::unauthenticated("the kernel did not say who is calling"))?;
    Ok((Uid(credentials.uid()), Gid(credentials.gid())))
}

/// Looks up the users of this host, and remembers them briefly.
#[derive(Default)]
pub struct LocalUsers(Mutex<BTreeMap<(Uid, Gid), (Instant, Identity)>>);

impl LocalUsers {
    pub async fn identify(&self, (uid, gid): (Uid, Gid)) -> Result<Identity, Status> {
        let is_fresh = |since: &Instant| since.elapsed() < REMEMBERED_FOR;
        if let Some((_, identity)) = self.0.lock().await.get(&(uid, gid)).filter(|(since, _)| is_fresh(since)) {
            return Ok(identity.clone());
        }
        let looked_up = tokio::task::spawn_blocking(move || describe(uid, gid, User::from_uid(uid.0.into())?)).await;
        let identity = looked_up
            .unwrap_or_else(|error| Err(error.into()))
            .map_err(|error| Status::internal(format!("cannot look up the user with id {uid}: {error}")))?;
        let mut known = self.0.lock().await;
        known.retain(|_, (since, _)| is_fresh(since));
        known.insert((uid, gid), (Instant::now(), identity.clone()));
        Ok(identity)
    }
}

/// Partitions admit jobs by the host that they come from, so that is not left to the command to say.
pub fn mark_as_from_this_host(submission: &mut schema::Submission) {
    let launch = submission.request.get_or_insert_default().launch.get_or_insert_default();
    launch.submit_host = rustix::system::uname().nodename().to_string_lossy().into_owned();
}

pub fn vouch<T>(caller: Identity, message: T) -> Request<T> {
    let mut request = Request::new(message);
    crate::version::state(request.metadata_mut());
    request.metadata_mut().insert_bin(CALLER, MetadataValue::from_bytes(&caller.into_wire().encode_to_vec()));
    request
}

/// To be believed only from a peer that has proved that it holds the cluster's key.
pub fn vouched_for<T>(request: &Request<T>) -> Result<Identity, Status> {
    let bytes = request.metadata().get_bin(CALLER).and_then(|value| value.to_bytes().ok());
    let wire = bytes.and_then(|bytes| schema::Identity::decode(bytes).ok()).filter(|wire| !wire.user.is_empty());
    Ok(Identity::from_wire(wire.ok_or_else(|| Status::unauthenticated("the daemon did not say who is calling"))?)?)
}
