//! Each blocker, put into words.

use itertools::Itertools;
use sluice_model::text::{hostlist, plain};
use sluice_model::{
    Blocker, Breach, Cause, CauseKind, GPU, Hold, Job, LimitSource, Measure, Origin, Resource, Setting, Shortage,
    UnavailableNode,
};

use super::chain::Chain;
use super::{Explainer, cause};

impl Explainer<'_> {
    pub(super) fn cause_of(&self, job: &Job, blocker: &Blocker, chain: &Chain) -> Cause {
        let said = |kind, title: &str| cause(kind, title, plain::sentence(self.in_full(job, blocker)));
        let worded = match blocker {
            Blocker::Held(Hold::User) => {
                cause(CauseKind::Hold, "It is held", "It was submitted with --hold, or held with scontrol.")
            }
            Blocker::Held(Hold::Admin) => {
                cause(CauseKind::Hold, "An administrator holds it", "Only an administrator can release it.")
            }
            Blocker::Held(_) => said(CauseKind::Hold, "It is held"),
            Blocker::Dependency(dependency) => self.dependency_cause(job, dependency, chain),
            Blocker::BeginTime { at, .. } if job.attempt.0 > 0 && job.request.origin(Setting::Begin).is_none() => {
                let text = format!("A requeued job rests a moment. It may start again at {}.", self.moment(*at));
                cause(CauseKind::BeginTime, "It was put back into the queue", text)
            }
            Blocker::BeginTime { at, origin } => cause(
                CauseKind::BeginTime,
                "Its time has not come",
                format!("It may begin at {} ({origin}).", self.moment(*at)),
            ),
            Blocker::ArrayThrottle { limit, running } => {
                let mut full =
                    counted(said(CauseKind::Limit, "Its array's throttle is full"), Resource::Jobs, (*limit).into(), 1);
                full.used = Some(running.len() as u64);
                self.list_jobs(&mut full, running);
                full
            }
            Blocker::Invalid(_) => said(CauseKind::Resources, "Its request no longer fits the configuration"),
            Blocker::NoMembership { .. } => said(CauseKind::Limit, "Its account is not open to you"),
            Blocker::QosClosed { .. } => said(CauseKind::Limit, "Its QOS is not open to it"),
            Blocker::UsageThreshold { .. } => said(CauseKind::Limit, "Your recent use is too high for its QOS"),
            Blocker::Limit(breach) => self.limit_cause(breach),
            Blocker::PartitionState { .. } => said(CauseKind::PartitionState, "Its partition starts no jobs"),
            Blocker::NotAllowed { .. } => said(CauseKind::Limit, "Its partition is closed to it"),
            Blocker::PartitionLimit { resource, limit, requested, .. } => counted(
                said(CauseKind::Limit, "It is outside its partition's limits"),
                resource.clone(),
                *limit,
                *requested,
            ),
            Blocker::TooLarge { shortage, .. } => {
                let too_large = said(CauseKind::Resources, "No node is large enough");
                Cause {
                    nodes: shortage.nodes.clone(),
                    ..counted(too_large, shortage.resource.clone(), shortage.limit, shortage.requested)
                }
            }
            Blocker::NodeState { nodes, .. } => node_cause(nodes),
            Blocker::ReservationAhead { name, start } => {
                let text = format!("Reservation {name} begins at {}.", self.moment(*start));
                cause(CauseKind::Reservation, "Its reservation has not begun", text)
            }
            Blocker::Reserved { name, start, end, maintenance } => {
                self.reserved_cause(job, name, [*start, *end], *maintenance)
            }
            Blocker::Resources(shortage) => self.shortage_cause(job, shortage),
            Blocker::Priority { ahead } => {
                let first = ahead.first().map(|&id| (self.mention(id), self.planned_start(id)));
                let text: String = match first {
                    Some((other, Some(start))) => format!(
                        "There is room for it, but {other} needs that room from {}, and this job's {} would not be over by then.",
                        self.moment(start),
                        time_limit(job)
                    ),
                    _ => "There is room for it, but jobs start strictly in order here.".into(),
                };
                let is_slurm = self.scheduler.observed.is_some() && self.scheduler.config().scheduling.backfill;
                let text = text + if is_slurm { "\nSlurm keeps whole nodes for a job that waits." } else { "" };
                let mut kept = cause(CauseKind::Priority, "The free hardware is kept for a job ahead of it", text);
                self.list_jobs(&mut kept, ahead);
                kept
            }
        };
        Cause { reason: blocker.reason(), ..worded }
    }

    /// With what the partition has or allows, as its owner is told at submission.
    fn in_full(&self, job: &Job, blocker: &Blocker) -> String {
        let spec = match blocker {
            _ if !self.scheduler.may_manage(self.caller, job) => None,
            Blocker::TooLarge { partition, .. }
            | Blocker::NotAllowed { partition, .. }
            | Blocker::PartitionLimit { partition, .. } => {
                let choice = job.request.partitions.iter().position(|name| name == partition);
                choice.and_then(|choice| self.scheduler.class_of(job, choice).spec)
            }
            _ => None,
        };
        spec.map_or_else(|| blocker.to_string(), |spec| self.scheduler.grounds(blocker, &spec, job))
    }

    fn limit_cause(&self, breach: &Breach) -> Cause {
        let what = noun(&breach.resource);
        let title = match breach.kind.measure() {
            _ if breach.source == LimitSource::Cluster => "Too few licences are free".into(),
            _ if breach.avoidable => "A limit keeps it off the hardware that is free".into(),
            Measure::JobAtLeast => "It is smaller than its QOS allows".into(),
            _ if breach.is_lasting() => format!("It is over the {what} limit by itself"),
            Measure::Consumed => format!("The {what} budget is spent"),
            _ => format!("The {what} limit is full"),
        };
        let mut lines = vec![plain::sentence(breach.kind.rule(&breach.source, &breach.resource, breach.limit))];
        let (taken, asked) = (breach.amount(breach.used), breach.amount(breach.requested));
        lines.extend(match (&breach.resource, breach.used) {
            (Resource::Jobs, 0) => None,
            (Resource::Jobs, _) => Some(format!("Running now: {taken}.")),
            _ if breach.avoidable => Some(format!("What is free now would give this job {asked}.")),
            _ if breach.kind.measure() == Measure::Consumed && !self.scheduler.config().enforce.safe => {
                Some(format!("Used so far: {taken}."))
            }
            (_, 0) => Some(format!("This job takes {asked} ({}).", breach.origin)),
            _ => Some(format!("Taken: {taken}. This job needs {asked} ({}).", breach.origin)),
        });
        let mut full = counted(
            cause(CauseKind::Limit, title, lines.join("\n")),
            breach.resource.clone(),
            breach.limit,
            breach.requested,
        );
        full.used = Some(breach.used);
        if breach.source == LimitSource::Cluster {
            full.kind = CauseKind::Resources;
        }
        self.list_jobs(&mut full, &breach.jobs);
        full
    }

    fn reserved_cause(
        &self,
        job: &Job,
        name: &str,
        [start, end]: [sluice_model::Timestamp; 2],
        maintenance: bool,
    ) -> Cause {
        let is_shown = |reserved| self.scheduler.may_see_reservation(self.caller, reserved);
        let name = if self.scheduler.reservation(name).is_none_or(is_shown) { name } else { "(private)" };
        let (what, until) = (if maintenance { "maintenance" } else { "other users" }, self.moment(end));
        if start <= self.now() {
            let text = format!("Reservation {name} has its nodes until {until}.");
            return cause(CauseKind::Reservation, format!("Its nodes are reserved for {what}"), text);
        }
        let (from, left) = (self.moment(start), start.since(self.now()));
        let text = format!(
            "Reservation {name} takes its nodes from {from} until {until}.\nThat is in {}, and this job's {} would not be over by then.",
            plain::length(left),
            time_limit(job)
        );
        let ahead = cause(CauseKind::Reservation, format!("It would run into a reservation for {what}"), text);
        counted(ahead, Resource::Time, left.0, job.needs.time_limit.planned().0)
    }

    fn shortage_cause(&self, job: &Job, shortage: &Shortage) -> Cause {
        let Shortage { resource, requested, origin, limit, used, nodes, jobs } = shortage;
        let (needs, place) = (format!("It needs {} ({origin})", resource.amount(*requested)), hostlist::fold(nodes));
        let free = limit.saturating_sub(*used);
        let is_part = job.needs.tres.nodes as usize > nodes.len() && job.needs.tres.of(resource) > *requested;
        let rest = if is_part { format!(" on {} more", plain::count(nodes.len(), "node")) } else { String::new() };
        let mut text = match resource {
            _ if nodes.is_empty() => format!("{needs}, and {free} that suit it have room."),
            Resource::Node => format!("{needs} to itself or its owner, and others are on {place}."),
            _ => format!(
                "{needs}{rest}. Closest to fitting: {place}, with {} free of {}.",
                resource.figure(free),
                resource.figure(*limit)
            ),
        };
        if *resource == Resource::Cpu && job.request.resources.sharing == sluice_model::Sharing::Exclusive {
            text += "\nWith --exclusive it takes all of a node, and shares it with no other job.";
        } else if matches!(resource, Resource::Cpu | Resource::Memory) {
            text += &self.stranded_gpus(job, nodes, resource).unwrap_or_default();
        }
        let title = format!(
            "Not enough {} free",
            if *resource == Resource::Memory { "memory is".into() } else { format!("{}s are", noun(resource)) }
        );
        let mut short = counted(cause(CauseKind::Resources, title, text), resource.clone(), *limit, *requested);
        (short.used, short.nodes) = (Some(*used), nodes.clone());
        self.list_jobs(&mut short, jobs);
        short
    }

    fn stranded_gpus(&self, job: &Job, nodes: &[String], lacking: &Resource) -> Option<String> {
        let (layout, gpus) = (&self.scheduler.layout, Resource::Gres { name: GPU.into(), kind: None });
        let wants = &job.request.resources;
        let asked = [&wants.gres_per_node, &wants.gres_per_job, &wants.gres_per_task]
            .into_iter()
            .flatten()
            .find(|gres| gres.name == GPU)?;
        let free_on = |node: usize| {
            let pools = layout.node(node).gres.iter().enumerate();
            let pools = pools.filter(|(_, pool)| pool.name == GPU && (asked.kind.is_none() || pool.kind == asked.kind));
            pools
                .map(|(pool, gres)| gres.count.saturating_sub(self.scheduler.nodes[node].timeline.present().pool(pool)))
                .sum::<u64>()
        };
        let free: u64 = nodes.iter().filter_map(|name| layout.node_id(name)).map(free_on).sum();
        let beside = if *lacking == Resource::Cpu { "the CPUs" } else { "the memory" };
        (free >= asked.count).then(|| format!("\nIdle there: {}, of no use to it without {beside}.", gpus.amount(free)))
    }
}

fn node_cause(nodes: &[UnavailableNode]) -> Cause {
    let state = |node: &&UnavailableNode| (node.down, node.reason.clone());
    let groups = nodes.iter().sorted_by_key(state).chunk_by(state);
    let lines = groups.into_iter().take(super::MOST_ROWS).map(|((down, reason), nodes)| {
        let reason = reason.map(|reason| format!(", for \"{reason}\"")).unwrap_or_default();
        format!("{}: {}{reason}.", if down { "Down" } else { "Drained" }, hostlist::fold(nodes.map(|node| &node.name)))
    });
    let out =
        cause(CauseKind::NodeState, "The nodes that could run it are out of service", lines.collect_vec().join("\n"));
    Cause { nodes: nodes.iter().map(|node| node.name.clone()).collect(), ..out }
}

pub(super) fn counted(cause: Cause, resource: Resource, limit: u64, requested: u64) -> Cause {
    Cause { resource: Some(resource), limit: Some(limit), requested: Some(requested), ..cause }
}

fn noun(resource: &Resource) -> String {
    match resource {
        Resource::Cpu => "CPU".into(),
        Resource::Memory => "memory".into(),
        Resource::Jobs => "job".into(),
        Resource::Gres { name, kind } => {
            kind.iter().map(String::as_str).chain([if name == GPU { "GPU" } else { name }]).join(" ")
        }
        Resource::License(name) => format!("{name} licence"),
        other => other.to_string(),
    }
}

/// `time limit of 2 h (from line 3 of the script)`.
pub(super) fn time_limit(job: &Job) -> String {
    let most = Origin::PartitionDefault("MaxTime".into());
    let origin = job.request.origin(Setting::Time).unwrap_or(if job.request.time_limit.is_some() {
        &Origin::CommandLine
    } else {
        &most
    });
    match job.needs.time_limit.seconds() {
        Some(length) => format!("time limit of {} ({origin})", plain::length(length)),
        None => format!("unlimited time ({origin})"),
    }
}
