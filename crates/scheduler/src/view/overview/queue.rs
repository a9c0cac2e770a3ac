//! The jobs that an overview lists. The queue is counted, but only its head is ranked.

use itertools::Itertools;
use sluice_model::text::hostlist;
use sluice_model::{Job, JobId, JobState, ListedJob, OverviewScope, Timestamp};
use std::collections::BTreeSet;
use std::iter;
use std::sync::Arc;

use super::{Onlooker, gpus_of};
use crate::view::Match;

/// So many waiting jobs are listed, and so many that run.
const MOST_LISTED: usize = 500;
const MOST_NAME_CHARS: usize = 100;

pub(super) struct Listing<'a> {
    pub running: u64,
    pub waiting: u64,
    pub jobs: Vec<&'a Arc<Job>>,
}

impl<'a> Onlooker<'a> {
    pub(super) fn listing(self, scope: &OverviewScope) -> Listing<'a> {
        let Onlooker { scheduler, caller, .. } = self;
        let in_scope = |job: &Job| {
            (!scope.only_mine || job.owner.uid == caller.uid)
                && scope.partition.as_ref().is_none_or(|name| job.partitions().contains(name))
                && scheduler.may_see_job(caller, job)
        };
        let mut jobs = self.head_of_queue(in_scope);
        let ranked: BTreeSet<JobId> = jobs.iter().map(|job| job.id).collect();
        let (mut running, mut waiting) = (Vec::new(), 0);
        for job in scheduler.live_jobs().filter(|job| in_scope(job)) {
            if job.state != JobState::Pending {
                running.push(job);
                continue;
            }
            waiting += u64::from(job.headcount());
            if jobs.len() < MOST_LISTED && !ranked.contains(&job.id) {
                jobs.push(job);
            }
        }
        let ending = |job: &&Arc<Job>| (job.limit_reached_at().unwrap_or(Timestamp::NEVER), job.id);
        jobs.extend(running.iter().copied().k_smallest_by_key(MOST_LISTED, ending));
        Listing { running: running.len() as u64, waiting, jobs }
    }

    /// A class's jobs have one owner and one account, so its first job speaks for the rest.
    fn head_of_queue(self, in_scope: impl Fn(&Job) -> bool) -> Vec<&'a Arc<Job>> {
        let (scheduler, queue) = (self.scheduler, &self.scheduler.queue);
        let heads = queue.heads.iter().filter(|(rank, _)| scheduler.job(rank.job()).is_some_and(|job| in_scope(job)));
        let classes = heads.take(MOST_LISTED).map(|&(head, class)| {
            let seats = iter::successors(Some(head.seat), move |&seat| queue.after(class, seat));
            seats.map(move |seat| scheduler.rank(&queue.classes[&class], seat))
        });
        let ids = classes.kmerge().map(|rank| rank.job()).unique();
        ids.filter_map(|id| scheduler.job(id)).filter(|job| in_scope(job)).take(MOST_LISTED).collect()
    }

    pub(super) fn lister(self) -> impl FnMut(&Arc<Job>) -> ListedJob {
        let mut seen = Default::default();
        move |job| {
            let view = self.scheduler.job_view(Match::whole(job), true, self.forecast, &mut seen);
            ListedJob {
                id: job.id,
                job: job.reference(),
                name: view.name.chars().take(MOST_NAME_CHARS).collect(),
                user: view.user,
                mine: job.owner.uid == self.caller.uid,
                partition: view.partition,
                state: view.state,
                reason: view.reason.to_string(),
                cpus: view.cpus,
                memory: job.allocation.as_ref().map_or(&job.needs.tres, |given| &given.tres).memory,
                gpus: gpus_of(job),
                nodes: job.allocation.as_ref().map_or(view.planned_nodes, |given| hostlist::fold(given.node_names())),
                start: view.start,
                end: view.end,
            }
        }
    }
}
