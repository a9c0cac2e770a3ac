//! Whose state answers a question: this host's sluice, a real Slurm here or elsewhere, or sluice elsewhere.

use anyhow::{Context, anyhow, ensure};
use clap::Args;
use itertools::Itertools;
use sluice_foreign::{PROGRAMS, Slurm, System};
use sluice_model::text::screen::clean;
use sluice_model::{Answer, Query};
use sluice_remote::{Host, Prompt, Shell, quote};
use sluice_rpc::{Client, ClientError, relay};
use std::ops::ControlFlow;
use std::process::ExitCode;
use std::{env, time::Duration};

use crate::screen;

/// For the login, and for each round of commands.
const PATIENCE: Duration = Duration::from_secs(120);
/// The exit status for a command that is not known.
const BAD_USAGE: i32 = 2;

#[derive(Args, Clone, Default)]
pub struct On {
    /// Ask the cluster that has this login host, through ssh. It may run Slurm or sluice
    #[arg(long = "on", value_name = "[USER@]HOST")]
    pub host: Option<Host>,
}

pub enum Source {
    Sluice(Client),
    Slurm(Box<Slurm>),
    FarSluice(Box<FarSluice>),
}

/// It answers by itself.
pub struct FarSluice {
    pub shell: Shell,
    pub program: String,
}

impl On {
    pub fn open(&self) -> anyhow::Result<Source> {
        self.open_with(|prompt| prompt.ask())
    }

    /// `ask` answers ssh's prompts.
    pub fn open_with(&self, ask: impl Fn(&Prompt) -> Option<String>) -> anyhow::Result<Source> {
        if self.host.is_none() && !is_slurm_here() {
            return Ok(Source::Sluice(Client::new()));
        }
        let mut shell = self.blame(Shell::open(self.host.as_ref(), &PROGRAMS, PATIENCE, ask))?;
        Ok(match self.blame(System::of(&mut shell))? {
            System::Slurm => Source::Slurm(Box::new(Slurm::over(shell))),
            System::Sluice(program) => Source::FarSluice(Box::new(FarSluice { shell, program })),
        })
    }

    /// Puts the host's name before an error.
    pub fn blame<T>(&self, outcome: Result<T, impl Into<anyhow::Error>>) -> anyhow::Result<T> {
        match &self.host {
            Some(host) => outcome.map_err(Into::into).with_context(|| host.to_string()),
            None => outcome.map_err(Into::into),
        }
    }
}

impl Source {
    /// Its shell has been lost, or has taken too long.
    pub fn is_closed(&self) -> bool {
        match self {
            Source::Sluice(_) => false,
            Source::Slurm(slurm) => slurm.is_closed(),
            Source::FarSluice(far) => far.shell.is_closed(),
        }
    }
}

/// Slurm's own commands are on the `PATH`, and no daemon of sluice answers or has been named.
pub fn is_slurm_here() -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    let scontrol = env::split_paths(&path).find_map(|folder| folder.join("scontrol").canonicalize().ok());
    scontrol.is_some_and(|program| !program.ends_with("sluice") && env::current_exe().ok() != Some(program))
        && env::var_os(sluice_rpc::SOCKET_VARIABLE).is_none_or(|socket| socket.is_empty())
        && Client::new().impatient().query(Query::Ping, |_| ControlFlow::Break(())).is_err()
}

/// Fails in sluice's words, and not in Slurm's.
pub fn answers(client: &Client, query: Query) -> anyhow::Result<Vec<Answer>> {
    client.answers(query).map_err(|error| match error {
        ClientError::Refused(refusal) if !refusal.detail.is_empty() => anyhow!(refusal.detail),
        ClientError::Unreachable(cause) => anyhow!("the controller does not answer: {cause}"),
        other => other.into(),
    })
}

/// The far end of [`FarSluice::ask`].
pub fn answer(query: &str) -> anyhow::Result<()> {
    Ok(screen::print(&relay::write_answers(answers(&Client::new(), relay::read_query(query)?)?))?)
}

impl FarSluice {
    pub fn ask(&mut self, query: Query) -> anyhow::Result<Vec<Answer>> {
        let command = format!("{} answer {}", quote(&self.program), relay::write_query(query));
        let output = self.shell.run(&[command])?.swap_remove(0);
        ensure!(output.status != BAD_USAGE, "the sluice there is too old for this");
        let lines = output.success().map_err(|words| anyhow!("{}", words.trim_start_matches("sluice: error: ")))?;
        Ok(relay::read_answers(lines)?)
    }

    /// Runs `sluice WORDS` there, after the shell's words in `before`, and prints its answer here.
    pub fn relay(&mut self, before: &str, words: &[String]) -> anyhow::Result<ExitCode> {
        let command = format!("{before} {} {}", quote(&self.program), words.iter().map(|word| quote(word)).join(" "));
        let output = self.shell.run(&[command])?.swap_remove(0);
        let cleaned = |text: &str| text.lines().map(|line| clean(line) + "\n").join("");
        screen::print(&cleaned(&output.stdout))?;
        eprint!("{}", cleaned(&output.stderr));
        Ok(ExitCode::from(u8::try_from(output.status).unwrap_or(1)))
    }
}

/// The start of the words for a [`FarSluice`].
pub fn words(command: &str, json: bool) -> Vec<String> {
    [command].into_iter().chain(json.then_some("--json")).map_into().collect()
}

/// Below a page for people, and for programs on standard error.
pub fn print_with_caveats(text: &str, caveats: &[String], json: bool) -> std::io::Result<()> {
    if json || caveats.is_empty() {
        caveats.iter().for_each(|caveat| eprintln!("note: {}", clean(caveat)));
        return screen::print(text);
    }
    screen::print(&format!(
        "{text}\n{}",
        caveats.iter().map(|caveat| screen::terminal().paragraph("", caveat)).join("")
    ))
}
