//! Cuts a long answer into pages, and sends each as soon as it is full.

use sluice_model::{Answer, ArrayPart, ArrayTasks, Job, JobTable, JobView, Refusal, Step};
use std::ops::ControlFlow;
use tokio::sync::mpsc;

use crate::discretion::Discretion;
use crate::turns::Turn;

/// A page of twice as many is past the size at which `malloc` maps fresh memory for each.
const PAGE_ITEMS: usize = 256;
/// A table of so many like jobs takes as long to make as another page.
const TABLE_JOBS: usize = 1024;
/// A page of records also ends here, since one job's arguments can be long.
const PAGE_BYTES: usize = 1 << 20;
/// The part of a record that does not grow.
const RECORD_BYTES: usize = 2048;

pub(crate) type Answers = mpsc::Sender<Result<Answer, Refusal>>;

pub(crate) trait Page: Default {
    type Item;

    /// Says whether it is full.
    fn add(&mut self, item: Self::Item) -> bool;
}

impl<T> Page for Vec<T> {
    type Item = T;

    fn add(&mut self, item: T) -> bool {
        self.push(item);
        self.len() >= PAGE_ITEMS
    }
}

impl Page for JobTable {
    type Item = JobView;

    fn add(&mut self, view: JobView) -> bool {
        self.push(view);
        self.commons.len() >= PAGE_ITEMS || self.jobs() >= TABLE_JOBS
    }
}

pub(crate) struct Pager<'a, 't, P> {
    answers: &'a Answers,
    turn: &'a Turn<'t>,
    wrap: fn(P) -> Answer,
    discretion: Discretion,
    /// Absent until it has an item.
    page: Option<P>,
    bytes: usize,
}

impl<'a, 't, P: Page> Pager<'a, 't, P> {
    pub fn new(answers: &'a Answers, turn: &'a Turn<'t>, discretion: Discretion, wrap: fn(P) -> Answer) -> Self {
        Pager { answers, turn, wrap, discretion, page: None, bytes: 0 }
    }

    /// Breaks once the caller has hung up.
    pub fn push(&mut self, item: P::Item, bytes: usize) -> ControlFlow<()> {
        if self.add(item, bytes) { self.flush() } else { ControlFlow::Continue(()) }
    }

    /// Says whether the page is full.
    pub fn add(&mut self, item: P::Item, bytes: usize) -> bool {
        self.bytes += bytes;
        self.page.get_or_insert_default().add(item) || self.bytes >= PAGE_BYTES
    }

    pub fn flush(&mut self) -> ControlFlow<()> {
        self.bytes = 0;
        let Some(page) = self.page.take() else { return ControlFlow::Continue(()) };
        let answer = self.discretion.answer((self.wrap)(page));
        match self.turn.pass(|| self.answers.blocking_send(Ok(answer)).is_ok()) {
            true => ControlFlow::Continue(()),
            false => ControlFlow::Break(()),
        }
    }

    pub fn last_page(self) -> Answer {
        self.discretion.answer((self.wrap)(self.page.unwrap_or_default()))
    }
}

/// Roughly, from the parts that can be large.
pub(crate) fn record_size(job: &Job) -> usize {
    let cpus = job.allocation.as_ref().map_or(0, |given| given.tres.cpus as usize + 32 * given.nodes.len());
    RECORD_BYTES
        + job.request.bytes()
        + 32 * (job.owner.groups.len() + job.dependency.conditions.len())
        + 2 * cpus
        + array_size(job.array.as_ref())
}

pub(crate) fn view_size(view: &JobView) -> usize {
    let record = view.record.as_deref().map_or(0, record_size);
    record + view.name.len() + view.node_list.len() + view.planned_nodes.len() + array_size(view.array.as_ref())
}

pub(crate) fn step_size(step: &Step) -> usize {
    let texts = step.name.len() + step.submit_host.len() + step.submit_line.len();
    texts + 128 * step.nodes.len() + 4 * (step.tasks() + step.tres.cpus) as usize
}

fn array_size(array: Option<&ArrayPart>) -> usize {
    match array.map(|array| &array.tasks) {
        Some(ArrayTasks::Folded(tasks)) => 16 * tasks.ranges().len(),
        _ => 0,
    }
}
