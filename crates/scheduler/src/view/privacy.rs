//! What `PrivateData` lets a caller see.

use sluice_model::{Identity, Job};

use crate::Scheduler;
use crate::reservations::Reserved;

impl Scheduler {
    /// Whether `PrivateData` does not bind the caller.
    pub fn sees_everything(&self, caller: &Identity) -> bool {
        self.is_operator(caller)
    }

    pub fn may_see_job(&self, caller: &Identity, job: &Job) -> bool {
        job.owner.uid != crate::UNSEEN_OWNER
            && (!self.config().private_data.jobs || self.may_manage(caller, job) || self.sees_everything(caller))
    }

    pub(crate) fn may_see_reservation(&self, caller: &Identity, reserved: &Reserved) -> bool {
        !self.config().private_data.reservations || self.sees_everything(caller) || self.could_use(reserved, caller)
    }

    /// With any of the user's accounts.
    pub(crate) fn could_use(&self, reserved: &Reserved, user: &Identity) -> bool {
        let accounts = self.book().memberships(&user.user).map(|membership| Some(&*membership.key.account));
        accounts.chain([None]).any(|account| self.is_listed(reserved, user, account))
    }
}
