//! The options of `sinfo`.

use sluice_model::Origin;
use sluice_model::text::hostlist;
use std::collections::HashSet;
use std::ffi::OsString;

use super::fields::Nodes;
use super::state::{self, StateFilter};
use crate::console::Console;
use crate::failure::Failure;
use crate::listing::{self, Format, Reporting, entries};
use crate::options::{Given, Opt, Order, Table};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    All,
    Clusters,
    Dead,
    Exact,
    Future,
    HelpLetters,
    HelpNames,
    HelpStates,
    Hide,
    Iterate,
    Letters,
    Long,
    NamedFields,
    NoConvert,
    Nodes,
    NoHeader,
    Partitions,
    PerNode,
    Reasons,
    Reservations,
    Responding,
    Sort,
    States,
    Summary,
    Verbose,
}

const NO_FEDERATION: &str = "a cluster stands alone";

#[rustfmt::skip]
pub const TABLE: Table<Key> = Table {
    command: "sinfo",
    about: "Lists partitions and the state of their nodes.",
    operands: "",
    order: Order::Mixed,
    misuse_status: 1,
    points_to_help: true,
    sections: &[
        ("Which nodes", &[
            Opt::new(Key::All, "-a, --all", "those in hidden partitions too").env(&["SINFO_ALL"]),
            Opt::new(Key::Hide, "--hide", "undo --all"),
            Opt::new(Key::Dead, "-d, --dead", "those that do not respond"),
            Opt::new(Key::Responding, "-r, --responding", "those that respond"),
            Opt::new(Key::Future, "-F, --future", "those in the state FUTURE too").env(&["SINFO_FUTURE"]),
            Opt::new(Key::Clusters, "-M, --clusters, --cluster=NAMES", "this cluster's name, or all").env(&["SLURM_CLUSTERS"]),
            Opt::new(Key::Nodes, "-n, --nodes=NODES", "these"),
            Opt::new(Key::Partitions, "-p, --partition=LIST", "those in these partitions").env(&["SINFO_PARTITION"]),
            Opt::new(Key::States, "-t, --states=LIST", "those in any of these states; joined by &, in all of them"),
        ]),
        ("Output", &[
            Opt::new(Key::NamedFields, "-O, --Format=FIELDS", "columns by name: nodelist,cpus:.5"),
            Opt::new(Key::Letters, "-o, --format=FORMAT", "columns by letter: '%N %.5c'").env(&["SINFO_FORMAT"]),
            Opt::new(Key::Long, "-l, --long", "add the date and more columns"),
            Opt::new(Key::PerNode, "-N, --Node", "a line for each node in each partition"),
            Opt::new(Key::Summary, "-s, --summarize", "a line for each partition, with its nodes counted by state"),
            Opt::new(Key::Reasons, "-R, --list-reasons", "nodes that are out of service, and why"),
            Opt::new(Key::Reservations, "-T, --reservation", "reservations instead of nodes"),
            Opt::new(Key::Exact, "-e, --exact", "keep nodes of different sizes on different lines"),
            Opt::new(Key::Sort, "-S, --sort=LETTERS", "the order, by format letters; - reverses one").env(&["SINFO_SORT"]),
            Opt::new(Key::NoHeader, "-h, --noheader", "leave out the header"),
            Opt::new(Key::Iterate, "-i, --iterate=SECONDS", "list again at this interval"),
            Opt::new(Key::Verbose, "-v, --verbose", "add the date"),
            Opt::new(Key::NoConvert, "--noconvert", "write a job size of 1024 nodes in full, not as 1K"),
            Opt::JSON,
            Opt::YAML,
        ]),
        ("Other", &[
            Opt::not_needed("--federation", NO_FEDERATION).env(&["SINFO_FEDERATION"]),
            Opt::not_needed("--local", NO_FEDERATION).env(&["SINFO_LOCAL"]),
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

#[derive(Debug, Default)]
pub struct Settings {
    pub reporting: Reporting,
    pub nodes: Option<HashSet<String>>,
    pub partitions: Option<Vec<String>>,
    pub states: Option<StateFilter>,
    pub all: bool,
    pub dead: bool,
    pub responding: bool,
    pub future: bool,
    pub exact: bool,
    pub no_convert: bool,
    pub per_node: bool,
    pub summary: bool,
    pub reasons: bool,
    pub reservations: bool,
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
        if settings.reporting.long && settings.format.is_some() {
            return Err(Reporting::long_with_format());
        }
        if settings.reasons && settings.states.is_none() {
            settings.states = Some(StateFilter::read("down,fail,drain")?);
        }
        for operand in &parsed.operands {
            console.note(format_args!("'{operand}' has no effect: name nodes with -n and partitions with -p"));
        }
        Ok(settings)
    }

    fn apply(&mut self, console: &mut Console, given: &Given<Key>) -> Result<(), Failure> {
        let text = given.text();
        match given.key {
            Key::All => self.all = true,
            Key::Clusters => self.reporting.clusters = Some(text),
            Key::Dead => self.dead = true,
            Key::Exact => self.exact = true,
            Key::Future => self.future = true,
            Key::HelpLetters => return listing::help_letters::<Nodes>(console).and(Err(Failure::silent(0))),
            Key::HelpNames => return listing::help_names::<Nodes>(console).and(Err(Failure::silent(0))),
            Key::HelpStates => return listing::help_words(console, state::names()).and(Err(Failure::silent(0))),
            Key::Hide => self.all = false,
            Key::Iterate => {
                let invalid = || Failure::error(format_args!("Error: invalid entry for --iterate={text}"));
                self.reporting.interval = Some(Reporting::read_interval(&text).ok_or_else(invalid)?);
            }
            Key::Letters if given.origin == Origin::CommandLine => {
                self.format = Some(Format::Letters(given.bytes().into()))
            }
            Key::Letters => self.format_from_environment = Some(Format::Letters(given.bytes().into())),
            Key::Long => self.reporting.long = true,
            Key::NamedFields => self.format = Some(Format::Names(given.bytes().into())),
            Key::NoConvert => self.no_convert = true,
            Key::Nodes => {
                let invalid = |cause| Failure::error(format_args!("'{text}' invalid entry for --nodes")).note(cause);
                self.nodes = Some(hostlist::expand(&text).map_err(invalid)?.into_iter().collect());
            }
            Key::NoHeader => self.reporting.no_header = true,
            Key::Partitions => (self.partitions, self.all) = (Some(entries(&text).map(String::from).collect()), true),
            Key::PerNode => self.per_node = true,
            Key::Reasons => self.reasons = true,
            Key::Reservations => self.reservations = true,
            Key::Responding => self.responding = true,
            Key::Sort => self.sort = Some(text),
            Key::States => self.states = Some(StateFilter::read(&text)?),
            Key::Summary => self.summary = true,
            Key::Verbose => self.reporting.verbose = true,
        }
        Ok(())
    }

    /// The user's own, if it applies.
    pub fn chosen_format(&self) -> Option<&Format> {
        let has_own_columns = self.summary || self.per_node || self.reasons;
        self.format.as_ref().or(self.format_from_environment.as_ref().filter(|_| !has_own_columns))
    }

    /// In the standard formats, `%9P` and `%9N` grow to fit.
    pub fn format(&self) -> Format {
        let long = self.reporting.long;
        self.chosen_format().cloned().unwrap_or_else(|| {
            Format::letters(match self {
                Settings { summary: true, .. } => "%9P %.5a %.10l %.16F %N",
                Settings { per_node: true, .. } if long => "%9N %.6D %.9P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E",
                Settings { per_node: true, .. } => "%9N %.6D %.9P %6t",
                Settings { reasons: true, .. } if long => "%20E %12U %19H %6t %N",
                Settings { reasons: true, .. } => "%20E %9u %19H %N",
                _ if long => "%9P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %.11i %N",
                _ => "%9P %.5a %.10l %.6D %.6t %N",
            })
        })
    }

    pub fn sort(&self) -> &str {
        self.sort.as_deref().unwrap_or(if self.per_node { "N" } else { "#P,-t" })
    }
}
