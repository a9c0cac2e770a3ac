//! What `scancel` is told to do, and to which jobs.

use bstr::{BString, ByteSlice};
use sluice_model::text::hostlist;
use sluice_model::{JobAction, JobFilter, JobRef, JobState, Origin, Signal, SignalScope};
use std::collections::BTreeMap;

use crate::failure::{Failure, Message};
use crate::options::{Given, Opt, Order as OperandOrder, Parsed, Table};
use crate::{console::Console, hosts, signals, users};

pub const SIGKILL: Signal = Signal(9);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Filter(Filter),
    Me,
    Signal,
    Clusters,
    Flag(Flag),
}

/// In the order in which Slurm lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Filter {
    Account,
    Name,
    Nodes,
    Partition,
    Qos,
    Reservation,
    State,
    User,
    WcKey,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    Batch,
    Full,
    Ctld,
    Interactive,
    Quiet,
    Verbose,
}

const fn filter(key: Filter, spelling: &'static str, help: &'static str) -> Opt<Key> {
    Opt::new(Key::Filter(key), spelling, help)
}

const fn flag(key: Flag, spelling: &'static str, help: &'static str) -> Opt<Key> {
    Opt::new(Key::Flag(key), spelling, help)
}

const FILTERS: &[Opt<Key>] = &[
    filter(Filter::User, "-u, --user=USER", "of that user").env(&["SCANCEL_USER"]),
    Opt::new(Key::Me, "--me", "your own"),
    filter(Filter::Name, "-n, --name, --jobname=NAME", "with that name").env(&["SCANCEL_NAME"]),
    filter(Filter::State, "-t, --state=STATE", "PENDING, RUNNING or SUSPENDED").env(&["SCANCEL_STATE"]),
    filter(Filter::Partition, "-p, --partition=NAME", "in that partition").env(&["SCANCEL_PARTITION"]),
    filter(Filter::Nodes, "-w, --nodelist=HOSTS", "on any of those nodes; with a / it names a file"),
    filter(Filter::Account, "-A, --account=NAME", "charged to that account").env(&["SCANCEL_ACCOUNT"]),
    filter(Filter::Qos, "-q, --qos=NAME", "with that quality of service").env(&["SCANCEL_QOS"]),
    filter(Filter::Reservation, "-R, --reservation=NAME", "in that reservation"),
    filter(Filter::WcKey, "--wckey=KEY", "with that label").env(&["SCANCEL_WCKEY"]),
];

const OTHERS: &[Opt<Key>] = &[
    Opt::new(Key::Signal, "-s, --signal=SIGNAL", "send this to the job's steps instead of ending it"),
    flag(Flag::Batch, "-b, --batch", "signal the script's own process only").env(&["SCANCEL_BATCH"]),
    flag(Flag::Full, "-f, --full", "signal the script, its children and the steps").env(&["SCANCEL_FULL"]),
    flag(Flag::Interactive, "-i, --interactive", "ask about each job").env(&["SCANCEL_INTERACTIVE"]),
    flag(Flag::Quiet, "-Q, --quiet", "say nothing of jobs that are over"),
    flag(Flag::Verbose, "-v, --verbose", "name each job, also one that is over").env(&["SCANCEL_VERBOSE"]),
    flag(Flag::Ctld, "--ctld", "exit with 0 whatever becomes of single jobs").env(&["SCANCEL_CTLD"]),
    Opt::new(Key::Clusters, "-M, --clusters, --cluster=NAME", "this cluster's name, or all; implies --ctld")
        .env(&["SLURM_CLUSTERS"]),
    Opt::not_needed("-c, --cron", "no job comes from scrontab").env(&["SCANCEL_CRON"]),
    Opt::not_needed("-H, --hurry", "there are no burst buffers to empty").env(&["SCANCEL_HURRY"]),
    Opt::refused("--sibling=CLUSTER", "there is no federation"),
    Opt::HELP,
    Opt::USAGE,
    Opt::VERSION,
];

pub const TABLE: Table<Key> = Table {
    command: "scancel",
    about: "Ends or signals jobs: 7, the array task 7_3, the tasks 7_[1-5], or all that pass the filters.",
    operands: "[JOB...]",
    order: OperandOrder::Mixed,
    misuse_status: 1,
    points_to_help: true,
    sections: &[("Only jobs", FILTERS), ("Options", OTHERS)],
    epilogue: "",
};

#[derive(Default)]
pub struct Order {
    pub filter: JobFilter,
    /// The filters as a message lists them.
    pub criteria: BTreeMap<Filter, String>,
    pub steps: Vec<(JobRef, u32)>,
    pub signal: Option<Signal>,
    pub clusters: Option<String>,
    flags: Vec<Flag>,
}

impl Order {
    pub fn new(Parsed { options, operands }: Parsed<Key>, console: &mut Console) -> Result<Self, Failure> {
        let mut order = Order::default();
        for given in options {
            match given.key {
                Key::Filter(key) => order.restrict(key, &given)?,
                Key::Me => order.filter.users = vec![users::me()],
                Key::Signal => {
                    let signal = signals::parse(&given.text()).filter(|signal| signal.0 > 0);
                    let unknown = || Failure::plain(format_args!("Unknown job signal: {}", given.text()));
                    order.signal = Some(signal.ok_or_else(unknown)?);
                }
                Key::Clusters => order.clusters = Some(given.word()),
                Key::Flag(flag) => order.flags.extend(is_on(&given, console).then_some(flag)),
            }
        }
        if let Some(&uid) = order.filter.users.first() {
            let name = users::user_name(uid).unwrap_or_else(|| uid.to_string());
            order.criteria.insert(Filter::User, format!("user_name={name}"));
        }
        operands.iter().try_for_each(|operand| order.add_operand(operand))?;
        if operands.is_empty() && order.criteria.is_empty() {
            return Err(Failure::error("No job identification provided"));
        }
        Ok(order)
    }

    pub fn has(&self, flag: Flag) -> bool {
        self.flags.contains(&flag) || (flag == Flag::Ctld && self.clusters.is_some())
    }

    pub fn action(&self) -> JobAction {
        match (self.signal, self.has(Flag::Full), self.has(Flag::Batch)) {
            (Some(signal), true, _) => JobAction::Signal { signal, scope: SignalScope::Full },
            (signal, false, true) => JobAction::Signal { signal: signal.unwrap_or(SIGKILL), scope: SignalScope::Batch },
            (Some(signal), false, false) => JobAction::Signal { signal, scope: SignalScope::Steps },
            (None, ..) => JobAction::Cancel,
        }
    }

    /// A filter takes one value: a comma is part of it.
    fn restrict(&mut self, key: Filter, given: &Given<Key>) -> Result<(), Failure> {
        let (filter, mut value) = (&mut self.filter, given.text());
        let (label, names) = match key {
            Filter::Account => ("account", &mut filter.accounts),
            Filter::Name => ("job_name", &mut filter.names),
            Filter::Partition => ("partition", &mut filter.partitions),
            Filter::Qos => ("qos", &mut filter.qos),
            Filter::Reservation => ("reservation", &mut filter.reservations),
            Filter::WcKey => ("wckey", &mut filter.wckeys),
            Filter::Nodes => ("nodelist", &mut filter.nodes),
            Filter::State => {
                filter.states = vec![state(given)?];
                self.criteria.insert(key, format!("state={}", filter.states[0]));
                return Ok(());
            }
            Filter::User => {
                let unknown = || Failure::error(format_args!("Invalid user name: {value}"));
                filter.users = vec![users::user_id(&value).ok_or_else(unknown)?];
                return Ok(());
            }
        };
        if matches!(key, Filter::Account | Filter::Qos) {
            value.make_ascii_lowercase();
        }
        *names = if key == Filter::Nodes { nodes(&value)? } else { vec![value.clone()] };
        self.criteria.insert(key, format!("{label}={value}"));
        Ok(())
    }

    fn add_operand(&mut self, operand: &BString) -> Result<(), Failure> {
        let text = operand.to_str_lossy();
        let invalid = || Failure::error(format_args!("Invalid job id {text}"));
        let mut bracketed = false;
        let is_separator = |c| {
            bracketed = (bracketed || c == '[') && c != ']';
            c == ',' && !bracketed
        };
        for item in text.split(is_separator) {
            // `7_1-5` could be a slip for two jobs, so a range needs its brackets.
            if item.contains('-') && !item.contains('[') {
                return Err(invalid());
            }
            match item.split_once('.') {
                None => self.filter.jobs.push(item.parse().map_err(|_| invalid())?),
                Some((job, step)) => self.steps.push(job.parse().ok().zip(step.parse().ok()).ok_or_else(invalid)?),
            }
        }
        Ok(())
    }
}

/// An empty list would let every job pass, so it is refused.
fn nodes(value: &str) -> Result<Vec<String>, Failure> {
    let invalid = || Failure::error(format_args!("Invalid node list: {value}"));
    let names = hostlist::expand(&hosts::list_or_file(value)?).map_err(|error| invalid().note(error))?;
    if names.is_empty() { Err(invalid()) } else { Ok(names) }
}

fn state(given: &Given<Key>) -> Result<JobState, Failure> {
    JobState::named(&given.word()).ok_or_else(|| {
        let line = match &given.origin {
            Origin::Variable(variable) => format!("Unrecognized {variable} value: {}", given.text()),
            _ => format!("Invalid job state specified: {}", given.text()),
        };
        Failure::plain(line).then(Message::Plain("Valid job states are PENDING, RUNNING, and SUSPENDED".into()))
    })
}

fn is_on(given: &Given<Key>, console: &mut Console) -> bool {
    let Origin::Variable(variable) = &given.origin else { return true };
    let is_on = matches!(given.word().to_ascii_lowercase().as_str(), "" | "1" | "t" | "true" | "yes");
    if !is_on {
        console.error(format_args!("Unrecognized {variable} value: {}", given.text()));
    }
    is_on
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order(words: &[&str]) -> Result<Order, Failure> {
        let mut console = Console::new("scancel");
        Order::new(TABLE.command_line(&mut console, words.iter().map(Into::into).collect())?, &mut console)
    }

    #[test]
    fn no_name_stands_twice_in_the_table() {
        assert_eq!(TABLE.faulty_names(), [""; 0]);
    }

    #[test]
    fn commas_part_jobs_except_within_brackets() {
        let order = order(&["2,3_[1,4-5],6.0", "7_2"]).unwrap();
        assert_eq!(itertools::join(&order.filter.jobs, " "), "2 3_[1,4-5] 7_2");
        assert_eq!(order.steps, [("6".parse().unwrap(), 0)]);
    }

    #[test]
    fn an_empty_value_never_stands_for_every_job() {
        for words in [&[][..], &[""], &[","], &["-w", ""], &["-w", ","], &["-u", ""], &["-t", ""], &["-s", "TERM"]] {
            assert!(order(words).is_err(), "{words:?}");
        }
        assert_eq!(order(&["-n", ""]).unwrap().filter.names, [""]);
    }
}
