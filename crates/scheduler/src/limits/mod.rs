//! The limits of associations and QOS, and licences: which bind a job, how full each is, and what fits within them.

mod accrual;
mod budget;
mod check;
mod ledger;
mod levels;
mod narrowing;
mod quota;
mod terms;

pub(crate) use check::{Against, Excess, Size};
pub(crate) use ledger::Ledger;
pub(crate) use narrowing::Fit;
pub(crate) use quota::Quotas;
pub use terms::Pool;
pub(crate) use terms::{Cap, Meter, Terms};
