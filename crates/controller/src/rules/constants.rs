//! The numbers in the `slurm` table, and the words for those that a script returns.

use sluice_model::{MailEvent, Refusal, RefusalCode as Code};
use std::fmt::Display;

use super::value::{self, INFINITE, MEM_PER_CPU, NICE_OFFSET, NO_VAL, NO_VAL16, NO_VAL64, Value};

pub const MISSING_TIME_LIMIT: i64 = 8000;

/// Each without its `ESLURM_`.
const ERRORS: &[(&str, i64, &dyn Display)] = &[
    ("INVALID_PARTITION_NAME", 2000, &Code::InvalidPartition),
    ("DEFAULT_PARTITION_NOT_SET", 2001, &Code::NoDefaultPartition),
    ("ACCESS_DENIED", 2002, &Code::AccessDenied),
    ("JOB_MISSING_REQUIRED_PARTITION_GROUP", 2003, &Code::GroupNotPermitted),
    ("REQUESTED_NODES_NOT_IN_PARTITION", 2004, &"Requested nodes not in this partition"),
    ("TOO_MANY_REQUESTED_CPUS", 2005, &Code::TooManyCpus),
    ("INVALID_NODE_COUNT", 2006, &Code::InvalidNodeCount),
    ("JOB_MISSING_SIZE_SPECIFICATION", 2008, &"Job size specification needs to be provided"),
    ("USER_ID_MISSING", 2010, &Code::InvalidUser),
    ("PATHNAME_TOO_LONG", 2012, &Code::TooLong),
    ("REQUESTED_NODE_CONFIG_UNAVAILABLE", 2014, &Code::NodeConfigUnavailable),
    ("REQUESTED_PART_CONFIG_UNAVAILABLE", 2015, &Code::PartitionConfigUnavailable),
    ("NODES_BUSY", 2016, &Code::NodesBusy),
    ("INVALID_JOB_ID", 2017, &Code::InvalidJobId),
    ("INVALID_NODE_NAME", 2018, &Code::InvalidNodeName),
    ("BAD_TASK_COUNT", 2025, &Code::InvalidTaskCount),
    ("INVALID_FEATURE", 2029, &Code::InvalidFeature),
    ("NOT_SUPPORTED", 2036, &Code::NotSupported),
    ("DISABLED", 2037, &Code::Disabled),
    ("DEPENDENCY", 2038, &Code::DependencyProblem),
    ("LICENSES_UNAVAILABLE", 2040, &"Licenses currently unavailable"),
    ("INVALID_TASK_MEMORY", 2044, &Code::InvalidMemory),
    ("INVALID_ACCOUNT", 2045, &Code::InvalidAccount),
    ("INVALID_LICENSES", 2048, &Code::InvalidLicense),
    ("ACCOUNTING_POLICY", 2050, &Code::AccountingPolicy),
    ("INVALID_TIME_LIMIT", 2051, &Code::InvalidTimeLimit),
    ("RESERVATION_ACCESS", 2052, &Code::ReservationAccessDenied),
    ("RESERVATION_INVALID", 2053, &Code::InvalidReservation),
    ("INVALID_TIME_VALUE", 2054, &Code::InvalidTime),
    ("INVALID_WCKEY", 2057, &Code::InvalidWckey),
    ("MISSING_WORK_DIR", 2063, &"Job cannot be submitted without the current working directory specified."),
    ("INVALID_QOS", 2066, &Code::InvalidQos),
    ("NODE_NOT_AVAIL", 2068, &Code::NodeNotAvailable),
    ("INVALID_CPU_COUNT", 2069, &Code::InvalidCpuCount),
    ("PARTITION_NOT_AVAIL", 2070, &Code::PartitionNotAvailable),
    ("INVALID_GRES", 2072, &Code::InvalidGres),
    ("JOB_NOT_PENDING", 2073, &Code::JobNotPending),
    ("CAN_NOT_START_IMMEDIATELY", 2078, &"Job can not start immediately"),
    ("INVALID_ARRAY", 2081, &Code::InvalidArray),
    ("PARTITION_DOWN", 2101, &"Partition in DOWN state"),
    ("SUBMISSIONS_DISABLED", 2105, &"System submissions disabled"),
    ("INVALID_TRES", 2115, &Code::InvalidReservedTres),
    ("INVALID_GRES_TYPE", 2119, &"Invalid GRES specification (with and without type identification)"),
    ("UNSUPPORTED_GRES", 2122, &"Requested GRES option unsupported by configured SelectType plugin"),
    ("INVALID_NICE", 2123, &Code::InvalidNice),
    ("INVALID_TIME_MIN_LIMIT", 2124, &Code::InvalidTimeMin),
    ("INVALID_PREFER", 2133, &"Invalid preferred feature specification"),
    ("INSUFFICIENT_GRES", 2134, &"Insufficient GRES available in allocation"),
    ("INVALID_ASSOC", 2167, &"Invalid or unknown association"),
    ("MISSING_TIME_LIMIT", MISSING_TIME_LIMIT, &"Time limit specification required, but not provided"),
];

pub const MAIL: [(&str, i64, MailEvent); 11] = [
    ("MAIL_JOB_BEGIN", 1, MailEvent::Begin),
    ("MAIL_JOB_END", 2, MailEvent::End),
    ("MAIL_JOB_FAIL", 4, MailEvent::Fail),
    ("MAIL_JOB_REQUEUE", 8, MailEvent::Requeue),
    ("MAIL_JOB_TIME100", 16, MailEvent::TimeLimit),
    ("MAIL_JOB_TIME90", 32, MailEvent::TimeLimit90),
    ("MAIL_JOB_TIME80", 64, MailEvent::TimeLimit80),
    ("MAIL_JOB_TIME50", 128, MailEvent::TimeLimit50),
    ("MAIL_JOB_STAGE_OUT", 256, MailEvent::StageOut),
    ("MAIL_ARRAY_TASKS", 512, MailEvent::ArrayTasks),
    ("MAIL_INVALID_DEPEND", 1024, MailEvent::InvalidDependency),
];

pub const KILL_INV_DEP: i64 = 1;
pub const NO_KILL_INV_DEP: i64 = 2;
pub const SPREAD_JOB: i64 = 256;
pub const USE_MIN_NODES: i64 = 512;
pub const SHARED_FORCE: i64 = 0x8000;

const NUMBERS: &[(&str, i64)] = &[
    ("SUCCESS", 0),
    ("SLURM_SUCCESS", 0),
    ("ERROR", -1),
    ("SLURM_ERROR", -1),
    ("FAILURE", -1),
    ("NO_VAL", NO_VAL),
    ("NO_VAL16", NO_VAL16),
    ("NO_VAL8", 0xfe),
    ("INFINITE", INFINITE),
    ("NICE_OFFSET", NICE_OFFSET),
    ("JOB_SHARED_NONE", 0),
    ("JOB_SHARED_OK", 1),
    ("JOB_SHARED_USER", 2),
    ("JOB_SHARED_MCS", 3),
    ("SHARED_FORCE", SHARED_FORCE),
    ("KILL_INV_DEP", KILL_INV_DEP),
    ("NO_KILL_INV_DEP", NO_KILL_INV_DEP),
    ("GRES_ENFORCE_BIND", 16),
    ("GRES_DISABLE_BIND", 1 << 19),
    ("SPREAD_JOB", SPREAD_JOB),
    ("USE_MIN_NODES", USE_MIN_NODES),
];

pub fn all() -> Value {
    let errors = ERRORS.iter().map(|(name, number, _)| (format!("ESLURM_{name}"), Value::Whole(*number)));
    let numbers = NUMBERS.iter().copied().chain(MAIL.map(|(name, bit, _)| (name, bit)));
    let wide = [("NO_VAL64", NO_VAL64), ("INFINITE64", NO_VAL64), ("MEM_PER_CPU", MEM_PER_CPU)];
    let others = numbers.map(|(name, number)| (name, Value::Whole(number)));
    let others = others.chain(wide.map(|(name, number)| (name, Value::Real(number))));
    value::table(errors.chain(others.map(|(name, number)| (name.into(), number))))
}

pub fn refusal(code: i64, detail: &str) -> Refusal {
    let wording = match ERRORS.iter().find(|(_, number, _)| *number == code) {
        Some((.., words)) => words.to_string(),
        None if code == -1 => Code::SiteRule.to_string(),
        None if (1..=133).contains(&code) => nix::errno::Errno::from_raw(code as i32).desc().into(),
        None => format!("Unknown error {code}"),
    };
    Refusal { wording: Some(wording), ..Code::SiteRule.because(detail) }
}
