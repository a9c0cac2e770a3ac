//! Random limits, licences and preemption under random work.

use proptest::prelude::*;
use proptest::sample::select;
use sluice_model::{Blocker, Job, JobState, Outlook, Resource, Seconds, Timestamp};

use crate::harness::{Cluster, minutes};
use crate::invariants;
use crate::properties::{Event, configuration, event, play, seeded};

/// A limit, as the checker knows it: which jobs count together, what of them, and how much there may be.
#[derive(Clone, Debug)]
pub struct Rule {
    place: &'static str,
    text: String,
    resource: Resource,
    value: u64,
}

#[derive(Clone, Debug)]
pub struct Site {
    conf: String,
    rules: Vec<Rule>,
}

/// No two of these override each other, so all that are drawn hold at once.
const RULES: [(&str, &str, &str); 8] = [
    ("science", "GrpTRES=cpu:", "cpu"),
    ("physics", "GrpTRES=gres/gpu:", "gres/gpu"),
    ("physics", "GrpJobs=", "jobs"),
    ("user", "MaxTRESPerUser=gres/gpu:big:", "gres/gpu:big"),
    ("user", "MaxTRESPerUser=node:", "node"),
    ("user", "MaxTRESPerUser=cpu:", "cpu"),
    ("user", "MaxJobsPerUser=", "jobs"),
    ("job", "MaxTRESPerJob=cpu:", "cpu"),
];

pub fn site() -> impl Strategy<Value = Site> {
    let rule = |(place, name, resource): (&'static str, &'static str, &'static str)| {
        let values = if resource == "cpu" { 2..12u64 } else { 0..4u64 };
        let resource = resource.parse().unwrap_or(Resource::Jobs);
        let rule = move |value| Rule { place, text: format!("{name}{value}"), resource: resource.clone(), value };
        prop::option::weighted(0.3, values.prop_map(rule))
    };
    let preemption = select(&["", "", "CANCEL", "REQUEUE", "REQUEUE\nPreemptExemptTime=5:00"][..]);
    (configuration(), RULES.map(rule), preemption).prop_map(|(conf, rules, mode)| {
        let preemption =
            if mode.is_empty() { String::new() } else { format!("PreemptType=partition_prio\nPreemptMode={mode}") };
        let conf = format!("Licenses=matlab:2\nAccountingStorageTRES=gres/gpu,gres/gpu:big\n{preemption}\n{conf}");
        Site { conf, rules: rules.into_iter().flatten().collect() }
    })
}

pub fn events() -> impl Strategy<Value = Vec<Event>> {
    let licensed = (event(), 1001..1004u32, select(&["", "", "", " -L matlab", " -L matlab:2"][..]));
    let event = licensed.prop_map(|(event, user, licenses)| match event {
        Event::Submit(_, options) => Event::Submit(user, options + licenses),
        other => other,
    });
    prop::collection::vec(event, 1..30)
}

impl Site {
    pub fn build(&self) -> Cluster {
        let mut cluster = Cluster::with_accounts(&self.conf);
        let texts = |places: &[&str]| {
            let rules = self.rules.iter().filter(|rule| places.contains(&rule.place));
            rules.map(|rule| rule.text.as_str()).collect::<Vec<_>>().join(" ")
        };
        cluster.limit_qos("normal", &texts(&["user", "job"]));
        ["science", "physics"]
            .into_iter()
            .for_each(|account| cluster.limit_association(account, None, &texts(&[account])));
        cluster
    }

    /// `held` gives how much of a resource the jobs have together.
    fn check<'a>(&self, jobs: &[&'a Job], held: impl Fn(&[&'a Job], &Resource) -> u64) {
        for (rule, one) in self.rules.iter().flat_map(|rule| jobs.iter().map(move |job| (rule, job))) {
            let counts = |job: &&Job| match rule.place {
                "job" => job.id == one.id,
                "user" => job.owner.uid == one.owner.uid,
                account => account == "science" || job.request.account.as_deref() == Some(account),
            };
            let together: Vec<&Job> = jobs.iter().copied().filter(counts).collect();
            assert!(held(&together, &rule.resource) <= rule.value, "{rule:?} by {together:?}");
        }
        let licenses = jobs.iter().flat_map(|job| &job.request.resources.licenses);
        assert!(licenses.map(|license| license.count).sum::<u64>() <= 2);
    }

    fn no_limit_is_exceeded(&self, cluster: &Cluster) {
        let running =
            cluster.records.values().map(|job| &**job).filter(|job| job.is_live() && job.allocation.is_some());
        self.check(&running.collect::<Vec<_>>(), |jobs, resource| {
            let shares = jobs.iter().flat_map(|job| &job.allocation.as_ref().unwrap().nodes);
            match resource {
                Resource::Cpu => shares.map(|share| share.cpu_ids.len() as u64).sum(),
                Resource::Node => {
                    shares.map(|share| &share.node).collect::<std::collections::BTreeSet<_>>().len() as u64
                }
                Resource::Gres { kind, .. } => {
                    let grants = shares.flat_map(|share| &share.gres);
                    grants.filter(|grant| kind.is_none() || grant.kind == *kind).map(|grant| grant.count).sum()
                }
                _ => jobs.len() as u64,
            }
        });
    }

    /// At each planned start, what the jobs of that moment have asked for is within the limits.
    fn the_forecast_keeps_the_limits(&self, cluster: &Cluster) {
        let (forecast, views) = (cluster.core.forecast(), cluster.views());
        let stay = |job: &Job| {
            let start = job.started.or(forecast.start(job.id))?;
            let end = job.preemption.map_or(start + job.needs.time_limit.planned(), |preemption| preemption.due);
            Some(start..end.max(cluster.now + Seconds(1)))
        };
        let jobs: Vec<&Job> = views.iter().filter_map(|view| view.record.as_deref()).collect();
        for moment in jobs.iter().filter_map(|job| forecast.start(job.id)).collect::<Vec<Timestamp>>() {
            let present: Vec<&Job> =
                jobs.iter().copied().filter(|job| stay(job).is_some_and(|stay| stay.contains(&moment))).collect();
            self.check(&present, |jobs, resource| match resource {
                Resource::Jobs => jobs.len() as u64,
                Resource::Node => jobs.iter().map(|job| job.needs.tres.of(resource)).max().unwrap_or(0),
                _ => jobs.iter().map(|job| job.needs.tres.of(resource)).sum(),
            });
        }
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn limits_hold_after_every_event(site in site(), events in events()) {
        let mut cluster = site.build();
        for event in &events {
            play(&mut cluster, event);
            site.no_limit_is_exceeded(&cluster);
            site.the_forecast_keeps_the_limits(&cluster);
            invariants::nothing_is_allocated_twice(&cluster);
            invariants::jobs_get_what_they_asked_for(&cluster);
            invariants::every_waiting_job_has_a_cause(&cluster);
            invariants::a_full_pass_starts_nothing_more(&cluster);
        }
    }

    #[test]
    fn every_job_that_its_limits_allow_runs_in_the_end(site in site(), events in events()) {
        let mut cluster = site.build();
        events.iter().for_each(|event| play(&mut cluster, event));
        cluster.wait(minutes(60 * 24 * 30));
        for view in cluster.views() {
            prop_assert_eq!(view.state, JobState::Pending);
            let blockers = cluster.blockers(view.id);
            let is_stuck = |blocker: &Blocker| blocker.outlook() != Outlook::WillStart || matches!(blocker, Blocker::Dependency(_));
            prop_assert!(blockers.iter().any(is_stuck), "job {} still waits for {:?}", view.id, blockers);
        }
    }

    #[test]
    fn only_a_job_of_a_higher_tier_preempts(site in site(), events in events()) {
        let mut cluster = site.build();
        events.iter().for_each(|event| play(&mut cluster, event));
        for (victim, preemption) in cluster.records.values().filter_map(|job| Some((job, job.preemption?))) {
            prop_assert_eq!(victim.partitions(), ["all"]);
            prop_assert!(cluster.job(preemption.by).request.partitions.contains(&"top".into()));
        }
    }
}
