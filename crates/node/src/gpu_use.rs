//! How much jobs use their GPUs.
//!
//! NVIDIA's library may start threads, and may hang with its driver, so no supervisor loads it. One thread of the
//! daemon asks it, and leaves the answers in the folder of each run that has GPUs. Meters pick out their processes.

use itertools::Itertools;
use nvml_wrapper::Nvml;
use nvml_wrapper::enums::device::UsedGpuMemory;
use nvml_wrapper::error::NvmlError;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use crate::host;
use crate::spool::{self, Spool};

const INTERVAL: Duration = Duration::from_secs(2);
/// In a run's folder: the UUIDs of its GPUs, and the latest `Reading` of them.
const WATCHED: &str = "gpus";
const READING: &str = "gpu-use";

/// By process. A figure is absent if one of the GPUs does not give it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Reading {
    micros: u64,
    percent: Option<Vec<(u32, u64)>>,
    bytes: Option<Vec<(u32, u64)>>,
}

/// Asks for readings of these GPUs, for the run with this folder.
pub fn watch(folder: &Path, uuids: &[String]) -> io::Result<()> {
    if uuids.is_empty() { Ok(()) } else { spool::write(&folder.join(WATCHED), &uuids) }
}

/// The thread ends when nothing else has the spool.
pub fn start_sampling(spool: &Arc<Spool>) -> io::Result<()> {
    let spool = Arc::downgrade(spool);
    std::thread::Builder::new().name("gpu-use".into()).spawn(move || sample(&spool)).map(drop)
}

fn sample(spool: &Weak<Spool>) {
    let mut nvml = None;
    while let Some(folders) =
        spool.upgrade().map(|spool| spool.runs().into_iter().flatten().map(|run| spool.folder_of(run)).collect_vec())
    {
        let watched =
            folders.iter().filter_map(|folder| Some((folder, spool::read::<Vec<String>>(&folder.join(WATCHED))?)));
        let watched = watched.collect_vec();
        // While the library is open, nobody can unload the driver or cut a GPU anew.
        nvml = if watched.is_empty() {
            None
        } else {
            nvml.or_else(|| Nvml::builder().lib_path(host::NVML.as_ref()).init().ok())
        };
        if let Some(nvml) = &nvml {
            let micros = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64;
            let uuids = watched.iter().flat_map(|(_, uuids)| uuids).unique();
            let readings: BTreeMap<_, _> =
                uuids.map(|uuid| (uuid, read(nvml, uuid, micros).unwrap_or_default())).collect();
            for (folder, uuids) in &watched {
                let own = || uuids.iter().map(|uuid| readings[uuid].clone());
                let joined = |parts: Option<Vec<Vec<_>>>| parts.map(|parts| parts.concat());
                let percent = joined(own().map(|reading| reading.percent).collect());
                let bytes = joined(own().map(|reading| reading.bytes).collect());
                // The run may be gone by now.
                let _ = spool::write(&folder.join(READING), &Reading { micros, percent, bytes });
            }
        }
        std::thread::sleep(INTERVAL);
    }
}

fn read(nvml: &Nvml, uuid: &str, micros: u64) -> Result<Reading, NvmlError> {
    let device = nvml.device_by_uuid(uuid)?;
    let samples = match device.process_utilization_stats(micros.saturating_sub(INTERVAL.as_micros() as u64)) {
        // Nothing has run lately.
        Err(NvmlError::NotFound) => Some(Vec::new()),
        samples => samples.ok(),
    };
    let percent = samples.map(|samples| {
        let by_process = samples.into_iter().map(|sample| (sample.pid, u64::from(sample.sm_util))).into_group_map();
        by_process.into_iter().map(|(pid, all)| (pid, all.iter().sum::<u64>() / all.len() as u64)).collect()
    });
    let bytes = device.running_compute_processes().ok().and_then(|processes| {
        let known = processes.into_iter().map(|process| match process.used_gpu_memory {
            UsedGpuMemory::Used(bytes) => Some((process.pid, bytes)),
            UsedGpuMemory::Unavailable => None,
        });
        known.collect()
    });
    Ok(Reading { micros, percent, bytes })
}

/// Sums up the readings for a script or a step.
#[derive(Default)]
pub struct GpuMeter {
    last_micros: u64,
    percent_sum: u64,
    percent_count: u64,
    pub peak_bytes: Option<u64>,
}

impl GpuMeter {
    /// Takes the reading in a run's `folder`, if there is a new one.
    pub fn sample(&mut self, folder: &Path, processes: impl FnOnce() -> BTreeSet<u32>) {
        let Some(reading) = spool::read::<Reading>(&folder.join(READING)) else { return };
        if std::mem::replace(&mut self.last_micros, reading.micros) == reading.micros {
            return;
        }
        let ours = processes();
        let own =
            |all: Vec<(u32, u64)>| all.iter().filter(|(pid, _)| ours.contains(pid)).map(|(_, part)| part).sum::<u64>();
        self.peak_bytes = self.peak_bytes.max(reading.bytes.map(own));
        if let Some(percent) = reading.percent.map(own) {
            (self.percent_sum, self.percent_count) = (self.percent_sum + percent, self.percent_count + 1);
        }
    }

    pub fn mean_percent(&self) -> Option<u32> {
        self.percent_sum.checked_div(self.percent_count).map(|mean| mean as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_reading_counts_once_and_only_for_our_processes() {
        let (folder, mut meter) = (tempfile::tempdir().unwrap(), GpuMeter::default());
        meter.sample(folder.path(), || unreachable!("there is no reading"));
        assert_eq!((meter.mean_percent(), meter.peak_bytes), (None, None));
        for (micros, percent, bytes) in [(1, 90, 500), (1, 90, 500), (2, 30, 100)] {
            let both = |ours| Some(vec![(7, ours), (7, ours), (8, 1000)]);
            spool::write(&folder.path().join(READING), &Reading { micros, percent: both(percent), bytes: both(bytes) })
                .unwrap();
            meter.sample(folder.path(), || [7].into());
        }
        assert_eq!((meter.mean_percent(), meter.peak_bytes), (Some(120), Some(1000)));
    }
}
