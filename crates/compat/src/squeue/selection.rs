//! Which jobs to list: what the controller is asked for, and what is left to decide here.

use itertools::Itertools;
use sluice_model::text::hostlist;
use sluice_model::{ArrayTasks, ClusterView, JobFilter, JobRef, JobState, JobView, NodeState, Uid};
use std::collections::HashMap;

use super::options::Settings;
use super::states;
use crate::console::Console;
use crate::failure::Failure;
use crate::listing::entries;
use crate::steps::StepName;
use crate::users;

#[derive(Debug, Default)]
pub struct Selection {
    pub filter: JobFilter,
    /// A list was given that no job can match. To the controller an empty list would match all.
    pub matches_nothing: bool,
    /// Those that `-s` names.
    pub steps: Vec<(JobRef, StepName)>,
    pub per_partition: bool,
    excluded_user: Option<Uid>,
}

impl Selection {
    pub fn read(console: &mut Console, settings: &Settings) -> Result<Self, Failure> {
        let mut selection = Selection {
            per_partition: settings.per_partition,
            excluded_user: settings.not_me.then(users::me),
            ..Selection::default()
        };
        let words = |list: &str| Ok(entries(list).map(String::from).collect());
        selection.steps = selection.list(&settings.step_ids, read_steps)?;
        let mut filter = JobFilter {
            jobs: match &settings.step_ids {
                Some(_) => selection.steps.iter().map(|(job, _)| job.clone()).collect(),
                None => selection.list(&settings.jobs, |list| entries(list).map(read_job).collect())?,
            },
            users: selection.list(&settings.users, |list| Ok(read_users(console, list)))?,
            partitions: selection.list(&settings.partitions, words)?,
            ..JobFilter::default()
        };
        filter.visible_only = !settings.all && filter.jobs.is_empty() && filter.partitions.is_empty();
        if !settings.steps {
            let states = settings.states.clone().or(settings.start.then(|| JobState::Pending.to_string()));
            filter.states = selection.list(&states, states::read)?;
            filter.names = selection.list(&settings.names, words)?;
            filter.accounts = selection.list(&settings.accounts, words)?;
            filter.qos = selection.list(&settings.qos, words)?;
            filter.reservations = settings.reservation.iter().cloned().collect();
            filter.licenses = selection.list(&settings.licenses, words)?;
        }
        Ok(Selection { filter, ..selection })
    }

    fn list<T>(
        &mut self,
        given: &Option<String>,
        read: impl FnOnce(&str) -> Result<Vec<T>, Failure>,
    ) -> Result<Vec<T>, Failure> {
        let list = given.as_deref().map(read).transpose()?;
        self.matches_nothing |= list.as_ref().is_some_and(Vec::is_empty);
        Ok(list.unwrap_or_default())
    }

    /// `-w` takes the names of nodes and of their hosts.
    pub fn find_nodes(&mut self, settings: &Settings, cluster: &ClusterView) -> Result<(), Failure> {
        let Some(list) = &settings.nodes else { return Ok(()) };
        let names = hostlist::expand(list)
            .map_err(|cause| Failure::error(format_args!("'{list}' invalid entry for --nodelist")).note(cause))?;
        let configs = || cluster.nodes.iter().filter(|node| node.state != NodeState::Future).map(|node| &node.config);
        let by_host = configs().map(|node| (node.host_name.as_str(), &node.name));
        let known: HashMap<_, _> = by_host.chain(configs().map(|node| (node.name.as_str(), &node.name))).collect();
        let this_host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        for name in &names {
            let host = if name == "localhost" { this_host.split('.').next().unwrap_or(name) } else { name };
            let node = known.get(name.as_str()).or(known.get(host));
            let node = node.ok_or_else(|| Failure::error(format_args!("Invalid node name {name}")))?;
            self.filter.nodes.push(node.to_string());
        }
        self.matches_nothing |= names.is_empty();
        Ok(())
    }

    /// Whether the job is listed. Tasks that were picked out of a shared record are shown as they were named.
    pub fn narrow(&self, job: &mut JobView) -> bool {
        if let Some(array) = &mut job.array
            && let ArrayTasks::Folded(tasks) = &array.tasks
            && self.filter.jobs.iter().filter(|job| job.id == array.id).map(|job| job.tasks.is_some()).min()
                == Some(true)
        {
            array.throttle = None;
            if let Ok(task) = tasks.iter().exactly_one().map_err(drop) {
                array.tasks = ArrayTasks::One(task);
            }
        }
        let states = &self.filter.states;
        self.excluded_user != Some(job.uid) && (states.is_empty() || states.contains(&job.state))
    }
}

/// As in Slurm, whatever follows the number (`7.0`, `7+0`) is passed over.
fn read_job(text: &str) -> Result<JobRef, Failure> {
    let bare = text.trim();
    let reference = bare.split('.').next().unwrap_or(bare);
    let number = bare.split(|c: char| !c.is_ascii_digit()).next().unwrap_or(bare);
    let job = reference.parse().or_else(|error| if bare.contains('_') { Err(error) } else { number.parse() });
    job.map_err(|_| Failure::error(format_args!("Invalid job id: {text}")))
}

fn read_steps(list: &str) -> Result<Vec<(JobRef, StepName)>, Failure> {
    let step = |text: &str| match text.split_once('.') {
        Some((job, step)) => Ok(Some(read_job(job)?).zip(StepName::read(step))),
        None => Err(Failure::error(format_args!("Invalid job_step id: {text}.??"))),
    };
    entries(list).map(step).flatten_ok().collect()
}

fn read_users(console: &mut Console, list: &str) -> Vec<Uid> {
    // `--me` is the commonest filter, and needs no look-up.
    if list == users::me().to_string() {
        return vec![users::me()];
    }
    let find = |name: &str| {
        let uid = users::user_id(name);
        if uid.is_none() {
            console.error(format_args!("Invalid user: {name}\n"));
        }
        uid
    };
    entries(list).filter_map(find).collect()
}
