//! Accounts, QOS and how full their limits are.
//!
//! The controller (`scontrol show assoc_mgr`) knows limits and use, and `sacctmgr` knows flags and who may use which
//! QOS. Either may be silent, so each fills in for the other, and the jobs fill in for both.

use itertools::Itertools;
use sluice_model::text::duration;
use sluice_model::{
    AccountEdit, AdminLevel, Association, AssociationKey, Book, Consumer, Consumption, DEFAULT_QOS, Factor, Job, Limit,
    LimitKind, Measure, Qos, QosFlag, ROOT_ACCOUNT, Reach, Resource, Shares, Timestamp, Uid, User,
};
use sluice_scheduler::{Pool, PoolUse};
use std::collections::{BTreeMap, BTreeSet};
use strum::IntoEnumIterator;

use crate::calls::Site;
use crate::record::{Record, blocks, plain_rows};
use crate::values::{amount_of, bracketed};

/// A limit, with `sacctmgr`'s name for it and the controller's.
type Names = (LimitKind, &'static str, &'static str);

const OF_BOTH: [Names; 10] = [
    (LimitKind::GrpJobs, "GrpJobs", "GrpJobs"),
    (LimitKind::GrpSubmitJobs, "GrpSubmitJobs", "GrpSubmitJobs"),
    (LimitKind::GrpWall, "GrpWall", "GrpWall"),
    (LimitKind::GrpTres, "GrpTRES", "GrpTRES"),
    (LimitKind::GrpTresMins, "GrpTRESMins", "GrpTRESMins"),
    (LimitKind::GrpTresRunMins, "GrpTRESRunMins", "GrpTRESRunMins"),
    (LimitKind::MaxWall, "MaxWall", "MaxWallPJ"),
    (LimitKind::MaxTresPerJob, "MaxTRESPerJob", "MaxTRESPJ"),
    (LimitKind::MaxTresPerNode, "MaxTRESPerNode", "MaxTRESPN"),
    (LimitKind::MaxTresMinsPerJob, "MaxTRESMinsPerJob", "MaxTRESMinsPJ"),
];
const OF_AN_ASSOCIATION: [Names; 2] =
    [(LimitKind::MaxJobs, "MaxJobs", "MaxJobs"), (LimitKind::MaxSubmitJobs, "MaxSubmitJobs", "MaxSubmitJobs")];
const OF_A_QOS: [Names; 9] = [
    (LimitKind::MinTresPerJob, "MinTRESPerJob", "MinTRESPJ"),
    (LimitKind::MaxJobsPerUser, "MaxJobsPU", "MaxJobsPU"),
    (LimitKind::MaxSubmitJobsPerUser, "MaxSubmitJobsPU", "MaxSubmitJobsPU"),
    (LimitKind::MaxTresPerUser, "MaxTRESPU", "MaxTRESPU"),
    (LimitKind::MaxTresRunMinsPerUser, "MaxTRESRunMinsPerUser", "MaxTRESRunMinsPU"),
    (LimitKind::MaxJobsPerAccount, "MaxJobsPA", "MaxJobsPA"),
    (LimitKind::MaxSubmitJobsPerAccount, "MaxSubmitJobsPA", "MaxSubmitJobsPA"),
    (LimitKind::MaxTresPerAccount, "MaxTRESPA", "MaxTRESPA"),
    (LimitKind::MaxTresRunMinsPerAccount, "MaxTRESRunMinsPerAccount", "MaxTRESRunMinsPA"),
];
/// How the controller shows `Fairshare=parent`.
const PARENTS_SHARES: &str = "2147483647";

pub(crate) fn qos_columns() -> Vec<&'static str> {
    let own = "Name Priority Flags Preempt PreemptMode GraceTime PreemptExemptTime UsageFactor UsageThres LimitFactor";
    own.split(' ').chain(OF_BOTH.iter().chain(&OF_A_QOS).map(|names| names.1)).collect()
}

pub(crate) fn association_columns() -> Vec<&'static str> {
    let own = "Account User Partition ParentName Share Priority QOS DefaultQOS";
    own.split(' ').chain(OF_BOTH.iter().chain(&OF_AN_ASSOCIATION).map(|names| names.1)).collect()
}

/// One entry of `cpu=20(2),mem=N(200)`, or all of `7(2)`.
struct Figure<'a> {
    kind: LimitKind,
    resource: Resource,
    limit: Option<u64>,
    used: Option<&'a str>,
}

fn figures<'a>(record: &Record<'a>, own: &[Names]) -> Vec<Figure<'a>> {
    let of_kind = |&(kind, long, short): &Names| {
        record.list(if record.get(long).is_some() { long } else { short }).filter_map(move |item| {
            let (resource, amount) = match item.split_once('=') {
                Some((name, amount)) => (name.parse().ok()?, amount),
                None if matches!(kind, LimitKind::MaxWall | LimitKind::GrpWall) => (Resource::Time, item),
                None => (Resource::Jobs, item),
            };
            let (limit, used) = bracketed(amount);
            Some(Figure { kind, limit: amount_of(&resource, limit), resource, used })
        })
    };
    OF_BOTH.iter().chain(own).flat_map(of_kind).collect()
}

fn limits(record: &Record, own: &[Names]) -> Vec<Limit> {
    let limit = |Figure { kind, resource, limit, .. }| Some(Limit { kind, resource, value: limit? });
    figures(record, own).into_iter().filter_map(limit).sorted().collect()
}

#[derive(Default)]
pub(crate) struct Accounts {
    pub book: Book,
    pub consumption: Vec<Consumption>,
    /// Of the pools that have a limit.
    pub pools: Vec<PoolUse>,
    pub user_names: BTreeMap<Uid, String>,
    /// The fair-share factors that the controller shows.
    pub fair_shares: BTreeMap<AssociationKey, f64>,
    /// Some of the accounts above the caller's are not shown.
    pub is_partial: bool,
}

impl Accounts {
    pub fn read(site: &Site, jobs: &[Job], now: Timestamp) -> Self {
        let mut accounts = Accounts::default();
        blocks(&site.usage, "UserName=").into_iter().for_each(|block| accounts.add_user(&Record::of_words(block)));
        for row in plain_rows(site.associations.as_deref().unwrap_or_default(), &association_columns()) {
            accounts.add_association(&row, [row.get("User"), row.get("ParentName"), row.get("Share")]);
        }
        for block in blocks(&site.usage, "ClusterName=") {
            accounts.add_counted_association(&Record::of_words(block), now);
        }
        blocks(&site.usage, "QOS=").into_iter().for_each(|block| accounts.add_counted_qos(block, now));
        for row in plain_rows(site.qos.as_deref().unwrap_or_default(), &qos_columns()) {
            accounts.book.apply(AccountEdit::PutQos(qos(&row, row.text("Name"))));
        }
        accounts.fill_gaps(jobs, &site.caller.user);
        accounts.drop_inherited_limits();
        accounts
    }

    fn add_user(&mut self, record: &Record) {
        let (name, uid) = bracketed(record.text("UserName"));
        self.user_names.extend(uid.and_then(|uid| uid.parse().ok()).map(|uid| (Uid(uid), name.into())));
        let admin_level = match record.text("AdminLevel") {
            "Administrator" => AdminLevel::Administrator,
            "Operator" => AdminLevel::Operator,
            _ => AdminLevel::None,
        };
        let default_account = record.text("DefAccount").to_lowercase();
        self.book.apply(AccountEdit::PutUser(User {
            name: name.into(),
            default_account,
            admin_level,
            ..User::default()
        }));
    }

    /// The list of QOS stays from an earlier source.
    fn add_association(&mut self, record: &Record, [user, parent, shares]: [Option<&str>; 3]) -> AssociationKey {
        let account = record.text("Account").to_lowercase();
        let key = AssociationKey { account, user: user.map(Into::into), partition: record.string("Partition") };
        let id = self.book.associations.len() as u32 + 1;
        let own = self.book.associations.entry(key.clone()).or_insert_with(|| Association {
            id,
            key: key.clone(),
            ..Association::default()
        });
        own.parent = parent.filter(|_| user.is_none()).map(str::to_lowercase);
        own.shares = match shares {
            Some("parent" | PARENTS_SHARES) => Shares::Parent,
            _ => Shares::Own(shares.and_then(|shares| shares.parse().ok()).unwrap_or(1)),
        };
        (own.priority, own.limits) = (record.count("Priority"), limits(record, &OF_AN_ASSOCIATION));
        if record.get("QOS").is_some() {
            (own.qos, own.default_qos) = (record.strings("QOS"), record.string("DefaultQOS"));
        }
        key
    }

    fn add_counted_association(&mut self, record: &Record, now: Timestamp) {
        // A comment is the last field, and whatever looks like one after it is a part of it.
        let record = &Record(record.0.iter().copied().take_while(|(key, _)| *key != "Comment").collect());
        let [user, parent] = ["UserName", "ParentAccount"].map(|key| record.get(key).map(|name| bracketed(name).0));
        let shares = record.text("SharesRaw/Norm/Level/Factor").split('/').collect_vec();
        let key = self.add_association(record, [user, parent, shares.first().copied()]);
        self.fair_shares
            .extend(shares.get(3).and_then(|factor| factor.parse().ok()).map(|factor| (key.clone(), factor)));
        let figures = figures(record, &OF_AN_ASSOCIATION);
        self.note_consumption(Consumer::Association(key.clone()), record.text("UsageRaw/Norm/Efctv"), &figures, now);
        self.note_use(Pool::Association(key), figures.iter());
    }

    /// The limits for each user and account are shown only beside those that have used the QOS.
    fn add_counted_qos(&mut self, block: &str, now: Timestamp) {
        let record = Record::of_words(block);
        let name = bracketed(record.text("QOS")).0.to_owned();
        self.book.apply(AccountEdit::PutQos(qos(&record, &name)));
        let of_all = figures(&record, &[]);
        self.note_consumption(Consumer::Qos(name.clone()), record.text("UsageRaw"), &of_all, now);
        self.note_use(Pool::Qos(name.clone()), of_all.iter());
        // A user's own jobs are never hidden, so only the use of accounts can be news.
        let by_account = block.split("Account Limits").nth(1).and_then(|rest| rest.split("User Limits").next());
        let mut account = "";
        for line in by_account.unwrap_or_default().lines().map(str::trim) {
            account = if line.contains('=') { account } else { line };
            let pool = Pool::QosAccount { qos: name.clone(), account: account.to_lowercase() };
            self.note_use(pool, figures(&Record::of_words(line), &OF_A_QOS).iter());
        }
    }

    fn note_use<'a>(&mut self, pool: Pool, figures: impl Iterator<Item = &'a Figure<'a>>) {
        let full = figures.filter(|figure| figure.kind.measure() == Measure::Held && figure.limit.is_some());
        self.pools.extend(full.filter(|figure| figure.kind.reach() != Reach::User).filter_map(|figure| {
            Some(PoolUse { pool: pool.clone(), resource: figure.resource.clone(), held: figure.used?.parse().ok()? })
        }));
    }

    fn note_consumption(&mut self, consumer: Consumer, raw: &str, figures: &[Figure], now: Timestamp) {
        let thousandths = |text: &str, unit: f64| text.parse::<f64>().map_or(0, |amount| (amount * unit * 1e3) as u64);
        let budgets =
            figures.iter().filter(|figure| figure.kind.measure() == Measure::Consumed && figure.limit.is_some());
        let amounts =
            budgets.map(|figure| (figure.resource.clone(), thousandths(figure.used.unwrap_or_default(), 60.0)));
        let raw = thousandths(raw.split('/').next().unwrap_or_default(), 1.0);
        self.consumption.push(Consumption { consumer, as_of: now, raw, amounts: amounts.collect() });
    }

    /// Slurm has taken each job, so its account and QOS exist and are open to its owner.
    fn fill_gaps(&mut self, jobs: &[Job], caller: &str) {
        let listed: BTreeSet<_> = self
            .book
            .associations
            .values()
            .filter(|each| each.key.user.is_some() && !each.qos.is_empty())
            .map(|each| each.key.clone())
            .collect();
        for job in jobs.iter().filter(|job| job.is_live() && job.owner.uid != sluice_scheduler::UNSEEN_OWNER) {
            let Some(account) = job.request.account.clone() else { continue };
            let (user, qos) = (&job.owner.user, job.request.qos.as_deref().unwrap_or(DEFAULT_QOS));
            self.book.qos.entry(qos.into()).or_insert_with(|| Qos { name: qos.into(), ..Qos::default() });
            for partition in job.partitions() {
                let known = self.book.membership(user, &account, partition).map(|own| own.key.clone());
                // Without `AccountingStorageEnforce`, a job may name an account that its owner is not in.
                let Some(key) = known.or_else(|| {
                    let is_shown = self.book.memberships(user).next().is_some() && user == caller;
                    (!is_shown).then(|| AssociationKey {
                        account: account.clone(),
                        user: Some(user.clone()),
                        partition: None,
                    })
                }) else {
                    continue;
                };
                let own = self
                    .book
                    .associations
                    .entry(key.clone())
                    .or_insert_with(|| Association { key, ..Association::default() });
                if !listed.contains(&own.key) && !own.qos.iter().any(|name| name == qos) {
                    own.qos.push(qos.into());
                }
            }
        }
        let above =
            |each: &Association| each.parent.clone().or(each.key.user.as_ref().map(|_| each.key.account.clone()));
        let named = self
            .book
            .associations
            .values()
            .filter_map(|each| Some((above(each)?, each.key.user.as_deref() == Some(caller))));
        for (account, is_own) in named.filter(|(name, _)| self.book.account_association(name).is_none()).collect_vec() {
            self.is_partial |= is_own;
            let key = AssociationKey { account, user: None, partition: None };
            self.book.apply(AccountEdit::PutAssociation(Association {
                key,
                parent: Some(ROOT_ACCOUNT.into()),
                ..Association::default()
            }));
        }
    }

    /// Both sources show a limit at each level that inherits it, and an explanation names the level that sets it.
    fn drop_inherited_limits(&mut self) {
        let shown = self.book.clone();
        for own in self.book.associations.values_mut() {
            let above = shown.above(own).map_or(&[][..], |above| &above.limits);
            own.limits.retain(|limit| limit.kind.reach() == Reach::Group || !above.contains(limit));
        }
    }
}

fn qos(record: &Record, name: &str) -> Qos {
    let factor = |key| record.parsed::<f64>(key).map(|factor| Factor((factor * Factor::ONE.0 as f64).round() as u64));
    let length = |key| duration::parse_seconds(record.get(key)?).ok();
    let has_flag = |flag: &QosFlag| record.list("Flags").any(|word| word.eq_ignore_ascii_case(&flag.to_string()));
    let modes = || record.list("PreemptMode").filter(|_| record.get("Name").is_some());
    Qos {
        name: name.to_lowercase(),
        priority: record.parsed("Priority").unwrap_or(0),
        flags: QosFlag::iter().filter(has_flag).collect(),
        limits: limits(record, &OF_A_QOS),
        preempts: record.strings("Preempt"),
        preempt_mode: modes().find_map(|mode| mode.parse().ok()),
        preempts_within: modes().any(|mode| mode.eq_ignore_ascii_case("within")),
        grace_time: length("GraceTime").unwrap_or_default(),
        preempt_exempt_time: length("PreemptExemptTime"),
        usage_factor: factor("UsageFactor").unwrap_or_default(),
        usage_threshold: factor("UsageThres"),
        limit_factor: factor("LimitFactor"),
        ..Qos::default()
    }
}
