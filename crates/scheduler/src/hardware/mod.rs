//! Nodes as the scheduler counts them: what each has, and what is in use over time.

mod layout;
mod load;
mod node;
mod pools;
mod room;
mod spare;
mod timeline;
mod timelines;

pub(crate) use layout::{Layout, NodeId, NodeSet, PartitionId, Shape};
pub(crate) use load::{Load, Tenancy};
pub(crate) use node::{Link, Node, Tenant};
pub(crate) use pools::{Pools, WHOLE_GPU};
pub(crate) use room::Room;
pub(crate) use spare::Spare;
pub(crate) use timeline::Timeline;
pub(crate) use timelines::{Hopes, Timelines};
