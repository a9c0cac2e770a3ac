//! `--input`, `--output` and `--error`: which streams pass through `srun`, and the files at its end.

use bstr::{BStr, BString, ByteSlice};
use sluice_model::text::pattern::{self, Expansion};
use sluice_model::{Job, Step, StreamRoute, TaskStreams};
use std::ffi::OsStr;
use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::{ffi::OsStrExt, fs::OpenOptionsExt};

use super::terminal;
use crate::console::Console;
use crate::failure::Failure;

/// As the user typed them.
#[derive(Clone, Debug, Default)]
pub struct StreamOptions {
    pub input: Option<BString>,
    pub output: Option<BString>,
    pub error: Option<BString>,
    pub append: Option<bool>,
    pub label: bool,
    pub unbuffered: bool,
    pub pty: bool,
}

pub struct Streams {
    pub routes: TaskStreams,
    pub input: File,
    pub output: File,
    pub error: File,
}

/// A route, and the name of a file that takes the place of `srun`'s own stream.
type Choice = (StreamRoute, Option<BString>);

impl Streams {
    pub fn open(options: &StreamOptions, job: &Job, step: &Step) -> Result<Streams, Failure> {
        let terminal = options.pty.then(size_or_complain).flatten();
        let choose =
            |typed: Option<&BString>| choose(typed.filter(|_| terminal.is_none()).map(BString::as_ref), job, step);
        let (input, input_name) = choose(options.input.as_ref());
        let (output, output_name) = choose(options.output.as_ref());
        let (error, error_name) = choose(options.error.as_ref().or(options.output.as_ref()));

        let mut writing = File::options();
        // With O_APPEND either way, so that steps which share a file do not overwrite each other.
        writing.append(true).create(true).custom_flags(if options.append == Some(true) {
            0
        } else {
            nix::libc::O_TRUNC
        });
        let input_file = open(&input_name, File::options().read(true), io::stdin(), "stdin")?;
        let output_file = open(&output_name, &writing, io::stdout(), "stdout")?;
        let follows_output = options.error.is_none() && options.output.is_some();
        let error_file = match follows_output || (error_name.is_some() && error_name == output_name) {
            true => output_file.try_clone()?,
            false => open(&error_name, &writing, io::stderr(), "stderr")?,
        };
        let routes = TaskStreams {
            input: if terminal.is_some() { StreamRoute::RelayedFor(0) } else { input },
            output,
            error,
            append: options.append,
            label: options.label && terminal.is_none(),
            unbuffered: options.unbuffered || terminal.is_some(),
            terminal,
        };
        Ok(Streams { routes, input: input_file, output: output_file, error: error_file })
    }
}

fn size_or_complain() -> Option<sluice_model::WindowSize> {
    let complain = |error: &io::Error| {
        let mut console = Console::new("srun");
        console.error(format_args!("ioctl(TIOCGWINSZ): {}", cause(error)));
        console.error("Not using a pseudo-terminal, disregarding --pty option");
    };
    terminal::size().inspect_err(complain).ok()
}

fn choose(typed: Option<&BStr>, job: &Job, step: &Step) -> Choice {
    let Some(typed) = typed.filter(|typed| !typed.eq_ignore_ascii_case(b"all")) else {
        return (StreamRoute::Relayed, None);
    };
    match typed.to_str().ok().and_then(|text| text.parse().ok()) {
        Some(rank) if rank < step.tasks() => (StreamRoute::RelayedFor(rank), None),
        _ if typed.eq_ignore_ascii_case(b"none") => (StreamRoute::Null, None),
        _ if pattern::varies_by_task(typed) => (StreamRoute::File(typed.into()), None),
        _ => {
            let any_task = Expansion::InStep { step: step.id.step, host: "", node_index: 0, rank: 0 };
            (StreamRoute::Relayed, Some(pattern::expand(typed, job, any_task)))
        }
    }
}

fn open(name: &Option<BString>, options: &OpenOptions, own: impl AsFd, stream: &str) -> Result<File, Failure> {
    let Some(name) = name else { return Ok(own.as_fd().try_clone_to_owned()?.into()) };
    let unable = |error| Failure::error(format!("Could not open {stream} file: {}", cause(&error))).note(name);
    options.open(OsStr::from_bytes(name)).map_err(unable)
}

/// In the C library's words.
pub fn cause(error: &io::Error) -> String {
    error.to_string().split(" (os error").next().unwrap_or_default().into()
}
