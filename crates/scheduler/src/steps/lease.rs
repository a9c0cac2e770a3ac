//! A lease is renewed while its command lives. It is not stored: a new controller grants every holder
//! time to come back.

use sluice_model::{JobKind, JobState, Lease, Seconds, Termination, Timestamp};

use crate::{Scheduler, Timer};

/// Long enough for a daemon between the command and the controller to be restarted.
pub const LEASE: Seconds = Seconds(30);

impl Scheduler {
    /// Only the job's owner may ask for this.
    pub fn renew(&mut self, lease: Lease, now: Timestamp) {
        if let Some(expiry) = self.leases.get_mut(&lease) {
            *expiry = (*expiry).max(now + LEASE);
        }
    }

    pub(crate) fn grant_lease(&mut self, lease: Lease, length: Seconds) {
        self.leases.insert(lease, self.now + length);
        self.timers.insert((self.now + length, Timer::Lease(lease)));
    }

    /// After a restart, or under a new configuration.
    pub(crate) fn grant_all_leases(&mut self) {
        let jobs = self.live_jobs().filter(|job| job.request.kind == JobKind::Attended);
        let jobs = jobs.map(|job| Lease { job: job.id, step: None });
        let steps = self.steps.keys().map(|step| Lease { job: step.run.job, step: Some(step.step) });
        for lease in jobs.chain(steps).collect::<Vec<_>>() {
            self.grant_lease(lease, LEASE.times(2u32));
        }
    }

    pub(crate) fn lease_due(&mut self, lease: Lease) {
        match self.leases.remove(&lease) {
            Some(expiry) if expiry > self.now => self.grant_lease(lease, expiry.since(self.now)),
            Some(_) => self.expire(lease),
            None => {}
        }
    }

    fn expire(&mut self, lease: Lease) {
        let Some(job) = self.job(lease.job).filter(|job| !job.state.has_ended()).cloned() else { return };
        match lease.step.map(|step| self.step(job.id, step).cloned()) {
            None => self.end(&job, JobState::Cancelled, |job| job.cancelled_by = Some(job.owner.uid)),
            Some(Some(step)) => self.terminate_step(&step, Termination::Cancelled, Some(job.owner.uid)),
            Some(None) => {}
        }
    }
}
