//! The direct way from a job's owner to its nodes.
//!
//! ```text
//! srun: Attachments --gRPC, ticket--> daemon: NodeService --unix socket--> keeper: StepDoor
//!            '------------------------ one Exchange, end to end -----------------------'
//! ```
//! The daemon in the middle keeps nothing, so it may be killed at any moment.

mod attachments;
mod door;
mod exchange;
mod node_link;
mod service;

pub use attachments::{Attachments, StepEvent};
pub use door::StepDoor;
pub use node_link::NodeLink;
pub use service::{NodeService, serve_steps_local, serve_steps_tls};

const TICKET: &str = "ticket-bin";
/// The most bytes that are passed on in one piece.
const CHUNK_BYTES: usize = 128 << 10;
/// How much input a keeper holds for tasks that are not reading. It is counted apart from the exchange's
/// own window, so that a signal never waits behind it.
const INPUT_WINDOW: usize = 512 << 10;
