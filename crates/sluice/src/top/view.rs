//! What is shown and what is selected.

use itertools::Itertools;
use sluice_model::{Explanation, JobId, JobState, ListedJob, NodeUse, Overview, OverviewScope, Seconds};
use std::ops::Range;
use std::time::Instant;

use super::explainer::Subject;
use super::groups::{self, Sorting};
use super::poller::Wish;

pub enum News {
    Overview(OverviewScope, Overview),
    Explained(JobId, Result<Vec<Explanation>, String>),
    Trouble(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum List {
    #[default]
    Queue,
    Nodes,
}

/// What fills the screen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Everything,
    List,
    Detail,
    Help,
}

/// A place in a list, and the part of the list that is on the screen.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    pub at: usize,
    top: usize,
    /// As last drawn.
    pub height: usize,
}

impl Cursor {
    pub fn step(&mut self, by: isize, length: usize) {
        self.at = self.at.saturating_add_signed(by).min(length.saturating_sub(1));
    }

    /// Scrolls as little as keeps the cursor in sight.
    pub fn window(&mut self, height: usize, length: usize) -> Range<usize> {
        self.height = height;
        self.top = self.top.max((self.at + 1).saturating_sub(height)).min(self.at).min(length.saturating_sub(height));
        self.top..length.min(self.top + height)
    }
}

pub struct View {
    pub system: &'static str,
    pub overview: Overview,
    /// That of `overview`.
    pub shown_scope: OverviewScope,
    pub scope: OverviewScope,
    /// Why the last look failed.
    pub trouble: Option<String>,
    explained: Option<(JobId, Result<Vec<Explanation>, String>)>,

    pub search: String,
    pub is_typing: bool,
    pub sorting: Sorting,
    /// Positions in `overview`, after the search and the sorting.
    pub job_rows: Vec<usize>,
    pub node_rows: Vec<Vec<usize>>,

    pub mode: Mode,
    pub focus: List,
    pub job_cursor: Cursor,
    pub node_cursor: Cursor,
    /// The first line of the detail or the help, and how many were drawn.
    pub scroll: usize,
    pub page: usize,
    /// How far the timeline reaches, if the user has said.
    pub horizon: Option<Seconds>,
    pub last_key: Instant,
    pub hurried: Option<Instant>,
}

impl View {
    /// Selects the user's first job, which is one that waits if they have any.
    pub fn new(system: &'static str, overview: Overview, scope: OverviewScope) -> View {
        let mut view = View {
            system,
            overview,
            shown_scope: scope.clone(),
            scope,
            trouble: None,
            explained: None,
            search: String::new(),
            is_typing: false,
            sorting: Sorting::default(),
            job_rows: Vec::new(),
            node_rows: Vec::new(),
            mode: Mode::default(),
            focus: List::default(),
            job_cursor: Cursor::default(),
            node_cursor: Cursor::default(),
            scroll: 0,
            page: 0,
            horizon: None,
            last_key: Instant::now(),
            hurried: None,
        };
        view.rearrange(|_| {});
        view.job_cursor.at = view.overview.jobs.iter().position(|job| job.mine).unwrap_or(0);
        view.find_nodes_of_job();
        view
    }

    pub fn job(&self) -> Option<&ListedJob> {
        self.job_rows.get(self.job_cursor.at).map(|&at| &self.overview.jobs[at])
    }

    /// The nodes of the selected row.
    pub fn nodes(&self) -> impl Iterator<Item = &NodeUse> {
        self.node_rows.get(self.node_cursor.at).into_iter().flatten().map(|&at| &self.overview.nodes[at])
    }

    /// That of the selected job, once it has come.
    pub fn explanation(&self) -> Option<&Result<Vec<Explanation>, String>> {
        let (id, answer) = self.explained.as_ref()?;
        (self.job()?.id == *id).then_some(answer)
    }

    pub fn subject(&self) -> Option<Subject> {
        self.job().map(|job| Subject { id: job.id, job: job.job.clone(), state: job.state, reason: job.reason.clone() })
    }

    pub fn wish(&self) -> Wish {
        Wish { scope: self.scope.clone(), last_key: self.last_key, hurried: self.hurried }
    }

    pub fn learn(&mut self, news: News) {
        match news {
            News::Overview(scope, overview) => {
                // Narrowing an old reading is no sign that the cluster answers again.
                self.trouble.take_if(|_| overview.now > self.overview.now);
                self.shown_scope = scope;
                self.rearrange(|view| view.overview = overview);
            }
            News::Explained(id, answer) => self.explained = Some((id, answer)),
            News::Trouble(cause) => self.trouble = Some(cause),
        }
    }

    /// Makes a change that moves rows, and keeps the cursors on the same job and node where those remain.
    pub fn rearrange(&mut self, change: impl FnOnce(&mut View)) {
        let (job, node) = (self.job().map(|job| job.id), self.nodes().next().map(|node| node.name.clone()));
        change(self);
        let (Overview { jobs, nodes, .. }, search) = (&self.overview, self.search.trim().to_lowercase());
        self.job_rows = jobs.iter().positions(|job| matches(job, &search)).collect();
        self.node_rows = groups::rows(nodes, &search, self.sorting);
        let job = self.job_rows.iter().position(|&at| Some(jobs[at].id) == job);
        let node = self.node_rows.iter().position(|row| row.iter().any(|&at| Some(&nodes[at].name) == node.as_ref()));
        self.job_cursor.at = job.unwrap_or(self.job_cursor.at.min(self.job_rows.len().saturating_sub(1)));
        self.node_cursor.at = node.unwrap_or(self.node_cursor.at.min(self.node_rows.len().saturating_sub(1)));
    }

    /// Brings the first node that the selected job has, or will have, into sight.
    pub fn find_nodes_of_job(&mut self) {
        let Some(id) = self.job().map(|job| job.id) else { return };
        let has_job = |row: &Vec<usize>| self.overview.nodes[row[0]].spans.iter().any(|span| span.job == Some(id));
        self.node_cursor.at = self.node_rows.iter().position(has_job).unwrap_or(self.node_cursor.at);
    }
}

/// Why it waits, or else its state.
pub fn standing(job: &ListedJob) -> String {
    match job.state {
        JobState::Pending if job.reason != "None" => job.reason.clone(),
        state => state.to_string().to_lowercase(),
    }
}

fn matches(job: &ListedJob, search: &str) -> bool {
    let texts = || [job.job.to_string(), job.name.clone(), job.user.clone(), job.nodes.clone(), standing(job)];
    search.is_empty() || texts().iter().any(|text| text.to_lowercase().contains(search))
}
