//! The `note:` lines that a person gets, and a script does not.

use std::fs;

use crate::cluster::{Site, eventually, outcome};

fn notes(site: &Site, script: &str) -> Vec<String> {
    let said = outcome(site.shell(script).env("SLUICE_NOTES", "always")).err;
    said.lines().filter_map(|line| line.strip_prefix("note: ")).map(Into::into).collect()
}

#[test]
fn each_slip_gets_one_note_and_a_pipe_gets_none() {
    let site = Site::new();
    let _up = site.start();
    for (body, words) in [
        ("true\n#SBATCH -t 5\n  #SBATCH -c 1", "line 3 is ignored, like 1 other below it"),
        (" #SBATCH -t 5", "line 2 is ignored: a directive has #SBATCH at the very start"),
        ("#sbatch -t 5", "line 2 is ignored: a directive has #SBATCH in capitals"),
        ("#SBATCH -o $SLURM_JOB_ID.log", "$SLURM_JOB_ID is not expanded in a directive; write %j"),
        ("#SBATCH -t 01:00", "the limit is 1 min"),
        ("#SBATCH -e job/%j.err", "/job is not a folder"),
    ] {
        fs::write(site.path("job"), format!("#!/bin/sh\n{body}\ntrue\n")).unwrap();
        for command in ["sbatch -H job", "sluice when job"] {
            let said = notes(&site, command);
            assert!(said.len() == 1 && said[0].contains(words), "{command}, {body}: {said:?}");
        }
        assert_eq!(outcome(&mut site.shell("sbatch -H job")).err, "");
    }
    assert!(notes(&site, "sbatch -H --mem=999T --wrap true")[0].starts_with("this job can never start as it is"));
    assert_eq!(notes(&site, "sbatch -p x --wrap true"), ["x: there is no such partition; the partitions are main"]);
    assert!(notes(&site, "sbatch -d later --wrap true")[0].starts_with("\"later\" cannot be read"));
}

#[test]
fn a_clean_submission_gets_no_note() {
    let site = Site::new();
    let _up = site.start();
    let script = "#!/bin/sh\n#SBATCH -t 1:00:00 -o logs/%x-%j.out # $HOME\n##SBATCH -c 9\n# SBATCH -c 9\n\
                  echo $HOME\ncat <<END\n#SBATCH -t 5\nEND\n";
    fs::write(site.path("job"), script).unwrap();
    let all = "sbatch -W job; sbatch -W -t 10:00 -o /dev/null --wrap true; srun true; salloc true; squeue";
    let said = outcome(site.shell(all).env("SLUICE_NOTES", "always"));
    assert!(said.status == Some(0) && !said.err.contains("note:"), "{said:?}");
}

#[test]
fn a_waiting_srun_tells_each_cause_and_squeue_points_to_why() {
    let site = Site::new();
    let _up = site.start();
    site.sh("sbatch --exclusive -t 30 --wrap 'sleep 600'");
    site.sh("SLUICE_NOTES=always srun -H -t 5 true >said 2>&1 &");
    let said = || fs::read_to_string(site.path("said")).unwrap_or_default();
    eventually(|| said().contains("note: It will not start until you act"));
    assert_eq!(notes(&site, "squeue"), ["to see why your job waits, and until when: sluice why 2"]);
    assert_eq!(notes(&site, "squeue -j 1"), [""; 0]);
    site.sh("scontrol release 2");
    eventually(|| said().contains("note: Not enough") && said().contains("to start by"));
    site.sh("scancel 1");
    eventually(|| site.sh("squeue -h").is_empty());
    assert_eq!(said().matches("It is held").count(), 1, "{}", said());
}

#[test]
fn why_tells_of_a_step_that_waits() {
    let site = Site::new();
    let _up = site.start();
    let steps = "srun sh -c \"touch up; sleep 600\" & until test -e up; do sleep 0.1; done; srun true";
    site.sh(&format!("SLUICE_NOTES=always sbatch -o log --mem=100 --wrap '{steps}'"));
    let words = "own step 1.0 holds all the job's memory (100M on ";
    eventually(|| site.sh("sluice why 1 --json").contains(words));
    eventually(|| fs::read_to_string(site.path("log")).unwrap().contains(words));
    site.sh("scancel 1");
    eventually(|| site.sh("squeue -h").is_empty());
}
