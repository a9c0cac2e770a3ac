//! Generic resources: `gpu:2`, `gres/gpu:a100:2`, `gres/gpu=2`.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;

use super::{split_digits, whole_number};
use crate::Gres;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not NAME[:TYPE][:COUNT]")]
pub struct GresError(pub String);

/// A count with an optional `k`, `m`, `g`, `t` or `p`, each 1024 of the one before.
pub fn parse_count(text: &str) -> Option<u64> {
    let (digits, suffix) = split_digits(text);
    let (base, power): (u64, _) = match suffix.to_ascii_lowercase().as_bytes() {
        [] => (1, 0),
        [letter, rest @ ..] => {
            let power = b"kmgtp".iter().position(|known| known == letter)? as u32 + 1;
            match rest {
                b"" | b"ib" => (1024, power),
                b"b" => (1000, power),
                _ => return None,
            }
        }
    };
    whole_number(digits)?.checked_mul(base.pow(power))
}

/// The count is 1 where none is given.
impl FromStr for Gres {
    type Err = GresError;

    fn from_str(text: &str) -> Result<Self, GresError> {
        let invalid = || GresError(text.into());
        let bare = text.strip_prefix("gres/").or(text.strip_prefix("gres:")).unwrap_or(text);
        let (name, kind, count) = match bare.split([':', '=']).collect_vec()[..] {
            [name] => (name, None, 1),
            [name, last] => match parse_count(last) {
                Some(count) => (name, None, count),
                None if bare.contains('=') => return Err(invalid()),
                None => (name, Some(last), 1),
            },
            [name, kind, count] => (name, Some(kind), parse_count(count).ok_or_else(invalid)?),
            _ => return Err(invalid()),
        };
        if name.is_empty() || kind == Some("") {
            return Err(invalid());
        }
        Ok(Gres { name: name.into(), kind: kind.map(Into::into), count })
    }
}

impl Gres {
    /// `gpu` or `gpu:a100`.
    pub fn label(&self) -> String {
        self.kind.as_ref().map_or_else(|| self.name.clone(), |kind| format!("{}:{kind}", self.name))
    }
}

/// `gpu:a100:2`.
impl fmt::Display for Gres {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.label(), self.count)
    }
}

/// A comma-separated list. `none` is the empty one.
pub fn parse(list: &str) -> Result<Vec<Gres>, GresError> {
    if list.eq_ignore_ascii_case("none") {
        return Ok(Vec::new());
    }
    list.split(',').filter(|item| !item.is_empty()).map(str::parse).collect()
}

/// `gpu:a100:2,fpga:1`.
pub fn write(list: &[Gres]) -> String {
    list.iter().join(",")
}

/// `gres/gpu:a100:2,gres/fpga:1`.
pub fn write_prefixed(list: &[Gres]) -> String {
    list.iter().map(|gres| format!("gres/{gres}")).join(",")
}
