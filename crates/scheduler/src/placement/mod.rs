//! Where a demand fits: on one node, on several, and when.

mod claim;
mod grant;
mod search;
mod select;

pub(crate) use claim::{Claim, Lack, Site};
pub(crate) use grant::{allocate, level, load_of};
pub(crate) use search::{Closure, Search};
pub(crate) use select::{Placement, largest, select};
