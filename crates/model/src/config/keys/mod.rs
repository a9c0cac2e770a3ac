//! What becomes of each key: it is honoured, not needed here, or unsupported.

pub mod cgroup;
pub mod cluster;
pub mod gres;
pub mod node;
mod options;
pub mod partition;
mod policy;
mod priority;
mod site;

use super::value::{self, Parsed};
use super::{Severity, Verdict};

const REMOVED: &str = "Slurm has dropped it";
const X11: &str = "X11 is not forwarded";
const BINDING: &str = "only --cpu-bind and TaskPluginParam say how tasks are bound";
const POWER: &str = "nodes are not powered up, powered down or rebooted";
const TIME_SLICES: &str = "jobs would not take turns";

/// Keys that share a rule, and the `T` that the rule writes to.
pub struct Key<T: 'static> {
    /// Separated by spaces. `*` stands for every name that no other row has.
    names: &'static str,
    rule: Rule<T>,
    /// Values that turn the feature off, and so ask for nothing.
    harmless: &'static str,
}

enum Rule<T: 'static> {
    Honoured(fn(&mut T, &str) -> Parsed<()>),
    NotNeeded(&'static str),
    Unsupported(Severity, &'static str),
    Mistake(Severity, &'static str),
    /// The value is a list of options, each with a rule of its own.
    Options(&'static [Key<T>]),
}

const fn key<T>(names: &'static str, rule: Rule<T>) -> Key<T> {
    Key { names, rule, harmless: "" }
}

/// `honoured!("KillWait", |config, text| config.kill_wait = seconds(text)?)`: the body may use `?`.
macro_rules! honoured {
    ($names:expr, |$target:pat_param, $text:pat_param| $body:expr) => {
        $crate::config::keys::key(
            $names,
            $crate::config::keys::Rule::Honoured(|$target, $text| {
                $body;
                Ok(())
            }),
        )
    };
}
use honoured;

/// Asks for what sluice does in any case.
const fn always<T>(names: &'static str) -> Key<T> {
    key(names, Rule::Honoured(|_, _| Ok(())))
}

const fn not_needed<T>(names: &'static str, why: &'static str) -> Key<T> {
    key(names, Rule::NotNeeded(why))
}

/// Unsupported, but jobs still get what they and the administrator asked for.
const fn warned<T>(names: &'static str, effect: &'static str) -> Key<T> {
    key(names, Rule::Unsupported(Severity::Warning, effect))
}

/// Unsupported, and resources, limits or isolation would change without it.
const fn refused<T>(names: &'static str, effect: &'static str) -> Key<T> {
    key(names, Rule::Unsupported(Severity::Error, effect))
}

const fn options<T>(names: &'static str, table: &'static [Key<T>]) -> Key<T> {
    key(names, Rule::Options(table))
}

/// Ends a table of options in which Slurm, too, passes over those that it does not know.
const fn others_ignored<T>() -> Key<T> {
    key("*", Rule::Mistake(Severity::Warning, "Slurm 24.11 has no such option, so it has no effect"))
}

impl<T> Key<T> {
    const fn unless(mut self, harmless: &'static str) -> Self {
        self.harmless = harmless;
        self
    }
}

fn names<T>(table: &'static [Key<T>]) -> impl Iterator<Item = (&'static str, &'static Key<T>)> {
    table.iter().flat_map(|key| key.names.split_whitespace().map(move |name| (name, key)))
}

/// Applies `name=text` to `target`, and says what became of it, or of each option in it.
pub fn apply<T>(table: &'static [Key<T>], target: &mut T, name: &str, text: &str) -> Vec<(String, Verdict)> {
    let Some((known, key)) = names(table).find(|(known, _)| known.eq_ignore_ascii_case(name) || *known == "*") else {
        return vec![(name.into(), unknown(table, name))];
    };
    let name = if known == "*" { name } else { known };
    let with_value = || if text.is_empty() { name.into() } else { format!("{name}={text}") };
    vec![match key.rule {
        _ if value::is_one_of(text, key.harmless) => (name.into(), Verdict::NotNeeded("the value asks for nothing")),
        Rule::Honoured(set) => match set(target, text) {
            Ok(()) => (name.into(), Verdict::Honoured),
            Err(expected) => (with_value(), Verdict::error(expected)),
        },
        Rule::NotNeeded(why) => (name.into(), Verdict::NotNeeded(why)),
        Rule::Unsupported(severity, effect) => (with_value(), Verdict::Unsupported(severity, effect.into())),
        Rule::Mistake(severity, what) => (with_value(), Verdict::Mistake(severity, what.into())),
        Rule::Options(table) => {
            let options = value::items(text).map(|option| option.split_once('=').unwrap_or((option, "")));
            let verdicts = options.flat_map(|(option, text)| apply(table, target, option, text));
            return verdicts.map(|(option, verdict)| (format!("{name}={option}"), verdict)).collect();
        }
    }]
}

fn unknown<T>(table: &'static [Key<T>], name: &str) -> Verdict {
    let typed = name.to_ascii_lowercase();
    let plausible = names(table).filter(|(known, _)| known.len().abs_diff(typed.len()) <= 2);
    let distances = plausible.map(|(known, _)| (strsim::osa_distance(&typed, &known.to_ascii_lowercase()), known));
    match distances.min() {
        Some((..=2, known)) => Verdict::error(format!("not known here; did you mean {known}?")),
        _ => Verdict::error("not known here"),
    }
}
