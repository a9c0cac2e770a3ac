//! Amounts of memory and disk: `500`, `4G`, `62.50G`.

use super::{split_digits, whole_number};
use crate::Mib;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected a number of megabytes, or a number followed by K, M, G or T")]
pub struct MemoryError;

/// Each is 1024 of the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString, strum::FromRepr)]
#[strum(ascii_case_insensitive)]
pub enum Unit {
    #[strum(serialize = "")]
    One,
    K,
    M,
    G,
    T,
    P,
}

impl Unit {
    fn size(self) -> u128 {
        1 << (10 * self as u32)
    }
}

/// How the unit of a written amount is chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Units {
    /// A larger one while the amount is a whole number of its halves: `62.50G`, but `1500M`.
    #[default]
    Exact,
    /// The largest that leaves at least 1: `1.46G`.
    Rounded,
    /// `--noconvert`: the one that the amount is kept in.
    Unconverted,
    /// `--units`.
    Fixed(Unit),
}

/// Megabytes unless a unit follows. A part of a megabyte counts as a whole one.
pub fn parse(text: &str) -> Result<Mib, MemoryError> {
    let (whole, rest) = split_digits(text.strip_prefix('+').unwrap_or(text));
    let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
    let unit = match suffix.to_ascii_uppercase().as_str() {
        "" | "M" | "MB" => Unit::M,
        "K" | "KB" => Unit::K,
        "G" | "GB" => Unit::G,
        "T" | "TB" => Unit::T,
        _ => return Err(MemoryError),
    };
    let digits = whole_number(&format!("{whole}{fraction}")).ok_or(MemoryError)?;
    let scale = u32::try_from(fraction.len()).ok().and_then(|places| 10_u64.checked_pow(places)).ok_or(MemoryError)?;
    let megabytes = (u128::from(digits) * unit.size()).div_ceil(u128::from(scale) * Unit::M.size());
    i64::try_from(megabytes).map(|megabytes| Mib(megabytes.unsigned_abs())).map_err(|_| MemoryError)
}

/// As scontrol and squeue write it: `1500M`, `4G`, `62.50G`, `0`.
pub fn write(amount: Mib) -> String {
    write_in(amount, Units::Exact)
}

pub fn write_in(amount: Mib, units: Units) -> String {
    write_scaled(amount.0 as f64, Unit::M, units)
}

/// Writes `amount` of `unit`, for what is not kept in megabytes: bytes and plain counts are `Unit::One`.
pub fn write_scaled(mut amount: f64, mut unit: Unit, units: Units) -> String {
    if amount == 0.0 {
        return "0".into();
    }
    if let Units::Fixed(wanted) = units {
        amount *= unit.size() as f64 / wanted.size() as f64;
        unit = wanted;
    }
    while let Some(larger) = Unit::from_repr(unit as usize + 1)
        && amount >= 1024.0
        && (units == Units::Rounded || units == Units::Exact && amount.trunc() % 512.0 == 0.0)
    {
        amount /= 1024.0;
        unit = larger;
    }
    if amount.fract() == 0.0 { format!("{amount:.0}{unit}") } else { format!("{amount:.2}{unit}") }
}
