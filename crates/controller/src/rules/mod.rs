//! `JobSubmitPlugins`: the site's rules see each submission and update before the core does, and may
//! change or refuse it.

mod constants;
mod description;
mod edits;
mod interpreter;
mod records;
mod script;
mod updates;
mod value;

use sluice_model::config::{Config, SubmitRule};
use sluice_model::{Identity, Job, JobChange, Origin, Refusal, RefusalCode, Seconds, Setting, Submission, TimeLimit};
use sluice_scheduler::{Applicant, Scheduler};
use tokio::sync::Mutex;

pub use interpreter::{INTERPRETER_NAME, interpret};
use script::{FILE_NAME, Script};
use value::{Fields, NO_VAL, Order, Value, whole};

const SUBMIT: &str = "slurm_job_submit";
const MODIFY: &str = "slurm_job_modify";

#[derive(Default)]
pub(crate) struct SiteRules {
    /// One call at a time, as scripts expect.
    script: Mutex<Script>,
}

/// What the rules make of an update that they allow.
#[derive(Default)]
struct Leave {
    /// To follow the user's own.
    changes: Vec<JobChange>,
    messages: Vec<String>,
}

impl SiteRules {
    pub async fn prepare(&self, config: &Config) -> anyhow::Result<()> {
        let mut script = self.script.lock().await;
        if config.submit_rules.contains(&SubmitRule::Lua) {
            return script.load(config).await;
        }
        *script = Script::default();
        Ok(())
    }

    /// Returns the lines for the user.
    pub async fn submit(
        &self,
        cluster: &Scheduler,
        applicant: &mut Applicant,
        submission: &mut Submission,
    ) -> Result<Vec<String>, Refusal> {
        let mut messages = Vec::new();
        for rule in &cluster.config().submit_rules {
            let request = &mut submission.request;
            match rule {
                SubmitRule::Lua => messages = self.submit_to_script(cluster, applicant, submission).await?,
                SubmitRule::AllPartitions if request.partitions.is_empty() => {
                    let open = cluster.partitions_for(&applicant.owner).map(|(partition, _)| partition.name.clone());
                    request.partitions = open.collect();
                    request.set_origin(Setting::Partition, Origin::SiteRule);
                }
                SubmitRule::AllPartitions => {}
                SubmitRule::RequireTimeLimit => {
                    let missing = || constants::refusal(constants::MISSING_TIME_LIMIT, "give one with --time");
                    let checked = request.time_limit.ok_or_else(missing).and_then(require_finite);
                    checked.map_err(|refusal| Refusal { messages: messages.clone(), ..refusal })?;
                }
            }
        }
        Ok(messages)
    }

    async fn submit_to_script(
        &self,
        cluster: &Scheduler,
        applicant: &mut Applicant,
        submission: &mut Submission,
    ) -> Result<Vec<String>, Refusal> {
        // The script may set what only an administrator may, which must not let the user's own values through.
        let is_ordinary = !cluster.is_administrator(&applicant.caller);
        if is_ordinary {
            (submission.request.admin_comment, submission.request.site_factor) = (None, 0);
        }
        let description = description::describe(submission, &applicant.owner, cluster);
        let rest = vec![records::partitions(cluster, &applicant.owner), whole(applicant.caller.uid.0)];
        let (changed, messages) = self.consult(cluster, SUBMIT, description, rest).await?;
        let sets = |field: &str| changed.contains_key(field.as_bytes());
        let favours = ["admin_comment", "nice", "priority", "site_factor"].into_iter().any(sets);
        if is_ordinary && favours && submission.request.nice >= 0 {
            submission.priority.take_if(|priority| *priority > 0);
            applicant.favoured = true;
        }
        edits::apply(submission, changed);
        Ok(messages)
    }

    async fn modify(
        &self,
        cluster: &Scheduler,
        caller: &Identity,
        job: &Job,
        changes: &[JobChange],
    ) -> Result<Leave, Refusal> {
        let mut asked = as_submission(job, changes);
        let mut leave = Leave::default();
        for rule in &cluster.config().submit_rules {
            match rule {
                SubmitRule::Lua => {
                    let mut description = description::describe(&asked, caller, cluster);
                    let cpus = changes.iter().find_map(|it| if let JobChange::Cpus(n) = it { Some(*n) } else { None });
                    description.insert("min_cpus".into(), value::whole_or(cpus, NO_VAL));
                    description.remove("alloc_node".as_bytes());
                    if changes.contains(&JobChange::Priority(u32::MAX)) {
                        description.insert("priority".into(), Value::Whole(value::INFINITE));
                    }
                    let rest = vec![records::job(job), records::partitions(cluster, caller), whole(caller.uid.0)];
                    let (changed, messages) = self.consult(cluster, MODIFY, description, rest).await?;
                    leave = Leave { changes: edits::apply(&mut asked, changed), messages };
                }
                SubmitRule::RequireTimeLimit => asked.request.time_limit.map_or(Ok(()), require_finite)?,
                SubmitRule::AllPartitions => {}
            }
        }
        Ok(leave)
    }

    /// As in Slurm, an error in the script lets the job through. A script that is stopped does not.
    async fn consult(
        &self,
        cluster: &Scheduler,
        function: &str,
        description: Fields,
        rest: Vec<Value>,
    ) -> Result<(Fields, Vec<String>), Refusal> {
        let call = Order::Call { function: function.into(), description, rest };
        let outcome = self.script.lock().await.call(cluster, call).await.map_err(|error| {
            log::error!("{FILE_NAME} gave no answer: {error:#}");
            let messages = vec![format!("the site's {FILE_NAME} gave no answer: {error}")];
            Refusal { messages, ..RefusalCode::SiteRule.because("tell an administrator") }
        })?;
        if let Some(error) = &outcome.error {
            log::error!("{function} failed, and the request goes on: {}", loggable(error));
        }
        match outcome.code {
            0 => Ok((outcome.changed, outcome.messages)),
            code => {
                let refusal = constants::refusal(code, &format!("the site's {FILE_NAME} refused it"));
                Err(Refusal { messages: outcome.messages, ..refusal })
            }
        }
    }
}

fn require_finite(limit: TimeLimit) -> Result<(), Refusal> {
    match limit {
        TimeLimit::Minutes(1..) => Ok(()),
        _ => Err(RefusalCode::InvalidTimeLimit.because("this site wants a time limit on every job")),
    }
}

/// An update as a request of nothing but what it changes. A time limit is shown however it was put.
fn as_submission(job: &Job, changes: &[JobChange]) -> Submission {
    let mut asked = Submission::default();
    for change in changes {
        let length = match change {
            JobChange::TimeLimitBy(more) => {
                Some(Seconds(job.needs.time_limit.planned().0.saturating_add_signed(i64::from(*more) * 60)))
            }
            JobChange::EndTime(end) => job.started.map(|started| end.since(started)),
            _ => None,
        };
        let minutes = length.map(|length| u32::try_from(length.0.div_ceil(60)).unwrap_or(u32::MAX).max(1));
        let limit = minutes.map(|minutes| JobChange::TimeLimit(TimeLimit::Minutes(minutes)));
        edits::amend(&mut asked, limit.as_ref().unwrap_or(change));
    }
    asked
}

/// A script may log a user's text, which must not forge lines or steer a terminal.
fn loggable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
