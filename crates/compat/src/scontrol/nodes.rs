//! `update NodeName=...`.

use sluice_model::text::hostlist;
use sluice_model::{Change, NodeChange, NodeCommand, RefusalCode};

use super::word::{self, Assignment, Keyword, comma_list};
use super::{Outcome, Session, UPDATE_ERROR, unsupported};
use crate::failure::{Failure, Message};

#[derive(Clone, Copy)]
enum Key {
    Name,
    Text(fn(&str) -> NodeChange),
    State,
    ResumeAfter,
    Weight,
    Unsupported(&'static str),
}

const FROM_THE_FILES: Key = Key::Unsupported("edit the configuration and run scontrol reconfigure");
const NO_CLOUD: Key = Key::Unsupported("there are no cloud nodes");

const KEYS: &[Keyword<Key>] = &[
    ("NodeName", 1, Key::Name),
    ("ActiveFeatures", 3, Key::Text(|text| NodeChange::ActiveFeatures { names: comma_list(text) })),
    ("AvailableFeatures", 3, Key::Text(|text| NodeChange::Features { names: comma_list(text) })),
    ("Features", 1, Key::Text(|text| NodeChange::Features { names: comma_list(text) })),
    ("Comment", 1, Key::Text(|text| NodeChange::Comment(text.into()))),
    ("Extra", 1, Key::Text(|text| NodeChange::Extra(text.into()))),
    ("Reason", 1, Key::Text(|text| NodeChange::Reason(unquoted(text).into()))),
    ("ResumeAfter", 4, Key::ResumeAfter),
    ("State", 1, Key::State),
    ("Weight", 1, Key::Weight),
    ("CpuBind", 7, Key::Unsupported("tasks are not bound one by one")),
    ("Gres", 1, FROM_THE_FILES),
    ("NodeAddr", 5, FROM_THE_FILES),
    ("NodeHostName", 5, FROM_THE_FILES),
    ("InstanceId", 9, NO_CLOUD),
    ("InstanceType", 9, NO_CLOUD),
];

#[derive(Clone, Copy)]
enum State {
    Command(NodeCommand),
    /// A node has it because of its jobs or its daemon.
    Derived,
    Unsupported,
}

const STATES: &[Keyword<State>] = &[
    ("DOWN", 3, State::Command(NodeCommand::Down)),
    ("DRAIN", 3, State::Command(NodeCommand::Drain)),
    ("FAIL", 3, State::Command(NodeCommand::Fail)),
    ("FUTURE", 3, State::Command(NodeCommand::Future)),
    ("IDLE", 3, State::Command(NodeCommand::Idle)),
    ("RESUME", 3, State::Command(NodeCommand::Resume)),
    ("UNDRAIN", 3, State::Command(NodeCommand::Undrain)),
    ("ALLOCATED", 3, State::Derived),
    ("ERROR", 3, State::Derived),
    ("MIXED", 3, State::Derived),
    ("UNKNOWN", 3, State::Derived),
    ("CANCEL_REBOOT", 3, State::Unsupported),
    ("NoResp", 3, State::Unsupported),
    ("POWER_DOWN", 7, State::Unsupported),
    ("POWER_DOWN_ASAP", 12, State::Unsupported),
    ("POWER_DOWN_FORCE", 12, State::Unsupported),
    ("POWER_UP", 7, State::Unsupported),
];

pub fn update(session: &mut Session, args: &[&str]) -> Outcome {
    let (list, changes) = parse(args)?;
    let names = match list.eq_ignore_ascii_case("ALL") {
        true => super::show::cluster(session, UPDATE_ERROR)?.nodes.into_iter().map(|node| node.config.name).collect(),
        false => hostlist::expand(list).map_err(|error| refused(RefusalCode::InvalidNodeName).note(error))?,
    };
    if names.is_empty() {
        return Err(refused(RefusalCode::InvalidNodeName));
    }
    session.change(UPDATE_ERROR, Change::Nodes { names, changes }).map(drop)
}

fn parse<'a>(args: &[&'a str]) -> Result<(&'a str, Vec<NodeChange>), Failure> {
    let (mut list, mut changes) = ("", Vec::new());
    for arg in args {
        let given = Assignment::require(arg)?;
        let (name, key) = word::look_up(KEYS, given.key).ok_or_else(|| word::unknown_key(arg))?;
        given.require_plain(name)?;
        let invalid = |_| Failure::error(format_args!("Invalid value {arg} for {name}"));
        match key {
            Key::Name => list = given.value,
            Key::Text(change) => changes.push(change(given.value)),
            Key::State => changes.push(NodeChange::State(state(given)?)),
            Key::ResumeAfter => changes.push(NodeChange::ResumeAfter(given.value.parse().map_err(invalid)?)),
            Key::Weight => changes.push(NodeChange::Weight(given.value.parse().map_err(invalid)?)),
            Key::Unsupported(why) => return Err(unsupported(name, why)),
        }
    }
    check(&changes)?;
    Ok((list, changes))
}

fn check(changes: &[NodeChange]) -> Outcome {
    let sets = |command| changes.contains(&NodeChange::State(command));
    let stops = sets(NodeCommand::Down) || sets(NodeCommand::Drain);
    let has_reason = changes.iter().any(|change| matches!(change, NodeChange::Reason(text) if !text.is_empty()));
    if (stops || sets(NodeCommand::Fail)) && !has_reason {
        Err(Failure::plain("You must specify a reason when DOWNING or DRAINING a node. Request denied"))
    } else if !stops && changes.iter().any(|change| matches!(change, NodeChange::ResumeAfter(_))) {
        Err(Failure::plain("You can only specify a resume time when DOWNING or DRAINING a node. Request denied"))
    } else if changes.is_empty() {
        Err(Failure::plain("No changes specified"))
    } else {
        Ok(())
    }
}

fn state(given: Assignment) -> Result<NodeCommand, Failure> {
    match word::look_up(STATES, given.value) {
        Some((_, State::Command(command))) => Ok(command),
        Some((name, State::Derived)) => {
            Err(refused(RefusalCode::InvalidNodeState).note(format_args!("a node becomes {name} by itself")))
        }
        Some((name, State::Unsupported)) => {
            Err(unsupported(format_args!("State={name}"), "use DOWN, DRAIN, FAIL, FUTURE, IDLE, RESUME or UNDRAIN"))
        }
        None => Err(Failure::plain(format_args!("Invalid input: {}", given.word)).then(Message::Plain(
            "Request aborted\n\
             Valid states are: NoResp DRAIN FAIL FUTURE RESUME POWER_DOWN POWER_UP UNDRAIN\n\
             Not all states are valid given a node's prior state"
                .into(),
        ))),
    }
}

fn refused(code: RefusalCode) -> Failure {
    Failure::plain(format_args!("{UPDATE_ERROR}: {code}"))
}

fn unquoted(text: &str) -> &str {
    let text = text.strip_prefix('"').unwrap_or(text);
    text.strip_suffix('"').unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_and_state_can_be_reached() {
        assert_eq!([word::shadowed(KEYS), word::shadowed(STATES)].concat(), [""; 0]);
    }

    #[test]
    fn a_reason_loses_its_quotes() {
        let changes = vec![NodeChange::State(NodeCommand::Drain), NodeChange::Reason("a b".into())];
        assert_eq!(parse(&["s=Dra", "node=n1", "r=\"a b\""]), Ok(("n1", changes)));
    }
}
