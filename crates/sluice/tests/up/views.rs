//! Listings, `sluice status` and `sluice top` on this machine's own cluster.

use sluice_model::{Answer, JobFilter, Query};

use crate::cluster::{Site, eventually, outcome};

#[test]
fn status_and_top_show_the_queue() {
    let site = Site::new();
    let _up = site.start();
    site.sh("sbatch -J first -t 60 --exclusive --wrap 'sleep 100'; sbatch -J second --hold --array=1-3 --wrap true");

    let status = "XDG_CONFIG_HOME=$PWD sluice status";
    let table = site.sh(status);
    let row: Vec<_> = table.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!(row[..8], ["local", "sluice", "1", "3", "0", "0", "of", "1"], "{table}");
    assert_eq!(site.sh(&format!("{status} --ids pending")).trim(), "2_1\n2_2\n2_3");

    let picture = site.sh("sluice top");
    for part in ["1 running, 3 waiting", ">2_[1-3] ", "JobHeldUser", "scontrol release"] {
        assert!(picture.contains(part), "{part} is not on\n{picture}");
    }
    let refused = outcome(&mut site.shell("sluice top -p absent"));
    assert_eq!((refused.status, refused.err.trim()), (Some(1), "sluice: error: there is no partition absent"));
    site.sh("scancel 1");
    eventually(|| site.sh("squeue -h -j 1").is_empty());
}

#[test]
fn a_queue_of_several_pages_is_the_same_for_a_command_that_reads_no_tables() {
    let site = Site::new();
    let _up = site.start();
    site.sh("seq 1100 | xargs -P4 -I@ sbatch -Q --hold -J job@ -t @ --wrap true");
    for (with_records, table_pages) in [(false, 2), (true, 5)] {
        let query = |reads_tables| Query::Jobs { filter: JobFilter::default(), with_records, reads_tables };
        let plain = site.client().answers(query(false)).unwrap().into_iter().flat_map(|page| match page {
            Answer::Jobs { jobs } => jobs,
            other => panic!("an earlier release cannot read {other:?}"),
        });
        let listed = site.client().jobs(JobFilter::default(), with_records).unwrap();
        assert!(listed.iter().map(|job| job.id.0).eq(1..=1100) && plain.eq(listed));
        assert_eq!(site.client().answers(query(true)).unwrap().len(), table_pages);
    }
}
