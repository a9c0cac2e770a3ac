//! `create` and `update PartitionName=...`. The keys are spelled out here, and applied by the controller
//! as if they stood in `slurm.conf`.

use sluice_model::{Change, KeyValue, ListEdit, TimeLimit};

use super::word::{self, Assignment, Keyword};
use super::{Outcome, Session, UPDATE_ERROR};
use crate::failure::{Failure, Message};

/// What a key's value has to be.
#[derive(Clone, Copy)]
enum Value {
    Name,
    Text,
    Nodes,
    Switch,
    Time,
    Number,
    NodeCount,
    State,
    OverSubscribe,
    JobDefaults,
}

const KEYS: &[Keyword<Value>] = &[
    ("PartitionName", 2, Value::Name),
    ("AllocNodes", 6, Value::Text),
    ("AllowAccounts", 6, Value::Text),
    ("AllowGroups", 6, Value::Text),
    ("AllowQos", 6, Value::Text),
    ("Alternate", 3, Value::Text),
    ("CpuBind", 7, Value::Text),
    ("Default", 7, Value::Switch),
    ("DefaultTime", 8, Value::Time),
    ("DefMemPerCPU", 10, Value::Number),
    ("DefMemPerNode", 10, Value::Number),
    ("DenyAccounts", 5, Value::Text),
    ("DenyQos", 5, Value::Text),
    ("DisableRootJobs", 1, Value::Switch),
    ("ExclusiveUser", 1, Value::Switch),
    ("ExclusiveTopo", 10, Value::Switch),
    ("GraceTime", 5, Value::Number),
    ("Hidden", 1, Value::Switch),
    ("JobDefaults", 3, Value::JobDefaults),
    ("LLN", 1, Value::Switch),
    ("MaxCPUsPerNode", 4, Value::Number),
    ("MaxCPUsPerSocket", 11, Value::Number),
    ("MaxMemPerCPU", 10, Value::Number),
    ("MaxMemPerNode", 10, Value::Number),
    ("MaxNodes", 4, Value::NodeCount),
    ("MaxTime", 4, Value::Time),
    ("MinNodes", 2, Value::NodeCount),
    ("Nodes", 1, Value::Nodes),
    ("OverSubscribe", 5, Value::OverSubscribe),
    ("OverTimeLimit", 5, Value::Number),
    ("PowerDownOnIdle", 3, Value::Switch),
    ("PreemptMode", 3, Value::Text),
    ("Priority", 3, Value::Number),
    ("PriorityJobFactor", 9, Value::Number),
    ("PriorityTier", 9, Value::Number),
    ("QOS", 1, Value::Text),
    ("ReqResv", 3, Value::Switch),
    ("RootOnly", 3, Value::Switch),
    ("Shared", 2, Value::OverSubscribe),
    ("State", 2, Value::State),
    ("TRESBillingWeights", 1, Value::Text),
];

const STATES: &[Keyword<()>] = &[("UP", 1, ()), ("DOWN", 2, ()), ("DRAIN", 2, ()), ("INACTIVE", 1, ())];
const SHARING: &[Keyword<()>] = &[("NO", 1, ()), ("EXCLUSIVE", 1, ()), ("YES", 1, ()), ("FORCE", 1, ())];

pub fn create(session: &mut Session, args: &[&str]) -> Outcome {
    let (name, mut settings) = parse(args)?;
    if name.eq_ignore_ascii_case("DEFAULT") {
        return Err(Failure::error("PartitionName cannot be \"DEFAULT\"."));
    }
    // Unlike one from the file, it starts with a least node count.
    settings.insert(0, setting("MinNodes", "1"));
    session.configure("Error creating the partition", Change::CreatePartition { name, settings })
}

pub fn update(session: &mut Session, args: &[&str]) -> Outcome {
    let (name, settings) = parse(args)?;
    if settings.is_empty() {
        return Err(Failure::error("No changes specified"));
    }
    session.configure(UPDATE_ERROR, Change::UpdatePartition { name, settings })
}

fn parse(args: &[&str]) -> Result<(String, Vec<KeyValue>), Failure> {
    let (mut partition, mut settings) = (String::new(), Vec::new());
    for arg in args {
        let given = Assignment::require(arg)?;
        let (name, kind) = word::look_up(KEYS, given.key).ok_or_else(|| {
            Failure::error(format_args!("Update of this parameter is not supported: {arg}"))
                .then(Message::Plain(String::new()))
                .then_error("Request aborted")
        })?;
        if !matches!(kind, Value::Nodes) {
            given.require_plain(name)?;
        }
        match kind {
            Value::Name => partition = given.value.into(),
            Value::Nodes => settings.extend(given.node_edits().into_iter().map(node_edit)),
            Value::JobDefaults => settings.extend(job_defaults(given.value)?),
            _ => settings.push(setting(name, &spelled_out(name, kind, given)?)),
        }
    }
    Ok((partition, settings))
}

fn spelled_out(name: &str, kind: Value, given: Assignment) -> Result<String, Failure> {
    let Assignment { word, value, .. } = given;
    let not_among = |name: &str, choices: &str| {
        Failure::error(format_args!("Invalid input: {word}"))
            .then_error(format_args!("Acceptable {name} values are {choices}"))
    };
    let is_unlimited = ["UNLIMITED", "INFINITE"].iter().any(|word| word.eq_ignore_ascii_case(value));
    match kind {
        Value::Switch => match word::yes_or_no(value) {
            Some(yes) => Ok(if yes { "YES" } else { "NO" }.into()),
            None => Err(not_among(name, "YES and NO")),
        },
        Value::State => match word::look_up(STATES, value) {
            Some((state, ())) => Ok(state.into()),
            None => Err(not_among(name, "UP, DOWN, DRAIN and INACTIVE")),
        },
        Value::OverSubscribe => {
            let (mode, count) = value.split_at(value.find(':').unwrap_or(value.len()));
            let known = word::look_up(SHARING, mode).map(|(mode, ())| format!("{mode}{count}"));
            known.ok_or_else(|| not_among("OverSubscribe", "NO, EXCLUSIVE, YES:#, and FORCE:#"))
        }
        Value::Time if value.parse::<TimeLimit>().is_err() => Err(Failure::error(format_args!("Invalid input {word}"))),
        Value::Number if !is_unlimited && value.parse::<u64>().is_err() => Err(word::invalid_value(name, value)),
        Value::NodeCount if !is_unlimited => {
            word::node_count(value).map(|count| count.to_string()).map_err(|failure| match name {
                "MaxNodes" => Failure::error(format_args!("Invalid numeric value \"{value}\" for {name}.")),
                _ => failure,
            })
        }
        Value::Text if name == "Alternate" && value.eq_ignore_ascii_case("NONE") => Ok(String::new()),
        _ => Ok(value.into()),
    }
}

fn node_edit((edit, list): (ListEdit, &str)) -> KeyValue {
    match edit {
        ListEdit::Set => setting("Nodes", list),
        ListEdit::Add => setting("Nodes+", list),
        ListEdit::Remove => setting("Nodes-", list),
    }
}

/// The list replaces both defaults.
fn job_defaults(list: &str) -> Result<[KeyValue; 2], Failure> {
    let mut defaults = [setting("DefCpuPerGPU", "0"), setting("DefMemPerGPU", "0")];
    for item in word::comma_list(list) {
        let invalid = || word::invalid_value("JobDefaults", list);
        let (key, value) = item.split_once('=').ok_or_else(invalid)?;
        defaults.iter_mut().find(|known| known.key.eq_ignore_ascii_case(key)).ok_or_else(invalid)?.value = value.into();
    }
    Ok(defaults)
}

fn setting(key: &str, value: &str) -> KeyValue {
    KeyValue { key: key.into(), value: value.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_can_be_reached() {
        assert_eq!(word::shadowed(KEYS), [""; 0]);
    }

    #[test]
    fn keys_and_values_are_spelled_out() {
        let parsed = parse(&["part=p", "st=dr", "h=y", "overs=f:2", "n=+a,-b", "maxn=1k"]);
        let expected = [
            ("State", "DRAIN"),
            ("Hidden", "YES"),
            ("OverSubscribe", "FORCE:2"),
            ("Nodes+", "a"),
            ("Nodes-", "b"),
            ("MaxNodes", "1024"),
        ];
        assert_eq!(parsed, Ok(("p".into(), expected.map(|(key, value)| setting(key, value)).into())));
    }
}
