//! The tables of commands, and of what each works on.

use std::io::Write;

use super::options::{Key, TABLE};
use super::show::{Listing, listings};
use super::{Outcome, Session, add, coordinator, delete, file, modify, unsupported};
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
    Show(&'static Listing),
    Set(Key),
    /// The next word chooses. With the complaint for one that does not.
    Choose(&'static [Keyword<Action>], &'static str),
    Unsupported(&'static str),
}

const ADD: Action = Action::Choose(
    &[
        ("Accounts", 1, Action::Write(add::accounts)),
        ("Acct", 4, Action::Write(add::accounts)),
        ("Clusters", 2, Action::Write(add::cluster)),
        ("Coordinators", 2, Action::Write(coordinator::add)),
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

const DELETE: Action = Action::Choose(
    &[
        ("Accounts", 1, Action::Write(delete::accounts)),
        ("Acct", 4, Action::Write(delete::accounts)),
        ("Clusters", 2, Action::Unsupported("load with clean starts afresh")),
        ("Coordinators", 2, Action::Write(coordinator::delete)),
        ("Federation", 1, NO_FEDERATION),
        ("QOS", 1, Action::Write(delete::qos)),
        ("Resource", 1, NO_RESOURCES),
        ("Users", 1, Action::Write(delete::users)),
    ],
    "No valid entity in delete command\nInput line must include \"Account\", \"Cluster\", \"Coordinator\", \
     \"Federation\", \"QOS\", \"Resource\", or \"User\"",
);

const SHOW: Action = Action::Choose(
    &[
        ("Accounts", 2, Action::Show(&listings::ACCOUNTS)),
        ("Acct", 4, Action::Show(&listings::ACCOUNTS)),
        ("Associations", 2, Action::Show(&listings::ASSOCIATIONS)),
        ("Clusters", 2, Action::Show(&listings::CLUSTERS)),
        ("Configuration", 2, Action::Unsupported("scontrol show config has all the settings")),
        ("Events", 1, Action::Unsupported("no history of nodes is kept; sinfo -R lists those that are out now")),
        ("Federation", 1, NO_FEDERATION),
        ("Instances", 1, Action::Unsupported("sluice does not start nodes in a cloud")),
        ("Problems", 1, Action::Show(&listings::PROBLEMS)),
        ("QOS", 1, Action::Show(&listings::QOS)),
        ("Reservations", 4, Action::Unsupported("past ones are not kept; try scontrol show reservation")),
        ("Resource", 4, NO_RESOURCES),
        ("RunawayJobs", 2, Action::Read(runaway_jobs)),
        ("Stats", 1, NO_DAEMON),
        ("Transactions", 3, Action::Unsupported("no log of changes is kept")),
        ("TRES", 2, Action::Show(&listings::TRES)),
        ("Txn", 2, Action::Unsupported("no log of changes is kept")),
        ("Users", 1, Action::Show(&listings::USERS)),
        ("WCKeys", 1, Action::Show(&listings::WCKEYS)),
    ],
    "No valid entity in list command\nInput line must include \"Account\", \"Association\", \"Cluster\", \
     \"Configuration\",\n\"Event\", \"Federation\", \"Problem\", \"QOS\", \"Resource\", \"Reservation\",\n\
     \"RunAwayJobs\", \"Stats\", \"Transaction\", \"TRES\", \"User\", or \"WCKey\"",
);

const COMMANDS: &[Keyword<Action>] = &[
    ("add", 3, ADD),
    ("archive", 3, Action::Unsupported("nothing is archived; `sluice store purge` removes old jobs")),
    ("associations", 3, Action::Set(Key::Associations)),
    ("clear", 3, NO_DAEMON),
    ("create", 3, ADD),
    ("delete", 3, DELETE),
    ("dump", 3, Action::Read(file::dump::run)),
    ("exit", 1, Action::Read(leave)),
    ("help", 2, Action::Read(|session, _| Ok(session.console.write_all(TABLE.help().as_bytes())?))),
    ("list", 3, SHOW),
    ("load", 2, Action::Write(file::load::run)),
    ("modify", 1, MODIFY),
    ("ping", 1, Action::Read(ping)),
    ("quiet", 4, Action::Set(Key::Quiet)),
    ("quit", 1, Action::Read(leave)),
    ("readonly", 4, Action::Set(Key::ReadOnly)),
    ("reconfigure", 4, NO_DAEMON),
    ("remove", 3, DELETE),
    ("rollup", 2, NO_DAEMON),
    ("show", 3, SHOW),
    ("shutdown", 4, NO_DAEMON),
    ("update", 1, MODIFY),
    ("verbose", 4, Action::Set(Key::Verbose)),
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
        Action::Show(listing) => listing.show(session, args),
        Action::Set(key) => {
            session.set(key);
            Ok(())
        }
        Action::Choose(choices, complaint) => {
            let chosen = args.first().and_then(|typed| look_up(choices, typed));
            let (entity, action) = chosen.ok_or_else(|| Failure::plain(complaint))?;
            perform(session, &format!("{name} {entity}"), action, &args[1..])
        }
        Action::Unsupported(why) => Err(unsupported(name, why)),
    }
}

fn leave(session: &mut Session, _: &[&str]) -> Outcome {
    session.leaving = true;
    Ok(())
}

/// The controller stands where Slurm has its accounting daemon.
fn ping(session: &mut Session, _: &[&str]) -> Outcome {
    let host = session.client.ping()?.host;
    Ok(writeln!(session.console, "slurmdbd(primary) at {host} is UP")?)
}

/// The queue and the history are the same records, so they cannot disagree.
fn runaway_jobs(session: &mut Session, _: &[&str]) -> Outcome {
    let cluster = session.client.ping()?.cluster;
    Ok(writeln!(session.console, "Runaway Jobs: No runaway jobs found on cluster {cluster}")?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sacctmgr::{limits, show::fields};
    use crate::scontrol::word::shadowed;

    #[test]
    fn every_keyword_can_be_reached() {
        let mut hidden = [shadowed(COMMANDS), shadowed(limits::NAMES), shadowed(fields::FIELDS)].concat();
        for (.., action) in COMMANDS {
            if let Action::Choose(choices, _) = action {
                hidden.extend(shadowed(choices));
            }
        }
        assert_eq!(hidden, [""; 0]);
    }
}
