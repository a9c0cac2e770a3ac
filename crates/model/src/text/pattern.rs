//! The names of a job's input and output files: `%x-%j.out` and the like.

use bstr::{BString, ByteSlice, ByteVec};

use crate::{Job, StepId};

/// What `%a` stands for outside an array.
const NO_TASK: u32 = u32::MAX - 1;
const MAX_WIDTH: usize = 10;
/// No file has a longer path, so there is no use in replacing further symbols.
const MAX_PATH_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Input,
    Output,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expansion<'a> {
    /// The pattern as it was typed.
    None,
    /// As `scontrol` shows it: whatever depends on the node or the step stays as typed.
    Record,
    /// The file that the script really gets, on the host of this name.
    OnHost(&'a str),
    /// The file that one of `srun`'s tasks gets.
    InStep { step: StepId, host: &'a str, node_index: u32, rank: u32 },
}

/// The absolute path of one of the script's streams, with the defaults applied.
pub fn path(job: &Job, stream: Stream, expansion: Expansion) -> BString {
    let launch = &job.request.launch;
    let (typed, default) = match stream {
        Stream::Input => (launch.stdin.as_ref(), "none"),
        Stream::Output => (launch.stdout.as_ref(), default_output(job)),
        Stream::Error => (launch.stderr.as_ref().or(launch.stdout.as_ref()), default_output(job)),
    };
    let pattern = typed.map_or(default.as_bytes(), |typed| typed.as_bytes());
    if pattern.eq_ignore_ascii_case(b"none") {
        return "/dev/null".into();
    }
    from_folder(&launch.work_dir, pattern, job, expansion)
}

/// A relative pattern starts from `folder`, whose own name is no pattern.
pub fn from_folder(folder: &[u8], pattern: &[u8], job: &Job, expansion: Expansion) -> BString {
    let mut path = BString::default();
    if !pattern.starts_with(b"/") {
        path.push_str(folder.trim_end_with(|last| last == '/'));
        path.push(b'/');
    }
    path.push_str(expand(pattern, job, expansion));
    path
}

fn default_output(job: &Job) -> &'static str {
    if job.array.is_some() { "slurm-%A_%a.out" } else { "slurm-%j.out" }
}

pub fn expand(pattern: &[u8], job: &Job, expansion: Expansion) -> BString {
    match expansion {
        Expansion::None => return pattern.into(),
        Expansion::Record => {}
        _ if pattern.contains(&b'\\') => return without_backslashes(pattern),
        _ => {}
    }
    let mut name = BString::default();
    let mut rest = pattern;
    while let Some((before, after)) = rest.split_once_str("%").filter(|_| name.len() <= MAX_PATH_BYTES) {
        name.push_str(before);
        let (digits, tail) = after.split_at(after.iter().take_while(|byte| byte.is_ascii_digit()).count());
        let width = digits.iter().fold(0, |width, digit| (width * 10 + usize::from(digit - b'0')).min(MAX_WIDTH));
        match tail.first().and_then(|&letter| replacement(letter, width, job, expansion)) {
            Some(text) if digits.is_empty() || tail[0] != b'%' => {
                name.push_str(text);
                rest = &tail[1..];
            }
            _ => {
                // Slurm's nodes drop the percent sign of a width that leads to no symbol.
                name.push_str(if digits.is_empty() || expansion == Expansion::Record { "%" } else { "" });
                rest = after;
            }
        }
    }
    name.push_str(rest);
    name
}

fn replacement(letter: u8, width: usize, job: &Job, expansion: Expansion) -> Option<String> {
    let padded = |number: u32| format!("{number:0width$}");
    let task = job.task().unwrap_or(NO_TASK);
    Some(match (letter, expansion) {
        (b'%', _) => "%".into(),
        (b'A', _) => padded(job.array_id().0),
        (b'a', _) => padded(task),
        (b'b', _) => padded(task % 10),
        (b'j', _) | (b'J', Expansion::OnHost(_)) => padded(job.id.0),
        (b'u', _) => job.owner.user.clone(),
        (b'x', _) => job.request.name.clone(),
        (b'N', Expansion::OnHost(host) | Expansion::InStep { host, .. }) => host.into(),
        (b'n' | b't', Expansion::OnHost(_)) => padded(0),
        (b's', Expansion::OnHost(_)) => "batch".into(),
        (b'J', Expansion::InStep { step, .. }) => format!("{}.{step}", padded(job.id.0)),
        (b's', Expansion::InStep { step: StepId::Numbered(number), .. }) => padded(number),
        (b's', Expansion::InStep { step, .. }) => step.to_string(),
        (b'n', Expansion::InStep { node_index, .. }) => padded(node_index),
        (b't', Expansion::InStep { rank, .. }) => padded(rank),
        _ => return None,
    })
}

/// Whether a step's tasks or nodes each get a file of their own.
pub fn varies_by_task(pattern: &[u8]) -> bool {
    let name = |host, index| {
        expand(
            pattern,
            &Job::default(),
            Expansion::InStep { step: StepId::Numbered(0), host, node_index: index, rank: index },
        )
    };
    name("a", 0) != name("b", 1)
}

/// Two backslashes stand for one, and a single one for nothing.
fn without_backslashes(pattern: &[u8]) -> BString {
    bstr::join("\\", pattern.split_str("\\\\").map(|piece| piece.replace("\\", ""))).into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Identity, JobId, JobRequest, LaunchRequest};
    use proptest::prelude::*;

    fn job(stdout: Option<&str>) -> Job {
        let launch = LaunchRequest { work_dir: "/a%j".into(), stdout: stdout.map(Into::into), ..Default::default() };
        Job {
            id: JobId(25),
            owner: Identity { user: "alice".into(), ..Default::default() }.into(),
            request: JobRequest { name: "x%j".into(), launch, ..Default::default() }.into(),
            ..Default::default()
        }
    }

    #[test]
    fn symbols_are_replaced_as_slurm_does() {
        for (pattern, on_host, in_record) in [
            ("%J-%s-%t-%n-%A-%a-%b", "25-batch-0-0-25-4294967294-4", "%J-%s-%t-%n-25-4294967294-4"),
            ("%3J-%3t-%5x-%9u-%5N", "025-000-x%j-alice-n1", "%3J-%3t-x%j-alice-%5N"),
            ("%z-%4z-%", "%z-4z-%", "%z-%4z-%"),
            ("%20j-%0j", "0000000025-25", "0000000025-25"),
            ("%%j-%%%j-%4%-%4", "%j-%25-4%-4", "%j-%25-%4%-%4"),
            (r"\%j-\\x", r"%j-\x", r"\25-\\x"),
        ] {
            assert_eq!(expand(pattern.as_bytes(), &job(None), Expansion::OnHost("n1")), on_host);
            assert_eq!(expand(pattern.as_bytes(), &job(None), Expansion::Record), in_record);
        }
    }

    #[test]
    fn a_task_knows_its_step_node_and_rank() {
        let task = Expansion::InStep { step: StepId::Numbered(3), host: "n2", node_index: 1, rank: 7 };
        assert_eq!(expand(b"%J-%2s-%n-%3t-%N", &job(None), task), "25.3-03-1-007-n2");
        assert_eq!(
            ["%2t", "%N", "%%t-%J", r"\%n"].map(|name| varies_by_task(name.as_bytes())),
            [true, true, false, false]
        );
    }

    #[test]
    fn paths_have_defaults_and_start_from_the_working_folder() {
        assert_eq!(path(&job(None), Stream::Input, Expansion::Record), "/dev/null");
        assert_eq!(path(&job(None), Stream::Error, Expansion::Record), "/a%j/slurm-25.out");
        assert_eq!(path(&job(Some("/%j")), Stream::Error, Expansion::None), "/%j");
        assert_eq!(path(&job(Some("none")), Stream::Output, Expansion::Record), "/dev/null");
    }

    #[test]
    fn a_long_job_name_is_not_repeated_without_end() {
        let job = Job { request: JobRequest { name: "x".repeat(4096), ..Default::default() }.into(), ..job(None) };
        assert_eq!(expand("%x".repeat(2000).as_bytes(), &job, Expansion::Record).len(), 2 * 4096 + 2 * 1998);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn no_pattern_makes_a_huge_name(pattern in r"[%0-9jaxNé\\]{0,40}") {
            let name = expand(pattern.as_bytes(), &job(None), Expansion::OnHost("n1"));
            prop_assert!(name.len() <= pattern.len() * MAX_WIDTH);
        }
    }
}
