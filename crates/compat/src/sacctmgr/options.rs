//! The options, and the text of `--help`.

use crate::options::{Opt, Order, Table};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Associations,
    Immediate,
    NoHeader,
    Parsable,
    Parsable2,
    Quiet,
    ReadOnly,
    Verbose,
}

pub const TABLE: Table<Key> = Table {
    command: "sacctmgr",
    about: "Shows and changes accounts, users and QOS. Without a command it reads commands from standard input.",
    operands: "[COMMAND...]",
    order: Order::Mixed,
    misuse_status: 1,
    points_to_help: true,
    sections: &[(
        "Options",
        &[
            Opt::new(Key::Immediate, "-i, --immediate", "make a change without asking"),
            Opt::new(Key::ReadOnly, "-r, --readonly", "refuse every change"),
            Opt::new(Key::Associations, "-s, --associations", "list accounts and users with their associations"),
            Opt::new(Key::NoHeader, "-n, --noheader", "leave out the heading"),
            Opt::new(Key::Parsable, "-p, --parsable", "end each value with |"),
            Opt::new(Key::Parsable2, "-P, --parsable2", "put | between values"),
            Opt::new(Key::Quiet, "-Q, --quiet", "leave out warnings and notes"),
            Opt::new(Key::Verbose, "-v, --verbose", "undo --quiet"),
            Opt::not_needed("-o, --oneliner", "each record is on one line anyway"),
            Opt::JSON,
            Opt::YAML,
            Opt::HELP.spelled("-h, --help"),
            Opt::USAGE,
            Opt::VERSION,
        ],
    )],
    epilogue: "\
Commands (any letter case; most words can be shortened):
  add account NAMES [Parent= Description= Organization= Flags=] [TERMS]
  add user NAMES Account= [Partition= DefaultAccount= AdminLevel= WCKey= Expires=] [TERMS]
  add qos NAMES [Priority= Flags= Preempt= PreemptMode= GraceTime= UsageFactor= ...] [LIMITS]
  add|delete coordinator Account= Names=
  modify account|user|qos|cluster [where] CONDITIONS set SETTINGS
  delete account|user|qos [where] CONDITIONS
  show account|user|association|qos|cluster|tres|wckey|problem [CONDITIONS] [format=FIELD[%WIDTH],...]
       with WithAssoc, WithCoord, Tree, WithSubAccounts, OnlyDefaults, WOLimits, WOPLimits, WOPInfo, WithRawQOS
  dump CLUSTER [File=FILE]
  load FILE [Cluster=NAME] [clean]
  ping | version | help
TERMS: Fairshare= Priority= QOS[+-]= DefaultQOS= Comment= and LIMITS.
LIMITS: GrpJobs GrpJobsAccrue GrpSubmitJobs GrpTRES GrpTRESMins GrpTRESRunMins GrpWall MaxJobs MaxJobsAccrue
  MaxSubmitJobs MaxTRES MaxTRESMins MaxTRESPerNode MaxWall MinPrioThreshold; for a QOS also MinTRES, and MaxJobs,
  MaxJobsAccrue, MaxSubmitJobs, MaxTRES and MaxTRESRunMins with PU (per user) or PA (per account). -1 clears one.",
};

#[cfg(test)]
mod tests {
    #[test]
    fn each_name_stands_once() {
        assert_eq!(super::TABLE.faulty_names(), [""; 0]);
    }
}
