//! Taking a job in.

use sluice_model::{
    ArrayExtent, ArrayPart, ArrayRequest, ArrayTasks, BlobId, Hold, Identity, Job, JobId, JobKind, JobRequest, Lease,
    Origin, Refusal, RefusalCode, Setting, Submission, Submitted, TimeLimit, Timestamp, Uid,
};
use std::sync::Arc;

use super::records::ids_under;
use crate::Scheduler;
use crate::queue::ClassKey;

/// Under `priority/basic` each job gets one less than the job before it, from here down.
const FIRST_PRIORITY: u32 = 0xfffe_ffff;

/// Who submits, and for whom.
#[derive(Clone, Debug)]
pub struct Applicant {
    pub caller: Arc<Identity>,
    /// The caller, unless root names another user.
    pub owner: Arc<Identity>,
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
        let (test_only, immediate) = (submission.test_only, submission.immediate);
        let mut job = self.draft(applicant, submission, stored)?;
        // As in Slurm, a job that gets this far uses up an id even if it is refused.
        job.id = self.next_job_id();
        if let Some(array) = &mut job.array {
            array.id = job.id;
        }
        if !job.priority_fixed {
            job.base_priority = self.base_priority(job.id);
        }
        self.check_dependency(job.id, &mut job.dependency, &stored.past)?;
        self.admit(&mut job)?;
        if test_only {
            let trial = self.trial(&job, &stored.past)?;
            return Ok(Submitted { job: job.id, cluster, trial: Some(trial), messages: Vec::new() });
        }
        if immediate && self.with_job(&job, &stored.past).job(job.id).is_none_or(|tried| tried.started.is_none()) {
            return Err(RefusalCode::NodesBusy.into());
        }
        if job.request.kind == JobKind::Attended {
            self.grant_lease(Lease { job: job.id, step: None }, crate::LEASE);
        }
        let job = self.save(job);
        self.review_new_dependency(&job, &stored.past);
        Ok(Submitted { job: job.id, cluster, ..Submitted::default() })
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
        let (Applicant { caller, owner }, policy) = (applicant, &self.config().jobs);
        let by_administrator = self.is_administrator(caller);
        if caller.uid != Uid::ROOT && (owner.uid, owner.gid) != (caller.uid, caller.gid) {
            return Err(RefusalCode::AccessDenied.because("only root may submit as another user or group"));
        }
        if request.nice < 0 && !by_administrator {
            return Err(RefusalCode::InvalidNice.because("only an administrator may go below zero"));
        }
        if self.indexes.live.len() >= policy.max_job_count as usize || self.last_job.0 >= u32::MAX / 2 {
            return Err(RefusalCode::QueueFull.because(format!("MaxJobCount is {}", policy.max_job_count)));
        }
        request.admin_comment.take_if(|_| !by_administrator);
        request.requeue = Some(request.kind == JobKind::Batch && request.requeue.unwrap_or(policy.requeue));
        self.choose_partitions(&mut request)?;
        self.settle_time_limit(&mut request);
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
        self.share_with_class(&mut job);
        self.check_request(&job)?;
        Ok(job)
    }

    /// Thousands of like jobs then hold one copy of what they have in common.
    fn share_with_class(&self, job: &mut Job) {
        let key = job.request.partitions.first().map(|name| ClassKey::new(&job.request, &job.owner, name));
        if let Some((_, class)) = key.and_then(|key| self.queue.find(&key)) {
            job.owner = class.key.owner.clone();
            Arc::make_mut(&mut job.request).resources = class.key.resources.clone();
        }
    }

    fn choose_partitions(&self, request: &mut JobRequest) -> Result<(), Refusal> {
        if request.partitions.is_empty() {
            let reserved = request.reservation.as_ref().and_then(|name| self.reservation(name));
            let default = self.config().partitions.iter().rfind(|partition| partition.default).map(|p| &p.name);
            let name = reserved.and_then(|reserved| reserved.reservation.partition.as_ref()).or(default);
            request.partitions.push(name.ok_or(RefusalCode::NoDefaultPartition)?.clone());
        }
        request.partitions = self.open_partitions(&request.partitions)?;
        Ok(())
    }

    /// A default is fixed at submission, so that a later change to the partition leaves the job alone.
    fn settle_time_limit(&self, request: &mut JobRequest) {
        if request.time_limit == Some(TimeLimit::Minutes(0)) {
            request.time_limit = Some(TimeLimit::Unlimited);
        }
        if let (None, [only]) = (request.time_limit, &request.partitions[..])
            && let Some(default) = self.layout.partition_id(only).and_then(|id| self.layout.partition(id).default_time)
        {
            request.time_limit = Some(default);
            request.set_origin(Setting::Time, Origin::PartitionDefault("DefaultTime".into()));
        }
    }

    fn array_part(&self, ArrayRequest { tasks, throttle }: ArrayRequest) -> Result<ArrayPart, Refusal> {
        let size = self.config().jobs.max_array_size;
        let bounds = tasks.first().zip(tasks.last()).filter(|&(_, max)| max < size);
        let too_large =
            || RefusalCode::InvalidArray.because(format!("task numbers must be below MaxArraySize, {size}"));
        let (min, max) = bounds.ok_or_else(too_large)?;
        let extent = ArrayExtent { count: tasks.len(), min, max, step: tasks.even_step().unwrap_or(1) };
        Ok(ArrayPart { id: JobId::default(), tasks: ArrayTasks::Folded(tasks), throttle, extent })
    }
}
