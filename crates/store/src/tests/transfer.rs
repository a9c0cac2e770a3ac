//! Backups, and the move to PostgreSQL.

use std::os::unix::fs::PermissionsExt;
use tempfile::TempDir;

use super::*;
use crate::{Source, back_up, database_in, move_to_postgres};

/// Something in every table, and a last job that has been purged.
fn fill(store: &mut Store) {
    let script = Blob::new(vec![7; 1_500_000]);
    let reservation = |name: &str| Write::Reservation(Reservation { name: name.into(), ..Default::default() }.into());
    let used = Consumption { consumer: Consumer::Qos("a".into()), as_of: Timestamp(5), amounts: Vec::new(), raw: 1 };
    let mut all = writes(&[Job { script: script.id(), ..pending(1, 10) }, ended(pending(3, 10), 11)]);
    all.extend(with_step(ended(pending(2, 10), 20)));
    all.extend([reservation("z"), reservation("a"), Write::Consumption(used), Write::Node(NodeRecord::default())]);
    all.push(Write::Account(AccountEdit::DeleteQos(DEFAULT_QOS.into())));
    store.commit(&all, &[script]).unwrap();
    assert_eq!(store.janitor().purge_runs(Timestamp(15), go_on).unwrap(), 1);
}

fn contents(store: &Store) -> (SavedState, Vec<Step>, Vec<u8>) {
    let state = store.load(Timestamp(0)).unwrap();
    let steps = store.readers().open().unwrap().steps(state.jobs[1].run()).unwrap();
    let script = store.blob(state.jobs[0].script).unwrap().unwrap();
    assert_eq!((state.last_job, state.reservations[0].name.as_str(), steps.len()), (JobId(3), "z", 1));
    (state, steps, script)
}

#[test]
fn a_backup_of_a_store_in_use_is_a_whole_store_of_its_own() {
    for (place, mut store) in stores() {
        fill(&mut store);
        let dir = TempDir::new().unwrap();
        let file = database_in(dir.path());
        let make = || match &place {
            Place::Folder(dir) => back_up(Source::Folder(dir.path()), &file),
            Place::Schema(schema) => back_up(Source::Server(&schema.server()), &file),
        };
        assert_eq!(make().unwrap(), 2);
        assert!(matches!(make(), Err(Error::File { .. })), "a backup replaces no file");
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        let restored = Store::open(dir.path()).unwrap();
        assert!(restored.epoch() > store.epoch() && contents(&restored) == contents(&store));
    }
}

#[test]
fn a_move_takes_everything_and_leaves_no_second_state_to_start_from() {
    let Some(schema) = Schema::new() else { return };
    let dir = TempDir::new().unwrap();
    let mut store = Store::open(dir.path()).unwrap();
    fill(&mut store);
    let before = contents(&store);
    drop(store);
    let ahead_of_the_clock = 9_000_000_000;
    let place = Place::Folder(dir);
    place.execute(&format!("UPDATE cluster SET epoch = {ahead_of_the_clock}"), "");
    let Place::Folder(dir) = &place else { unreachable!() };

    assert_eq!(move_to_postgres(dir.path(), schema.candidate("a")).unwrap(), 2);
    assert!(matches!(Store::open(dir.path()), Err(Error::Moved(_))));
    let mut moved = schema.lead("a");
    assert!(moved.epoch() > Epoch(ahead_of_the_clock) && contents(&moved) == before);
    store_takes_new_parts(&mut moved);

    std::fs::rename(dir.path().join("sluice.db.moved"), database_in(dir.path())).unwrap();
    let again = || move_to_postgres(dir.path(), schema.candidate("b")).unwrap_err().to_string();
    assert!(again().ends_with("a controller is using it"));
    moved.lease().unwrap().resign(false);
    assert!(again().ends_with("already"));
    assert!(contents(&Store::open(dir.path()).unwrap()) == before);
}

fn store_takes_new_parts(store: &mut Store) {
    let other = Job { request: Arc::default(), ..pending(4, 30) };
    save(store, std::slice::from_ref(&other));
    let jobs = store.load(Timestamp(0)).unwrap().jobs;
    assert_eq!((jobs[0].request.name.as_str(), &jobs[2]), ("train", &other));
}
