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
fn a_store_of_every_format_opens_whole_and_takes_changes() {
    let dumps = [
        include_str!("../../fixtures/format-1.sql"),
        include_str!("../../fixtures/format-2.sql"),
        include_str!("../../fixtures/format-3.sql"),
    ];
    for (format, dump) in (1..).zip(dumps) {
        let dir = tempfile::tempdir().unwrap();
        behind_the_back(&dir).execute_batch(dump).unwrap();
        let mut store = Store::open(dir.path()).unwrap();
        let edit = AccountEdit::DeleteQos(DEFAULT_QOS.into());
        store.commit(&[Write::Account(edit.clone())], &[]).unwrap();
        assert!(store.janitor().drop_unused_blobs(Timestamp::NEVER).unwrap() > 0, "the script of the ended job");
        assert_eq!(store.janitor().drop_unused_parts().unwrap(), 0);

        let saved = store.load(Timestamp(0)).unwrap();
        let jobs: Vec<_> = saved.jobs.iter().map(|job| format!("{} {}", job.reference(), job.request.name)).collect();
        assert_eq!(jobs, ["1 done", "2 held", "3_[1-4] sweep"]);
        let [done, held, sweep] = &saved.jobs[..] else { unreachable!() };
        assert_eq!((done.state, held.hold, sweep.dependency.is_met()), (JobState::Failed, Some(Hold::User), false));
        assert_eq!((held.request.account.as_deref(), saved.last_job), (Some("physics"), JobId(3)));
        assert_eq!(
            (held.request.launch.stdout.as_ref().unwrap().as_slice(), held.request.nice),
            (&b"/dev/null"[..], 0)
        );
        assert!(saved.nodes.iter().any(|node| node.reason.as_ref().is_some_and(|reason| reason.text == "fan")));
        assert_eq!(saved.reservations[0].name, "later");
        assert!(saved.accounts.contains(&edit));
        let reader = store.readers().open().unwrap();
        assert_eq!(reader.steps(done.run()).unwrap()[0].name, "true");
        assert!(reader.blob(held.script).unwrap().unwrap().ends_with(b"echo held\n"));
        if format > 1 {
            let is_limited = |edit: &_| matches!(edit, AccountEdit::PutAssociation(it) if it.limits.len() == 1);
            assert!(saved.accounts.iter().any(is_limited) && !saved.consumption.is_empty());
            assert_eq!(held.request.resources.memory, Some(Memory::PerNode(Mib(1024))));
        }
    }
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
