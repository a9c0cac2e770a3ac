//! What a caller is shown of other users' jobs. Their own they get as they wrote them.

use sluice_model::{Answer, Identity, Job, JobView, Step, Uid, defuse};
use sluice_scheduler::Scheduler;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub(crate) struct Discretion {
    caller: Uid,
    reads_all_scripts: bool,
}

impl Discretion {
    pub fn towards(caller: &Identity, snapshot: &Scheduler) -> Self {
        Discretion { caller: caller.uid, reads_all_scripts: snapshot.is_operator(caller) }
    }

    pub fn job(self, job: &mut Job) {
        if job.owner.uid != self.caller {
            if !self.reads_all_scripts {
                job.withhold_script_and_environment();
            }
            job.defuse();
        }
    }

    pub fn view(self, view: &mut JobView) {
        if view.uid != self.caller {
            defuse(&mut view.name);
            view.record.iter_mut().for_each(|job| self.job(Arc::make_mut(job)));
        }
    }

    pub fn step(self, mut step: Arc<Step>, job: &Job) -> Arc<Step> {
        if job.owner.uid != self.caller {
            let step = Arc::make_mut(&mut step);
            if !self.reads_all_scripts {
                step.withhold_environment();
            }
            step.defuse();
        }
        step
    }

    /// Steps and views are left as they are: each has been through `step` or `view`.
    pub fn answer(self, mut answer: Answer) -> Answer {
        match &mut answer {
            Answer::History { jobs } => jobs.iter_mut().for_each(|job| self.job(job)),
            Answer::Standing { job, step } if job.owner.uid != self.caller => {
                *step = step.take().map(|step| self.step(step, job));
                self.job(Arc::make_mut(job));
            }
            _ => {}
        }
        answer
    }
}
