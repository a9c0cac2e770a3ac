//! A file for a job's node. A child of the supervisor writes it, as the user and within the job's limits.

use nix::errno::Errno;
use std::fs::{self, DirBuilder, File, FileTimes};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, SystemTime};
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc;

use super::{Errand, Meeting, read_answer};
use crate::plan::Plan;
use crate::spool::{self, Spool};
use crate::supervisor::Instruction;
use crate::supervisor::confinement::Confinement;
use crate::supervisor::launch::{self, Wiring};
use sluice_model::{CopyPart, FileCopy, RunId, Timestamp};

/// A `Prolog` may still be running.
const START_PATIENCE: Duration = Duration::from_secs(60);

/// What went wrong, in the system's words.
pub type Outcome = Result<(), String>;

/// The daemon's part.
pub async fn pass_on(spool: &Spool, run: RunId, mut parts: mpsc::Receiver<CopyPart>) -> io::Result<Outcome> {
    let meeting = Meeting::call(spool, run, Instruction::Copy).await?;
    let (answer, mut writer) = tokio::time::timeout(START_PATIENCE, meeting.next()).await??.into_split();
    while let Some(part) = parts.recv().await {
        // A writer that has failed has left its answer.
        if writer.write_all(&spool::frame(&part)?).await.is_err() || part == CopyPart::End {
            break;
        }
    }
    drop(writer);
    read_answer(answer).await
}

/// The child's `main`.
pub fn receive(errand: Errand, plan: &Plan, confinement: &Confinement) -> i32 {
    let Ok(mut daemon) = errand.connect() else { return 1 };
    let home = confinement.cgroup().map(|job| job.leaf("copy")).transpose();
    let entered =
        home.and_then(|home| launch::step_down(&plan.user, &confinement.entered_by(home), &Wiring::default()));
    let outcome: Outcome = match entered {
        Ok(()) => write(&mut daemon, &plan.node).map_err(describe),
        Err(error) => Err(format!("{error:#}")),
    };
    i32::from(spool::frame(&outcome).and_then(|frame| daemon.write_all(&frame)).is_err())
}

fn describe(error: io::Error) -> String {
    error.raw_os_error().map_or_else(|| error.to_string(), |number| Errno::from_raw(number).desc().into())
}

/// A file that is replaced stays whole until its successor is: it may be running, or be the very source.
fn write(mut parts: impl Read, node: &str) -> io::Result<()> {
    let Some(CopyPart::Start(copy)) = spool::read_frame(&mut parts) else { return Err(cut_short()) };
    let path = Path::new(launch::os(&copy.path));
    let folder = path.parent().filter(|_| path.is_absolute()).ok_or(Errno::EINVAL)?;
    if copy.make_folder {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    // Several nodes may share the folder.
    let draft = if copy.replace { &folder.join(format!(".sbcast.{node}.{}", std::process::id())) } else { path };
    let file = File::options().write(true).create_new(true).mode(0o600).open(draft)?;
    let written = fill(file, &copy, parts).and_then(|()| fs::rename(draft, path));
    if written.is_err() {
        fs::remove_file(draft)?;
    }
    written
}

fn fill(mut file: File, copy: &FileCopy, mut parts: impl Read) -> io::Result<()> {
    loop {
        match spool::read_frame(&mut parts) {
            Some(CopyPart::Data(bytes)) => file.write_all(&bytes)?,
            Some(CopyPart::End) => break,
            Some(CopyPart::Start(_)) | None => return Err(cut_short()),
        }
    }
    file.set_permissions(PermissionsExt::from_mode(copy.mode & 0o777))?;
    let Some((modified, accessed)) = copy.modified.and_then(moment).zip(copy.accessed.and_then(moment)) else {
        return Ok(());
    };
    file.set_times(FileTimes::new().set_modified(modified).set_accessed(accessed))
}

fn moment(time: Timestamp) -> Option<SystemTime> {
    let length = Duration::from_secs(time.0.unsigned_abs());
    if time.0 < 0 { SystemTime::UNIX_EPOCH.checked_sub(length) } else { SystemTime::UNIX_EPOCH.checked_add(length) }
}

fn cut_short() -> io::Error {
    io::Error::new(ErrorKind::UnexpectedEof, "the sender went away")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_replaced_only_on_request_and_only_by_a_whole_one() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        let send = |text: &str, replace, whole: bool| {
            let copy = FileCopy { path: path.to_str().unwrap().into(), mode: 0o640, replace, ..FileCopy::default() };
            let parts =
                [CopyPart::Start(copy), CopyPart::Data(text.into())].into_iter().chain(whole.then_some(CopyPart::End));
            let frames: Vec<u8> = parts.flat_map(|part| spool::frame(&part).unwrap()).collect();
            (write(&frames[..], "n1").map_err(|error| error.kind()), fs::read_to_string(&path).unwrap_or_default())
        };
        assert_eq!(send("half", false, false), (Err(ErrorKind::UnexpectedEof), String::new()));
        assert_eq!(send("old", false, true), (Ok(()), "old".into()));
        assert_eq!(send("new", false, true), (Err(ErrorKind::AlreadyExists), "old".into()));
        assert_eq!(send("half", true, false), (Err(ErrorKind::UnexpectedEof), "old".into()));
        assert_eq!(send("new", true, true), (Ok(()), "new".into()));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
