//! The table of commands.

use std::io::Write;

use super::options::{Key, TABLE};
use super::word::{self, Keyword};
use super::{Outcome, Session, daemon, entity, jobs, show, unsupported};
use crate::{failure::Failure, options::VERSION_LINE};

const ANY: usize = usize::MAX;
const NO_POWER_CONTROL: Command = Command::Unsupported("sluice does not reboot nodes or switch them on and off");
const NO_LOG_CONTROL: Command = Command::Unsupported("the daemons' logging is set when they start");
const NO_NODE_QUERY: Command = Command::Unsupported("commands ask the controller alone; try squeue -w NODE");

#[derive(Clone, Copy)]
enum Command {
    /// With the fewest and the most arguments that it takes.
    Run(usize, usize, fn(&mut Session, &[&str]) -> Outcome),
    /// `create`, `delete` and `update`, which complain of too few arguments in other words.
    Edit(fn(&mut Session, &[&str]) -> Outcome),
    Set(Key),
    Unsupported(&'static str),
}

const COMMANDS: &[Keyword<Command>] = &[
    ("all", 2, Command::Set(Key::All)),
    ("cancel_reboot", 3, NO_POWER_CONTROL),
    ("cluster", 2, Command::Run(0, 1, |session, args| session.set(Key::Cluster, args.first().unwrap_or(&"")))),
    ("completing", 2, Command::Run(0, 0, jobs::completing)),
    ("create", 2, Command::Edit(entity::create)),
    ("details", 1, Command::Set(Key::Details)),
    ("delete", 3, Command::Edit(entity::delete)),
    ("errnumstr", 2, Command::Unsupported("sluice's errors have no numbers")),
    ("exit", 2, Command::Run(0, 0, leave)),
    ("fsdampeningfactor", 3, Command::Run(1, 1, daemon::dampen)),
    ("getaddrs", 8, Command::Unsupported("nodes connect to the controller, which keeps no addresses")),
    ("help", 2, Command::Run(0, 0, |session, _| Ok(session.console.write_all(TABLE.help().as_bytes())?))),
    ("hide", 2, Command::Set(Key::Hide)),
    ("hold", 4, Command::Run(1, ANY, jobs::hold)),
    ("holdu", 5, Command::Run(1, ANY, jobs::hold_for_owner)),
    ("listpids", 1, NO_NODE_QUERY),
    ("listjobs", 5, NO_NODE_QUERY),
    ("liststeps", 5, NO_NODE_QUERY),
    ("notify", 1, Command::Run(2, ANY, jobs::notify)),
    ("oneliner", 1, Command::Set(Key::OneLine)),
    ("pidinfo", 3, NO_NODE_QUERY),
    ("ping", 3, Command::Run(0, 0, daemon::ping)),
    ("power", 2, NO_POWER_CONTROL),
    ("quiet", 4, Command::Set(Key::Quiet)),
    ("quit", 4, Command::Run(0, 0, leave)),
    ("reboot_nodes", 3, NO_POWER_CONTROL),
    ("reconfigure", 3, Command::Run(0, 1, daemon::reconfigure)),
    ("release", 3, Command::Run(1, ANY, jobs::release)),
    ("requeue", 3, Command::Run(1, ANY, jobs::requeue)),
    ("requeuehold", 11, Command::Run(1, ANY, jobs::requeue_held)),
    ("resume", 3, Command::Run(1, ANY, jobs::resume)),
    ("schedloglevel", 3, NO_LOG_CONTROL),
    ("setdebug", 2, NO_LOG_CONTROL),
    ("setdebugflags", 9, NO_LOG_CONTROL),
    ("show", 3, Command::Run(1, 2, show::show)),
    ("shutdown", 8, Command::Run(0, 1, daemon::shut_down)),
    ("suspend", 2, Command::Run(1, ANY, jobs::suspend)),
    ("takeover", 8, Command::Unsupported("stop the controller that leads, and another takes over")),
    ("token", 3, Command::Unsupported("users are known by their processes, not by tokens")),
    ("top", 3, Command::Run(1, 1, jobs::top)),
    ("uhold", 5, Command::Run(1, ANY, jobs::hold_for_owner)),
    ("update", 1, Command::Edit(entity::update)),
    ("verbose", 4, Command::Set(Key::Verbose)),
    ("version", 4, Command::Run(0, 0, |session, _| Ok(writeln!(session.console, "{VERSION_LINE}")?))),
    ("wait_job", 2, Command::Run(1, 1, jobs::wait)),
    ("write", 5, Command::Run(1, 3, jobs::write_script)),
];

pub fn execute(session: &mut Session, words: &[&str]) -> Outcome {
    let [typed, args @ ..] = words else { return Ok(()) };
    let Some((name, command)) = word::look_up(COMMANDS, typed) else {
        return Err(Failure::plain(format_args!("invalid keyword: {typed}")).note("scontrol help lists the commands"));
    };
    let miscounted = |how| Err(Failure::plain(format_args!("too {how} arguments for keyword:{typed}")));
    match command {
        Command::Run(fewest, _, _) if args.len() < fewest => miscounted("few"),
        Command::Run(_, most, _) if args.len() > most => miscounted("many"),
        Command::Edit(_) if args.is_empty() => {
            Err(Failure::plain(format_args!("too few arguments for {typed} keyword")))
        }
        Command::Run(_, _, run) | Command::Edit(run) => run(session, args),
        Command::Set(key) if args.is_empty() => session.set(key, ""),
        Command::Set(_) => miscounted("many"),
        Command::Unsupported(why) => Err(unsupported(name, why)),
    }
}

fn leave(session: &mut Session, _: &[&str]) -> Outcome {
    session.leaving = true;
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_command_can_be_reached() {
        assert_eq!(super::word::shadowed(super::COMMANDS), [""; 0]);
    }
}
