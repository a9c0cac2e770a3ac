//! What the controllers share, and all that outlasts them.

use sluice_model::{BlobId, Epoch, Job, JobId, NodeRecord, RunId, SavedState, Step, StepRef, Timestamp, Write};
use sluice_store::Blob;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Default)]
pub struct Disk {
    /// That of the one controller that may write.
    pub epoch: Epoch,
    pub runs: BTreeMap<RunId, Arc<Job>>,
    pub steps: BTreeMap<StepRef, Arc<Step>>,
    nodes: BTreeMap<String, NodeRecord>,
    blobs: Vec<Blob>,
}

impl Disk {
    pub fn write(&mut self, writes: &[Write], blobs: &[Blob]) {
        self.blobs.extend_from_slice(blobs);
        for write in writes {
            match write {
                Write::Job(job) => _ = self.runs.insert(job.run(), job.clone()),
                Write::Step(step) => _ = self.steps.insert(step.id, step.clone()),
                Write::Node(node) => _ = self.nodes.insert(node.name.clone(), node.clone()),
                // The simulated cluster has no accounts and no reservations.
                Write::Account(_) | Write::Consumption(_) | Write::Reservation(_) | Write::DeleteReservation(_) => {}
            }
        }
    }

    pub fn blob(&self, id: BlobId) -> Option<Vec<u8>> {
        self.blobs.iter().find(|blob| blob.id() == id).map(|blob| blob.bytes().into())
    }

    /// The last attempt of each job.
    pub fn latest(&self) -> impl Iterator<Item = &Job> + use<'_> {
        let latest: BTreeMap<JobId, &Job> = self.runs.values().map(|job| (job.id, &**job)).collect();
        latest.into_values()
    }

    pub fn state(&self, ended_since: Timestamp) -> SavedState {
        let in_queue = |job: &&Job| job.is_live() || job.ended >= Some(ended_since);
        SavedState {
            last_job: self.runs.keys().last().map(|run| run.job).unwrap_or_default(),
            jobs: self.latest().filter(in_queue).cloned().collect(),
            steps: self.steps.values().filter(|step| step.ended.is_none()).map(|step| (**step).clone()).collect(),
            nodes: self.nodes.values().cloned().collect(),
            ..SavedState::default()
        }
    }
}
