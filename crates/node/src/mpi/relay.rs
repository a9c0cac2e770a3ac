//! The keeper's side: it starts the server, and carries bytes between it and `srun` without ever blocking.

use anyhow::{Context, Result, anyhow};
use nix::sys::signal::SigSet;
use nix::unistd;
use rustix::event::{PollFd, PollFlags};
use sluice_rpc::StepDoor;
use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use super::world::World;
use super::{Greeting, PIECE_BYTES, pmi, pmix, receive, send};
use crate::keeper::Setting;
use crate::plan::Environment;
use crate::plan::environment::set;
use crate::supervisor::launch::{self, Wiring};
use crate::supervisor::privileges;
use sluice_model::{FromStep, MpiFrames, MpiKind};

/// How long the server may take to start. Meanwhile the keeper hears no orders.
const START_PATIENCE: Duration = Duration::from_secs(20);
const MAX_GREETING_BYTES: u64 = 16 << 20;
/// What the keeper holds for a server that does not read.
const MAX_BACKLOG_BYTES: usize = 256 << 20;

pub struct Relay<'a> {
    setting: Setting<'a>,
    /// Absent once the server has gone.
    server: Option<UnixStream>,
    backlog: VecDeque<u8>,
    /// The tasks' ends of their `PMI_FD`, until they have been started.
    doors: Vec<OwnedFd>,
    /// For `libpmix` and the tasks' session files.
    folder: Option<PathBuf>,
}

impl<'a> Relay<'a> {
    /// Starts the server, and adds to each task's variables those that lead to it.
    pub fn start(setting: Setting<'a>, kind: MpiKind, environments: &mut [&mut Environment]) -> Result<Self> {
        let mut relay = Relay { setting, server: None, backlog: VecDeque::new(), doors: Vec::new(), folder: None };
        let (ours, theirs) = UnixStream::pair()?;
        let mut sockets = vec![OwnedFd::from(theirs)];
        match kind {
            MpiKind::Pmi2 => {
                for environment in environments.iter_mut() {
                    let (door, served) = UnixStream::pair().context("cannot make a task's PMI socket")?;
                    set(environment, "PMI_FD", door.as_raw_fd());
                    relay.doors.push(door.into());
                    sockets.push(served.into());
                }
            }
            MpiKind::Pmix => relay.make_folder().context("cannot make a folder for PMIx in /tmp")?,
        }
        let environment = environments.first().context("the step has no task here")?;
        setting.process.fork_with_only_these(sockets, |sockets| relay.serve(sockets, environment).is_err().into())?;

        ours.set_read_timeout(Some(START_PATIENCE))?;
        let greeting = receive::<Greeting>((&ours).take(MAX_GREETING_BYTES), &mut MpiFrames::default());
        let greeting = greeting.ok().flatten().with_context(|| format!("the {kind} server did not start"))?;
        for (environment, variables) in environments.iter_mut().zip(greeting.map_err(|why| anyhow!(why))?) {
            set(environment, "SLURM_MPI_TYPE", kind);
            environment.extend(variables);
        }
        ours.set_nonblocking(true)?;
        relay.server = Some(ours);
        Ok(relay)
    }

    fn make_folder(&mut self) -> io::Result<()> {
        let (user, step) = (&self.setting.job.user, self.setting.plan.step.id);
        let folder = self.folder.insert(unistd::mkdtemp(format!("/tmp/sluice-pmix.{step}.XXXXXX").as_str())?);
        match unistd::Uid::effective().is_root() {
            true => std::os::unix::fs::lchown(folder, Some(user.uid.0), Some(user.gid.0)),
            false => Ok(()),
        }
    }

    /// The server's `main`. The first socket leads to the keeper, and the others to the tasks.
    fn serve(&self, sockets: Vec<OwnedFd>, environment: &Environment) -> Result<()> {
        let Setting { job, plan, confinement, .. } = self.setting;
        let mut sockets = sockets.into_iter().map(UnixStream::from);
        let keeper = sockets.next().context("no way to the keeper")?;
        let world = World::of(&plan.step, plan.node_index);
        let settle = || -> Result<()> {
            launch::step_down(&job.user, confinement, &Wiring::default())?;
            // Signals for the step's processes are not meant for it, and the daemon's log is not the user's.
            SigSet::all().thread_set_mask()?;
            let null = File::options().write(true).open("/dev/null")?;
            rustix::stdio::dup2_stdout(&null).and(rustix::stdio::dup2_stderr(&null))?;
            Ok(nix::sys::prctl::set_name(c"sluice-mpi")?)
        };
        let complain = |error: anyhow::Error| Ok(send(&keeper, &Greeting::Err(format!("{error:#}")))?);
        match (settle(), &self.folder) {
            (Err(error), _) => complain(error),
            (Ok(()), None) => pmi::serve(world, &keeper, sockets.collect()),
            (Ok(()), Some(folder)) => match pmix::Server::start(&world, folder, environment, &keeper) {
                Ok(server) => server.serve(&keeper),
                Err(error) => complain(error),
            },
        }
    }

    /// In a task's process, before exec: its `PMI_FD` is to stay open.
    pub fn bequeath(&self, place: usize) {
        if let Some(door) = self.doors.get(place) {
            // It can only fail for a descriptor that is not open.
            let _ = rustix::io::fcntl_setfd(door, rustix::io::FdFlags::empty());
        }
    }

    pub fn tasks_started(&mut self) {
        self.doors.clear();
    }

    pub fn interest(&self, srun: &StepDoor) -> Option<PollFd<'_>> {
        let mut flags = PollFlags::empty();
        flags.set(PollFlags::IN, srun.has_room());
        flags.set(PollFlags::OUT, !self.backlog.is_empty());
        self.server.as_ref().filter(|_| !flags.is_empty()).map(|server| PollFd::new(server, flags))
    }

    pub fn hear(&mut self, bytes: &[u8]) {
        if self.backlog.len() + bytes.len() > MAX_BACKLOG_BYTES {
            self.server = None;
        }
        if self.server.is_some() {
            self.backlog.extend(bytes);
        }
    }

    /// Moves whatever can be moved now.
    pub fn turn(&mut self, srun: &mut StepDoor) {
        let Some(server) = self.server.take() else { return };
        let is_open =
            |outcome: io::Result<()>| outcome.map_or_else(|error| error.kind() == ErrorKind::WouldBlock, |()| true);
        if is_open(read_out(&server, srun)) && is_open(self.write_backlog(&server)) {
            self.server = Some(server);
        }
    }

    fn write_backlog(&mut self, mut server: &UnixStream) -> io::Result<()> {
        while !self.backlog.is_empty() {
            let written = server.write(self.backlog.as_slices().0)?;
            self.backlog.drain(..written);
        }
        Ok(())
    }
}

fn read_out(server: &UnixStream, srun: &mut StepDoor) -> io::Result<()> {
    while srun.has_room() {
        let mut piece = Vec::with_capacity(PIECE_BYTES);
        match rustix::io::read(server, rustix::buffer::spare_capacity(&mut piece))? {
            0 => return Err(ErrorKind::UnexpectedEof.into()),
            _ => srun.send(FromStep::Mpi(piece.into())),
        }
    }
    Ok(())
}

/// What is in the folder is the user's, so it is removed as the user.
impl Drop for Relay<'_> {
    fn drop(&mut self) {
        let Some(folder) = self.folder.take() else { return };
        let remove = || -> Result<()> {
            privileges::drop_to(&self.setting.job.user, &[])?;
            Ok(std::fs::remove_dir_all(&folder)?)
        };
        if let Ok(remover) = self.setting.process.fork(|| remove().is_err().into()) {
            let _ = nix::sys::wait::waitpid(remover, None);
        }
    }
}
