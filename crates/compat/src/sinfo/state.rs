//! A node's state as `sinfo` words, orders, counts and filters it.

use itertools::Itertools;
use sluice_model::NodeFlag::{self, Completing, Drain, Fail, InvalidRegistration, Maintenance, NotResponding};
use sluice_model::NodeFlag::{Planned, Reserved};
use sluice_model::NodeState::{Allocated, Down, Future, Idle, Mixed, Unknown};
use sluice_model::NodeView;

use crate::failure::Failure;

fn has(node: &NodeView, flag: NodeFlag) -> bool {
    node.flags.contains(&flag)
}

fn has_jobs(node: &NodeView) -> bool {
    matches!(node.state, Allocated | Mixed)
}

pub fn is_busy(node: &NodeView) -> bool {
    has_jobs(node) || has(node, Completing)
}

pub fn is_out_of_service(node: &NodeView) -> bool {
    node.state == Down || has(node, Drain)
}

pub fn is_dead(node: &NodeView) -> bool {
    has(node, NotResponding)
}

pub struct Wording {
    pub long: &'static str,
    pub short: &'static str,
    pub suffix: &'static str,
}

pub fn wording(node: &NodeView) -> Wording {
    let has = |flag| has(node, flag);
    let dead = if has(NotResponding) { "*" } else { "" };
    let mark = if has(Maintenance) { "$" } else { dead };
    let mark_or = |flag, suffix| if mark.is_empty() && has(flag) { suffix } else { mark };
    let (long, short, suffix) = match node.state {
        _ if has(InvalidRegistration) => ("inval", "inval", ""),
        Idle | Unknown | Future if has(Maintenance) && !has(Drain) => ("maint", "maint", dead),
        _ if has(Drain) && is_busy(node) => ("draining", "drng", mark),
        _ if has(Drain) => ("drained", "drain", mark),
        state if has(Fail) && (state == Allocated || has(Completing)) => ("failing", "failg", dead),
        _ if has(Fail) => ("fail", "fail", dead),
        Down => ("down", "down", mark),
        Allocated => ("allocated", "alloc", mark_or(Completing, "+")),
        _ if has(Completing) => ("completing", "comp", mark),
        Idle | Unknown if has(Reserved) && mark.is_empty() => ("reserved", "resv", ""),
        Idle if has(Planned) && mark.is_empty() => ("planned", "plnd", ""),
        Idle => ("idle", "idle", mark),
        Mixed => ("mixed", "mix", mark_or(Planned, "-")),
        Future => ("future", "futr", mark),
        Unknown => ("unknown", "unk", mark),
    };
    Wording { long, short, suffix }
}

/// What `-S t` compares: each flag outweighs those before it, and all of them the state itself.
pub fn rank(node: &NodeView) -> u32 {
    let flags = [Reserved, Drain, Completing, NotResponding, Fail, Maintenance, Planned, InvalidRegistration];
    let weights = flags.iter().zip(3..).filter(|(flag, _)| has(node, **flag)).map(|(_, place)| 1 << place);
    weights.sum::<u32>() + node.state as u32
}

type Test = fn(&NodeView) -> bool;

/// What `-t` takes: a name, or a short name, or the beginning of either. The first that fits counts.
#[rustfmt::skip]
const STATES: [(&str, &str, Test); 24] = [
    ("unknown", "unk", |node| node.state == Unknown),
    ("down", "down", |node| node.state == Down),
    ("idle", "idle", |node| node.state == Idle),
    ("allocated", "alloc", |node| node.state == Allocated || node.state == Mixed && node.allocated.cpus > 0),
    ("?", "?", |_| false),
    ("mixed", "mix", |node| node.state == Mixed),
    ("future", "futr", |node| node.state == Future),
    ("drain", "drain", |node| has(node, Drain)),
    ("drained", "drain", |node| has(node, Drain) && !has_jobs(node)),
    ("draining", "drng", |node| has(node, Drain) && has_jobs(node)),
    ("no_respond", "no_respond", is_dead),
    ("reserved", "resv", |node| has(node, Reserved)),
    ("planned", "plnd", |node| has(node, Planned)),
    ("blocked", "block", |_| false),
    ("cloud", "cloud", |_| false),
    ("completing", "comp", |node| has(node, Completing)),
    ("powering_down", "pow_dn", |_| false),
    ("powered_down", "pow_dn", |_| false),
    ("power_down", "pow_dn", |_| false),
    ("powering_up", "pow_up", |_| false),
    ("fail", "fail", |node| has(node, Fail)),
    ("maint", "maint", |node| has(node, Maintenance)),
    ("reboot", "boot", |_| false),
    ("reboot^", "boot^", |_| false),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    STATES.iter().map(|&(name, ..)| name)
}

#[derive(Debug)]
pub struct StateFilter {
    tests: Vec<Test>,
    needs_all: bool,
}

impl StateFilter {
    pub fn read(list: &str) -> Result<Self, Failure> {
        if list.eq_ignore_ascii_case("all") {
            return Ok(StateFilter { tests: Vec::new(), needs_all: true });
        }
        let test = |word: &str| {
            let typed = word.to_ascii_lowercase();
            let found = STATES.iter().find(|(long, short, _)| long.starts_with(&typed) || short.starts_with(&typed));
            found.map(|&(.., test)| test).ok_or_else(|| {
                Failure::error(format_args!("Bad state string: \"{word}\""))
                    .then_error(format_args!("valid states: {}", names().join(",")))
            })
        };
        let tests = list.split([',', '&']).filter(|word| !word.is_empty()).map(test).try_collect()?;
        Ok(StateFilter { tests, needs_all: list.contains('&') })
    }

    pub fn admits(&self, node: &NodeView) -> bool {
        let mut results = self.tests.iter().map(|test| test(node));
        if self.needs_all { results.all(|passed| passed) } else { results.any(|passed| passed) }
    }
}
