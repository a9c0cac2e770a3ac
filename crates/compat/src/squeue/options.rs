//! The options of `squeue`.

use bstr::ByteSlice;
use sluice_model::Origin;
use std::ffi::OsString;

use super::fields::Jobs;
use super::states;
use crate::console::Console;
use crate::failure::{Failure, Message};
use crate::listing::{self, Format, Reporting};
use crate::options::{Given, Opt, Order, Table};
use crate::users;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Accounts,
    All,
    Array,
    Clusters,
    ExpandPatterns,
    HelpLetters,
    HelpNames,
    HelpStates,
    Hide,
    Iterate,
    Jobs,
    Letters,
    Licenses,
    Long,
    Me,
    NamedFields,
    Names,
    NoConvert,
    Nodes,
    NoHeader,
    NotMe,
    OnlyState,
    Partitions,
    Priority,
    Qos,
    Reservation,
    Sort,
    Start,
    States,
    Steps,
    Users,
    Verbose,
}

const NO_FEDERATION: &str = "a cluster stands alone";

#[rustfmt::skip]
pub const TABLE: Table<Key> = Table {
    command: "squeue",
    about: "Lists the jobs in the queue.",
    operands: "",
    order: Order::Mixed,
    misuse_status: 1,
    points_to_help: true,
    sections: &[
        ("Which jobs", &[
            Opt::new(Key::Accounts, "-A, -U, --account, --accounts=LIST", "those charged to these accounts").env(&["SQUEUE_ACCOUNT"]),
            Opt::new(Key::All, "-a, --all", "those in hidden partitions too").env(&["SQUEUE_ALL"]),
            Opt::new(Key::Hide, "--hide", "undo --all"),
            Opt::new(Key::Jobs, "-j, --jobs[=LIST]", "these jobs, arrays (7) or tasks (7_3)"),
            Opt::new(Key::Licenses, "-L, --licenses=LIST", "those that ask for these licenses").env(&["SQUEUE_LICENSES"]),
            Opt::new(Key::Clusters, "-M, --clusters, --cluster=NAMES", "this cluster's name, or all").env(&["SLURM_CLUSTERS"]),
            Opt::new(Key::Me, "--me", "your own"),
            Opt::new(Key::NotMe, "--notme", "everyone else's"),
            Opt::new(Key::Names, "-n, --name=LIST", "those with these names").env(&["SQUEUE_NAMES"]),
            Opt::new(Key::Partitions, "-p, --partition, --partitions=LIST", "those in these partitions").env(&["SQUEUE_PARTITION"]),
            Opt::new(Key::Qos, "-q, --qos=LIST", "those with these qualities of service").env(&["SQUEUE_QOS"]),
            Opt::new(Key::Reservation, "-R, --reservation=NAME", "those in this reservation"),
            Opt::new(Key::Steps, "-s, --steps[=LIST]", "steps instead of jobs: all, or these (7.0, 7.batch)"),
            Opt::new(Key::States, "-t, --states=LIST", "those in these states, or all; otherwise those that have not ended").env(&["SQUEUE_STATES"]),
            Opt::new(Key::Users, "-u, --user, --users=LIST", "those of these users, by name or number").env(&["SQUEUE_USERS"]),
            Opt::new(Key::Nodes, "-w, --nodelist, --node, --nodes=NODES", "those that were given one of these nodes"),
        ]),
        ("Output", &[
            Opt::new(Key::NamedFields, "-O, --Format=FIELDS", "columns by name: jobid:.8,name").env(&["SQUEUE_FORMAT2"]),
            Opt::new(Key::Letters, "-o, --format=FORMAT", "columns by letter: '%.8i %j'").env(&["SQUEUE_FORMAT"]),
            Opt::new(Key::Long, "-l, --long", "add the date and time limits, and spell states out"),
            Opt::new(Key::Start, "--start", "waiting jobs, with when and where they are expected to start"),
            Opt::new(Key::OnlyState, "--only-job-state", "only ids and states"),
            Opt::new(Key::Sort, "-S, --sort=LETTERS", "the order, by format letters; - reverses one").env(&["SQUEUE_SORT"]),
            Opt::new(Key::Array, "-r, --array", "a line for each task of an array").env(&["SQUEUE_ARRAY"]),
            Opt::new(Key::Priority, "-P, --priority", "a line for each partition that a job waits in").env(&["SQUEUE_PRIORITY"]),
            Opt::new(Key::NoHeader, "-h, --noheader", "leave out the header"),
            Opt::new(Key::NoConvert, "--noconvert", "keep sizes in megabytes"),
            Opt::new(Key::ExpandPatterns, "--expand-patterns", "fill in %j and its like in file names"),
            Opt::new(Key::Iterate, "-i, --iterate=SECONDS", "list again at this interval"),
            Opt::new(Key::Verbose, "-v, --verbose", "add the date"),
            Opt::JSON,
            Opt::YAML,
        ]),
        ("Other", &[
            Opt::not_needed("--federation", NO_FEDERATION).env(&["SQUEUE_FEDERATION"]),
            Opt::not_needed("--local", NO_FEDERATION).env(&["SQUEUE_LOCAL"]),
            Opt::not_needed("--sibling, --sib", NO_FEDERATION).env(&["SQUEUE_SIBLING"]),
            Opt::new(Key::HelpLetters, "--helpformat", "list the letters for -o"),
            Opt::new(Key::HelpNames, "--helpFormat", "list the names for -O"),
            Opt::new(Key::HelpStates, "--helpstate", "list the states for -t"),
            Opt::HELP,
            Opt::USAGE,
            Opt::VERSION,
        ]),
    ],
    epilogue: "",
};

/// Lists are kept as typed. A later option replaces an earlier one.
#[derive(Debug, Default)]
pub struct Settings {
    pub reporting: Reporting,
    pub accounts: Option<String>,
    pub jobs: Option<String>,
    pub licenses: Option<String>,
    pub names: Option<String>,
    pub nodes: Option<String>,
    pub partitions: Option<String>,
    pub qos: Option<String>,
    pub reservation: Option<String>,
    pub states: Option<String>,
    pub step_ids: Option<String>,
    pub users: Option<String>,
    pub all: bool,
    pub not_me: bool,
    pub steps: bool,
    pub start: bool,
    pub only_state: bool,
    pub per_task: bool,
    pub per_partition: bool,
    pub no_convert: bool,
    pub expand_patterns: bool,
    pub sort: Option<String>,
    pub format: Option<Format>,
    pub format_from_environment: Option<Format>,
}

impl Settings {
    pub fn read(console: &mut Console, args: Vec<OsString>) -> Result<Self, Failure> {
        let parsed = TABLE.read(console, args)?;
        let mut settings = Settings::default();
        for given in &parsed.options {
            settings.apply(console, given)?;
        }
        if settings.reporting.long && matches!(settings.format, Some(Format::Letters(_))) {
            return Err(Reporting::long_with_format());
        }
        // The value of `-j` and `-s` is optional, so in `-j 7` it comes as an operand.
        let mut operands = parsed.operands.iter().map(|operand| operand.to_str_lossy().into_owned());
        if parsed.options.iter().any(|given| given.key == Key::Jobs) {
            settings.jobs = operands.next().or(settings.jobs);
        } else if settings.steps {
            settings.step_ids = operands.next().or(settings.step_ids);
        }
        match operands.next() {
            Some(extra) => Err(Failure::error(format_args!("Unrecognized option: {extra}"))
                .then(Message::Plain(TABLE.usage().trim_end().into()))),
            None => Ok(settings),
        }
    }

    fn apply(&mut self, console: &mut Console, given: &Given<Key>) -> Result<(), Failure> {
        let text = given.value.is_some().then(|| given.text());
        match given.key {
            Key::Accounts => self.accounts = text,
            Key::All => self.all = true,
            Key::Array => self.per_task = true,
            Key::Clusters => self.reporting.clusters = text,
            Key::ExpandPatterns => self.expand_patterns = true,
            Key::HelpLetters => return listing::help_letters::<Jobs>(console).and(Err(Failure::silent(0))),
            Key::HelpNames => return listing::help_names::<Jobs>(console).and(Err(Failure::silent(0))),
            Key::HelpStates => return listing::help_words(console, states::names()).and(Err(Failure::silent(0))),
            Key::Hide => self.all = false,
            Key::Iterate => {
                let invalid = || Failure::error(format_args!("--iterate={}\n", given.text()));
                self.reporting.interval = Some(Reporting::read_interval(&given.text()).ok_or_else(invalid)?);
            }
            Key::Jobs => self.jobs = text.or(self.jobs.take()),
            Key::Letters => self.set_format(Format::Letters(given.bytes().into()), &given.origin)?,
            Key::Licenses => self.licenses = text,
            Key::Long => self.reporting.long = true,
            Key::Me => self.users = Some(users::me().to_string()),
            Key::NamedFields => self.set_format(Format::Names(given.bytes().into()), &given.origin)?,
            Key::Names => self.names = text,
            Key::NoConvert => self.no_convert = true,
            Key::Nodes => self.nodes = text,
            Key::NoHeader => self.reporting.no_header = true,
            Key::NotMe => self.not_me = true,
            Key::OnlyState => self.only_state = true,
            Key::Partitions => self.partitions = text,
            Key::Priority => self.per_partition = true,
            Key::Qos => self.qos = text,
            Key::Reservation => self.reservation = text,
            Key::Sort => self.sort = text,
            Key::Start => self.start = true,
            Key::States => self.states = text,
            Key::Steps => (self.steps, self.step_ids) = (true, text.or(self.step_ids.take())),
            Key::Users => self.users = text,
            Key::Verbose => self.reporting.verbose = true,
        }
        Ok(())
    }

    fn set_format(&mut self, format: Format, origin: &Origin) -> Result<(), Failure> {
        match (&self.format, &format) {
            _ if *origin != Origin::CommandLine => self.format_from_environment = Some(format),
            (Some(Format::Letters(_)), Format::Names(_)) => {
                return Err(Failure::error("-O (--Format) is incompatible with -o (--format)"));
            }
            (Some(Format::Names(_)), Format::Letters(_)) => {
                return Err(Failure::error("-o (--format) is incompatible with -O (--Format)"));
            }
            _ => self.format = Some(format),
        }
        Ok(())
    }

    pub fn format(&self) -> Format {
        let has_own_columns = self.reporting.long || self.start || self.steps;
        let chosen = self.format.as_ref().or(self.format_from_environment.as_ref().filter(|_| !has_own_columns));
        chosen.cloned().unwrap_or_else(|| {
            Format::letters(match self {
                Settings { steps: true, .. } => "%.15i %.8j %.9P %.8u %.9M %N",
                Settings { start: true, .. } => "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R",
                Settings { only_state: true, .. } => "%.18i %.2t",
                _ if self.reporting.long => "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R",
                _ => "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R",
            })
        })
    }

    pub fn sort(&self) -> &str {
        self.sort.as_deref().unwrap_or(match self {
            Settings { steps: true, .. } => "P,i",
            Settings { start: true, .. } => "S,i",
            _ => "P,t,-p",
        })
    }
}
