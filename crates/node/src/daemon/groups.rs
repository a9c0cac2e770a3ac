//! The groups of users who start jobs in quick succession. Looking them up costs a new process half a millisecond.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crate::plan::User;
use crate::supervisor::privileges;
use sluice_model::{Gid, Identity, Uid};

/// How long a change to a user's groups may go unnoticed.
const GOOD_FOR: Duration = Duration::from_millis(500);

/// When it was asked for, and the answer once there is one.
type LookUp = (Instant, Arc<OnceLock<Option<Vec<Gid>>>>);

#[derive(Default)]
pub struct RecentGroups(BTreeMap<(Uid, Gid), LookUp>);

impl RecentGroups {
    /// It never waits for a directory service. Without an answer the job asks for itself, where it can be cancelled.
    pub fn of(&mut self, owner: &Identity) -> Option<Vec<Gid>> {
        self.0.retain(|_, (asked, answer)| asked.elapsed() < GOOD_FOR || answer.get().is_none());
        let (_, answer) = self.0.entry((owner.uid, owner.gid)).or_insert_with(|| {
            let (user, answer) = (User::new(owner, None), Arc::new(OnceLock::new()));
            let found = answer.clone();
            tokio::task::spawn_blocking(move || found.set(privileges::groups(&user).ok()));
            (Instant::now(), answer)
        });
        answer.get()?.clone()
    }
}
