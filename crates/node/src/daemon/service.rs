//! What the daemon does for commands that come to it directly, with a ticket.

use sluice_rpc::NodeService;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::net::UnixStream;
use tokio::sync::mpsc;

use crate::errand;
use crate::spool::{self, Spool};
use crate::supervisor::Trace;
use sluice_model::{CopyPart, NodeUsage, Refusal, RefusalCode, RunId, StepRef, Uid};

/// How long a command that has overtaken the controller's order waits for it here.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Reception {
    pub spool: Arc<Spool>,
}

impl Reception {
    async fn await_job(&self, run: RunId, uid: Uid) -> Result<(), Refusal> {
        let started = Instant::now();
        loop {
            match self.check_owner(run, uid) {
                Err(refusal) if refusal.code == RefusalCode::InvalidJobId && started.elapsed() < PATIENCE => {
                    tokio::time::sleep(started.elapsed() / 4).await;
                }
                outcome => return outcome,
            }
        }
    }

    fn check_owner(&self, run: RunId, uid: Uid) -> Result<(), Refusal> {
        let trace: Option<Trace> = spool::read(&self.spool.folder_of(run).join(spool::TRACE));
        match trace {
            Some(trace) if trace.user == uid => Ok(()),
            Some(_) => Err(RefusalCode::AccessDenied.because("the job is someone else's")),
            None => Err(RefusalCode::InvalidJobId.because("the job does not run on this node")),
        }
    }
}

impl NodeService for Reception {
    async fn keeper(&self, step: StepRef, uid: Uid) -> Result<UnixStream, Refusal> {
        let started = Instant::now();
        while started.elapsed() < PATIENCE {
            if self.spool.step_folder(step).join(spool::SOCKET).exists() {
                // Before connecting, since a new connection displaces the keeper's last.
                self.check_owner(step.run, uid)?;
                if let Ok(connection) = UnixStream::connect(self.spool.step_socket(step)).await {
                    return Ok(connection);
                }
            }
            tokio::time::sleep(started.elapsed() / 4).await;
        }
        Err(RefusalCode::InvalidJobId.because("the step does not run on this node"))
    }

    async fn copy(&self, run: RunId, uid: Uid, parts: mpsc::Receiver<CopyPart>) -> Result<(), Refusal> {
        self.await_job(run, uid).await?;
        let outcome = errand::copy::pass_on(&self.spool, run, parts).await.map_err(job_is_gone)?;
        outcome.map_err(|why| RefusalCode::NotCopied.because(why))
    }

    async fn usage(&self, run: RunId, uid: Uid) -> Result<NodeUsage, Refusal> {
        self.await_job(run, uid).await?;
        errand::usage::gather(&self.spool, run, PATIENCE).await.map_err(job_is_gone)
    }
}

fn job_is_gone(error: std::io::Error) -> Refusal {
    RefusalCode::InvalidJobId.because(format!("the job's supervisor does not answer: {error}"))
}
