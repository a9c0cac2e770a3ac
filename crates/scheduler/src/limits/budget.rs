//! Limits that time alone fills or empties.

use itertools::Itertools;
use sluice_model::{JobState, Measure, Seconds, Timestamp};

use super::Excess;
use crate::{Scheduler, Timer};

/// How often budgets are looked at while they matter.
const PERIOD: Seconds = Seconds(30);

impl Scheduler {
    fn next_period(&self) -> Timestamp {
        self.now + PERIOD - Seconds(self.now.0.rem_euclid(PERIOD.0 as i64) as u64)
    }

    /// With `safe`, a job that has started has its minutes.
    pub(super) fn watch_budgets(&mut self) {
        if !self.config().enforce.safe {
            self.timers.insert((self.next_period(), Timer::Budgets));
        }
    }

    /// Ends the jobs whose budget has run out.
    pub(crate) fn budgets_due(&mut self) {
        let budgets = self.ledger.readings().filter(|(meter, _)| meter.measure == Measure::Consumed);
        let spenders = budgets.flat_map(|(_, reading)| reading.holdings.keys().copied()).sorted().dedup().collect_vec();
        for id in spenders {
            let Some(job) = self.job(id).filter(|job| !job.state.has_ended()).cloned() else { continue };
            let terms = self.terms_of(&job, &job.partitions()[0]);
            let is_spender =
                |meter| self.ledger.reading(meter).is_some_and(|reading| reading.holdings.contains_key(&id));
            let spent = terms
                .caps_on(Measure::Consumed)
                .find(|cap| is_spender(&cap.meter) && self.spent(&cap.meter) >= cap.limit());
            match spent.map(|cap| cap.reason()) {
                Some(reason) => self.end(&job, JobState::Timeout, |job| job.end_reason = reason),
                None => self.watch_budgets(),
            }
        }
    }

    /// When the limit may have room though no job has ended.
    pub(crate) fn relief_at(&self, excess: &Excess) -> Option<Timestamp> {
        match excess.cap.meter.measure {
            _ if excess.requested > excess.limit => None,
            Measure::Consumed => Some(self.next_period()),
            Measure::MinutesLeft => {
                let holdings = self.ledger.reading(&excess.cap.meter)?.holdings.values();
                let rate: f64 = holdings.map(|holding| holding.amount as f64 * holding.usage_factor.get()).sum();
                let surplus = excess.used.saturating_sub(excess.limit - excess.requested);
                Some(self.now + Seconds((surplus as f64 / rate.max(1e-6)) as u64).clamp(Seconds(1), Seconds::YEAR))
            }
            _ => None,
        }
    }
}
