//! The one program. The name that it is called by, or its first argument, picks the command.

mod check;
mod cli;
mod daemon;
mod free;
mod limits;
mod link;
mod manuals;
mod pam;
mod screen;
mod simulate;
mod source;
mod status;
mod store;
mod top;
mod up;
mod why;

use std::{env, ffi::OsStr, path::Path, process::ExitCode};

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().collect();
    let called = arguments.first().and_then(|path| Path::new(path).file_name());
    if called == Some(OsStr::new(sluice_node::SUPERVISOR_NAME)) {
        return sluice_node::supervise();
    }
    if called == Some(OsStr::new(sluice_controller::INTERPRETER_NAME)) {
        return sluice_controller::interpret();
    }
    // Slurm's commands come first, so that they pay for none of the set-up below.
    if let Some(name) = called.and_then(slurm_command) {
        return sluice_compat::run(name, arguments[1..].to_vec());
    }
    if let Some(name) = arguments.get(1).and_then(|word| slurm_command(word)) {
        return sluice_compat::run(name, arguments[2..].to_vec());
    }
    if let Some(status) = sluice_remote::askpass(&arguments) {
        return status;
    }
    cli::run(arguments).unwrap_or_else(|error| {
        eprintln!("sluice: error: {error:#}");
        ExitCode::FAILURE
    })
}

fn slurm_command(word: &OsStr) -> Option<&'static str> {
    sluice_compat::COMMANDS.iter().copied().find(|&name| word == name)
}
