//! Folds SQLite's log back into the file on a thread of its own. Left to SQLite, one commit in a hundred would do that,
//! and take several times as long as the others.

use rusqlite::Connection;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;

/// Together they write a few hundred pages.
const COMMITS_AT_ONCE: u32 = 64;

pub struct Checkpoints {
    commits: u32,
    /// Absent only while this is dropped.
    worker: Option<(SyncSender<()>, JoinHandle<()>)>,
}

impl Checkpoints {
    pub fn start(connection: Connection) -> std::io::Result<Checkpoints> {
        let (due, wakes) = sync_channel(1);
        // One that fails loses nothing: the log keeps its pages for the next.
        let fold = move |()| drop(connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)"));
        let thread =
            std::thread::Builder::new().name("checkpoints".into()).spawn(|| wakes.into_iter().for_each(fold))?;
        Ok(Checkpoints { commits: 0, worker: Some((due, thread)) })
    }

    pub fn count_commit(&mut self) {
        self.commits = (self.commits + 1) % COMMITS_AT_ONCE;
        if let (0, Some((due, _))) = (self.commits, &self.worker) {
            let _ = due.try_send(());
        }
    }
}

impl Drop for Checkpoints {
    fn drop(&mut self) {
        if let Some((due, thread)) = self.worker.take() {
            drop(due);
            let _ = thread.join();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_is_folded_back_after_so_many_commits() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        let writer = Connection::open(&path).unwrap();
        writer.execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE kept AS SELECT zeroblob(100000)").unwrap();
        let is_folded_after = |commits| {
            let mut checkpoints = Checkpoints::start(Connection::open(&path).unwrap()).unwrap();
            (0..commits).for_each(|_| checkpoints.count_commit());
            drop(checkpoints);
            path.metadata().unwrap().len() > 100_000
        };
        assert_eq!([COMMITS_AT_ONCE - 1, COMMITS_AT_ONCE].map(is_folded_after), [false, true]);
    }

    /// Before that release, a checkpoint which began just as a commit started the log over could lose pages.
    #[test]
    fn sqlite_is_new_enough_for_checkpoints_beside_commits() {
        assert!(rusqlite::version_number() >= 3_051_003, "{}", rusqlite::version());
    }
}
