//! The account, QOS, licences and wckey of a new job, and the limits that refuse one.

use itertools::Itertools;
use sluice_model::{
    Association, Blocker, DEFAULT_QOS, Identity, Job, JobRequest, Measure, Origin, QosFlag, Refusal, RefusalCode,
    Resource, Setting,
};

use crate::Scheduler;
use crate::limits::{Against, Excess};
use crate::queue::Spec;

impl Scheduler {
    /// Fills in the defaults, so that a later change to them leaves the job alone.
    pub(crate) fn enrol(&self, request: &mut JobRequest, owner: &Identity) -> Result<(), Refusal> {
        self.check_licenses(request)?;
        let Some(membership) = self.choose_membership(request, owner)? else { return Ok(()) };
        if !request.account.as_ref().is_some_and(|asked| asked.eq_ignore_ascii_case(&membership.key.account)) {
            request.set_origin(Setting::Account, Origin::Membership);
        }
        request.account = Some(membership.key.account.clone());
        self.choose_qos(request, membership)?;
        self.choose_wckey(request, owner)
    }

    fn choose_membership(&self, request: &JobRequest, owner: &Identity) -> Result<Option<&Association>, Refusal> {
        let (book, user) = (self.book(), &owner.user);
        let is_current = |membership: &&Association| membership.expires.is_none_or(|end| end > self.now);
        let find = |account: &String| {
            let each = request.partitions.iter().filter_map(|partition| book.membership(user, account, partition));
            each.sorted_by_key(|membership| !is_current(membership)).next()
        };
        let default = book.users.get(user).map(|user| &user.default_account);
        let account = request.account.as_ref().map(|name| name.to_lowercase()).or(default.cloned());
        let found = account.as_ref().and_then(find);
        if let Some(membership) = found.filter(is_current) {
            return Ok(Some(membership));
        } else if !self.config().enforce.associations {
            return Ok(default.and_then(find).filter(is_current));
        }
        let (partition, expired) = (request.partitions.join(","), found.and_then(|membership| membership.expires));
        let choices = book.memberships(user).filter(is_current).map(|membership| match &membership.key.partition {
            Some(partition) => format!("{} (in partition {partition})", membership.key.account),
            None => membership.key.account.clone(),
        });
        let advice = match choices.collect_vec() {
            none if none.is_empty() => format!("an administrator can add you: sacctmgr add user {user} account=NAME"),
            choices => format!("you may use {}", choices.join(", ")),
        };
        let cause = Blocker::NoMembership { account, partition, expired };
        Err(RefusalCode::InvalidAccount.because(format!("{cause}; {advice}")))
    }

    fn choose_qos(&self, request: &mut JobRequest, membership: &Association) -> Result<(), Refusal> {
        let (book, allowed) = (self.book(), self.book().allowed_qos(membership));
        if request.qos.is_none() || request.origin(Setting::Qos) == Some(&Origin::Membership) {
            let only = allowed.iter().copied().exactly_one().ok();
            request.qos = Some(book.default_qos(membership).or(only).unwrap_or(DEFAULT_QOS).into());
            request.set_origin(Setting::Qos, Origin::Membership);
        }
        let name = request.qos.as_deref().unwrap_or_default().to_lowercase();
        if self.config().enforce.qos && !allowed.contains(name.as_str()) {
            let (account, choices) = (&membership.key.account, allowed.iter().join(", "));
            let origin = request.origin(Setting::Qos).unwrap_or(&Origin::CommandLine);
            let detail = format!("QOS {name} ({origin}) is not open to you; in account {account} you have: {choices}");
            return Err(RefusalCode::InvalidQos.because(detail));
        }
        if book.qos.contains_key(&name) {
            request.qos = Some(name);
        }
        Ok(())
    }

    fn choose_wckey(&self, request: &mut JobRequest, owner: &Identity) -> Result<(), Refusal> {
        let Some(user) = self.book().users.get(&owner.user).filter(|_| self.config().enforce.wckeys) else {
            return Ok(());
        };
        // Slurm marks a default with a star.
        request.wckey = request.wckey.take().or(user.default_wckey.as_ref().map(|key| format!("*{key}")));
        match request.wckey.as_ref().map(|key| key.trim_start_matches('*')) {
            Some(key) if user.wckeys.iter().chain(&user.default_wckey).any(|own| own == key) => Ok(()),
            key => {
                let own = super::choices::listed(user.wckeys.iter().chain(&user.default_wckey));
                let (key, own) = (key.unwrap_or("no wckey"), own.as_deref().unwrap_or("none"));
                Err(RefusalCode::InvalidWckey.because(format!("it names {key}, and your wckeys are: {own}")))
            }
        }
    }

    fn check_licenses(&self, request: &JobRequest) -> Result<(), Refusal> {
        let known = &self.config().licenses;
        let exists = |name: &str, count| known.iter().any(|license| license.name == name && license.count >= count);
        let Some(wanted) = request.resources.licenses.iter().find(|each| !exists(&each.name, each.count)) else {
            return Ok(());
        };
        let choices = known.iter().map(|license| format!("{}:{}", license.name, license.count)).join(", ");
        let choices = if known.is_empty() { "no licences" } else { &choices };
        let detail = format!("it asks for {}:{}, and the cluster has {choices}", wanted.name, wanted.count);
        Err(RefusalCode::InvalidLicense.because(detail))
    }

    /// Limits on the number of jobs in the queue always refuse.
    pub(super) fn check_submit_limits(&self, job: &Job, spec: &Spec) -> Result<(), Refusal> {
        let requested = job.headcount().into();
        for cap in spec.terms.caps_on(Measure::Submitted) {
            let reading = self.ledger.reading(&cap.meter);
            let used = reading.map_or(0, |reading| reading.total());
            let is_counted = reading.is_some_and(|reading| reading.holdings.contains_key(&job.id));
            if !is_counted && used.saturating_add(requested) > cap.value {
                return Err(self.policy_refusal(job, spec, Excess { cap, limit: cap.value, used, requested }));
            }
        }
        Ok(())
    }

    /// With `DenyOnLimit`, so do those that the job would break by itself.
    pub(super) fn check_denials(&self, job: &Job, spec: &Spec) -> Result<(), Refusal> {
        let terms = &spec.terms;
        if !terms.qos.iter().chain(&terms.partition_qos).any(|qos| qos.has(QosFlag::DenyOnLimit)) {
            return Ok(());
        }
        let mut excesses = self.limits_in_the_way(spec, Against::Nothing).into_iter();
        let excess = excesses.find(|excess| excess.cap.meter.resource != Resource::Jobs);
        excess.map_or(Ok(()), |excess| Err(self.policy_refusal(job, spec, excess)))
    }

    fn policy_refusal(&self, job: &Job, spec: &Spec, excess: Excess) -> Refusal {
        let blocker = self.limit_blocker(spec, &job.request, excess);
        RefusalCode::AccountingPolicy.because(format!("{}: {blocker}", blocker.reason()))
    }
}
