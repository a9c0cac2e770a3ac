//! Several controllers on one PostgreSQL.

use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::sql::Sql;
use crate::{Candidate, Server, Standing};

fn is_behind(candidate: &mut Candidate, leader: &str) -> bool {
    matches!(candidate.stand().unwrap(), Standing::Behind(host) if host == leader)
}

#[test]
fn of_many_that_start_together_one_leads() {
    let Some(schema) = Schema::new() else { return };
    let stand = |host: &str| schema.candidate(host).stand().unwrap();
    let standings = std::thread::scope(|scope| {
        ["a", "b", "c", "d"].map(|host| scope.spawn(move || stand(host))).map(|it| it.join().unwrap())
    });
    assert_eq!(standings.iter().filter(|standing| matches!(standing, Standing::Leading(_))).count(), 1);
}

#[test]
fn only_the_founder_begins_an_empty_state() {
    let Some(schema) = Schema::new() else { return };
    let mut second = schema.candidate("b").leaving_the_start_to(Some("a"));
    assert!(matches!(second.stand().unwrap(), Standing::Empty(host) if host == "a"));
    schema.lead("a").lease().unwrap().resign(false);
    assert!(matches!(second.stand().unwrap(), Standing::Leading(_)));
}

#[test]
fn one_that_stands_by_takes_over_with_all_that_was_committed() {
    let Some(schema) = Schema::new() else { return };
    let (mut old, mut second) = (schema.lead("a"), schema.candidate("b"));
    save(&mut old, &[pending(1, 10)]);
    assert!(is_behind(&mut second, "a"));

    old.lease().unwrap().resign(false);
    assert!(!old.lease().unwrap().is_held());
    let Standing::Leading(new) = second.stand().unwrap() else { panic!("the lease was not free") };
    assert!(new.epoch() > old.epoch());
    assert!(matches!(old.commit(&writes(&[pending(2, 10)]), &[]), Err(Error::Superseded(_))));
    assert_eq!(new.load(Timestamp(0)).unwrap().jobs, [pending(1, 10)]);
}

#[test]
fn a_leader_that_was_stopped_within_a_commit_holds_nobody_up_and_cannot_finish_it() {
    let Some(schema) = Schema::new() else { return };
    let old = schema.lead("a");
    let mut stopped = schema.server().connect().unwrap();
    stopped.begin_writing(old.epoch()).unwrap();
    stopped.execute("UPDATE cluster SET last_job = 99", &[]).unwrap();
    old.lease().unwrap().resign(false);

    let new = schema.lead("b");
    assert!(stopped.commit().unwrap_err().ends_the_lead());
    assert_eq!(new.load(Timestamp(0)).unwrap().last_job, JobId(0));
}

#[test]
fn a_shutdown_dismisses_only_those_who_stood_by() {
    let Some(schema) = Schema::new() else { return };
    let (leader, mut second) = (schema.lead("a"), schema.candidate("b"));
    assert!(is_behind(&mut second, "a"));
    leader.lease().unwrap().resign(true);
    assert!(matches!(second.stand().unwrap(), Standing::Dismissed));
    assert!(matches!(schema.candidate("b").stand().unwrap(), Standing::Leading(_)));
}

#[test]
fn the_state_of_another_cluster_or_a_newer_release_is_refused() {
    let Some(schema) = Schema::new() else { return };
    let _leader = schema.lead("a");
    assert!(
        matches!(Candidate::new(schema.server(), "other", "b").stand(), Err(Error::OtherCluster(name)) if name == "test")
    );
    schema.execute("UPDATE lease SET format = 999");
    assert!(matches!(schema.candidate("b").stand(), Err(Error::NewerFormat { found: 999, .. })));
}

#[test]
fn a_password_that_others_can_read_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let complaint = |text: &str, mode| {
        std::fs::write(&file, text).unwrap();
        std::fs::set_permissions(&file, PermissionsExt::from_mode(mode)).unwrap();
        Server::new("postgresql://localhost/x", Some(file.path())).err().map(|error| error.to_string())
    };
    assert!(complaint("secret\n", 0o640).unwrap().ends_with("give it mode 600"));
    assert!(complaint("\r\n", 0o600).unwrap().contains("its first line is empty"));
    assert_eq!(complaint("secret\r\n", 0o400), None);
}
