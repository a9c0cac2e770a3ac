//! Runs `MailProg`, one mail at a time and with no shell in between.

use sluice_model::config::Config;
use sluice_model::text::{duration, hostlist};
use sluice_model::{Job, Mail, MailEvent};
use std::io;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::explanations::Desk;
use crate::hooks::as_slurm_user;

const BACKLOG: usize = 10_000;
const TIME_LIMIT: Duration = Duration::from_secs(60);
/// After this a mail goes without its explanation.
const PATIENCE: Duration = Duration::from_secs(20);

pub(crate) struct Mailer {
    outbox: mpsc::Sender<(Mail, Arc<Config>)>,
}

impl Mailer {
    pub fn start(desk: Arc<Desk>) -> Self {
        let (outbox, mut mails) = mpsc::channel::<(Mail, Arc<Config>)>(BACKLOG);
        tokio::spawn(async move {
            while let Some((mail, config)) = mails.recv().await {
                let Some(recipients) = mail.recipients(config.mail_domain.as_deref()) else {
                    log::warn!("no mail for job {}: --mail-user is not a plain address", mail.job.id);
                    continue;
                };
                let Some(body) = body(&mail, &desk).await else { continue };
                let problem =
                    match timeout(TIME_LIMIT, deliver(command(&mail, &recipients, &config), &config, &body)).await {
                        Ok(Ok(status)) if status.success() => continue,
                        Ok(Ok(status)) => status.to_string(),
                        Ok(Err(error)) => error.to_string(),
                        Err(_) => "it did not finish in time".into(),
                    };
                log::warn!("{} sent no mail for job {}: {problem}", config.mail_program.display(), mail.job.id);
            }
        });
        Mailer { outbox }
    }

    pub fn send(&self, mail: Mail, config: Arc<Config>) {
        let job = mail.job.id;
        if self.outbox.try_send((mail, config)).is_err() {
            log::warn!("no mail for job {job}: {BACKLOG} others are still waiting");
        }
    }
}

/// What `sluice why` would tell the job's owner. Absent if the mail is about a wait that is over.
async fn body(mail: &Mail, desk: &Desk) -> Option<String> {
    let (owner, about) = ((*mail.job.owner).clone(), mail.clone());
    match timeout(PATIENCE, desk.ask(owner, move |explainer| Ok(explainer.explain_mail(&about)))).await {
        Ok(Ok(answers)) if answers.is_empty() && mail.event == MailEvent::LongWait => None,
        Ok(Ok(answers)) => Some(mail.body(&answers)),
        _ => Some(mail.body(&[])),
    }
}

async fn deliver(mut command: Command, config: &Config, body: &str) -> io::Result<ExitStatus> {
    as_slurm_user(&mut command, config)?;
    let mut child = command.spawn()?;
    if let Some(mut input) = child.stdin.take() {
        // A site's program may write a body of its own, and never read this one.
        let _ = input.write_all(body.as_bytes()).await;
    }
    child.wait().await
}

fn command(mail: &Mail, recipients: &str, config: &Config) -> Command {
    let job = &mail.job;
    let mut command = Command::new(&config.mail_program);
    command.arg("-s").arg(mail.subject()).arg(recipients).stdin(Stdio::piped()).kill_on_drop(true);
    command.envs(job_variables(job, config)).envs([
        ("SLURM_JOB_STATE", job.state.to_string()),
        ("SLURM_JOB_MAIL_TYPE", mail.event_name().into()),
        ("SLURM_JOB_RUN_TIME", duration::long(job.run_time(mail.at))),
        ("SLURM_JOB_QUEUED_TIME", duration::long(job.started.unwrap_or(mail.at).since(job.submitted))),
    ]);
    command
}

/// What the site's programs are told of a job.
fn job_variables(job: &Job, config: &Config) -> Vec<(&'static str, String)> {
    let nodes = hostlist::fold(job.allocation.iter().flat_map(|allocation| allocation.node_names()));
    let mut variables = vec![
        ("SLURM_CLUSTER_NAME", config.cluster_name.clone()),
        ("SLURM_JOB_ID", job.id.to_string()),
        ("SLURM_JOBID", job.id.to_string()),
        ("SLURM_JOB_NAME", job.request.name.replace(char::is_control, " ")),
        ("SLURM_JOB_USER", job.owner.user.clone()),
        ("SLURM_JOB_UID", job.owner.uid.to_string()),
        ("SLURM_JOB_GID", job.owner.gid.to_string()),
        ("SLURM_JOB_GROUP", job.owner.group.clone()),
        ("SLURM_JOB_PARTITION", job.partitions().join(",")),
        ("SLURM_JOB_NODELIST", nodes),
    ];
    variables.extend(job.exit_status().map(|status| ("SLURM_JOB_EXIT_CODE", status.to_string())));
    variables.extend(job.array.as_ref().map(|array| ("SLURM_ARRAY_JOB_ID", array.id.to_string())));
    variables.extend(job.task().map(|task| ("SLURM_ARRAY_TASK_ID", task.to_string())));
    variables
}
