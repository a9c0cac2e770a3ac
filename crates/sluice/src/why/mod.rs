//! `sluice why` and `sluice when`.

mod json;

use anyhow::anyhow;
use clap::Args;
use sluice_model::{Explanation, JobRef};
use sluice_rpc::{Client, ClientError};
use std::ffi::OsString;
use std::process::ExitCode;

use crate::screen::{self, print};
use sluice_model::text::page::{Advice, page};

#[derive(Args)]
pub struct Why {
    /// 7, or 7_3 for a task of an array [default: all of yours that wait or run]
    #[arg(value_name = "JOB")]
    jobs: Vec<JobRef>,
    /// For programs: one object for one JOB, and otherwise a list
    #[arg(long)]
    json: bool,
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
    /// sbatch's options, and a script whose #SBATCH lines count too
    #[arg(value_name = "OPTION|SCRIPT", trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<OsString>,
}

pub fn why(Why { jobs, json }: Why) -> anyhow::Result<ExitCode> {
    let (client, is_single) = (Client::new(), jobs.len() == 1);
    let questions = if jobs.is_empty() { vec![None] } else { jobs.into_iter().map(Some).collect() };
    let (mut answers, mut status) = (Vec::new(), ExitCode::SUCCESS);
    for job in questions {
        match client.why(job, true) {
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
        (true, true) => print(&json::of_one(&answers))?,
        (true, false) => print(&json::of_many(&answers))?,
        _ if answers.is_empty() => {
            print("You have no jobs that wait or run. For one that has ended: sluice why JOB\n")?
        }
        _ => print(&pages(&answers, Advice::Commands))?,
    }
    Ok(status)
}

pub fn when(When { json, words, .. }: When) -> anyhow::Result<ExitCode> {
    let answer = match sluice_compat::foretell(&Client::new(), words) {
        Ok(answer) => [answer],
        Err(status) => return Ok(status),
    };
    print(&if json { json::of_one(&answer) } else { pages(&answer, Advice::Options) })?;
    Ok(ExitCode::SUCCESS)
}

fn pages(answers: &[Explanation], advice: Advice) -> String {
    answers.iter().map(|answer| page(screen::terminal(), answer, advice, screen::now())).collect::<Vec<_>>().join("\n")
}
