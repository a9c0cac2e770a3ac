//! The tables of commands, and of what each works on.

use std::io::Write;

use super::options::TABLE;
use super::{Outcome, Session, add, modify, unsupported};
use crate::scontrol::word::{Keyword, look_up};
use crate::{failure::Failure, options::VERSION_LINE};

pub const ONE_CLUSTER: &str = "a controller keeps the accounts of its own cluster alone";
const NO_DAEMON: Action = Action::Unsupported("there is no accounting daemon; the controller keeps the accounts");
const NO_FEDERATION: Action = Action::Unsupported(ONE_CLUSTER);
const NO_RESOURCES: Action = Action::Unsupported("list licences under Licenses in slurm.conf");

#[derive(Clone, Copy)]
enum Action {
    Read(fn(&mut Session, &[&str]) -> Outcome),
    Write(fn(&mut Session, &[&str]) -> Outcome),
    /// The next word chooses. With the complaint for one that does not.
    Choose(&'static [Keyword<Action>], &'static str),
    Unsupported(&'static str),
}

const ADD: Action = Action::Choose(
    &[
        ("Accounts", 1, Action::Write(add::accounts)),
        ("Acct", 4, Action::Write(add::accounts)),
        ("Clusters", 2, Action::Write(add::cluster)),
        ("Federation", 1, NO_FEDERATION),
        ("QOS", 1, Action::Write(add::qos)),
        ("Resource", 1, NO_RESOURCES),
        ("Users", 1, Action::Write(add::users)),
    ],
    "No valid entity in add command\nInput line must include \"Account\", \"Cluster\", \"Coordinator\", \
     \"Federation\", \"QOS\", \"Resource\", or \"User\"",
);

const MODIFY: Action = Action::Choose(
    &[
        ("Accounts", 1, Action::Write(modify::accounts)),
        ("Acct", 4, Action::Write(modify::accounts)),
        ("Clusters", 1, Action::Write(modify::cluster)),
        ("Federation", 1, NO_FEDERATION),
        ("Job", 1, Action::Unsupported("the record of a job that has ended stays as it is")),
        ("QOSs", 1, Action::Write(modify::qos)),
        ("Resource", 1, NO_RESOURCES),
        ("Users", 1, Action::Write(modify::users)),
    ],
    "No valid entity in modify command\nInput line must include \"Account\", \"Cluster\", \"Federation\", \"Job\", \
     \"QOS\", \"Resource\" or \"User\"",
);

const COMMANDS: &[Keyword<Action>] = &[
    ("add", 3, ADD),
    ("archive", 3, Action::Unsupported("the history stays in the controller's state folder")),
    ("clear", 3, NO_DAEMON),
    ("create", 3, ADD),
    ("help", 2, Action::Read(|session, _| Ok(session.console.write_all(TABLE.help().as_bytes())?))),
    ("modify", 1, MODIFY),
    ("shutdown", 4, NO_DAEMON),
    ("update", 1, MODIFY),
    ("version", 4, Action::Read(|session, _| Ok(writeln!(session.console, "{VERSION_LINE}")?))),
];

pub fn execute(session: &mut Session, words: &[&str]) -> Outcome {
    let [typed, args @ ..] = words else { return Ok(()) };
    let unknown = || Failure::plain(format_args!("invalid keyword: {typed}")).note("sacctmgr help lists the commands");
    let (name, action) = look_up(COMMANDS, typed).ok_or_else(unknown)?;
    perform(session, name, action, args)
}

fn perform(session: &mut Session, name: &str, action: Action, args: &[&str]) -> Outcome {
    match action {
        Action::Write(_) if session.read_only => Err(Failure::plain("Can't run this command in readonly mode.")),
        Action::Read(run) | Action::Write(run) => run(session, args),
        Action::Choose(choices, complaint) => {
            let chosen = args.first().and_then(|typed| look_up(choices, typed));
            let (entity, action) = chosen.ok_or_else(|| Failure::plain(complaint))?;
            perform(session, &format!("{name} {entity}"), action, &args[1..])
        }
        Action::Unsupported(why) => Err(unsupported(name, why)),
    }
}
