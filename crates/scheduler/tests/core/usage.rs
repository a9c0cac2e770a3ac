//! Usage, its decay, and the fair share that follows from it.

use itertools::Itertools;
use sluice_model::*;
use sluice_scheduler::Scheduler;
use std::sync::Arc;

use crate::harness::*;

const NODE: &str = "NodeName=n CPUs=16 RealMemory=16384\nPartitionName=p Nodes=n Default=YES";
const NO_DECAY: &str = "PriorityDecayHalfLife=0";

fn key(account: &str, user: Option<&str>) -> AssociationKey {
    AssociationKey { account: account.into(), user: user.map(Into::into), partition: None }
}

fn account(name: &str, parent: &str) -> AccountEdit {
    let parent = Some(parent.into());
    AccountEdit::PutAssociation(Association { key: key(name, None), parent, ..Association::default() })
}

pub fn edit_accounts(cluster: &mut Cluster, edits: Vec<AccountEdit>) {
    let Answer::Accounts { version, .. } = cluster.core.account_records() else { unreachable!() };
    cluster.change(0, Change::Accounts { version, edits }).unwrap();
}

/// User 1001 in science/physics, user 1002 in science/biology, and user 1003 in arts.
pub fn campus(conf: &str) -> Cluster {
    let mut cluster = Cluster::new(&format!("{NODE}\n{conf}"));
    let mut edits = Vec::new();
    for (name, parent) in [("science", "root"), ("arts", "root"), ("physics", "science"), ("biology", "science")] {
        edits.push(AccountEdit::PutAccount(Account { name: name.into(), ..Account::default() }));
        edits.push(account(name, parent));
    }
    for (name, home) in [("user1001", "physics"), ("user1002", "biology"), ("user1003", "arts")] {
        edits.push(AccountEdit::PutUser(User { name: name.into(), default_account: home.into(), ..User::default() }));
        edits.push(AccountEdit::PutAssociation(Association { key: key(home, Some(name)), ..Association::default() }));
    }
    edit_accounts(&mut cluster, edits);
    cluster
}

pub fn run_for(cluster: &mut Cluster, uid: u32, options: &str, length: Seconds) {
    let job = cluster.try_submit(uid, submission(options)).unwrap().job;
    cluster.wait(length);
    cluster.finish(job, 0);
}

/// Of these accounts, rounded.
fn used<const N: usize>(cluster: &Cluster, accounts: [&str; N]) -> [u64; N] {
    let views = cluster.core.share_views(&user(0));
    accounts.map(|name| views.iter().find(|view| view.key == key(name, None)).unwrap().raw_usage.round() as u64)
}

fn change_normal(cluster: &mut Cluster, change: impl FnOnce(&mut Qos)) {
    let mut qos = Book::default().qos.remove(DEFAULT_QOS).unwrap();
    change(&mut qos);
    edit_accounts(cluster, vec![AccountEdit::PutQos(qos)]);
}

fn used_by_normal(cluster: &Cluster, resource: Resource) -> u64 {
    cluster.core.consumed(&Consumer::Qos(DEFAULT_QOS.into()), &resource).round() as u64
}

#[test]
fn a_job_is_charged_to_every_level_while_it_runs() {
    let mut cluster = campus(NO_DECAY);
    let job = cluster.submit("-c 4");
    cluster.wait(Seconds(100));
    assert_eq!(used(&cluster, ["physics", "science", "root", "arts"]), [400, 400, 400, 0]);
    cluster.act(job, JobAction::Suspend);
    cluster.wait(Seconds(100));
    cluster.act(job, JobAction::Resume);
    cluster.wait(Seconds(50));
    cluster.restart();
    assert_eq!(used(&cluster, ["physics"]), [600]);
    assert_eq!(used_by_normal(&cluster, Resource::Time), 150);
}

#[test]
fn usage_halves_in_each_half_life_even_while_the_controller_is_away() {
    let mut cluster = campus("PriorityDecayHalfLife=60");
    run_for(&mut cluster, 1001, "-c 10", minutes(60));
    let at_its_end = (10.0 * 3600.0 * 0.5 / std::f64::consts::LN_2).round() as u64;
    assert_eq!(used(&cluster, ["physics"]), [at_its_end]);
    cluster.now = cluster.now + minutes(120);
    cluster.restart();
    assert_eq!(used(&cluster, ["physics"]), [at_its_end / 4]);
}

#[test]
fn restarts_neither_lose_nor_repeat_usage() {
    let mut cluster = campus(NO_DECAY);
    let long = cluster.submit("-c 2");
    run_for(&mut cluster, 1002, "-c 3", Seconds(100));
    for _ in 0..3 {
        cluster.wait(Seconds(100));
        cluster.restart();
    }
    assert_eq!(used(&cluster, ["physics", "biology", "science"]), [800, 300, 1100]);

    let (run, end) = (cluster.job(long).run(), ScriptEnd::bare(cluster.now, ScriptResult::Exited(Exit::Code(0))));
    cluster.now = cluster.now + minutes(60);
    cluster.restart();
    cluster.core.run_ended("n", run, end, cluster.now);
    assert_eq!(used(&cluster, ["physics", "science"]), [800, 1100], "its end was reported an hour late");
}

#[test]
fn billing_weights_and_the_usage_factor_set_the_price() {
    for (flags, billing, usage) in [("FAIR_TREE", 3, 700), ("MAX_TRES", 2, 400)] {
        let weights = "PartitionName=dear Nodes=n TRESBillingWeights=CPU=0.5,Mem=0.25G";
        let mut cluster = campus(&format!("{NO_DECAY}\nPriorityFlags={flags}\n{weights}"));
        change_normal(&mut cluster, |qos| qos.usage_factor = Factor(2_000_000));
        run_for(&mut cluster, 1001, "-p dear -c 3 --mem 8192", Seconds(100));
        assert_eq!(cluster.job(JobId(1)).allocation.as_ref().unwrap().tres.billing, billing);
        assert_eq!(used(&cluster, ["physics"]), [usage]);
        assert_eq!(used_by_normal(&cluster, Resource::Cpu), 600);
    }
}

#[test]
fn a_reset_spares_only_a_qos_without_decay() {
    let midnight = text::date::Period::Day.next_after(START);
    for away in [false, true] {
        let mut cluster = campus(&format!("{NO_DECAY}\nPriorityUsageResetPeriod=DAILY\nSlurmdTimeout=0"));
        change_normal(&mut cluster, |qos| qos.flags.push(QosFlag::NoDecay));
        run_for(&mut cluster, 1002, "-c 1", Seconds(10));
        cluster.submit("-c 1");
        let length = (midnight + Seconds(30)).since(cluster.now);
        if away {
            cluster.now = cluster.now + length;
        } else {
            cluster.wait(length);
        }
        cluster.restart();
        cluster.restart();
        assert_eq!(used(&cluster, ["physics", "biology", "root"]), [30, 0, 30]);
        assert_eq!(used_by_normal(&cluster, Resource::Cpu), 10 + length.0);
    }
}

#[test]
fn usage_moves_with_its_account_and_can_be_cleared() {
    let mut cluster = campus(NO_DECAY);
    run_for(&mut cluster, 1001, "-c 1", Seconds(100));
    run_for(&mut cluster, 1002, "-c 1", Seconds(20));
    edit_accounts(&mut cluster, vec![account("biology", "arts")]);
    assert_eq!(used(&cluster, ["science", "arts", "root"]), [100, 20, 120]);
    edit_accounts(&mut cluster, vec![account("biology", "root"), account("arts", "biology")]);
    assert_eq!(used(&cluster, ["biology", "arts", "root"]), [20, 0, 120]);

    let clear = Change::SetUsage { consumers: vec![Consumer::Association(key("science", None))], seconds: 0 };
    assert!(cluster.change(1001, clear.clone()).is_err());
    cluster.change(0, clear).unwrap();
    cluster.restart();
    assert_eq!(used(&cluster, ["physics", "science", "root"]), [0, 0, 20]);
}

/// Rebuilds the tree of an `sshare -anP` from its shares, and the usage of its users from `USAGE`.
fn replay(listing: &str, conf: &str) -> Vec<ShareView> {
    const USAGE: [(&str, f64); 10] = [
        ("optics|alice|", 20.0),
        ("optics|bob|", 3.0),
        ("theory|carol|", 12.0),
        ("theory|dave|", 2.0),
        ("biology|carol|", 12.0),
        ("biology|dave|", 4.0),
        ("biology|bob|", 1.0),
        ("guests|bob|", 6.0),
        ("arts|alice|", 23.25),
        ("arts|carol|main", 4.0),
    ];
    let (mut saved, mut path) = (SavedState::default(), Vec::<usize>::new());
    let mut names = Vec::<&str>::new();
    for (index, line) in listing.lines().enumerate() {
        let cells = line.trim_start().split('|').collect_vec();
        let given = |cell: &str| (!cell.is_empty()).then(|| cell.to_owned());
        let key = AssociationKey { account: cells[0].into(), user: given(cells[1]), partition: given(cells[2]) };
        path.truncate(line.len() - line.trim_start().len());
        let parent = path.last().filter(|_| key.user.is_none()).map(|&above| names[above].to_owned());
        let shares = if cells[3] == "parent" { Shares::Parent } else { Shares::Own(cells[3].parse().unwrap_or(1)) };
        let consumer = Consumer::Association(key.clone());
        saved.consumption.push(Consumption { consumer, as_of: START, raw: 0, amounts: Vec::new() });
        saved.accounts.push(AccountEdit::PutAssociation(Association { key, parent, shares, ..Association::default() }));
        names.push(cells[0]);
        path.push(index);
        let own = USAGE.iter().find(|(start, _)| line.trim_start().starts_with(start)).map_or(0.0, |(_, used)| *used);
        path.iter().for_each(|&level| saved.consumption[level].raw += (own * 1000.0) as u64);
    }
    let config = config::Config::from_text(&format!("{NODE}\n{conf}")).unwrap();
    Scheduler::restore(Arc::new(config), saved, START).share_views(&user(0))
}

/// The files are Slurm 24.11's answers after ten jobs: Account, User, Partition, RawShares,
/// NormShares, RawUsage, NormUsage, EffectvUsage, FairShare, LevelFS.
#[test]
fn fair_share_on_four_levels_is_slurms_to_six_places() {
    let recordings = [
        (include_str!("recorded/fair-tree.txt"), ""),
        (include_str!("recorded/classic.txt"), "PriorityFlags=NO_FAIR_TREE"),
    ];
    for (listing, conf) in recordings {
        for (line, view) in listing.lines().zip_eq(replay(listing, conf)) {
            let FairShare { shares, usage, effective_usage, level, factor } = view.fair_share;
            let ours = [shares, view.raw_usage.floor(), usage, effective_usage, factor.unwrap_or(f64::NAN), level];
            assert_eq!(line.split('|').next().unwrap().trim(), view.key.account);
            for (theirs, ours) in line.split('|').skip(4).zip_eq(ours).filter(|(cell, _)| !cell.is_empty()) {
                assert_eq!(format!("{ours:.6}"), format!("{:.6}", theirs.parse::<f64>().unwrap()), "{conf} {line}");
            }
        }
    }
}

/// Slurm 24.11 gives the same for the first two. For the third it gives 1, though she has used the most.
#[test]
fn depth_oblivious_weighs_own_use_against_the_parents() {
    let views =
        replay(include_str!("recorded/classic.txt"), "PriorityFlags=DEPTH_OBLIVIOUS\nFairShareDampeningFactor=2");
    let factor = |user: Option<&str>| {
        let view = views.iter().rfind(|view| view.key.account == "arts" && view.key.user.as_deref() == user).unwrap();
        format!("{:.6}", view.fair_share.factor.unwrap())
    };
    assert_eq!([None, Some("carol"), Some("alice")].map(factor), ["0.694603", "0.801854", "0.288318"]);
}
