//! Charging jobs to associations and QOS.
//!
//! A stored record covers all use up to its time. So one is written when a job stops being charged, and
//! none when it starts: after a restart, a running job is charged from its start or the record's time.

use imbl::{OrdMap, OrdSet};
use itertools::Itertools;
use sluice_model::config::UsageReset;
use sluice_model::{
    AssociationKey, Book, Consumer, Consumption, Job, JobId, JobState, QosFlag, Refusal, RefusalCode, Resource,
    Seconds, Timestamp, Write,
};
use std::collections::BTreeMap;
use std::sync::Arc;

use super::meter::{Measure, Meter, Rate, WHOLE};
use super::tree;
use crate::{Effect, Scheduler};

#[derive(Clone, Default)]
pub(super) struct Ledger {
    pub meters: OrdMap<Consumer, Arc<Meter>>,
    /// Of each running job, and since when it has been charged so.
    pub bills: OrdMap<JobId, (Arc<Bill>, Timestamp)>,
    unsaved: OrdSet<Consumer>,
    /// The tree along which the meters add up.
    book: Arc<Book>,
    /// No reset was due up to this time.
    checked: Timestamp,
}

#[derive(PartialEq)]
pub(super) struct Bill {
    pub payers: Vec<Consumer>,
    pub rates: Vec<(Measure, Rate)>,
}

/// How far the saved records reach.
pub(crate) struct Charged {
    until: BTreeMap<Consumer, Timestamp>,
    /// Of those times, and of the starts of running jobs.
    latest: Option<Timestamp>,
}

impl Scheduler {
    /// The resource times seconds, decayed, up to this moment. `Resource::Time` is the run time itself.
    pub fn consumed(&self, consumer: &Consumer, resource: &Resource) -> f64 {
        self.reading(consumer, &Measure::Of(resource.clone()))
    }

    pub(super) fn raw_usage(&self, key: &AssociationKey) -> f64 {
        self.reading(&Consumer::Association(key.clone()), &Measure::Raw)
    }

    fn reading(&self, consumer: &Consumer, measure: &Measure) -> f64 {
        self.priorities.ledger.meters.get(consumer).map_or(0.0, |meter| meter.read(measure, self.now))
    }

    /// Before any job is adopted.
    pub(crate) fn restore_usage(&mut self, records: Vec<Consumption>) -> Charged {
        let latest = records.iter().map(|record| record.as_of).max();
        self.priorities.ledger.checked = latest.unwrap_or(self.now);
        self.priorities.ledger.book = self.accounts.book.clone();
        let until = records.iter().map(|record| (record.consumer.clone(), record.as_of)).collect();
        for record in records {
            let (consumer, half_life) = (record.consumer.clone(), self.half_life(&record.consumer));
            self.priorities.ledger.meters.insert(consumer, Arc::new(Meter::restore(record, half_life)));
        }
        Charged { until, latest }
    }

    /// Before this job is.
    pub(crate) fn resume_charging(&mut self, job: &Job, charged: &mut Charged) {
        let Some((bill, started)) = self.bill(job).zip(job.started) else { return };
        charged.latest = charged.latest.max(Some(started));
        self.priorities.ledger.checked = charged.latest.unwrap_or(started);
        for payer in &bill.payers {
            self.charge(payer, &bill, 1, charged.until.get(payer).map_or(started, |&saved| saved.max(started)));
        }
        self.priorities.ledger.bills.insert(job.id, (Arc::new(bill), started));
    }

    /// Follows a change to a job's record.
    pub(crate) fn meter_job(&mut self, id: JobId, job: Option<&Job>) {
        let new = job.and_then(|job| self.bill(job));
        let old = self.priorities.ledger.bills.get(&id).map(|(bill, _)| bill.clone());
        if old.as_deref() == new.as_ref() {
            return;
        }
        if let Some(old) = old {
            let since = self.priorities.ledger.bills.remove(&id).map(|(_, since)| since);
            // A node may report an end long after it.
            let until = job.and_then(|job| job.ended).zip(since).map_or(self.now, |(ended, since)| ended.max(since));
            old.payers.iter().for_each(|payer| self.charge(payer, &old, -1, until));
            self.priorities.ledger.unsaved.extend(old.payers.iter().cloned());
        }
        if let Some(new) = new {
            new.payers.iter().for_each(|payer| self.charge(payer, &new, 1, self.now));
            if job.is_some_and(|job| job.started != Some(self.now)) {
                self.priorities.ledger.unsaved.extend(new.payers.iter().cloned());
            }
            self.priorities.ledger.bills.insert(id, (Arc::new(new), self.now));
        }
    }

    fn bill(&self, job: &Job) -> Option<Bill> {
        let given = job.allocation.as_ref().filter(|_| job.state == JobState::Running)?;
        let (book, tres, partition) = (self.book(), &given.tres, self.layout.partition_id(&given.partition));
        let levels = self.charged_association(job, &given.partition).into_iter().flat_map(|own| book.lineage(own));
        let qos = self.charged_qos(job);
        let of_partition = partition.and_then(|id| book.qos.get(self.layout.partition(id).qos.as_ref()?));
        let qos_payers = qos.into_iter().chain(of_partition).map(|qos| Consumer::Qos(qos.name.clone())).dedup();
        let payers = levels.map(|level| Consumer::Association(level.key.clone())).chain(qos_payers).collect();

        let gres = tres.gres.iter().map(|gres| Resource::Gres { name: gres.name.clone(), kind: gres.kind.clone() });
        let licenses = tres.licenses.iter().map(|license| Resource::License(license.name.clone()));
        let held = [Resource::Cpu, Resource::Memory, Resource::Node, Resource::Billing].into_iter();
        let held = held.chain(gres).chain(licenses).map(|each| (tres.of(&each) as f64, Measure::Of(each)));
        let raw = partition.map_or(tres.billing as f64, |partition| self.layout.billing(tres, partition));
        let factor = qos.map_or(1.0, |qos| qos.usage_factor.get());
        // Each rate fits 64 bits, so no sum of them overflows.
        let rate = |(amount, measure): (f64, _)| (measure, Rate::from((amount * factor * WHOLE).round() as u64));
        let rates = held.chain([(1.0, Measure::Of(Resource::Time)), (raw, Measure::Raw)]).map(rate).collect();
        Some(Bill { payers, rates })
    }

    fn charge(&mut self, payer: &Consumer, bill: &Bill, sign: Rate, since: Timestamp) {
        let meter = self.meter(payer);
        bill.rates.iter().for_each(|(measure, rate)| meter.change_rate(measure, sign * rate, since));
    }

    /// Brought up to this moment.
    fn meter(&mut self, consumer: &Consumer) -> &mut Meter {
        let (now, half_life) = (self.now, self.half_life(consumer));
        let entry = self.priorities.ledger.meters.entry(consumer.clone());
        let meter = Arc::make_mut(entry.or_insert_with(|| Arc::new(Meter::new(now, half_life))));
        meter.advance(now);
        meter
    }

    fn altered_meter(&mut self, consumer: &Consumer) -> &mut Meter {
        self.priorities.ledger.unsaved.insert(consumer.clone());
        self.meter(consumer)
    }

    fn is_lasting(&self, consumer: &Consumer) -> bool {
        let Consumer::Qos(name) = consumer else { return false };
        self.book().qos.get(name).is_some_and(|qos| qos.has(QosFlag::NoDecay))
    }

    fn half_life(&self, consumer: &Consumer) -> Seconds {
        if self.is_lasting(consumer) { Seconds(0) } else { self.priority_policy().half_life }
    }

    fn is_in_book(&self, consumer: &Consumer) -> bool {
        match consumer {
            Consumer::Association(key) => self.book().associations.contains_key(key),
            Consumer::Qos(name) => self.book().qos.contains_key(name),
        }
    }

    /// A new payer, usage factor or half-life counts from now on.
    pub(super) fn review_meters(&mut self) {
        for id in self.priorities.ledger.bills.keys().copied().collect_vec() {
            self.meter_job(id, self.job(id).cloned().as_deref());
        }
        self.follow_renames();
        self.follow_moves();
        for (consumer, meter) in self.priorities.ledger.meters.clone() {
            let half_life = self.half_life(&consumer);
            if !self.is_in_book(&consumer) {
                self.priorities.ledger.meters.remove(&consumer);
                self.priorities.ledger.unsaved.insert(consumer);
            } else if meter.half_life != half_life {
                self.altered_meter(&consumer).half_life = half_life;
            }
        }
    }

    /// A user who is renamed keeps the ids of their associations, and so their usage.
    fn follow_renames(&mut self) {
        let (old, new) = (self.priorities.ledger.book.clone(), self.accounts.book.clone());
        let gone = old.associations.values().filter(|was| !new.associations.contains_key(&was.key));
        let gone: BTreeMap<_, _> = gone.map(|was| ((was.id, &was.key.account), &was.key)).collect();
        for renamed in new.associations.values().filter(|each| !old.associations.contains_key(&each.key)) {
            let Some(&was) = gone.get(&(renamed.id, &renamed.key.account)) else { continue };
            let (used, now) = (self.meter(&Consumer::Association(was.clone())).clone(), self.now);
            let meter = self.altered_meter(&Consumer::Association(renamed.key.clone()));
            used.readings(now).for_each(|(measure, amount)| meter.add(measure, amount));
        }
    }

    /// An account takes its usage along to its new parent.
    fn follow_moves(&mut self) {
        let new = self.accounts.book.clone();
        let mut old = std::mem::replace(&mut self.priorities.ledger.book, new.clone());
        // From the root down, so that the tree is a tree after each step.
        for moved in tree::branches(&new).into_iter().map(|branch| branch.association) {
            if moved.key.user.is_none() && old.associations.get(&moved.key).is_none_or(|was| was.parent != moved.parent)
            {
                self.carry_up(&old, &moved.key, -1.0);
                Arc::make_mut(&mut old).associations.insert(moved.key.clone(), moved.clone());
                self.carry_up(&old, &moved.key, 1.0);
            }
        }
    }

    /// Adds an association's usage to the accounts above it, or takes it from them.
    fn carry_up(&mut self, book: &Book, key: &AssociationKey, sign: f64) {
        let (own, now) = (self.priorities.ledger.meters.get(&Consumer::Association(key.clone())).cloned(), self.now);
        let Some((own, association)) = own.zip(book.associations.get(key)) else { return };
        for level in book.lineage(association).skip(1) {
            let meter = self.altered_meter(&Consumer::Association(level.key.clone()));
            own.readings(now).for_each(|(measure, used)| meter.add(measure, sign * used));
        }
    }

    /// Returns the time of the next reset.
    pub(super) fn reset_if_due(&mut self) -> Option<Timestamp> {
        let checked = self.priorities.ledger.checked;
        self.priorities.ledger.checked = checked.max(self.now);
        let UsageReset::Every(period) = self.priority_policy().reset else { return None };
        let boundaries = std::iter::successors(Some(period.next_after(checked)), |&time| Some(period.next_after(time)));
        if let Some(last) = boundaries.take_while(|&time| time <= self.now).last() {
            self.reset_usage(last);
        }
        Some(period.next_after(self.priorities.ledger.checked))
    }

    /// So that a reset period that is turned on reaches no further back than this.
    pub(crate) fn close_period(&mut self) {
        self.reset_if_due();
    }

    pub(super) fn reset_usage(&mut self, at: Timestamp) {
        for consumer in
            self.priorities.ledger.meters.keys().filter(|each| !self.is_lasting(each)).cloned().collect_vec()
        {
            self.altered_meter(&consumer).zero();
        }
        for (id, (bill, since)) in self.priorities.ledger.bills.clone() {
            for payer in bill.payers.iter().filter(|payer| !self.is_lasting(payer)).collect_vec() {
                self.charge(payer, &bill, -1, self.now);
                self.charge(payer, &bill, 1, since.max(at));
            }
            self.priorities.ledger.bills.insert(id, (bill, since.max(at)));
        }
    }

    /// `RawUsage=N`. What an association had used is taken from the accounts above it too.
    pub(crate) fn set_usage(&mut self, consumers: &[Consumer], seconds: u64) -> Result<(), Refusal> {
        if seconds > 0 && consumers.iter().any(|consumer| matches!(consumer, Consumer::Association(_))) {
            return Err(RefusalCode::NotSupported.because("the usage of an association can only be set to 0"));
        }
        for consumer in consumers.iter().filter(|consumer| self.is_in_book(consumer)).collect_vec() {
            if let Consumer::Association(key) = consumer {
                self.forgive(key);
            }
            let meter = self.altered_meter(consumer);
            meter.zero();
            meter.add(&Measure::Raw, seconds as f64);
        }
        self.recalculate();
        Ok(())
    }

    /// Everywhere but in the association's own meter.
    fn forgive(&mut self, key: &AssociationKey) {
        let book = self.accounts.book.clone();
        self.carry_up(&book, key, -1.0);
        let below =
            book.associations.keys().filter(|other| key.user.is_none() && book.is_within(&other.account, &key.account));
        below.for_each(|other| self.altered_meter(&Consumer::Association(other.clone())).zero());
    }

    /// One record for each meter that changed, however many jobs ended.
    pub(crate) fn save_usage(&mut self) {
        let ledger = &mut self.priorities.ledger;
        for consumer in std::mem::take(&mut ledger.unsaved) {
            let meter = ledger.meters.get(&consumer).cloned().unwrap_or_default();
            self.effects.push(Effect::Write(Write::Consumption(meter.record(consumer, self.now))));
        }
    }
}
