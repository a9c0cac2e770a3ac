//! `sluice why` and `sluice when`.

mod json;

use anyhow::anyhow;
use clap::Args;
use itertools::Itertools;
use sluice_foreign::Snapshot;
use sluice_model::text::screen::clean;
use sluice_model::{Explanation, JobRef};
use sluice_remote::quote;
use sluice_rpc::ClientError;
use std::ffi::OsString;
use std::process::ExitCode;

use crate::screen::{self, print};
use crate::source::{self, FarSluice, On, Source};
use sluice_model::text::page::{Advice, page};

#[derive(Args)]
pub struct Why {
    /// 7, or 7_3 for a task of an array [default: all of yours that wait or run]
    #[arg(value_name = "JOB")]
    jobs: Vec<JobRef>,
    /// For programs: one object for one JOB, and otherwise a list
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    on: On,
}

#[derive(Args)]
#[command(disable_help_flag = true)]
pub struct When {
    /// Print help
    #[arg(long, action = clap::ArgAction::Help)]
    help: Option<bool>,
    /// For programs, and before any other option: the object of `why --json`
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    on: On,
    /// sbatch's options, and a script whose #SBATCH lines count too
    #[arg(value_name = "OPTION|SCRIPT", trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<OsString>,
}

pub fn why(Why { jobs, json, on }: Why) -> anyhow::Result<ExitCode> {
    match on.open()? {
        Source::Sluice(client) => tell(jobs, json, None, |job| client.why(job, true)),
        Source::Slurm(mut slurm) => {
            let snapshot = on.blame(slurm.read_about(&jobs))?;
            tell(jobs, json, Some(&snapshot), |job| {
                let mut answers = snapshot.why(job, true)?;
                if let Some((host, last)) =
                    on.host.as_ref().zip(answers.iter_mut().rfind(|each| !each.remedies.is_empty()))
                {
                    last.notes.push(format!("The commands are for {host}."));
                }
                Ok(answers)
            })
        }
        Source::FarSluice(mut far) => {
            let words = source::words("why", json).into_iter().chain(jobs.iter().map(ToString::to_string));
            on.blame(far.relay("", &words.collect_vec()))
        }
    }
}

fn tell(
    jobs: Vec<JobRef>,
    json: bool,
    slurm: Option<&Snapshot>,
    ask: impl Fn(Option<JobRef>) -> Result<Vec<Explanation>, ClientError>,
) -> anyhow::Result<ExitCode> {
    let is_single = jobs.len() == 1;
    let questions = if jobs.is_empty() { vec![None] } else { jobs.into_iter().map(Some).collect() };
    let (mut answers, mut status) = (Vec::new(), ExitCode::SUCCESS);
    for job in questions {
        match ask(job) {
            Ok(found) => answers.extend(found),
            Err(ClientError::Refused(refusal)) => {
                eprintln!("sluice: error: {}", refusal.detail);
                status = ExitCode::FAILURE;
            }
            Err(error) => return Err(anyhow!(error)),
        }
    }
    match (json, is_single) {
        _ if answers.is_empty() && status == ExitCode::FAILURE => {}
        (true, true) => print(&json::of_one(&answers, slurm))?,
        (true, false) => print(&json::of_many(&answers, slurm))?,
        _ if answers.is_empty() => {
            print("You have no jobs that wait or run. For one that has ended: sluice why JOB\n")?
        }
        _ => print(&pages(&answers, Advice::Commands))?,
    }
    Ok(status)
}

pub fn when(When { json, on, words, .. }: When) -> anyhow::Result<ExitCode> {
    let answer = match on.open()? {
        Source::Sluice(client) => sluice_compat::foretell(&client, words),
        Source::Slurm(mut slurm) => match sluice_compat::submission(words, on.blame(slurm.sbatch_variables())?) {
            Ok(submission) => on.blame(slurm.read())?.when(submission).map_err(|refusal| {
                eprintln!("sluice: error: It would be refused: {refusal}\nnote: {}", clean(&refusal.detail));
                ExitCode::FAILURE
            }),
            Err(status) => Err(status),
        },
        Source::FarSluice(mut far) => return on.blame(when_there(&mut far, json, words)),
    };
    let answer = match answer {
        Ok(answer) => [answer],
        Err(status) => return Ok(status),
    };
    print(&if json { json::of_one(&answer, None) } else { pages(&answer, Advice::Options) })?;
    Ok(ExitCode::SUCCESS)
}

/// The script is this host's, so its text goes along.
fn when_there(far: &mut FarSluice, json: bool, mut words: Vec<OsString>) -> anyhow::Result<ExitCode> {
    let submission = match sluice_compat::submission(words.clone(), Default::default()) {
        Ok(submission) => submission,
        Err(status) => return Ok(status),
    };
    let (request, mut before) = (&submission.request, String::new());
    if request.launch.command.is_some() {
        words.truncate(words.len().saturating_sub(request.launch.arguments.len() + 1));
        words.push("/dev/stdin".into());
        before =
            format!("printf %s {} | SBATCH_JOB_NAME={}", quote(&submission.script.to_string()), quote(&request.name));
    }
    let typed = words.iter().map(|word| word.to_string_lossy().into_owned());
    far.relay(&before, &source::words("when", json).into_iter().chain(typed).collect_vec())
}

fn pages(answers: &[Explanation], advice: Advice) -> String {
    answers.iter().map(|answer| page(screen::terminal(), answer, advice, screen::now())).collect::<Vec<_>>().join("\n")
}
