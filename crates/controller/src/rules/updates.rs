//! Takes `scontrol update`, `hold` and `release` past the site's rules, one named job at a time.

use itertools::Itertools;
use sluice_model::{
    Change, Changed, Identity, Job, JobAction, JobChange, JobFailure, JobFilter, JobRef, Refusal, RefusalCode, Uid,
};
use sluice_scheduler::Scheduler;
use std::sync::Arc;

use super::{Leave, SiteRules};

impl SiteRules {
    /// `apply` hands a change to the core.
    pub async fn change<F: Future<Output = Result<Changed, Refusal>>>(
        &self,
        cluster: Arc<Scheduler>,
        caller: Identity,
        change: Change,
        apply: impl Fn(Identity, Change) -> F,
    ) -> Result<Changed, Refusal> {
        let judged = if let Change::Jobs { filter, action } = &change { Some(filter).zip(asked(action)) } else { None };
        let (Some((filter, asked)), Change::Jobs { action, .. }, false) =
            (judged, &change, cluster.config().submit_rules.is_empty())
        else {
            return apply(caller, change).await;
        };
        // The core is told of these alone, so that a job which arrives meanwhile cannot slip past.
        let references = match filter.jobs.is_empty() {
            true => cluster.jobs_matching(filter).map(|job| job.reference()).collect(),
            false => filter.jobs.clone(),
        };
        let mut all = Changed::default();
        for reference in references {
            let on = |action| Change::Jobs {
                filter: Box::new(JobFilter { jobs: vec![reference.clone()], ..*filter.clone() }),
                action,
            };
            let Leave { changes, messages } = match self.judge(&cluster, &caller, &reference, &asked).await {
                Ok(leave) => leave,
                Err(failure) => {
                    all.failures.push(*failure);
                    continue;
                }
            };
            let (favours, others): (Vec<_>, Vec<_>) =
                changes.into_iter().filter(|change| *change != JobChange::Priority(u32::MAX)).partition(is_favour);
            let mut action = action.clone();
            if let JobAction::Update { changes } = &mut action {
                changes.extend(others);
            }
            let changed = apply(caller.clone(), on(action)).await?;
            if changed.failures.is_empty() && !favours.is_empty() {
                let site = Identity { uid: Uid::ROOT, ..Identity::default() };
                apply(site, on(JobAction::Update { changes: favours })).await?;
            }
            all.jobs.extend(changed.jobs);
            all.failures.extend(changed.failures);
            all.messages.extend(messages);
        }
        Ok(all)
    }

    /// Each record of an array has to pass. Another's job, or one that has ended, is the core's to refuse.
    async fn judge(
        &self,
        cluster: &Scheduler,
        caller: &Identity,
        reference: &JobRef,
        asked: &[JobChange],
    ) -> Result<Leave, Box<JobFailure>> {
        let failure = |job, refusal| Box::new(JobFailure { job, refusal });
        let filter = JobFilter { jobs: vec![reference.clone()], ..JobFilter::default() };
        let records: Vec<Arc<Job>> = cluster.jobs_matching(&filter).cloned().collect_vec();
        if records.is_empty() && reference.id > cluster.last_job_id() {
            return Err(failure(reference.clone(), RefusalCode::InvalidJobId.into()));
        }
        let mut first = None;
        for job in records.iter().filter(|job| cluster.may_manage(caller, job)) {
            let named = if reference.tasks.is_some() { reference.clone() } else { job.reference() };
            let leave = self.modify(cluster, caller, job, asked).await.map_err(|refusal| failure(named, refusal))?;
            first.get_or_insert(leave);
        }
        Ok(first.unwrap_or_default())
    }
}

/// A hold counts as a priority of zero, and a release as one without limit.
fn asked(action: &JobAction) -> Option<Vec<JobChange>> {
    match action {
        JobAction::Update { changes } => Some(changes.clone()),
        JobAction::Hold { .. } => Some(vec![JobChange::Priority(0)]),
        JobAction::Release => Some(vec![JobChange::Priority(u32::MAX)]),
        _ => None,
    }
}

/// What the script may set though the user may not.
fn is_favour(change: &JobChange) -> bool {
    matches!(
        change,
        JobChange::AdminComment(_) | JobChange::Nice(_) | JobChange::SiteFactor(_) | JobChange::Priority(1..)
    )
}
