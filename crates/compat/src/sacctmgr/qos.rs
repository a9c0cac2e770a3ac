//! What can be set on a QOS.

use itertools::Itertools;
use sluice_model::text::duration;
use sluice_model::{Book, Factor, LimitKind, LimitKind::*, ListEdit, PreemptMode, Qos, QosFlag, Seconds};

use super::terms::{assign, qos_edits, signed};
use super::{draft::Draft, limits::LimitEdits, site::Site, words};
use crate::failure::Failure;
use crate::scontrol::word::{Assignment, Keyword, look_up};

/// In the order in which Slurm writes them.
const FLAGS: [QosFlag; 11] = [
    QosFlag::DenyOnLimit,
    QosFlag::EnforceUsageThreshold,
    QosFlag::NoReserve,
    QosFlag::PartitionMaxNodes,
    QosFlag::PartitionMinNodes,
    QosFlag::OverPartQos,
    QosFlag::PartitionTimeLimit,
    QosFlag::RequiresReservation,
    QosFlag::NoDecay,
    QosFlag::Relative,
    QosFlag::UsageFactorSafe,
];

/// As a list of settings labels and orders them.
const LIMITS: &[(LimitKind, &str)] = &[
    (GrpJobs, "GrpJobs"),
    (GrpJobsAccrue, "GrpJobsAccrue"),
    (GrpSubmitJobs, "GrpSubmitJobs"),
    (GrpTres, "GrpTRES"),
    (GrpTresMins, "GrpTRESMins"),
    (GrpTresRunMins, "GrpTRESRunMins"),
    (GrpWall, "GrpWall"),
    (MaxJobsAccruePerAccount, "MaxJobsAccruePerAccount"),
    (MaxJobsAccruePerUser, "MaxJobsAccruePerUser"),
    (MaxJobsPerAccount, "MaxJobsPerAccount"),
    (MaxJobsPerUser, "MaxJobsPerUser"),
    (MaxSubmitJobsPerAccount, "MaxSubmitJobsPerAccount"),
    (MaxSubmitJobsPerUser, "MaxSubmitJobsPerUser"),
    (MaxTresPerAccount, "MaxTRESPerAccount"),
    (MaxTresPerJob, "MaxTRESPerJob"),
    (MaxTresPerNode, "MaxTRESPerNode"),
    (MaxTresPerUser, "MaxTRESPerUser"),
    (MinPrioThreshold, "MinPrioThresh"),
    (MinTresPerJob, "MinTRESPerJob"),
    (MaxTresMinsPerJob, "MaxTRESMins"),
    (MaxTresRunMinsPerAccount, "MaxTRESRUNMinsPerAccount"),
    (MaxTresRunMinsPerUser, "MaxTRESRUNMinsPerUser"),
    (MaxWall, "MaxWall"),
];

#[derive(Clone, Copy)]
enum Key {
    Description,
    Flags,
    GraceTime,
    LimitFactor,
    Preempt,
    PreemptExemptTime,
    PreemptMode,
    Priority,
    UsageFactor,
    UsageThreshold,
}

const KEYS: &[Keyword<Key>] = &[
    ("Description", 1, Key::Description),
    ("Flags", 2, Key::Flags),
    ("GraceTime", 3, Key::GraceTime),
    ("LimitFactor", 6, Key::LimitFactor),
    ("Preempt", 7, Key::Preempt),
    ("PreemptExemptTime", 8, Key::PreemptExemptTime),
    ("PreemptMode", 8, Key::PreemptMode),
    ("Priority", 3, Key::Priority),
    ("UsageFactor", 6, Key::UsageFactor),
    ("UsageThreshold", 6, Key::UsageThreshold),
];

/// The outer `Option` says whether a setting was given; without the inner one it is cleared.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct QosSettings {
    pub description: Option<String>,
    limits: LimitEdits,
    flags: Option<Vec<(ListEdit, QosFlag)>>,
    grace_time: Option<Option<u32>>,
    preempts: Option<Vec<(ListEdit, String)>>,
    /// And whether it has `WITHIN`.
    preempt_mode: Option<(Option<PreemptMode>, bool)>,
    exempt_time: Option<Option<Seconds>>,
    priority: Option<Option<u32>>,
    usage_factor: Option<Option<Factor>>,
    usage_threshold: Option<Option<Factor>>,
    limit_factor: Option<Option<Factor>>,
}

impl QosSettings {
    /// `read` for a command line, where Slurm complains of an unknown key or flag on standard output.
    pub fn take(&mut self, given: &Assignment, draft: &mut Draft) -> Result<(), Failure> {
        match self.read(given, draft.site, &draft.book) {
            Ok(true) => Ok(()),
            Ok(false) => Err(draft.fail_aloud(words::unknown_option(given.word))),
            Err(failure) if matches!(look_up(KEYS, given.key), Some((_, Key::Flags))) => Err(draft.fail_aloud(failure)),
            Err(failure) => Err(failure),
        }
    }

    /// Says whether the key is that of a setting. `book` has the QOS that may be named.
    pub fn read(&mut self, given: &Assignment, site: &Site, book: &Book) -> Result<bool, Failure> {
        let Some((name, key)) = look_up(KEYS, given.key) else {
            return self.limits.read(given, site, |kind| Some(kind.in_qos()));
        };
        if !matches!(key, Key::Flags | Key::Preempt) {
            given.require_plain(name)?;
        }
        let (value, cleared) = (given.value, given.value == "-1");
        match key {
            Key::Description => self.description = Some(value.to_lowercase()),
            Key::Flags if cleared => self.flags = Some(Vec::new()),
            Key::Flags => self.flags.get_or_insert_default().extend(flag_edits(given)?),
            // As a listing writes it.
            Key::GraceTime if value.matches(':').count() == 2 => {
                let seconds = duration::parse_seconds(value).ok().and_then(|length| length.0.try_into().ok());
                self.grace_time = Some(seconds.map_or_else(|| words::count(name, value), |count| Ok(Some(count)))?);
            }
            Key::GraceTime => self.grace_time = Some(words::count(name, value)?),
            Key::LimitFactor => self.limit_factor = Some(factor(name, value)?),
            Key::Preempt if cleared => self.preempts = Some(Vec::new()),
            Key::Preempt => self.preempts.get_or_insert_default().extend(qos_edits(given, book)?),
            Key::PreemptExemptTime if cleared => self.exempt_time = Some(None),
            Key::PreemptExemptTime => {
                let bad = |error| Failure::plain(format_args!(" Bad {name} time format: {}", given.word)).note(error);
                self.exempt_time = Some(Some(duration::parse_seconds(value).map_err(bad)?));
            }
            Key::PreemptMode => self.preempt_mode = Some(preempt_mode(given)?),
            Key::Priority => self.priority = Some(words::count(name, value)?),
            Key::UsageFactor => self.usage_factor = Some(factor(name, value)?),
            Key::UsageThreshold => self.usage_threshold = Some(factor(name, value)?),
        }
        Ok(true)
    }

    pub fn apply(&self, qos: &mut Qos) {
        self.limits.apply(&mut qos.limits);
        assign(&mut qos.description, self.description.clone());
        self.flags.iter().for_each(|edits| edit_list(&mut qos.flags, edits));
        self.preempts.iter().for_each(|edits| edit_list(&mut qos.preempts, edits));
        assign(&mut qos.grace_time, self.grace_time.map(|seconds| Seconds(seconds.unwrap_or(0).into())));
        assign(&mut qos.preempt_mode, self.preempt_mode.map(|(mode, _)| mode));
        assign(&mut qos.preempts_within, self.preempt_mode.map(|(_, within)| within));
        assign(&mut qos.preempt_exempt_time, self.exempt_time);
        assign(&mut qos.priority, self.priority.map(Option::unwrap_or_default));
        assign(&mut qos.usage_factor, self.usage_factor.map(Option::unwrap_or_default));
        assign(&mut qos.usage_threshold, self.usage_threshold);
        assign(&mut qos.limit_factor, self.limit_factor);
    }

    /// The lines that follow `Settings` and the description.
    pub fn lines(&self) -> Vec<String> {
        let count = |count: Option<u32>| count.map_or("NONE".into(), |count| count.to_string());
        let factor = |factor: Option<Factor>| factor.map_or("NONE".into(), |factor| format!("{:.4}", factor.get()));
        let flags = |edits: &Vec<(ListEdit, QosFlag)>| write_flags(&edits.iter().map(|edit| edit.1).collect_vec());
        let names =
            |edits: &Vec<(ListEdit, String)>| edits.iter().map(|(edit, name)| signed(*edit, name)).sorted().join(",");
        let first = [("Flags", self.flags.as_ref().map(flags)), ("GraceTime", self.grace_time.map(count))];
        let limits = LIMITS.iter().map(|&(kind, label)| (label, self.limits.shown(kind)));
        let rest = [
            ("Preempt", self.preempts.as_ref().map(names)),
            ("PreemptMode", self.preempt_mode.and_then(|(mode, within)| write_preempt_mode(mode, within))),
            ("PreemptExemptTime", self.exempt_time.map(|time| time.map_or("NONE".into(), duration::long))),
            ("Priority", self.priority.map(count)),
            ("UsageFactor", self.usage_factor.map(factor)),
            ("UsageThreshold", self.usage_threshold.map(factor)),
            ("LimitFactor", self.limit_factor.map(factor)),
        ];
        let line = |(label, value): (&str, Option<String>)| {
            let width = if label == "MaxJobsPerUser" { 14 } else { 24 };
            Some(format!("  {label:<width$} = {}", value.filter(|value| !value.is_empty())?))
        };
        first.into_iter().chain(limits).chain(rest).filter_map(line).collect()
    }
}

pub fn write_flags(flags: &[QosFlag]) -> String {
    FLAGS.iter().filter(|flag| flags.contains(flag)).join(",")
}

/// Nothing where the cluster's mode holds.
pub fn write_preempt_mode(mode: Option<PreemptMode>, within: bool) -> Option<String> {
    let words = within.then(|| "WITHIN".to_owned()).into_iter().chain(mode.map(|mode| mode.to_string()));
    words.reduce(|first, second| format!("{first},{second}"))
}

fn flag_edits(given: &Assignment) -> Result<Vec<(ListEdit, QosFlag)>, Failure> {
    let flag = |(edit, name): (ListEdit, String)| {
        Some((edit, FLAGS.into_iter().find(|flag| flag.to_string().eq_ignore_ascii_case(&name))?))
    };
    words::list_edits(given).into_iter().map(flag).collect::<Option<_>>().ok_or_else(|| {
        let (typed, valid) = (given.value, write_flags(&FLAGS));
        Failure::plain(format_args!(" Unknown QOS flag used in:\n  '{typed}'\n Valid QOS flags are\n  '{valid}'"))
    })
}

fn preempt_mode(given: &Assignment) -> Result<(Option<PreemptMode>, bool), Failure> {
    let (mut mode, mut within) = (None, false);
    for word in words::names(given.value) {
        match (word.as_str(), word.parse()) {
            // `GANG` has a meaning in slurm.conf alone.
            ("off" | "cluster" | "gang", _) => {}
            ("within", _) => within = true,
            (_, Ok(named)) if mode.is_none() => mode = Some(named),
            _ => return Err(Failure::plain(format_args!(" Bad Preempt Mode given: {}", given.word))),
        }
    }
    Ok((mode, within))
}

fn factor(name: &str, text: &str) -> Result<Option<Factor>, Failure> {
    match text.parse::<f64>() {
        Ok(-1.0) => Ok(None),
        Ok(number @ 0.0..=1e9) => Ok(Some(Factor((number * Factor::ONE.0 as f64).round() as u64))),
        _ => Err(Failure::error(format_args!("Invalid value for {name} ({text})"))),
    }
}

/// No edits at all clear the list.
fn edit_list<T: Clone + Ord>(list: &mut Vec<T>, edits: &[(ListEdit, T)]) {
    if edits.is_empty() || edits.iter().any(|(edit, _)| *edit == ListEdit::Set) {
        list.clear();
    }
    for (edit, item) in edits {
        list.retain(|listed| listed != item);
        list.extend((*edit != ListEdit::Remove).then(|| item.clone()));
    }
    list.sort();
}
