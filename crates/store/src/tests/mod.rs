//! What both kinds of store must do. PostgreSQL takes part under `.ci/postgres`.

mod formats;
mod leadership;
mod place;
mod sqlite;
mod transfer;

use sluice_model::*;
use std::ops::ControlFlow;
use std::sync::Arc;

use crate::{Blob, Error, Store};
use place::{Place, Schema, stores};

fn pending(id: u32, submitted: i64) -> Job {
    let request = Arc::new(JobRequest { name: "train".into(), ..Default::default() });
    let submitted = Timestamp(submitted);
    Job { id: JobId(id), submitted, eligible: Some(submitted), request, ..Default::default() }
}

fn ended(job: Job, at: i64) -> Job {
    Job { state: JobState::Completed, ended: Some(Timestamp(at)), ..job }
}

fn in_array(job: Job, array: u32, tasks: ArrayTasks) -> Job {
    Job { array: Some(ArrayPart { id: JobId(array), tasks, throttle: None, extent: Default::default() }), ..job }
}

fn writes(jobs: &[Job]) -> Vec<Write> {
    jobs.iter().map(|job| Write::Job(Arc::new(job.clone()))).collect()
}

fn save(store: &mut Store, jobs: &[Job]) {
    store.commit(&writes(jobs), &[]).unwrap();
}

/// Each run as `id/attempt`.
fn listed(store: &Store, filter: HistoryFilter) -> String {
    let mut runs = Vec::new();
    let note = |job: Job| {
        runs.push(format!("{}/{}", job.reference(), job.attempt));
        ControlFlow::Continue(())
    };
    store.readers().open().unwrap().history(&filter, note).unwrap();
    runs.join(" ")
}

fn named(jobs: &str) -> HistoryFilter {
    HistoryFilter { jobs: jobs.split(' ').map(|job| job.parse().unwrap()).collect(), ..Default::default() }
}

fn window(since: i64, until: i64) -> HistoryFilter {
    HistoryFilter { since: Timestamp(since), until: Timestamp(until), ..Default::default() }
}

#[test]
fn the_last_runs_to_end_come_in_order() {
    for (_place, mut store) in stores() {
        save(
            &mut store,
            &[ended(pending(1, 10), 50), ended(pending(2, 10), 20), ended(pending(3, 10), 40), pending(4, 10)],
        );
        let mut ids = Vec::new();
        store.readers().open().unwrap().last_ended(2, |run| ids.push(run.id.0)).unwrap();
        assert_eq!(ids, [3, 1]);
    }
}

#[test]
fn namesakes_are_the_owners_ended_runs_of_that_name_from_the_latest() {
    for (_place, mut store) in stores() {
        let renamed = Job { request: Arc::default(), ..ended(pending(4, 0), 50) };
        let foreign =
            Job { owner: Arc::new(Identity { uid: Uid(9), ..Default::default() }), ..ended(pending(5, 0), 60) };
        let [first, second, third] = [(1, 30), (2, 10), (3, 20)].map(|(id, at)| ended(pending(id, 0), at));
        save(&mut store, &[first, second, third, renamed, foreign, pending(6, 0)]);
        let reader = store.readers().open().unwrap();
        let ids =
            |most| reader.namesakes(Uid(0), "train", most).unwrap().iter().map(|job| job.id.0).collect::<Vec<_>>();
        assert_eq!((ids(9), ids(2)), (vec![1, 3, 2], vec![1, 3]));
    }
}

#[test]
fn what_was_committed_is_loaded_after_a_restart() {
    for (place, mut store) in stores() {
        let allocation = Allocation { partition: "fast".into(), nodes: vec![Default::default()], ..Default::default() };
        let running = Job { state: JobState::Running, allocation: Some(Arc::new(allocation)), ..pending(u32::MAX, 10) };
        let node = NodeRecord { name: "n1".into(), drain: true, ..Default::default() };
        let reservation = |name: &str| Reservation { name: name.into(), ..Default::default() };
        let mut batch = writes(&[pending(u32::MAX, 10), running.clone()]);
        batch.extend([
            Write::Node(node.clone()),
            Write::Reservation(reservation("kept").into()),
            Write::Reservation(reservation("gone").into()),
            Write::DeleteReservation("gone".into()),
        ]);
        store.commit(&batch, &[]).unwrap();
        let first_epoch = store.epoch();
        drop(store);

        let store = place.open();
        assert!(store.epoch() > first_epoch);
        let expected = SavedState {
            steps: Vec::new(),
            jobs: vec![running],
            last_job: JobId(u32::MAX),
            nodes: vec![node],
            reservations: vec![reservation("kept")],
            ..SavedState::default()
        };
        assert_eq!(store.load(Timestamp(0)).unwrap(), expected);
    }
}

#[test]
fn loading_takes_the_latest_attempt_of_live_and_recent_jobs() {
    for (_place, mut store) in stores() {
        let completing = Job { completing: true, ..ended(pending(1, 10), 20) };
        let again = Job { attempt: Attempt(1), ..pending(2, 150) };
        let recent = ended(pending(3, 10), 100);
        save(&mut store, &[completing.clone(), ended(pending(2, 10), 150), again.clone(), recent.clone()]);
        save(&mut store, &[ended(pending(4, 10), 99)]);
        let state = store.load(Timestamp(100)).unwrap();
        assert_eq!(state.jobs, [completing, again, recent]);
        assert_eq!(state.last_job, JobId(4));
    }
}

#[test]
fn loading_gradually_gives_the_same_and_may_be_broken_off() {
    for (_place, mut store) in stores() {
        save(&mut store, &Vec::from_iter((1..=10_000).map(|id| pending(id, 10))));
        let whole =
            |rest, jobs: crate::load::Jobs| SavedState { jobs: jobs.map(Arc::unwrap_or_clone).collect(), ..rest };
        assert!(store.load_gradually(Timestamp(0), whole).unwrap() == store.load(Timestamp(0)).unwrap());
        assert_eq!(store.load_gradually(Timestamp(0), |_, mut jobs| jobs.next().unwrap().id).unwrap(), JobId(1));
    }
}

#[test]
fn loaded_jobs_share_their_equal_parts() {
    for (_place, mut store) in stores() {
        save(&mut store, &[pending(1, 10)]);
        save(&mut store, &[pending(2, 10), Job { request: Default::default(), ..pending(3, 10) }]);
        let jobs = store.load(Timestamp(0)).unwrap().jobs;
        assert!(Arc::ptr_eq(&jobs[0].request, &jobs[1].request));
        assert!(Arc::ptr_eq(&jobs[0].owner, &jobs[2].owner) && Arc::ptr_eq(&jobs[0].needs, &jobs[2].needs));
        assert_ne!(jobs[0].request, jobs[2].request);
        assert!(Arc::ptr_eq(&jobs[0].request.resources, &jobs[2].request.resources));
    }
}

#[test]
fn all_steps_are_kept_and_only_running_ones_are_loaded() {
    for (_place, mut store) in stores() {
        let run = pending(1, 10).run();
        let step = |run, step, state| Step { id: StepRef { run, step }, state, ..Default::default() };
        let (shell, over) =
            (step(run, StepId::Interactive, JobState::Running), step(run, StepId::Numbered(0), JobState::Failed));
        let later = step(RunId { attempt: Attempt(1), ..run }, StepId::Numbered(0), JobState::Completed);
        for step in [Step { state: JobState::Running, ..over.clone() }, over.clone(), shell.clone(), later] {
            store.commit(&[Write::Step(Arc::new(step))], &[]).unwrap();
        }
        assert_eq!(store.load(Timestamp(0)).unwrap().steps, std::slice::from_ref(&shell));
        assert_eq!(store.readers().open().unwrap().steps(run).unwrap(), [shell, over]);
    }
}

#[test]
fn a_failed_commit_leaves_nothing_behind() {
    for (place, mut store) in stores() {
        let trap =
            "CREATE TRIGGER trap AFTER INSERT ON run WHEN new.submitted = 13 BEGIN SELECT RAISE(FAIL, 'full'); END";
        place.execute(trap, "ALTER TABLE run ADD CHECK (submitted <> 13)");
        let script = Blob::new("#!/bin/sh");
        let mut batch = writes(&[pending(1, 10), pending(2, 13)]);
        batch.push(Write::Node(NodeRecord::default()));
        assert!(matches!(
            store.commit(&batch, std::slice::from_ref(&script)),
            Err(Error::Database(_) | Error::Postgres(_))
        ));
        assert_eq!(store.load(Timestamp(0)).unwrap(), SavedState::default());
        assert_eq!(store.readers().open().unwrap().blob(script.id()).unwrap(), None);

        save(&mut store, &[pending(1, 10)]);
        assert_eq!(store.load(Timestamp(0)).unwrap().jobs, [pending(1, 10)]);
    }
}

#[test]
fn a_former_leader_cannot_commit() {
    for (place, mut store) in stores() {
        place.execute("UPDATE cluster SET epoch = epoch + 1", "UPDATE lease SET epoch = epoch + 1");
        assert!(matches!(store.commit(&writes(&[pending(1, 10)]), &[]), Err(Error::Superseded(_))));
    }
}

#[test]
fn a_new_store_starts_after_the_epochs_of_a_wiped_one() {
    let before = Timestamp::from(std::time::SystemTime::now());
    assert!(stores().all(|(_place, store)| store.epoch() >= Epoch(before.0.unsigned_abs())));
}

#[test]
fn a_blob_stays_until_its_last_job_has_left_the_queue() {
    for (_place, mut store) in stores() {
        let blobs = ["one", "two", "shared"].map(Blob::new);
        let job = |id: u32| Job { script: blobs[id as usize - 1].id(), environment: blobs[2].id(), ..pending(id, 10) };
        let reader = store.readers().open().unwrap();
        let kept = || blobs.each_ref().map(|blob| reader.blob(blob.id()).unwrap().as_deref() == Some(blob.bytes()));
        store.commit(&writes(&[job(1), job(2), job(3)]), &blobs).unwrap();
        store.commit(&writes(&[ended(job(1), 20), ended(job(3), 20)]), &blobs).unwrap();

        assert_eq!(store.drop_unused_blobs(Timestamp(20)).unwrap(), 0);
        assert_eq!(store.drop_unused_blobs(Timestamp(30)).unwrap(), 1);
        // Neither a clock that was set back nor a repeated call counts a job twice.
        assert_eq!(store.drop_unused_blobs(Timestamp(5)).unwrap(), 0);
        assert_eq!(store.drop_unused_blobs(Timestamp(30)).unwrap(), 0);
        assert_eq!(kept(), [false, true, true]);

        // Its cleaning up took until after that last call.
        save(&mut store, &[ended(job(2), 25)]);
        assert_eq!(store.drop_unused_blobs(Timestamp(40)).unwrap(), 2);
        assert_eq!(kept(), [false; 3]);
    }
}

#[test]
fn history_finds_jobs_arrays_and_tasks_in_order() {
    for (_place, mut store) in stores() {
        let task = |id, task| in_array(pending(id, 10), 2, ArrayTasks::One(task));
        let rest = in_array(pending(2, 10), 2, ArrayTasks::Folded("3-9".parse().unwrap()));
        let again = Job { attempt: Attempt(1), ..pending(1, 30) };
        save(&mut store, &[ended(pending(1, 10), 30), again, rest, pending(3, 20), task(4, 2), task(5, 1)]);

        assert_eq!(listed(&store, HistoryFilter::default()), "2_1/0 2_2/0 2_[3-9]/0 3/0 1/1");
        assert_eq!(listed(&store, HistoryFilter { every_run: true, ..named("1") }), "1/0 1/1");
        assert_eq!(listed(&store, named("2 2 4")), "2_1/0 2_2/0 2_[3-9]/0");
        assert_eq!(listed(&store, named("4")), "2_2/0");
        assert_eq!(listed(&store, named("2_1 2_7 3_1")), "2_1/0");
        assert_eq!(listed(&store, HistoryFilter { until: Timestamp(30), ..named("1") }), "1/0");

        let latest =
            |id| Vec::from_iter(store.readers().open().unwrap().latest(JobId(id)).unwrap().iter().map(Job::run));
        let run = |job, attempt| RunId { job: JobId(job), attempt: Attempt(attempt) };
        assert_eq!([latest(1), latest(2), latest(9)], [vec![run(1, 1)], vec![run(2, 0), run(4, 0), run(5, 0)], vec![]]);
        let one = |id| store.readers().open().unwrap().job(JobId(id)).unwrap().map(|job| job.run());
        assert_eq!([1, 2, 9].map(one), [Some(run(1, 1)), Some(run(2, 0)), None]);
    }
}

#[test]
fn history_finds_the_jobs_that_overlap_a_window() {
    for (_place, mut store) in stores() {
        let bob = Arc::new(Identity { uid: Uid(7), ..Default::default() });
        let (before, long, after) =
            (ended(pending(1, 10), 99), ended(pending(2, 20), 9000), ended(pending(5, 201), 210));
        save(&mut store, &[before, long, pending(3, 30), Job { owner: bob, ..ended(pending(4, 150), 160) }, after]);
        assert_eq!(listed(&store, window(100, 200)), "2/0 3/0 4/0");
        assert_eq!(listed(&store, HistoryFilter { users: vec![Uid(7)], ..window(100, 200) }), "4/0");
        assert_eq!(listed(&store, window(205, i64::MAX)), "2/0 3/0 5/0");
    }
}

#[test]
fn history_stops_when_asked_to() {
    for (_place, mut store) in stores() {
        save(&mut store, &Vec::from_iter((1..1000).map(|id| pending(id, 10))));
        let mut seen = 0;
        let count = |_| {
            seen += 1;
            if seen < 300 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        store.readers().open().unwrap().history(&HistoryFilter::default(), count).unwrap();
        assert_eq!(seen, 300);
    }
}

#[test]
fn the_book_is_loaded_with_its_deletions() {
    for (place, mut store) in stores() {
        let qos = |id, name: &str| AccountEdit::PutQos(Qos { id, name: name.into(), ..Default::default() });
        let key =
            AssociationKey { account: "physics".into(), user: Some("alice".into()), partition: Some("gpu".into()) };
        let membership = Association { id: 3, key, expires: Some(Timestamp(9)), ..Default::default() };
        let edits = [
            AccountEdit::PutAccount(Account { name: "physics".into(), ..Default::default() }),
            AccountEdit::PutUser(User { name: "alice".into(), ..Default::default() }),
            AccountEdit::PutAssociation(membership),
            qos(2, "back"),
            qos(3, "gone"),
            AccountEdit::DeleteQos("back".into()),
            AccountEdit::DeleteQos("gone".into()),
            AccountEdit::DeleteQos(DEFAULT_QOS.into()),
            qos(4, "back"),
        ];
        store.commit(&edits.clone().map(Write::Account), &[]).unwrap();
        drop(store);

        let loaded = place.open().load(Timestamp(0)).unwrap().accounts;
        assert!(loaded.contains(&qos(3, "gone")), "the id of a deleted record is remembered");
        let book = |edits: Vec<AccountEdit>| {
            let mut book = Book::default();
            edits.into_iter().for_each(|edit| book.apply(edit));
            book
        };
        assert_eq!(book(loaded), book(edits.into()));
    }
}

#[test]
fn only_the_latest_consumption_is_kept_and_none_that_is_zero() {
    for (_place, mut store) in stores() {
        let used = |name: &str, raw| {
            let amounts = (raw > 0).then_some((Resource::Cpu, raw)).into_iter().collect();
            Consumption { consumer: Consumer::Qos(name.into()), as_of: Timestamp(5), amounts, raw }
        };
        store.commit(&[used("a", 1), used("b", 1), used("a", 2), used("b", 0)].map(Write::Consumption), &[]).unwrap();
        assert_eq!(store.load(Timestamp(0)).unwrap().consumption, [used("a", 2)]);
    }
}

#[test]
fn a_request_keeps_every_field_that_is_not_its_default() {
    for (_place, mut store) in stores() {
        let resources = ResourceRequest { tasks: Some(0), spread: true, ..Default::default() };
        let launch = LaunchRequest { arguments: vec!["".into(), b"\xff".into()], umask: 0o22, ..Default::default() };
        let request = JobRequest { resources: resources.into(), launch, site_factor: -1, ..Default::default() };
        let job = Job { request: request.into(), wait_mailed: true, ..pending(1, 10) };
        save(&mut store, std::slice::from_ref(&job));
        assert_eq!(store.load(Timestamp(0)).unwrap().jobs, [job]);
    }
}

#[test]
fn history_finds_a_job_however_long_it_stayed() {
    const DAY: i64 = 86_400;
    for (_place, mut store) in stores() {
        let stays = [0, 1, DAY - 1, DAY, DAY + 1, 2 * DAY - 1, 2 * DAY, 3 * DAY - 1, 40 * DAY];
        let submissions = [1, DAY - 1, DAY, 2 * DAY - 1, 2 * DAY, 5 * DAY];
        let times = submissions.into_iter().flat_map(|submitted| stays.map(|stay| (submitted, submitted + stay)));
        let jobs = Vec::from_iter((1..).zip(times).map(|(id, (submitted, end))| ended(pending(id, submitted), end)));
        save(&mut store, &jobs);
        for (since, until) in [(0, 2), (DAY, 2 * DAY), (DAY, DAY + 1), (30 * DAY, 31 * DAY), (3 * DAY, i64::MAX)] {
            let admitted = jobs.iter().filter(|job| window(since, until).admits(job));
            let expected = Vec::from_iter(admitted.map(|job| format!("{}/0", job.id))).join(" ");
            assert_eq!(listed(&store, window(since, until)), expected);
            assert_eq!(listed(&store, HistoryFilter { users: vec![Uid(0), Uid(5)], ..window(since, until) }), expected);
        }
    }
}

fn with_step(job: Job) -> [Write; 2] {
    let id = StepRef { run: job.run(), step: StepId::Numbered(0) };
    [Write::Step(Arc::new(Step { id, state: JobState::Completed, ..Default::default() })), Write::Job(job.into())]
}

fn go_on() -> ControlFlow<()> {
    ControlFlow::Continue(())
}

#[test]
fn a_purge_takes_what_is_old_but_no_id_is_given_again() {
    for (_place, mut store) in stores() {
        let task = |id, array, task| in_array(pending(id, 10), array, ArrayTasks::One(task));
        let renamed = Job { request: Arc::default(), ..ended(pending(9, 10), 20) };
        let (waiting, of_waiting) = (task(3, 3, 2), ended(task(4, 3, 1), 20));
        let jobs = [pending(1, 10), ended(pending(2, 10), 50), waiting, of_waiting, ended(task(5, 5, 1), 49), renamed];
        store.commit(jobs.clone().map(with_step).as_flattened(), &[]).unwrap();
        let (janitor, reader) = (store.janitor(), store.readers().open().unwrap());
        let steps = || jobs.each_ref().map(|job| reader.steps(job.run()).unwrap().len());

        assert_eq!(janitor.purge_steps(Timestamp(21), go_on).unwrap(), 2);
        assert_eq!(steps(), [1, 1, 1, 0, 1, 0]);
        assert_eq!(janitor.purge_runs(Timestamp(50), go_on).unwrap(), 2);
        assert_eq!(steps(), [1, 1, 1, 0, 0, 0]);
        assert_eq!(janitor.drop_unused_parts().unwrap(), 1);
        assert_eq!(listed(&store, HistoryFilter::default()), "1/0 2/0 3_1/0 3_2/0");
        assert_eq!(store.load(Timestamp(0)).unwrap().last_job, JobId(9));
    }
}

#[test]
fn a_purge_can_stop_and_go_on_over_many_pages() {
    for (_place, mut store) in stores() {
        save(&mut store, &Vec::from_iter((1..=1000).map(|id| ended(pending(id, 10), 10 + i64::from(id / 3)))));
        let janitor = store.janitor();
        let first = janitor.purge_runs(Timestamp(310), || ControlFlow::Break(())).unwrap();
        assert!((1..899).contains(&first));
        assert_eq!(first + janitor.purge_runs(Timestamp(310), go_on).unwrap(), 899);
        assert!(listed(&store, HistoryFilter::default()).starts_with("900/0 "));
    }
}

#[test]
fn a_sweep_spares_what_is_taken_up_again_while_it_searches() {
    for (_place, mut store) in stores() {
        let janitor = store.janitor();
        let script = |id: u32| Blob::new(format!("script {}", id % 3));
        std::thread::scope(|scope| {
            let committer = scope.spawn(|| {
                for id in 1..=60 {
                    let job = Job { script: script(id).id(), ..pending(id, 10) };
                    store.commit(&writes(std::slice::from_ref(&job)), &[script(id)]).unwrap();
                    save(&mut store, &[Job { state: JobState::Running, ..job.clone() }]);
                    assert!(store.blob(job.script).unwrap().is_some(), "job {id} has lost its script");
                    save(&mut store, &[ended(job, 20)]);
                }
            });
            while !committer.is_finished() {
                janitor.drop_unused_blobs(Timestamp(30)).unwrap();
            }
        });
    }
}
