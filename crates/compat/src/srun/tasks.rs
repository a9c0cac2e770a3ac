//! How a step's tasks are to be run, from `srun`'s options.

use bstr::BString;
use sluice_model::config::StepPolicy;
use sluice_model::text::binding::{CpuBinding, CpuTarget, gres_bindings};
use sluice_model::{ResourceRequest, Seconds, TaskLaunch};

use super::run::{Interrupts, StreamOptions};
use crate::failure::{Failure, Message};
use crate::request::environment::{self, Variables};
use crate::request::table::{GresKey, Key, Label, Place, Script, Step};
use crate::request::{choices::Choices, draft::Draft, gres, values};

/// All that can be known before there is a job, so that a mistake is reported without a wait.
pub struct Tasks {
    /// Without its environment, which is in `variables` until the job has added its own.
    pub launch: TaskLaunch,
    pub variables: Variables,
    pub streams: StreamOptions,
    pub kill_on_bad_exit: bool,
    pub wait: Option<Seconds>,
    pub interrupts: Interrupts,
}

impl Tasks {
    pub fn new(command: Vec<BString>, draft: &Draft, choices: &Choices, policy: &StepPolicy) -> Result<Self, Failure> {
        check_rivals(choices)?;
        let asked = draft.submission.request.launch.clone();
        let launch = TaskLaunch {
            command,
            work_dir: asked.work_dir,
            umask: asked.umask,
            limits: asked.limits.to_vec(),
            propagate: asked.propagate,
            cpu_bind: cpu_binding(&draft.resources, choices, policy)?,
            tres_bind: gres_binding(draft, choices)?,
            launch_address: asked.submit_host,
            preserve_size: choices.has(Step::PreserveEnv),
            ..Default::default()
        };
        let streams = StreamOptions {
            input: asked.stdin,
            output: asked.stdout,
            error: asked.stderr,
            append: asked.append,
            label: choices.has(Step::Label),
            unbuffered: choices.has(Step::Unbuffered),
            pty: choices.has(Step::Pty),
        };
        let number = |key: Step| {
            let given = choices.last(key);
            given.map(|given| given.value.as_ref().map_or(Ok(1), |_| values::whole(given, given.name))).transpose()
        };
        let wait = number(Step::Wait)?.map_or(policy.wait_time, |seconds| Seconds(seconds.into()));
        Ok(Tasks {
            variables: variables(draft, choices, launch.umask)?,
            launch,
            streams,
            kill_on_bad_exit: number(Step::KillOnBadExit)?.map_or(policy.kill_on_bad_exit, |kill| kill > 0),
            wait: Some(wait).filter(|wait| wait.0 > 0),
            interrupts: match (choices.has(Step::QuitOnInterrupt), choices.has(Step::DisableStatus)) {
                (true, _) => Interrupts::Quit,
                (_, true) => Interrupts::Forward,
                _ => Interrupts::Report,
            },
        })
    }
}

fn check_rivals(choices: &Choices) -> Result<(), Failure> {
    const STREAMS: &str = "--error/--input/--output are incompatible with --pty";
    let rivals: [(Key, Key, &str); 5] = [
        (Place::Exclusive.into(), Step::Overlap.into(), "--exclusive and --overlap are mutually exclusive"),
        (Step::Exact.into(), Step::Whole.into(), "--exact and --whole are mutually exclusive."),
        (Step::Pty.into(), Script::Input.into(), STREAMS),
        (Step::Pty.into(), Script::Output.into(), STREAMS),
        (Step::Pty.into(), Script::Error.into(), STREAMS),
    ];
    let clash = rivals.into_iter().find(|&(one, other, _)| choices.has_option(one) && choices.has_option(other));
    clash.map_or(Ok(()), |(.., line)| Err(Failure::error(line)))
}

fn cpu_binding(wants: &ResourceRequest, choices: &Choices, policy: &StepPolicy) -> Result<Option<String>, Failure> {
    let of_site = policy.verbose_binding.then_some("verbose").into_iter().chain(policy.cpu_bind.as_deref());
    let Some(how) = choices.word(Step::CpuBind).or(Some(itertools::join(of_site, ",")).filter(|how| !how.is_empty()))
    else {
        return Ok(implied_binding(wants).map(Into::into));
    };
    match (how.parse::<CpuBinding>().map(|binding| binding.target), implied_binding(wants)) {
        (Ok(CpuTarget::Automatic), Some(level)) => Ok(Some(format!("{how},{level}"))),
        (Ok(_), _) => Ok(Some(how)),
        (Err(error), _) => Err(Failure::error(format_args!("unrecognized --cpu-bind argument \"{}\"", error.0))
            .then(Message::Fatal("Failed to parse --cpu-bind= values.".into()))),
    }
}

fn implied_binding(wants: &ResourceRequest) -> Option<&'static str> {
    match (wants.threads_per_core, wants.tasks_per_core) {
        (Some(_), _) | (_, Some(2..)) => Some("threads"),
        (_, Some(_)) => Some("cores"),
        _ => wants.tasks_per_socket.map(|_| "sockets"),
    }
}

fn gres_binding(draft: &Draft, choices: &Choices) -> Result<Option<String>, Failure> {
    let by_tasks = || draft.resources.tasks_per_gpu.map(|tasks| format!("gres/gpu:single:{tasks}"));
    let binding = gres::binding(draft, choices).or_else(by_tasks);
    match (binding.as_deref().map(gres_bindings), choices.last(GresKey::GpuBind).or(choices.last(GresKey::TresBind))) {
        (Some(Err(error)), Some(given)) => {
            Err(values::misuse(given, format_args!("Invalid {} argument: {}", given.name, given.word()), error))
        }
        _ => Ok(binding),
    }
}

fn variables(draft: &Draft, choices: &Choices, umask: u32) -> Result<Variables, Failure> {
    let mut all = environment::of_options(draft, choices)?;
    environment::add_manner(&mut all, choices);
    environment::set(
        &mut all,
        [
            ("SLURM_UMASK", Some(format!("{umask:04o}"))),
            ("SLURM_JOB_NAME", choices.last(Label::Name).map(|given| given.text())),
            ("SLURM_LABELIO", choices.has(Step::Label).then(|| "1".into())),
            ("SLURM_UNBUFFEREDIO", choices.has(Step::Unbuffered).then(|| "1".into())),
        ],
    );
    all.entry("SLURM_DISTRIBUTION".into()).or_insert("block".into());
    Ok(all)
}
