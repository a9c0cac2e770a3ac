//! What the controller and the interpreter say to each other.

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io;

/// Slurm's marks for "not given" and "no limit".
pub const NO_VAL: i64 = 0xffff_fffe;
pub const NO_VAL16: i64 = 0xfffe;
pub const INFINITE: i64 = 0xffff_ffff;
/// These two do not fit Lua's integers, and are floats in Slurm too.
pub const NO_VAL64: f64 = u64::MAX as f64;
pub const MEM_PER_CPU: f64 = (1u64 << 63) as f64;
pub const NICE_OFFSET: i64 = 1 << 31;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Value {
    Nil,
    Flag(bool),
    Whole(i64),
    Real(f64),
    Text(BString),
    Table(Fields),
    /// Numbered from zero.
    List(Vec<Value>),
}

pub type Fields = BTreeMap<BString, Value>;

#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    Load {
        name: String,
        source: BString,
        cluster: String,
    },
    /// The description is the function's first argument.
    Call {
        function: String,
        description: Fields,
        rest: Vec<Value>,
    },
    /// What `Report::Wants` asked for.
    Found(Value),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    /// From 0 for an error to 7 for the finest detail.
    Log(u8, String),
    /// `jobs`, `reservations` or `qos`.
    Wants(String),
    Done(Outcome),
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub code: i64,
    pub changed: Fields,
    pub messages: Vec<String>,
    /// The error that the script raised.
    pub error: Option<String>,
    pub out_of_memory: bool,
}

/// The message behind its length.
pub fn frame(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let body = rmp_serde::to_vec(message).map_err(io::Error::other)?;
    let length = u32::try_from(body.len()).map_err(io::Error::other)?;
    Ok([&length.to_be_bytes()[..], &body].concat())
}

pub fn table<K: Into<BString>>(fields: impl IntoIterator<Item = (K, Value)>) -> Value {
    Value::Table(fields.into_iter().map(|(name, value)| (name.into(), value)).collect())
}

pub fn text(text: impl AsRef<[u8]>) -> Value {
    Value::Text(text.as_ref().into())
}

/// Nil for none, and for empty text.
pub fn maybe(given: Option<impl AsRef<[u8]>>) -> Value {
    given.filter(|given| !given.as_ref().is_empty()).map_or(Value::Nil, text)
}

pub fn whole(number: impl TryInto<i64>) -> Value {
    Value::Whole(number.try_into().unwrap_or(i64::MAX))
}

pub fn whole_or(number: Option<impl TryInto<i64>>, absent: i64) -> Value {
    number.map_or(Value::Whole(absent), whole)
}

/// As Lua does, these take a number for its digits and digits for their number.
impl Value {
    pub fn bytes(&self) -> Option<BString> {
        match self {
            Value::Nil => Some(BString::default()),
            Value::Text(text) => Some(text.clone()).filter(|text| !text.contains(&0)),
            Value::Whole(number) => Some(number.to_string().into()),
            _ => None,
        }
    }

    pub fn string(&self) -> Option<String> {
        self.bytes().map(|bytes| bytes.to_string())
    }

    pub fn number(&self) -> Option<f64> {
        let number = match self {
            Value::Whole(number) => *number as f64,
            Value::Real(number) => *number,
            Value::Text(text) => text.to_str().ok()?.trim().parse().ok()?,
            _ => return None,
        };
        Some(number).filter(|&number| number >= 0.0)
    }

    /// Zero where it says "not given".
    pub fn count(&self) -> Option<u32> {
        match self.number().map(|number| number as i64) {
            Some(NO_VAL | NO_VAL16) => Some(0),
            Some(number) => number.try_into().ok(),
            None => (*self == Value::Nil).then_some(0),
        }
    }
}
