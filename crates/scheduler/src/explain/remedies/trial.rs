//! Carrying out an offer on a copy of the state.

use sluice_model::{Blocker, Identity, Job, JobState, Outlook, Start, Uid};
use std::sync::Arc;

use super::{Adviser, Offer};
use crate::Scheduler;
use crate::explain::waiting::Verdict;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Effect {
    Starts,
    /// Waiting is enough from then on, gates aside.
    Waits,
    StaysBarred,
    /// It was refused, or there was no trial left for it.
    Fails,
}

pub(super) fn is_barred(verdict: &Verdict) -> bool {
    let is_lasting = |blocker: &Blocker| blocker.outlook() != Outlook::WillStart;
    verdict.partitions.iter().all(|blockers| blockers.iter().any(is_lasting))
}

impl Adviser<'_> {
    pub fn effect_of(&self, offer: &Offer) -> Effect {
        match self.carry_out(offer) {
            None => Effect::Fails,
            Some((_, None)) => Effect::Starts,
            Some((copy, Some(job))) if is_barred(&Verdict::in_outline(&copy, &job)) => Effect::StaysBarred,
            Some(_) => Effect::Waits,
        }
    }

    /// Absent if the offer fails. A time beyond the binding plan takes a forecast, if that is `worth_it` or to spare.
    pub fn start_after(&self, offer: &Offer, worth_it: bool) -> Option<Start> {
        let (copy, Some(job)) = self.carry_out(offer)? else { return Some(Start::Now) };
        let verdict = Verdict::in_outline(&copy, &job);
        if is_barred(&verdict) && (offer.by_administrator || offer.option.is_some()) {
            return None;
        }
        let forecast = || {
            let left = self.forecasts.get().checked_sub(1).filter(|&left| worth_it || left > 0)?;
            self.forecasts.set(left);
            copy.forecast_job(&job, self.explainer.forecast)
        };
        let booked = copy.plan.bookings.get(&job.id).map(|booking| booking.start);
        let start = booked.or_else(|| (verdict.outlook() == Outlook::WillStart).then(forecast).flatten());
        Some(start.map_or(Start::Open, Start::At))
    }

    /// The state afterwards, with the job unless it, or one more of its tasks, has started.
    fn carry_out(&self, offer: &Offer) -> Option<(Scheduler, Option<Arc<Job>>)> {
        self.trials.set(self.trials.get().checked_sub(1)?);
        let (mut copy, root) = (self.explainer.scheduler.what_if(), Identity { uid: Uid::ROOT, ..Identity::default() });
        let user = if offer.by_administrator { &root } else { &*self.job.owner };
        for change in offer.changes.iter().cloned() {
            copy.change(user, change, &[], copy.now).ok().filter(|changed| changed.failures.is_empty())?;
        }
        copy.play_out();
        let records = copy.named(&self.job.reference()).into_iter().map(|found| found.job);
        let job =
            records.filter(|job| !job.state.has_ended()).min_by_key(|job| job.state == JobState::Pending)?.clone();
        Some((copy, (job.state == JobState::Pending).then_some(job)))
    }
}
