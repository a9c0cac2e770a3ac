//! Keeps a [`Source`] open, and gets overviews and explanations out of it.

use anyhow::{anyhow, bail, ensure};
use sluice_foreign::Snapshot;
use sluice_model::{Answer, Explanation, JobRef, JobState, Overview, OverviewScope, Query, Refusal};
use std::cell::Cell;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::lock;
use super::poller::Pace;
use crate::source::{self, On, Source};

const BRISK: Pace = Pace { usual: Duration::from_secs(2), least: Duration::from_secs(1), slows_unwatched: false };
/// Each look has slurmctld list its whole queue.
const GENTLE: Pace = Pace { usual: Duration::from_secs(30), least: Duration::from_secs(10), slows_unwatched: true };

pub trait Feed: Send + Sync {
    /// Brings up to date whatever the other two answer from.
    fn refresh(&self) -> anyhow::Result<()>;
    fn overview(&self, scope: &OverviewScope) -> anyhow::Result<Overview>;
    fn why(&self, job: &JobRef, with_remedies: bool) -> anyhow::Result<Vec<Explanation>>;
}

pub struct Cluster {
    on: On,
    source: Mutex<Source>,
    /// The latest, if the source is Slurm.
    reading: Mutex<Option<Arc<Snapshot>>>,
    /// Then no second login is tried, since failed ones can lock an account.
    has_prompted: bool,
}

impl Cluster {
    pub fn open(on: On) -> anyhow::Result<Cluster> {
        let has_prompted = Cell::new(false);
        let source = on.open_with(|prompt| {
            has_prompted.set(true);
            prompt.ask()
        })?;
        let cluster = Cluster { on, source: source.into(), reading: None.into(), has_prompted: has_prompted.get() };
        cluster.refresh()?;
        Ok(cluster)
    }

    pub fn system(&self) -> &'static str {
        if self.reading().is_some() { "Slurm" } else { "sluice" }
    }

    pub fn pace(&self) -> Pace {
        if self.reading().is_some() { GENTLE } else { BRISK }
    }

    fn reading(&self) -> Option<Arc<Snapshot>> {
        lock(&self.reading).clone()
    }

    /// A shell takes one question at a time, and this host's daemon many.
    fn ask(&self, query: Query) -> anyhow::Result<Vec<Answer>> {
        let client = match &mut *lock(&self.source) {
            Source::Sluice(client) => client.clone(),
            Source::FarSluice(far) => return self.on.blame(far.ask(query)),
            Source::Slurm(_) => bail!("Slurm has not been read yet"),
        };
        source::answers(&client, query)
    }
}

impl Feed for Cluster {
    fn refresh(&self) -> anyhow::Result<()> {
        let mut source = lock(&self.source);
        if source.is_closed() {
            ensure!(!self.has_prompted, "the connection is lost; start again to log in");
            *source = self.on.open_with(|_| None)?;
        }
        let reading = match &mut *source {
            Source::Slurm(slurm) => Some(Arc::new(self.on.blame(slurm.read())?)),
            _ => None,
        };
        *lock(&self.reading) = reading;
        Ok(())
    }

    fn overview(&self, scope: &OverviewScope) -> anyhow::Result<Overview> {
        if let Some(reading) = self.reading() {
            return reading.overview(scope).map_err(detail);
        }
        match self.ask(Query::Overview(scope.clone()))?.pop() {
            Some(Answer::Overview(overview)) => Ok(overview),
            _ => bail!("the controller gives no overview"),
        }
    }

    fn why(&self, job: &JobRef, with_remedies: bool) -> anyhow::Result<Vec<Explanation>> {
        if let Some(reading) = self.reading() {
            let mut answers = reading.why(Some(job.clone()), with_remedies).map_err(detail)?;
            if let Some(last) = answers.iter_mut().rfind(|answer| answer.state == JobState::Pending) {
                last.notes.push("Of the request, only what squeue lists is known here. sluice why reads more.".into());
            }
            return Ok(answers);
        }
        let answers = self.ask(Query::Why { job: Some(job.clone()), with_remedies })?.into_iter();
        let pages = answers.filter_map(|answer| match answer {
            Answer::Explanations { explanations } => Some(explanations),
            _ => None,
        });
        Ok(pages.flatten().collect())
    }
}

fn detail(refusal: Refusal) -> anyhow::Error {
    anyhow!(refusal.detail)
}
