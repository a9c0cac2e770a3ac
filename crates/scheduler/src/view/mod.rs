//! Answers to queries. Reasons, priorities and start times are derived here, when they are read.

mod census;
mod cluster;
mod fetch;
mod filter;
mod jobs;
mod overview;
mod privacy;
mod site;
mod stock;

pub(crate) use census::Headcount;
pub(crate) use filter::{Match, passes};
pub use stock::{NodeStock, Stock};
