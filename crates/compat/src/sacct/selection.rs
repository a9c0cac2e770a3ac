//! Which jobs and steps to list. The controller applies the ids, users, states and window; the rest is applied here.

use sluice_model::text::hostlist;
use sluice_model::{Gid, HistoryFilter, Job, JobRef, Reason, TimeLimit, Timestamp, Uid};
use std::collections::HashSet;
use std::ops::RangeInclusive;

use super::options::Selector;
use super::run::{self, Flag, Step};
use super::site::Site;
use super::{values, window};
use crate::failure::Failure;
use crate::steps::StepName;
use crate::users;

/// Names, compared without regard to case. Absent where the option was not given; an empty list matches nothing.
#[derive(Debug, Default)]
struct Names(Option<Vec<String>>);

impl Names {
    fn add(&mut self, list: &str) {
        self.0.get_or_insert_default().extend(values::entries(list).map(str::to_lowercase));
    }

    fn admit(&self, name: Option<&str>) -> bool {
        self.0.as_ref().is_none_or(|names| name.is_some_and(|name| names.contains(&name.to_lowercase())))
    }
}

/// One entry of `-j`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Named {
    pub job: JobRef,
    pub step: Option<StepName>,
}

#[derive(Debug, Default)]
pub struct Selection {
    named: Vec<Named>,
    users: Vec<Uid>,
    all_users: bool,
    states: values::States,
    start: Option<Timestamp>,
    end: Option<Timestamp>,
    duplicates: bool,

    clusters: Names,
    accounts: Names,
    associations: Names,
    qos: Names,
    wckeys: Names,
    names: Names,
    partitions: Names,
    groups: Vec<Gid>,
    nodes: Option<HashSet<String>>,
    node_count: Option<RangeInclusive<u32>>,
    cpus: Option<RangeInclusive<u32>>,
    min_time_limit: Option<TimeLimit>,
    max_time_limit: Option<TimeLimit>,
    features: Vec<String>,
    reasons: Vec<Reason>,
    flags: Vec<Flag>,
}

impl Selection {
    pub fn apply(&mut self, selector: Selector, text: &str, now: Timestamp) -> Result<(), Failure> {
        match selector {
            Selector::Jobs => self.named.extend(values::each(text, values::job)?.into_iter().flatten()),
            Selector::Users if text == "-1" => self.all_users = true,
            Selector::Users if text.is_empty() => return Err(Failure::silent(1).note("--user needs a name")),
            Selector::Users => {
                self.users.extend(values::each(text, values::user)?);
                self.all_users = false;
            }
            Selector::AllUsers => self.all_users = true,
            Selector::States => self.states.add(text)?,
            Selector::Start => self.start = values::time(text, now)?,
            Selector::End => self.end = values::time(text, now)?,
            Selector::Duplicates => self.duplicates = true,
            Selector::Clusters => self.clusters.add(text),
            Selector::AllClusters => self.clusters.add("all"),
            Selector::Accounts => self.accounts.add(text),
            Selector::Associations => self.associations.add(text),
            Selector::Qos => {
                let (book, _) = sluice_rpc::Client::new().accounts()?;
                self.qos.add(&values::each(text, |entry| values::qos(entry, &book))?.join(","))
            }
            Selector::Wckeys => self.wckeys.add(text),
            Selector::Names => self.names.add(text),
            Selector::Partitions => self.partitions.add(text),
            Selector::Groups => self.groups.extend(values::each(text, values::group)?),
            Selector::Nodes => {
                let nodes = hostlist::expand(text).map_err(|cause| Failure::error("Invalid argument").note(cause))?;
                self.nodes = Some(nodes.into_iter().collect());
            }
            Selector::NodeCount => self.node_count = values::range(text, "node")?,
            Selector::Cpus => self.cpus = values::range(text, "cpu")?,
            Selector::MinTimeLimit => self.min_time_limit = Some(values::time_limit(text)?),
            Selector::MaxTimeLimit => self.max_time_limit = Some(values::time_limit(text)?),
            Selector::Constraints => self.features.extend(values::entries(text).map(str::to_lowercase)),
            Selector::Reasons => self.reasons.extend(values::each(text, values::reason)?),
            Selector::Flags => self.flags.extend(values::each(text, values::flag)?),
        }
        Ok(())
    }

    pub fn names_jobs(&self) -> bool {
        !self.named.is_empty()
    }

    /// What to ask the controller for.
    pub fn filter(&self, now: Timestamp) -> Result<HistoryFilter, Failure> {
        let (since, until) = window::resolve(self.start, self.end, self.names_jobs(), self.states.given, now)?;
        let me = users::me();
        let users = match () {
            _ if self.all_users => Vec::new(),
            _ if self.users.is_empty() && !self.names_jobs() && me != Uid::ROOT => vec![me],
            _ => self.users.clone(),
        };
        let jobs = self.named.iter().map(|named| named.job.clone()).collect();
        let (states, every_run) = (self.states.known.clone(), self.duplicates);
        Ok(HistoryFilter { jobs, users, states, since, until, every_run, with_steps: false })
    }

    /// False where no job here can match, so that there is nothing to ask.
    pub fn can_match(&self, cluster: impl FnOnce() -> String) -> bool {
        let any_cluster = ["all", "-1"].iter().any(|word| self.clusters.admit(Some(word)));
        (any_cluster || self.clusters.admit(Some(&cluster()))) && self.states.given != self.states.known.is_empty()
    }

    pub fn admits(&self, job: &Job, site: &Site, now: Timestamp) -> bool {
        let request = &job.request;
        let given = job.allocation.as_deref();
        let (nodes, cpus) = given.map_or((0, 0), |given| (given.tres.nodes, given.tres.cpus));
        let constraint = || request.resources.constraint.as_deref().unwrap_or_default().to_lowercase();
        self.accounts.admit(request.account.as_deref())
            && (self.associations.0.is_none() || self.associations.admit(Some(&site.association_id(job).to_string())))
            && (self.qos.0.is_none() || self.qos.admit(Some(&site.qos_name(job))))
            && self.wckeys.admit(request.wckey.as_deref())
            && self.names.admit(Some(&request.name))
            && self.partitions.admit(Some(&job.partitions().join(",")))
            && (self.groups.is_empty() || self.groups.contains(&job.owner.gid))
            && self.admits_nodes(given.iter().flat_map(|given| given.node_names()))
            && self.node_count.as_ref().is_none_or(|range| range.contains(&nodes))
            && self.cpus.as_ref().is_none_or(|range| range.contains(&cpus))
            && (self.min_time_limit)
                .is_none_or(|min| (min..=self.max_time_limit.unwrap_or(min)).contains(&job.needs.time_limit))
            && self.features.iter().all(|feature| constraint().contains(feature))
            && (self.reasons.is_empty() || self.reasons.contains(&run::reason(job, now)))
            && (self.flags.is_empty() || run::flags(job).any(|flag| self.flags.contains(&flag)))
    }

    /// Whether the job's own line is wanted, rather than only steps of it.
    pub fn wants_whole(&self, job: &Job) -> bool {
        self.named.is_empty() || self.named.iter().any(|named| named.step.is_none() && named.job.names_run(job))
    }

    pub fn wants_step(&self, job: &Job, step: &Step) -> bool {
        let is_named = |named: &Named| named.step == Some(step.id) && named.job.names_run(job);
        (self.wants_whole(job) || self.named.iter().any(is_named)) && self.admits_nodes(step.node_names())
    }

    fn admits_nodes<'a>(&self, mut names: impl Iterator<Item = &'a str>) -> bool {
        self.nodes.as_ref().is_none_or(|wanted| names.any(|name| wanted.contains(name)))
    }
}
