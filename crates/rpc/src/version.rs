//! Whether two daemons can work together. Each says in every call and greeting which versions of the protocol it speaks.
//!
//! A new field or message that an older daemon may pass over needs no new version. One that it must not raises
//! `newest`; `oldest` follows a release later, so that a cluster can be upgraded host by host.

use std::fmt;
use tonic::Status;
use tonic::metadata::{MetadataMap, MetadataValue};

pub(crate) const KEY: &str = "sluice-protocol";
const OURS: Versions = Versions { oldest: 1, newest: 1 };
/// Of the release that said nothing.
const UNSTATED: Versions = Versions { oldest: 1, newest: 1 };

#[derive(Clone, Copy)]
struct Versions {
    oldest: u32,
    newest: u32,
}

impl fmt::Display for Versions {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}-{}", self.oldest, self.newest)
    }
}

pub fn state(metadata: &mut MetadataMap) {
    if let Ok(value) = MetadataValue::try_from(OURS.to_string()) {
        metadata.insert(KEY, value);
    }
}

/// `we` and `they` name the two in the message.
pub fn check(metadata: &MetadataMap, we: &str, they: &str) -> Result<(), Status> {
    let parse = |text: &str| {
        let (oldest, newest) = text.split_once('-')?;
        Some(Versions { oldest: oldest.parse().ok()?, newest: newest.parse().ok()? })
    };
    let theirs = metadata.get(KEY).map_or(Some(UNSTATED), |value| parse(value.to_str().ok()?));
    let theirs = theirs.ok_or_else(|| Status::invalid_argument(format!("{they} names no version of the protocol")))?;
    let behind = match () {
        () if theirs.newest < OURS.oldest => they,
        () if OURS.newest < theirs.oldest => we,
        () => return Ok(()),
    };
    Err(Status::unimplemented(format!(
        "{they} speaks versions {theirs} of sluice's protocol, and {we} speaks {OURS}: upgrade {behind}"
    )))
}
