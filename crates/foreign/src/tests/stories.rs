//! One rule of the reading each.

use sluice_model::{CauseKind, JobId, JobState, Outlook, Reason, Start, Timestamp};

use super::{BOB, Lab, NOW};

fn commands(lab: &Lab, id: u32) -> Vec<String> {
    lab.why(id).remedies.into_iter().filter(|remedy| remedy.start == Start::Now).map(|remedy| remedy.command).collect()
}

#[test]
fn fewer_cpus_take_three_keys() {
    let lab = Lab::new().node("n1", 5, [0, 0]).running(1, 5, "n1", &[]).job(2, 4, &[]);
    assert_eq!(lab.why(2).planned, Some(Timestamp(NOW + 3600)));
    assert_eq!(commands(&lab, 2), ["scontrol update JobId=2 CPUsPerTask=3 NumCPUs=3 MinCPUsNode=3"]);
}

#[test]
fn another_type_of_gpu_is_offered_only_where_slurm_can_change_it() {
    let lab = Lab::new().node("n1", 1, [2, 0]).running(1, 1, "n1", &[("tres-per-node", "gres:gpu:big:2")]);
    let lab = lab.job(2, 1, &[("tres-per-job", "gres/gpu:big:1")]);
    assert_eq!(commands(&lab, 2), ["scontrol update JobId=2 TresPerJob=gres:gpu:small:1"]);
    assert!(commands(&lab.setting("SLURM_VERSION = 22.05.8"), 2).is_empty());
}

#[test]
fn slurms_priorities_order_the_queue() {
    let lab = Lab::new().node("n1", 8, [0, 0]).running(1, 8, "n1", &[]).job(2, 8, &[("Reason", "Priority")]);
    let answer = lab.job(3, 8, &[BOB[0], BOB[1], ("PriorityLong", "900")]).why(2);
    assert_eq!((answer.causes[0].kind, &answer.causes[0].jobs), (CauseKind::Priority, &vec![JobId(3).into()]));
    assert!(answer.causes[0].text.contains("priority 900 against 1"), "{answer:?}");
    assert_eq!(answer.planned, Some(Timestamp(NOW + 7200)));
}

#[test]
fn whole_nodes_are_kept_for_a_job_that_waits() {
    let gpus = ("tres-per-node", "gres/gpu:big:2");
    let lab = Lab::new().node("n1", 1, [2, 0]).running(1, 1, "n1", &[gpus]).job(2, 1, &[BOB[0], BOB[1], gpus]);
    let lab = lab.job(3, 1, &[("TimeLimit", "2:00:00"), ("Reason", "Priority")]);
    assert_eq!(lab.why(3).planned, Some(Timestamp(NOW + 3600)));
    assert_eq!(commands(&lab, 3), ["scontrol update JobId=3 TimeLimit=00:55:00"]);
}

#[test]
fn nothing_starts_by_being_read_and_slurms_reason_stands() {
    let lab = Lab::new().node("n1", 0, [0, 0]).job(1, 8, &[BOB[0], BOB[1], ("Reason", "ReasonOfTheFuture")]);
    let lab = lab.job(2, 8, &[("Reason", "None")]);
    assert_eq!(lab.read().scheduler().job(JobId(2)).unwrap().state, JobState::Pending);
    let (kept, due) = (lab.why(1), lab.why(2));
    assert!(kept.causes[0].text.contains("ReasonOfTheFuture") && kept.remedies.is_empty(), "{kept:?}");
    assert_eq!((due.causes.len(), due.remedies.len(), due.planned), (0, 0, Some(Timestamp(NOW))));
}

#[test]
fn slurms_reason_and_start_are_shown_where_they_differ() {
    let with = |cells| Lab::new().node("n1", 8, [0, 0]).running(1, 8, "n1", &[]).job(2, 8, cells).why(2).notes;
    assert_eq!(with(&[("StartTime", "1800003630")]), [""; 0]);
    let notes = with(&[("StartTime", "1800009000"), ("Reason", "Priority")]);
    assert!(notes[0].contains("\"Priority\"") && notes[1].starts_with("Slurm expects it to start"), "{notes:?}");
}

#[test]
fn hidden_jobs_hold_hardware_and_fill_limits() {
    let mut lab = Lab::new().setting("PrivateData = jobs").node("n1", 6, [0, 0]).job(2, 4, &[]);
    lab.site.usage = lab.site.usage.replace("cpu=20(0)", "cpu=20(18)");
    let causes = lab.why(2).causes;
    let figures: Vec<_> = causes.iter().map(|cause| (cause.reason, cause.used, cause.jobs.len())).collect();
    assert_eq!(figures, [(Reason::AssocGrpCpuLimit, Some(18), 0), (Reason::Resources, Some(6), 0)]);
    assert_eq!(lab.read().jobs(Default::default(), false).unwrap().len(), 1);
}

#[test]
fn a_limit_is_laid_to_the_level_that_sets_it() {
    let answer = Lab::new().node("n1", 0, [0, 0]).job(1, 2, &[("TimeLimit", "4-00:00:00")]).why(1);
    assert_eq!((answer.outlook, answer.causes.len(), answer.causes[0].limit), (Outlook::Never, 1, Some(3 * 86_400)));
    assert!(!answer.causes[0].text.contains("alice"), "{answer:?}");
}

#[test]
fn a_wide_job_gets_what_the_nodes_have_left() {
    let wide = ("tres-alloc", "cpu=9,mem=900M,node=2,gres/gpu=3");
    let lab = Lab::new().node("n1", 8, [1, 0]).node("n2", 3, [1, 2]).running(1, 9, "n[1-2]", &[wide]);
    let snapshot = lab.running(2, 2, "n2", &[("tres-per-node", "gres/gpu:big:1")]).read();
    let shares = &snapshot.scheduler().job(JobId(1)).unwrap().allocation.as_ref().unwrap().nodes;
    let held =
        shares.iter().map(|share| (share.cpus, share.memory.0, share.gres[0].kind.as_deref(), share.gres[0].count));
    assert_eq!(held.collect::<Vec<_>>(), [(8, 800, Some("big"), 1), (1, 100, Some("small"), 2)]);
}

#[test]
fn a_script_that_never_ran_is_laid_to_its_output_file() {
    for exit in ["0:53", "4021"] {
        let end = [("State", "FAILED"), ("EndTime", "1800000000"), ("exit_code", exit), ("STDOUT", "/locked/out-%j")];
        let mut lab = Lab::new().node("n1", 0, [0, 0]).running(1, 1, "n1", &end);
        lab.extras.log_faults.insert(JobId(1), "its folder does not exist".into());
        let cause = lab.why(1).causes.swap_remove(0);
        assert_eq!(cause.kind, CauseKind::LaunchFailure);
        assert!(cause.text.ends_with("is /locked/out-1, and its folder does not exist."), "{cause:?}");
    }
}

#[test]
fn a_record_that_accounting_has_only_half_written_still_tells_the_end() {
    let mut lab = Lab::new().node("n1", 0, [0, 0]);
    let known =
        "JobIDRaw=1 UID=2001 State=FAILED ExitCode=3:0 Submit=1800000000 Start=1800000000 End=1800000000 NodeList=n1";
    let (known, settings) = (crate::record::Record::of_words(known), crate::settings::Settings::new(super::SETTINGS));
    let cells = crate::history::columns(&settings).into_iter().map(|column| known.text(column));
    lab.extras.runs = Some(cells.map(|cell| [cell, &lab.moment.separator.0].concat()).collect());
    assert!(lab.why(1).summary.contains("failed with status 3"), "{:?}", lab.why(1));
}

#[test]
fn tasks_spread_only_if_no_number_of_nodes_was_given() {
    let cases = [
        ("sbatch -n6 --wrap sleep 9", None, true),
        ("sbatch job.sh", Some("#SBATCH -n 6 --nodelist=n[1-2]"), true),
        ("sbatch job.sh", Some("#SBATCH --nodes 1"), false),
        ("sbatch job.sh", Some("#PBS -l nodes=1:ppn=6"), false),
        ("sbatch -QN1 job.sh", Some(""), false),
        ("sbatch deleted.sh", None, false),
        ("", Some(""), false),
    ];
    for (line, directives, is_open) in cases {
        assert_eq!(crate::request::names_no_nodes(line, directives), is_open, "{line} {directives:?}");
    }
    let busy = Lab::new().node("n1", 8, [0, 0]).node("n2", 4, [0, 0]).running(1, 8, "n1", &[]).running(2, 4, "n2", &[]);
    let tasks = [("NumTasks", "10"), ("cpus-per-task", "1")];
    let mut lab = busy.clone().job(3, 10, &tasks);
    lab.extras.details.insert(JobId(3), "JobId=3 JobName=wrap\n   NumNodes=1-1".into());
    assert_eq!(lab.why(3).outlook, Outlook::Never);
    lab.extras.any_nodes.insert(JobId(3));
    assert_eq!(lab.why(3).outlook, Outlook::WillStart);
    assert_eq!(busy.job(3, 10, &[tasks[0], tasks[1], ("SchedNodes", "n[1-2]")]).why(3).outlook, Outlook::WillStart);
}

#[test]
fn no_start_is_promised_to_a_part_of_a_heterogeneous_job() {
    let part = [("HetJobID", "2")];
    let lab = Lab::new().node("n1", 5, [0, 0]).running(1, 5, "n1", &[]).job(2, 4, &part).job(3, 8, &part);
    assert!(commands(&lab, 2).is_empty());
    assert!(lab.why(2).notes.iter().any(|note| note.ends_with("sluice why 2 3")));
}
