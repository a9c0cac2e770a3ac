//! The values that sluice works with, and how each is written and worded.
//!
//! Types that travel between processes are exported here at the root, under the names that the
//! protobuf schema gives them. Those that derive `Serialize` are also stored.

mod account;
mod allocation;
mod allowance;
mod array;
mod blocker;
mod change;
pub mod config;
mod counted;
mod dependency;
mod explanation;
mod footprint;
mod habit;
mod history;
mod hook;
mod id;
mod job;
mod job_table;
mod link;
mod mail;
mod mpi;
mod node;
mod overview;
mod priority;
mod query;
mod reason;
mod record;
mod refusal;
mod request;
mod reservation;
mod resources;
mod session;
mod sharing;
mod sockets;
mod step;
pub mod text;
mod texts;
mod unit;
pub mod variables;
mod view;

pub use account::*;
pub use allocation::*;
pub use allowance::*;
pub use array::*;
pub use blocker::*;
pub use change::*;
pub use config::{
    GresFlag, NodeConfig, NodeGres, OverSubscribe, PartitionConfig, PartitionState, PreemptMode, StartState,
};
pub use counted::*;
pub use dependency::*;
pub use explanation::*;
pub use footprint::*;
pub use habit::*;
pub use history::*;
pub use hook::*;
pub use id::*;
pub use job::*;
pub use job_table::*;
pub use link::*;
pub use mail::*;
pub use mpi::*;
pub use node::*;
pub use overview::*;
pub use priority::*;
pub use query::*;
pub use reason::*;
pub use record::*;
pub use refusal::*;
pub use request::*;
pub use reservation::*;
pub use resources::*;
pub use session::*;
pub use sockets::*;
pub use step::*;
pub use texts::defuse;
pub use unit::*;
pub use view::*;
