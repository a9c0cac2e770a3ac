//! What one association or QOS has used. Between changes it is a formula of the time, so nothing has to tick.

use sluice_model::{Consumer, Consumption, Resource, Seconds, Timestamp};
use std::collections::BTreeMap;
use std::f64::consts::LN_2;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Measure {
    /// Billing with its fraction: what fair share goes by.
    Raw,
    Of(Resource),
}

/// Millionths in each second. Whole numbers, so that a job takes away exactly what it added.
pub(super) type Rate = i128;
pub(super) const WHOLE: f64 = 1e6;
const STORED_UNIT: f64 = 1e3;

#[derive(Clone, Copy, Debug, Default)]
struct Dial {
    used: f64,
    rate: Rate,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Meter {
    pub as_of: Timestamp,
    /// Zero for no decay.
    pub half_life: Seconds,
    dials: BTreeMap<Measure, Dial>,
}

/// What is left today of the use at `rate` through the last `length`.
fn accrued(rate: Rate, length: Seconds, half_life: Seconds) -> f64 {
    let (length, mean_life) = (length.0 as f64, half_life.0 as f64 / LN_2);
    let seconds = if half_life.0 == 0 { length } else { -(-length / mean_life).exp_m1() * mean_life };
    rate as f64 / WHOLE * seconds
}

impl Meter {
    pub fn new(as_of: Timestamp, half_life: Seconds) -> Self {
        Meter { as_of, half_life, dials: BTreeMap::new() }
    }

    pub fn restore(record: Consumption, half_life: Seconds) -> Self {
        let amounts = record.amounts.into_iter().map(|(resource, amount)| (Measure::Of(resource), amount));
        let dial = |(measure, amount)| (measure, Dial { used: amount as f64 / STORED_UNIT, rate: 0 });
        Meter { as_of: record.as_of, half_life, dials: amounts.chain([(Measure::Raw, record.raw)]).map(dial).collect() }
    }

    pub fn record(&self, consumer: Consumer, now: Timestamp) -> Consumption {
        let mut record = Consumption { consumer, as_of: now.max(self.as_of), raw: 0, amounts: Vec::new() };
        for (measure, used) in self.readings(now) {
            match (measure, (used * STORED_UNIT).round() as u64) {
                (_, 0) => {}
                (Measure::Raw, amount) => record.raw = amount,
                (Measure::Of(resource), amount) => record.amounts.push((resource.clone(), amount)),
            }
        }
        record
    }

    pub fn read(&self, measure: &Measure, now: Timestamp) -> f64 {
        self.dials.get(measure).map_or(0.0, |dial| dial.at(now.since(self.as_of), self.half_life))
    }

    pub fn readings(&self, now: Timestamp) -> impl Iterator<Item = (&Measure, f64)> {
        self.dials.iter().map(move |(measure, dial)| (measure, dial.at(now.since(self.as_of), self.half_life)))
    }

    pub fn advance(&mut self, now: Timestamp) {
        let (passed, half_life) = (now.since(self.as_of), self.half_life);
        if passed.0 > 0 {
            self.dials.values_mut().for_each(|dial| dial.used = dial.at(passed, half_life));
            self.as_of = now;
        }
    }

    /// Changes a rate with effect from `since`, which may lie before `as_of`.
    pub fn change_rate(&mut self, measure: &Measure, by: Rate, since: Timestamp) {
        self.add(measure, accrued(by, self.as_of.since(since), self.half_life));
        self.dials.entry(measure.clone()).or_default().rate += by;
    }

    pub fn add(&mut self, measure: &Measure, amount: f64) {
        let dial = self.dials.entry(measure.clone()).or_default();
        // The crumbs of a subtraction would rank someone who has used nothing below their equals.
        dial.used = Some(dial.used + amount).filter(|used| used * STORED_UNIT >= 0.5).unwrap_or(0.0);
    }

    /// Jobs that run go on being counted.
    pub fn zero(&mut self) {
        self.dials.values_mut().for_each(|dial| dial.used = 0.0);
    }
}

impl Dial {
    fn at(&self, passed: Seconds, half_life: Seconds) -> f64 {
        let left = if half_life.0 == 0 { 1.0 } else { (-(passed.0 as f64) / half_life.0 as f64).exp2() };
        self.used * left + accrued(self.rate, passed, half_life)
    }
}
