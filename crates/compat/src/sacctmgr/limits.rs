//! The names of limits, and how their values are read and written.

use itertools::Itertools;
use sluice_model::text::{duration, gres, memory};
use sluice_model::{Limit, LimitKind, LimitKind::*, Mib, Resource, Seconds, TimeLimit};
use std::collections::BTreeMap;

use super::{site::Site, words};
use crate::failure::Failure;
use crate::scontrol::word::{Assignment, Keyword, look_up};

/// Older names, such as `MaxCPUs`, stand for one TRES of a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Whole,
    Cpu,
    Memory,
    Node,
}

pub const NAMES: &[Keyword<(LimitKind, Part)>] = &[
    ("GrpJobs", 4, (GrpJobs, Part::Whole)),
    ("GrpJobsAccrue", 8, (GrpJobsAccrue, Part::Whole)),
    ("GrpSubmitJobs", 4, (GrpSubmitJobs, Part::Whole)),
    ("GrpTRES", 7, (GrpTres, Part::Whole)),
    ("GrpTRESMins", 8, (GrpTresMins, Part::Whole)),
    ("GrpTRESRunMins", 8, (GrpTresRunMins, Part::Whole)),
    ("GrpWall", 4, (GrpWall, Part::Whole)),
    ("GrpCPUs", 6, (GrpTres, Part::Cpu)),
    ("GrpCPUMins", 7, (GrpTresMins, Part::Cpu)),
    ("GrpCPURunMins", 7, (GrpTresRunMins, Part::Cpu)),
    ("GrpMemory", 4, (GrpTres, Part::Memory)),
    ("GrpNodes", 4, (GrpTres, Part::Node)),
    ("MaxJobs", 4, (MaxJobs, Part::Whole)),
    ("MaxJobsAccrue", 8, (MaxJobsAccrue, Part::Whole)),
    ("MaxJobsAccruePA", 15, (MaxJobsAccruePerAccount, Part::Whole)),
    ("MaxJobsAccruePerAccount", 17, (MaxJobsAccruePerAccount, Part::Whole)),
    ("MaxJobsAccruePU", 15, (MaxJobsAccruePerUser, Part::Whole)),
    ("MaxJobsAccruePerUser", 17, (MaxJobsAccruePerUser, Part::Whole)),
    ("MaxJobsPA", 9, (MaxJobsPerAccount, Part::Whole)),
    ("MaxJobsPerAccount", 11, (MaxJobsPerAccount, Part::Whole)),
    ("MaxJobsPerAcct", 11, (MaxJobsPerAccount, Part::Whole)),
    ("MaxJobsPU", 9, (MaxJobsPerUser, Part::Whole)),
    ("MaxJobsPerUser", 11, (MaxJobsPerUser, Part::Whole)),
    ("MaxSubmitJobs", 4, (MaxSubmitJobs, Part::Whole)),
    ("MaxSubmitJobsPA", 15, (MaxSubmitJobsPerAccount, Part::Whole)),
    ("MaxSubmitJobsPerAccount", 17, (MaxSubmitJobsPerAccount, Part::Whole)),
    ("MaxSubmitJobsPerAcct", 17, (MaxSubmitJobsPerAccount, Part::Whole)),
    ("MaxSubmitPA", 11, (MaxSubmitJobsPerAccount, Part::Whole)),
    ("MaxSubmitJobsPU", 15, (MaxSubmitJobsPerUser, Part::Whole)),
    ("MaxSubmitJobsPerUser", 17, (MaxSubmitJobsPerUser, Part::Whole)),
    ("MaxSubmitPU", 11, (MaxSubmitJobsPerUser, Part::Whole)),
    ("MaxTRESPerJob", 7, (MaxTresPerJob, Part::Whole)),
    ("MaxTRESPJ", 9, (MaxTresPerJob, Part::Whole)),
    ("MaxTRESMinsPerJob", 8, (MaxTresMinsPerJob, Part::Whole)),
    ("MaxTRESMinsPJ", 13, (MaxTresMinsPerJob, Part::Whole)),
    ("MaxTRESPerAccount", 11, (MaxTresPerAccount, Part::Whole)),
    ("MaxTRESPerAcct", 11, (MaxTresPerAccount, Part::Whole)),
    ("MaxTRESPA", 9, (MaxTresPerAccount, Part::Whole)),
    ("MaxTRESPerNode", 11, (MaxTresPerNode, Part::Whole)),
    ("MaxTRESPN", 9, (MaxTresPerNode, Part::Whole)),
    ("MaxTRESPerUser", 11, (MaxTresPerUser, Part::Whole)),
    ("MaxTRESPU", 9, (MaxTresPerUser, Part::Whole)),
    ("MaxTRESRunMinsPerUser", 8, (MaxTresRunMinsPerUser, Part::Whole)),
    ("MaxTRESRunMinsPU", 16, (MaxTresRunMinsPerUser, Part::Whole)),
    ("MaxTRESRunMinsPerAccount", 18, (MaxTresRunMinsPerAccount, Part::Whole)),
    ("MaxTRESRunMinsPerAcct", 18, (MaxTresRunMinsPerAccount, Part::Whole)),
    ("MaxTRESRunMinsPA", 16, (MaxTresRunMinsPerAccount, Part::Whole)),
    ("MaxWallDurationPerJob", 4, (MaxWall, Part::Whole)),
    ("MaxCPUsPerJob", 7, (MaxTresPerJob, Part::Cpu)),
    ("MaxCPUsPerUser", 11, (MaxTresPerUser, Part::Cpu)),
    ("MaxCPUsPU", 9, (MaxTresPerUser, Part::Cpu)),
    ("MaxCPUMinsPerJob", 7, (MaxTresMinsPerJob, Part::Cpu)),
    ("MaxCPURunMinsPerUser", 7, (MaxTresRunMinsPerUser, Part::Cpu)),
    ("MaxNodesPerJob", 4, (MaxTresPerJob, Part::Node)),
    ("MaxNodesPerUser", 12, (MaxTresPerUser, Part::Node)),
    ("MaxNodesPU", 10, (MaxTresPerUser, Part::Node)),
    ("MinCPUsPerJob", 7, (MinTresPerJob, Part::Cpu)),
    ("MinPrioThreshold", 4, (MinPrioThreshold, Part::Whole)),
    ("MinTRESPerJob", 7, (MinTresPerJob, Part::Whole)),
];

impl Part {
    pub fn resource(self) -> Option<Resource> {
        match self {
            Part::Whole => None,
            Part::Cpu => Some(Resource::Cpu),
            Part::Memory => Some(Resource::Memory),
            Part::Node => Some(Resource::Node),
        }
    }
}

/// What a limit counts, unless it is a list of TRES.
pub fn sole_resource(kind: LimitKind) -> Option<Resource> {
    match kind {
        GrpWall | MaxWall => Some(Resource::Time),
        GrpJobs | GrpJobsAccrue | GrpSubmitJobs | MinPrioThreshold => Some(Resource::Jobs),
        MaxJobs | MaxJobsPerAccount | MaxJobsPerUser => Some(Resource::Jobs),
        MaxJobsAccrue | MaxJobsAccruePerAccount | MaxJobsAccruePerUser => Some(Resource::Jobs),
        MaxSubmitJobs | MaxSubmitJobsPerAccount | MaxSubmitJobsPerUser => Some(Resource::Jobs),
        _ => None,
    }
}

/// New values for limits. One that is absent clears its limit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LimitEdits(pub BTreeMap<(LimitKind, Resource), Option<u64>>);

impl LimitEdits {
    /// Says whether the key names a limit. `own` gives the kind that it is here, if it is one.
    pub fn read(
        &mut self,
        given: &Assignment,
        site: &Site,
        own: impl Fn(LimitKind) -> Option<LimitKind>,
    ) -> Result<bool, Failure> {
        let found = look_up(NAMES, given.key).and_then(|(_, (kind, part))| Some((own(kind)?, part)));
        let Some((kind, part)) = found else { return Ok(false) };
        given.require_plain(&kind.to_string())?;
        let values = match part.resource().or(sole_resource(kind)) {
            Some(Resource::Time) => wall(kind, given).map(|value| vec![(Resource::Time, value)]),
            Some(Resource::Jobs) => {
                words::count(&kind.to_string(), given.value).map(|count| vec![(Resource::Jobs, count.map(u64::from))])
            }
            Some(resource) => amount(&resource, given.value).map(|value| vec![(resource, value)]),
            None if matches!(given.value, "" | "-1") => Ok(site.tracked().map(|resource| (resource, None)).collect()),
            None => words::entries(given.value).map(|entry| tres(entry, site)).collect(),
        };
        let values = values.map_err(|complaint| words::bad_value(given.word, complaint))?;
        self.0.extend(values.into_iter().map(|(resource, value)| ((kind, resource), value)));
        Ok(true)
    }

    pub fn apply(&self, limits: &mut Vec<Limit>) {
        limits.retain(|limit| !self.0.contains_key(&(limit.kind, limit.resource.clone())));
        limits.extend(self.set());
        limits.sort();
    }

    pub fn set(&self) -> impl Iterator<Item = Limit> {
        self.0.iter().filter_map(|((kind, resource), value)| {
            Some(Limit { kind: *kind, resource: resource.clone(), value: (*value)? })
        })
    }

    /// As a list of settings has it.
    pub fn shown(&self, kind: LimitKind) -> Option<String> {
        let cleared = sole_resource(kind).is_some_and(|resource| self.0.get(&(kind, resource)) == Some(&None));
        write(&self.set().collect_vec(), kind).or(cleared.then(|| "NONE".into()))
    }
}

fn wall(kind: LimitKind, given: &Assignment) -> Result<Option<u64>, Failure> {
    let bad = |error| Failure::plain(format_args!(" Bad {kind} time format: {}", given.word)).note(error);
    Ok(given.value.parse::<TimeLimit>().map_err(bad)?.seconds().map(|length| length.0))
}

fn tres(entry: &str, site: &Site) -> Result<(Resource, Option<u64>), Failure> {
    let no_value = || Failure::error(format_args!("slurmdb_format_tres_str: no value given as part of TRES {entry}"));
    let (name, value) = entry.split_once('=').ok_or_else(no_value)?;
    let resource = site.tracked().find(|known| known.to_string().eq_ignore_ascii_case(name.trim()));
    // A limit on what is no longer tracked can still be cleared.
    let resource = resource.or(name.parse().ok().filter(|_| value == "-1")).ok_or_else(|| {
        Failure::error(format_args!("slurmdb_format_tres_str: no TRES known by type {name}"))
            .note(format_args!("AccountingStorageTRES in slurm.conf has {}", site.tracked().join(",")))
    })?;
    amount(&resource, value.trim()).map(|value| (resource, value))
}

fn amount(resource: &Resource, text: &str) -> Result<Option<u64>, Failure> {
    let value = match resource {
        _ if text == "-1" => return Ok(None),
        Resource::Memory => memory::parse(text).ok().map(|amount| amount.0),
        _ => gres::parse_count(text),
    };
    value.map(Some).ok_or_else(|| Failure::error(format_args!("Invalid value for {resource} ({text})")))
}

/// `4`, `12:00:00` or `cpu=4,mem=8G`.
pub fn write(limits: &[Limit], kind: LimitKind) -> Option<String> {
    let one = |Limit { resource, value, .. }: &Limit| match resource {
        Resource::Jobs => value.to_string(),
        Resource::Time => duration::long(Seconds(*value)),
        _ => write_tres(resource, *value),
    };
    Some(limits.iter().filter(|limit| limit.kind == kind).map(one).sorted().join(",")).filter(|text| !text.is_empty())
}

pub fn write_tres(resource: &Resource, value: u64) -> String {
    match resource {
        Resource::Memory => format!("mem={}", memory::write(Mib(value))),
        _ => format!("{resource}={value}"),
    }
}
