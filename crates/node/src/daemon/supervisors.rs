//! The daemon's side of its supervisors: starting them, adopting them, and learning of their ends.

use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::{JoinSet, spawn_blocking};

use super::groups::RecentGroups;
use super::standby::{Standby, Supervisor};
use crate::plan::{Batch, Plan, User};
use crate::site::Site;
use crate::spool::{self, Spool};
use crate::supervisor::{Handover, Instruction, Trace, end_without_usage, fault};
use sluice_model::{Job, RunId, ScriptEnd, ScriptResult};

const CLEAN_UP_INTERVAL: Duration = Duration::from_millis(100);

pub struct Supervisors {
    pub spool: Arc<Spool>,
    boot_id: Arc<str>,
    mailboxes: BTreeMap<RunId, UnboundedSender<Instruction>>,
    /// A task for each run that has not ended. Dropping them leaves the supervisors running.
    followers: JoinSet<(RunId, ScriptEnd, Option<Supervisor>)>,
    standby: Standby,
    groups: RecentGroups,
    /// The runs of which a step has ended.
    step_news: (UnboundedSender<RunId>, UnboundedReceiver<RunId>),
}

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
            let began = [spool::TRACE, spool::END].iter().any(|name| self.spool.folder_of(run).join(name).exists());
            if connection.is_some() || began {
                self.follow(run, async { Ok(Contact { connection, supervisor: None }) });
            } else {
                // The last daemon died while starting it. The controller will miss it, and launch it again.
                self.spool.remove(run)?;
            }
        }
        Ok(self.mailboxes.keys().copied().collect())
    }

    pub fn start(&mut self, site: Arc<Site>, job: Arc<Job>, batch: Option<Batch>) {
        let (run, spool) = (job.run(), self.spool.clone());
        let (look_up, waiting) = (self.groups.of(&job.owner), self.standby.take(job.owner.uid));
        let start = move || {
            let user = User::new(&job.owner, look_up.groups());
            hand_over(&spool, &Plan::new(&site, job, user, batch, spool.folder_of(run))?, waiting)
        };
        self.follow(run, async { spawn_blocking(start).await? });
    }

    pub fn instruct(&self, run: RunId, instruction: Instruction) {
        // A supervisor that has just ended needs no more instructions.
        self.mailboxes.get(&run).map(|mailbox| mailbox.send(instruction));
    }

    /// A run of which steps may have ended, with its own end if it has come to that.
    pub async fn next_news(&mut self) -> (RunId, Option<ScriptEnd>) {
        tokio::select! {
            Some(run) = self.step_news.1.recv() => (run, None),
            Some(followed) = self.followers.join_next() => {
                let (run, end, free) = followed.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
                free.into_iter().for_each(|supervisor| self.standby.add(supervisor));
                self.mailboxes.remove(&run);
                (run, Some(end))
            }
            never = self.standby.dismiss() => never,
        }
    }

    fn follow(&mut self, run: RunId, contact: impl Future<Output = Result<Contact>> + Send + 'static) {
        let (mailbox, instructions) = unbounded_channel();
        self.mailboxes.insert(run, mailbox);
        let (folder, boot_id) = (self.spool.folder_of(run), self.boot_id.clone());
        let news = self.step_news.0.clone();
        self.followers.spawn(async move {
            let Contact { connection, supervisor } = match contact.await {
                Ok(contact) => contact,
                Err(error) => return (run, fault(error), None),
            };
            if let Some(connection) = connection
                && let Err(error) = relay(connection, instructions, || _ = news.send(run)).await
            {
                log::error!("cannot follow the supervisor of job {}: {error}", run.job);
            }
            if let Some(end) = spool::read(&folder.join(spool::END)) {
                return (run, end, supervisor);
            }
            log::error!("the supervisor of job {} is gone: ending what is left of the job", run.job);
            crate::ssh::close_lobby(&folder);
            let trace: Option<Trace> = spool::read(&folder.join(spool::TRACE));
            while trace.as_ref().is_some_and(|trace| !trace.clean_up(&boot_id)) {
                tokio::time::sleep(CLEAN_UP_INTERVAL).await;
            }
            (run, end_without_usage(ScriptResult::Lost), None)
        });
    }
}

fn hand_over(spool: &Spool, plan: &Plan, waiting: Option<Supervisor>) -> Result<Contact> {
    let run = plan.job.run();
    let listener = spool.create(run).and_then(|()| UnixListener::bind(spool.socket_of(run)));
    let listener = listener.with_context(|| format!("cannot create {}", plan.folder.display()))?;
    crate::gpu_use::watch(&plan.folder, &plan.measured_gpus)?;
    let connection = UnixStream::connect(spool.socket_of(run))?;
    let supervisor = Supervisor::entrust(waiting, &Handover::new(plan, listener)?, plan.user.uid);
    Ok(Contact { connection: Some(connection), supervisor: Some(supervisor.context("cannot start a supervisor")?) })
}

/// Passes instructions on until the supervisor has finished, or is gone.
async fn relay(
    connection: UnixStream,
    mut instructions: UnboundedReceiver<Instruction>,
    step_ended: impl Fn(),
) -> std::io::Result<()> {
    connection.set_nonblocking(true)?;
    let mut connection = tokio::net::UnixStream::from_std(connection)?;
    loop {
        tokio::select! {
            news = connection.read_u8() => match news {
                Ok(_) => step_ended(),
                Err(_) => return Ok(()),
            },
            Some(instruction) = instructions.recv() => {
                // If this fails, the connection has closed.
                let _ = connection.write_all(&spool::frame(&instruction)?).await;
            }
        }
    }
}
