//! `scontrol`: shows and changes jobs, nodes, partitions and reservations.

mod command;
mod daemon;
mod entity;
mod jobs;
mod nodes;
mod options;
mod partitions;
mod reservations;
mod show;
pub(crate) mod word;

use sluice_model::{Change, Changed, RefusalCode, Timestamp, Uid};
use sluice_rpc::{Client, ClientError};
use std::{ffi::OsString, fmt::Display, io::Write, time::SystemTime};

use crate::failure::{Failure, Message};
use crate::prompt::{self, Dialogue, text};
use crate::{cluster, console::Console, users};
use options::{Key, TABLE};

/// What lasts from one command to the next.
struct Session<'a> {
    console: &'a mut Console,
    client: Client,
    hidden_too: bool,
    future_too: bool,
    details: bool,
    one_line: bool,
    quiet: bool,
    /// `--uid`.
    acting_as: Option<Uid>,
    leaving: bool,
}

const UPDATE_ERROR: &str = "slurm_update error";

type Outcome = Result<(), Failure>;

pub fn outline() -> crate::options::Outline {
    options::TABLE.outline()
}

pub fn run(console: &mut Console, args: Vec<OsString>) -> Outcome {
    let parsed = TABLE.read(console, args)?;
    let mut session = Session::new(console);
    for option in &parsed.options {
        session.set(option.key, &option.text())?;
    }
    let words: Vec<&str> = parsed.operands.iter().map(|word| text(word)).collect::<Result<_, _>>()?;
    if words.is_empty() { prompt::converse(&mut session) } else { command::execute(&mut session, &words) }
}

impl<'a> Session<'a> {
    fn new(console: &'a mut Console) -> Self {
        Session {
            console,
            client: Client::new(),
            hidden_too: false,
            future_too: false,
            details: false,
            one_line: false,
            quiet: false,
            acting_as: None,
            leaving: false,
        }
    }

    fn set(&mut self, key: Key, value: &str) -> Outcome {
        match key {
            Key::All => self.hidden_too = true,
            Key::Hide => self.hidden_too = false,
            Key::Future => self.future_too = true,
            Key::Details => self.details = true,
            Key::OneLine => self.one_line = true,
            Key::Quiet => self.quiet = true,
            Key::Verbose => self.quiet = false,
            Key::Uid => {
                let unknown = || Failure::error(format_args!("--uid=\"{value}\" invalid"));
                self.acting_as = Some(users::user_id(value).ok_or_else(unknown)?);
            }
            Key::Cluster if value.is_empty() => {}
            Key::Cluster => {
                let own = self.client.ping()?.cluster;
                cluster::require(self.console, value, &own)?;
            }
        }
        self.console.set_quiet(self.quiet);
        Ok(())
    }

    /// A line on standard output that `--quiet` leaves out.
    fn inform(&mut self, text: impl Display) -> Outcome {
        if !self.quiet {
            writeln!(self.console, "{text}")?;
        }
        Ok(())
    }

    /// Slurm says this on standard output.
    fn not_found(&mut self, what: impl Display) -> Outcome {
        self.inform(format_args!("{what} not found"))?;
        Err(Failure::silent(1))
    }

    /// `LABEL: ERROR`, unless `--quiet`.
    fn failed(&self, label: impl Display, error: &ClientError) -> Failure {
        match self.quiet {
            true => Failure::silent(1),
            false => {
                Failure::ahead_of(error).followed_by(Failure::plain(format_args!("{label}: {error}")).because(error))
            }
        }
    }

    fn change(&self, label: impl Display, change: Change) -> Result<Changed, Failure> {
        self.client.change(change).map_err(|error| self.failed(label, &error))
    }

    /// A change that the configuration's parser judges. Its complaint names the key, so it is no mere note.
    fn configure(&self, label: &str, change: Change) -> Outcome {
        match self.client.change(change) {
            Ok(_) => Ok(()),
            Err(ClientError::Refused(refusal)) if refusal.code == RefusalCode::InvalidConfiguration => {
                Err(Failure::error(&refusal.detail).then(Message::Plain(format!("{label}: {refusal}"))))
            }
            Err(error) => Err(self.failed(label, &error)),
        }
    }

    /// Says why a command failed, where another is still to follow. Returns its status.
    fn report(&mut self, outcome: Outcome) -> u8 {
        let Err(failure) = outcome else { return 0 };
        failure.messages.iter().for_each(|message| self.console.say(message));
        failure.status
    }
}

impl Dialogue for Session<'_> {
    const PROMPT: &'static str = "scontrol";

    fn console(&mut self) -> &mut Console {
        self.console
    }

    fn execute(&mut self, words: &[&str]) -> Outcome {
        command::execute(self, words)
    }

    fn is_over(&self) -> bool {
        self.leaving
    }
}

fn unsupported(name: impl Display, why: &str) -> Failure {
    Failure::error(format_args!("{name} is not supported: {why}"))
}

fn now() -> Timestamp {
    SystemTime::now().into()
}
