//! The file of `--multi-prog`: lines of `RANKS PROGRAM [ARGUMENT...]`.

use bstr::{BString, ByteSlice};
use itertools::Itertools;
use sluice_model::{TaskProgram, TaskSet};
use std::{ffi::OsStr, fs::File, os::unix::ffi::OsStrExt};

use crate::{failure::Failure, input};

const MAX_FILE_BYTES: usize = 1 << 20;

pub struct Programs {
    lines: Vec<Line>,
    pub tasks: u32,
}

struct Line {
    /// Absent for `*`: every rank that has no other line.
    ranks: Option<TaskSet>,
    command: BString,
    number: usize,
}

impl Programs {
    /// Without `tasks` there are as many as the file names.
    pub fn read(path: &BString, tasks: Option<u32>) -> Result<Self, Failure> {
        let text = File::open(OsStr::from_bytes(path)).and_then(|file| input::read(file, MAX_FILE_BYTES));
        let unable = |error| Failure::error(format_args!("Could not open multi_prog config file {path}")).note(error);
        Self::parse(&input::clean(text.map_err(unable)?), &path.to_str_lossy(), tasks)
    }

    fn parse(text: &[u8], name: &str, tasks: Option<u32>) -> Result<Self, Failure> {
        let (mut lines, mut taken) = (Vec::<Line>::new(), Vec::new());
        for (line, number) in joined_lines(text) {
            let line = line.trim_ascii();
            if !line.is_empty() && !line.starts_with(b"#") {
                let invalid =
                    |cause: Failure| cause.then_error(format!("Line {number} of configuration file {name} invalid"));
                lines.push(Line::parse(line, number, tasks, &mut taken).map_err(invalid)?);
            }
        }
        let tasks = tasks.unwrap_or(taken.len().try_into().unwrap_or(u32::MAX)).max(1);
        let has_rest = lines.iter().any(|line| line.ranks.is_none());
        match (!has_rest).then(|| (0..tasks).find(|&rank| taken.get(rank as usize) != Some(&true))).flatten() {
            Some(rank) => {
                Err(Failure::error(format_args!("Configuration file {name} invalid, no record for task id {rank}")))
            }
            None => Ok(Programs { lines, tasks }),
        }
    }

    /// Refuses the first line whose program cannot be run.
    pub fn check(&self, file: &BString, can_run: impl Fn(&[u8]) -> bool) -> Result<(), Failure> {
        for Line { command, number, .. } in &self.lines {
            let program = words(command, 0, 0).into_iter().next().unwrap_or_default();
            if !can_run(&program) {
                let line = format!("Line {number} of configuration file {file}, program {program} not executable");
                return Err(Failure::error(line));
            }
        }
        Ok(())
    }

    /// One for each rank. `arguments` follow those in the file.
    pub fn commands(&self, arguments: &[BString]) -> Vec<TaskProgram> {
        let mut programs = vec![TaskProgram::default(); self.tasks as usize];
        let named = self.lines.iter().filter_map(|line| Some((line, line.ranks.as_ref()?)));
        let named =
            named.flat_map(|(line, ranks)| ranks.iter().zip(0..).map(move |(rank, offset)| (line, rank, offset)));
        let rest = self.lines.iter().find(|line| line.ranks.is_none());
        for (line, rank, offset) in
            named.chain(rest.into_iter().flat_map(|line| (0..self.tasks).map(move |n| (line, n, n))))
        {
            let command = &mut programs[rank as usize].command;
            if command.is_empty() {
                *command = [&words(&line.command, rank, offset), arguments].concat();
            }
        }
        programs
    }
}

impl Line {
    /// `taken` says for each rank whether an earlier line has it.
    fn parse(line: &[u8], number: usize, tasks: Option<u32>, taken: &mut Vec<bool>) -> Result<Self, Failure> {
        let (list, command) = line.split_at(line.find_byteset(b" \t").ok_or(Failure::silent(1))?);
        let invalid = |_| Failure::error(format_args!("Invalid task range specification ({})", list.as_bstr()));
        let ranks = (list != b"*").then(|| list.to_str_lossy().parse::<TaskSet>()).transpose().map_err(invalid)?;
        for rank in ranks.iter().flat_map(TaskSet::iter) {
            if tasks.is_some_and(|tasks| rank >= tasks) {
                return Err(Failure::error(format_args!("Invalid task id, {rank} >= ntasks")));
            }
            taken.resize(taken.len().max(rank as usize + 1), false);
            if std::mem::replace(&mut taken[rank as usize], true) {
                return Err(Failure::error(format_args!("Duplicate record for task {rank}")));
            }
        }
        Ok(Line { ranks, command: command.into(), number })
    }
}

/// A backslash at its end joins a line to the next. Each comes with the number of its first.
fn joined_lines(text: &[u8]) -> impl Iterator<Item = (Vec<u8>, usize)> {
    let lines = text.lines().map(<[u8]>::to_vec).zip(1..);
    lines.coalesce(|(line, number), next| match line.strip_suffix(b"\\") {
        Some(start) => Ok(([start, &next.0].concat(), number)),
        None => Err(((line, number), next)),
    })
}

/// Only single quotes and backslashes keep spaces, `%t` and `%o` as they are.
fn words(command: &[u8], rank: u32, offset: u32) -> Vec<BString> {
    let (mut words, mut word, mut quoted) = (Vec::new(), None::<BString>, false);
    let mut bytes = command.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        if byte.is_ascii_whitespace() && !quoted {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match byte {
            b'\'' => quoted = !quoted,
            _ if quoted => word.push(byte),
            b'\\' => word.extend(bytes.next()),
            b'%' if bytes.next_if_eq(&b't').is_some() => word.extend(rank.to_string().bytes()),
            b'%' if bytes.next_if_eq(&b'o').is_some() => word.extend(offset.to_string().bytes()),
            _ => word.push(byte),
        }
    }
    words.into_iter().chain(word).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn commands(text: &str, tasks: Option<u32>) -> Result<Vec<String>, Failure> {
        let programs = Programs::parse(text.as_bytes(), "file", tasks)?.commands(&["x".into()]);
        Ok(programs.iter().map(|program| program.command.iter().join("|")).collect())
    }

    #[test]
    fn each_rank_gets_its_line() {
        let text = "# two programs\n1,3 b 'c %t' %t:%o\n* a \\\n %o\n";
        assert_eq!(commands(text, None).unwrap(), ["a|0|x", "b|c %t|1:0|x", "a|2|x", "b|c %t|3:1|x"]);
    }

    #[test]
    fn gaps_repeats_and_ranks_beyond_the_tasks_are_refused() {
        for (text, tasks) in [("0 a\n2 b", None), ("0 a\n0 b", None), ("0-2 a", Some(2)), ("0", None), ("", None)] {
            assert!(commands(text, tasks).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_file_that_is_accepted_has_a_command_for_every_task(text in "([012*,-]{1,3} [a'%t\\\\é ]{0,5}\n){0,3}") {
            prop_assert!(commands(&text, Some(3)).ok().is_none_or(|all| all.len() == 3 && all.iter().all(|c| c.ends_with("|x"))));
        }
    }
}
