//! The answer for a job that waits.

use itertools::Itertools;
use sluice_model::text::{hostlist, plain};
use sluice_model::{
    Blocker, Cause, CauseKind, Explanation, Job, Outlook, Reason, Refusal, Resource, Seconds, Submission, Timestamp,
};

use super::{Explainer, subject};
use crate::{Applicant, Scheduler, Stored};

/// What the judge says of a job: its gates, then each of its partitions.
pub(super) struct Verdict {
    pub gates: Vec<Blocker>,
    pub partitions: Vec<Vec<Blocker>>,
}

impl Verdict {
    pub fn new(scheduler: &Scheduler, job: &Job) -> Self {
        let partitions = (0..job.request.partitions.len()).map(|choice| scheduler.blockers_in(job, choice));
        Verdict { gates: scheduler.gates(job).collect(), partitions: partitions.collect() }
    }

    /// Quicker, and good for its outlook alone.
    pub fn in_outline(scheduler: &Scheduler, job: &Job) -> Self {
        let partitions = (0..job.request.partitions.len()).map(|choice| scheduler.outlook_blockers_in(job, choice));
        Verdict { gates: scheduler.gates(job).collect(), partitions: partitions.collect() }
    }

    /// Open in one partition is open.
    pub fn outlook(&self) -> Outlook {
        let in_partitions = self.partitions.iter().map(|blockers| worst(blockers)).min();
        worst(&self.gates).max(in_partitions.unwrap_or(Outlook::WillStart))
    }

    pub fn all(&self) -> impl Iterator<Item = &Blocker> {
        self.gates.iter().chain(self.partitions.iter().flatten())
    }
}

fn worst(blockers: &[Blocker]) -> Outlook {
    blockers.iter().map(Blocker::outlook).max().unwrap_or(Outlook::WillStart)
}

impl Explainer<'_> {
    /// What would become of a submission. It is made to a copy, and its remedies are options.
    pub fn foretell(
        &self,
        applicant: &Applicant,
        submission: Submission,
        stored: &Stored,
    ) -> Result<Explanation, Refusal> {
        let mut copy = self.scheduler.what_if();
        let id = copy
            .submit(applicant, Submission { test_only: false, immediate: false, ..submission }, stored, self.now())?
            .job;
        copy.play_out();
        let there = Explainer { scheduler: &copy, ..*self };
        let jobs =
            copy.named(&id.into()).into_iter().map(|found| found.job).sorted_by_key(|job| job.allocation.is_none());
        let job = jobs.into_iter().next().ok_or(sluice_model::RefusalCode::InvalidJobId)?;
        let mut answer = there.explain_record(job);
        answer.remedies.retain(|remedy| remedy.option.is_some());
        answer.summary = match &job.allocation {
            Some(given) => {
                (answer.outlook, answer.planned, answer.expected) = (Outlook::WillStart, job.started, job.started);
                format!(
                    "It would start now, on {} in partition {}.",
                    hostlist::fold(given.node_names()),
                    given.partition
                )
            }
            None => there.prospect(job, &answer, "would"),
        };
        answer.notes.extend(copy.whole_memory_warning(job).map(plain::sentence));
        let victims = copy.jobs.values().filter(|entry| entry.job.preemption.is_some_and(|given| given.by == job.id));
        answer.notes.extend(
            Some(victims.count())
                .filter(|&count| count > 0)
                .map(|count| format!("It would preempt {}.", plain::count(count, "job"))),
        );
        Ok(answer)
    }

    pub(super) fn explain_waiting(&self, job: &Job, mut answer: Explanation) -> Explanation {
        let verdict = Verdict::new(self.scheduler, job);
        let chain = self.follow_chain(job);
        answer.outlook = verdict.outlook().max(chain.outlook);
        answer.causes = verdict.gates.iter().map(|gate| self.cause_of(job, gate, &chain)).collect();
        for (choice, blockers) in verdict.partitions.iter().enumerate().sorted_by_key(|(_, blockers)| worst(blockers)) {
            let mut causes = self.causes_in(job, choice, blockers, verdict.gates.is_empty(), &chain);
            if verdict.partitions.len() > 1 {
                causes
                    .iter_mut()
                    .for_each(|cause| cause.title += &format!(", in partition {}", job.request.partitions[choice]));
            }
            answer.causes.extend(causes);
        }
        if answer.outlook == Outlook::WillStart {
            answer.planned = self.plan_for(job);
            answer.expected =
                answer.planned.and_then(|planned| self.scheduler.expected_start(job, planned, self.forecast));
            if answer.planned.is_none() {
                answer.outlook = Outlook::NeedsAdmin;
                answer.notes.push("No start can be planned for it, or for a job that it depends on: a membership expires, or a budget or a reservation runs out, before there is room.".into());
            }
        }
        let is_understood = self.weigh_opinion(job, &verdict, &mut answer);
        if answer.planned.is_some_and(|planned| planned.since(self.now()) > Seconds::YEAR - Seconds(86_400 * 30)) {
            let has = if self.scheduler.observed.is_some() { "with no known end" } else { "without a time limit" };
            answer.notes.push(format!("A job {has} is in the way. It counts as running for a year."));
        }
        let booked = self.scheduler.plan.bookings.get(&job.id).into_iter().flat_map(|booking| &booking.nodes);
        let tenants = booked.flat_map(|&node| &self.scheduler.nodes[node].tenants).map(|tenant| &tenant.job);
        let leaving = tenants
            .filter(|other| other.preemption.is_some_and(|given| given.by == job.id))
            .unique_by(|other| other.id);
        answer.notes.extend(
            leaving.take(super::MOST_ROWS).map(|other| {
                plain::sentence(format_args!("{} has been told to give way to it", self.mention(other.id)))
            }),
        );
        let last_chance = job.request.deadline.map(|deadline| deadline - crate::jobs::least_length(&job.request));
        if let Some(last) = last_chance.filter(|&last| answer.planned > Some(last)) {
            let last = self.moment(last);
            answer.notes.push(format!(
                "That is too late for its --deadline. Unless others end early and it starts by {last}, it is removed."
            ));
        }
        if self.with_remedies && is_understood {
            answer.remedies = self.remedies(job, &verdict, &chain, &answer);
        }
        answer.notes.extend(self.habit_note(job, &answer.causes));
        let waited = plain::length(self.now().since(job.submitted));
        answer.summary = format!("{} has waited {waited}. {}", subject(job), self.prospect(job, &answer, "will"));
        answer
    }

    fn causes_in(
        &self,
        job: &Job,
        choice: usize,
        blockers: &[Blocker],
        is_eligible: bool,
        chain: &super::chain::Chain,
    ) -> Vec<Cause> {
        let mut causes = blockers.iter().map(|blocker| self.cause_of(job, blocker, chain)).collect_vec();
        let is_contention = |blocker: &Blocker| matches!(blocker, Blocker::Resources(_) | Blocker::Priority { .. });
        let is_first = self.scheduler.plan.lines.iter().any(|line| line.first == Some(job.id));
        if is_eligible && blockers.first().is_some_and(is_contention) {
            match (causes.iter_mut().find(|cause| cause.kind == CauseKind::Priority), is_first) {
                (Some(kept), _) => self.add_comparison(kept, job, choice),
                (None, false) => causes.splice(0..0, self.jobs_ahead(job, choice)).for_each(drop),
                (None, true) => {}
            }
        }
        if let (Some(last), true) =
            (causes.last_mut(), blockers.iter().all(|blocker| matches!(blocker, Blocker::Limit(_))))
        {
            last.text += &self
                .free_hardware(job, choice)
                .map(|nodes| format!("\nThe hardware is free: {nodes} could run it now."))
                .unwrap_or_default();
        }
        causes
    }

    fn free_hardware(&self, job: &Job, choice: usize) -> Option<String> {
        let (scheduler, spec) = (self.scheduler, self.scheduler.class_of(job, choice).spec?);
        let placement =
            scheduler.search(&spec, &scheduler.usable_nodes(&spec), &scheduler.plan).at_once(spec.least_time())?;
        Some(hostlist::fold(scheduler.layout.names(placement.iter().map(|(claim, _)| claim.node))))
    }

    /// For tasks further down an array, when the last of them starts.
    fn plan_for(&self, job: &Job) -> Option<Timestamp> {
        let first = |job: &Job| job.reference().tasks.and_then(|tasks| tasks.first());
        match self.scheduler.job(job.id).filter(|whole| first(whole) != first(job)) {
            Some(whole) => self.scheduler.forecast_task(whole, first(job)?, self.forecast),
            None => self
                .planned_start(job.id)
                .filter(|&start| start > self.now())
                .or_else(|| self.scheduler.forecast_job(job, self.forecast)),
        }
    }

    /// `will` is the verb for what lies ahead.
    fn prospect(&self, job: &Job, answer: &Explanation, will: &str) -> String {
        let nodes = self
            .scheduler
            .plan
            .bookings
            .get(&job.id)
            .map(|booking| self.scheduler.layout.names(booking.nodes.iter().copied()));
        let place = nodes.map(|nodes| format!(" on {}", hostlist::fold(nodes))).unwrap_or_default();
        match (answer.outlook, answer.expected, answer.planned) {
            (Outlook::NeedsYou, ..) => format!("It {will} not start until you act."),
            (Outlook::NeedsAdmin, ..)
                if answer
                    .remedies
                    .iter()
                    .any(|remedy| !remedy.by_administrator && remedy.start != sluice_model::Start::Open) =>
            {
                format!("It {will} not start until you change it or an administrator acts.")
            }
            (Outlook::NeedsAdmin, ..) => format!("It {will} not start until an administrator acts."),
            (Outlook::WillStart, _, None) => "There is no telling when it starts.".into(),
            (_, _, Some(planned)) if planned <= self.now() && answer.causes.is_empty() => {
                "Nothing that can be seen is in its way.".into()
            }
            (_, _, Some(planned))
                if answer
                    .causes
                    .iter()
                    .all(|cause| matches!(cause.reason, Reason::BeginTime | Reason::Reservation)) =>
            {
                format!("It {will} start at {}.", self.moment(planned))
            }
            (_, Some(expected), Some(planned)) if planned.since(expected) >= Seconds(120) => {
                let (expected, planned) = (self.moment(expected), self.moment(planned));
                format!(
                    "It should start about {expected}, and is planned for {planned}{place} if others use all their time."
                )
            }
            (_, Some(_), Some(planned)) => format!("It should start about {}{place}.", self.moment(planned)),
            (_, None, Some(planned)) if self.scheduler.observed.is_some() => {
                format!("It is planned for {}{place} if others use all their time.", self.moment(planned))
            }
            (_, None, Some(planned)) => format!(
                "It is planned for {}{place} if others use all their time (no past runs to go by).",
                self.moment(planned)
            ),
            _ => format!("It {will} never start as it is."),
        }
    }

    /// Where history shows that the job asks for far more of what it waits for than it needs.
    fn habit_note(&self, job: &Job, causes: &[Cause]) -> Option<String> {
        let is_short = |resource: Resource| causes.iter().any(|cause| cause.resource.as_ref() == Some(&resource));
        let habit = Some(job).filter(|_| self.with_remedies).and_then(|job| self.past.habit(job))?;
        let runs = format!("Your last {}", plain::count(habit.runs as usize, &format!("\"{}\" job", job.request.name)));
        let memory = job.needs.tres.memory.0 / u64::from(job.needs.tres.nodes.max(1));
        if let Some(limit) = habit.killed_at_memory {
            let [killed, asked] = [limit.0, memory].map(|amount| Resource::Memory.amount(amount));
            let note = format!("An earlier run was killed at {killed}. This one asks for {asked}.");
            return (1..=limit.0).contains(&memory).then_some(note);
        }
        if let Some(peak) = habit.peak_memory.filter(|peak| is_short(Resource::Memory) && peak.0 * 2 < memory) {
            let [peak, asked] = [peak.0, memory].map(|amount| Resource::Memory.amount(amount));
            return Some(format!("{runs} peaked at {peak}. This one asks for {asked}."));
        }
        let limit = job.needs.time_limit.planned();
        let is_timed = causes.iter().any(|cause| matches!(cause.kind, CauseKind::Priority | CauseKind::Reservation));
        let (longest, asked) = (plain::length(habit.longest), plain::length(limit));
        (is_timed && habit.completed > 0 && habit.killed_at_time.is_none() && habit.longest.times(3u32) < limit).then(
            || {
                format!(
                    "{runs} took at most {longest}. This one asks for {asked}, and a shorter job fits into more gaps."
                )
            },
        )
    }
}
