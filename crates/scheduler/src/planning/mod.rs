//! Two depths of plan on the same timelines: the binding one that decides starts, and the forecast.

mod forecast;
mod pass;
mod plan;
mod what_if;

pub use forecast::Forecast;
pub(crate) use plan::{Booking, Plan};
