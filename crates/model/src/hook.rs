//! What the site's prologs and epilogs are told of a job, and which programs they are.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use itertools::Itertools;

use crate::text::pattern::{self, Expansion, Stream};
use crate::{Exit, Job, JobKind, Timestamp, variables};

/// A longer value is cut. Otherwise a user's comment could keep a prolog from starting, and so drain a node.
const MAX_VALUE_BYTES: usize = 4096;

pub type HookVariable = (&'static str, OsString);

/// Displays as `SLURM_SCRIPT_CONTEXT` names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Hook {
    #[strum(to_string = "prolog_slurmctld")]
    ControllerProlog,
    #[strum(to_string = "epilog_slurmctld")]
    ControllerEpilog,
    #[strum(to_string = "prolog_slurmd")]
    NodeProlog,
    #[strum(to_string = "epilog_slurmd")]
    NodeEpilog,
    #[strum(to_string = "prolog_task")]
    TaskProlog,
    #[strum(to_string = "epilog_task")]
    TaskEpilog,
    #[strum(to_string = "prolog_srun")]
    SrunProlog,
    #[strum(to_string = "epilog_srun")]
    SrunEpilog,
}

impl Hook {
    pub const CONTEXT: &str = "SLURM_SCRIPT_CONTEXT";

    /// The programs that these paths and patterns name. Those of one pattern run from z to a, as in Slurm.
    /// A pattern that matches nothing stays, and so fails like any missing program.
    pub fn programs(patterns: &[String]) -> Vec<PathBuf> {
        let matching = |pattern: &String| {
            let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
            let found = glob::glob_with(pattern, options).into_iter().flatten().flatten().sorted().rev().collect_vec();
            if found.is_empty() { vec![pattern.into()] } else { found }
        };
        patterns.iter().flat_map(matching).collect()
    }

    /// The same for the controller's programs and the nodes'.
    pub fn job_variables(job: &Job, cluster: &str) -> Vec<HookVariable> {
        let (request, owner) = (&job.request, &job.owner);
        let array = job.array.as_ref().zip(job.task());
        let texts = [
            ("SLURM_JOB_USER", Some(owner.user.clone())),
            ("SLURM_JOB_UID", Some(owner.uid.to_string())),
            ("SLURM_UID", Some(owner.uid.to_string())),
            ("SLURM_JOB_GROUP", Some(owner.group.clone())),
            ("SLURM_JOB_GID", Some(owner.gid.to_string())),
            ("SLURM_JOB_COMMENT", request.comment.clone()),
            ("SLURM_JOB_EXTRA", request.extra.clone()),
            ("SLURM_JOB_CONSTRAINTS", request.resources.constraint.clone()),
            ("SLURM_JOB_OVERSUBSCRIBE", Some(request.resources.sharing.oversubscribe().into())),
            ("SLURM_JOB_RESTART_COUNT", Some(job.attempt.to_string())),
            ("SLURM_JOB_START_TIME", job.started.map(|time| time.0.to_string())),
            ("SLURM_JOB_END_TIME", job.limit_reached_at().map(|time| time.0.to_string())),
            ("SLURM_WCKEY", request.wckey.clone()),
            ("SLURM_ARRAY_JOB_ID", array.map(|(array, _)| array.id.to_string())),
            ("SLURM_ARRAY_TASK_ID", array.map(|(_, task)| task.to_string())),
            ("SLURM_ARRAY_TASK_COUNT", array.map(|(array, _)| array.extent.count.to_string())),
            ("SLURM_ARRAY_TASK_MIN", array.map(|(array, _)| array.extent.min.to_string())),
            ("SLURM_ARRAY_TASK_MAX", array.map(|(array, _)| array.extent.max.to_string())),
            ("SLURM_ARRAY_TASK_STEP", array.map(|(array, _)| array.extent.step.to_string())),
        ];
        let texts = texts.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let texts = variables::of_record(job, cluster).into_iter().chain(texts);
        let all = texts.map(|(name, value)| (name, value.into_bytes())).chain(paths(job));
        // The list of nodes is not the user's text, and is of no use in part.
        all.map(|(name, value)| {
            (name, if name.ends_with("NODELIST") { OsString::from_vec(value) } else { tamed(value) })
        })
        .collect()
    }

    /// What an epilog is told besides.
    pub fn end_variables(at: Timestamp, exit: Option<Exit>) -> Vec<HookVariable> {
        let mut variables = vec![("SLURM_JOB_END_TIME", at.0.to_string().into())];
        if let Some(exit) = exit {
            let (code, signal) = match exit {
                Exit::Code(code) => (code, 0),
                Exit::Signal(signal) => (0, signal.0),
            };
            variables.push(("SLURM_JOB_EXIT_CODE", exit.wait_status().to_string().into()));
            variables.push(("SLURM_JOB_EXIT_CODE2", format!("{code}:{signal}").into()));
        }
        variables
    }
}

fn paths(job: &Job) -> impl Iterator<Item = (&'static str, Vec<u8>)> {
    let launch = &job.request.launch;
    let path = |stream| (job.request.kind == JobKind::Batch).then(|| pattern::path(job, stream, Expansion::None));
    let paths = [
        ("SLURM_JOB_WORK_DIR", Some(launch.work_dir.clone())),
        ("SLURM_JOB_STDIN", path(Stream::Input)),
        ("SLURM_JOB_STDOUT", path(Stream::Output)),
        ("SLURM_JOB_STDERR", path(Stream::Error).filter(|_| launch.stderr.is_some())),
    ];
    paths.into_iter().filter_map(|(name, path)| Some((name, path?.into())))
}

fn tamed(mut value: Vec<u8>) -> OsString {
    value.truncate(MAX_VALUE_BYTES);
    value.iter_mut().filter(|byte| byte.is_ascii_control()).for_each(|byte| *byte = b' ');
    for at in 1..value.len() {
        // The second set of control codes, in UTF-8.
        if let [0xc2, 0x80..0xa0] = value[at - 1..=at] {
            value[at - 1..=at].fill(b' ');
        }
    }
    OsString::from_vec(value)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{JobRequest, Signal};

    #[test]
    fn a_users_text_cannot_keep_a_program_from_starting() {
        let request = JobRequest { comment: Some(format!("a\0b\n{}", "c".repeat(1 << 20))), ..JobRequest::default() };
        let variables = Hook::job_variables(&Job { request: request.into(), ..Job::default() }, "test");
        let mut command = std::process::Command::new("/bin/sh");
        let output = command.args(["-c", "echo \"$SLURM_JOB_COMMENT\""]).envs(variables).output().unwrap();
        assert_eq!(output.stdout, format!("a b {}\n", "c".repeat(MAX_VALUE_BYTES - 4)).as_bytes());
    }

    #[test]
    fn an_end_is_told_in_both_of_slurms_forms() {
        for (exit, expected) in [(Exit::Code(3), ["7", "768", "3:0"]), (Exit::Signal(Signal(9)), ["7", "9", "0:9"])] {
            let variables = Hook::end_variables(Timestamp(7), Some(exit));
            assert_eq!(variables.into_iter().map(|(_, value)| value).collect_vec(), expected);
        }
    }

    #[test]
    fn the_programs_of_a_pattern_run_backwards() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        ["a", "b", "B", "1", ".hidden"].iter().for_each(|name| std::fs::write(path(name), "").unwrap());
        let patterns = ["first", "*", "none/*"].map(|name| path(name).display().to_string());
        assert_eq!(Hook::programs(&patterns), ["first", "b", "a", "B", "1", "none/*"].map(path));
    }
}
