//! Building the state from records: at a start, and under a new configuration.

use sluice_model::config::Config;
use sluice_model::{
    Book, DownCause, Job, JobId, JobState, NodeConfig, NodeReason, NodeRecord, SavedState, StartState, Step, Timestamp,
    Uid,
};
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::accounts::Accounts;
use crate::hardware::{Layout, Node};
use crate::{Effect, Scheduler, Timer};

impl Scheduler {
    pub fn restore(config: Arc<Config>, saved: SavedState, now: Timestamp) -> Self {
        Scheduler::restore_with(config, saved, std::iter::empty(), now)
    }

    /// `more_jobs` follow those that `saved` has, and are taken as they come.
    pub fn restore_with(
        config: Arc<Config>,
        saved: SavedState,
        more_jobs: impl Iterator<Item = Arc<Job>>,
        now: Timestamp,
    ) -> Self {
        let nodes = saved.nodes.into_iter().map(|record| Node::new(record, now));
        let mut scheduler = Scheduler::empty(config, nodes, saved.last_job, now);
        scheduler.accounts = Accounts::restore(saved.accounts, now);
        let mut charged = scheduler.restore_usage(saved.consumption);
        scheduler.set_reservations(saved.reservations);
        let (jobs, steps) =
            (saved.jobs.into_iter().map(Arc::new).chain(more_jobs), saved.steps.into_iter().map(Arc::new));
        scheduler.adopt_after(|scheduler, job| scheduler.resume_charging(job, &mut charged), jobs, steps);
        scheduler.note_configuration_read();
        let tenants = scheduler.nodes.iter().flat_map(|node| &node.tenants).map(|tenant| &tenant.job);
        let unfinished: BTreeMap<_, _> =
            tenants.filter(|job| job.configuring).map(|job| (job.id, job.clone())).collect();
        scheduler.effects.extend(unfinished.into_values().map(Effect::Prolog));
        scheduler
    }

    /// Jobs and the health of nodes stay; whatever `scontrol` changed in the configuration is replaced.
    pub fn reconfigure(&mut self, config: Arc<Config>, now: Timestamp) {
        self.now = now;
        self.close_period();
        let nodes =
            self.nodes.iter().map(|node| Node { tenants: Vec::new(), timeline: Arc::default(), ..(**node).clone() });
        let jobs: Vec<_> = self.jobs.values().map(|entry| self.with_waits(&entry.job)).collect();
        let empty = Scheduler::empty(config, nodes, self.last_job, now);
        let old = std::mem::replace(self, empty);
        (self.effects, self.vacated, self.accounts) = (old.effects, old.vacated, old.accounts);
        self.priorities = old.priorities;
        (self.lengths, self.observed) = (old.lengths, old.observed);
        self.arrays = old.arrays.without(old.jobs.values().map(|entry| &*entry.job));
        self.set_reservations(old.reservations.iter().map(|reserved| reserved.reservation.clone()).collect());
        self.adopt(jobs.into_iter(), old.steps.values().cloned());
    }

    /// Brings all that is derived from the book of accounts into line with it.
    pub(crate) fn follow_accounts(&mut self, old: &Book) {
        self.renew_classes(|scheduler, class, job| scheduler.new_class((*class.key).clone(), job));
        if self.counts_otherwise_than(old) {
            self.recount_ledger();
        }
        self.follow_policy();
        self.watch_expiries();
    }

    fn watch_expiries(&mut self) {
        let expiries = self.accounts.book.associations.values().filter_map(|association| association.expires);
        self.timers.extend(expiries.filter(|&time| time > self.now).map(|time| (time, Timer::Rejudge)));
    }

    fn empty(mut config: Arc<Config>, known: impl Iterator<Item = Node>, last_job: JobId, now: Timestamp) -> Self {
        let mut known: BTreeMap<String, Node> = known.map(|node| (node.record.name.clone(), node)).collect();
        crate::discovery::apply(&mut config, known.values().map(|node| &node.record));
        let layout = Arc::new(Layout::new(config));
        let node = |config: &NodeConfig| {
            Arc::new(known.remove(&config.name).unwrap_or_else(|| Node::new(first_record(config, now), now)))
        };
        let nodes: imbl::Vector<Arc<Node>> = layout.config.nodes.iter().map(node).collect();
        let mut available = layout.no_nodes();
        available.extend((0..nodes.len()).filter(|&id| nodes[id].takes_jobs()));
        Scheduler {
            now,
            timers: (0..nodes.len()).map(|node| (now, Timer::Node(node))).collect(),
            timelines: nodes.iter().map(|node| node.timeline.clone()).collect(),
            nodes,
            available: Arc::new(available),
            reservations: Arc::default(),
            accounts: Accounts::default(),
            priorities: Default::default(),
            jobs: Default::default(),
            last_job: last_job.max(JobId(layout.config.jobs.first_job_id.0.saturating_sub(1))),
            indexes: Default::default(),
            headcount: Default::default(),
            arrays: Default::default(),
            vacated: Default::default(),
            steps: Default::default(),
            waiting_steps: Default::default(),
            leases: Default::default(),
            queue: Default::default(),
            waits: Default::default(),
            ledger: Default::default(),
            plan: Arc::default(),
            lengths: Default::default(),
            unsettled: Default::default(),
            effects: Vec::new(),
            observed: None,
            layout,
        }
    }

    pub(crate) fn adopt(&mut self, jobs: impl Iterator<Item = Arc<Job>>, steps: impl Iterator<Item = Arc<Step>>) {
        self.adopt_after(|_, _| {}, jobs, steps);
    }

    fn adopt_after(
        &mut self,
        mut prepare: impl FnMut(&mut Scheduler, &Job),
        jobs: impl Iterator<Item = Arc<Job>>,
        steps: impl Iterator<Item = Arc<Step>>,
    ) {
        steps.for_each(|step| self.index_step(step));
        self.queue.disturb();
        let (mut doubtful, mut needs) = (Vec::new(), BTreeMap::new());
        for job in jobs {
            prepare(self, &job);
            self.replace(job.id, Some(job.clone()));
            // The figures are worked out once for each class.
            let is_in_line = self.jobs[&job.id].classes.first().is_some_and(|&class| {
                let work_out =
                    || self.queue.classes[&class].spec.as_ref().map(|spec| spec.needs(spec.time_limit, &self.layout));
                needs.entry(class).or_insert_with(work_out).as_ref() == Some(&*job.needs)
            });
            doubtful.extend((job.is_live() && !is_in_line).then_some(job));
        }
        for job in doubtful {
            if job.state == JobState::Pending {
                self.unsettled.extend((!job.dependency.is_met()).then_some(job.id));
                self.refresh_needs(&job);
            }
            let mut nodes = job.allocation.iter().flat_map(|allocation| allocation.node_names());
            if let Some(gone) = nodes.find(|name| self.layout.node_id(name).is_none()) {
                self.lose_node(job.id, gone);
            }
        }
        self.follow_policy();
        self.grant_all_leases();
        self.watch_expiries();
        self.plan = Arc::new(self.bare_plan());
        self.queue.disturb();
    }
}

fn first_record(config: &NodeConfig, now: Timestamp) -> NodeRecord {
    NodeRecord {
        name: config.name.clone(),
        down: (config.start_state == StartState::Down).then_some(DownCause::Administrator),
        drain: config.start_state == StartState::Drain,
        fail: config.start_state == StartState::Fail,
        future: config.start_state == StartState::Future,
        reason: config.reason.clone().map(|text| NodeReason { text, by: Uid::ROOT, at: now }),
        ..NodeRecord::default()
    }
}
