//! Where calls arrive. Whatever is slow or can block (hashing, look-ups, history, reading the
//! configuration) is done here, before the engine is troubled.

use sluice_model::config::Config;
use sluice_model::{
    Answer, Change, Changed, Dependency, Gid, Identity, Job, JobAction, JobChange, MAX_ENVIRONMENT_BYTES,
    MAX_SCRIPT_BYTES, Order, Query, Refusal, RefusalCode, Report, Submission, Submitted, Uid,
};
use sluice_scheduler::{Applicant, Scheduler, Stored};
use sluice_store::Blob;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};

use crate::access::Gate;
use crate::explanations::{self, Desk};
use crate::janitor::Janitor;
use crate::links::LinkId;
use crate::rounds::{Application, Reply, Request};
use crate::rules::SiteRules;
use crate::watch::Watch;
use crate::{Shared, bounds, leadership, now, queries};

/// Lets the reply to `scontrol shutdown`, and the nodes' orders, leave first.
const SHUTDOWN_DELAY: Duration = Duration::from_millis(200);

pub(crate) struct Controller {
    shared: Arc<Shared>,
    requests: mpsc::Sender<Request>,
    links: AtomicU64,
    desk: Arc<Desk>,
    gate: Gate,
    rules: SiteRules,
    janitor: Janitor,
    shut_down: AtomicBool,
}

/// Runs work that blocks, off the runtime's own threads.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T, Refusal> + Send + 'static) -> Result<T, Refusal> {
    tokio::task::spawn_blocking(work).await.map_err(|error| RefusalCode::NotSaved.because(error))?
}

impl Controller {
    pub fn new(
        shared: Arc<Shared>,
        desk: Arc<Desk>,
        requests: mpsc::Sender<Request>,
        gate: Gate,
        rules: SiteRules,
        janitor: Janitor,
    ) -> Self {
        Controller {
            shared,
            desk,
            requests,
            links: AtomicU64::new(0),
            gate,
            rules,
            janitor,
            shut_down: AtomicBool::new(false),
        }
    }

    /// By `scontrol shutdown`, rather than a signal.
    pub fn was_shut_down(&self) -> bool {
        self.shut_down.load(Ordering::Relaxed)
    }

    /// A former leader answers nothing. Its connections are about to drop, which sends callers to the new one.
    async fn confirm_lead(&self) {
        if !self.shared.is_leading() {
            std::future::pending().await
        }
    }

    async fn ask<T>(&self, request: impl FnOnce(Reply<T>) -> Request) -> Result<T, Refusal> {
        let (reply, answer) = oneshot::channel();
        let _ = self.requests.send(request(reply)).await;
        match answer.await {
            Ok(answer) => answer,
            // The engine has stopped. The connection is about to drop, which is what makes a caller try again.
            Err(_) => std::future::pending().await,
        }
    }

    async fn past_jobs(&self, dependency: &Dependency) -> Result<Vec<Job>, Refusal> {
        let targets = self.shared.snapshot.load().forgotten_targets(dependency);
        if targets.is_empty() {
            return Ok(Vec::new());
        }
        let readers = self.shared.readers.clone();
        blocking(move || {
            let read = || {
                let reader = readers.open()?;
                targets.iter().map(|&job| reader.latest(job)).collect::<Result<Vec<_>, _>>()
            };
            Ok(read().map_err(queries::unreadable)?.concat())
        })
        .await
    }

    async fn take_in(&self, applicant: Applicant, mut submission: Submission) -> Result<Submitted, Refusal> {
        check_size(&submission)?;
        let blobs = [&mut submission.script, &mut submission.environment].map(|text| Blob::new(std::mem::take(text)));
        let past = self.past_jobs(&submission.dependency).await?;
        let stored = Stored { script: blobs[0].id(), environment: blobs[1].id(), past };
        let application = Box::new(Application { applicant, submission, stored, blobs });
        match application.submission.test_only {
            true => self.try_out(*application).await,
            false => self.ask(|reply| Request::Submit(application, reply)).await,
        }
    }

    async fn apply(&self, caller: Identity, change: Change) -> Result<Changed, Refusal> {
        if let Change::PurgeHistory { ended_before, steps_only } = change {
            let allowed = self.ask(|reply| Request::Change { caller, change, past: Vec::new(), reply }).await?;
            return Ok(Changed { purged: self.janitor.purge(ended_before, steps_only).await?, ..allowed });
        }
        if let Change::Finish { job, .. } = change {
            let finished = self.ask(|reply| Request::Change { caller, change, past: Vec::new(), reply }).await?;
            return Ok(Changed { steps_are_over: !self.shared.snapshot.load().has_steps(job), ..finished });
        }
        let mut past = Vec::new();
        if let Change::Jobs { action: JobAction::Update { changes }, .. } = &change {
            for change in changes {
                if let JobChange::Dependency(dependency) = change {
                    past.extend(self.past_jobs(dependency).await?);
                }
            }
        }
        self.ask(|reply| Request::Change { caller, change, past, reply }).await
    }

    /// A trial may take a forecast of the whole queue, so it is made on a copy.
    async fn try_out(
        &self,
        Application { applicant, submission, stored, .. }: Application,
    ) -> Result<Submitted, Refusal> {
        if submission.explain {
            let caller = (*applicant.caller).clone();
            let answer = self.desk.ask(caller, move |explainer| explainer.foretell(&applicant, submission, &stored));
            return Ok(Submitted { explanation: Some(Box::new(answer.await?)), ..Submitted::default() });
        }
        let mut copy = Scheduler::clone(&self.shared.snapshot.load());
        let last_id = copy.last_job_id();
        let trial = move || Ok((copy.submit(&applicant, submission, &stored, now()), copy.last_job_id() > last_id));
        let (answer, used_id) = blocking(trial).await?;
        if used_id {
            self.ask(Request::SkipJobId).await?;
        }
        answer
    }

    async fn reconfigure(&self) -> Result<Changed, Refusal> {
        let running = self.shared.snapshot.load().config().clone();
        let config = blocking(move || {
            let config =
                Config::load(&running.path).map_err(|error| RefusalCode::InvalidConfiguration.because(error))?;
            if leadership::takes_a_restart(&running, &config) {
                return Err(RefusalCode::InvalidConfiguration.because(leadership::RESTART));
            }
            config.warnings().iter().for_each(|warning| log::warn!("{warning}"));
            Ok(Arc::new(config))
        });
        let config = async {
            let config: Arc<Config> = config.await?;
            let unusable = |error| RefusalCode::InvalidConfiguration.because(format!("{error:#}"));
            self.rules.prepare(&config).await.map_err(unusable)?;
            crate::metrics::listen(&self.shared, config.metrics_address).await.map_err(unusable).map(|()| config)
        };
        let config =
            config.await.inspect_err(|refusal| log::error!("the configuration stays as it was: {}", refusal.detail))?;
        self.ask(|reply| Request::Reconfigure(config, reply)).await
    }

    pub async fn reread_configuration(&self) {
        if self.reconfigure().await.is_ok() {
            log::info!("read the configuration again");
        }
    }
}

fn check_size(submission: &Submission) -> Result<(), Refusal> {
    if submission.script.len() > MAX_SCRIPT_BYTES || submission.environment.len() > MAX_ENVIRONMENT_BYTES {
        let limits = format!("a script may have {MAX_SCRIPT_BYTES} bytes, and its environment {MAX_ENVIRONMENT_BYTES}");
        return Err(RefusalCode::TooLong.because(limits));
    }
    Ok(())
}

async fn owner(caller: &Arc<Identity>, user: Option<Uid>, group: Option<Gid>) -> Result<Arc<Identity>, Refusal> {
    // The core says so too, but only after the site's rules have run for that owner.
    if caller.uid != Uid::ROOT && (user.unwrap_or(caller.uid), group.unwrap_or(caller.gid)) != (caller.uid, caller.gid)
    {
        return Err(RefusalCode::AccessDenied.because("only root may submit as another user or group"));
    }
    let mut owner = match user.filter(|&uid| uid != caller.uid) {
        None => caller.clone(),
        Some(uid) => {
            let unknown = move || RefusalCode::InvalidUser.because(format!("there is no user {uid}"));
            Arc::new(blocking(move || sluice_rpc::identity_of(uid).ok().flatten().ok_or_else(unknown)).await?)
        }
    };
    if let Some(gid) = group.filter(|&gid| gid != owner.gid) {
        let owner = Arc::make_mut(&mut owner);
        (owner.gid, owner.group) = (gid, gid.to_string());
    }
    Ok(owner)
}

impl sluice_rpc::Service for Controller {
    async fn submit(&self, caller: Identity, mut submission: Submission) -> Result<Submitted, Refusal> {
        self.confirm_lead().await;
        check_size(&submission)?;
        let caller = Arc::new(caller);
        let owner = owner(&caller, submission.as_user, submission.as_group).await?;
        let mut applicant = Applicant { owner, caller, favoured: false };
        let messages = self.rules.submit(&self.shared.snapshot.load_full(), &mut applicant, &mut submission).await?;
        match self.take_in(applicant, submission).await {
            Ok(submitted) => Ok(Submitted { messages, ..submitted }),
            Err(refusal) => Err(Refusal { messages: [messages, refusal.messages].concat(), ..refusal }),
        }
    }

    async fn change(&self, caller: Identity, change: Change) -> Result<Changed, Refusal> {
        self.confirm_lead().await;
        bounds::check_change(&change)?;
        let (reconfigure, shutdown) = (change == Change::Reconfigure, matches!(change, Change::Shutdown { .. }));
        let snapshot = self.shared.snapshot.load_full();
        let changed = self.rules.change(snapshot, caller, change, |caller, change| self.apply(caller, change)).await?;
        if shutdown {
            self.shut_down.store(true, Ordering::Relaxed);
            let requests = self.requests.clone();
            tokio::spawn(async move {
                tokio::time::sleep(SHUTDOWN_DELAY).await;
                let _ = requests.send(Request::Stop).await;
            });
        }
        if reconfigure { self.reconfigure().await } else { Ok(changed) }
    }

    async fn query(&self, caller: Identity, query: Query) -> Result<mpsc::Receiver<Result<Answer, Refusal>>, Refusal> {
        self.confirm_lead().await;
        bounds::check_query(&query)?;
        let (shared, requests) = (self.shared.clone(), self.requests.clone());
        Ok(match query {
            Query::Watch { lease, keep } => Watch { shared, requests, caller, lease, keep }.start(),
            query @ (Query::Why { .. } | Query::Sizing(_) | Query::Vacancies | Query::Entitlements) => {
                let (answers, receiver) = mpsc::channel(1);
                let _ =
                    answers.try_send(self.desk.ask(caller, |explainer| explanations::answer(explainer, query)).await);
                receiver
            }
            Query::Access { job, step } => self.gate.answer(&shared.snapshot.load(), &caller, job, step)?,
            query => queries::answer(shared, caller, query),
        })
    }

    async fn attach(&self, mut reports: mpsc::Receiver<Report>) -> mpsc::UnboundedReceiver<Order> {
        let (orders, receiver) = mpsc::unbounded_channel();
        let (link, requests) = (LinkId(self.links.fetch_add(1, Ordering::Relaxed)), self.requests.clone());
        tokio::spawn(async move {
            requests.send(Request::Attached(link, orders)).await.ok()?;
            while let Some(report) = reports.recv().await {
                requests.send(Request::Report(link, report)).await.ok()?;
            }
            requests.send(Request::Detached(link)).await.ok()
        });
        receiver
    }
}
