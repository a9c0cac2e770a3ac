//! Who is an administrator, an operator, or the coordinator of an account.

use sluice_model::{AdminLevel, Identity, Job, Uid};

use crate::Scheduler;

impl Scheduler {
    pub(crate) fn is_root_or_slurm_user(&self, caller: &Identity) -> bool {
        caller.uid == Uid::ROOT || self.config().admin_user.as_ref() == Some(&caller.user)
    }

    fn admin_level(&self, caller: &Identity) -> AdminLevel {
        match self.is_root_or_slurm_user(caller) {
            true => AdminLevel::Administrator,
            false => self.book().users.get(&caller.user).map(|user| user.admin_level).unwrap_or_default(),
        }
    }

    pub fn is_administrator(&self, caller: &Identity) -> bool {
        self.admin_level(caller) == AdminLevel::Administrator
    }

    /// An administrator is one too.
    pub fn is_operator(&self, caller: &Identity) -> bool {
        self.admin_level(caller) >= AdminLevel::Operator
    }

    pub(crate) fn coordinates(&self, caller: &Identity, account: &str) -> bool {
        self.book().coordinates(&caller.user, account, self.now)
    }

    /// Whether `caller` has a say over the job without being its owner.
    pub(crate) fn oversees(&self, caller: &Identity, job: &Job) -> bool {
        self.is_operator(caller) || self.book().of_job(job).any(|each| self.coordinates(caller, &each.key.account))
    }

    /// Whether `caller` may change the job.
    pub fn may_manage(&self, caller: &Identity, job: &Job) -> bool {
        caller.uid == job.owner.uid || self.oversees(caller, job)
    }
}
