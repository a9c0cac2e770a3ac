//! Follows one job or step for a command that waits on it, and renews the command's lease meanwhile.

use sluice_model::{Answer, Identity, Job, Lease, Refusal, RefusalCode, Step};
use sluice_scheduler::LEASE;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc;

use crate::Shared;
use crate::discretion::Discretion;
use crate::rounds::Request;

const RENEW_EVERY: Duration = Duration::from_secs(LEASE.0 / 6);
/// Renewals between two answers that only say that the controller is still there.
const QUIET_RENEWALS: u32 = 6;

pub(crate) struct Watch {
    pub shared: Arc<Shared>,
    pub requests: mpsc::Sender<Request>,
    pub caller: Identity,
    pub lease: Lease,
    pub keep: bool,
}

type Standing = (Arc<Job>, Option<Arc<Step>>);

impl Watch {
    pub fn start(self) -> mpsc::Receiver<Result<Answer, Refusal>> {
        let (answers, receiver) = mpsc::channel(1);
        tokio::spawn(async move {
            // A command that is stopped reads no answers, and still holds its lease.
            tokio::select! {
                _ = self.tell(&answers) => {}
                _ = self.renew() => {}
                _ = answers.closed() => {}
            }
        });
        receiver
    }

    fn standing(&self) -> Result<Standing, Refusal> {
        let snapshot = self.shared.snapshot.load();
        let job = snapshot.job(self.lease.job).filter(|job| snapshot.may_see_job(&self.caller, job));
        let job = job.ok_or(RefusalCode::InvalidJobId)?;
        Ok((job.clone(), self.lease.step.and_then(|step| snapshot.step(job.id, step).cloned())))
    }

    async fn tell(&self, answers: &mpsc::Sender<Result<Answer, Refusal>>) -> Option<()> {
        let mut commits = self.shared.commits.subscribe();
        loop {
            let (job, step) = match self.standing() {
                Ok(standing) => standing,
                Err(refusal) => return answers.send(Err(refusal)).await.ok(),
            };
            let discretion = Discretion::towards(&self.caller, &self.shared.snapshot.load());
            answers
                .send(Ok(discretion.answer(Answer::Standing { job: job.clone(), step: step.clone() })))
                .await
                .ok()?;
            if !job.is_live() || (self.lease.step.is_some() && step.is_none()) {
                return Some(());
            }
            // Whoever follows a step is not woken by its sisters, only by the job's own state.
            let is_same = |(new_job, new_step): Standing| match (&step, new_step) {
                (Some(step), Some(new_step)) => Arc::ptr_eq(step, &new_step) && new_job.state == job.state,
                (step, _) => step.is_none() && Arc::ptr_eq(&job, &new_job),
            };
            let change = async { while commits.changed().await.is_ok() && self.standing().is_ok_and(is_same) {} };
            let _ = tokio::time::timeout(RENEW_EVERY * QUIET_RENEWALS, change).await;
        }
    }

    async fn renew(&self) -> Option<()> {
        if !self.keep || self.standing().map_or(true, |(job, _)| job.owner.uid != self.caller.uid) {
            return std::future::pending().await;
        }
        loop {
            self.requests.send(Request::Renew(self.lease)).await.ok()?;
            tokio::time::sleep(RENEW_EVERY).await;
        }
    }
}
