//! Gives a job's owner the way to its nodes, and a ticket that they will honour.

use sluice_model::{Access, Answer, Identity, JobId, NodeAddress, NodeContact, Refusal, RefusalCode, StepId, Uid};
use sluice_rpc::ClusterKey;
use sluice_scheduler::Scheduler;
use std::{os::unix::ffi::OsStrExt, path::PathBuf};
use tokio::sync::mpsc;

pub(crate) struct Gate {
    pub key: ClusterKey,
    /// The socket of the only node, in a cluster without a network.
    pub local_node: Option<PathBuf>,
}

impl Gate {
    pub fn answer(
        &self,
        snapshot: &Scheduler,
        caller: &Identity,
        job: JobId,
        step: Option<StepId>,
    ) -> Result<mpsc::Receiver<Result<Answer, Refusal>>, Refusal> {
        let (answers, receiver) = mpsc::channel(1);
        let _ = answers.try_send(Ok(Answer::Access(self.access(snapshot, caller, job, step)?)));
        Ok(receiver)
    }

    fn access(
        &self,
        snapshot: &Scheduler,
        caller: &Identity,
        job: JobId,
        step: Option<StepId>,
    ) -> Result<Access, Refusal> {
        let job = snapshot.job(job).filter(|job| snapshot.may_see_job(caller, job)).ok_or(RefusalCode::InvalidJobId)?;
        // For sstat. Root could become the owner anyway.
        if job.owner.uid != caller.uid && (caller.uid != Uid::ROOT || step.is_some()) {
            return Err(RefusalCode::AccessDenied.because(format!("it is {}'s job", job.owner.user)));
        }
        if !job.is_live() {
            return Err(RefusalCode::AlreadyDone.into());
        }
        let allocation = job.allocation.as_ref().ok_or(RefusalCode::JobPending)?;
        let record = step.map(|step| snapshot.step(job.id, step).ok_or(RefusalCode::AlreadyDone)).transpose()?;
        let names: Vec<_> =
            record.map_or_else(|| allocation.node_names().collect(), |step| step.node_names().collect());
        Ok(Access {
            job: job.clone(),
            step: record.cloned(),
            nodes: names.into_iter().map(|name| self.contact(snapshot, name)).collect::<Result<_, _>>()?,
            certificate: self.key.certificate(),
            ticket: self.key.ticket(job.run(), step, job.owner.uid),
            kill_wait: snapshot.config().launch.kill_wait,
        })
    }

    fn contact(&self, snapshot: &Scheduler, name: &str) -> Result<NodeContact, Refusal> {
        let nodes = &snapshot.config().nodes;
        let found = nodes.binary_search_by(|node| sluice_model::text::hostlist::compare(&node.name, name));
        let node = &nodes[found.map_err(|_| RefusalCode::InvalidNodeName.because(name))?];
        let address = match &self.local_node {
            Some(socket) => NodeAddress::Local(socket.as_os_str().as_bytes().into()),
            None => NodeAddress::Tcp { host: node.address.clone(), port: node.port },
        };
        Ok(NodeContact { name: name.into(), address })
    }
}
