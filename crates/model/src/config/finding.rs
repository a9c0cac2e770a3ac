//! What reading the configuration found, and where.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub file: Arc<Path>,
    /// None for the file as a whole.
    pub line: Option<usize>,
}

impl Place {
    pub fn whole(file: &Path) -> Place {
        Place { file: file.into(), line: None }
    }

    pub fn finding(&self, subject: impl Into<String>, verdict: Verdict) -> Finding {
        Finding { place: self.clone(), subject: subject.into(), verdict }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.file.display())?;
        self.line.map_or(Ok(()), |line| write!(out, ":{line}"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Warning,
    /// The cluster does not start.
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Verdict {
    Honoured,
    NotNeeded(&'static str),
    Unsupported(Severity, String),
    Mistake(Severity, String),
}

impl Verdict {
    pub(super) fn error(text: impl Into<String>) -> Verdict {
        Verdict::Mistake(Severity::Error, text.into())
    }

    pub(super) fn warning(text: impl Into<String>) -> Verdict {
        Verdict::Mistake(Severity::Warning, text.into())
    }

    pub fn severity(&self) -> Option<Severity> {
        match self {
            Verdict::Honoured | Verdict::NotNeeded(_) => None,
            Verdict::Unsupported(severity, _) | Verdict::Mistake(severity, _) => Some(*severity),
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Verdict::Honoured => write!(out, "honoured"),
            Verdict::NotNeeded(why) => write!(out, "not needed: {why}"),
            Verdict::Unsupported(_, effect) => write!(out, "unsupported: {effect}"),
            Verdict::Mistake(_, text) => write!(out, "{text}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Finding {
    pub place: Place,
    /// A key, a key with its value or option, or the text that could not be read.
    pub subject: String,
    pub verdict: Verdict,
}

/// `slurm.conf:12: KillWait=soon: expected a whole number`, on one line and without control codes.
impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        const LONGEST_SUBJECT: usize = 80;
        let subject = match self.subject.char_indices().nth(LONGEST_SUBJECT) {
            Some((cut, _)) => format!("{}...: ", &self.subject[..cut]),
            None if self.subject.is_empty() => String::new(),
            None => format!("{}: ", self.subject),
        };
        out.write_str(&format!("{}: {subject}{}", self.place, self.verdict).replace(char::is_control, "?"))
    }
}

/// Everything that keeps the cluster from starting, a line for each.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.iter().join("\n"))]
pub struct ConfigError(pub Vec<Finding>);
