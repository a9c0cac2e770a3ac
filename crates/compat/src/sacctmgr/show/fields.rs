//! The fields of `format=`. As in Slurm, every listing takes all of them.

use itertools::Itertools;
use sluice_model::text::date;
use sluice_model::{Factor, LimitKind, LimitKind::*, Qos};

use super::row::{Row, Switch};
use crate::sacct::table::{Cell, Width};
use crate::sacctmgr::limits::{self, Part};
use crate::sacctmgr::qos::{write_flags, write_preempt_mode};
use crate::sacctmgr::terms::write_shares;
use crate::scontrol::word::{Keyword, look_up};

#[derive(Clone, Copy)]
pub struct Field {
    pub heading: &'static str,
    pub width: Width,
    pub(super) source: Source,
}

#[derive(Clone, Copy)]
pub(super) enum Source {
    Record(fn(&Row) -> Cell),
    Limit(LimitKind, Part),
    Fact,
}

const fn field(heading: &'static str, width: Width, value: fn(&Row) -> Cell) -> Field {
    Field { heading, width, source: Source::Record(value) }
}

const fn fact(heading: &'static str, width: Width) -> Field {
    Field { heading, width, source: Source::Fact }
}

const ACCOUNT: Field = field("Account", 10, |row| {
    let name = row.association.map(|each| &each.key.account).or(row.account.map(|account| &account.name));
    name.map(|name| format!("{:1$}{name}", "", row.depth)).into()
});
const SHARES: Field =
    field("Share", 9, |row| row.association.map(|each| Cell::Figure(write_shares(each.shares))).into());

pub const FIELDS: &[Keyword<Field>] = &[
    ("Account", 3, ACCOUNT),
    ("Acct", 3, ACCOUNT),
    ("AdminLevel", 2, field("Admin", 9, |row| row.user.map(|user| format!("{:?}", user.admin_level)).into())),
    ("Classification", 3, fact("Class", 9)),
    ("Clusters", 2, field("Cluster", 10, cluster)),
    ("Comment", 3, field("Comment", 20, |row| row.association.and_then(|each| each.comment.clone()).into())),
    ("ControlHost", 8, fact("ControlHost", 15)),
    ("ControlPort", 8, fact("ControlPort", 12)),
    ("Coordinators", 3, field("Coord Accounts", 20, |row| row.coordination().into())),
    ("DefaultAccount", 8, field("Def Acct", 10, |row| row.user.map(|user| &*user.default_account).into())),
    ("DefaultQOS", 8, field("Def QOS", 9, |row| row.levels().find_map(|level| level.default_qos.clone()).into())),
    ("DefaultWCKey", 8, field("Def WCKey", 10, |row| row.user.and_then(|user| user.default_wckey.clone()).into())),
    ("Description", 3, field("Descr", 20, description)),
    ("Expires", 3, field("Expires", 19, |row| row.association.and_then(|each| each.expires).map(date::write).into())),
    ("Fairshare", 2, SHARES),
    ("Features", 3, fact("Features", 20)),
    ("Federation", 3, fact("Federation", 10)),
    ("FedState", 4, fact("FedState", 12)),
    ("FedStateRaw", 9, fact("FedStateRaw", 11)),
    ("Flags", 2, field("Flags", 20, flags)),
    ("GraceTime", 3, field("GraceTime", 10, |row| row.qos.map(|qos| qos.grace_time).into())),
    ("ID", 2, field("ID", 6, |row| row.qos.map(|qos| qos.id).or(row.association.map(|each| each.id)).into())),
    ("Lineage", 1, field("Lineage", 20, |row| row.lineage().into())),
    ("LimitFactor", 6, field("LimitFactor", 11, |row| factor(row, |qos| qos.limit_factor))),
    ("Name", 2, field("Name", 10, name)),
    ("NodeCount", 5, fact("NodeCount", 9)),
    ("NodeNames", 5, fact("NodeName", 15)),
    ("Organization", 1, field("Org", 20, |row| row.account.map(|account| &*account.organization).into())),
    ("ParentID", 7, field("ParentID", 8, parent_id)),
    ("ParentName", 7, field("ParentName", 10, parent_name)),
    ("Partition", 4, field("Partition", 10, |row| row.association.and_then(|each| each.key.partition.clone()).into())),
    ("Preempt", 7, field("Preempt", 10, |row| row.qos.map(|qos| qos.preempts.join(",")).into())),
    (
        "PreemptExemptTime",
        8,
        field("PreemptExemptTime", 19, |row| row.qos.and_then(|qos| qos.preempt_exempt_time).into()),
    ),
    ("PreemptMode", 8, field("PreemptMode", 11, preempt_mode)),
    ("Priority", 3, field("Priority", 10, priority)),
    ("Problem", 1, fact("Problem", 40)),
    ("QOSLevel", 3, field("QOS", 20, |row| row.qos_list(str::to_owned).into())),
    ("QOSRaw", 4, field("QOS_RAW", 10, qos_ids)),
    ("RPC", 2, fact("RPC", 5)),
    ("Shares", 1, SHARES),
    ("TRES", 2, fact("TRES", 20)),
    ("Type", 2, fact("Type", 8)),
    ("User", 1, field("User", 10, user)),
    ("UsageFactor", 6, field("UsageFactor", 11, |row| factor(row, |qos| Some(qos.usage_factor)))),
    ("UsageThreshold", 6, field("UsageThres", 10, |row| factor(row, |qos| qos.usage_threshold))),
    ("WCKey", 2, fact("WCKey", 10)),
    ("WCKeys", 6, field("WCKeys", 20, |row| row.user.map(|user| user.wckeys.iter().sorted().join(",")).into())),
];

impl Field {
    pub fn named(typed: &str) -> Option<Field> {
        let limit = |(_, (kind, part))| {
            let (heading, width) = limit_heading(kind, part);
            Field { heading, width, source: Source::Limit(kind, part) }
        };
        look_up(FIELDS, typed).map(|(_, field)| field).or_else(|| look_up(limits::NAMES, typed).map(limit))
    }

    pub fn value(&self, row: &Row) -> Cell {
        match (row.fact(self.heading), self.source) {
            (Some(fact), _) => fact.into(),
            (None, Source::Fact) => Cell::EMPTY,
            (None, Source::Record(value)) => value(row),
            (None, Source::Limit(kind, part)) => limit(row, kind, part),
        }
    }
}

fn limit(row: &Row, kind: LimitKind, part: Part) -> Cell {
    let (all, kind) = row.limits(kind);
    match (part.resource(), limits::sole_resource(kind)) {
        (Some(resource), _) => {
            all.iter().find(|limit| limit.kind == kind && limit.resource == resource).map(|limit| limit.value).into()
        }
        (None, Some(_)) => limits::write(&all, kind).map(Cell::Figure).into(),
        (None, None) => limits::write(&all, kind).into(),
    }
}

fn limit_heading(kind: LimitKind, part: Part) -> (&'static str, Width) {
    match (kind, part) {
        (GrpTres, Part::Cpu) => ("GrpCPUs", 8),
        (GrpTres, Part::Memory) => ("GrpMem", 7),
        (GrpTres, Part::Node) => ("GrpNodes", 8),
        (GrpTresMins, Part::Cpu) => ("GrpCPUMins", 11),
        (GrpTresRunMins, Part::Cpu) => ("GrpCPURunMins", 13),
        (MaxTresPerJob, Part::Cpu) => ("MaxCPUs", 8),
        (MaxTresPerJob, Part::Node) => ("MaxNodes", 8),
        (MaxTresPerUser, Part::Cpu) => ("MaxCPUsPU", 9),
        (MaxTresPerUser, Part::Node) => ("MaxNodesPU", 10),
        (MaxTresMinsPerJob, Part::Cpu) => ("MaxCPUMins", 11),
        (MaxTresRunMinsPerUser, Part::Cpu) => ("MaxCPURunMinsPU", 15),
        (MinTresPerJob, Part::Cpu) => ("MinCPUs", 8),
        (GrpJobs, _) => ("GrpJobs", 7),
        (GrpJobsAccrue, _) => ("GrpJobsAccrue", 13),
        (GrpSubmitJobs, _) => ("GrpSubmit", 9),
        (GrpTres, _) => ("GrpTRES", 13),
        (GrpTresMins, _) => ("GrpTRESMins", 13),
        (GrpTresRunMins, _) => ("GrpTRESRunMins", 13),
        (GrpWall, _) => ("GrpWall", 11),
        (MaxJobs, _) => ("MaxJobs", 7),
        (MaxJobsAccrue, _) => ("MaxJobsAccrue", 13),
        (MaxJobsAccruePerAccount, _) => ("MaxJobsAccruePA", 15),
        (MaxJobsAccruePerUser, _) => ("MaxJobsAccruePU", 15),
        (MaxJobsPerAccount, _) => ("MaxJobsPA", 9),
        (MaxJobsPerUser, _) => ("MaxJobsPU", 9),
        (MaxSubmitJobs, _) => ("MaxSubmit", 9),
        (MaxSubmitJobsPerAccount, _) => ("MaxSubmitPA", 11),
        (MaxSubmitJobsPerUser, _) => ("MaxSubmitPU", 11),
        (MaxTresMinsPerJob, _) => ("MaxTRESMins", 13),
        (MaxTresPerAccount, _) => ("MaxTRESPA", 13),
        (MaxTresPerJob, _) => ("MaxTRES", 13),
        (MaxTresPerNode, _) => ("MaxTRESPerNode", 14),
        (MaxTresPerUser, _) => ("MaxTRESPU", 13),
        (MaxTresRunMinsPerAccount, _) => ("MaxTRESRunMinsPA", 16),
        (MaxTresRunMinsPerUser, _) => ("MaxTRESRunMinsPU", 16),
        (MaxWall, _) => ("MaxWall", 11),
        (MinPrioThreshold, _) => ("MinPrioThres", 12),
        (MinTresPerJob, _) => ("MinTRES", 13),
    }
}

fn cluster(row: &Row) -> Cell {
    row.association.map(|_| &*row.view.site.cluster).into()
}

fn name(row: &Row) -> Cell {
    let of_record = row.account.map(|account| &*account.name).or(row.user.map(|user| &*user.name));
    row.qos.map(|qos| &*qos.name).or(of_record).into()
}

fn user(row: &Row) -> Cell {
    row.user.map(|user| &*user.name).or(row.association.and_then(|each| each.key.user.as_deref())).into()
}

fn description(row: &Row) -> Cell {
    row.qos.map(|qos| &*qos.description).or(row.account.map(|account| &*account.description)).into()
}

fn flags(row: &Row) -> Cell {
    let own = row.association.filter(|each| each.key.user.is_none());
    let account = row.account.or(own.and_then(|each| row.view.site.book.accounts.get(&each.key.account)));
    match row.qos {
        Some(qos) => write_flags(&qos.flags).into(),
        None if account.is_some_and(|account| account.users_are_coordinators) => "UsersAreCoords".into(),
        None => "None".into(),
    }
}

fn parent_id(row: &Row) -> Cell {
    row.association.map(|each| row.view.site.book.above(each).map_or(0, |above| above.id)).into()
}

fn parent_name(row: &Row) -> Cell {
    row.association.filter(|_| !row.view.has(Switch::NoParents)).and_then(|each| each.parent.clone()).into()
}

fn priority(row: &Row) -> Cell {
    row.qos.map(|qos| qos.priority).or(row.levels().find_map(|level| level.priority)).into()
}

fn preempt_mode(row: &Row) -> Cell {
    let mode = |qos: &Qos| write_preempt_mode(qos.preempt_mode, qos.preempts_within).unwrap_or("cluster".into());
    row.qos.map(|qos| mode(qos).to_lowercase()).into()
}

fn qos_ids(row: &Row) -> Cell {
    row.qos_list(|name| row.view.site.book.qos.get(name).map_or(0, |qos| qos.id).to_string()).into()
}

fn factor(row: &Row, value: fn(&Qos) -> Option<Factor>) -> Cell {
    row.qos.and_then(value).map(|factor| Cell::Figure(format!("{:.6}", factor.get()))).into()
}
