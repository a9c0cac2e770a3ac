//! What each node holds, what it is promised to, and for whom its idle hardware is kept.

use itertools::Itertools;
use sluice_model::text::plain;
use sluice_model::{GPU, Gauge, Job, JobId, JobState, NodeUse, Seconds, Span, SpanKind, Timestamp};
use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Onlooker, gpus_of};
use crate::hardware::{Load, NodeId, Tenant};

/// The nodes share this many spans of the present, and as many of the future.
const MOST_SPANS: usize = 60_000;
const MOST_SPANS_ON_A_NODE: usize = 12;
/// A reservation that lies further ahead keeps too few jobs away to be named as the cause of idleness.
const RESERVATION_NOTICE: Seconds = Seconds(86_400);

/// CPUs, memory and GPUs.
type Amounts = [u64; 3];

/// A span that has yet to be filled, and how much of the node is taken when it begins. That is nothing for a forecast.
type Prospect = (Span, Amounts);

impl Onlooker<'_> {
    /// The forecast is drawn for the `listed` jobs alone.
    pub(super) fn node_uses(self, nodes: &[NodeId], listed: &[&Arc<Job>]) -> Vec<NodeUse> {
        let most = (MOST_SPANS / nodes.len().max(1)).clamp(1, MOST_SPANS_ON_A_NODE);
        let mut prospects: BTreeMap<NodeId, Vec<Prospect>> = BTreeMap::new();
        for (node, prospect) in self.bookings().chain(listed.iter().flat_map(|job| self.forecast_of(job))) {
            prospects.entry(node).or_default().push(prospect);
        }
        let used = nodes.iter().filter(|&&node| !self.scheduler.nodes[node].record.future);
        used.map(|&node| self.node_use(node, prospects.remove(&node).unwrap_or_default(), most)).collect()
    }

    fn node_use(self, id: NodeId, mut prospects: Vec<Prospect>, most: usize) -> NodeUse {
        let (scheduler, node) = (self.scheduler, &self.scheduler.nodes[id]);
        let (view, totals) = (scheduler.node_view(id, false), self.totals(id));
        let used = self.amounts(id, node.timeline.present());
        prospects.extend(self.reservations_of(id, most));
        prospects.sort_by_key(|(span, _)| span.start);
        let is_usable = node.takes_jobs() && used[0] < totals[0];
        let keeper = prospects.iter().position(|(_, taken)| is_usable && taken.iter().zip(used).any(|(a, b)| *a > b));
        let taken = keeper.map_or(used, |at| prospects[at].1);
        let [cpus, memory, gpus] =
            [0, 1, 2].map(|at| Gauge { used: used[at], kept: taken[at].saturating_sub(used[at]), total: totals[at] });
        let (mut spans, mut kept_for) = (self.running(id, most), None);
        for (at, (span, _)) in prospects.into_iter().enumerate().filter(|&(at, _)| at < most || Some(at) == keeper) {
            kept_for = kept_for.or((Some(at) == keeper).then_some(spans.len() as u32));
            spans.push(span);
        }
        NodeUse {
            name: view.config.name,
            state: view.state,
            flags: view.flags,
            remark: view.record.reason.map(|reason| reason.text.chars().take(100).collect()).unwrap_or_default(),
            cpus,
            memory,
            gpus,
            spans,
            kept_for,
        }
    }

    fn totals(self, node: NodeId) -> Amounts {
        let shape = &self.scheduler.layout.shapes[node];
        [shape.cpus.into(), shape.memory.0, shape.gpus]
    }

    fn amounts(self, node: NodeId, load: &Load) -> Amounts {
        let pools = self.scheduler.layout.node(node).gres.iter().positions(|pool| pool.name == GPU);
        let cpus = u64::from(load.cpus) + u64::from(load.shared_cpus);
        let gpus =
            pools.map(|pool| load.pool(pool)).sum::<u64>() + self.scheduler.layout.shapes[node].pools.sharded(load);
        let (amounts, totals) = ([cpus, load.memory.0, gpus], self.totals(node));
        [0, 1, 2].map(|at| amounts[at].min(totals[at]))
    }

    /// Where there are more than `most`, neighbours in the order of their ends share a span.
    fn running(self, node: NodeId, most: usize) -> Vec<Span> {
        let tenants = self.scheduler.nodes[node].tenants.iter().sorted_by_key(|tenant| tenant.until).collect_vec();
        let together = |group: &[&Tenant]| {
            let (now, mut load) = (self.scheduler.now, Load::default());
            group.iter().for_each(|tenant| load.add(&tenant.load));
            let ([cpus, _, gpus], last) = (self.amounts(node, &load), group[group.len() - 1]);
            let named = match group {
                [only] => self.span_of(only.job.id),
                _ => Span { label: plain::count(group.len(), "job"), ..Span::default() },
            };
            let mine = group.iter().any(|tenant| tenant.job.owner.uid == self.caller.uid);
            Span { mine, start: now, end: last.until.max(now + Seconds(1)), cpus, gpus, ..named }
        };
        tenants.chunks(tenants.len().div_ceil(most).max(1)).map(together).collect()
    }

    fn bookings(self) -> impl Iterator<Item = (NodeId, Prospect)> {
        let (plan, now) = (&self.scheduler.plan, self.scheduler.now);
        plan.promises().flat_map(move |(job, start, end, placement)| {
            let named = self.span_of(job);
            placement.iter().map(move |(claim, load)| {
                let [cpus, _, gpus] = self.amounts(claim.node, load);
                let taken = match self.scheduler.keeps_whole_nodes_until(start) {
                    true => self.totals(claim.node),
                    false => {
                        self.amounts(claim.node, &plan.timelines[claim.node].peak(start, Seconds(1), Timestamp(0)))
                    }
                };
                let span = Span { kind: SpanKind::Booked, start: start.max(now), end, cpus, gpus, ..named.clone() };
                (claim.node, (span, taken))
            })
        })
    }

    /// The forecast keeps only the nodes of an array's next task, and not how much it has of each.
    fn forecast_of(self, job: &Job) -> Vec<(NodeId, Prospect)> {
        let scheduler = self.scheduler;
        let is_unbooked = job.state == JobState::Pending && !scheduler.plan.bookings.contains_key(&job.id);
        let place = is_unbooked.then(|| self.forecast.start(job.id).zip(self.forecast.nodes(job.id))).flatten();
        let Some((start, nodes)) = place.filter(|(_, nodes)| !nodes.is_empty()) else { return Vec::new() };
        let (start, share) = (start.max(scheduler.now), |amount: u64| amount.div_ceil(nodes.len() as u64));
        let span = Span {
            kind: SpanKind::Forecast,
            start,
            end: start + job.needs.time_limit.planned(),
            cpus: share(job.needs.tres.cpus.into()),
            gpus: share(gpus_of(job)),
            ..self.span_of(job.id)
        };
        let nodes = nodes.iter().filter_map(|name| scheduler.layout.node_id(name));
        nodes.map(|node| (node, (span.clone(), Amounts::default()))).collect()
    }

    fn reservations_of(self, node: NodeId, most: usize) -> impl Iterator<Item = Prospect> {
        let (scheduler, now) = (self.scheduler, self.scheduler.now);
        scheduler.reservations.iter().filter(move |reserved| reserved.nodes.contains(node)).flat_map(move |reserved| {
            let amounts = reserved.parts.get(&node).map_or(self.totals(node), |part| self.amounts(node, part));
            let is_shown = scheduler.may_see_reservation(self.caller, reserved);
            reserved.calendar.windows(now).take(most).map(move |window| {
                let span = Span {
                    kind: SpanKind::Reservation,
                    label: if is_shown { reserved.name().clone() } else { String::new() },
                    start: window.start.max(now),
                    end: window.end,
                    cpus: amounts[0],
                    gpus: amounts[2],
                    ..Span::default()
                };
                (span, if window.start <= now + RESERVATION_NOTICE { amounts } else { Amounts::default() })
            })
        })
    }

    /// With as much of the job's identity as the caller may see.
    fn span_of(self, id: JobId) -> Span {
        let job = self.scheduler.job(id).filter(|job| self.scheduler.may_see_job(self.caller, job));
        job.map_or_else(Span::default, |job| Span {
            job: Some(id),
            label: job.task().map_or_else(|| job.array_id().to_string(), |_| job.reference().to_string()),
            user: job.owner.user.clone(),
            mine: job.owner.uid == self.caller.uid,
            ..Span::default()
        })
    }
}
