//! `sprio`: what the priorities of waiting jobs are made of.

mod fields;

use bstr::ByteSlice;
use itertools::Itertools;
use sluice_model::{Answer, JobFilter, JobPriority, JobRef, KeyValue, Query, Uid};
use sluice_rpc::{Client, ClientError};
use std::ffi::OsString;
use std::io::Write;
use std::ops::ControlFlow;

use crate::console::Console;
use crate::failure::{Failure, Message};
use crate::listing::{self, Field, Format, SortKey};
use crate::options::{Given, Opt, Order, Table};
use crate::{cluster, users};
use fields::{Factors, Row, WEIGHTED, Weights};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Key {
    Clusters,
    Format,
    Jobs,
    Local,
    Long,
    NoHeader,
    Normalised,
    Partitions,
    Sibling,
    Sort,
    Users,
    Verbose,
    Weights,
}

const OPTIONS: &[Opt<Key>] = &[
    Opt::new(Key::Jobs, "-j, --jobs[=LIST]", "only these jobs"),
    Opt::new(Key::Users, "-u, --user, --users=LIST", "only the jobs of these users"),
    Opt::new(Key::Partitions, "-p, --partition=LIST", "only in these partitions"),
    Opt::new(Key::Long, "-l, --long", "every factor, with the user, account, QOS and nice value"),
    Opt::new(Key::Normalised, "-n, --norm", "the factors before they are weighted"),
    Opt::new(Key::Weights, "-w, --weights", "the weights, and no jobs"),
    Opt::new(Key::Format, "-o, --format=FORMAT", "these fields, each as %[.][WIDTH]LETTER").env(&["SPRIO_FORMAT"]),
    Opt::new(Key::Sort, "-S, --sort=LETTERS", "sort by these fields, downwards after a minus"),
    Opt::new(Key::NoHeader, "-h, --noheader", "no heading"),
    Opt::new(Key::Clusters, "-M, --clusters, --cluster=NAME", "check the cluster's name").env(&["SLURM_CLUSTERS"]),
    Opt::new(Key::Sibling, "--sibling", "add the column for a federation's clusters").env(&["SPRIO_SIBLING"]),
    Opt::new(Key::Local, "--local", "undo --sibling").env(&["SPRIO_LOCAL"]),
    Opt::new(Key::Verbose, "-v, --verbose", "repeat the options first"),
    Opt::not_needed("--federation", "a cluster stands alone"),
    Opt::HELP,
    Opt::USAGE,
    Opt::VERSION,
];

const TABLE: Table<Key> = Table {
    command: "sprio",
    about: "Shows what the priority of each waiting job is made of.",
    operands: "",
    order: Order::Mixed,
    misuse_status: 1,
    points_to_help: true,
    sections: &[("Options", OPTIONS)],
    epilogue: "Fields: i job, r partition, u user, o account, n QOS name, Y priority, S site factor, N nice value.\n\
               Points from: A age, B association, F fair share, J size, P partition, Q QOS, T resources.\n\
               In lower case, y and these seven are shown before weighting.",
};

struct Options(Vec<Given<Key>>);

impl Options {
    fn last(&self, key: Key) -> Option<&Given<Key>> {
        self.0.iter().rfind(|given| given.key == key)
    }

    fn has(&self, key: Key) -> bool {
        self.last(key).is_some()
    }

    fn text(&self, key: Key) -> Option<String> {
        self.last(key)?.value.as_ref().map(ToString::to_string)
    }

    fn list(&self, key: Key) -> Vec<String> {
        listing::entries(&self.text(key).unwrap_or_default()).map(String::from).collect()
    }
}

pub fn outline() -> crate::options::Outline {
    TABLE.outline()
}

pub fn run(console: &mut Console, args: Vec<OsString>) -> Result<(), Failure> {
    let options = read(console, args)?;
    let (filter, client) = (filter(console, &options)?, Client::new());
    if let Some(names) = options.text(Key::Clusters) {
        cluster::require(console, &names, &client.ping()?.cluster)?;
    }
    if options.has(Key::Verbose) {
        repeat(console, &options)?;
    }
    let weights = weights(client.settings().map_err(unanswered)?.0)?;
    let format = options.last(Key::Format).map_or_else(|| default_format(&options, &weights), |it| it.bytes().into());
    let layout = Format::Letters(format).layout::<Factors>(|message| console.say(&message))?;
    let mut jobs = Vec::new();
    if !options.has(Key::Weights) {
        jobs = load(&client, filter).map_err(unanswered)?;
    }
    let rows =
        if options.has(Key::Weights) { vec![Row::Weights(&weights)] } else { jobs.iter().map(Row::Job).collect() };
    if !options.has(Key::NoHeader) {
        layout.write_header(console)?;
    }
    let rows = listing::sorted::<Factors>(&rows, &sort_keys(console, &options));
    Ok(layout.write_rows(console, &rows)?)
}

fn read(console: &mut Console, args: Vec<OsString>) -> Result<Options, Failure> {
    let mut parsed = TABLE.read(console, args)?;
    let mut operands = parsed.operands.into_iter();
    if let Some(jobs) = parsed.options.iter_mut().rfind(|given| given.key == Key::Jobs && given.value.is_none()) {
        jobs.value = operands.next();
    }
    let Some(extra) = operands.next() else { return Ok(Options(parsed.options)) };
    console.write_all(TABLE.usage().as_bytes())?;
    Err(Failure::error(format_args!("Unrecognized option: {}", extra.to_str_lossy())))
}

fn filter(console: &mut Console, options: &Options) -> Result<JobFilter, Failure> {
    let job = |text: String| text.parse::<JobRef>().map_err(|_| Failure::error(format_args!("Invalid job id: {text}")));
    let jobs = options.list(Key::Jobs).into_iter().map(job).try_collect()?;
    let user = |name: String| {
        users::user_id(&name).unwrap_or_else(|| {
            console.error(format_args!("Invalid user: {name}"));
            console.plain("");
            Uid(u32::MAX)
        })
    };
    let users = options.list(Key::Users).into_iter().map(user).collect();
    Ok(JobFilter { jobs, users, partitions: options.list(Key::Partitions), ..JobFilter::default() })
}

fn repeat(console: &mut Console, options: &Options) -> Result<(), Failure> {
    const RULE: &str = "-----------------------------";
    let text = |key| options.text(key).unwrap_or_else(|| "(null)".into());
    let count = |key| options.0.iter().filter(|given| given.key == key).count();
    let lines = [
        ("format", text(Key::Format)),
        ("job_flag", count(Key::Jobs).min(1).to_string()),
        ("jobs", text(Key::Jobs)),
        ("partition", text(Key::Partitions)),
        ("users", text(Key::Users)),
        ("verbose", count(Key::Verbose).to_string()),
    ];
    let lines = lines.iter().map(|(name, value)| format!("{name:10} = {value}")).join("\n");
    Ok(writeln!(console, "{RULE}\n{lines}\n{RULE}\n\n")?)
}

fn weights(settings: Vec<KeyValue>) -> Result<Weights, Failure> {
    let weights = Weights(settings);
    match weights.setting("PriorityType") {
        Some(basic) if basic.to_ascii_lowercase().ends_with("basic") => {
            let lines = ["(priority/basic).", "Only 'priority/multifactor' is supported."];
            let first = Failure::plain("You are not running a supported priority plugin");
            Err(lines.into_iter().fold(first, |failure, line| failure.then(Message::Plain(line.into()))))
        }
        _ => Ok(weights),
    }
}

/// Without `--long`, only the factors that have a weight.
fn default_format(options: &Options, weights: &Weights) -> bstr::BString {
    let (long, normalised) = (options.has(Key::Long), options.has(Key::Normalised));
    let column = |width: u32, letter: char| match normalised {
        true => format!("%{width}{}", letter.to_ascii_lowercase()),
        false => format!("%.{width}{letter}"),
    };
    let mut columns = vec!["%.15i %9r".to_owned()];
    columns.extend((options.has(Key::Sibling) && !options.has(Key::Local)).then(|| "%.8c".into()));
    columns.extend((long || options.has(Key::Users)).then(|| "%.8u".into()));
    columns.extend(long.then(|| "%.8o".into()));
    columns.push(column(10, 'Y'));
    columns.extend((!normalised).then(|| column(10, 'S')));
    for (letter, _) in WEIGHTED.iter().filter(|(_, key)| long || weights.counts(key)) {
        columns.extend((long && *letter == 'Q').then(|| column(10, 'n')));
        columns.extend((long && *letter == 'T' && !normalised).then(|| column(11, 'N')));
        columns.push(column(if *letter == 'T' { 20 } else { 10 }, *letter));
    }
    columns.join(" ").into()
}

fn sort_keys(console: &mut Console, options: &Options) -> Vec<SortKey<Factors>> {
    let letters = options.text(Key::Sort).unwrap_or_default();
    let key = |(letter, descending)| {
        let value = Field::<Factors>::with_letter(letter).and_then(|field| field.sort_key);
        if value.is_none() {
            console.error(format_args!("Invalid sort specification: {letter}"));
        }
        Some(SortKey::<Factors> { value: value?, descending })
    };
    listing::sort_letters(&letters).filter_map(key).collect()
}

pub fn load(client: &Client, filter: JobFilter) -> Result<Vec<JobPriority>, ClientError> {
    let mut all = Vec::new();
    client.query(Query::Priorities(filter), |answer| {
        if let Answer::Priorities { jobs } = answer {
            all.extend(jobs);
        }
        ControlFlow::Continue(())
    })?;
    Ok(all)
}

fn unanswered(error: ClientError) -> Failure {
    Failure::plain(format_args!("Couldn't get priority factors from controller: {error}")).because(&error)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_tables_are_sound() {
        assert_eq!(super::TABLE.faulty_names(), [""; 0]);
        assert_eq!(crate::listing::faulty_fields::<super::Factors>(), [""; 0]);
    }
}
