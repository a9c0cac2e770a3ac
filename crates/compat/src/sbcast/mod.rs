//! `sbcast`: copies a file to each node of a job.

pub mod libraries;
pub mod transfer;

use bstr::{BString, ByteSlice};
use sluice_model::config::StepPolicy;
use sluice_model::text::hostlist;
use sluice_model::{Access, JobFilter, JobRef, RefusalCode};
use sluice_rpc::{Client, ClientError};
use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::console::Console;
use crate::failure::{Failure, Message};
use crate::options::{Given, Opt, Order, Table};
use crate::steps::{RunningSteps, StepName, leading_number};
use crate::{hosts, users};
use transfer::{FAILED, Source, Transfer};

pub const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Key {
    Exclude,
    Force,
    Job,
    Nodes,
    Preserve,
    SendLibs,
    Timeout,
    Verbose,
}

const OPTIONS: &[Opt<Key>] = &[
    Opt::new(Key::Job, "-j, --jobid=JOB", "to the nodes of this job (7) or step (7.0)").env(&["SLURM_JOB_ID"]),
    Opt::new(Key::Nodes, "-w, --nodelist=HOSTS", "only to these of its nodes"),
    Opt::new(Key::Force, "-f, --force", "replace a file that exists").env(&["SBCAST_FORCE"]),
    Opt::new(Key::Preserve, "-p, --preserve", "keep the file's times as well as its mode").env(&["SBCAST_PRESERVE"]),
    Opt::new(Key::SendLibs, "--send-libs[=yes|no]", "put the program's shared libraries into DEST_libs")
        .env(&["SBCAST_SEND_LIBS"]),
    Opt::new(Key::Exclude, "--exclude=FOLDERS", "but not those in these folders, in place of the system's; or NONE")
        .env(&["SBCAST_EXCLUDE"]),
    Opt::new(Key::Timeout, "-t, --timeout=SECONDS", "how long a node may stall; 60 by default")
        .env(&["SBCAST_TIMEOUT"]),
    Opt::new(Key::Verbose, "-v, --verbose", "say what is sent where"),
    Opt::not_needed("-C, --compress[=LIBRARY]", "a file arrives the same without it").env(&["SBCAST_COMPRESS"]),
    Opt::not_needed("-s, --size=BYTES", "a file is streamed in small parts").env(&["SBCAST_SIZE"]),
    Opt::not_needed("-F, --treewidth, --fanout=COUNT", "each node gets the file from here").env(&["SBCAST_FANOUT"]),
    Opt::refused("-Z, --no-allocation", "a node takes a file only for a job"),
    Opt::HELP,
    Opt::USAGE,
    Opt::VERSION,
];

const TABLE: Table<Key> = Table {
    command: "sbcast",
    about: "Copies a file to each node of one of your jobs.",
    operands: "SOURCE DEST",
    order: Order::Mixed,
    misuse_status: 1,
    points_to_help: true,
    sections: &[("Options", OPTIONS)],
    epilogue: "",
};

pub fn outline() -> crate::options::Outline {
    TABLE.outline()
}

pub fn run(console: &mut Console, args: Vec<OsString>) -> Result<(), Failure> {
    let parsed = TABLE.read(console, args)?;
    let last = |key| parsed.options.iter().rfind(|given| given.key == key).map(Given::text);
    let [source, destination] = &parsed.operands[..] else {
        let count = Failure::plain(format_args!("Need two file names, have {} names", parsed.operands.len()));
        return Err(count.then(Message::Plain("Try \"sbcast --help\" for more information".into())));
    };
    let job = last(Key::Job).ok_or_else(|| {
        Failure::error("Need a job id to run this command.  Run from within a Slurm job or use the --jobid option.")
    })?;
    if destination.ends_with(b"/") {
        return Err(Failure::error("Target filename cannot be a directory."));
    }
    let client = Client::new();
    let (source, destination) = (Path::new(OsStr::from_bytes(source)), absolute(&client, destination)?);
    let file = Source::open(source)?;
    if file.is_empty() {
        console.warning(format_args!("file `{}` is empty.", source.display()));
    }
    let (access, mut nodes) = look_up(&client, &job)?;
    if let Some(list) = last(Key::Nodes) {
        nodes = narrowed(nodes, &list, &job)?;
    }
    if last(Key::Verbose).is_some() {
        let names = hostlist::fold(access.nodes.iter().map(|node| &node.name).filter(|&name| nodes.contains(name)));
        console.info(format_args!("sending {} to {destination} on {names}", source.display()));
    }
    let patience = last(Key::Timeout).and_then(|seconds| leading_number(&seconds)).filter(|&seconds| seconds > 0);
    let transfer = Transfer {
        access: &access,
        is_wanted: &|node| nodes.contains(node),
        replace: last(Key::Force).is_some(),
        keep_times: last(Key::Preserve).is_some(),
        patience: patience.map_or(PATIENCE, |seconds| Duration::from_secs(seconds.into())),
    };
    transfer.send(&file, |_| destination.clone(), false)?;
    if last(Key::SendLibs).is_some_and(|answer| libraries::are_wanted(&answer)) {
        libraries::send(console, &transfer, source, last(Key::Exclude).as_deref(), |_| destination.clone())?;
    }
    Ok(())
}

/// A relative name starts from `BcastParameters=DestDir`, or else from here.
fn absolute(client: &Client, name: &BString) -> Result<BString, Failure> {
    if name.starts_with(b"/") {
        return Ok(name.clone());
    }
    let folder = StepPolicy::from_settings(&client.settings()?.0).bcast_folder;
    let folder = folder.map_or_else(std::env::current_dir, |folder| Ok(PathBuf::from(folder)))?;
    Ok(folder.join(name.to_os_str_lossy()).into_os_string().into_vec().into())
}

/// The way to the job's nodes, and the names of those of the job or step.
fn look_up(client: &Client, typed: &str) -> Result<(Access, HashSet<String>), Failure> {
    let (job, step) = typed.split_once('.').map_or((typed, None), |(job, step)| (job, Some(step)));
    let job: Option<JobRef> = job.parse().ok();
    let name = if job.is_some() { typed } else { "0" };
    find(client, job, step).map_err(|error| {
        Failure::error(format_args!("Slurm job {name} lookup error: {error}")).because(&error).status(FAILED)
    })
}

fn find(client: &Client, job: Option<JobRef>, step: Option<&str>) -> Result<(Access, HashSet<String>), ClientError> {
    let unknown = || ClientError::Refused(RefusalCode::InvalidJobId.into());
    let job = job.ok_or_else(unknown)?;
    let filter = JobFilter { jobs: vec![job.clone()], ..JobFilter::default() };
    let id = match job.tasks {
        Some(_) => client.jobs(filter.clone(), false)?.first().ok_or_else(unknown)?.id,
        None => job.id,
    };
    let not_mine = |detail: String| ClientError::Refused(RefusalCode::InvalidUser.because(detail));
    let access = match client.access(id, None) {
        Err(ClientError::Refused(refusal)) if refusal.code == RefusalCode::AccessDenied => {
            Err(not_mine(refusal.detail))
        }
        // Root is let in for sstat's sake.
        Ok(access) if access.job.owner.uid != users::me() => {
            Err(not_mine(format!("it is {}'s job", access.job.owner.user)))
        }
        access => access,
    }?;
    let nodes = match step {
        None => access.nodes.iter().map(|node| node.name.clone()).collect(),
        Some(step) => {
            let running = RunningSteps::load(client, filter)?;
            let found = running.of(&access.job).find(|&found| Some(StepName::of(found)) == StepName::read(step));
            match found.ok_or_else(unknown)? {
                Some(step) => step.node_names().map(String::from).collect(),
                None => access.nodes.iter().take(1).map(|node| node.name.clone()).collect(),
            }
        }
    };
    Ok((access, nodes))
}

fn narrowed(nodes: HashSet<String>, list: &str, job: &str) -> Result<HashSet<String>, Failure> {
    let outside =
        || Failure::error(format_args!("Not all nodes in --nodelist/-w '{list}' are in job {job}.")).status(FAILED);
    let wanted = hostlist::expand(&hosts::list_or_file(list)?).map_err(|cause| outside().note(cause))?;
    let wanted = HashSet::from_iter(wanted);
    if !wanted.is_empty() && wanted.is_subset(&nodes) { Ok(wanted) } else { Err(outside()) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_table_of_options_is_sound() {
        assert_eq!(super::TABLE.faulty_names(), [""; 0]);
    }
}
