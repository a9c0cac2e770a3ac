//! Folders that a run or a step has left, kept for the next. Making and removing one costs a tenth of a short job.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::{END, SOCKET, Spool, empty, name_of, remove_folder, remove_step_folder, reserve_end, run_named};
use sluice_model::{RunId, StepRef};

/// How the names begin of those in the spool folder.
const OF_RUN: &str = "spare.";
/// A step's lies in its run's folder, and moves with that.
pub const SPARE_FOR_STEP: &str = "spare";

/// Gives a run or a step its folder, with room for its end and nothing else. Fails if there is one already.
pub fn create_folder(folder: &Path, spare: Option<&Path>) -> io::Result<()> {
    // The last end goes first, or it would pass for the new owner's.
    if spare.is_some_and(|spare| reserve_end(spare).and_then(|()| fs::rename(spare, folder)).is_ok()) {
        return Ok(());
    }
    DirBuilder::new().mode(0o700).create(folder)?;
    reserve_end(folder)
}

impl Spool {
    /// No process of ours may be left in the folder, since they find their files from there.
    pub fn retire(&self, run: RunId) -> io::Result<PathBuf> {
        let spare = self.path.join(format!("{OF_RUN}{}", name_of(run)));
        fs::rename(self.folder_of(run), &spare)?;
        clear_out(&spare).inspect_err(|_| _ = remove_folder(&spare, &[]))?;
        Ok(spare)
    }

    /// Removes the folder if the run has a spare one already.
    pub fn retire_step(&self, step: StepRef) -> io::Result<()> {
        let folder = self.step_folder(step);
        fs::remove_file(folder.join(SOCKET))
            .and_then(|()| fs::rename(&folder, folder.with_file_name(SPARE_FOR_STEP)))
            .or_else(|_| remove_step_folder(&folder))
    }

    /// An earlier daemon may have died before it had cleared one out.
    pub(super) fn remove_spares(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.path)?.flatten() {
            if entry.file_name().to_string_lossy().strip_prefix(OF_RUN).and_then(run_named).is_some() {
                let _ = remove_folder(&entry.path(), &[]);
            }
        }
        Ok(())
    }
}

fn clear_out(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(0o700))?;
    empty(folder, &[END, SPARE_FOR_STEP])
}

#[cfg(test)]
mod tests {
    use super::super::{SCRIPT, TRACE, read_end, record_end};
    use super::*;
    use itertools::Itertools;
    use sluice_model::{Attempt, JobId, StepId};
    use std::os::unix::fs::MetadataExt;

    fn run(job: u32) -> RunId {
        RunId { job: JobId(job), attempt: Attempt(0) }
    }

    fn step(job: u32, number: u32) -> StepRef {
        StepRef { run: run(job), step: StepId::Numbered(number) }
    }

    fn names_in(folder: &Path) -> Vec<String> {
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).sorted().collect()
    }

    /// Leaves it as a job or step does that has ended, and returns its inode.
    fn use_up(folder: &Path) -> u64 {
        fs::write(folder.join(SOCKET), "").unwrap();
        record_end(folder, &crate::supervisor::fault(anyhow::anyhow!("a cause"))).unwrap();
        folder.metadata().unwrap().ino()
    }

    fn open_step(spool: &Spool, step: StepRef) -> io::Result<PathBuf> {
        let folder = spool.step_folder(step);
        create_folder(&folder, Some(&folder.with_file_name(SPARE_FOR_STEP))).map(|()| folder)
    }

    #[test]
    fn the_next_run_and_its_step_get_the_folders_and_nothing_of_the_last() {
        let root = tempfile::tempdir().unwrap();
        let spool = Spool::open(root.path(), None).unwrap();
        let [first, next] = [1, 2].map(|job| spool.folder_of(run(job)));
        spool.create(run(1), None).unwrap();
        let before = [use_up(&first), use_up(&open_step(&spool, step(1, 0)).unwrap())];
        use_up(&open_step(&spool, step(1, 1)).unwrap());
        [SCRIPT, TRACE].iter().for_each(|name| fs::write(first.join(name), "secret").unwrap());
        fs::set_permissions(&first, Permissions::from_mode(0o711)).unwrap();
        spool.retire_step(step(1, 0)).unwrap();
        let spare = spool.retire(run(1)).unwrap();
        assert_eq!(spool.runs().unwrap(), []);

        spool.create(run(2), Some(&spare)).unwrap();
        assert_eq!(spool.steps(run(2)), []);
        let of_step = open_step(&spool, step(2, 0)).unwrap();
        assert_eq!([names_in(&next), names_in(&of_step)], [vec![END, "step.0"], vec![END]]);
        for (folder, before) in [next, of_step].iter().zip(before) {
            let found = folder.metadata().unwrap();
            assert_eq!((found.ino(), found.mode() & 0o777, read_end(folder)), (before, 0o700, None));
        }
    }

    #[test]
    fn a_step_that_is_open_keeps_its_folder_and_a_run_keeps_one_spare() {
        let root = tempfile::tempdir().unwrap();
        let spool = Spool::open(root.path(), None).unwrap();
        spool.create(run(1), None).unwrap();
        let folders = [0, 1].map(|number| open_step(&spool, step(1, number)).unwrap());
        folders.iter().for_each(|folder| _ = use_up(folder));
        spool.retire_step(step(1, 0)).unwrap();
        assert_eq!(open_step(&spool, step(1, 1)).unwrap_err().kind(), io::ErrorKind::AlreadyExists);
        assert!(read_end(&folders[1]).is_some());
        spool.retire_step(step(1, 1)).unwrap();
        assert_eq!(names_in(&spool.folder_of(run(1))), [END, SPARE_FOR_STEP]);
    }

    #[test]
    fn a_new_daemon_removes_the_spares_and_one_that_was_being_taken() {
        let root = tempfile::tempdir().unwrap();
        let spool = Spool::open(root.path(), None).unwrap();
        [1, 2].into_iter().for_each(|job| spool.create(run(job), None).unwrap());
        spool.retire(run(1)).unwrap();
        fs::create_dir(root.path().join("spare.old")).unwrap();
        drop(spool);
        Spool::open(root.path(), None).unwrap();
        assert_eq!(names_in(root.path()), ["identity", "spare.old"]);
    }
}
