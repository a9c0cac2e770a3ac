//! Which requests are refused rather than left to wait. The blockers are the judge's own.

use itertools::Itertools;
use sluice_model::config::EnforcePartLimits;
use sluice_model::text::{date, duration, plain};
use sluice_model::{
    AccessRule, Blocker, Job, JobRequest, MAX_ARGUMENT_BYTES, MAX_HOST_LIST_BYTES, MAX_LIST_BYTES, MAX_TEXT_BYTES,
    Origin, PartitionState, Refusal, RefusalCode, Resource,
};
use std::sync::Arc;

use crate::Scheduler;
use crate::queue::{ClassKey, Spec};

impl Scheduler {
    /// Those of the named partitions that take jobs, with `Alternate` standing in for one that does not.
    pub(crate) fn open_partitions(&self, names: &[String]) -> Result<Vec<String>, Refusal> {
        let partition = |name: &str| self.layout.partition_id(name).map(|id| self.layout.partition(id));
        let mut open = Vec::new();
        for name in names {
            let named = partition(name).ok_or_else(|| unknown_partition(name))?;
            let alternates = std::iter::successors(Some(named), |closed| partition(closed.alternate.as_ref()?));
            let mut alternates = alternates.take(self.config().partitions.len());
            open.extend(alternates.find(|p| matches!(p.state, PartitionState::Up | PartitionState::Down)));
        }
        match open.is_empty() {
            true => Err(RefusalCode::PartitionNotAvailable.because(format!("{} takes no new jobs", names.join(",")))),
            false => Ok(open.into_iter().map(|partition| partition.name.clone()).unique().collect()),
        }
    }

    pub(super) fn specs(&self, job: &Job) -> Result<Vec<Arc<Spec>>, Refusal> {
        let spec = |partition: &String| {
            let key = ClassKey::new(job, partition);
            let known = self.queue.find(&key).and_then(|(_, class)| class.spec.clone());
            known.map_or_else(|| Spec::new(Arc::new(key), &self.layout, self.book()).map(Arc::new), Ok)
        };
        job.request.partitions.iter().map(spec).collect()
    }

    /// What is wrong with a request in itself, whatever the cluster is doing.
    pub(crate) fn check_request(&self, job: &Job) -> Result<(), Refusal> {
        let request = &job.request;
        check_texts(request)?;
        for spec in self.specs(job)? {
            let hosts = &self.layout.partition(spec.demand.partition).submit_hosts;
            let short_name = request.launch.submit_host.split('.').next().unwrap_or_default();
            if !hosts.is_empty() && !hosts.iter().any(|host| host == short_name || *host == request.launch.submit_host)
            {
                return Err(RefusalCode::AccessDenied.because(format!(
                    "partition {} takes jobs only from {} (AllocNodes), and this is {short_name}",
                    spec.key.partition,
                    hosts.join(",")
                )));
            }
            let limit = request.time_limit.unwrap_or(spec.time_limit);
            if let Some(least) = request.time_min.filter(|&least| least > limit) {
                let [least, limit] = [least, limit].map(duration::long_limit);
                return Err(RefusalCode::InvalidTimeMin.because(format!("{least} is above the time limit, {limit}")));
            }
            let length = super::least_length(request);
            let start = job.begin.unwrap_or(self.now).max(self.now);
            if let Some(deadline) = request.deadline.filter(|&deadline| start + length > deadline) {
                let [length, left] = [length, deadline.since(start)].map(plain::length);
                let deadline = date::write_standard(deadline);
                let detail = format!("it needs {length}, and its deadline, {deadline}, leaves it {left}");
                return Err(RefusalCode::InvalidTimeLimit.because(detail));
            }
        }
        Ok(())
    }

    /// Refuses a job that the cluster could never run, and works out the figures of one that it takes.
    /// As in Slurm, a held job's size is not questioned: it may be changed before it is released.
    pub(crate) fn admit(&self, job: &mut Job) -> Result<(), Refusal> {
        if let Some(name) = &job.request.reservation {
            let reserved = self
                .reservation(name)
                .ok_or_else(|| RefusalCode::InvalidReservation.because(format!("there is no reservation {name}")))?;
            if !self.may_enter(reserved, &job.owner, job.request.account.as_deref()) {
                return Err(
                    RefusalCode::ReservationAccessDenied.because(format!("{name} is for other users or accounts"))
                );
            }
        }
        let policy = self.config().jobs.enforce_partition_limits;
        let specs = self.specs(job)?;
        let objection = |spec: &Arc<Spec>| {
            if policy != EnforcePartLimits::No
                && let Some(refusal) = spec.demand.beyond_the_partition(&self.layout)
            {
                return Some(refusal);
            }
            let held = job.hold.is_some();
            let found = self.brief_barriers(spec, &job.request).find_map(|blocker| {
                Some(refusal_code(&blocker, policy, held)?.because(self.grounds(&blocker, spec, job)))
            });
            match (found, spec.demand.beyond_every_node(&self.layout).filter(|_| !held)) {
                (Some(Refusal { code: RefusalCode::NodeConfigUnavailable, detail, .. }), Some(code)) => {
                    Some(code.because(detail))
                }
                (None, Some(code)) => Some(code.because("no node has the CPUs for --ntasks-per-node tasks")),
                (found, _) => found,
            }
        };
        let objections = specs.iter().filter_map(objection).collect_vec();
        if objections.len() == specs.len() || policy == EnforcePartLimits::All {
            objections.into_iter().next().map_or(Ok(()), Err)?;
        }
        if let Some(spec) = specs.first() {
            job.needs = Arc::new(spec.needs(spec.time_limit, &self.layout));
        }
        Ok(())
    }

    /// A job needs room in the queue of each of its partitions, and one partition that does not deny it.
    pub(crate) fn check_policy(&self, job: &Job) -> Result<(), Refusal> {
        let specs = if self.config().enforce.limits { self.specs(job)? } else { Vec::new() };
        let denials = specs.iter().map(|spec| self.check_denials(job, spec).err()).collect::<Option<Vec<_>>>();
        denials.into_iter().flatten().next().map_or(Ok(()), Err)?;
        specs.iter().try_for_each(|spec| self.check_submit_limits(job, spec))
    }

    /// Brings a waiting job's figures into line with the configuration.
    pub(crate) fn refresh_needs(&mut self, job: &Job) {
        let Some(spec) = self.specs(job).ok().and_then(|specs| specs.into_iter().next()) else { return };
        let needs = spec.needs(spec.time_limit, &self.layout);
        if needs != *job.needs {
            self.edit(job, |job| job.needs = Arc::new(needs));
        }
    }
}

/// The commands take the name from before the last colon.
fn unknown_partition(name: &str) -> Refusal {
    RefusalCode::InvalidPartition.because(format!("{name}: there is no such partition"))
}

fn refusal_code(blocker: &Blocker, policy: EnforcePartLimits, held: bool) -> Option<RefusalCode> {
    let enforced = policy != EnforcePartLimits::No;
    Some(match blocker {
        Blocker::NoMembership { .. } => RefusalCode::InvalidAccount,
        Blocker::QosClosed { .. } => RefusalCode::InvalidQos,
        Blocker::PartitionLimit { origin: Origin::Limit(_), .. } if enforced => RefusalCode::PartitionConfigUnavailable,
        Blocker::NotAllowed { rule: AccessRule::RootOnly | AccessRule::NoRoot, .. } => RefusalCode::AccessDenied,
        Blocker::NotAllowed { rule: AccessRule::NeedsReservation, .. } => RefusalCode::AccessDenied,
        Blocker::NotAllowed { rule: AccessRule::Groups, .. } if enforced => RefusalCode::GroupNotPermitted,
        Blocker::NotAllowed { rule: AccessRule::Accounts, .. } if enforced => RefusalCode::InvalidAccount,
        Blocker::NotAllowed { rule: AccessRule::Qos, .. } if enforced => RefusalCode::InvalidQos,
        Blocker::PartitionLimit { resource: Resource::Time, .. } if enforced => RefusalCode::InvalidTimeLimit,
        Blocker::PartitionLimit { resource: Resource::Memory, .. } if enforced => RefusalCode::InvalidMemory,
        Blocker::PartitionLimit { .. } if enforced => RefusalCode::InvalidNodeCount,
        Blocker::TooLarge { .. } if !held => RefusalCode::NodeConfigUnavailable,
        _ => return None,
    })
}

pub(crate) fn check_texts(request: &JobRequest) -> Result<(), Refusal> {
    if request.mail_user.as_ref().is_some_and(|to| to.starts_with('-') || to.contains(char::is_control)) {
        return Err(RefusalCode::InvalidUser.because("the mail address would be read as an option or a header"));
    }
    if request.host_list_bytes() > MAX_HOST_LIST_BYTES || request.list_bytes() > MAX_LIST_BYTES {
        let limits =
            format!("its lists of nodes may have {MAX_HOST_LIST_BYTES} bytes, and its others {MAX_LIST_BYTES}");
        return Err(RefusalCode::TooLong.because(limits));
    }
    let arguments = request.argument_bytes().max(request.launch.submit_line.len());
    if request.texts().any(|text| text.len() > MAX_TEXT_BYTES) || arguments > MAX_ARGUMENT_BYTES {
        let limits = format!("a name or path may have {MAX_TEXT_BYTES} bytes, and the arguments {MAX_ARGUMENT_BYTES}");
        return Err(RefusalCode::TooLong.because(limits));
    }
    Ok(())
}
