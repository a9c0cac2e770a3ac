//! `--label` for files that the node writes. A scribe puts a task's rank before each line, as the user.

use anyhow::Result;
use bstr::ByteSlice;
use nix::unistd::Pid;
use std::io::{self, BufRead, BufReader, PipeReader, Read, Write};
use std::os::fd::OwnedFd;

use super::Setting;
use super::recipe::Recipe;
use crate::supervisor::{launch, privileges};

/// A longer line is written in pieces.
const MAX_LINE_BYTES: u64 = 64 << 10;

/// Starts a scribe for each file that a task writes, and makes the task's streams lead to it.
pub fn interpose(setting: Setting, recipe: &Recipe, descriptors: &mut [Option<OwnedFd>; 3]) -> Result<Vec<Pid>> {
    let Recipe { rank, task, .. } = recipe;
    let width = setting.plan.step.tasks().saturating_sub(1).to_string().len();
    let mut scribes = Vec::new();
    for (stream, path) in [(1, &task.stdout), (2, &task.stderr)] {
        let Some(path) = path else { continue };
        if stream == 2 && task.stderr == task.stdout {
            descriptors[2] = descriptors[1].as_ref().map(OwnedFd::try_clone).transpose()?;
            continue;
        }
        let (lines, to_scribe) = io::pipe()?;
        descriptors[stream] = Some(to_scribe.into());
        scribes.push(setting.process.fork_with_only(lines.into(), |lines| {
            let copied = privileges::groups(&setting.job.user).and_then(|groups| {
                privileges::drop_to(&setting.job.user, &groups)?;
                let mut lines = BufReader::new(PipeReader::from(lines));
                // By its first output the task has made the file, and emptied it.
                lines.fill_buf()?;
                let file = std::fs::File::options().append(true).open(launch::os(path))?;
                Ok(label(lines, file, &format!("{rank:width$}: "))?)
            });
            copied.map_or(1, |()| 0)
        })?);
    }
    Ok(scribes)
}

/// One write for each line, so that tasks which share a file do not break each other's.
fn label(mut lines: impl BufRead, mut file: impl Write, label: &str) -> io::Result<()> {
    let mut line = label.as_bytes().to_vec();
    while lines.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
        file.write_all(&line)?;
        line = if line.ends_with_str("\n") { label.into() } else { Vec::new() };
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_gets_one_label_however_long_it_is() {
        let long = "x".repeat(200_000);
        let mut file = Vec::new();
        label(format!("a\n\n{long}\nend").as_bytes(), &mut file, " 3: ").unwrap();
        assert!(file == format!(" 3: a\n 3: \n 3: {long}\n 3: end").as_bytes());
    }
}
