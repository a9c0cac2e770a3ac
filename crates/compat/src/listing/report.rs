//! What surrounds a listing: the date, the cluster's name, repetition, and the lists of fields for `--helpformat`.

use itertools::Itertools;
use sluice_model::text::date;
use std::io::Write;
use std::time::{Duration, SystemTime};

use super::Subject;
use crate::cluster;
use crate::console::Console;
use crate::failure::Failure;

/// The options that both commands treat alike.
#[derive(Clone, Debug, Default)]
pub struct Reporting {
    pub no_header: bool,
    pub long: bool,
    pub verbose: bool,
    pub interval: Option<Duration>,
    /// `-M`
    pub clusters: Option<String>,
}

impl Reporting {
    /// The whole seconds of `--iterate`, at least one.
    pub fn read_interval(text: &str) -> Option<Duration> {
        let digits = text.trim_start().split(|c: char| !c.is_ascii_digit()).next()?;
        digits.parse().ok().filter(|&seconds: &u32| seconds > 0).map(|seconds| Duration::from_secs(seconds.into()))
    }

    pub fn long_with_format() -> Failure {
        Failure::fatal("Options -o(--format) and -l(--long) are mutually exclusive. Please remove one and retry.")
    }

    /// Refuses a `-M` that does not name this cluster.
    pub fn check_cluster(&self, console: &mut Console, own: &str) -> Result<(), Failure> {
        self.clusters.as_ref().map_or(Ok(()), |names| cluster::require(console, names, own))
    }

    /// Reports once, or with `--iterate` until the command is interrupted.
    pub fn repeat(
        &self,
        console: &mut Console,
        cluster: &str,
        mut report: impl FnMut(&mut Console) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        loop {
            if !self.no_header && (self.long || self.verbose || self.interval.is_some()) {
                writeln!(console, "{}", date::write_as(SystemTime::now().into(), "%a %b %d %H:%M:%S %Y"))?;
            }
            if !self.no_header && self.clusters.is_some() {
                writeln!(console, "CLUSTER: {cluster}")?;
            }
            report(console)?;
            let Some(interval) = self.interval else { return Ok(()) };
            writeln!(console)?;
            console.flush()?;
            std::thread::sleep(interval);
        }
    }
}

/// `--helpformat`
pub fn help_letters<S: Subject>(console: &mut Console) -> Result<(), Failure> {
    grid(console, S::FIELDS.iter().filter_map(|field| Some(format!("%{:5}", field.letter?))), 8)
}

/// `--helpFormat`
pub fn help_names<S: Subject>(console: &mut Console) -> Result<(), Failure> {
    grid(console, S::FIELDS.iter().map(|field| format!("{:20}", field.name)), 4)
}

/// `--helpstate`
pub fn help_words<'a>(console: &mut Console, words: impl Iterator<Item = &'a str>) -> Result<(), Failure> {
    grid(console, words.map(String::from), 1)
}

fn grid(console: &mut Console, cells: impl Iterator<Item = String>, across: usize) -> Result<(), Failure> {
    for line in &cells.chunks(across) {
        writeln!(console, "{}", line.format(""))?;
    }
    Ok(())
}
