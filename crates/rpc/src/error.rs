//! How a call fails, and how that travels as a gRPC status.

use prost::Message;
use sluice_model::Refusal;
use std::error::Error;
use tonic::{Code, Status};

use crate::schema;
use crate::wire::{Malformed, Wire};

/// A status travels in headers, whose size is limited.
const MAX_DETAIL_BYTES: usize = 16 << 10;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ClientError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// With the cause, in sluice's own words.
    #[error("Unable to contact slurm controller (connect failure)")]
    Unreachable(String),
    #[error("{0}")]
    Failed(String),
}

impl From<Malformed> for ClientError {
    fn from(malformed: Malformed) -> Self {
        ClientError::Failed(malformed.to_string())
    }
}

impl From<Malformed> for Status {
    fn from(malformed: Malformed) -> Self {
        Status::invalid_argument(malformed.to_string())
    }
}

impl From<Status> for ClientError {
    fn from(status: Status) -> Self {
        let status = classify(status);
        match status.code() {
            Code::Unavailable | Code::Aborted => ClientError::Unreachable(status.message().into()),
            Code::FailedPrecondition => {
                let refusal =
                    schema::Refusal::decode(status.details()).ok().and_then(|wire| Wire::from_wire(wire).ok());
                // A newer controller may know a refusal that we do not; its wording is in the message.
                refusal.map_or_else(|| ClientError::Failed(status.message().into()), ClientError::Refused)
            }
            _ => ClientError::Failed(status.message().into()),
        }
    }
}

pub fn refused(mut refusal: Refusal) -> Status {
    refusal.detail.truncate(refusal.detail.floor_char_boundary(MAX_DETAIL_BYTES));
    Status::with_details(Code::FailedPrecondition, refusal.to_string(), refusal.into_wire().encode_to_vec().into())
}

/// Turns the transport's many failures into two: `Unavailable` if the request never left, `Aborted` if
/// it may have been carried out. A status that the other side sent has no source, and stays as it is.
pub fn classify(status: Status) -> Status {
    match status.source() {
        None => status,
        Some(source) if causes(source).any(|cause| cause.is::<tonic::ConnectError>()) => not_connected(source),
        Some(source) => Status::aborted(format!("the connection broke: {}", root_cause(source))),
    }
}

fn not_connected(error: &(dyn Error + 'static)) -> Status {
    Status::unavailable(root_cause(error))
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    causes(error).last().unwrap_or(error).to_string()
}
