//! What passes between the scheduler and the store.

use std::sync::Arc;

use crate::{AccountEdit, Consumption, Job, JobId, NodeRecord, Reservation, Step};

/// One change to the durable state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Write {
    /// Adds or replaces the record of this job and attempt.
    Job(Arc<Job>),
    Node(NodeRecord),
    Reservation(Box<Reservation>),
    DeleteReservation(String),
    Step(Arc<Step>),
    Account(AccountEdit),
    Consumption(Consumption),
}

/// What a controller starts from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SavedState {
    /// The latest attempt of every job that is live or ended a short while ago, by ascending id.
    pub jobs: Vec<Job>,
    /// The highest id that was ever given.
    pub last_job: JobId,
    pub nodes: Vec<NodeRecord>,
    pub reservations: Vec<Reservation>,
    /// The steps that still run.
    pub steps: Vec<Step>,
    /// To be applied to `Book::default()`.
    pub accounts: Vec<AccountEdit>,
    pub consumption: Vec<Consumption>,
}
