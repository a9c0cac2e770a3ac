//! What is particular to a store in a file.

use rusqlite::Connection;
use std::os::unix::fs::PermissionsExt;
use tempfile::TempDir;

use super::*;

fn fresh() -> (TempDir, Store) {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).unwrap();
    (dir, store)
}

fn behind_the_back(dir: &TempDir) -> Connection {
    Connection::open(dir.path().join("sluice.db")).unwrap()
}

#[test]
fn a_second_controller_is_refused() {
    let (dir, _store) = fresh();
    assert!(matches!(Store::open(dir.path()), Err(Error::InUse(_))));
}

#[test]
fn a_newer_format_is_refused() {
    let (dir, store) = fresh();
    drop(store);
    behind_the_back(&dir).pragma_update(None, "user_version", 999).unwrap();
    assert!(matches!(Store::open(dir.path()), Err(Error::NewerFormat { found: 999, .. })));
}

#[test]
fn a_file_that_is_no_database_is_refused_and_left_alone() {
    let dir = tempfile::tempdir().unwrap();
    let (path, text) = (dir.path().join("sluice.db"), "notes\n".repeat(100));
    std::fs::write(&path, &text).unwrap();
    assert!(matches!(Store::open(dir.path()), Err(Error::Unreadable { .. })));
    assert_eq!(std::fs::read_to_string(path).unwrap(), text);
}

#[test]
fn its_files_are_private_and_a_shared_folder_stays_as_it_was() {
    let dir = tempfile::tempdir().unwrap();
    let mode = |name: &str| dir.path().join(name).metadata().unwrap().permissions().mode() & 0o777;
    std::fs::set_permissions(dir.path(), PermissionsExt::from_mode(0o755)).unwrap();
    let _stores = (Store::open(dir.path()).unwrap(), Store::open(&dir.path().join("new")).unwrap());
    assert_eq!([".", "new", "sluice.db", "sluice.db-wal"].map(mode), [0o755, 0o700, 0o600, 0o600]);
}

#[test]
fn a_start_writes_one_page_and_a_like_submission_two() {
    let (dir, mut store) = fresh();
    let log = || dir.path().join("sluice.db-wal").metadata().unwrap().len() / (4096 + 24);
    let mut pages = |job: Job| {
        let before = log();
        save(&mut store, &[job]);
        log() - before
    };
    pages(pending(1, 10));
    let running = Job { state: JobState::Running, started: Some(Timestamp(11)), ..pending(2, 10) };
    assert_eq!([pending(2, 10), running.clone(), ended(running, 12)].map(pages), [2, 1, 3]);
}
