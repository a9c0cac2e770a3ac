//! The groups of users who start jobs in quick succession. Looking them up costs a new process a millisecond or two.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use crate::plan::User;
use crate::supervisor::privileges;
use sluice_model::{Gid, Identity, Uid};

/// How long a change to a user's groups may go unnoticed.
const GOOD_FOR: Duration = Duration::from_millis(500);

/// A directory service that takes longer is left to the job itself, which can be cancelled.
const PATIENCE: Duration = Duration::from_millis(20);

/// The outer `None` stands until the look-up has ended.
#[derive(Default)]
pub struct LookUp(Mutex<Option<Option<Vec<Gid>>>>, Condvar);

impl LookUp {
    /// It blocks, briefly.
    pub fn groups(&self) -> Option<Vec<Gid>> {
        let (answer, _) = self.1.wait_timeout_while(self.0.lock().ok()?, PATIENCE, |answer| answer.is_none()).ok()?;
        answer.clone()?
    }

    fn run(&self, user: &User) {
        let groups = privileges::groups(user).ok();
        if let Ok(mut answer) = self.0.lock() {
            *answer = Some(groups);
        }
        self.1.notify_all();
    }

    pub fn is_under_way(&self) -> bool {
        self.0.lock().is_ok_and(|answer| answer.is_none())
    }
}

#[derive(Default)]
pub struct RecentGroups(BTreeMap<(Uid, Gid), (Instant, Arc<LookUp>)>);

impl RecentGroups {
    pub fn of(&mut self, owner: &Identity) -> Arc<LookUp> {
        self.0.retain(|_, (asked, look_up)| asked.elapsed() < GOOD_FOR || look_up.is_under_way());
        let (_, look_up) = self.0.entry((owner.uid, owner.gid)).or_insert_with(|| {
            let (user, look_up) = (User::new(owner, None), Arc::new(LookUp::default()));
            let running = look_up.clone();
            tokio::task::spawn_blocking(move || running.run(&user));
            (Instant::now(), look_up)
        });
        look_up.clone()
    }
}
