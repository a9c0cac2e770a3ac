//! What earlier releases wrote.

use super::*;

#[test]
fn a_sqlite_store_of_every_format_opens_whole_and_takes_changes() {
    let dumps = [
        include_str!("../../fixtures/format-1.sql"),
        include_str!("../../fixtures/format-2.sql"),
        include_str!("../../fixtures/format-3.sql"),
    ];
    for (format, dump) in (1..).zip(dumps) {
        let dir = tempfile::tempdir().unwrap();
        rusqlite::Connection::open(crate::database_in(dir.path())).unwrap().execute_batch(dump).unwrap();
        check_and_change(Store::open(dir.path()).unwrap(), format);
    }
}

#[test]
fn so_does_one_in_postgresql() {
    let Some(schema) = Schema::new() else { return };
    schema.execute(include_str!("../../fixtures/postgres-3.sql"));
    check_and_change(schema.lead("one"), 3);
}

fn check_and_change(mut store: Store, format: usize) {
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
    assert_eq!((held.request.launch.stdout.as_ref().unwrap().as_slice(), held.request.nice), (&b"/dev/null"[..], 0));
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
