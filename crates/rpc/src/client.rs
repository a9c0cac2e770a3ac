//! The blocking client that commands use.

use bstr::BString;
use prost::Message;
use rustix::rand::{GetRandomFlags, getrandom};
use sluice_model::{
    Access, Answer, Change, Changed, ClusterView, Explanation, HistoryFilter, Job, JobFilter, JobId, JobRef, JobView,
    KeyValue, Lease, Query, Step, StepId, Submission, SubmitKey, Submitted, Timestamp,
};
use std::ops::ControlFlow::{self, Break, Continue};
use std::time::{Duration, Instant};
use std::{path::PathBuf, sync::Arc};
use tonic::{Code, Status};

use crate::direct::{self, Call, Tag};
use crate::wire::{Malformed, Wire};
use crate::{ClientError, discovery, schema};

/// How long a command waits for a daemon that is being restarted.
const RESTART_PATIENCE: Duration = Duration::from_secs(10);
/// How long a daemon that has taken a call may stay silent.
const REPLY_PATIENCE: Duration = Duration::from_secs(120);
const WATCH_PAUSE: Duration = Duration::from_millis(200);
const PING_PATIENCE: Duration = Duration::from_secs(10);

/// Each call makes a connection of its own, so a client may be kept across a daemon's restart.
#[derive(Clone, Debug)]
pub struct Client {
    sockets: Arc<[PathBuf]>,
    restart_patience: Duration,
    reply_patience: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pong {
    pub cluster: String,
    /// The one that leads.
    pub host: String,
    pub standing_by: Vec<String>,
}

/// Whether a call may be sent again when its first sending may have been carried out.
#[derive(Clone, Copy, PartialEq)]
enum Repeat {
    Harmless,
    Harmful,
}

impl Default for Client {
    fn default() -> Self {
        Client::new()
    }
}

impl Client {
    /// For the cluster that this process belongs to.
    pub fn new() -> Client {
        Client::trying(discovery::candidates())
    }

    pub fn at(socket: PathBuf) -> Client {
        Client::trying(vec![socket])
    }

    fn trying(sockets: Vec<PathBuf>) -> Client {
        Client { sockets: sockets.into(), restart_patience: RESTART_PATIENCE, reply_patience: REPLY_PATIENCE }
    }

    /// Gives up at once where no daemon answers.
    pub fn impatient(&self) -> Client {
        Client { restart_patience: Duration::ZERO, reply_patience: PING_PATIENCE, ..self.clone() }
    }

    /// A submission without a key gets a random one, so that sending it again makes no second job.
    pub fn submit(&self, mut submission: Submission) -> Result<Submitted, ClientError> {
        ensure_key(&mut submission.key)?;
        let (reply, _) = self.call::<schema::Submitted>(Tag::Submit, submission.into_wire(), Repeat::Harmless)?;
        Ok(Wire::from_wire(reply.ok_or_else(unanswered)?)?)
    }

    /// A step, too, gets a random key if it has none.
    pub fn change(&self, mut change: Change) -> Result<Changed, ClientError> {
        let repeat = match &mut change {
            Change::CreateStep(request) => ensure_key(&mut request.key).map(|()| Repeat::Harmless)?,
            Change::Finish { .. } => Repeat::Harmless,
            _ => Repeat::Harmful,
        };
        let (reply, _) = self.call::<schema::Changed>(Tag::Change, change.into_wire(), repeat)?;
        Ok(Wire::from_wire(reply.ok_or_else(unanswered)?)?)
    }

    /// Hands over each answer as it arrives, until `each` breaks. The controller sends no faster than that.
    pub fn query(&self, query: Query, mut each: impl FnMut(Answer) -> ControlFlow<()>) -> Result<(), ClientError> {
        let (mut next, mut call) = self.call::<schema::Answer>(Tag::Query, query.into_wire(), Repeat::Harmless)?;
        while let Some(answer) = next
            && each(Wire::from_wire(answer)?).is_continue()
        {
            next = call.reply()?;
        }
        Ok(())
    }

    /// All the pages at once.
    pub fn answers(&self, query: Query) -> Result<Vec<Answer>, ClientError> {
        let mut all = Vec::new();
        self.query(query, |answer| {
            all.push(answer);
            Continue(())
        })?;
        Ok(all)
    }

    pub fn jobs(&self, filter: JobFilter, with_records: bool) -> Result<Vec<JobView>, ClientError> {
        let mut all = Vec::new();
        self.each_job(filter, with_records, |job| all.push(job))?;
        Ok(all)
    }

    pub fn each_job(
        &self,
        filter: JobFilter,
        with_records: bool,
        mut each: impl FnMut(JobView),
    ) -> Result<(), ClientError> {
        let mut sound = Some(());
        self.query(Query::Jobs { filter, with_records, reads_tables: true }, |answer| {
            match answer {
                Answer::JobTable(table) => sound = table.unpack(&mut each),
                Answer::Jobs { jobs } => jobs.into_iter().for_each(&mut each),
                _ => {}
            }
            sound.map_or(Break(()), Continue)
        })?;
        Ok(sound.ok_or(Malformed("JobTable"))?)
    }

    /// Without a job, about all of the caller's.
    pub fn why(&self, job: Option<JobRef>, with_remedies: bool) -> Result<Vec<Explanation>, ClientError> {
        let mut all = Vec::new();
        self.query(Query::Why { job, with_remedies }, |answer| {
            if let Answer::Explanations { explanations } = answer {
                all.extend(explanations);
            }
            Continue(())
        })?;
        Ok(all)
    }

    pub fn history(
        &self,
        filter: HistoryFilter,
        mut each: impl FnMut(Job) -> ControlFlow<()>,
    ) -> Result<(), ClientError> {
        self.history_with_steps(filter, |job, _| each(job))
    }

    /// Each run with its steps, which are there only if the filter asks for them.
    pub fn history_with_steps(
        &self,
        filter: HistoryFilter,
        mut each: impl FnMut(Job, Vec<Arc<Step>>) -> ControlFlow<()>,
    ) -> Result<(), ClientError> {
        let mut ahead: std::collections::HashMap<_, Vec<_>> = Default::default();
        self.query(Query::History(filter), |answer| match answer {
            Answer::Steps { steps } => {
                steps.into_iter().for_each(|step| ahead.entry(step.id.run).or_default().push(step));
                Continue(())
            }
            Answer::History { jobs } => jobs.into_iter().try_for_each(|job| {
                let steps = ahead.remove(&job.run()).unwrap_or_default();
                each(job, steps)
            }),
            _ => Continue(()),
        })
    }

    /// The steps that run in these jobs.
    pub fn steps(&self, filter: JobFilter) -> Result<Vec<Arc<Step>>, ClientError> {
        let mut all = Vec::new();
        self.query(Query::Steps(filter), |answer| {
            if let Answer::Steps { steps } = answer {
                all.extend(steps);
            }
            Continue(())
        })?;
        Ok(all)
    }

    pub fn cluster(&self) -> Result<ClusterView, ClientError> {
        match self.ask(Query::Cluster)? {
            Some(Answer::Cluster(cluster)) => Ok(cluster),
            _ => Err(unanswered()),
        }
    }

    pub fn vacancies(&self) -> Result<Vec<sluice_model::Vacancy>, ClientError> {
        match self.ask(Query::Vacancies)? {
            Some(Answer::Vacancies { vacancies }) => Ok(vacancies),
            _ => Err(unanswered()),
        }
    }

    pub fn entitlements(&self) -> Result<sluice_model::Entitlements, ClientError> {
        match self.ask(Query::Entitlements)? {
            Some(Answer::Entitlements(entitlements)) => Ok(entitlements),
            _ => Err(unanswered()),
        }
    }

    /// The settings in force, and when the controller started.
    pub fn settings(&self) -> Result<(Vec<KeyValue>, Timestamp), ClientError> {
        match self.ask(Query::Settings)? {
            Some(Answer::Settings { settings, started }) => Ok((settings, started)),
            _ => Err(unanswered()),
        }
    }

    /// As much of the book as the caller may see, and its version.
    pub fn accounts(&self) -> Result<(sluice_model::Book, u64), ClientError> {
        match self.ask(Query::Accounts)? {
            Some(Answer::Accounts { version, records }) => Ok((records.into(), version)),
            _ => Err(unanswered()),
        }
    }

    pub fn script(&self, job: JobId) -> Result<BString, ClientError> {
        self.text(Query::Script(job))
    }

    pub fn environment(&self, job: JobId) -> Result<BString, ClientError> {
        self.text(Query::Environment(job))
    }

    /// Refused to all but the job's owner and, without a step, root.
    pub fn access(&self, job: JobId, step: Option<StepId>) -> Result<Access, ClientError> {
        match self.ask(Query::Access { job, step })? {
            Some(Answer::Access(access)) => Ok(access),
            _ => Err(unanswered()),
        }
    }

    /// Follows a job or step until it is over or `each` breaks, however long the daemons are away
    /// meanwhile. The same standing may come twice.
    pub fn watch(
        &self,
        lease: Lease,
        keep: bool,
        mut each: impl FnMut(Arc<Job>, Option<Arc<Step>>) -> ControlFlow<()>,
    ) -> Result<(), ClientError> {
        let mut over = false;
        loop {
            let ended = self.query(Query::Watch { lease, keep }, |answer| {
                if let Answer::Standing { job, step } = answer {
                    over = !job.is_live() || (lease.step.is_some() && step.is_none());
                    over |= each(job, step).is_break();
                }
                if over { Break(()) } else { Continue(()) }
            });
            match ended {
                Err(refused @ ClientError::Refused(_)) => return Err(refused),
                _ if over => return Ok(()),
                _ => std::thread::sleep(WATCH_PAUSE),
            }
        }
    }

    /// Asks once, without waiting for a restart.
    pub fn ping(&self) -> Result<Pong, ClientError> {
        match self.impatient().ask(Query::Ping)? {
            Some(Answer::Pong { cluster, host, standing_by }) => Ok(Pong { cluster, host, standing_by }),
            _ => Err(unanswered()),
        }
    }

    fn text(&self, query: Query) -> Result<BString, ClientError> {
        match self.ask(query)? {
            Some(Answer::Text(text)) => Ok(text),
            _ => Err(unanswered()),
        }
    }

    fn ask(&self, query: Query) -> Result<Option<Answer>, ClientError> {
        let mut only = None;
        self.query(query, |answer| {
            only = Some(answer);
            Break(())
        })?;
        Ok(only)
    }

    /// Returns the first reply, and the call for any that follow.
    fn call<R: Message + Default>(
        &self,
        tag: Tag,
        request: impl Message,
        repeat: Repeat,
    ) -> Result<(Option<R>, Call), Status> {
        let (request, mut first_failure) = (direct::frame(tag, &request)?, None);
        loop {
            let sent = Call::send(&self.sockets, &request, self.reply_patience);
            let status = match sent.and_then(|mut call| Ok((call.reply()?, call))) {
                Ok(replied) => return Ok(replied),
                Err(status) => status,
            };
            let waited = first_failure.get_or_insert_with(Instant::now).elapsed();
            let may_repeat = matches!(status.code(), Code::Unavailable | Code::ResourceExhausted)
                || (status.code(), repeat) == (Code::Aborted, Repeat::Harmless);
            if !may_repeat || waited >= self.restart_patience || !discovery::is_expected(&self.sockets) {
                return Err(status);
            }
            std::thread::sleep((waited / 4).clamp(Duration::from_millis(10), Duration::from_millis(500)));
        }
    }
}

fn ensure_key(key: &mut SubmitKey) -> Result<(), ClientError> {
    if *key == SubmitKey::default() {
        let mut random = [0; 8];
        getrandom(&mut random, GetRandomFlags::empty()).map_err(|_| ClientError::Failed("no random numbers".into()))?;
        *key = SubmitKey(u64::from_ne_bytes(random));
    }
    Ok(())
}

fn unanswered() -> ClientError {
    ClientError::Failed("the controller did not answer the question".into())
}
