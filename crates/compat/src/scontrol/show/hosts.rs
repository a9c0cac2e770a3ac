//! `show hostnames`, `hostlist` and `hostlistsorted`. They need no cluster.

use sluice_model::text::hostlist::{self, HostlistError};
use std::io::{self, Read, Write};
use std::{env, fs::File};

use crate::failure::{Failure, Message};
use crate::scontrol::{Outcome, Session};

const MAX_FILE_BYTES: u64 = 64 << 20;

/// Slurm ends with status 0 even where the list is missing or malformed, and so does this.
pub fn expand(session: &mut Session, list: Option<&str>) -> Outcome {
    let of_job = || ["SLURM_NODELIST", "SLURM_JOB_NODELIST"].iter().find_map(|name| env::var(name).ok());
    let list = list.map(String::from).or_else(of_job).ok_or_else(|| Failure::error("host list is empty").status(0))?;
    for name in hostlist::expand(&list).map_err(|error| invalid(&list, error).status(0))? {
        writeln!(session.console, "{name}")?;
    }
    Ok(())
}

pub fn fold(session: &mut Session, source: Option<&str>, sorted: bool) -> Outcome {
    let list = match source.ok_or_else(|| Failure::plain("invalid encode argument"))? {
        "-" => read(io::stdin())?,
        path if path.starts_with('/') => {
            read(File::open(path).map_err(|error| Failure::plain(format_args!("Can not open {path}")).note(error))?)?
        }
        list => list.into(),
    };
    let names = hostlist::expand(&list).map_err(|error| invalid(&list, error))?;
    let folded = if sorted { hostlist::fold_sorted(names) } else { hostlist::fold(names) };
    Ok(writeln!(session.console, "{folded}")?)
}

fn read(source: impl Read) -> Result<String, Failure> {
    let text = io::read_to_string(source.take(MAX_FILE_BYTES + 1))?;
    if text.len() as u64 > MAX_FILE_BYTES {
        return Err(Failure::error(format_args!("the list of hosts is longer than {MAX_FILE_BYTES} bytes")));
    }
    Ok(text.trim_start_matches('\u{feff}').into())
}

fn invalid(list: &str, error: HostlistError) -> Failure {
    let first_range = || list.split(['[', ']']).nth(1).unwrap_or(list);
    let failure = match &error {
        HostlistError::Range(range) => Failure::error(format_args!("_parse_single_range: Invalid range: `{range}'")),
        HostlistError::TooMany => {
            Failure::error(format_args!("_parse_single_range: Too many hosts in range `{}'", first_range()))
        }
        _ => Failure::silent(1),
    };
    failure.then(Message::Plain(format!("Invalid hostlist: {list}"))).note(error)
}
