//! How a command ends early: its last words on standard error, and its exit status.

use sluice_rpc::ClientError;
use std::{fmt::Display, io};

/// What a shell reports for a command that SIGPIPE ended.
const CLOSED_PIPE_STATUS: u8 = 141;

/// A line for standard error, in one of the forms that Slurm's commands use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Message {
    /// `TEXT`
    Plain(String),
    /// `sbatch: TEXT`
    Info(String),
    /// `sbatch: warning: TEXT`
    Warning(String),
    /// `sbatch: error: TEXT`
    Error(String),
    /// `sbatch: fatal: TEXT`
    Fatal(String),
    /// `note: TEXT`: sluice's own addition, shown only to people.
    Note(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub messages: Vec<Message>,
    pub status: u8,
}

impl Failure {
    /// Ends the command with nothing more to say.
    pub fn silent(status: u8) -> Self {
        Failure { messages: Vec::new(), status }
    }

    /// `TEXT`, and status 1.
    pub fn plain(text: impl Display) -> Self {
        Self::silent(1).then(Message::Plain(text.to_string()))
    }

    /// `sbatch: error: TEXT`, and status 1.
    pub fn error(text: impl Display) -> Self {
        Self::silent(1).then_error(text)
    }

    /// `sbatch: fatal: TEXT`, and status 1.
    pub fn fatal(text: impl Display) -> Self {
        Self::silent(1).then(Message::Fatal(text.to_string()))
    }

    /// The lines that a refusal wants printed before it.
    pub fn ahead_of(error: &ClientError) -> Self {
        let lines = if let ClientError::Refused(refusal) = error { &refusal.messages[..] } else { &[] };
        lines.iter().fold(Self::silent(1), Self::then_error)
    }

    pub fn then(mut self, message: Message) -> Self {
        self.messages.push(message);
        self
    }

    pub fn then_error(self, text: impl Display) -> Self {
        self.then(Message::Error(text.to_string()))
    }

    /// An empty note is never shown.
    pub fn note(self, text: impl Display) -> Self {
        self.then(Message::Note(text.to_string()))
    }

    /// Adds what sluice knows about an error beyond Slurm's words for it.
    pub fn because(self, error: &ClientError) -> Self {
        match error {
            ClientError::Refused(refusal) => self.note(&refusal.detail),
            ClientError::Unreachable(cause) => self.note(cause),
            ClientError::Failed(_) => self,
        }
    }

    /// These lines, then those of `last`, with its status.
    pub fn followed_by(self, last: Failure) -> Self {
        Failure { messages: [self.messages, last.messages].concat(), status: last.status }
    }

    pub fn status(self, status: u8) -> Self {
        Failure { status, ..self }
    }
}

impl From<ClientError> for Failure {
    fn from(error: ClientError) -> Self {
        Failure::error(&error).because(&error)
    }
}

/// For `write!(console, ...)?`.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Failure::silent(CLOSED_PIPE_STATUS),
            _ => Failure::error(error),
        }
    }
}
