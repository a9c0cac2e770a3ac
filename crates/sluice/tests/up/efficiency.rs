//! `seff`, on what the node really measured.

use crate::cluster::{Site, outcome};

/// Holds 120 MiB.
const HUNGRY: &str = "dd if=/dev/zero of=/dev/null bs=120M count=2";

fn megabytes_used(report: &str) -> f64 {
    let line = report.lines().find_map(|line| line.strip_prefix("Memory Utilized: ")).unwrap();
    match line.split_once(' ').unwrap() {
        (amount, "MB") => amount.parse().unwrap(),
        (_, unit) => {
            if unit == "KB" {
                0.0
            } else {
                f64::INFINITY
            }
        }
    }
}

#[test]
fn seff_counts_steps_but_no_page_cache_and_suggests_from_jobs_of_the_same_name() {
    let site = Site::new();
    let _up = site.start();
    site.sh(&format!("sbatch -W -J train --mem=400M -t 600 --wrap 'srun {HUNGRY}'"));
    site.sh("sbatch -W -J train --mem=400M -t 600 --wrap true");
    site.sh("sbatch -W -J copy --mem=400M --wrap 'dd if=/dev/zero of=big bs=1M count=150; sleep 1'");

    let hungry = site.sh("seff 1");
    assert!(
        hungry.starts_with("Job ID: 1\nCluster: sluice\n") && hungry.contains("\nState: COMPLETED (exit code 0)\n")
    );
    assert!((120.0..166.0).contains(&megabytes_used(&hungry)), "{hungry}");
    let modest = site.sh("seff 2");
    assert!(megabytes_used(&modest) < 60.0, "{modest}");
    assert!(
        ["the last 2 \"train\" jobs", "--mem=200M", "--time=00:05:00", "-c 1"].iter().all(|it| modest.contains(it)),
        "{modest}"
    );
    let copy = site.sh("seff 3");
    assert!(megabytes_used(&copy) < 60.0 && copy.contains("one \"copy\" job:\n  --mem=100M"), "{copy}");
}

#[test]
fn seff_knows_tasks_whether_they_have_run_or_not_and_names_what_it_cannot_find() {
    let site = Site::new();
    let _up = site.start();
    site.sh("sbatch -W -a 1-2 --wrap 'exit $SLURM_ARRAY_TASK_ID' || true");
    let tasks = site.sh("seff '1_[1-2]' | grep -E '^(Array|State)'");
    assert_eq!(
        tasks,
        "Array Job ID: 1_1\nState: FAILED (exit code 1)\nArray Job ID: 1_2\nState: FAILED (exit code 2)\n"
    );
    let held = site.sh("seff $(sbatch --parsable -H -a 1-9 --wrap true)_4");
    assert!(held.contains("State: PENDING\n") && !held.contains("Utilized"), "{held}");
    for (words, complaint) in [("99", "no job 99"), ("1_7", "no job 1_7"), ("x", "not a job"), ("", "name a job")] {
        let refused = outcome(&mut site.shell(&format!("seff {words}")));
        assert!(refused.status == Some(1) && refused.out.is_empty() && refused.err.contains(complaint), "{refused:?}");
    }
}
