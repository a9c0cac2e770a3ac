//! Conversions between the model's types and protobuf's. Those of structs and enums are generated.

use bstr::BString;
use sluice_model::{
    Attempt, BlobId, Epoch, Factor, Gid, Job, JobId, Mib, Seconds, Signal, SubmitKey, TaskSet, Timestamp, Uid,
};
use std::sync::Arc;

use crate::schema;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a message holds a {0} that this version of sluice cannot read")]
pub struct Malformed(pub &'static str);

/// A value of the model that travels as a `W`.
pub trait Wire<W>: Sized {
    fn into_wire(self) -> W;
    fn from_wire(wire: W) -> Result<Self, Malformed>;
}

include!(concat!(env!("OUT_DIR"), "/conversions.rs"));

macro_rules! unchanged {
    ($($plain:ty),*) => {$(
        impl Wire<$plain> for $plain {
            fn into_wire(self) -> $plain {
                self
            }
            fn from_wire(wire: $plain) -> Result<Self, Malformed> {
                Ok(wire)
            }
        }
    )*};
}

unchanged!(bool, u32, u64, i32, i64, f64, String);

macro_rules! newtypes {
    ($($name:ident($inner:ty)),*) => {$(
        impl Wire<$inner> for $name {
            fn into_wire(self) -> $inner {
                self.0
            }
            fn from_wire(wire: $inner) -> Result<Self, Malformed> {
                Ok($name(wire))
            }
        }
    )*};
}

newtypes!(JobId(u32), Uid(u32), Gid(u32), Attempt(u32), Epoch(u64), SubmitKey(u64), Signal(i32));
newtypes!(Mib(u64), Seconds(u64), Timestamp(i64), Factor(u64));

impl Wire<Vec<u8>> for BString {
    fn into_wire(self) -> Vec<u8> {
        self.into()
    }
    fn from_wire(wire: Vec<u8>) -> Result<Self, Malformed> {
        Ok(wire.into())
    }
}

impl Wire<Vec<u8>> for BlobId {
    fn into_wire(self) -> Vec<u8> {
        self.0.into()
    }
    fn from_wire(wire: Vec<u8>) -> Result<Self, Malformed> {
        wire.try_into().map(BlobId).map_err(|_| Malformed("BlobId"))
    }
}

impl Wire<schema::TaskSet> for TaskSet {
    fn into_wire(self) -> schema::TaskSet {
        schema::TaskSet { ranges: self.ranges().to_vec().into_wire() }
    }
    fn from_wire(wire: schema::TaskSet) -> Result<Self, Malformed> {
        // A set is always sent in order. Merging ranges that overlap takes millions of steps for a few bytes.
        if !wire.ranges.is_sorted_by(|before, after| before.last < after.first) {
            return Err(Malformed("TaskSet"));
        }
        TaskSet::from_ranges(Wire::from_wire(wire.ranges)?).map_err(|_| Malformed("TaskSet"))
    }
}

impl Wire<Box<schema::Job>> for Job {
    fn into_wire(self) -> Box<schema::Job> {
        Box::new(self.into_wire())
    }
    fn from_wire(wire: Box<schema::Job>) -> Result<Self, Malformed> {
        Job::from_wire(*wire)
    }
}

impl<W, T: Wire<W>> Wire<Option<W>> for Option<T> {
    fn into_wire(self) -> Option<W> {
        self.map(T::into_wire)
    }
    fn from_wire(wire: Option<W>) -> Result<Self, Malformed> {
        wire.map(T::from_wire).transpose()
    }
}

impl<W, T: Wire<W>> Wire<Vec<W>> for Vec<T> {
    fn into_wire(self) -> Vec<W> {
        self.into_iter().map(T::into_wire).collect()
    }
    fn from_wire(wire: Vec<W>) -> Result<Self, Malformed> {
        wire.into_iter().map(T::from_wire).collect()
    }
}

impl<W, T: Wire<W>> Wire<W> for Box<T> {
    fn into_wire(self) -> W {
        T::into_wire(*self)
    }
    fn from_wire(wire: W) -> Result<Self, Malformed> {
        T::from_wire(wire).map(Box::new)
    }
}

impl<W, T: Wire<W> + Clone> Wire<W> for Arc<T> {
    fn into_wire(self) -> W {
        T::into_wire(Arc::unwrap_or_clone(self))
    }
    fn from_wire(wire: W) -> Result<Self, Malformed> {
        T::from_wire(wire).map(Arc::new)
    }
}
