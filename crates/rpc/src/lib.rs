//! How sluice's processes talk to each other, and how they know who is talking.
//!
//! Commands use [`Client`]. The controller implements [`Service`]. A node's daemon holds a
//! [`ControllerLink`]. All three deal in the model's types: protobuf stays inside this crate.
//!
//! `srun`, `sbcast` and `sstat` also talk to a job's nodes directly: see [`NodeService`].

mod allowance;
mod caller;
mod client;
mod codec;
mod direct;
mod discovery;
mod error;
mod familiar;
mod forward;
mod guarded;
mod identity;
mod key;
mod link;
pub mod relay;
mod server;
mod socket;
mod steps;
mod strangers;
#[cfg(test)]
mod tests;
mod tls;
mod transport;
mod version;
mod wire;

pub use client::{Client, Pong};
pub use discovery::{CONTROLLER_SOCKET, NODE_SOCKET, SOCKET_VARIABLE, UpFolder, steps_socket_beside};
pub use error::ClientError;
pub use forward::serve_forwarding;
pub use identity::identity_of;
pub use key::{ClusterKey, KeyError};
pub use link::ControllerLink;
pub use server::{Service, serve_local, serve_tls};
pub use socket::LocalSocket;
pub use steps::{Attachments, NodeLink, NodeService, StepDoor, StepEvent, serve_steps_local, serve_steps_tls};

#[allow(clippy::large_enum_variant, clippy::enum_variant_names, reason = "generated")]
mod schema {
    tonic::include_proto!("sluice");
}
