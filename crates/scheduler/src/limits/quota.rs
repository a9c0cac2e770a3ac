//! Limits over time, so that no job is planned for a moment at which one forbids it.
//!
//! It errs towards later. A planned job's nodes all count as new, and the minutes that a job has left
//! do not shrink until it ends.

use foldhash::fast::FixedState;
use itertools::Itertools;
use sluice_model::{Measure, Timestamp, Tres};
use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::levels::Levels;
use super::narrowing::nodes_of;
use super::{Meter, Size};
use crate::Scheduler;
use crate::hardware::Timeline;
use crate::placement::Placement;
use crate::queue::Spec;

/// Each meter is drawn from the ledger when a plan first needs it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Quotas(HashMap<Arc<Meter>, Levels, FixedState>);

impl Quotas {
    fn levels(&mut self, meter: &Arc<Meter>, scheduler: &Scheduler) -> &mut Levels {
        self.0.entry(meter.clone()).or_insert_with(|| scheduler.levels(meter))
    }

    /// The first moment, from `from` on, at which every limit leaves room for a job of this size.
    pub fn opening(&mut self, scheduler: &Scheduler, spec: &Spec, size: Size, from: Timestamp) -> Option<Timestamp> {
        let mut start = from;
        loop {
            let tried = start;
            for cap in spec.terms.caps.iter().filter(|cap| cap.meter.measure.is_pooled()) {
                if let Some(requested @ 1..) = scheduler.requested(spec, cap, size) {
                    let most = cap.limit().checked_sub(requested)?;
                    let reserved = scheduler.reserved_seats(&spec.key, cap, start, size.length);
                    let levels = self.levels(&cap.meter, scheduler);
                    let gap =
                        most.checked_sub(reserved.count).and_then(|most| levels.first_gap(start, size.length, most));
                    start = gap.into_iter().chain(reserved.until).min()?;
                }
            }
            if start == tried {
                return Some(start);
            }
        }
    }

    pub fn opening_for(
        &mut self,
        scheduler: &Scheduler,
        spec: &Spec,
        placement: &Placement,
        start: Timestamp,
    ) -> Option<Timestamp> {
        if !spec.terms.bind_placement() {
            return self.opening(scheduler, spec, spec.full_size(), start);
        }
        let (given, nodes) = (scheduler.totals(spec, placement), nodes_of(placement));
        self.opening(scheduler, spec, Size { tres: &given, nodes: &nodes, ..spec.full_size() }, start)
    }

    /// Counts a job that is planned, or is about to start.
    pub fn charge(
        &mut self,
        scheduler: &Scheduler,
        spec: &Spec,
        (placement, totals): (&Placement, Option<&Tres>),
        start: Timestamp,
        end: Timestamp,
    ) {
        // Of a job that starts, the ledger tells any meter that is drawn later.
        let is_wanted = |meter: &&Arc<Meter>| start > scheduler.now || self.0.contains_key(*meter);
        let meters = spec.terms.meters.iter().filter(is_wanted).collect_vec();
        if meters.is_empty() {
            return;
        }
        let given = totals.map_or_else(|| Cow::Owned(scheduler.totals(spec, placement)), Cow::Borrowed);
        let size = Size { tres: &given, length: end.since(start), ..spec.full_size() };
        for meter in meters {
            let over_time = size.over_time(&meter.resource, spec.terms.usage_factor());
            match meter.measure {
                Measure::Held => self.levels(meter, scheduler).add(start, Some(end), size.of(&meter.resource)),
                Measure::MinutesLeft => self.levels(meter, scheduler).add(start, Some(end), over_time),
                Measure::Consumed => self.levels(meter, scheduler).add(Timeline::PRESENT, None, over_time),
                _ => {}
            }
        }
    }
}

impl Spec {
    /// The estimate, for the whole time limit.
    pub fn full_size(&self) -> Size<'_> {
        Size { length: self.time_limit.planned(), ..self.least_size() }
    }
}

impl Scheduler {
    fn levels(&self, meter: &Meter) -> Levels {
        let holdings = self.ledger.reading(meter).into_iter().flat_map(|reading| reading.holdings.values());
        match meter.measure {
            Measure::Consumed => {
                let left = holdings.map(|holding| holding.left(self.now)).fold(0, u64::saturating_add);
                Levels::falling(self.spent(meter).saturating_add(left), std::iter::empty())
            }
            Measure::MinutesLeft => Levels::falling(0, holdings.map(|holding| (holding.until, holding.left(self.now)))),
            _ if meter.resource == sluice_model::Resource::Node => {
                let stays = holdings.flat_map(|holding| holding.nodes.iter().map(|&node| (node, holding.until)));
                let last_stays: BTreeMap<_, _> = stays.sorted().collect();
                Levels::falling(0, last_stays.into_values().map(|until| (until, 1)))
            }
            _ => Levels::falling(0, holdings.map(|holding| (holding.until, holding.amount))),
        }
    }
}
