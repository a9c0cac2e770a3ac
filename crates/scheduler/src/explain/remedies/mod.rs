//! What would start a job sooner. Nothing is offered that the scheduler has not done on a copy of the state.

mod offers;
mod shrink;
mod trial;

use itertools::Itertools;
use sluice_model::{
    Change, Explanation, Job, JobAction, JobChange, JobFilter, JobRef, Outlook, Remedy, Seconds, Start,
};
use std::cell::Cell;

use super::Explainer;
use super::chain::Chain;
use super::waiting::Verdict;

const MOST_REMEDIES: usize = 6;
/// The work that one job's remedies may cost.
const MOST_TRIALS: u32 = 80;
const MOST_FORECASTS: u32 = 4;
/// A later start is worth a remedy if it is this much sooner than the plan, and a tenth of the wait.
const LEAST_GAIN: Seconds = Seconds(600);

/// A remedy that has not been tried yet.
#[derive(Clone)]
struct Offer {
    changes: Vec<Change>,
    command: String,
    option: Option<String>,
    by_administrator: bool,
    text: String,
}

/// One setting of `scontrol update`, with how it is typed there and at submission.
#[derive(Clone)]
struct Edit {
    change: JobChange,
    words: String,
    option: Option<String>,
}

struct Adviser<'a> {
    explainer: &'a Explainer<'a>,
    job: &'a Job,
    verdict: &'a Verdict,
    answer: &'a Explanation,
    trials: Cell<u32>,
    forecasts: Cell<u32>,
}

impl Explainer<'_> {
    pub(super) fn remedies(&self, job: &Job, verdict: &Verdict, chain: &Chain, answer: &Explanation) -> Vec<Remedy> {
        let (trials, forecasts) = (Cell::new(MOST_TRIALS), Cell::new(MOST_FORECASTS));
        let adviser = Adviser { explainer: self, job, verdict, answer, trials, forecasts };
        let opened = adviser.gate_offers(chain).into_iter().chain(adviser.administrator_offers());
        let mut remedies =
            opened.filter_map(|offer| Some(remedy(adviser.start_after(&offer, true)?, offer))).collect_vec();
        // An earlier begin is worth nothing to a job that could not start then either.
        remedies.retain(|remedy| remedy.start != Start::Open || !remedy.command.ends_with("StartTime=now"));
        let is_open = verdict.gates.is_empty();
        if is_open || adviser.is_barred() {
            let changed = adviser.shrinking_offers().into_iter().chain(adviser.moving_offers());
            remedies.extend(changed.filter_map(|offer| adviser.if_it_helps(offer)));
        }
        remedies.sort_by_key(|remedy| (remedy.by_administrator, remedy.start));
        remedies.truncate(MOST_REMEDIES - 1);
        remedies.extend(is_open.then(|| adviser.sacrifice()).flatten());
        remedies
    }
}

impl Offer {
    fn then(mut self, next: Offer) -> Offer {
        self.changes.extend(next.changes);
        let (command, text) =
            (format!("{} && {}", self.command, next.command), format!("{}, and {}", self.text, next.text));
        Offer { command, text, option: None, by_administrator: self.by_administrator || next.by_administrator, ..self }
    }
}

impl Adviser<'_> {
    /// Waiting would not help in any of its partitions.
    fn is_barred(&self) -> bool {
        trial::is_barred(self.verdict)
    }

    fn if_it_helps(&self, offer: Offer) -> Option<Remedy> {
        let start = self.start_after(&offer, self.is_barred())?;
        let is_sooner = match (start, self.answer.planned) {
            (Start::Now, _) => true,
            (Start::At(start), Some(planned)) => {
                planned.since(start) >= LEAST_GAIN.max(Seconds(planned.since(self.explainer.now()).0 / 10))
            }
            (Start::At(_), None) => self.answer.outlook != Outlook::WillStart,
            (Start::Open, _) => self.is_barred() && !self.verdict.gates.is_empty(),
        };
        is_sooner.then(|| remedy(start, offer))
    }

    fn update(&self, edits: Vec<Edit>, text: String) -> Offer {
        self.update_job(self.job.reference(), edits, text)
    }

    fn update_job(&self, job: JobRef, edits: Vec<Edit>, text: String) -> Offer {
        let words = edits.iter().map(|edit| &edit.words).join(" ");
        let options: Option<Vec<String>> = edits.iter().map(|edit| edit.option.clone()).collect();
        let changes = edits.into_iter().map(|edit| edit.change).collect();
        let command = format!("scontrol update JobId={} {words}", quoted(self.explainer.dialect.id(&job)));
        Offer {
            option: options.map(|options| options.join(" ")),
            ..act(vec![job], JobAction::Update { changes }, command, text)
        }
    }
}

fn edit(change: JobChange, key: &str, option: &str, value: impl ToString) -> Edit {
    let value = value.to_string();
    let (word, option) =
        (if value.is_empty() { value } else { quoted(value) }, Some(option).filter(|option| !option.is_empty()));
    Edit { change, words: format!("{key}={word}"), option: option.map(|option| format!("{option}={word}")) }
}

fn act(jobs: Vec<JobRef>, action: JobAction, command: String, text: String) -> Offer {
    let change = Change::Jobs { filter: Box::new(JobFilter { jobs, ..JobFilter::default() }), action };
    Offer { changes: vec![change], command, option: None, by_administrator: false, text }
}

/// As one word of a shell.
fn quoted(word: impl ToString) -> String {
    shlex::Quoter::new().allow_nul(true).quote(&word.to_string()).unwrap_or_default().into_owned()
}

fn remedy(start: Start, Offer { command, option, by_administrator, text, .. }: Offer) -> Remedy {
    Remedy { command, option, by_administrator, start, text }
}
