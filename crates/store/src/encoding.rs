//! Records as MessagePack maps with named fields, so that a later release can add some.

use rmp_serde::decode::Error as DecodeError;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::Result;

pub fn encode(record: &impl Serialize) -> Result<Vec<u8>> {
    Ok(rmp_serde::to_vec_named(record)?)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    Ok(rmp_serde::from_slice(bytes)?)
}

/// Leaves out the fields that are as in `T::default()`, which `#[serde(default)]` puts back on reading.
pub struct SparseEncoder<T> {
    default: T,
    default_fields: Vec<Vec<u8>>,
}

impl<T: Default + Serialize> SparseEncoder<T> {
    pub fn new() -> Result<Self> {
        let default = T::default();
        let default_fields = fields(&encode(&default)?)?.into_iter().map(Vec::from).collect();
        Ok(SparseEncoder { default, default_fields })
    }

    pub fn default_record(&self) -> &T {
        &self.default
    }

    pub fn encode(&self, record: &T) -> Result<Vec<u8>> {
        let whole = encode(record)?;
        let mut kept = fields(&whole)?;
        kept.retain(|field| !self.default_fields.iter().any(|default| default == field));
        let mut sparse = Vec::with_capacity(whole.len());
        rmp::encode::write_map_len(&mut sparse, kept.len() as u32).map_err(rmp_serde::encode::Error::from)?;
        kept.iter().for_each(|field| sparse.extend_from_slice(field));
        Ok(sparse)
    }
}

/// The bytes of each name and value of an encoded map.
fn fields(mut map: &[u8]) -> Result<Vec<&[u8]>> {
    let count = rmp::decode::read_map_len(&mut map).map_err(DecodeError::from)?;
    let next_field = |_| {
        let start = map;
        let _name: IgnoredAny = rmp_serde::from_read(&mut map)?;
        let _value: IgnoredAny = rmp_serde::from_read(&mut map)?;
        Ok(&start[..start.len() - map.len()])
    };
    (0..count).map(next_field).collect()
}
