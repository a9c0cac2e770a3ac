//! Changing the book of accounts: who may, and what has to stay true.

use sluice_model::{AccountEdit::*, RefusalCode::*, *};

use crate::harness::{Cluster, START, minutes, user};
use crate::policy::{key, limits};

const NODE: &str = "NodeName=n1 CPUs=4 RealMemory=1000\nPartitionName=main Nodes=ALL Default=YES";

fn seen_by(cluster: &Cluster, uid: u32) -> (u64, Book) {
    let Answer::Accounts { version, records } = cluster.core.account_records_for(&user(uid)) else { unreachable!() };
    (version, records.into())
}

fn edit(cluster: &mut Cluster, uid: u32, edits: impl Into<Vec<AccountEdit>>) -> Result<(), RefusalCode> {
    let change = Change::Accounts { version: seen_by(cluster, uid).0, edits: edits.into() };
    cluster.change(uid, change).map(drop).map_err(|refusal| refusal.code)
}

fn person(uid: u32, account: &str, admin_level: AdminLevel) -> AccountEdit {
    PutUser(User { name: user(uid).user, default_account: account.into(), admin_level, ..User::default() })
}

fn member(uid: u32, account: &str, text: &str) -> AccountEdit {
    PutAssociation(Association { key: key(account, Some(uid)), limits: limits(text), ..Association::default() })
}

fn place(account: &str, parent: &str) -> AccountEdit {
    PutAssociation(Association { key: key(account, None), parent: Some(parent.into()), ..Association::default() })
}

fn account(name: &str, coordinators: &[u32]) -> AccountEdit {
    let coordinators = coordinators.iter().map(|&uid| user(uid).user).collect();
    PutAccount(Account { name: name.into(), coordinators, ..Account::default() })
}

/// User 1001 coordinates `physics`.
fn coordinated(conf: &str) -> Cluster {
    let mut cluster = Cluster::with_accounts(&format!("{conf}\n{NODE}"));
    edit(&mut cluster, 0, [account("physics", &[1001])]).unwrap();
    cluster
}

#[test]
fn an_unsound_change_is_refused_whole() {
    let mut cluster = Cluster::with_accounts(NODE);
    let before = cluster.book();
    let qos =
        |name: &str, victim: &str| PutQos(Qos { name: name.into(), preempts: vec![victim.into()], ..Qos::default() });
    for (fault, code) in [
        (place("science", "physics"), InvalidAccounts),
        (place("physics", "nowhere"), InvalidAccounts),
        (place("root", "science"), InvalidAccounts),
        (member(1004, "physics", ""), InvalidAccounts),
        (person(1001, "biology", AdminLevel::None), InvalidAccounts),
        (DeleteAssociation(key("science", None)), InvalidAccounts),
        (DeleteQos(DEFAULT_QOS.into()), InvalidAccounts),
        (account("Capital", &[]), InvalidAccounts),
        (account("two\nlines", &[]), InvalidAccounts),
        (qos(DEFAULT_QOS, "high"), PreemptionLoop),
    ] {
        assert_eq!(edit(&mut cluster, 0, [qos("high", DEFAULT_QOS), fault.clone()]), Err(code), "{fault:?}");
    }
    cluster.restart();
    assert_eq!(cluster.book(), before);
}

#[test]
fn a_change_worked_out_from_an_older_book_is_refused_even_across_a_restart() {
    let mut cluster = Cluster::new(NODE);
    let stale = Change::Accounts { version: seen_by(&cluster, 0).0, edits: vec![account("late", &[])] };
    edit(&mut cluster, 0, [account("early", &[])]).unwrap();
    assert_eq!(cluster.change(0, stale.clone()).unwrap_err().code, Outdated);
    cluster.wait(minutes(1));
    cluster.restart();
    assert_eq!(cluster.change(0, stale).unwrap_err().code, Outdated);
}

#[test]
fn an_id_is_not_given_twice() {
    let mut cluster = Cluster::with_accounts(NODE);
    let id = |cluster: &Cluster| cluster.book().associations[&key("biology", Some(1001))].id;
    edit(&mut cluster, 0, [member(1001, "biology", "")]).unwrap();
    let first = id(&cluster);
    edit(&mut cluster, 0, [DeleteAssociation(key("biology", Some(1001)))]).unwrap();
    cluster.restart();
    edit(&mut cluster, 0, [member(1001, "biology", "")]).unwrap();
    assert_eq!(id(&cluster), first + 1);
}

#[test]
fn a_membership_stays_while_it_has_jobs() {
    let mut cluster = Cluster::with_accounts(NODE);
    let job = cluster.submit_as(1003, "");
    let leave = [DeleteAssociation(key("biology", Some(1003))), DeleteUser(user(1003).user)];
    assert_eq!(edit(&mut cluster, 0, leave.clone()), Err(JobsActive));
    cluster.finish(job, 0);
    assert_eq!(edit(&mut cluster, 0, leave), Ok(()));
}

#[test]
fn a_coordinator_keeps_to_the_account_and_its_limits() {
    let mut cluster = coordinated("");
    cluster.limit_association("science", None, "MaxJobs=10");
    let newcomer = |level| [person(1004, "lasers", level), member(1004, "lasers", "MaxJobs=10")];
    assert_eq!(edit(&mut cluster, 1002, [account("lasers", &[]), place("lasers", "physics")]), Err(AccessDenied));
    assert_eq!(edit(&mut cluster, 1001, [account("lasers", &[]), place("lasers", "physics")]), Ok(()));
    assert_eq!(edit(&mut cluster, 1001, newcomer(AdminLevel::Operator)), Err(AccessDenied));
    assert_eq!(edit(&mut cluster, 1001, newcomer(AdminLevel::None)), Ok(()));
    assert_eq!(edit(&mut cluster, 1001, [member(1004, "lasers", "MaxJobs=11")]), Err(CoordinatorLimits));
    for trespass in [
        place("physics", "root"),
        place("lasers", "root"),
        place("biology", "physics"),
        member(1001, "biology", ""),
        account("science", &[1001]),
        DeleteAssociation(key("biology", Some(1003))),
        DeleteUser(user(1003).user),
    ] {
        assert_eq!(edit(&mut cluster, 1001, [trespass.clone()]), Err(AccessDenied), "{trespass:?}");
    }
}

#[test]
fn an_operator_changes_all_but_qos_and_admin_levels() {
    let mut cluster = Cluster::with_accounts(NODE);
    edit(&mut cluster, 0, [person(1003, "biology", AdminLevel::Operator)]).unwrap();
    assert_eq!(edit(&mut cluster, 1003, [place("physics", "root")]), Ok(()));
    assert_eq!(edit(&mut cluster, 1003, [person(1003, "biology", AdminLevel::Administrator)]), Err(AccessDenied));
    assert_eq!(edit(&mut cluster, 1003, [PutQos(Qos { name: "mine".into(), ..Qos::default() })]), Err(AccessDenied));
}

#[test]
fn a_member_who_coordinates_as_one_stops_when_the_membership_expires() {
    let mut cluster = Cluster::with_accounts(NODE);
    let open = Account { name: "physics".into(), users_are_coordinators: true, ..Account::default() };
    edit(&mut cluster, 0, [PutAccount(open)]).unwrap();
    cluster.set_association(key("physics", Some(1002)), |membership| membership.expires = Some(START + minutes(5)));
    let (inside, outside) = (cluster.submit_as(1001, ""), cluster.submit_as(1003, ""));
    let manages = |cluster: &Cluster, job| cluster.core.may_manage(&user(1002), cluster.job(job));
    assert_eq!((manages(&cluster, inside), manages(&cluster, outside)), (true, false));
    cluster.wait(minutes(5));
    assert!(!manages(&cluster, inside));
}

#[test]
fn private_data_leaves_what_one_deals_with() {
    let mut cluster = coordinated("PrivateData=accounts,users");
    let names = |cluster: &Cluster, uid| {
        let book = seen_by(cluster, uid).1;
        let members = book.associations.into_keys().filter_map(|key| key.user);
        Vec::from_iter(book.accounts.into_keys().chain(book.users.into_keys()).chain(members)).join(" ")
    };
    assert_eq!(names(&cluster, 1002), "user1002 user1002");
    assert_eq!(names(&cluster, 1001), "physics user1001 user1002 user1001 user1002");
    assert_eq!(seen_by(&cluster, 0).1, cluster.book());

    // As sacctmgr sends it for a user whom it cannot see.
    edit(&mut cluster, 1001, [person(1003, "physics", AdminLevel::None), member(1003, "physics", "")]).unwrap();
    edit(&mut cluster, 1001, [DeleteAssociation(key("physics", Some(1003))), DeleteUser(user(1003).user)]).unwrap();
    assert_eq!(cluster.book().users["user1003"].default_account, "biology");
}
