//! Finds the script and brings it into its clean form. The user's file is only ever read.

use bstr::{BString, ByteSlice};
use sluice_model::{MAX_SCRIPT_BYTES, RefusalCode};
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use crate::request::{heterogeneous, launch};
use crate::{failure::Failure, input};

pub struct Script {
    pub text: BString,
    pub path: Option<BString>,
    pub arguments: Vec<BString>,
    /// The job's name, unless it is given one.
    pub name: String,
}

impl Script {
    pub fn wrapping(command: &[u8]) -> Self {
        let text = [b"#!/bin/sh\n# This script was created by sbatch --wrap.\n\n", command, b"\n"].concat().into();
        Script { text, path: None, arguments: Vec::new(), name: "wrap".into() }
    }

    /// From the file that the first operand names, or else from standard input.
    pub fn read(operands: Vec<BString>, chdir: Option<&[u8]>) -> Result<Self, Failure> {
        let mut operands = operands.into_iter();
        let Some(typed) = operands.next() else {
            let text = checked(input::read(io::stdin(), MAX_SCRIPT_BYTES), b"stdin")?;
            return Ok(Script { text, path: None, arguments: Vec::new(), name: "sbatch".into() });
        };
        if typed == ":" {
            return Err(heterogeneous());
        }
        let path = locate(&typed, &chdir.map_or_else(launch::current_folder, launch::folder)?);
        let text = checked(File::open(&path).and_then(|file| input::read(file, MAX_SCRIPT_BYTES)), &typed)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Script { text, path: Some(path.into_os_string().into_vec().into()), arguments: operands.collect(), name })
    }
}

/// A name that starts with neither `.` nor `/` is looked for in the job's folder, then on the `PATH`.
fn locate(typed: &[u8], folder: &[u8]) -> PathBuf {
    let name = Path::new(OsStr::from_bytes(typed));
    if typed.starts_with(b".") || name.is_absolute() {
        return name.into();
    }
    let search = std::env::var_os("PATH").unwrap_or_default();
    let folders = [PathBuf::from(OsStr::from_bytes(folder))].into_iter().chain(std::env::split_paths(&search));
    folders.map(|folder| folder.join(name)).find(|path| path.is_file()).unwrap_or_else(|| name.into())
}

fn checked(read: io::Result<BString>, source: &[u8]) -> Result<BString, Failure> {
    let text = input::clean(read.map_err(|error| match error.kind() {
        io::ErrorKind::FileTooLarge => {
            super::WORDING.failed(RefusalCode::TooLong.because(format!("the script: {error}")))
        }
        io::ErrorKind::IsADirectory => Failure::error("Batch script is empty!").note(error),
        _ => Failure::error(format_args!("Unable to open file {}", source.as_bstr())).note(error),
    })?);
    if text.is_empty() {
        Err(Failure::error("Batch script is empty!"))
    } else if text.trim_ascii().is_empty() {
        Err(Failure::error("Batch script contains only whitespace!"))
    } else if !text.starts_with(b"#!") {
        let is_utf16 = text.starts_with(b"\xff\xfe") || text.starts_with(b"\xfe\xff");
        let failure = Failure::error("This does not look like a batch script.  The first")
            .then_error("line must start with #! followed by the path to an interpreter.")
            .then_error("For instance: #!/bin/sh");
        Err(if is_utf16 { failure.then_error("This file is saved as UTF-16: save it as UTF-8.") } else { failure })
    } else if let Some(at) = text.find_byte(0) {
        Err(Failure::error("The Slurm controller does not allow scripts that")
            .then_error("contain a NULL character '\\0'.")
            .note(format_args!("the first is on line {}", text[..=at].lines().count())))
    } else {
        Ok(text)
    }
}
