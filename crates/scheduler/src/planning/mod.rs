//! Two depths of plan on the same timelines: the binding one that decides starts, and the forecast.

mod expectation;
mod forecast;
mod forecaster;
mod frontier;
mod lengths;
mod pass;
mod plan;
mod rehearsal;
mod sieve;
mod what_if;

pub use forecast::Forecast;
pub(crate) use lengths::Lengths;
pub(crate) use plan::{Booking, Plan};
pub(crate) use sieve::Want;
