//! Where and when reservations let a class run.

use itertools::Itertools;
use sluice_model::{ReservationFlag, Seconds, Timestamp};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::Reserved;
use super::calendar::Window;
use crate::Scheduler;
use crate::hardware::{Load, NodeId, NodeSet, Timeline, Timelines};
use crate::placement::Placement;
use crate::queue::{ClassKey, Spec};

/// How many occurrences of a reservation of cores are entered in a timeline.
const OCCURRENCES_OF_PARTS: usize = 32;

/// How many bookings on a node are told apart. Later ones count on top of its reserved parts, which errs towards later.
const BOOKINGS_ON_PARTS: usize = 64;

/// A job on a node, now or in the plan.
#[derive(Clone, Debug)]
struct Stay {
    reservation: Option<String>,
    window: Window,
    load: Load,
}

/// The bookings on nodes that have reserved parts. A timeline does not say on whose side they count.
#[derive(Clone, Debug, Default)]
pub(crate) struct BookedParts(BTreeMap<NodeId, Vec<Stay>>);

impl BookedParts {
    pub fn note(&mut self, scheduler: &Scheduler, spec: &Spec, placement: &Placement, start: Timestamp) {
        let window = Window { start, end: start + spec.time_limit.planned() };
        let has_parts = |node: &NodeId| scheduler.reservations.iter().any(|reserved| reserved.parts.contains_key(node));
        for (claim, load) in placement.iter().filter(|(claim, _)| has_parts(&claim.node)) {
            let stays = self.0.entry(claim.node).or_default();
            if stays.len() < BOOKINGS_ON_PARTS {
                stays.push(Stay { reservation: spec.key.reservation.clone(), window, load: load.clone() });
            }
        }
    }
}

/// A reason why a class cannot start on some nodes at some times.
pub(crate) enum Closure<'a> {
    /// Its nodes are others'.
    Others(&'a Reserved),
    /// The class starts only while its reservation lasts.
    Own(&'a Reserved),
}

impl Closure<'_> {
    /// Takes out the nodes on which it forbids this run.
    pub fn shut(&self, nodes: &mut NodeSet, start: Timestamp, length: Seconds) {
        match self {
            Closure::Others(other) if other.calendar.closed_until(start, length).is_some() => {
                nodes.difference_with(&other.nodes)
            }
            Closure::Own(own) if own.calendar.opens_after(start).is_some() => nodes.clear(),
            _ => {}
        }
    }

    /// If it forbids this run: when to try again.
    pub fn until(&self, node: NodeId, start: Timestamp, length: Seconds) -> Option<Timestamp> {
        match self {
            Closure::Others(other) if other.nodes.contains(node) => other.calendar.closed_until(start, length),
            Closure::Others(_) => None,
            Closure::Own(own) => own.calendar.opens_after(start),
        }
    }
}

impl Scheduler {
    pub(crate) fn own_reservation(&self, key: &ClassKey) -> Option<&Reserved> {
        self.reservation(key.reservation.as_ref()?)
    }

    /// Inside a reservation only those count that were laid over it.
    fn rivals(&self, key: &ClassKey) -> impl Iterator<Item = &Reserved> + use<'_> {
        let own = self.own_reservation(key);
        self.reservations.iter().filter(move |other| match own {
            None => true,
            Some(own) if own.name() == other.name() || own.has(ReservationFlag::Maint) && !own.roams() => false,
            Some(own) => own.roams() || other.has(ReservationFlag::Maint) || other.overlays() && !own.overlays(),
        })
    }

    /// Those whose nodes a class must keep off altogether.
    pub(crate) fn reservations_against(&self, key: &ClassKey) -> impl Iterator<Item = &Reserved> + use<'_> {
        self.rivals(key).filter(|other| other.is_whole())
    }

    pub(crate) fn closures(&self, key: &ClassKey) -> Vec<Closure<'_>> {
        let own = self.own_reservation(key).filter(|own| !own.has(ReservationFlag::Flex));
        self.reservations_against(key).map(Closure::Others).chain(own.map(Closure::Own)).collect()
    }

    /// Where a class is tried first: on the nodes of its flexible reservation, or in one that is magnetic.
    pub(crate) fn first_choices(&self, spec: &Spec) -> Vec<(Spec, NodeSet)> {
        let key = &spec.key;
        let attracts = |reserved: &Reserved| match &key.reservation {
            Some(own) => own == reserved.name() && reserved.roams(),
            None => {
                reserved.has(ReservationFlag::Magnetic)
                    && reserved.is_active(self.now)
                    && self.is_listed(reserved, &key.owner, key.account.as_deref())
            }
        };
        let inside = |reserved: &Reserved| {
            let key = Arc::new(ClassKey { reservation: Some(reserved.name().clone()), ..ClassKey::clone(key) });
            let spec = Spec { key, ..spec.clone() };
            let nodes = &self.usable_nodes(&spec) & &reserved.nodes;
            (spec, nodes)
        };
        self.reservations.iter().filter(|reserved| attracts(reserved)).map(inside).collect()
    }

    /// The timelines as a class finds them: with the idle cores and devices that are not for it counted as in use.
    pub(crate) fn with_reserved_parts<'a>(
        &self,
        key: &ClassKey,
        all: &'a Timelines,
        booked: &BookedParts,
    ) -> Cow<'a, Timelines> {
        let mut all = Cow::Borrowed(all);
        for &node in self.reservations.iter().flat_map(|reserved| reserved.parts.keys()).sorted().dedup() {
            self.withhold_parts(key, node, booked.0.get(&node).map_or(&[], Vec::as_slice), all.to_mut().add(node));
        }
        all
    }

    /// The most of a node that running jobs and reserved parts keep from a class that starts now.
    pub(crate) fn held_against(&self, key: &ClassKey, node: NodeId, length: Seconds) -> Load {
        let mut timeline = self.nodes[node].timeline.clone();
        self.withhold_parts(key, node, &[], &mut timeline);
        timeline.peak(self.now, length, self.now)
    }

    fn withhold_parts(&self, key: &ClassKey, node: NodeId, booked: &[Stay], timeline: &mut Arc<Timeline>) {
        let stays = |reserved: &Reserved, inside: bool| {
            let running = self.nodes[node].tenants.iter().map(|tenant| Stay {
                reservation: tenant.job.request.reservation.clone(),
                window: Window { start: Timeline::PRESENT, end: tenant.until },
                load: tenant.load.clone(),
            });
            let all = running.chain(booked.iter().cloned());
            all.filter(|stay| (stay.reservation.as_ref() == Some(reserved.name())) == inside).collect_vec()
        };
        for (other, part) in self.rivals(key).filter_map(|other| Some((other, other.parts.get(&node)?))) {
            let members = stays(other, true);
            for Window { start, end } in other.calendar.windows(self.now).take(OCCURRENCES_OF_PARTS) {
                let start = if start <= self.now { Timeline::PRESENT } else { start };
                add_unused(Arc::make_mut(timeline), Window { start, end }, part, &members);
            }
        }
        if let Some(own) = self.own_reservation(key).filter(|own| !own.roams())
            && let Some(part) = own.parts.get(&node)
        {
            let outsiders = stays(own, false);
            let always = Window { start: Timeline::PRESENT, end: Timestamp::NEVER };
            add_unused(Arc::make_mut(timeline), always, &self.outside(part, node), &outsiders);
        }
    }

    /// The rest of the node. A generic resource of which the part has none is open to its jobs as to all.
    fn outside(&self, part: &Load, node: NodeId) -> Load {
        let all = &self.layout.node(node).gres;
        let is_reserved = |name: &str| all.iter().enumerate().any(|(pool, it)| it.name == name && part.pool(pool) > 0);
        let mut rest = Load { cpus: self.layout.shapes[node].cpus.saturating_sub(part.cpus), ..Load::default() };
        for (pool, gres) in all.iter().enumerate().filter(|(_, gres)| is_reserved(&gres.name)) {
            *rest.pool_mut(pool) = gres.count.saturating_sub(part.pool(pool));
        }
        rest
    }
}

/// Adds as much of `amount` as `users` leave unused: the timeline counts them already.
fn add_unused(timeline: &mut Timeline, window: Window, amount: &Load, users: &[Stay]) {
    let changes = users.iter().flat_map(|user| [user.window.start, user.window.end]);
    let changes = changes.filter(|&time| window.start < time && time < window.end);
    for (from, until) in changes.chain([window.start, window.end]).sorted().dedup().tuple_windows() {
        let mut unused = amount.clone();
        for Stay { load, .. } in users.iter().filter(|user| (user.window.start..user.window.end).contains(&from)) {
            unused.cpus = unused.cpus.saturating_sub(load.cpus + load.shared_cpus);
            unused.pools.iter_mut().enumerate().for_each(|(pool, left)| *left = left.saturating_sub(load.pool(pool)));
        }
        timeline.add(from, until, &unused);
    }
}
