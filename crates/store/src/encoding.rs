//! Records as MessagePack maps with named fields, so that a later release can add some.

use rmp_serde::decode::Error as DecodeError;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::Result;

pub fn encode(record: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(2048);
    rmp_serde::encode::write_named(&mut bytes, record)?;
    Ok(bytes)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    Ok(rmp_serde::from_slice(bytes)?)
}

/// Leaves out the fields that are as in a default record, which `#[serde(default)]` puts back on reading.
pub struct SparseEncoder {
    fields: Vec<DefaultField>,
}

struct DefaultField {
    /// Its name and its value.
    bytes: Vec<u8>,
    name_length: usize,
    inner: Option<SparseEncoder>,
}

impl SparseEncoder {
    /// `inner` names the fields that are such records themselves.
    pub fn new(default: &impl Serialize, inner: &[&str]) -> Result<Self> {
        Self::of_map(&encode(default)?, inner)
    }

    fn of_map(mut map: &[u8], inner: &[&str]) -> Result<Self> {
        let next_field = |map: &mut &[u8]| {
            let (name, value) = (take_value(map)?, take_value(map)?);
            let is_inner = inner.contains(&decode::<String>(name)?.as_str());
            let inner = is_inner.then(|| Self::of_map(value, &[])).transpose()?;
            Ok(DefaultField { bytes: [name, value].concat(), name_length: name.len(), inner })
        };
        let count = rmp::decode::read_map_len(&mut map).map_err(DecodeError::from)?;
        Ok(SparseEncoder { fields: (0..count).map(|_| next_field(&mut map)).collect::<Result<_>>()? })
    }

    /// `record` is of the default's type.
    pub fn encode(&self, record: &impl Serialize) -> Result<Vec<u8>> {
        let mut sparse = Vec::with_capacity(640);
        self.thin(&mut &encode(record)?[..], &mut sparse)?;
        Ok(sparse)
    }

    fn thin(&self, map: &mut &[u8], sparse: &mut Vec<u8>) -> Result<()> {
        let count = rmp::decode::read_map_len(map).map_err(DecodeError::from)?;
        debug_assert_eq!(count as usize, self.fields.len());
        let (head, mut kept) = (sparse.len(), 0_u16);
        sparse.extend([rmp::Marker::Map16.to_u8(), 0, 0]);
        for field in &self.fields {
            // No value's encoding begins with that of another.
            if let Some(rest) = map.strip_prefix(&field.bytes[..]) {
                *map = rest;
                continue;
            }
            kept += 1;
            let (name, value) = map.split_at(field.name_length);
            sparse.extend_from_slice(name);
            *map = value;
            match &field.inner {
                Some(inner) => inner.thin(map, sparse)?,
                None => sparse.extend_from_slice(take_value(map)?),
            }
        }
        sparse[head + 1..head + 3].copy_from_slice(&kept.to_be_bytes());
        Ok(())
    }
}

fn take_value<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8]> {
    let start = *bytes;
    let IgnoredAny = rmp_serde::from_read(&mut *bytes)?;
    Ok(&start[..start.len() - bytes.len()])
}
