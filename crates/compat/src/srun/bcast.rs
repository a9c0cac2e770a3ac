//! `--bcast`: the step runs a copy of its program, made on each node.

use bstr::{BString, ByteSlice};
use sluice_model::config::StepPolicy;
use sluice_model::{Change, JobId, StepId, TaskLaunch, TaskProgram};
use sluice_rpc::Client;
use std::path::PathBuf;

use crate::console::Console;
use crate::failure::{Failure, Message};
use crate::request::{choices::Choices, environment::Variables, table::Step};
use crate::sbcast::transfer::{Source, Transfer};
use crate::sbcast::{PATIENCE, libraries};

pub struct Broadcast {
    program: PathBuf,
    /// A file, or a folder that ends in `/`.
    destination: BString,
    libraries: bool,
    excluded: Option<String>,
}

impl Broadcast {
    pub fn new(choices: &Choices, launch: &TaskLaunch, policy: &StepPolicy) -> Result<Option<Self>, Failure> {
        let Some(given) = choices.last(Step::Bcast) else { return Ok(None) };
        if choices.has(Step::MultiProg) {
            return Err(Failure::error("--bcast is not supported together with --multi-prog"));
        }
        let program = super::executable::find(&launch.command[0], b"")?;
        // As in Slurm, a relative name counts as none.
        let folder = policy.bcast_folder.as_ref().map_or(launch.work_dir.as_slice(), |folder| folder.as_bytes());
        let destination = match given.bytes() {
            path if path.starts_with(b"/") => path.into(),
            _ => [folder.trim_end_with(|last| last == '/'), b"/"].concat().into(),
        };
        let libraries = choices.last(Step::SendLibs).is_some_and(|given| libraries::are_wanted(&given.text()));
        Ok(Some(Broadcast { program, destination, libraries, excluded: choices.word(Step::BcastExclude) }))
    }

    /// Makes the copies, and points `launch` at them. A step that cannot have them is cancelled.
    pub fn send(
        &self,
        client: &Client,
        console: &mut Console,
        (job, step): (JobId, StepId),
        launch: &mut TaskLaunch,
        variables: &mut Variables,
    ) -> Result<(), Failure> {
        let path = |node: &str| match self.destination.ends_with(b"/") {
            true => {
                [self.destination.as_slice(), format!("slurm_bcast_{job}.{step}_{node}").as_bytes()].concat().into()
            }
            false => self.destination.clone(),
        };
        let nodes = client.access(job, Some(step))?.step.map(|step| step.nodes.clone()).unwrap_or_default();
        let names: Vec<_> = nodes.iter().map(|node| node.share.node.as_str()).collect();
        // Libraries have one folder for all nodes, since the tasks share their environment.
        let first = path(names.first().unwrap_or(&""));
        let transfer = Transfer {
            access: &client.access(job, None)?,
            is_wanted: &|node| names.contains(&node),
            replace: true,
            keep_times: true,
            patience: PATIENCE,
        };
        let mut sent = Source::open(&self.program).and_then(|source| transfer.send(&source, path, false));
        if self.libraries && sent.is_ok() {
            sent = libraries::send(console, &transfer, &self.program, self.excluded.as_deref(), |_| first.clone());
            let earlier = variables.remove(b"LD_LIBRARY_PATH".as_bstr()).filter(|list| !list.is_empty());
            let folders = [libraries::folder(&first)].into_iter().chain(earlier);
            variables.insert("LD_LIBRARY_PATH".into(), bstr::join(":", folders).into());
        }
        if let Err(failure) = sent {
            // Its lease would end it anyway.
            let _ = client.change(Change::SignalStep { job: job.into(), step, signal: None });
            let last = format!("Failed to broadcast '{}'. Step launch aborted.", self.program.display());
            return Err(failure.then(Message::Fatal(last)).status(1));
        }
        if self.destination.ends_with(b"/") {
            let mut homes: Vec<_> =
                nodes.iter().flat_map(|node| node.ranks.iter().map(|&rank| (rank, &node.share.node))).collect();
            homes.sort_unstable();
            let command = |node: &str| [path(node)].into_iter().chain(launch.command[1..].iter().cloned()).collect();
            launch.programs = homes.into_iter().map(|(_, node)| TaskProgram { command: command(node) }).collect();
        }
        launch.command[0] = first;
        Ok(())
    }
}
