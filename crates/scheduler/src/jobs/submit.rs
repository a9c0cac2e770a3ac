//! Taking a job in.

use sluice_model::{
    ArrayExtent, ArrayPart, ArrayRequest, ArrayTasks, BlobId, Blocker, Hold, Identity, Job, JobId, JobKind, JobRequest,
    Lease, LimitKind, Origin, Reason, Refusal, RefusalCode, Setting, Submission, Submitted, TimeLimit, Timestamp, Uid,
};
use std::sync::Arc;

use super::records::ids_under;
use crate::Scheduler;
use crate::limits::Cap;
use crate::queue::ClassKey;

/// Under `priority/basic` each job gets one less than the job before it, from here down.
const FIRST_PRIORITY: u32 = 0xfffe_ffff;

/// Who submits, and for whom.
#[derive(Clone, Debug)]
pub struct Applicant {
    pub caller: Arc<Identity>,
    /// The caller, unless root names another user.
    pub owner: Arc<Identity>,
    /// The site's rules chose the settings that only an administrator may.
    pub favoured: bool,
}

/// What the store holds for a submission.
#[derive(Clone, Debug, Default)]
pub struct Stored {
    pub script: BlobId,
    pub environment: BlobId,
    /// The history's records of `Scheduler::forgotten_targets`.
    pub past: Vec<Job>,
}

impl Scheduler {
    /// A submission that repeats its key is answered with the job that it made the first time.
    pub fn submit(
        &mut self,
        applicant: &Applicant,
        submission: Submission,
        stored: &Stored,
        now: Timestamp,
    ) -> Result<Submitted, Refusal> {
        self.now = now;
        let cluster = self.config().cluster_name.clone();
        let earlier = ids_under(&self.indexes.by_key, submission.key).filter_map(|id| self.job(id));
        if let Some(job) = earlier.into_iter().find(|job| job.owner.uid == applicant.owner.uid) {
            return Ok(Submitted { job: job.id, cluster, ..Submitted::default() });
        }
        let Submission { test_only, immediate, with_notes, .. } = submission;
        let mut job = self
            .draft(applicant, submission, stored)
            .map_err(|refusal| self.with_choices(refusal, &applicant.owner))?;
        // As in Slurm, a job that gets this far uses up an id even if it is refused.
        job.id = self.next_job_id();
        if let Some(array) = &mut job.array {
            array.id = job.id;
        }
        if !job.priority_fixed {
            job.base_priority = self.base_priority(job.id);
        }
        self.check_dependency(job.id, &mut job.dependency, &stored.past)?;
        let admitted = self.admit(&mut job).and_then(|()| {
            self.note_priority(&mut job);
            self.check_policy(&job)
        });
        admitted.map_err(|refusal| {
            let refusal = self.with_choices(refusal, &applicant.owner);
            if with_notes { self.with_other_partitions(refusal, &job) } else { refusal }
        })?;
        if test_only {
            let trial = self.trial(&job, &stored.past)?;
            let notes = if with_notes { self.warnings(&job) } else { Vec::new() };
            return Ok(Submitted { job: job.id, cluster, trial: Some(trial), notes, ..Submitted::default() });
        }
        if immediate {
            self.check_immediate(&job, &stored.past)?;
        }
        if job.request.kind == JobKind::Attended {
            self.grant_lease(Lease { job: job.id, step: None }, crate::LEASE);
        }
        self.share_with_kin(&mut job);
        let job = self.save(job);
        self.review_new_dependency(&job, &stored.past);
        let notes = self.job(job.id).filter(|_| with_notes).map(|job| self.warnings(job)).unwrap_or_default();
        Ok(Submitted { job: job.id, cluster, notes, ..Submitted::default() })
    }

    fn check_immediate(&self, job: &Job, past: &[Job]) -> Result<(), Refusal> {
        let mut tried = self.with_job(job, past);
        // One that has to wait for others to give way does not start at once.
        if tried.job(job.id).is_some_and(|tried| tried.started.is_some()) {
            return Ok(());
        }
        Err(match tried.blockers(job.id, self.now).first() {
            Some(blocker) if blocker.reason() == Reason::Licenses => RefusalCode::LicensesBusy.because(blocker),
            Some(blocker @ Blocker::Limit(_)) => RefusalCode::AccountingPolicy.because(blocker),
            Some(blocker) => RefusalCode::NodesBusy.because(blocker),
            None => RefusalCode::NodesBusy.into(),
        })
    }

    pub(crate) fn base_priority(&self, id: JobId) -> u32 {
        let earlier_jobs = id.0.saturating_sub(self.config().jobs.first_job_id.0);
        if self.config().scheduling.priority_by_arrival { FIRST_PRIORITY.saturating_sub(earlier_jobs) } else { 1 }
    }

    pub fn next_job_id(&mut self) -> JobId {
        self.last_job.0 += 1;
        self.last_job
    }

    fn draft(&self, applicant: &Applicant, submission: Submission, stored: &Stored) -> Result<Job, Refusal> {
        let Submission { key, mut request, array, dependency, begin, hold, priority, .. } = submission;
        let (Applicant { caller, owner, favoured }, policy) = (applicant, &self.config().jobs);
        let by_administrator = *favoured || self.is_operator(caller);
        if caller.uid != Uid::ROOT && (owner.uid, owner.gid) != (caller.uid, caller.gid) {
            return Err(RefusalCode::AccessDenied.because("only root may submit as another user or group"));
        }
        if request.nice < 0 && !by_administrator {
            return Err(RefusalCode::InvalidNice
                .because(format!("it asks for {}, and only an administrator may go below 0", request.nice)));
        }
        if self.indexes.live_by_user.len() >= policy.max_job_count as usize || self.last_job.0 >= u32::MAX / 2 {
            return Err(RefusalCode::QueueFull.because(format!("MaxJobCount is {}", policy.max_job_count)));
        }
        request.admin_comment.take_if(|_| !by_administrator);
        request.site_factor = if by_administrator { request.site_factor } else { 0 };
        request.requeue = Some(request.kind == JobKind::Batch && request.requeue.unwrap_or(policy.requeue));
        self.choose_partitions(&mut request)?;
        self.enrol(&mut request, owner)?;
        let (owner, fixed_priority) = (owner.clone(), priority.filter(|&priority| by_administrator && priority > 0));
        let mut job = Job {
            key,
            script: stored.script,
            environment: stored.environment,
            array: array.map(|array| self.array_part(array)).transpose()?,
            hold: (hold || priority == Some(0)).then_some(Hold::User),
            dependency,
            begin,
            base_priority: fixed_priority.unwrap_or_default(),
            priority_fixed: fixed_priority.is_some(),
            submitted: self.now,
            request: Arc::new(request),
            owner,
            ..Job::default()
        };
        self.settle_time_limit(&mut job);
        self.check_request(&job)?;
        Ok(job)
    }

    /// Thousands of like jobs then hold one copy of what they have in common.
    fn share_with_kin(&self, job: &mut Job) {
        let class = job.request.partitions.first().and_then(|name| self.queue.find(&ClassKey::new(job, name)));
        let classmate = class.and_then(|(class, _)| self.queue.last(class)).map(|seat| seat.job);
        let kin = classmate.or_else(|| ids_under(&self.indexes.live_by_user, job.owner.uid).next_back());
        if let Some(kin) = kin.and_then(|id| self.job(id)) {
            job.share_with(kin);
        }
    }

    fn choose_partitions(&self, request: &mut JobRequest) -> Result<(), Refusal> {
        if request.partitions.is_empty() {
            let reserved = request.reservation.as_ref().and_then(|name| self.reservation(name));
            let default = self.config().partitions.iter().rfind(|partition| partition.default).map(|p| &p.name);
            let name = reserved.and_then(|reserved| reserved.reservation.partition.as_ref()).or(default);
            request.partitions.push(
                name.ok_or_else(|| RefusalCode::NoDefaultPartition.because("you gave no -p, and none is the default"))?
                    .clone(),
            );
        }
        request.partitions = self.open_partitions(&request.partitions)?;
        Ok(())
    }

    /// A default is fixed at submission, so that a later change to the partition leaves the job alone.
    pub(super) fn settle_time_limit(&self, job: &mut Job) {
        let (limit, origin) = match (job.request.time_limit, &job.request.partitions[..]) {
            (Some(TimeLimit::Minutes(0)), _) => (TimeLimit::Unlimited, None),
            (None, partitions @ [first, ..]) => {
                let default = self.layout.partition_id(first).and_then(|id| self.layout.partition(id).default_time);
                match (default, self.longest_allowed(job, first)) {
                    (Some(default), _) if partitions.len() == 1 => {
                        (default, Some(Origin::PartitionDefault("DefaultTime".into())))
                    }
                    (None, Some((longest, origin))) => (longest, Some(origin)),
                    _ => return,
                }
            }
            _ => return,
        };
        let request = Arc::make_mut(&mut job.request);
        request.time_limit = Some(limit);
        origin.into_iter().for_each(|origin| request.set_origin(Setting::Time, origin));
    }

    /// As in Slurm, a job inherits this even where its partition allows less.
    fn longest_allowed(&self, job: &Job, partition: &str) -> Option<(TimeLimit, Origin)> {
        let terms = self.config().enforce.limits.then(|| self.terms_of(job, partition))?;
        let is_wall =
            |cap: &&Cap| cap.kind == LimitKind::MaxWall || (cap.kind == LimitKind::GrpWall && cap.source.is_qos());
        let cap = terms.caps.iter().filter(is_wall).min_by_key(|cap| cap.value)?;
        let minutes = u32::try_from(cap.value / 60).ok().filter(|&minutes| minutes > 0)?;
        Some((TimeLimit::Minutes(minutes), Origin::Limit(format!("{} of {}", cap.kind, cap.source))))
    }

    fn array_part(&self, ArrayRequest { tasks, throttle }: ArrayRequest) -> Result<ArrayPart, Refusal> {
        let size = self.config().jobs.max_array_size;
        let bounds = tasks.first().zip(tasks.last()).filter(|&(_, max)| max < size);
        let too_large = || {
            let last = tasks.last().unwrap_or_default();
            RefusalCode::InvalidArray
                .because(format!("it has task {last}, and tasks must be below MaxArraySize, {size}"))
        };
        let (min, max) = bounds.ok_or_else(too_large)?;
        let extent = ArrayExtent { count: tasks.len(), min, max, step: tasks.even_step().unwrap_or(1) };
        Ok(ArrayPart { id: JobId::default(), tasks: ArrayTasks::Folded(tasks), throttle, extent })
    }
}
