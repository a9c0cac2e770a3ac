//! `--verbose`: the options in force.

use sluice_model::text::{date, duration, memory};
use std::collections::BTreeMap;

use super::choices::Choices;
use super::draft::Draft;
use super::table::{Command, GresKey, Key, Label, Place, Queue, Script, Shape};
use super::values;
use crate::{console::Console, options::Given};

const RULE: &str = "-------------------- --------------------";

pub fn list(draft: &Draft, choices: &Choices, console: &mut Console) {
    let in_force: BTreeMap<_, _> = choices.iter().map(|given| (given.name.trim_start_matches('-'), given)).collect();
    console.info("defined options");
    console.info(RULE);
    for (name, given) in in_force {
        let typed = || given.value.as_ref().map_or_else(|| "set".into(), ToString::to_string);
        console.info(format_args!("{name:<20}: {}", understood(draft, choices, given).unwrap_or_else(typed)));
    }
    console.info(RULE);
    console.info("end of defined options");
}

/// The value in its usual form, for the options that have one.
fn understood(draft: &Draft, choices: &Choices, given: &Given<Key>) -> Option<String> {
    let request = &draft.submission.request;
    match given.key {
        Key::Shape(Shape::Mem | Shape::MemPerCpu | Shape::MemPerGpu | Shape::Tmp) => {
            Some(memory::write(values::size(given).ok()?).trim_end_matches('M').into())
        }
        Key::Queue(Queue::Time | Queue::TimeMin) => values::time_limit(given).ok().map(duration::long_limit),
        Key::Queue(Queue::Begin | Queue::Deadline) => values::moment(given).ok().map(date::write),
        Key::Queue(Queue::Nice) => Some(request.nice.to_string()),
        Key::Queue(Queue::Requeue | Queue::NoRequeue) | Key::Place(Place::Exclusive) if given.value.is_none() => {
            Some(given.name.trim_start_matches('-').into())
        }
        Key::Gres(GresKey::Gres) => request.write_gres(&draft.resources.gres_per_node),
        Key::Label(Label::MailType) => Some(values::write_mail_events(&request.mail)),
        Key::Script(Script::OpenMode) => given.word().to_ascii_lowercase().chars().next().map(Into::into),
        Key::Command(Command::Verbose) if given.value.is_none() => {
            Some(choices.iter().filter(|other| other.key == given.key).count().to_string())
        }
        _ => None,
    }
}
