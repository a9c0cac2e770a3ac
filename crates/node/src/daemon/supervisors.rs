//! The daemon's side of its supervisors: starting them, adopting them, and learning of their ends.

use anyhow::{Context, Result};
use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::{JoinSet, spawn_blocking};

use super::groups::RecentGroups;
use super::standby::{Standby, Supervisor};
use crate::errand::read_answer;
use crate::plan::{Batch, Plan, User};
use crate::site::Site;
use crate::spool::{self, Spool};
use crate::supervisor::door::STEP_END_FOLLOWS;
use crate::supervisor::{Handover, Instruction, Trace, end_without_usage, fault};
use sluice_model::{Job, RunId, ScriptEnd, ScriptResult, StepId, StepRef};

const CLEAN_UP_INTERVAL: Duration = Duration::from_millis(100);
const MOST_SPARE_FOLDERS: usize = 64;

pub struct Supervisors {
    pub spool: Arc<Spool>,
    boot_id: Arc<str>,
    mailboxes: BTreeMap<RunId, UnboundedSender<Instruction>>,
    /// A task for each run that has not ended. Dropping them leaves the supervisors running.
    followers: JoinSet<(RunId, ScriptEnd, Option<Supervisor>)>,
    standby: Standby,
    groups: RecentGroups,
    step_news: (UnboundedSender<StepNews>, UnboundedReceiver<StepNews>),
    unspooled_ends: BTreeMap<StepRef, ScriptEnd>,
    /// Runs whose supervisors have seen them out, so that no keeper can be left in their folders.
    seen_out: BTreeSet<RunId>,
    spare_folders: Vec<PathBuf>,
}

/// A run of which a step has ended. That end comes along if it is not in the spool folder.
type StepNews = (RunId, Option<(StepId, ScriptEnd)>);

struct Contact {
    /// Absent if the supervisor is gone.
    connection: Option<UnixStream>,
    /// Absent if an earlier daemon started it.
    supervisor: Option<Supervisor>,
}

impl Supervisors {
    pub fn new(spool: Spool, boot_id: &str) -> Self {
        Supervisors {
            spool: spool.into(),
            boot_id: boot_id.into(),
            mailboxes: BTreeMap::new(),
            followers: JoinSet::new(),
            standby: Standby::default(),
            groups: RecentGroups::default(),
            step_news: unbounded_channel(),
            unspooled_ends: BTreeMap::new(),
            seen_out: BTreeSet::new(),
            spare_folders: Vec::new(),
        }
    }

    /// Takes over the runs in the spool folder, and returns them.
    pub fn adopt(&mut self) -> Result<Vec<RunId>> {
        for run in self.spool.runs().context("cannot list the spool folder")? {
            let connection = match UnixStream::connect(self.spool.socket_of(run)) {
                Err(error) if error.kind() == ErrorKind::ConnectionRefused => None,
                connected => {
                    Some(connected.with_context(|| format!("cannot reach the supervisor of job {}", run.job))?)
                }
            };
            let began = || self.spool.folder_of(run).join(spool::TRACE).exists() || end_of(&self.spool, run).is_some();
            if connection.is_some() || began() {
                self.follow(run, async { Ok(Contact { connection, supervisor: None }) });
            } else {
                // The last daemon died while starting it. The controller will miss it, and launch it again.
                self.spool.remove(run)?;
            }
        }
        Ok(self.mailboxes.keys().copied().collect())
    }

    pub fn start(&mut self, site: Arc<Site>, job: Arc<Job>, batch: Option<Batch>) {
        let (run, spool, spare) = (job.run(), self.spool.clone(), self.spare_folders.pop());
        let (look_up, waiting) = (self.groups.of(&job.owner), self.standby.take(job.owner.uid));
        let may_block = look_up.is_under_way() || waiting.is_none();
        let start = move || {
            let user = User::new(&job.owner, look_up.groups());
            hand_over(&spool, Plan::new(&site, job, user, batch, spool.folder_of(run))?, waiting, spare.as_deref())
        };
        let started = if may_block { spawn_blocking(start) } else { tokio::spawn(async { start() }) };
        self.follow(run, async { started.await? });
    }

    pub fn instruct(&self, run: RunId, instruction: Instruction) {
        // A supervisor that has just ended needs no more instructions.
        self.mailboxes.get(&run).map(|mailbox| mailbox.send(instruction));
    }

    pub fn end_of_step(&mut self, step: StepRef) -> Option<ScriptEnd> {
        self.unspooled_ends.remove(&step).or_else(|| spool::read_end(&self.spool.step_folder(step)))
    }

    pub fn discard(&mut self, run: RunId) {
        self.unspooled_ends.retain(|step, _| step.run != run);
        let is_wanted = self.seen_out.remove(&run) && self.spare_folders.len() < MOST_SPARE_FOLDERS;
        if is_wanted && let Ok(spare) = self.spool.retire(run) {
            self.spare_folders.push(spare);
        } else if let Err(error) = self.spool.remove(run) {
            log::warn!("cannot remove {}: {error}", self.spool.folder_of(run).display());
        }
    }

    pub fn discard_step(&self, step: StepRef) {
        if let Err(error) = self.spool.retire_step(step) {
            log::warn!("cannot remove {}: {error}", self.spool.step_folder(step).display());
        }
    }

    /// A run of which steps may have ended, with its own end if it has come to that.
    pub async fn next_news(&mut self) -> (RunId, Option<ScriptEnd>) {
        tokio::select! {
            Some((run, unspooled)) = self.step_news.1.recv() => {
                self.unspooled_ends.extend(unspooled.map(|(step, end)| (StepRef { run, step }, end)));
                (run, None)
            }
            Some(followed) = self.followers.join_next() => {
                let (run, end, free) = followed.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
                free.into_iter().for_each(|supervisor| self.standby.add(supervisor));
                self.mailboxes.remove(&run);
                // A power cut can bring a folder's last end back, which must then not drain the node.
                if matches!(end.result, ScriptResult::Exited(_)) && !end.epilog_failed {
                    self.seen_out.insert(run);
                }
                (run, Some(end))
            }
            never = self.standby.dismiss() => never,
        }
    }

    fn follow(&mut self, run: RunId, contact: impl Future<Output = Result<Contact>> + Send + 'static) {
        let (mailbox, instructions) = unbounded_channel();
        self.mailboxes.insert(run, mailbox);
        let (spool, boot_id, news) = (self.spool.clone(), self.boot_id.clone(), self.step_news.0.clone());
        let mut follower = Follower { run, spool, boot_id, instructions, news };
        self.followers.spawn(async move {
            let (end, free) = match contact.await {
                Ok(contact) => follower.see_through(contact).await,
                Err(error) => (fault(error), None),
            };
            (run, end, free)
        });
    }
}

/// Stays with one run until it has an end.
struct Follower {
    run: RunId,
    spool: Arc<Spool>,
    boot_id: Arc<str>,
    instructions: UnboundedReceiver<Instruction>,
    news: UnboundedSender<StepNews>,
}

impl Follower {
    /// Also returns the supervisor, if it can take another job.
    async fn see_through(&mut self, mut contact: Contact) -> (ScriptEnd, Option<Supervisor>) {
        let (run, mut relieved) = (self.run, false);
        loop {
            if let Some(connection) = contact.connection
                && let Err(error) = self.relay(connection).await
            {
                log::error!("cannot follow the supervisor of job {}: {error}", run.job);
            }
            if let Some(end) = end_of(&self.spool, run) {
                return (end, contact.supervisor);
            }
            log::error!("the supervisor of job {} is gone: ending what is left of the job", run.job);
            self.clean_up().await;
            let lost = end_without_usage(ScriptResult::Lost);
            let owed = spool::read::<Plan>(&self.spool.folder_of(run).join(spool::EPILOG_PLAN));
            let Some(plan) = owed.filter(|plan| *plan.boot_id == *self.boot_id) else { return (lost, None) };
            let relief = if relieved { Err(anyhow::anyhow!("it died too")) } else { relieve(&self.spool, &plan) };
            (contact, relieved) = match relief {
                Ok(contact) => (contact, true),
                Err(error) => {
                    log::error!("no supervisor runs the epilog of job {}: {error:#}", run.job);
                    return (ScriptEnd { epilog_failed: true, ..lost }, None);
                }
            };
        }
    }

    async fn clean_up(&self) {
        let folder = self.spool.folder_of(self.run);
        crate::ssh::close_lobby(&folder);
        let trace: Option<Trace> = spool::read(&folder.join(spool::TRACE));
        while trace.as_ref().is_some_and(|trace| !trace.clean_up(&self.boot_id)) {
            tokio::time::sleep(CLEAN_UP_INTERVAL).await;
        }
    }

    /// Passes instructions on until the supervisor has finished, or is gone.
    async fn relay(&mut self, connection: UnixStream) -> std::io::Result<()> {
        connection.set_nonblocking(true)?;
        let mut connection = tokio::net::UnixStream::from_std(connection)?;
        loop {
            tokio::select! {
                news = connection.read_u8() => match news {
                    Ok(STEP_END_FOLLOWS) => _ = self.news.send((self.run, read_answer(&mut connection).await.ok())),
                    Ok(_) => _ = self.news.send((self.run, None)),
                    Err(_) => return Ok(()),
                },
                Some(instruction) = self.instructions.recv() => {
                    // If this fails, the connection has closed.
                    let _ = connection.write_all(&spool::frame(&instruction)?).await;
                }
            }
        }
    }
}

fn end_of(spool: &Spool, run: RunId) -> Option<ScriptEnd> {
    spool::read_end(&spool.folder_of(run))
}

fn hand_over(spool: &Spool, mut plan: Plan, waiting: Option<Supervisor>, spare: Option<&Path>) -> Result<Contact> {
    let listener =
        furnish(spool, &mut plan, spare).with_context(|| format!("cannot create {}", plan.folder.display()))?;
    entrust(spool, &plan, listener, waiting)
}

/// Makes the run's folder, and returns its socket.
fn furnish(spool: &Spool, plan: &mut Plan, spare: Option<&Path>) -> std::io::Result<UnixListener> {
    let run = plan.job.run();
    spool.create(run, spare)?;
    let listener = UnixListener::bind(spool.socket_of(run))?;
    if !plan.hooks.epilog.is_empty() {
        spool::overwrite(&plan.folder.join(spool::EPILOG_PLAN), &plan.for_epilog()?)?;
    }
    crate::gpu_use::watch(&plan.folder, &plan.measured_gpus)?;
    Ok(listener)
}

/// Starts a supervisor in the place of a dead one. The folder is never without a socket.
fn relieve(spool: &Spool, plan: &Plan) -> Result<Contact> {
    // Users could reach their script through it, and must not reach the new socket.
    std::fs::set_permissions(&plan.folder, PermissionsExt::from_mode(0o700))?;
    let socket = spool.socket_of(plan.job.run());
    let fresh = socket.with_extension(std::process::id().to_string());
    let listener = UnixListener::bind(&fresh)?;
    std::fs::rename(fresh, socket)?;
    entrust(spool, plan, listener, None)
}

fn entrust(spool: &Spool, plan: &Plan, listener: UnixListener, waiting: Option<Supervisor>) -> Result<Contact> {
    let connection = UnixStream::connect(spool.socket_of(plan.job.run()))?;
    let supervisor = Supervisor::entrust(waiting, &Handover::new(plan, listener)?, plan.user.uid);
    Ok(Contact { connection: Some(connection), supervisor: Some(supervisor.context("cannot start a supervisor")?) })
}
