//! `sacct`'s table of options.

use crate::options::{Opt, Order, Table};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Select(Selector),
    Allocations,
    Array,
    Brief,
    Completion,
    Delimiter,
    Environment,
    ExpandPatterns,
    Format,
    HelpFormat,
    HelpReason,
    HelpState,
    Long,
    NoConvert,
    NoHeader,
    Parsable,
    Parsable2,
    Script,
    Truncate,
    Units,
    UseLocalUid,
    Verbose,
}

/// The options that decide which jobs are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selector {
    Accounts,
    AllClusters,
    AllUsers,
    Associations,
    Clusters,
    Constraints,
    Cpus,
    Duplicates,
    End,
    Flags,
    Groups,
    Jobs,
    MaxTimeLimit,
    MinTimeLimit,
    Names,
    NodeCount,
    Nodes,
    Partitions,
    Qos,
    Reasons,
    Start,
    States,
    Users,
    Wckeys,
}

const fn select(selector: Selector, spelling: &'static str, help: &'static str) -> Opt<Key> {
    Opt::new(Key::Select(selector), spelling, help)
}

pub const TABLE: Table<Key> = Table {
    command: "sacct",
    about: "Lists jobs, past and present, with how they ended and what they used.",
    operands: "",
    order: Order::Mixed,
    misuse_status: 1,
    points_to_help: false,
    sections: &[("Which jobs", WHICH_JOBS), ("What to show", WHAT_TO_SHOW), ("Other", OTHER)],
    epilogue: "Lists are separated by commas. The window of time starts at midnight, or at any time with -j, or now \
               with -s.\nIt ends now, except that -s with only -S asks about that one moment.",
};

const WHICH_JOBS: &[Opt<Key>] = &[
    select(Selector::Jobs, "-j, --jobs=LIST", "these jobs, of any user: 7, 7_3 or 7.batch"),
    select(Selector::Start, "-S, --starttime=TIME", "the start of the window"),
    select(Selector::End, "-E, --endtime=TIME", "the end of the window"),
    select(Selector::States, "-s, --state=LIST", "jobs that were in one of these states within the window"),
    select(Selector::Users, "-u, --user, --uid=LIST", "jobs of these users rather than your own"),
    select(Selector::AllUsers, "-a, --allusers", "everyone's jobs"),
    select(Selector::Groups, "-g, --group, --gid=LIST", "jobs that ran under these groups"),
    select(Selector::Accounts, "-A, --accounts=LIST", "jobs charged to these accounts"),
    select(Selector::Associations, "-x, --associations=LIST", "jobs of the associations with these ids"),
    select(Selector::Qos, "-q, --qos=LIST", "jobs with these qualities of service"),
    select(Selector::Wckeys, "-W, --wckeys=LIST", "jobs with these workload keys"),
    select(Selector::Names, "--name=LIST", "jobs with these names"),
    select(Selector::Partitions, "-r, --partition=LIST", "jobs in these partitions"),
    select(Selector::Nodes, "-N, --nodelist=NODES", "jobs that ran on any of these nodes"),
    select(Selector::NodeCount, "-i, --nnodes=MIN[-MAX]", "jobs that were given this many nodes"),
    select(Selector::Cpus, "-I, --ncpus=MIN[-MAX]", "jobs that were given this many CPUs"),
    select(Selector::MinTimeLimit, "-k, --timelimit-min=TIME", "jobs with this time limit, or with -K at least this"),
    select(Selector::MaxTimeLimit, "-K, --timelimit-max=TIME", "with -k, the longest time limit"),
    select(Selector::Constraints, "-C, --constraints=LIST", "jobs whose constraint has all of these features"),
    select(Selector::Reasons, "-R, --reason=LIST", "jobs that last waited for one of these reasons"),
    select(Selector::Flags, "-F, --flags=LIST", "jobs with any of SchedMain, SchedBackfill or StartReceived"),
    select(Selector::Duplicates, "-D, --duplicates", "the earlier runs of requeued jobs too"),
    select(Selector::Clusters, "-M, --clusters, --cluster=LIST", "jobs on these clusters, or on all"),
    select(Selector::AllClusters, "-L, --allclusters", "the same as --clusters=all"),
];

const WHAT_TO_SHOW: &[Opt<Key>] = &[
    Opt::new(Key::Format, "-o, --format, --fields=LIST", "these fields, each as NAME, NAME%WIDTH or NAME%-WIDTH")
        .env(&["SACCT_FORMAT"]),
    Opt::new(Key::Brief, "-b, --brief", "the id, state and exit code"),
    Opt::new(Key::Long, "-l, --long", "what was asked for and what was used, in full"),
    Opt::new(Key::Allocations, "-X, --allocations", "jobs without their steps, and so without what was used"),
    Opt::new(Key::Array, "--array", "a line for each array task that has not started"),
    Opt::new(Key::NoHeader, "-n, --noheader", "no heading"),
    Opt::new(Key::Parsable, "-p, --parsable", "whole values, each followed by |"),
    Opt::new(Key::Parsable2, "-P, --parsable2", "whole values, separated by |"),
    Opt::new(Key::Delimiter, "--delimiter=TEXT", "this in place of |"),
    Opt::new(Key::Units, "--units=K|M|G|T|P", "sizes in this unit"),
    Opt::new(Key::NoConvert, "--noconvert", "sizes in the unit that they are kept in"),
    Opt::new(Key::Truncate, "-T, --truncate", "only the part of each job's time that lies within the window"),
    Opt::new(Key::ExpandPatterns, "--expand-patterns", "StdOut, StdErr and StdIn with %j and its like filled in"),
    Opt::new(Key::UseLocalUid, "--use-local-uid", "the UID that the user's name has on this host"),
    Opt::new(Key::Script, "-B, --batch-script", "the scripts of the jobs that -j names"),
    Opt::new(Key::Environment, "--env-vars", "the environments of the jobs that -j names"),
    Opt::JSON,
    Opt::YAML,
];

const OTHER: &[Opt<Key>] = &[
    Opt::new(Key::Verbose, "-v, --verbose", "say which window of time is searched"),
    Opt::new(Key::HelpFormat, "-e, --helpformat", "list the fields"),
    Opt::new(Key::HelpState, "--helpstate", "list the states"),
    Opt::new(Key::HelpReason, "--helpreason", "list the reasons"),
    Opt::new(Key::Completion, "-c, --completion", "fails: no log of completed jobs is kept beside accounting"),
    Opt::new(Key::Completion, "-f, --file=FILE", "fails as --completion does"),
    Opt::not_needed("--federation", "there is one cluster").env(&["SACCT_FEDERATION"]),
    Opt::not_needed("--local", "there is one cluster").env(&["SACCT_LOCAL"]),
    Opt::not_needed("--whole-hetjob[=yes|no]", "there are no heterogeneous jobs"),
    Opt::HELP.spelled("-h, --help"),
    Opt::USAGE,
    Opt::VERSION,
];
