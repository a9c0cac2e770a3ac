//! The keys of a line of `gres.conf`.

use std::collections::HashSet;

use super::{Key, always, honoured, not_needed, options, warned};
use crate::config::GresFlag;
use crate::config::value::{hosts, number};

#[derive(Default)]
pub struct GresLine {
    /// None for whichever host reads the file.
    pub nodes: Option<HashSet<String>>,
    pub name: Option<String>,
    pub kind: Option<String>,
    pub count: Option<u64>,
    pub files: Vec<String>,
    pub flags: Vec<GresFlag>,
}

pub static KEYS: &[Key<GresLine>] = &[
    honoured!("NodeName", |line, text| line.nodes = Some(hosts(text)?.into_iter().collect())),
    honoured!("Name", |line, text| line.name = Some(text.into())),
    honoured!("Type", |line, text| line.kind = Some(text.into())),
    honoured!("Count", |line, text| line.count = Some(number(text)?)),
    honoured!("File Files", |line, text| line.files = hosts(text)?),
    honoured!("MultipleFiles", |line, text| line.files = vec![hosts(text)?.join(",")]),
    options("Flags", FLAGS),
    options("AutoDetect", DETECTORS),
    warned("Cores CPUs", "a job's cores are chosen without regard to its devices"),
    warned("Links Link", "devices are chosen without regard to the links between them"),
];

/// The node asks NVIDIA's driver for its GPUs and MIG slices.
pub const NVIDIA_DETECTORS: &str = "nvml nvidia";

static DETECTORS: &[Key<GresLine>] =
    &[always(NVIDIA_DETECTORS), always("off"), warned("rsmi oneapi nrt", "only the devices that File names are used")];

static FLAGS: &[Key<GresLine>] = &[
    honoured!("explicit", |line, _| line.flags.push(GresFlag::Explicit)),
    honoured!("nvidia_gpu_env", |line, _| line.flags.push(GresFlag::NvidiaEnv)),
    honoured!("amd_gpu_env", |line, _| line.flags.push(GresFlag::AmdEnv)),
    honoured!("intel_gpu_env", |line, _| line.flags.push(GresFlag::IntelEnv)),
    honoured!("opencl_env", |line, _| line.flags.push(GresFlag::OpenClEnv)),
    honoured!("no_gpu_env", |line, _| line.flags.push(GresFlag::NoGpuEnv)),
    not_needed("CountOnly", "sluice has no plug-ins"),
    always("all_sharing"),
    warned("one_sharing", "shards are handed out on every GPU that has any"),
];
