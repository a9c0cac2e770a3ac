use sluice_model::{ArrayExtent, ArrayPart, ArrayTasks, JobId, JobState, Reason, Timestamp};

use super::*;
use crate::listing::{Format, faulty_fields};

fn job(id: u32, state: JobState, start: Option<i64>) -> JobView {
    JobView { id: JobId(id), state, start: start.map(Timestamp), partition: "main".into(), ..JobView::default() }
}

fn array(id: u32, tasks: &str) -> JobView {
    let tasks = ArrayTasks::Folded(tasks.parse().unwrap());
    let array = ArrayPart { id: JobId(id), tasks, throttle: Some(2), extent: ArrayExtent::default() };
    JobView { array: Some(array), ..job(id, JobState::Pending, None) }
}

fn listed(mut jobs: Vec<JobView>, settings: &Settings, format: &str) -> String {
    let console = &mut Console::new("squeue");
    let (selection, context) = (Selection::read(console, settings).unwrap(), Context::new(settings));
    jobs.retain_mut(|job| selection.narrow(job));
    let layout = Format::letters(format).layout::<Jobs>(|complaint| panic!("{complaint:?}")).unwrap();
    let (rows, keys) = (Jobs::rows(&jobs, &selection, &context), sort_keys::<Jobs>(console, settings.sort()).unwrap());
    let mut out = Vec::new();
    write_rows(&mut out, &layout, &keys, &rows, settings).unwrap();
    String::from_utf8(out).unwrap().trim_end().replace('\n', " ")
}

#[test]
fn the_tables_name_nothing_twice() {
    assert_eq!(options::TABLE.faulty_names(), [""; 0]);
    assert_eq!([faulty_fields::<Jobs>(), faulty_fields::<Steps>()].concat(), [""; 0]);
}

#[test]
fn ties_go_to_the_latest_start_and_then_to_the_newest_job() {
    use JobState::{Pending, Running};
    let starts = [(Running, Some(5)), (Running, Some(5)), (Running, Some(6)), (Pending, None), (Pending, Some(9))];
    let jobs = (1..).zip(starts.into_iter().chain([(Pending, None)])).map(|(id, (state, at))| job(id, state, at));
    assert_eq!(listed(jobs.clone().collect(), &Settings::default(), "%i"), "5 6 4 3 1 2");
    assert_eq!(listed(jobs.collect(), &Settings { start: true, ..Settings::default() }, "%i"), "5 4 6");
}

#[test]
fn an_array_is_folded_spread_out_or_shown_as_it_was_named() {
    let named = |jobs: &str| Settings { jobs: Some(jobs.into()), ..Settings::default() };
    assert_eq!(listed(vec![array(7, "1-3")], &named("7,7_1"), "%i:%K"), "7_[1-3%2]:1-3%2");
    assert_eq!(listed(vec![array(7, "1-3")], &Settings { per_task: true, ..named("7") }, "%i"), "7_1 7_2 7_3");
    assert_eq!(listed(vec![array(7, "1,3")], &named("7_1,7_3"), "%i"), "7_[1,3]");
    assert_eq!(listed(vec![array(7, "3")], &named("7_3"), "%i"), "7_3");
}

#[test]
fn unavailable_nodes_are_part_of_the_reason_and_not_of_the_node_list() {
    let waiting =
        JobView { reason: Reason::ReqNodeNotAvail, node_list: "n2".into(), ..job(1, JobState::Pending, None) };
    assert_eq!(listed(vec![waiting], &Settings::default(), "%N|%R"), "|(ReqNodeNotAvail, UnavailableNodes:n2)");
}
