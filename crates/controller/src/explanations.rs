//! `why`, `when`, `free` and `limits`. They cost far more than other queries, so they take turns on a thread that gives way.

use sluice_model::{Answer, Footprint, Habit, HistoryFilter, Identity, Job, JobId, Query, Refusal, RunId, Step, Uid};
use sluice_scheduler::{Dialect, Explainer, Past, Scheduler};
use sluice_store::Reader;
use std::collections::HashMap;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, Weak, mpsc};
use tokio::sync::oneshot;

use crate::queries::unreadable;
use crate::{Shared, forecaster, now};

/// Of an array's runs, only so many are read back from the history.
const MOST_RUNS: usize = 10_000;
/// For a habit, so many runs of the same name are looked at, and so many of their steps.
const MOST_NAMESAKES: usize = 5 * Habit::RUNS;
const MOST_STEPS: u32 = 20_000;

/// A chain of dependencies is followed by recursion.
const STACK_BYTES: usize = 32 << 20;

type Work = Box<dyn FnOnce() + Send>;

/// Each user has one place in the line, so one who asks in a loop holds up another by one answer.
pub(crate) struct Desk {
    shared: Arc<Shared>,
    line: mpsc::Sender<Work>,
    turns: Mutex<HashMap<Uid, Weak<tokio::sync::Mutex<()>>>>,
}

struct History<'a> {
    reader: Reader,
    may_see: &'a dyn Fn(&Job) -> bool,
}

impl Desk {
    pub fn open(shared: Arc<Shared>) -> std::io::Result<Self> {
        let (line, waiting) = mpsc::channel::<Work>();
        std::thread::Builder::new().name("why".into()).stack_size(STACK_BYTES).spawn(move || {
            forecaster::give_way();
            // A question that panics has worked on a copy, and costs its own answer alone.
            waiting.into_iter().for_each(|work| drop(catch_unwind(AssertUnwindSafe(work))));
        })?;
        Ok(Desk { shared, line, turns: Mutex::default() })
    }

    /// `question` is put to the snapshot that is the latest when its turn comes.
    pub async fn ask<T: Send + 'static>(
        &self,
        caller: Identity,
        question: impl FnOnce(Explainer) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (turn, shared) = (self.turn_of(caller.uid).lock_owned().await, self.shared.clone());
        let (reply, answer) = oneshot::channel();
        let work = move || {
            let _turn = turn;
            if reply.is_closed() {
                return;
            }
            let (scheduler, forecast) =
                (Scheduler::clone(&shared.snapshot.load()).seen_at(now()), shared.forecast.load_full());
            let answer = shared.readers.open().map_err(unreadable).and_then(|reader| {
                let may_see = &|job: &Job| scheduler.may_see_job(&caller, job);
                let (scheduler, past, dialect) = (&scheduler, &History { reader, may_see }, Dialect::Sluice);
                question(Explainer {
                    scheduler,
                    caller: &caller,
                    forecast: &forecast,
                    past,
                    dialect,
                    with_remedies: true,
                })
            });
            let _ = reply.send(answer);
        };
        let _ = self.line.send(Box::new(work));
        answer.await.map_err(|error| sluice_model::RefusalCode::Unreadable.because(error))?
    }

    fn turn_of(&self, user: Uid) -> Arc<tokio::sync::Mutex<()>> {
        let mut turns = self.turns.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        turns.retain(|_, turn| turn.strong_count() > 0);
        let turn = turns.get(&user).and_then(Weak::upgrade).unwrap_or_default();
        turns.insert(user, Arc::downgrade(&turn));
        turn
    }
}

pub(crate) fn answer(explainer: Explainer, query: Query) -> Result<Answer, Refusal> {
    Ok(match query {
        Query::Why { job, with_remedies } => {
            let explainer = Explainer { with_remedies, ..explainer };
            let all_mine = || Ok(explainer.explain_jobs_of(explainer.caller.uid));
            Answer::Explanations { explanations: job.map_or_else(all_mine, |job| explainer.explain(&job))? }
        }
        Query::Sizing(job) => Answer::Sizing(explainer.sizing_of(job)?),
        Query::Vacancies => Answer::Vacancies { vacancies: explainer.vacancies() },
        _ => Answer::Entitlements(explainer.entitlements()),
    })
}

/// An answer without the past is better than none.
fn or_nothing<T: Default>(read: Result<T, sluice_store::Error>) -> T {
    read.inspect_err(|error| log::error!("cannot read the history: {error}")).unwrap_or_default()
}

impl Past for History<'_> {
    fn runs(&self, job: JobId) -> Vec<Job> {
        let (filter, mut runs) =
            (HistoryFilter { jobs: vec![job.into()], every_run: true, ..Default::default() }, Vec::new());
        or_nothing(self.reader.history(&filter, |run| {
            runs.push(run);
            if runs.len() < MOST_RUNS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        }));
        runs
    }

    fn steps(&self, run: RunId) -> Vec<Step> {
        or_nothing(self.reader.steps(run))
    }

    /// A job that has ended counts itself, however long ago that was.
    fn habit(&self, job: &Job) -> Option<Habit> {
        let others = or_nothing(self.reader.namesakes(job.owner.uid, &job.request.name, MOST_NAMESAKES));
        let runs = [job].into_iter().chain(others.iter().filter(|other| other.run() != job.run()));
        let mut steps_left = MOST_STEPS;
        let measured = runs.filter(|run| run.state.has_ended() && (self.may_see)(run)).filter_map(|run| {
            steps_left = steps_left.checked_sub(run.steps)?;
            Some((run, Footprint::of(run, &self.steps(run.run()))?))
        });
        Habit::of(measured.filter(|(run, used)| Habit::learns_from(run, used)).take(Habit::RUNS))
    }

    fn user_name(&self, user: Uid) -> Option<String> {
        Some(sluice_rpc::identity_of(user).ok()??.user)
    }
}
