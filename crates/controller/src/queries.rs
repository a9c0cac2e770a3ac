//! Answers questions from a snapshot or the history, in pages. The engine never hears of them.

use sluice_model::{
    Answer, BlobId, HistoryFilter, Identity, Job, JobFilter, JobId, JobView, Query, Refusal, RefusalCode, Step,
};
use sluice_scheduler::Scheduler;
use std::ops::ControlFlow;
use std::sync::Arc;
use tokio::runtime::Handle;
use tokio::sync::mpsc;

use crate::discretion::Discretion;
use crate::pager::{Answers, Page, Pager, record_size, step_size, view_size};
use crate::turns::{self, Turn};
use crate::{Shared, leadership, now};

pub(crate) fn answer(shared: Arc<Shared>, caller: Identity, query: Query) -> mpsc::Receiver<Result<Answer, Refusal>> {
    let (answers, receiver) = mpsc::channel(2);
    if query == Query::Settings {
        // Every `srun` waits for this before all else.
        let _ = answers.try_send(Ok(settings(&shared)));
        return receiver;
    }
    let is_small = query == Query::Ping;
    let threads = if is_small { Handle::current() } else { turns::background().handle().clone() };
    threads.spawn_blocking(move || {
        let turn = if is_small { shared.turns.skip() } else { shared.turns.take() };
        let snapshot = Scheduler::clone(&shared.snapshot.load()).seen_at(now());
        let discretion = Discretion::towards(&caller, &snapshot);
        let last = Inquiry { shared: &shared, snapshot, caller, discretion, answers: &answers, turn: &turn }.run(query);
        drop(turn);
        let _ = answers.blocking_send(last);
    });
    receiver
}

fn settings(shared: &Shared) -> Answer {
    let snapshot = shared.snapshot.load();
    let mut settings = snapshot.config().settings();
    if let Some(next) = settings.iter_mut().find(|setting| setting.key == "NEXT_JOB_ID") {
        next.value = (snapshot.last_job_id().0 + 1).to_string();
    }
    Answer::Settings { settings, started: shared.started }
}

pub(crate) fn unreadable(error: sluice_store::Error) -> Refusal {
    RefusalCode::Unreadable.because(error)
}

struct Inquiry<'a, 't> {
    shared: &'a Shared,
    snapshot: Scheduler,
    caller: Identity,
    discretion: Discretion,
    answers: &'a Answers,
    turn: &'a Turn<'t>,
}

impl<'t> Inquiry<'_, 't> {
    /// Returns the last answer; earlier pages have been sent.
    fn run(&self, query: Query) -> Result<Answer, Refusal> {
        let config = self.snapshot.config();
        match query {
            Query::Jobs { filter, with_records, reads_tables } => match reads_tables {
                true => self.queue(&filter, with_records, Answer::JobTable),
                false => self.queue(&filter, with_records, |jobs| Answer::Jobs { jobs }),
            },
            Query::History(filter) => self.history(&filter),
            Query::Steps(filter) => {
                let mut pager = self.pager(|steps| Answer::Steps { steps });
                let shown = |step: &Arc<Step>| {
                    let job = self.snapshot.job(step.id.run.job).filter(|job| self.sees(job))?;
                    Some((self.discretion.step(step.clone(), job), step_size(step)))
                };
                let mut steps = self.snapshot.steps_in(&filter).filter_map(shown);
                let _ = steps.try_for_each(|(step, bytes)| pager.push(step, bytes));
                Ok(pager.last_page())
            }
            Query::Priorities(filter) => {
                let mut pager = self.pager(|jobs| Answer::Priorities { jobs });
                let _ = self.snapshot.job_priorities(&self.caller, &filter).try_for_each(|job| pager.push(job, 0));
                Ok(pager.last_page())
            }
            Query::Shares => {
                let mut pager = self.pager(|associations| Answer::Shares { associations });
                let _ = self.snapshot.share_views(&self.caller).into_iter().try_for_each(|view| pager.push(view, 0));
                Ok(pager.last_page())
            }
            Query::Watch { .. }
            | Query::Settings
            | Query::Access { .. }
            | Query::Why { .. }
            | Query::Sizing(_)
            | Query::Vacancies
            | Query::Entitlements => Err(RefusalCode::NotSupported.because("no question to a snapshot")),
            Query::Cluster => Ok(Answer::Cluster(self.snapshot.cluster_view(&self.caller))),
            Query::Overview(scope) => {
                self.snapshot.overview(&self.caller, &scope, &self.shared.forecast.load_full()).map(Answer::Overview)
            }
            Query::Accounts => Ok(self.snapshot.account_records_for(&self.caller)),
            Query::Script(job) => self.private_text(job, |job| job.script),
            Query::Environment(job) => self.private_text(job, |job| job.environment),
            Query::Ping => {
                let standing_by = self.shared.lease.as_ref().map(|lease| lease.standing_by()).unwrap_or_default();
                Ok(Answer::Pong {
                    cluster: config.cluster_name.clone(),
                    host: leadership::own_host(config),
                    standing_by,
                })
            }
        }
    }

    fn sees(&self, job: &Job) -> bool {
        self.snapshot.may_see_job(&self.caller, job)
    }

    fn pager<P: Page>(&self, wrap: fn(P) -> Answer) -> Pager<'_, 't, P> {
        Pager::new(self.answers, self.turn, self.discretion, wrap)
    }

    fn queue<P: Page<Item = JobView>>(
        &self,
        filter: &JobFilter,
        with_records: bool,
        wrap: fn(P) -> Answer,
    ) -> Result<Answer, Refusal> {
        let (forecast, mut pager) = (self.shared.forecast.load_full(), self.pager(wrap));
        let _ = self.snapshot.job_views(&self.caller, filter, with_records, &forecast)?.try_for_each(|mut view| {
            self.discretion.view(&mut view);
            let bytes = view_size(&view);
            pager.push(view, bytes)
        });
        Ok(pager.last_page())
    }

    /// The steps of a page's runs are sent ahead of it.
    fn history(&self, filter: &HistoryFilter) -> Result<Answer, Refusal> {
        self.turn.give_up();
        let mut jobs = self.pager(|jobs| Answer::History { jobs });
        let mut steps = self.pager(|steps| Answer::Steps { steps });
        let reader = self.shared.readers.open().map_err(unreadable)?;
        let mut failure = None;
        let each = |job: Job| {
            if !self.sees(&job) {
                return ControlFlow::Continue(());
            }
            if filter.with_steps && job.started.is_some() {
                let Ok(found) = reader.steps(job.run()).map_err(|error| failure = Some(error)) else {
                    return ControlFlow::Break(());
                };
                let mut found = found.into_iter().map(|step| self.discretion.step(Arc::new(step), &job));
                found.try_for_each(|step| steps.push(step.clone(), step_size(&step)))?;
            }
            let bytes = record_size(&job);
            if jobs.add(job, bytes) {
                steps.flush()?;
                jobs.flush()?;
            }
            ControlFlow::Continue(())
        };
        reader.history(filter, each).and(failure.map_or(Ok(()), Err)).map_err(unreadable)?;
        let _ = steps.flush();
        Ok(jobs.last_page())
    }

    fn private_text(&self, id: JobId, blob: fn(&Job) -> BlobId) -> Result<Answer, Refusal> {
        self.turn.give_up();
        let reader = self.shared.readers.open().map_err(unreadable)?;
        let job = match self.snapshot.job(id) {
            Some(job) => job.clone(),
            None => Arc::new(reader.job(id).map_err(unreadable)?.ok_or(RefusalCode::InvalidJobId)?),
        };
        if !self.sees(&job) {
            return Err(RefusalCode::InvalidJobId.into());
        }
        if self.caller.uid != job.owner.uid && !self.snapshot.is_operator(&self.caller) {
            return Err(RefusalCode::InvalidUser.because(format!("it is {}'s job", job.owner.user)));
        }
        let text = reader.blob(blob(&job)).map_err(unreadable)?;
        Ok(Answer::Text(text.ok_or(RefusalCode::InvalidJobId)?.into()))
    }
}
