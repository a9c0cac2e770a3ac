//! A command's call to the daemon on its own host: the messages of `service.proto`, without HTTP/2.
//!
//! A command lives for one call, and setting up a runtime and an HTTP/2 connection cost it more than all else.
//! So it sends one frame and reads frames until the last. A frame is a tag, a length of four bytes with the lowest
//! first, and a message. The same socket serves gRPC, whose first byte is no tag.

mod calling;
mod serving;

pub use calling::Call;
pub use serving::{is_direct, serve, turn_away};

use prost::Message;
use tonic::{Code, Status};

use crate::transport::MAX_MESSAGE_BYTES;

const HEADER_BYTES: usize = 5;

/// Never change a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
pub enum Tag {
    Submit = 1,
    Change = 2,
    Query = 3,
    Reply = 4,
    /// After the last answer to a query.
    End = 5,
    Failure = 6,
}

#[derive(Message)]
struct Failure {
    #[prost(int32, tag = "1")]
    code: i32,
    #[prost(string, tag = "2")]
    message: String,
    #[prost(bytes, tag = "3")]
    details: Vec<u8>,
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        Failure { code: status.code().into(), message: status.message().into(), details: status.details().into() }
    }
}

impl From<Failure> for Status {
    fn from(Failure { code, message, details }: Failure) -> Self {
        Status::with_details(Code::from(code), message, details.into())
    }
}

fn within(limit: usize, length: usize) -> Result<usize, Status> {
    match length <= limit {
        true => Ok(length),
        false => Err(Status::out_of_range(format!("a message of {length} bytes is too large; the limit is {limit}"))),
    }
}

pub fn frame(tag: Tag, message: &impl Message) -> Result<Vec<u8>, Status> {
    let length = within(MAX_MESSAGE_BYTES, message.encoded_len())?;
    let mut frame = Vec::with_capacity(HEADER_BYTES + length);
    frame.push(tag as u8);
    frame.extend((length as u32).to_le_bytes());
    message.encode_raw(&mut frame);
    Ok(frame)
}

fn read_header([tag, length @ ..]: [u8; HEADER_BYTES]) -> (Option<Tag>, Result<usize, Status>) {
    (Tag::from_repr(tag), within(MAX_MESSAGE_BYTES, u32::from_le_bytes(length) as usize))
}

fn decode<M: Message + Default>(body: &[u8]) -> Result<M, Status> {
    M::decode(body).map_err(|error| Status::invalid_argument(error.to_string()))
}
