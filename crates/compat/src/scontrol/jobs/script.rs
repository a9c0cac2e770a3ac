//! `write batch_script`.

use sluice_model::{JobRef, RefusalCode};
use std::{fs, io::Write};

use crate::failure::Failure;
use crate::scontrol::{Outcome, Session, unsupported, word};

/// Slurm ends with status 0 even where there is no script or no file, and so does this.
pub fn write_script(session: &mut Session, args: &[&str]) -> Outcome {
    let [what, rest @ ..] = args else { return Ok(()) };
    if word::abbreviates(what, "config", 6) {
        return Err(unsupported("write config", "scontrol show config lists the settings in force"));
    }
    if !word::abbreviates(what, "batch_script", 5) {
        return Err(Failure::plain(format_args!("invalid write argument:{what}")));
    }
    let [job, file @ ..] = rest else { return Err(Failure::plain("too few arguments for keyword:write")) };
    let id = job.parse().map(|job: JobRef| job.id).map_err(|_| RefusalCode::InvalidJobId.because(job).into());
    let (id, script) = id.and_then(|id| Ok((id, session.client.script(id)?))).map_err(|error| {
        Failure::plain(format_args!("job script retrieval failed: {error}")).because(&error).status(0)
    })?;
    if script.is_empty() {
        return Err(Failure::plain("job script retrieval failed: Job script not specified").status(0));
    }
    let file = file.first().map_or_else(|| format!("slurm-{id}.sh"), ToString::to_string);
    if file == "-" {
        return Ok(session.console.write_all(&script)?);
    }
    fs::write(&file, script).map_err(|error| {
        let cause = error.raw_os_error().map_or("write failed", |code| nix::errno::Errno::from_raw(code).desc());
        Failure::plain(format_args!("failed to open file `{file}`: {cause}")).status(0)
    })?;
    session.inform(format_args!("batch script for job {id} written to {file}"))
}
