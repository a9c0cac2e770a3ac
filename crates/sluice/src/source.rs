//! Whose state answers a question: this host's sluice, a real Slurm here or elsewhere, or sluice elsewhere.

use anyhow::Context;
use clap::Args;
use itertools::Itertools;
use sluice_foreign::{PROGRAMS, Slurm, System};
use sluice_model::Query;
use sluice_model::text::screen::clean;
use sluice_remote::{Host, Prompt, Shell, quote};
use sluice_rpc::Client;
use std::ops::ControlFlow;
use std::process::ExitCode;
use std::{env, time::Duration};

use crate::screen;

/// For the login, and for each round of commands.
const PATIENCE: Duration = Duration::from_secs(120);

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

/// Slurm's own commands are on the `PATH`, and no daemon of sluice answers or has been named.
pub fn is_slurm_here() -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    let scontrol = env::split_paths(&path).find_map(|folder| folder.join("scontrol").canonicalize().ok());
    scontrol.is_some_and(|program| !program.ends_with("sluice") && env::current_exe().ok() != Some(program))
        && env::var_os(sluice_rpc::SOCKET_VARIABLE).is_none_or(|socket| socket.is_empty())
        && Client::new().impatient().query(Query::Ping, |_| ControlFlow::Break(())).is_err()
}

impl FarSluice {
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
