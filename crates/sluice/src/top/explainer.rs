//! Has the selected job explained, on a thread of its own: trying remedies on a large cluster takes a while.

use sluice_model::{JobId, JobRef, JobState};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::feed::Feed;
use super::poller::PAUSE_PER_WORK;
use super::view::News;

/// Remedies are tried only for a job that has stayed selected for so long.
const DWELL: Duration = Duration::from_millis(300);
/// The explanation of a job that has not changed is kept at least this long.
const LIFE: Duration = Duration::from_secs(10);

/// A job to explain. When any of this changes, its explanation is out of date.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subject {
    pub id: JobId,
    pub job: JobRef,
    pub state: JobState,
    pub reason: String,
}

pub fn explain(feed: &dyn Feed, subject: &Subject, with_remedies: bool) -> News {
    News::Explained(subject.id, feed.why(&subject.job, with_remedies).map_err(|error| format!("{error:#}")))
}

/// Ends when no more selections can come.
pub fn serve(feed: &dyn Feed, selections: &Receiver<Option<Subject>>, tell: impl Fn(News)) {
    let (mut subject, mut pause) = (None, Duration::MAX);
    loop {
        let is_new = match selections.recv_timeout(pause) {
            Ok(next) => {
                subject = selections.try_iter().last().unwrap_or(next);
                true
            }
            Err(RecvTimeoutError::Timeout) => false,
            Err(RecvTimeoutError::Disconnected) => return,
        };
        let began = Instant::now();
        subject.iter().for_each(|subject| tell(explain(feed, subject, !is_new)));
        pause = if is_new { DWELL } else { LIFE.max(began.elapsed() * PAUSE_PER_WORK) };
    }
}
