//! Where a demand fits: on one node, on several, and when.

mod claim;
mod grant;
mod gres;
mod offer;
mod rations;
mod search;
mod select;
mod sockets;
mod stranding;

pub(crate) use claim::{Claim, Lack, Site};
pub(crate) use grant::{allocate, level, load_of, totals};
pub(crate) use offer::largest;
pub(crate) use search::Search;
pub(crate) use select::{Placement, select, select_idle};
