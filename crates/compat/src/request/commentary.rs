//! Tells a person whose `srun` or `salloc` waits why it does, and again when the cause changes.

use sluice_model::text::plain;
use sluice_model::{CauseKind, Explanation, JobId, Outlook, Reason, Timestamp};
use sluice_rpc::Client;
use std::time::{Duration, Instant, SystemTime};

use crate::console::Console;

/// Each pause between two questions is twice the last.
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub struct Commentary {
    job: JobId,
    due: Option<Instant>,
    pause: Duration,
    told: Option<(Outlook, CauseKind, Reason)>,
}

impl Commentary {
    pub fn new(job: JobId) -> Self {
        Commentary { job, due: None, pause: FIRST_PAUSE, told: None }
    }

    /// When `speak` next has something to do.
    pub fn due(&self) -> Option<Instant> {
        self.due
    }

    /// The job is found waiting, or has been changed.
    pub fn begin(&mut self, console: &Console) {
        (self.due, self.pause) = (console.shows_notes().then(Instant::now), FIRST_PAUSE);
    }

    pub fn speak(&mut self, client: &Client, console: &mut Console) {
        if self.due.is_none_or(|due| due > Instant::now()) {
            return;
        }
        // The wait goes on as well without an answer.
        let answers = client.impatient().why(Some(self.job.into()), false).unwrap_or_default();
        (self.due, self.pause) = (Some(Instant::now() + self.pause), (self.pause * 2).min(LONGEST_PAUSE));
        let Some(answer) = answers.first().filter(|answer| answer.outlook < Outlook::Running) else { return };
        let Some(cause) = answer.causes.first() else { return };
        let gist = Some((answer.outlook, cause.kind, cause.reason));
        if std::mem::replace(&mut self.told, gist) != gist {
            console.note(format_args!("{}. {}", cause.title, cause.text.replace('\n', " ")));
            let prospect = prospect(answer, SystemTime::now().into());
            console.note(format_args!("{prospect}. For what would help: sluice why {}", self.job));
        }
    }
}

fn prospect(answer: &Explanation, now: Timestamp) -> String {
    let [expected, planned] = [answer.expected, answer.planned].map(|time| time.map(|time| plain::moment(time, now)));
    match (answer.outlook, expected, planned) {
        (Outlook::NeedsYou, ..) => "It will not start until you act".into(),
        (Outlook::NeedsAdmin, ..) => "It will not start until an administrator acts".into(),
        (_, Some(expected), Some(planned)) if expected != planned => {
            format!("It should start about {expected}, or at {planned} if others use all their time")
        }
        (_, _, Some(planned)) => format!("It is expected to start by {planned}"),
        _ => "It can never start as it is".into(),
    }
}
