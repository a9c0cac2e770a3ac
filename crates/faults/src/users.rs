//! The commands that people and scripts run. Like the real ones, they repeat only what carries a key.

use sluice_controller::rounds::{Application, Request};
use sluice_model::text::gres;
use sluice_model::*;
use sluice_scheduler::{Applicant, Stored};
use sluice_store::Blob;
use std::sync::Arc;
use tokio::sync::oneshot::{self, error::TryRecvError};

use crate::chance::{Chance, Fault, SECOND, Tick};
use crate::checker::{Checker, Receipt};
use crate::controller::Controller;
use crate::disk::Disk;
use crate::script::Script;

/// How long `sbatch` goes on trying.
const PATIENCE: Tick = 60 * SECOND;
const ATTEMPT_SECONDS: u64 = 10;

struct Sbatch {
    submission: Submission,
    script: Script,
    tasks: Option<u32>,
    answer: Option<oneshot::Receiver<Result<Submitted, Refusal>>>,
    next_attempt: Tick,
    gives_up: Tick,
}

#[derive(Default)]
pub struct Users {
    submitting: Vec<Sbatch>,
    acknowledged: Vec<JobId>,
}

fn root() -> Identity {
    Identity { uid: Uid::ROOT, gid: Gid(0), user: "root".into(), group: "root".into(), groups: Vec::new() }
}

impl Users {
    pub fn submit(&mut self, chance: &mut Chance) {
        let nodes = if chance.one_in(3) { chance.random.u32(2..=3) } else { 1 };
        let resources = ResourceRequest {
            nodes: Some(NodeRange { min: nodes, max: nodes }),
            cpus_per_task: Some(chance.random.u32(1..=3)),
            memory: Some(Memory::PerNode(Mib(chance.random.u64(1..=3) * 1000))),
            gres_per_node: if chance.one_in(3) { gres::parse("gpu:1").unwrap() } else { Vec::new() },
            ..ResourceRequest::default()
        };
        let request = JobRequest {
            resources: resources.into(),
            time_limit: Some(TimeLimit::Minutes(chance.random.u32(10..30))),
            requeue: Some(!chance.one_in(6)),
            ..JobRequest::default()
        };
        let tasks = chance.one_in(5).then(|| chance.random.u32(2..6));
        let after = chance.random.choice(&self.acknowledged).filter(|_| chance.one_in(6));
        let submission = Submission {
            key: SubmitKey(chance.random.u64(1..)),
            request,
            array: tasks.map(|tasks| format!("1-{tasks}%2").parse().unwrap()),
            dependency: after.map(|job| format!("afterany:{job}").parse().unwrap()).unwrap_or_default(),
            ..Submission::default()
        };
        let (length, status) = (chance.within(60) - chance.now + 1, chance.one_in(8).into());
        let script = Script { length, status, calls_srun: chance.one_in(3) };
        let (next_attempt, gives_up) = (chance.now, chance.now + PATIENCE);
        self.submitting.push(Sbatch { submission, script, tasks, answer: None, next_attempt, gives_up });
    }

    /// Reads the answers that have come, and asks again where none has.
    pub fn work(
        &mut self,
        mut controller: Option<&mut Controller>,
        disk: &Disk,
        chance: &mut Chance,
        checker: &mut Checker,
    ) {
        self.submitting.retain_mut(|sbatch| {
            match sbatch.answer.as_mut().map(oneshot::Receiver::try_recv) {
                Some(Ok(Ok(submitted))) if !chance.strikes(Fault::LostReply, 4) => {
                    let Sbatch { submission, script, tasks, .. } = sbatch;
                    checker.acknowledged(Receipt {
                        job: submitted.job,
                        key: submission.key,
                        script: *script,
                        tasks: *tasks,
                    });
                    self.acknowledged.push(submitted.job);
                    return false;
                }
                None | Some(Err(TryRecvError::Empty)) => {}
                Some(_) => sbatch.answer = None,
            }
            if let Some(controller) = controller.as_deref_mut().filter(|_| chance.now >= sbatch.next_attempt) {
                sbatch.next_attempt = chance.within(ATTEMPT_SECONDS) + 2;
                sbatch.ask(controller, disk);
            }
            chance.now < sbatch.gives_up
        });
    }

    /// Cancels, requeues, suspends or resumes some job.
    pub fn meddle(&self, controller: &mut Controller, chance: &mut Chance, checker: &mut Checker) {
        let Some(&job) = chance.random.choice(self.acknowledged.iter().rev().take(6)) else { return };
        let requeue = JobAction::Requeue { hold: false, special_exit: false, only_incomplete: false };
        let action = chance.random.choice([JobAction::Cancel, requeue, JobAction::Suspend, JobAction::Resume]).unwrap();
        checker.meddled(job, &action);
        act(controller, job, action);
    }

    pub fn are_done(&self) -> bool {
        self.submitting.is_empty()
    }
}

impl Sbatch {
    fn ask(&mut self, controller: &mut Controller, disk: &Disk) {
        let blobs = [Blob::new(self.script.write()), Blob::new("")];
        let forgotten = controller.snapshot.forgotten_targets(&self.submission.dependency);
        let past = disk.latest().filter(|job| forgotten.contains(&job.array_id())).cloned().collect();
        let (owner, (reply, answer)) = (Arc::new(root()), oneshot::channel());
        let application = Application {
            applicant: Applicant { caller: owner.clone(), owner, favoured: false },
            submission: self.submission.clone(),
            stored: Stored { script: blobs[0].id(), environment: blobs[1].id(), past },
            blobs,
        };
        controller.inbox.push(Request::Submit(application.into(), reply));
        self.answer = Some(answer);
    }
}

fn change(controller: &mut Controller, change: Change) {
    controller.inbox.push(Request::Change { caller: root(), change, past: Vec::new(), reply: oneshot::channel().0 });
}

pub fn act(controller: &mut Controller, job: JobId, action: JobAction) {
    let filter = JobFilter { jobs: vec![JobRef { id: job, tasks: None }], ..JobFilter::default() };
    change(controller, Change::Jobs { filter: filter.into(), action });
}

pub fn srun(controller: &mut Controller, job: JobId, chance: &mut Chance) {
    let request = StepRequest { job, key: SubmitKey(chance.random.u64(1..)), overlap: true, ..StepRequest::default() };
    change(controller, Change::CreateStep(request.into()));
}

pub fn reconfigure(controller: &mut Controller) {
    controller.inbox.push(Request::Reconfigure(controller.snapshot.config().clone(), oneshot::channel().0));
}
