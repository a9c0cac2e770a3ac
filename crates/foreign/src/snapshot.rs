//! One reading of a cluster, which answers as a controller would.

use itertools::Itertools;
use sluice_model::text::{hostlist, plain};
use sluice_model::{
    AssociationKey, ClusterView, Entitlements, Explanation, Identity, JobFilter, JobId, JobRef, JobState, JobView,
    Outlook, Overview, OverviewScope, PriorityFactor, Refusal, RefusalCode, Resource, SavedState, Start, Submission,
    SubmitKey, TimeLimit, Timestamp, Vacancy,
};
use sluice_scheduler::{
    Applicant, Dialect, Explainer, Forecast, Observation, Opinion, OtherView, Pool, PoolUse, Scheduler, Stored,
};
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use crate::accounts::Accounts;
use crate::calls::{Extras, Moment, Site};
use crate::history::History;
use crate::holdings::Holdings;
use crate::record::Record;
use crate::settings::Settings;
use crate::{Error, nodes, opinion, queue, reservations};

pub struct Snapshot {
    scheduler: Scheduler,
    caller: Identity,
    history: History,
    forecast: OnceLock<Forecast>,
    dialect: Dialect,
    version: String,
    caveats: Vec<String>,
    submit_rules: Vec<String>,
    /// Only where the usage that they come from is hidden.
    fair_shares: Option<BTreeMap<AssociationKey, f64>>,
    hides_nodes: bool,
    /// For each waiting part of a heterogeneous job, its first part.
    leaders: BTreeMap<JobId, JobId>,
    /// Why ended jobs are not known, if they are not.
    no_history: Option<&'static str>,
}

impl Snapshot {
    pub(crate) fn new(site: &Site, moment: &Moment, extras: &Extras) -> Result<Self, Error> {
        let (settings, rows, now) = (Settings::new(&site.settings), queue::rows(moment)?, Timestamp(moment.now));
        let live = || rows.iter().filter(|row| !queue::is_over(row) || row.text("State") == "COMPLETING");
        let nodes =
            nodes::read(moment.nodes.as_deref().unwrap_or_default(), live().flat_map(|row| row.hosts("NodeList")));
        let named = live().flat_map(|row| row.list("Partition")).collect();
        let config = settings.config(&nodes, moment.partitions.as_deref().unwrap_or_default(), named, &moment.licenses);
        let reservations = reservations::read(&moment.reservations, now);
        let reader = queue::Reader { config: &config, caller: &site.caller, reservations: &reservations, now };
        let mut jobs = reader.jobs(&rows, extras);
        let mut history = History::read(site, moment, extras, &config, &rows, &mut jobs);
        let waiting = rows.iter().zip(&jobs).filter(|(_, job)| job.state == JobState::Pending);
        let opinions =
            waiting.map(|(row, job)| (job.id, opinion::opinion(row.text("Reason"), row.time("StartTime")))).collect();
        let last_job = jobs.last().map_or(0, |job| job.id.0).max(settings.next_job().saturating_sub(1));
        jobs.retain(|job| job.is_live());

        let mut accounts = Accounts::read(site, &jobs, now);
        history.user_names = std::mem::take(&mut accounts.user_names);
        let level = accounts.book.users.get(&site.caller.user).map(|user| user.admin_level).unwrap_or_default();
        let hides = |what| settings.hides(what) && level == sluice_model::AdminLevel::None;
        let view = OtherView {
            opinions,
            window: settings.window(),
            hides_jobs: hides("jobs"),
            hides_limits: config.enforce.limits
                && (hides("jobs") || hides("usage") || accounts.is_partial || site.qos.is_none()),
            hides_nodes: moment.nodes.is_none(),
        };
        Holdings::new(&config, &nodes, view.hides_jobs).settle(&mut jobs, now);
        let caveats = caveats(&settings, site, &nodes, hides);
        // Without hidden jobs, a difference is only a job that ended between two calls.
        let mut pools = if view.hides_jobs { std::mem::take(&mut accounts.pools) } else { Vec::new() };
        pools.extend(
            moment.licenses.lines().filter_map(|line| licenses_in_use(&Record::of_words(line), view.hides_jobs)),
        );
        let longest =
            config.partitions.iter().map(|partition| partition.max_time).max().unwrap_or(TimeLimit::Unlimited);
        let state = SavedState {
            jobs,
            last_job: JobId(last_job),
            nodes: nodes.into_iter().map(|node| node.record).collect(),
            reservations,
            accounts: accounts.book.into_edits(),
            consumption: accounts.consumption,
            ..SavedState::default()
        };
        let observation = Observation { state, pools, unseen_until: now + longest.planned(), view };
        Ok(Snapshot {
            scheduler: Scheduler::observe(Arc::new(config), observation, now),
            caller: site.caller.clone(),
            history,
            forecast: OnceLock::new(),
            dialect: if settings.is_before(24) { Dialect::OldSlurm } else { Dialect::Slurm },
            version: settings.version().into(),
            caveats,
            submit_rules: settings.submit_rules(),
            fair_shares: (hides("usage") || hides("users")).then_some(accounts.fair_shares),
            hides_nodes: moment.nodes.is_none(),
            leaders: rows
                .iter()
                .filter(|row| row.text("State") == "PENDING")
                .filter_map(|row| Some((queue::id(row)?, JobId(row.count("HetJobID")?))))
                .collect(),
            no_history: match extras.runs {
                _ if !settings.has_accounting() => {
                    Some("this cluster keeps no record of jobs that have left the queue")
                }
                None => Some("sacct does not answer"),
                Some(_) => None,
            },
        })
    }

    pub fn scheduler(&self) -> &Scheduler {
        &self.scheduler
    }

    pub fn version(&self) -> &str {
        &self.version
    }

    /// Of the whole queue. It is made when it is first needed.
    pub fn forecast(&self) -> &Forecast {
        self.forecast.get_or_init(|| self.scheduler.forecast())
    }

    /// What is hidden or not known here, in sentences.
    pub fn caveats(&self) -> Vec<String> {
        self.caveats.clone()
    }

    pub fn cluster(&self) -> ClusterView {
        self.scheduler.cluster_view(&self.caller)
    }

    /// Those that wait or run. The reasons are Slurm's, and so are the starts where it has any.
    pub fn jobs(&self, filter: JobFilter, with_records: bool) -> Result<Vec<JobView>, Refusal> {
        Ok(self.scheduler.job_views(&self.caller, &filter, with_records, self.forecast())?.collect())
    }

    /// Slurm's own word on a job that waits.
    pub fn opinion_on(&self, job: &JobRef) -> Option<&Opinion> {
        let filter = JobFilter { jobs: vec![job.clone()], ..JobFilter::default() };
        let ids = self.scheduler.jobs_matching(&filter).map(|job| job.id).collect_vec();
        ids.into_iter().find_map(|id| self.scheduler.opinion_on(id))
    }

    /// Without a job, about all of the caller's.
    pub fn why(&self, job: Option<JobRef>, with_remedies: bool) -> Result<Vec<Explanation>, Refusal> {
        let found = self.ask(|explainer| {
            let explainer = Explainer { with_remedies, ..explainer };
            job.map_or_else(|| Ok(explainer.explain_jobs_of(self.caller.uid)), |job| explainer.explain(&job))
        });
        let mut answers = found.map_err(|refusal| match self.no_history {
            Some(why) => refusal.code.because(format!("{} in the queue, and {why}", refusal.detail)),
            None => refusal,
        })?;
        for answer in &mut answers {
            self.mind_other_parts(answer);
            let defaults = ["DefMemPer", "DefaultTime", "DefCpuPerGPU"];
            if answer.causes.iter().any(|cause| defaults.iter().any(|key| cause.text.contains(key))) {
                answer.notes.push("That it is the default is inferred: Slurm keeps only the value.".into());
            }
        }
        if let Some(last) = answers.iter_mut().rfind(|answer| answer.outlook < Outlook::Running) {
            last.notes.extend(self.caveats());
        }
        Ok(answers)
    }

    /// The plan has the parts of a heterogeneous job one by one, so it cannot promise the start of the whole.
    fn mind_other_parts(&self, answer: &mut Explanation) {
        let Some(leader) = self.leaders.get(&answer.job.id) else { return };
        let parts = self.leaders.iter().filter(|(_, other)| *other == leader).map(|(part, _)| part).join(" ");
        answer.remedies.iter_mut().for_each(|remedy| remedy.start = Start::Open);
        answer.notes.push(format!("It starts only with the other parts of its job. For them all: sluice why {parts}"));
    }

    /// Nothing is sent to Slurm: even `sbatch --test-only` uses up a job id there.
    pub fn when(&self, submission: Submission) -> Result<Explanation, Refusal> {
        self.needs_nodes()?;
        let caller = Arc::new(self.caller.clone());
        let applicant = Applicant { caller: caller.clone(), owner: caller, favoured: false };
        let submission = Submission { key: SubmitKey(1), ..submission };
        let forgotten = self.scheduler.forgotten_targets(&submission.dependency);
        let past = forgotten.into_iter().flat_map(|id| sluice_scheduler::Past::runs(&self.history, id)).collect();
        // Its remedies are options of sbatch, which need no dialect.
        let mut answer = self.ask(|explainer| {
            Explainer { dialect: Dialect::Sluice, ..explainer }.foretell(
                &applicant,
                submission,
                &Stored { past, ..Stored::default() },
            )
        })?;
        answer.notes.extend(self.caveats());
        if !self.submit_rules.is_empty() {
            answer
                .notes
                .push(format!("The site's own rules may change or refuse it ({}).", self.submit_rules.join(", ")));
        }
        Ok(answer)
    }

    /// Refuses where the nodes are hidden, so that no answer takes them for absent.
    pub fn needs_nodes(&self) -> Result<(), Refusal> {
        if self.hides_nodes {
            Err(RefusalCode::AccessDenied.because("this site's PrivateData hides its nodes"))
        } else {
            Ok(())
        }
    }

    pub fn overview(&self, scope: &OverviewScope) -> Result<Overview, Refusal> {
        let overview = self.scheduler.overview(&self.caller, scope, self.forecast())?;
        Ok(if self.hides_nodes { Overview { nodes: Vec::new(), ..overview } } else { overview })
    }

    pub fn vacancies(&self) -> Vec<Vacancy> {
        self.ask(|explainer| explainer.vacancies())
    }

    pub fn entitlements(&self) -> Entitlements {
        let mut all = self.ask(|explainer| explainer.entitlements());
        let weight = self.scheduler.config().priority.weight(&PriorityFactor::FairShare);
        for own in all.accounts.iter_mut().filter(|own| !own.standing.is_empty()) {
            let Some(factors) = &self.fair_shares else { break };
            let key = AssociationKey {
                account: own.account.clone(),
                user: Some(self.caller.user.clone()),
                partition: own.partition.clone(),
            };
            let points = |factor| {
                format!("Fair share gives your jobs about {:.0} of {weight:.0} possible points.", factor * weight)
            };
            own.standing = Vec::from_iter(factors.get(&key).map(points));
        }
        all
    }

    /// A question about one job plans only as far as that job.
    fn ask<T>(&self, question: impl FnOnce(Explainer) -> T) -> T {
        let none = Forecast::default();
        let (forecast, dialect) = (self.forecast.get().unwrap_or(&none), self.dialect);
        question(Explainer {
            scheduler: &self.scheduler,
            caller: &self.caller,
            forecast,
            past: &self.history,
            dialect,
            with_remedies: true,
        })
    }
}

/// Other clusters may hold a remote licence too.
fn licenses_in_use(record: &Record, hides_jobs: bool) -> Option<PoolUse> {
    let (total, free) = record.parsed::<u64>("Total").zip(record.parsed::<u64>("Free"))?;
    let resource = Resource::License(record.string("LicenseName")?);
    (hides_jobs || record.text("Remote") == "yes").then(|| PoolUse {
        pool: Pool::Cluster,
        resource,
        held: total.saturating_sub(free),
    })
}

fn caveats(
    settings: &Settings,
    site: &Site,
    nodes: &[nodes::Node],
    hides: impl Fn(&'static str) -> bool,
) -> Vec<String> {
    let things = [
        ("jobs", "other users' jobs"),
        ("nodes", "its nodes"),
        ("partitions", "its partitions"),
        ("reservations", "reservations that are not for you"),
        ("usage", "what others have used"),
    ];
    let hidden = things.into_iter().filter(|(what, _)| hides(what)).map(|(_, words)| words).join(", ");
    let planned =
        hostlist::fold(nodes.iter().filter(|node| node.is_planned && hides("jobs")).map(|node| &node.record.name));
    let rules = settings.unknown_rules().join(", ");
    let is_silent = settings.has_accounting() && (site.qos.is_none() || site.associations.is_none());
    let all = [
        (!hidden.is_empty()).then(|| format!("this site's PrivateData hides {hidden}")),
        hides("jobs").then(|| {
            "hidden jobs that run count as running for the longest time allowed, and those that wait may go first"
                .into()
        }),
        (!planned.is_empty()).then(|| format!("Slurm keeps {planned} for jobs that wait")),
        is_silent
            .then(|| "the accounting database does not answer, so the QOS that you may use are not all known".into()),
        (!rules.is_empty()).then(|| format!("not taken into account: {rules}")),
    ];
    all.into_iter().flatten().map(plain::sentence).collect()
}
