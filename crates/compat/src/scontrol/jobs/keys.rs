//! The keys of `update` for a job, and how each value is read.

use sluice_model::text::{gres, hostlist};
use sluice_model::{Gres, JobChange, ListEdit, Memory, Mib, NodeRange, Refusal, RefusalCode, Sharing, TimeLimit};

use crate::failure::Failure;
use crate::scontrol::word::{self, Assignment, Keyword};

const MAX_NICE: i64 = 2_147_483_645;

#[derive(Clone, Copy)]
pub enum Key {
    Jobs,
    Name,
    Owner,
    Text(fn(String) -> JobChange),
    Count(fn(u32) -> JobChange),
    Parsed(fn(Assignment) -> Result<JobChange, Rejection>),
    Unsupported(&'static str),
}

pub enum Rejection {
    /// `Invalid KEY value: VALUE`.
    Invalid,
    Malformed(Failure),
    /// Reported for each job, as if the controller had said so.
    Refused(Refusal),
}

impl From<Failure> for Rejection {
    fn from(failure: Failure) -> Self {
        Rejection::Malformed(failure)
    }
}

const ONE_CLUSTER: Key = Key::Unsupported("there is only the one cluster");
const NO_REBOOT: Key = Key::Unsupported("sluice does not reboot nodes");
const NO_SPECIAL_CORES: Key = Key::Unsupported("a job cannot set cores aside for the system");
const NO_TOPOLOGY: Key = Key::Unsupported("placement knows nothing of switches");
const SUBMIT_AGAIN: Key = Key::Unsupported("submit the job again with what it needs");

/// Where an abbreviation fits several keys, the first is meant.
pub const KEYS: &[Keyword<Key>] = &[
    ("JobId", 3, Key::Jobs),
    ("JobName", 4, Key::Name),
    ("Name", 2, Key::Name),
    ("UserID", 3, Key::Owner),
    ("Account", 1, Key::Text(JobChange::Account)),
    ("AdminComment", 6, Key::Text(JobChange::AdminComment)),
    ("ArrayTaskThrottle", 10, Key::Count(JobChange::ArrayThrottle)),
    ("Comment", 3, Key::Text(JobChange::Comment)),
    ("Contiguous", 3, Key::Parsed(|given| switch(given).map(JobChange::Contiguous))),
    ("CPUsPerTask", 9, Key::Count(JobChange::CpusPerTask)),
    ("Dependency", 1, Key::Parsed(dependency)),
    ("Deadline", 3, Key::Parsed(|given| moment(given).map(JobChange::Deadline))),
    ("EligibleTime", 2, Key::Parsed(|given| moment(given).map(JobChange::Begin))),
    ("StartTime", 2, Key::Parsed(|given| moment(given).map(JobChange::Begin))),
    ("EndTime", 2, Key::Parsed(|given| moment(given).map(JobChange::EndTime))),
    ("ExcNodeList", 3, Key::Parsed(|given| nodes(given).map(|names| JobChange::ExcludedNodes { names }))),
    ("Extra", 3, Key::Text(JobChange::Extra)),
    ("Features", 1, Key::Text(JobChange::Constraint)),
    ("Gres", 2, Key::Parsed(|given| resources(given).map(|gres| JobChange::GresPerNode { gres }))),
    ("MailType", 5, Key::Parsed(mail)),
    ("MailUser", 5, Key::Text(JobChange::MailUser)),
    ("MinCPUsNode", 4, Key::Count(JobChange::MinCpusPerNode)),
    ("MinMemoryCPU", 10, Key::Parsed(|given| size(given).map(Memory::PerCpu).map(JobChange::Memory))),
    ("MinMemoryNode", 10, Key::Parsed(|given| size(given).map(Memory::PerNode).map(JobChange::Memory))),
    ("MinTmpDiskNode", 5, Key::Parsed(|given| size(given).map(JobChange::TmpDisk))),
    ("Nice", 2, Key::Parsed(nice)),
    ("NodeList", 8, Key::Parsed(|given| nodes(given).map(|names| JobChange::RequiredNodes { names }))),
    ("ReqNodeList", 8, Key::Parsed(|given| nodes(given).map(|names| JobChange::RequiredNodes { names }))),
    ("NumCPUs", 6, Key::Parsed(cpus)),
    ("NumNodes", 8, Key::Parsed(node_range)),
    ("ReqNodes", 8, Key::Parsed(node_range)),
    ("NumTasks", 8, Key::Count(JobChange::Tasks)),
    ("ReqProcs", 8, Key::Count(JobChange::Tasks)),
    ("OverSubscribe", 2, Key::Parsed(sharing)),
    ("Shared", 2, Key::Parsed(sharing)),
    ("Partition", 2, Key::Text(|list| JobChange::Partitions { names: word::comma_list(&list) })),
    ("Priority", 2, Key::Count(JobChange::Priority)),
    ("Prefer", 3, Key::Text(JobChange::Prefer)),
    ("QOS", 2, Key::Text(JobChange::Qos)),
    ("ReqCores", 4, Key::Count(JobChange::CoresPerSocket)),
    ("ReqSockets", 4, Key::Count(JobChange::SocketsPerNode)),
    ("ReqThreads", 4, Key::Count(JobChange::ThreadsPerCore)),
    ("Requeue", 4, Key::Count(|number| JobChange::Requeue(number != 0))),
    ("ReservationName", 3, Key::Text(JobChange::Reservation)),
    ("StdErr", 6, Key::Text(|path| JobChange::Stderr(path.into()))),
    ("StdIn", 5, Key::Text(|path| JobChange::Stdin(path.into()))),
    ("StdOut", 6, Key::Text(|path| JobChange::Stdout(path.into()))),
    ("TasksPerNode", 2, Key::Count(JobChange::TasksPerNode)),
    ("TimeLimit", 5, Key::Parsed(time_limit)),
    ("TimeMin", 5, Key::Parsed(|given| length("TimeMin", given.value).map(JobChange::TimeMin))),
    ("TresPerJob", 8, Key::Parsed(|given| resources(given).map(|gres| JobChange::GresPerJob { gres }))),
    ("TresPerNode", 8, Key::Parsed(|given| resources(given).map(|gres| JobChange::GresPerNode { gres }))),
    ("TresPerTask", 8, Key::Parsed(|given| resources(given).map(|gres| JobChange::GresPerTask { gres }))),
    ("WCKey", 1, Key::Text(JobChange::WcKey)),
    ("WorkDir", 2, Key::Text(|path| JobChange::WorkDir(path.into()))),
    ("BurstBuffer", 1, Key::Unsupported("there are no burst buffers")),
    ("Clusters", 8, ONE_CLUSTER),
    ("ClusterFeatures", 8, ONE_CLUSTER),
    ("CoreSpec", 4, NO_SPECIAL_CORES),
    ("ThreadSpec", 4, NO_SPECIAL_CORES),
    ("CpusPerTres", 9, SUBMIT_AGAIN),
    ("MemPerTres", 5, SUBMIT_AGAIN),
    ("TresPerSocket", 8, SUBMIT_AGAIN),
    ("DelayBoot", 5, NO_REBOOT),
    ("Reboot", 3, NO_REBOOT),
    ("Licenses", 1, Key::Text(JobChange::Licenses)),
    ("ResetAccrueTime", 5, Key::Text(|_| JobChange::ResetAccrual)),
    ("SiteFactor", 5, Key::Parsed(site_factor)),
    ("Switches", 5, NO_TOPOLOGY),
    ("wait-for-switch", 5, NO_TOPOLOGY),
];

fn switch(given: Assignment) -> Result<bool, Rejection> {
    let number = || given.value.parse::<u16>().ok().map(|number| number != 0);
    word::yes_or_no(given.value).or_else(number).ok_or(Rejection::Invalid)
}

fn sharing(given: Assignment) -> Result<JobChange, Rejection> {
    let willing = switch(given).map_err(|_| word::invalid_value("OverSubscribe", given.value))?;
    Ok(JobChange::Sharing(if willing { Sharing::Willing } else { Sharing::Exclusive }))
}

fn moment(given: Assignment) -> Result<sluice_model::Timestamp, Rejection> {
    word::time(given.value).map_err(|failure| failure.followed_by(Failure::plain("No changes specified")).into())
}

fn length(name: &str, text: &str) -> Result<TimeLimit, Rejection> {
    text.parse().map_err(|error| Failure::error(format_args!("Invalid {name} value")).note(error).into())
}

fn time_limit(given: Assignment) -> Result<JobChange, Rejection> {
    let (edit, text) = match word::signed(given.value) {
        (Some(sign), rest) if given.edit == ListEdit::Set => (sign, rest),
        _ => (given.edit, given.value),
    };
    match (edit, length("TimeLimit", text)?) {
        (ListEdit::Set, limit) => Ok(JobChange::TimeLimit(limit)),
        (edit, limit) => word::minutes_by(edit, limit).map(JobChange::TimeLimitBy).ok_or(Rejection::Invalid),
    }
}

/// Megabytes, with no unit.
fn size(given: Assignment) -> Result<Mib, Rejection> {
    given.value.parse().map(Mib).map_err(|_| Rejection::Invalid)
}

fn nice(given: Assignment) -> Result<JobChange, Rejection> {
    points("Nice", given).map(JobChange::Nice)
}

fn site_factor(given: Assignment) -> Result<JobChange, Rejection> {
    points("SiteFactor", given).map(JobChange::SiteFactor)
}

fn points(key: &str, given: Assignment) -> Result<i32, Rejection> {
    let points: i64 = given.value.parse().map_err(|_| Rejection::Invalid)?;
    let in_range = i32::try_from(points).ok().filter(|_| (-MAX_NICE..=MAX_NICE).contains(&points));
    in_range
        .ok_or_else(|| Failure::error(format_args!("{key} value out of range (+/- {MAX_NICE}). Value ignored")).into())
}

/// A job is given the fewest CPUs of a range.
fn cpus(given: Assignment) -> Result<JobChange, Rejection> {
    let value = given.value;
    range(value).map(|range| JobChange::Cpus(range.min)).map_err(|_| {
        let failure = Failure::error(format_args!("Invalid numeric value \"{value}\" for NumCPUs."));
        failure.then_error(format_args!("Invalid NumCPUs value: {value}")).into()
    })
}

fn node_range(given: Assignment) -> Result<JobChange, Rejection> {
    Ok(JobChange::Nodes(range(given.value)?))
}

fn range(text: &str) -> Result<NodeRange, Failure> {
    let (min, max) = text.split_once('-').unwrap_or((text, text));
    Ok(NodeRange { min: word::node_count(min)?, max: word::node_count(max)? })
}

fn nodes(given: Assignment) -> Result<Vec<String>, Rejection> {
    hostlist::expand(given.value).map_err(|error| Rejection::Refused(RefusalCode::InvalidNodeName.because(error)))
}

fn resources(given: Assignment) -> Result<Vec<Gres>, Rejection> {
    gres::parse(given.value).map_err(|error| Rejection::Refused(RefusalCode::InvalidGres.because(error)))
}

fn dependency(given: Assignment) -> Result<JobChange, Rejection> {
    let refused = |error| Rejection::Refused(RefusalCode::DependencyProblem.because(error));
    given.value.parse().map(JobChange::Dependency).map_err(refused)
}

fn mail(given: Assignment) -> Result<JobChange, Rejection> {
    let invalid = || Failure::plain(format_args!("Invalid MailType: {}", given.value));
    Ok(JobChange::Mail { events: crate::request::values::mail_events(given.value).ok_or_else(invalid)? })
}
