//! Holding a job's size against its limits. Scheduling, refusing and explaining all ask here.

use sluice_model::{
    Breach, Consumer, Factor, License, Measure, Origin, QosFlag, Resource, ResourceRequest, Seconds, TimeLimit, Tres,
};

use super::{Cap, Meter, Pool};
use crate::Scheduler;
use crate::hardware::NodeId;
use crate::queue::Spec;

/// What a job takes: as it is estimated, or on the nodes that were found for it.
#[derive(Clone, Copy)]
pub(crate) struct Size<'a> {
    pub tres: &'a Tres,
    pub licenses: &'a [License],
    /// Empty for an estimate.
    pub nodes: &'a [NodeId],
    pub length: Seconds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Against {
    /// As if nothing else ran, or ever had.
    Nothing,
    PresentUse,
}

/// Minutes are still seconds here.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Excess<'a> {
    pub cap: &'a Cap,
    pub limit: u64,
    pub used: u64,
    pub requested: u64,
}

impl<'a> Size<'a> {
    pub fn new(tres: &'a Tres, request: &'a ResourceRequest) -> Self {
        Size { tres, licenses: &request.licenses, nodes: &[], length: Seconds(0) }
    }

    /// Time passes at one second a second.
    pub fn of(&self, resource: &Resource) -> u64 {
        match resource {
            Resource::Jobs | Resource::Time => 1,
            Resource::License(name) => {
                self.licenses.iter().find(|each| each.name == *name).map_or(0, |each| each.count)
            }
            _ => self.tres.of(resource),
        }
    }

    pub fn over_time(&self, resource: &Resource, factor: Factor) -> u64 {
        factor.of(self.of(resource).saturating_mul(self.length.0))
    }
}

impl Cap {
    /// Limits on minutes are set in minutes, and kept in seconds.
    pub fn unit(&self) -> u64 {
        let by_minute = matches!(self.meter.measure, Measure::JobMinutes | Measure::MinutesLeft | Measure::Consumed);
        if by_minute && self.meter.resource != Resource::Time { 60 } else { 1 }
    }

    pub fn reason(&self) -> sluice_model::Reason {
        self.source.reason(self.kind, &self.meter.resource)
    }

    pub fn limit(&self) -> u64 {
        self.value.saturating_mul(self.unit())
    }
}

impl Spec {
    /// The least that a member can come to.
    pub fn least_size(&self) -> Size<'_> {
        Size { length: self.least_time(), ..Size::new(&self.tres, &self.key.resources) }
    }
}

impl Scheduler {
    /// The limits that a member of the class would break by starting with this size.
    pub(crate) fn excesses<'a>(
        &self,
        spec: &'a Spec,
        size: Size,
        against: Against,
    ) -> impl Iterator<Item = Excess<'a>> {
        spec.terms.caps.iter().filter_map(move |cap| {
            let requested = self.requested(spec, cap, size)?;
            let is_counted = against == Against::PresentUse && cap.meter.measure.is_pooled() && requested > 0;
            let reserved = || self.reserved_seats(&spec.key, cap, self.now, size.length).count;
            let used = if is_counted { self.used(&cap.meter).saturating_add(reserved()) } else { 0 };
            let limit = cap.limit();
            let requested = requested.saturating_sub(if is_counted { self.nodes_in_use(cap, size) } else { 0 });
            let is_broken = match cap.meter.measure {
                Measure::JobAtLeast => requested < limit,
                _ => used.saturating_add(requested) > limit,
            };
            is_broken.then_some(Excess { cap, limit, used, requested })
        })
    }

    /// Absent for a limit that has no say in whether the job starts.
    pub(super) fn requested(&self, spec: &Spec, cap: &Cap, size: Size) -> Option<u64> {
        let (resource, terms) = (&cap.meter.resource, &spec.terms);
        Some(match cap.meter.measure {
            Measure::Job if *resource == Resource::Time && spec.key.time_granted => return None,
            Measure::Job if *resource == Resource::Time => match spec.time_limit {
                TimeLimit::Unlimited => u64::MAX,
                limit => limit.planned().0,
            },
            // Whole nodes may well bring enough.
            Measure::JobAtLeast if size.nodes.is_empty() && spec.demand.whole_node => return None,
            Measure::Job | Measure::JobAtLeast | Measure::Held => size.of(resource),
            // As in Slurm, it is the average that counts.
            Measure::JobOnNode => size.of(resource).checked_div(size.nodes.len() as u64)?,
            Measure::JobMinutes | Measure::MinutesLeft => size.over_time(resource, terms.usage_factor()),
            // Unless it is to be safe, a job starts while anything is left.
            Measure::Consumed if !self.config().enforce.safe => size.of(resource).min(1),
            Measure::Consumed if terms.has(QosFlag::UsageFactorSafe) => size.over_time(resource, terms.usage_factor()),
            Measure::Consumed => size.over_time(resource, Factor::ONE),
            Measure::Submitted | Measure::Accruing | Measure::Priority => return None,
        })
    }

    /// Those of the job's nodes that the pool has paid for already. An estimate hopes for the best.
    fn nodes_in_use(&self, cap: &Cap, size: Size) -> u64 {
        match self.ledger.reading(&cap.meter).map(|reading| &reading.nodes).filter(|held| !held.is_empty()) {
            None => 0,
            Some(held) if size.nodes.is_empty() => held.len() as u64,
            Some(held) => size.nodes.iter().filter(|node| held.contains_key(node)).count() as u64,
        }
    }

    pub(crate) fn used(&self, meter: &Meter) -> u64 {
        let left = || self.ledger.reading(meter).map_or(0, |reading| reading.left(self.now));
        match meter.measure {
            Measure::MinutesLeft => left(),
            Measure::Consumed if self.config().enforce.safe => self.spent(meter).saturating_add(left()),
            Measure::Consumed => self.spent(meter),
            _ => self.ledger.total(meter),
        }
    }

    /// The resource times the seconds for which the pool has held it, as that has decayed.
    pub(super) fn spent(&self, meter: &Meter) -> u64 {
        let consumer = match &meter.pool {
            Pool::Association(key) => Consumer::Association(key.clone()),
            Pool::Qos(name) => Consumer::Qos(name.clone()),
            _ => return 0,
        };
        self.consumed(&consumer, &meter.resource) as u64
    }

    pub(crate) fn breach(&self, excess: Excess, origin: Origin) -> Breach {
        let Excess { cap, limit, used, requested } = excess;
        let holders = self.ledger.reading(&cap.meter).filter(|_| used > 0);
        Breach {
            kind: cap.kind,
            source: cap.source.clone(),
            resource: cap.meter.resource.clone(),
            limit: limit / cap.unit(),
            used: used.div_ceil(cap.unit()),
            requested: if requested == u64::MAX {
                Seconds::YEAR.0.max(limit + 1)
            } else {
                requested.div_ceil(cap.unit())
            },
            origin,
            jobs: holders.map(|reading| reading.holdings.keys().copied().collect()).unwrap_or_default(),
            avoidable: false,
        }
    }
}
