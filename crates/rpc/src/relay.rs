//! Queries and answers as text, for a cluster that is reached through a shell on one of its hosts.

use prost::Message;
use sluice_model::{Answer, Query};

use crate::wire::{Malformed, Wire};
use crate::{ClientError, schema};

/// One word, which no shell acts on.
pub fn write_query(query: Query) -> String {
    write::<schema::Query>(query)
}

pub fn read_query(word: &str) -> Result<Query, ClientError> {
    read::<schema::Query, _>(word)
}

/// A line for each.
pub fn write_answers(answers: Vec<Answer>) -> String {
    answers.into_iter().map(|answer| write::<schema::Answer>(answer) + "\n").collect()
}

pub fn read_answers(lines: &str) -> Result<Vec<Answer>, ClientError> {
    lines.lines().map(read::<schema::Answer, _>).collect()
}

fn write<W: Message>(value: impl Wire<W>) -> String {
    hex::encode(value.into_wire().encode_to_vec())
}

fn read<W: Message + Default, T: Wire<W>>(text: &str) -> Result<T, ClientError> {
    let wire = hex::decode(text).ok().and_then(|bytes| W::decode(&*bytes).ok());
    Ok(T::from_wire(wire.ok_or(Malformed("line"))?)?)
}
