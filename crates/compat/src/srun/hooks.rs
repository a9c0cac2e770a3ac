//! The programs that run around a step where `srun` does, and those that it names for each task.

use bstr::{BString, ByteSlice};
use sluice_model::config::StepPolicy;
use sluice_model::{Change, Hook, Job, StepId};
use sluice_rpc::Client;
use std::process::Command;

use super::run::{self, Ending, Record, Running};
use crate::request::choices::Choices;
use crate::request::environment::{self, Variables};
use crate::request::table::Step;
use crate::{console::Console, failure::Failure};

pub struct Hooks {
    prolog: Option<String>,
    epilog: Option<String>,
}

impl Hooks {
    /// The nodes find a task's own programs in its variables.
    pub fn new(choices: &Choices, policy: &StepPolicy, variables: &mut Variables) -> Hooks {
        let of_tasks = [("SLURM_TASK_PROLOG", Step::TaskProlog), ("SLURM_TASK_EPILOG", Step::TaskEpilog)];
        environment::set(variables, of_tasks.map(|(name, key)| (name, choices.last(key).map(|given| given.bytes()))));
        let chosen = |key: Step, of_site: &Option<String>| {
            choices.word(key).or(of_site.clone()).filter(|program| !program.eq_ignore_ascii_case("none"))
        };
        Hooks { prolog: chosen(Step::Prolog, &policy.srun_prolog), epilog: chosen(Step::Epilog, &policy.srun_epilog) }
    }

    /// Runs the step between the two. A prolog that fails has the step cancelled before its tasks start.
    pub fn around(
        &self,
        client: &Client,
        job: &Job,
        running: Running,
        variables: &Variables,
        record: &mut Record,
        console: &mut Console,
    ) -> Result<Ending, Failure> {
        let (step, command) = (running.step, running.launch.command.clone());
        let status = |hook, program: &Option<String>, console: &mut Console| {
            program.as_deref().map_or(0, |program| execute(hook, program, &command, variables, step, console))
        };
        let ending = match status(Hook::SrunProlog, &self.prolog, console) {
            0 => run::run(client, running, record),
            status => {
                let cancel = Change::SignalStep { job: job.reference(), step, signal: None };
                // If this is lost, the step ends with its lease.
                let _ = client.change(cancel);
                Err(Failure::error(format_args!("srun prolog failed rc = {status}. Aborting step.")).status(KILLED))
            }
        };
        if self.epilog.is_some() {
            record.wait();
        }
        let status = status(Hook::SrunEpilog, &self.epilog, console);
        if status != 0 {
            console.error(format_args!("srun epilog failed status={status}"));
        }
        ending
    }
}

/// What `srun` exits with when its tasks are killed.
const KILLED: u8 = 137;

/// Returns the program's status. As in Slurm, one that cannot be run is named and passed over.
fn execute(
    hook: Hook,
    program: &str,
    arguments: &[BString],
    variables: &Variables,
    step: StepId,
    console: &mut Console,
) -> i32 {
    let mut command = Command::new(program);
    command.envs(variables.iter().map(|(name, value)| (name.to_os_str_lossy(), value.to_os_str_lossy())));
    command.args(arguments.iter().map(|argument| argument.to_os_str_lossy())).env(Hook::CONTEXT, hook.to_string());
    command.envs(["SLURM_STEP_ID", "SLURM_STEPID"].map(|name| (name, step.to_string())));
    let status = command.status().inspect_err(|error| console.info(format_args!("cannot run {program}: {error}")));
    status.map_or(0, |status| status.code().unwrap_or(1))
}
