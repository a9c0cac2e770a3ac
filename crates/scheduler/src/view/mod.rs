//! Answers to queries. Reasons, priorities and start times are derived here, when they are read.

mod cluster;
mod filter;
mod jobs;
mod privacy;
mod site;

pub(crate) use filter::{Match, passes};
