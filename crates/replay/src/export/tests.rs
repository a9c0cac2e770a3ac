use proptest::prelude::*;
use sluice_model::{Gres, Memory, Mib, NodeRange};

use super::*;

/// The same jobs, as Slurm 24.11.5 printed them in several ways.
const PARSABLE: &str = include_str!("../../fixtures/parsable.txt");
const COLUMNS: &str = include_str!("../../fixtures/columns.txt");
const OTHER_FIELDS: &str = include_str!("../../fixtures/other-fields.txt");
const CUT_OFF: &str = include_str!("../../fixtures/cut-off.txt");

const HEAD: &str = "JobID|Submit|Start|End|ReqTRES\n";
const TIMES: &str = "2026-01-05T10:00:00|2026-01-05T10:01:00|2026-01-05T11:00:00";

fn arrivals(text: &str) -> Vec<Arrival> {
    read(text).unwrap().demand.arrivals
}

fn fault(text: &str) -> String {
    read(text).err().unwrap().to_string()
}

fn gpus(kind: Option<&str>, count: u64) -> Gres {
    Gres { name: "gpu".into(), kind: kind.map(Into::into), count }
}

#[test]
fn an_export_by_slurm_gives_its_jobs_without_their_steps() {
    let Export { demand, left_out } = read(PARSABLE).unwrap();
    assert_eq!((demand.arrivals.len(), left_out, demand.period.end.since(demand.period.start)), (13, 1, Seconds(25)));
    let resources = ResourceRequest {
        nodes: Some(NodeRange { min: 2, max: 2 }),
        tasks: Some(2),
        cpus_per_task: Some(16),
        memory: Some(Memory::PerNode(Mib(102_400))),
        gres_per_node: vec![gpus(Some("h200"), 4)],
        ..ResourceRequest::default()
    };
    let large = Arrival {
        at: demand.period.start,
        user: "bob".into(),
        account: Some("language".into()),
        qos: Some("normal".into()),
        partitions: vec!["batch".into()],
        name: "train, large".into(),
        resources: resources.into(),
        time_limit: Some(TimeLimit::Minutes(10)),
        follows: false,
        tasks: vec![Fate { needs: Seconds(8), succeeds: true }],
        recorded_wait: Some(Seconds(14)),
    };
    assert_eq!(demand.arrivals[1], large);
    let after = demand.arrivals.iter().find(|arrival| arrival.name == "after").unwrap();
    assert_eq!((after.at.since(large.at), after.recorded_wait), (Seconds(14), Some(Seconds(0))));
}

#[test]
fn other_fields_give_the_same_lengths_and_limits() {
    let sorted = |text| arrivals(text).iter().map(|it| (it.time_limit, it.tasks[0].needs.0)).sorted().collect_vec();
    let (usual, other) = (sorted(PARSABLE), sorted(OTHER_FIELDS));
    assert_eq!(usual[..12], other[..12]);
    assert_eq!(other[12], (Some(TimeLimit::Minutes(1440)), 7), "the job that still ran");
}

#[test]
fn a_file_as_people_save_it_reads_as_the_clean_one() {
    let spreadsheet = |delimiter: &str| {
        let quote = |cell: &str| if cell.contains(',') { format!("\"{cell}\"") } else { cell.replace("1.0", "1") };
        PARSABLE.lines().map(|line| line.split('|').map(quote).join(delimiter)).join("\r\n").replace("29T", "29 ")
    };
    let (heading, rows) = PARSABLE.split_once('\n').unwrap();
    for text in [
        COLUMNS.into(),
        COLUMNS.lines().map(str::trim_end).join("\n"),
        PARSABLE.replace('\n', "|\n"),
        PARSABLE.replace('\n', "\r"),
        format!("\u{feff}$ sacct -P -o JobID,User\n\n{}\n\n{}", heading.to_uppercase(), rows.replace('|', " | ")),
        PARSABLE.repeat(2),
        spreadsheet(","),
        spreadsheet(";") + "\r\n;;;;\r\n",
        spreadsheet("\t"),
    ] {
        assert_eq!(arrivals(&text), arrivals(PARSABLE), "{text}");
    }
}

#[test]
fn a_name_may_hold_the_delimiter_or_a_quote() {
    assert_eq!(arrivals(&PARSABLE.replace("|train|", "|\"a|b|c|"))[0].name, "\"a|b|c");
}

#[test]
fn totals_that_do_not_divide_stay_totals() {
    let job = &arrivals(&format!("{HEAD}1|{TIMES}|cpu=5,mem=10G,node=2,gres/gpu=5,gres/gpu:a=2,gres/gpumem=1G"))[0];
    let ResourceRequest { tasks, memory, gres_per_job, gres_per_node, .. } = &*job.resources;
    assert_eq!((*tasks, *memory), (Some(5), Some(Memory::PerCpu(Mib(2048)))));
    assert_eq!((&gres_per_job[..], &gres_per_node[..]), (&[gpus(None, 3)][..], &[gpus(Some("a"), 1)][..]));
}

#[test]
fn memory_of_older_releases_says_what_it_is_for() {
    let text =
        format!("JobID|Submit|Start|End|NCPUS|NNodes|ReqMem\n1|{TIMES}|8|2|1Gc\n2|{TIMES}|8|2|4Gn\n3|{TIMES}|8|2|8G");
    let memory = arrivals(&text).iter().map(|job| job.resources.memory).collect_vec();
    assert_eq!(memory, [Some(Memory::PerNode(Mib(4096))); 3]);
}

#[test]
fn a_fault_is_named_with_its_line() {
    for (text, expected) in [
        (CUT_OFF.into(), "line 3: ReqTRES is cut off at \"billing=8+\"; with -P"),
        ("1|2|3".into(), "no line is a heading with JobID"),
        ("\nJobID|Start|End".into(), "line 2: there is no column Submit"),
        (HEAD.into(), "it has no job that has started"),
        (format!("{HEAD}1|01/02/2026 10:00|||cpu=1"), "line 2: Submit is \"01/02/2026 10:00\": expected a time"),
        (format!("{HEAD}1|{TIMES}|cpu=x"), "line 2: ReqTRES is \"cpu=x\": expected a whole number"),
        (format!("{HEAD}1|{TIMES}"), "line 2: it has 4 values under 5 headings"),
        (format!("{HEAD}1|{TIMES}|cpu=1,node=1").replace('|', ","), "line 2: it has 6 values under 5 headings"),
        (format!("{HEAD}1|{TIMES}|cpu=1").replace("2026-01-05T11", "2126-01-05T11"), "its jobs reach from"),
        ("J\0o\0b\0".into(), "it has NUL bytes"),
    ] {
        assert!(fault(&text).starts_with(expected), "{}", fault(&text));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
    #[test]
    fn a_damaged_file_is_refused_or_gives_no_more_jobs(
        clean in prop::sample::select(&[PARSABLE, COLUMNS, OTHER_FIELDS][..]),
        place in any::<prop::sample::Index>(),
        damage in "[|,;\"=:+.\r\n 09Ké-]{0,3}",
    ) {
        let at = place.index(clean.len());
        if let Ok(Export { demand, .. }) = read(&format!("{}{damage}{}", &clean[..at], &clean[at + 1..])) {
            prop_assert!(demand.arrivals.len() <= 14);
            prop_assert!(demand.arrivals.iter().all(|arrival| arrival.at >= demand.period.start));
        }
    }
}
