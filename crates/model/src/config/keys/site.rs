//! The options of `PrivateData` and `JobSubmitPlugins`.

use super::cluster::Draft;
use super::{Key, REMOVED, always, honoured, not_needed, refused};
use crate::config::SubmitRule;

pub static PRIVATE: &[Key<Draft>] = &[
    always("none"),
    honoured!("accounts account", |d, _| d.config.private_data.accounts = true),
    honoured!("jobs job", |d, _| d.config.private_data.jobs = true),
    honoured!("nodes node", |d, _| d.config.private_data.nodes = true),
    honoured!("partitions partition", |d, _| d.config.private_data.partitions = true),
    honoured!("reservations reservation", |d, _| d.config.private_data.reservations = true),
    honoured!("usage", |d, _| d.config.private_data.usage = true),
    honoured!("users user", |d, _| d.config.private_data.users = true),
    not_needed("events event", "there is no list of events"),
    not_needed("cloud", REMOVED),
];

pub static SUBMIT: &[Key<Draft>] = &[
    honoured!("lua job_submit/lua", |d, _| d.config.submit_rules.push(SubmitRule::Lua)),
    honoured!("all_partitions job_submit/all_partitions", |d, _| d.config.submit_rules.push(SubmitRule::AllPartitions)),
    honoured!("require_timelimit job_submit/require_timelimit", |d, _| {
        d.config.submit_rules.push(SubmitRule::RequireTimeLimit)
    }),
    not_needed("logging job_submit/logging", "every submission is kept for sacct"),
    refused("*", "jobs would be accepted without its rules; write them in job_submit.lua"),
];
