//! How strictly accounts are held to, and who gives way to whom.

use serde::{Deserialize, Serialize};

use crate::Seconds;

/// `AccountingStorageEnforce`, with what each value implies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Enforcement {
    pub associations: bool,
    pub limits: bool,
    pub qos: bool,
    /// A job starts only if the minutes that are left cover its time limit, and is then never stopped for them.
    pub safe: bool,
    pub wckeys: bool,
}

/// What becomes of a job that has to give way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
pub enum PreemptMode {
    #[default]
    Off,
    Cancel,
    Requeue,
    Suspend,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PreemptBy {
    PartitionTier,
    Qos,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PreemptPolicy {
    pub by: Option<PreemptBy>,
    pub mode: PreemptMode,
    /// Slurm wants it with `SUSPEND`. Jobs never take turns here.
    pub gang: bool,
    /// Jobs of one QOS may preempt one another.
    pub within: bool,
    pub exempt_time: Seconds,
    /// Jobs of this priority or more are never preempted.
    pub exempt_priority: Option<u32>,
    pub reclaim_licenses: bool,
    pub send_user_signal: bool,
    pub youngest_first: bool,
}

impl PreemptPolicy {
    /// As `scontrol` shows it: `GANG,SUSPEND`.
    pub fn shown(&self, mode: Option<PreemptMode>) -> String {
        let mode = mode.unwrap_or(self.mode);
        let gang = if self.gang && mode != PreemptMode::Off { "GANG," } else { "" };
        format!("{gang}{mode}")
    }
}
