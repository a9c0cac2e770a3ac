//! Amounts of memory and time.

use serde::{Deserialize, Serialize};
use std::ops::{Add, AddAssign, Sub, SubAssign};

macro_rules! amount {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u64);

        impl $name {
            pub fn times(self, factor: impl Into<u64>) -> Self {
                Self(self.0.saturating_mul(factor.into()))
            }
        }

        impl Add for $name {
            type Output = Self;
            #[inline]
            fn add(self, other: Self) -> Self {
                Self(self.0.saturating_add(other.0))
            }
        }

        impl Sub for $name {
            type Output = Self;
            #[inline]
            fn sub(self, other: Self) -> Self {
                Self(self.0.saturating_sub(other.0))
            }
        }

        impl AddAssign for $name {
            fn add_assign(&mut self, other: Self) {
                *self = *self + other;
            }
        }

        impl SubAssign for $name {
            fn sub_assign(&mut self, other: Self) {
                *self = *self - other;
            }
        }

        impl std::iter::Sum for $name {
            fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
                amounts.fold(Self(0), Add::add)
            }
        }
    };
}

amount!(
    /// Mebibytes. Arithmetic saturates, since users choose these numbers.
    Mib
);
amount!(
    /// A length of time. Arithmetic saturates.
    Seconds
);

impl Seconds {
    pub const YEAR: Seconds = Seconds(365 * 24 * 3600);
}

/// Seconds since 1970, UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Timestamp(pub i64);

impl Timestamp {
    pub const NEVER: Timestamp = Timestamp(i64::MAX);

    /// The time that has passed since `earlier`, or none if that lies ahead.
    #[inline]
    pub fn since(self, earlier: Timestamp) -> Seconds {
        Seconds(self.0.saturating_sub(earlier.0).max(0).unsigned_abs())
    }
}

impl From<std::time::SystemTime> for Timestamp {
    fn from(time: std::time::SystemTime) -> Self {
        Timestamp(0) + Seconds(time.duration_since(std::time::UNIX_EPOCH).unwrap_or_default().as_secs())
    }
}

impl Add<Seconds> for Timestamp {
    type Output = Timestamp;
    #[inline]
    fn add(self, length: Seconds) -> Timestamp {
        Timestamp(self.0.saturating_add_unsigned(length.0))
    }
}

impl Sub<Seconds> for Timestamp {
    type Output = Timestamp;
    #[inline]
    fn sub(self, length: Seconds) -> Timestamp {
        Timestamp(self.0.saturating_sub_unsigned(length.0))
    }
}

/// How long something may last. Every finite limit sorts before `Unlimited`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum TimeLimit {
    Minutes(u32),
    #[default]
    Unlimited,
}

impl TimeLimit {
    #[inline]
    pub fn seconds(self) -> Option<Seconds> {
        match self {
            TimeLimit::Minutes(minutes) => Some(Seconds(u64::from(minutes) * 60)),
            TimeLimit::Unlimited => None,
        }
    }

    /// The length that plans assume: a year where there is no limit.
    #[inline]
    pub fn planned(self) -> Seconds {
        self.seconds().unwrap_or(Seconds::YEAR)
    }
}
