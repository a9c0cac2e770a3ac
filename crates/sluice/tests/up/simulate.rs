//! `sluice simulate`, on what a real Slurm recorded.

use serde_json::{Value, json};

use crate::cluster::{Outcome, SLUICE, Site, outcome};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../replay/fixtures");

fn simulate(arguments: &str) -> Outcome {
    outcome(Site::new().command(SLUICE).current_dir(FIXTURES).arg("simulate").args(arguments.split(' ')))
}

fn figures(arguments: &str) -> Value {
    let outcome = simulate(&format!("--json slurm.conf {arguments}"));
    assert_eq!((outcome.status, outcome.err.as_str()), (Some(0), ""));
    serde_json::from_str(&outcome.out).unwrap()
}

#[test]
fn a_limit_makes_an_account_wait_longer() {
    let [free, limited] = ["", " --accounts accounts.cfg"].map(|more| figures(&format!("--sacct parsable.txt{more}")));
    assert_eq!(
        (&limited["all"]["started"], &limited["left_out"], &limited["refused"]),
        (&json!(13), &json!(1), &json!([]))
    );
    // The CPUs for its wide job are free after 4 s. With MaxJobs=1 that also waits for its small one to end.
    let [free, limited] = [&free, &limited].map(|figures| &figures["accounts"][1]);
    assert_eq!((&limited["account"], &limited["recorded_wait_seconds"]["longest"]), (&json!("general"), &json!(12)));
    assert_eq!([free, limited].map(|account| account["wait_seconds"]["longest"].as_u64()), [Some(4), Some(6)]);
}

#[test]
fn generated_jobs_come_from_the_users_of_the_accounts() {
    let figures = figures("--days 1 --accounts accounts.cfg");
    let accounts = figures["accounts"].as_array().unwrap().iter().map(|own| own["account"].as_str().unwrap());
    assert_eq!(Vec::from_iter(accounts), ["admin", "general", "guest", "language"]);
    let hours =
        ["allocated", "idle", "stranded", "unavailable"].map(|part| figures["gpu_hours"][part].as_f64().unwrap());
    assert_eq!(hours.iter().sum::<f64>().round(), 16.0 * 24.0);
}

#[test]
fn a_file_that_cannot_be_used_is_named_with_its_line() {
    for (arguments, complaint) in [
        ("slurm.conf --sacct cut-off.txt", "sluice: error: cut-off.txt: line 3: ReqTRES is cut off"),
        ("slurm.conf --accounts parsable.txt", "sluice: error: parsable.txt: it does not start with"),
        ("accounts.cfg", "\naccounts.cfg:1: expected Key=Value"),
    ] {
        let outcome = simulate(arguments);
        assert!(outcome.status == Some(1) && outcome.err.contains(complaint), "{outcome:?}");
    }
}
