//! How the tasks of an MPI program find each other.
//!
//! Each node of a step has a server for its tasks, and `srun` is the hub between the servers. Both run as the
//! user. The step's keeper passes their frames on as bytes, and never reads them.

use bstr::BString;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum MpiKind {
    /// PMI-1 and PMI-2.
    Pmi2,
    Pmix,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ToHub {
    /// All of `ranks` that are on this node have come to a barrier. No ranks mean the whole step.
    Gather {
        ranks: Vec<u32>,
        payload: BString,
    },
    /// Asks for what a task on another node has made known.
    Fetch {
        rank: u32,
    },
    /// The answer to `Wanted`.
    Provide {
        rank: u32,
        payload: Option<BString>,
    },
    /// Without a port, the name is withdrawn.
    Publish {
        name: BString,
        port: Option<BString>,
    },
    Lookup {
        rank: u32,
        name: BString,
    },
    /// From now until it leaves, the others cannot go on without this task.
    Joined {
        rank: u32,
    },
    Left {
        rank: u32,
    },
    /// With the status that `srun` is to end with, if the task's own is not to count.
    Abort {
        status: Option<i32>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FromHub {
    /// One payload from each node that took part. Barriers of the same ranks end in the order in which they began.
    Gathered {
        ranks: Vec<u32>,
        payloads: Vec<BString>,
    },
    Wanted {
        rank: u32,
    },
    Fetched {
        rank: u32,
        payload: Option<BString>,
    },
    /// The answer to that task's `Lookup`.
    Found {
        rank: u32,
        port: Option<BString>,
    },
}

/// A stream of MessagePack values, each after its length, that arrives in pieces of any size.
#[derive(Debug, Default)]
pub struct MpiFrames(Vec<u8>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the exchange between the step's MPI servers is garbled")]
pub struct GarbledFrame;

impl MpiFrames {
    pub fn encode(message: &impl Serialize) -> Vec<u8> {
        let body = rmp_serde::to_vec(message).expect("plain data can be written to memory");
        [&(body.len() as u64).to_le_bytes()[..], &body].concat()
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    /// The next message, if all of it is there.
    pub fn pop<T: DeserializeOwned>(&mut self) -> Result<Option<T>, GarbledFrame> {
        let Some((length, rest)) = self.0.split_first_chunk() else { return Ok(None) };
        let length = usize::try_from(u64::from_le_bytes(*length)).map_err(|_| GarbledFrame)?;
        let Some((body, after)) = rest.split_at_checked(length) else { return Ok(None) };
        let (message, used) = (rmp_serde::from_slice(body), self.0.len() - after.len());
        self.0.drain(..used);
        message.map(Some).map_err(|_| GarbledFrame)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_come_out_whole_however_the_stream_is_cut() {
        let sent = [ToHub::Gather { ranks: vec![1, 2], payload: b"\0\xff".into() }, ToHub::Abort { status: None }];
        let stream: Vec<u8> = sent.iter().flat_map(MpiFrames::encode).collect();
        for size in 1..=stream.len() {
            let (mut frames, mut received) = (MpiFrames::default(), Vec::<ToHub>::new());
            for piece in stream.chunks(size) {
                frames.push(piece);
                received.extend(std::iter::from_fn(|| frames.pop().unwrap()));
            }
            assert_eq!(received, sent);
        }
    }

    #[test]
    fn a_frame_of_something_else_is_an_error() {
        let mut frames = MpiFrames::default();
        frames.push(&MpiFrames::encode(&"no message"));
        assert_eq!(frames.pop::<ToHub>(), Err(GarbledFrame));
    }
}
