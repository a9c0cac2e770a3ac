//! `srun`: gets a step, and first a job if it is not inside one, and runs tasks in it.

mod bcast;
mod executable;
mod hooks;
mod inherit;
mod mpi;
mod programs;
mod run;
mod step;
mod table;
mod tasks;

use bstr::{BString, ByteSlice};
use sluice_model::config::StepPolicy;
use sluice_model::{Exit, Job, JobId, JobKind};
use sluice_rpc::Client;
use std::ffi::OsString;

use crate::options::Parsed;
use crate::request::submit::{self, NOT_ALLOCATED};
use crate::request::table::{Command, Label, Step};
use crate::request::tenure::{self, Caught, Manner};
use crate::request::{self, choices::Choices, draft::Draft, environment, verbose};
use crate::{console::Console, failure::Failure, users};
use programs::Programs;
use run::{Ending, Record, Running};
use tasks::Tasks;

const MANNER: Manner = Manner {
    wording: NOT_ALLOCATED,
    says_pending: false,
    interrupted: |job| [format!("Force Terminated JobId={job}"), format!("Job allocation {job} has been revoked")],
};

pub fn outline() -> crate::options::Outline {
    table::table().outline()
}

pub fn run(console: &mut Console, args: Vec<OsString>) -> Result<(), Failure> {
    let client = Client::new();
    let mut record = Record::default();
    let ending = Srun::new(&client, console, args).and_then(|srun| srun.start(&mut record, console));
    // Only now, so that the end of a job of its own can share a commit with the step's.
    record.wait();
    match ending.map_err(request::with_chosen_status)?.status() {
        0 => Ok(()),
        status => Err(Failure::silent(status)),
    }
}

struct Srun<'a> {
    client: &'a Client,
    /// The job that it is inside of.
    job: Option<JobId>,
    choices: Choices,
    draft: Draft,
    policy: StepPolicy,
    programs: Option<Programs>,
    tasks: Tasks,
}

impl<'a> Srun<'a> {
    fn new(client: &'a Client, console: &mut Console, args: Vec<OsString>) -> Result<Self, Failure> {
        let Parsed { options, operands: command } = table::table().read(console, args)?;
        let mut choices = Choices::new(options);
        submit::preliminaries(client, &choices, console)?;
        let mpi = choices.word(Step::Mpi).map(|name| mpi::choose(console, &name)).transpose()?;
        let program = command.first().ok_or_else(|| Failure::fatal("No command given to execute."))?;
        if program == ":" {
            return Err(request::heterogeneous());
        }
        let job = choices.word(Step::JobId).filter(|_| !choices.has(Command::TestOnly));
        let job = job.map(|id| JobId(id.parse().unwrap_or(0)));
        if job.is_some() {
            inherit::sift(&mut choices, console);
        } else if choices.has(Step::Relative) {
            return Err(Failure::fatal("--relative option invalid for job allocation request"));
        }
        choices.settle_rivals()?;
        let mut draft = draft(&choices, &command, console)?;
        let programs =
            choices.has(Step::MultiProg).then(|| Programs::read(program, draft.resources.tasks)).transpose()?;
        draft.resources.tasks = programs.as_ref().map(|programs| programs.tasks).or(draft.resources.tasks);
        console.set_quiet(choices.has(Command::Quiet));
        let policy = StepPolicy::from_settings(&client.settings().map_err(|error| NOT_ALLOCATED.failed(error))?.0);
        if draft.resources.cpus_per_task.is_some() && choices.has(Step::Whole) {
            choices.retain(|given| given.key != Step::Whole.into());
            if !choices.has(Command::Quiet) {
                console.info("Ignoring --whole since -c/--cpus-per-task used");
            }
        }
        if policy.test_exec || std::env::var_os("SLURM_TEST_EXEC").is_some() {
            let folder = &draft.submission.request.launch.work_dir;
            match &programs {
                Some(programs) => programs.check(program, |name| executable::find(name, folder).is_ok())?,
                None => drop(executable::find(program, folder)?),
            }
        }
        let mut tasks = Tasks::new(command, &draft, &choices, &policy)?;
        tasks.launch.mpi = mpi.map_or_else(|| mpi::choose(console, policy.mpi.as_deref().unwrap_or("none")), Ok)?;
        Ok(Srun { client, job, choices, draft, policy, programs, tasks })
    }

    fn start(mut self, record: &mut Record, console: &mut Console) -> Result<Ending, Failure> {
        let client = self.client;
        if let Some(job) = self.job {
            let job = step::confirm(client, job)?;
            return self.run_step(&job, record, console);
        }
        let caught = Caught::new(&[])?;
        let tenure = tenure::obtain(client, &mut self.draft, &self.choices, &MANNER, &caught, console)?;
        caught.release()?;
        let variables = &mut self.tasks.variables;
        tenure.describe(variables);
        environment::set(variables, [("SLURM_JOB_GROUP", users::group_name(tenure.job.owner.gid))]);
        let outcome = environment::add_submitter(variables, &self.draft)
            .and_then(|()| self.run_step(&tenure.job, record, console));
        let (exit, out_of_memory) =
            outcome.as_ref().map_or((Exit::Code(1), false), |end| (end.exit, end.out_of_memory));
        if tenure::finish(client, tenure.job.id, exit, out_of_memory, console) {
            *record = Record::default();
        }
        outcome
    }

    fn run_step(self, job: &Job, record: &mut Record, console: &mut Console) -> Result<Ending, Failure> {
        let owns_job = self.job.is_none();
        let mut request = step::request(job, owns_job, &self.draft, &self.choices, self.policy.pack_nodes)?;
        // `SLURM_JOB_NAME` names only a job.
        if !self.choices.has_option(Label::Name) {
            request.name = program_name(&self.tasks.launch.command);
        }
        let broadcast = bcast::Broadcast::new(&self.choices, &self.tasks.launch, &self.policy)?;
        let step = step::create(self.client, request, &self.choices, console)?.step;
        let Tasks { mut launch, mut variables, streams, kill_on_bad_exit, wait, interrupts } = self.tasks;
        launch.programs = self.programs.map(|programs| programs.commands(&launch.command[1..])).unwrap_or_default();
        if let Some(broadcast) = broadcast {
            broadcast.send(self.client, console, (job.id, step), &mut launch, &mut variables)?;
        }
        let hooks = hooks::Hooks::new(&self.choices, &self.policy, &mut variables);
        launch.environment = environment::pack(&variables);
        let (quiet, verbose) = (self.choices.has(Command::Quiet), self.choices.has(Command::Verbose));
        let running = Running {
            job: job.id,
            step,
            launch,
            streams,
            kill_on_bad_exit,
            wait,
            interrupts,
            owns_job,
            quiet,
            verbose,
        };
        hooks.around(self.client, job, running, &variables, record, console)
    }
}

fn draft(choices: &Choices, command: &[BString], console: &mut Console) -> Result<Draft, Failure> {
    let mut draft = Draft::new(choices, console)?;
    if let Some(refusal) = draft.refusal.clone().filter(|_| choices.has(Step::JobId)) {
        return Err(NOT_ALLOCATED.failed(refusal));
    }
    settle_tasks_per_node(&mut draft, choices, console);
    if choices.has(Command::Verbose) {
        verbose::list(&draft, choices, console);
    }
    let request = &mut draft.submission.request;
    (request.kind, request.launch.command) = (JobKind::Attended, command.first().cloned());
    if !choices.has(Label::Name) {
        request.name = program_name(command);
    }
    Ok(draft)
}

fn program_name(command: &[BString]) -> String {
    command[0].rsplit_str("/").next().unwrap_or_default().to_str_lossy().into_owned()
}

/// The number of tasks in all wins over the number on each node.
fn settle_tasks_per_node(draft: &mut Draft, choices: &Choices, console: &mut Console) {
    let wants = &mut draft.resources;
    let (Some(tasks), Some(each)) = (wants.tasks, wants.tasks_per_node) else { return };
    let packs = choices.has(Step::JobId) && draft.dealing.as_ref().is_some_and(|how| inherit::packs(&how.text));
    let clash = match wants.nodes {
        Some(nodes) if tasks.div_ceil(each) > nodes.max => {
            format!("with the maximum number of requested nodes {}. Ignoring --ntasks-per-node.", nodes.max)
        }
        None if packs && tasks > each => "and -mpack, which forces min number of nodes to 1".into(),
        _ => return,
    };
    console.warning(format_args!(
        "can't honor --ntasks-per-node set to {each} which doesn't match the requested tasks {tasks} {clash}"
    ));
    wants.tasks_per_node = None;
}
