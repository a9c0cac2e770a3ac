//! What a simulated job does. It travels as the job's script.

use itertools::Itertools;

use crate::chance::Tick;

#[derive(Clone, Copy)]
pub struct Script {
    pub length: Tick,
    pub status: u32,
    pub calls_srun: bool,
}

impl Script {
    pub fn write(self) -> String {
        format!("{} {} {}", self.length, self.status, self.calls_srun)
    }

    pub fn read(text: &[u8]) -> Option<Script> {
        let (length, status, calls_srun) = str::from_utf8(text).ok()?.split(' ').collect_tuple()?;
        Some(Script {
            length: length.parse().ok()?,
            status: status.parse().ok()?,
            calls_srun: calls_srun.parse().ok()?,
        })
    }
}
