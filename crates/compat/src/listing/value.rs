//! The content of a cell. It is compared for sorting and grouping, and becomes text only when it is written.

use bstr::BString;
use sluice_model::text::{date, duration, hostlist};
use sluice_model::{JobId, Seconds, Timestamp};
use std::borrow::Cow;
use std::cmp::Ordering;
use std::io::{self, Write};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value<'a> {
    /// `(null)`. It sorts first.
    Null,
    Number(i64),
    Duration(Seconds),
    Time(Timestamp),
    /// `7`, or `7_3` with a task.
    Job(JobId, Option<u32>),
    Host(Host<'a>),
    Text(Cow<'a, [u8]>),
    /// `(TEXT)`
    Enclosed(Cow<'a, str>),
    /// `TEXT*`. A column that is too narrow still shows the star.
    Starred(&'a str),
    /// `N/A`. It sorts last.
    Absent,
}

/// A name that sorts by what stands before its last number, and then by that number: `n9`, `n010`, `n11`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Host<'a>(&'a str);

impl Host<'_> {
    fn split(&self) -> (&str, Option<u64>) {
        let (prefix, digits) = self.0.split_at(self.0.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        (prefix, digits.parse().ok())
    }
}

impl Ord for Host<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        let (left, right) = (self.split(), other.split());
        hostlist::compare(left.0, right.0).then(left.1.cmp(&right.1)).then_with(|| self.0.cmp(other.0))
    }
}

impl PartialOrd for Host<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<'a> Value<'a> {
    pub fn host(name: &'a str) -> Self {
        Value::Host(Host(name))
    }

    pub fn or_null(value: Option<impl Into<Self>>) -> Self {
        value.map_or(Value::Null, Into::into)
    }

    pub fn or_absent(value: Option<impl Into<Self>>) -> Self {
        value.map_or(Value::Absent, Into::into)
    }

    pub fn or(value: Option<impl Into<Self>>, otherwise: &'a str) -> Self {
        value.map_or(otherwise.into(), Into::into)
    }

    pub fn write(&self, out: &mut Vec<u8>) -> io::Result<()> {
        match self {
            Value::Null => out.write_all(b"(null)"),
            Value::Number(number) => write!(out, "{number}"),
            Value::Duration(length) => out.write_all(duration::short(*length).as_bytes()),
            Value::Time(time) => out.write_all(date::write(*time).as_bytes()),
            Value::Job(id, None) => write!(out, "{id}"),
            Value::Job(id, Some(task)) => write!(out, "{id}_{task}"),
            Value::Host(Host(name)) => out.write_all(name.as_bytes()),
            Value::Text(text) => out.write_all(text),
            Value::Enclosed(text) => write!(out, "({text})"),
            Value::Starred(text) => write!(out, "{text}*"),
            Value::Absent => out.write_all(b"N/A"),
        }
    }
}

macro_rules! conversions {
    ($($source:ty => |$it:ident| $value:expr;)*) => {
        $(impl<'a> From<$source> for Value<'a> {
            fn from($it: $source) -> Self {
                $value
            }
        })*
    };
}

conversions! {
    bool => |flag| Value::Number(flag.into());
    i32 => |number| Value::Number(number.into());
    u32 => |number| Value::Number(number.into());
    u64 => |number| Value::Number(number.try_into().unwrap_or(i64::MAX));
    usize => |number| Value::Number(number.try_into().unwrap_or(i64::MAX));
    Seconds => |length| Value::Duration(length);
    Timestamp => |time| Value::Time(time);
    &'a str => |text| Value::Text(text.as_bytes().into());
    &'a String => |text| text.as_str().into();
    String => |text| Value::Text(text.into_bytes().into());
    &'a BString => |text| Value::Text(text.as_slice().into());
    BString => |text| Value::Text(Cow::Owned(text.into()));
    Cow<'a, str> => |text| match text {
        Cow::Borrowed(text) => text.into(),
        Cow::Owned(text) => text.into(),
    };
}
