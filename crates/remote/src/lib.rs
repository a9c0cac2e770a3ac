//! Runs commands on another host through the system's `ssh`, or on this one.
//!
//! A [`Shell`] is one `/bin/sh` that stays open, so a second round of commands costs no second login.

mod host;
mod link;
mod prompt;
mod script;
mod shell;

pub use host::{BadHost, Host};
pub use prompt::{Prompt, askpass};
pub use script::{Output, quote};
pub use shell::Shell;

use std::{io, time::Duration};

/// Reads well after the host's name and a colon, and holds no control codes.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot run {program}: {cause}")]
    Start { program: &'static str, cause: io::Error },
    /// With ssh's last words.
    #[error("{0}")]
    Lost(String),
    #[error("no answer within {} s", .0.as_secs_f32().ceil())]
    TimedOut(Duration),
    #[error("the login needs an answer to \"{0}\"")]
    Unanswered(String),
    #[error("the answer is longer than {} MiB", .0 >> 20)]
    TooLong(usize),
    #[error("there is no {} on the PATH", .0.join(" or "))]
    Missing(Vec<String>),
    #[error(transparent)]
    Io(#[from] io::Error),
}
