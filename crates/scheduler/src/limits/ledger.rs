//! How full each limit is. It follows the records, and costs nothing where no limit is set.

use foldhash::fast::FixedState;
use imbl::shared_ptr::DefaultSharedPtr;
use imbl::{GenericHashMap, OrdMap};
use itertools::Itertools;
use sluice_model::{Book, Factor, Job, JobId, JobState, Limit, LimitKind, Measure, Resource, Timestamp};
use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Meter, Size, Terms};
use crate::Scheduler;
use crate::hardware::NodeId;
use crate::jobs::held_until;
use crate::queue::{ClassId, ClassKey};

/// What one job adds to each of its meters.
type Entries = Vec<(Arc<Meter>, Holding)>;

/// What one job adds to a meter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Holding {
    pub amount: u64,
    pub until: Timestamp,
    pub usage_factor: Factor,
    /// Only where nodes are counted.
    pub nodes: Vec<NodeId>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Reading {
    sum: u64,
    pub holdings: OrdMap<JobId, Holding>,
    /// A node counts once, however many of the pool's jobs are on it.
    pub nodes: OrdMap<NodeId, u32>,
}

#[derive(Clone, Default)]
pub(crate) struct Ledger {
    readings: GenericHashMap<Arc<Meter>, Reading, FixedState, DefaultSharedPtr>,
}

impl Holding {
    /// The amount times the seconds that are left.
    pub fn left(&self, now: Timestamp) -> u64 {
        self.usage_factor.of(self.amount.saturating_mul(self.until.since(now).0))
    }
}

impl Reading {
    pub fn total(&self) -> u64 {
        if self.nodes.is_empty() { self.sum } else { self.nodes.len() as u64 }
    }

    pub fn left(&self, now: Timestamp) -> u64 {
        self.holdings.values().map(|holding| holding.left(now)).fold(0, u64::saturating_add)
    }
}

impl Ledger {
    pub fn reading(&self, meter: &Meter) -> Option<&Reading> {
        self.readings.get(meter)
    }

    pub fn total(&self, meter: &Meter) -> u64 {
        self.reading(meter).map_or(0, Reading::total)
    }

    /// In no particular order.
    pub fn readings(&self) -> impl Iterator<Item = (&Arc<Meter>, &Reading)> {
        self.readings.iter()
    }

    fn enter(&mut self, meter: Arc<Meter>, job: JobId, holding: Holding) {
        let reading = self.readings.entry(meter).or_default();
        reading.sum = reading.sum.saturating_add(holding.amount);
        holding.nodes.iter().for_each(|&node| *reading.nodes.entry(node).or_default() += 1);
        reading.holdings.insert(job, holding);
    }

    fn strike(&mut self, meter: &Meter, job: JobId) {
        let Some(reading) = self.readings.get_mut(meter) else { return };
        let Some(holding) = reading.holdings.remove(&job) else { return };
        reading.sum = reading.sum.saturating_sub(holding.amount);
        for node in holding.nodes {
            if let Some(jobs @ 2..) = reading.nodes.remove(&node) {
                reading.nodes.insert(node, jobs - 1);
            }
        }
        if reading.holdings.is_empty() {
            self.readings.remove(meter);
        }
    }
}

impl Scheduler {
    pub(crate) fn terms_of(&self, job: &Job, partition: &str) -> Terms {
        Terms::new(&ClassKey::new(job, partition), &self.layout, self.book())
    }

    pub(crate) fn post_to_ledger(&mut self, old: Option<&Job>, new: Option<&Job>) {
        let [before, after] = [old, new].map(|job| job.map(|job| self.ledger_entries(job, &[])).unwrap_or_default());
        if let Some(job) = old.or(new) {
            self.post_entries(job.id, before, after);
        }
    }

    pub(crate) fn post_entries(&mut self, id: JobId, before: Entries, after: Entries) {
        if before == after {
            return;
        }
        for (meter, _) in &before {
            self.ledger.strike(meter, id);
            self.queue.news.replan |= !matches!(meter.measure, Measure::Submitted | Measure::Accruing);
        }
        for (meter, holding) in after {
            if meter.measure == Measure::Consumed {
                self.watch_budgets();
            }
            self.ledger.enter(meter, id, holding);
        }
    }

    /// Whether a live job may count in other meters than it did under `old`. The values of limits play no part in that.
    pub(crate) fn counts_otherwise_than(&self, old: &Book) -> bool {
        fn measured(limits: &[Limit]) -> Vec<(LimitKind, &Resource)> {
            limits.iter().map(|limit| (limit.kind, &limit.resource)).collect()
        }
        let classes = self.queue.classes.values().map(|class| &class.key.owner);
        let tenants = self.nodes.iter().flat_map(|node| &node.tenants).map(|tenant| &tenant.job.owner);
        let outside = self.indexes.gated.iter().filter_map(|&id| Some(&self.job(id)?.owner));
        let owners: BTreeSet<&String> = classes.chain(tenants).chain(outside).map(|owner| &owner.user).collect();
        let [old, new] = [old, self.book()].map(|book| {
            let qos = book.qos.values().map(|qos| (&qos.name, qos.usage_factor, measured(&qos.limits)));
            let defaults = owners.iter().map(|&name| book.users.get(name).map(|user| &user.default_account));
            let memberships = book
                .associations
                .values()
                .filter(|each| each.key.user.as_ref().is_some_and(|user| owners.contains(user)));
            let levels =
                memberships.flat_map(|each| book.lineage(each)).map(|level| (&level.key, measured(&level.limits)));
            (qos.collect_vec(), defaults.collect_vec(), levels.collect_vec())
        });
        old != new
    }

    /// Whatever the pool holds beyond its known jobs.
    pub(crate) fn count_unseen(&mut self, crate::PoolUse { pool, resource, held }: crate::PoolUse, until: Timestamp) {
        let meter = Arc::new(Meter::new(pool, Measure::Held, resource));
        // A node counts once however many jobs are on it, so a mere number cannot be added.
        if let (amount @ 1.., false) =
            (held.saturating_sub(self.ledger.total(&meter)), meter.resource == Resource::Node)
        {
            let holding = Holding { amount, until, usage_factor: Factor::ONE, nodes: Vec::new() };
            self.ledger.enter(meter, crate::UNSEEN_JOB, holding);
        }
    }

    pub(crate) fn recount_ledger(&mut self) {
        self.ledger = Ledger::default();
        for job in self.live_jobs_where(|job| self.may_count(job)) {
            self.post_to_ledger(None, Some(&job));
        }
    }

    fn may_count(&self, job: &Job) -> bool {
        job.is_live() && (self.config().enforce.limits || !job.request.resources.licenses.is_empty())
    }

    /// `classes` are the job's, if it has any and they are at hand.
    pub(crate) fn ledger_entries(&self, job: &Job, classes: &[ClassId]) -> Entries {
        let partitions = job.partitions().iter().filter(|_| self.may_count(job));
        let mut entries = Entries::new();
        for (choice, partition) in partitions.enumerate() {
            let seated = classes.get(choice).and_then(|class| self.queue.classes.get(class)).map(Arc::as_ref);
            let class = seated.or_else(|| self.queue.find(&ClassKey::new(job, partition)).map(|(_, class)| class));
            let known = class.and_then(|class| Some(Cow::Borrowed(&class.spec.as_ref()?.terms)));
            let terms = known.unwrap_or_else(|| Cow::Owned(self.terms_of(job, partition)));
            for meter in &terms.meters {
                entries.extend(self.holding(job, meter, terms.usage_factor()).map(|holding| (meter.clone(), holding)));
            }
        }
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.dedup_by(|a, b| a.0 == b.0);
        entries
    }

    fn holding(&self, job: &Job, meter: &Meter, usage_factor: Factor) -> Option<Holding> {
        let held = || Some(Size::new(&job.allocation.as_ref()?.tres, &job.request.resources).of(&meter.resource));
        let (amount, until) = match meter.measure {
            Measure::Submitted if !job.state.has_ended() || job.requeuing => (job.headcount().into(), Timestamp::NEVER),
            Measure::Accruing if job.state == JobState::Pending => (job.accrues_since.map(|_| 1)?, Timestamp::NEVER),
            Measure::Held => (held()?, held_until(job)?),
            Measure::MinutesLeft | Measure::Consumed if !job.state.has_ended() => (held()?, job.limit_reached_at()?),
            _ => return None,
        };
        let counts_nodes = meter.measure == Measure::Held && meter.resource == Resource::Node;
        let names = job.allocation.iter().filter(|_| counts_nodes).flat_map(|allocation| allocation.node_names());
        let nodes = names.filter_map(|name| self.layout.node_id(name)).collect();
        (amount > 0).then_some(Holding { amount, until, usage_factor, nodes })
    }
}
