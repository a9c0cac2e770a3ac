//! Slips in a request that are allowed, and seldom meant. They are looked for only where notes are shown.

use bstr::ByteSlice;
use itertools::Itertools;
use rustix::fs::{Access, access};
use sluice_model::text::pattern::{self, Expansion, Stream};
use sluice_model::text::{duration, plain};
use sluice_model::{Identity, Job, JobKind, Origin, Seconds, Submission};
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use super::choices::Choices;
use super::table::{Key, Label, Queue, Script};
use crate::{options::Given, users};

/// What a file name may have in place of a variable.
const SYMBOLS: [(&str, &str); 6] = [
    ("SLURM_JOB_ID", "%j"),
    ("SLURM_JOBID", "%j"),
    ("SLURM_JOB_NAME", "%x"),
    ("SLURM_ARRAY_JOB_ID", "%A"),
    ("SLURM_ARRAY_TASK_ID", "%a"),
    ("USER", "%u"),
];

pub fn of_submission(submission: &Submission, choices: &Choices) -> Vec<String> {
    let time = choices.last(Queue::Time).and_then(minutes_for_hours);
    time.into_iter().chain(unwritable_logs(submission)).collect()
}

/// A directive's value that only a shell would expand.
pub fn unexpanded(given: &Given<Key>) -> Option<String> {
    if !matches!(given.origin, Origin::ScriptLine(_)) || given.key == Label::Comment.into() {
        return None;
    }
    let is_file = [Script::Input, Script::Output, Script::Error].into_iter().any(|key| given.key == key.into());
    let text = given.text();
    let is_home = (is_file || given.key == Script::Chdir.into()) && text.starts_with('~');
    let typed = first_variable(&text).or(is_home.then_some("~"))?;
    let advice = match SYMBOLS.iter().find(|(name, _)| *name == typed.trim_matches(['$', '{', '}'])) {
        Some((_, symbol)) if is_file => format!("write {symbol}"),
        _ => "write the value out, or give the option on the command line".into(),
    };
    Some(format!("{}: {typed} is not expanded in a directive; {advice}", given.citation()))
}

/// `$NAME`, `${NAME}` or `$(command)`, as it was typed.
fn first_variable(text: &str) -> Option<&str> {
    text.match_indices('$').find_map(|(at, _)| {
        let rest = &text[at + 1..];
        let through = |closer: char| rest.find(closer).map_or(rest.len(), |end| end + 1);
        let length = match rest.chars().next()? {
            '{' => through('}'),
            '(' => through(')'),
            _ => rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len()),
        };
        (length > 0).then(|| &text[at..=at + length])
    })
}

/// `01:00` is a minute. Round numbers such as `5:00` and `30:00` are taken to be meant as minutes.
fn minutes_for_hours(given: &Given<Key>) -> Option<String> {
    let typed = given.word();
    let (first, second) = typed.split_once(':')?;
    let (minutes, seconds): (u8, u8) = (first.parse().ok()?, second.parse().ok()?);
    if minutes.is_multiple_of(5) && seconds == 0 {
        return None;
    }
    let length = u64::from(minutes) * 60 + u64::from(seconds);
    let (read, meant) = (Seconds(length.next_multiple_of(60)), Seconds(length * 60));
    Some(format!(
        "{}: {typed} is minutes and seconds, so the limit is {}; for {} write {}",
        given.citation(),
        plain::length(read),
        plain::length(meant),
        duration::long(meant)
    ))
}

/// As far as this host can tell. Root may be submitting for somebody with other rights.
fn unwritable_logs(submission: &Submission) -> Vec<String> {
    if submission.request.kind != JobKind::Batch || submission.as_user.is_some() {
        return Vec::new();
    }
    let owner = Identity { user: users::user_name(users::me()).unwrap_or_default(), ..Identity::default() };
    let job = Job { owner: Arc::new(owner), request: Arc::new(submission.request.clone()), ..Job::default() };
    let paths = [Stream::Output, Stream::Error].map(|stream| pattern::path(&job, stream, Expansion::Record));
    let obstacles = paths.iter().filter_map(|path| obstacle(Path::new(OsStr::from_bytes(path.as_bytes()))));
    let warn =
        |why| format!("the job's log cannot be written: {why}; if its node finds the same, the job fails at once");
    obstacles.unique().map(warn).collect()
}

/// A node makes the folders that are missing, so the nearest thing that exists decides.
fn obstacle(log: &Path) -> Option<String> {
    let (path, found) = log.ancestors().find_map(|path| Some((path, path.metadata().ok()?)))?;
    let rights = match (path == log, found.is_dir()) {
        (true, true) => return Some(format!("{} is a folder", path.display())),
        (false, false) => return Some(format!("{} is not a folder", path.display())),
        (true, false) => Access::WRITE_OK,
        (false, true) => Access::WRITE_OK | Access::EXEC_OK,
    };
    Some(match std::io::Error::from(access(path, rights).err()?).kind() {
        ErrorKind::ReadOnlyFilesystem => format!("{} is on a read-only file system", path.display()),
        _ => format!("you may not write to {}", path.display()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn given(key: impl Into<Key>, value: &str) -> Given<Key> {
        Given { key: key.into(), name: "--option", value: Some(value.into()), origin: Origin::ScriptLine(3) }
    }

    #[test]
    fn a_time_with_one_colon_is_questioned_unless_it_reads_as_minutes() {
        let warning = |time| minutes_for_hours(&given(Queue::Time, time));
        assert_eq!(
            warning("01:00").unwrap(),
            "--option (line 3): 01:00 is minutes and seconds, so the limit is 1 min; for 1 h write 01:00:00"
        );
        assert!(warning("48:00").unwrap().ends_with("48 min; for 2 d write 2-00:00:00"));
        assert!(warning("0:30").unwrap().ends_with("1 min; for 30 min write 00:30:00"));
        for meant in ["1", "5:00", "30:00", "0:00", "01:00:00", "1-2:00", "1440:00", "UNLIMITED"] {
            assert_eq!(warning(meant), None, "{meant}");
        }
    }

    #[test]
    fn a_variable_is_named_with_what_to_write_instead() {
        let log = |name| unexpanded(&given(Script::Output, name));
        assert!(
            log("a-${SLURM_JOB_ID}.out").unwrap().ends_with("${SLURM_JOB_ID} is not expanded in a directive; write %j")
        );
        assert!(log("$(date +%F).out").unwrap().contains(": $(date +%F) is not"));
        assert!(log("~/log").unwrap().contains(": ~ is not"));
        assert!(unexpanded(&given(Label::Name, "$USER-a")).unwrap().ends_with("on the command line"));
        assert_eq!([log("a$.out"), log("a~$"), unexpanded(&given(Label::Comment, "$5"))], [None, None, None]);
        assert_eq!(unexpanded(&Given { origin: Origin::CommandLine, ..given(Script::Output, "$A") }), None);
    }

    #[test]
    fn a_log_may_lack_its_folders_but_not_be_one() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("file"), "").unwrap();
        let found = |name| obstacle(&folder.path().join(name));
        assert_eq!([found("file"), found("new"), found("a/b/new")], [None, None, None]);
        assert!(found("file/new").unwrap().ends_with("/file is not a folder"));
        assert!(obstacle(folder.path()).unwrap().ends_with(" is a folder"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn a_variable_starts_with_its_dollar(text in r"[${}()é_a1 ]{0,12}") {
            prop_assert!(first_variable(&text).is_none_or(|found| found.starts_with('$') && found.len() > 1));
        }
    }
}
