//! NVIDIA GPUs, as the driver's management library lists them. It is loaded at run time.

use bstr::BString;
use itertools::Itertools;
use nvml_wrapper::Nvml;
use nvml_wrapper::error::NvmlError;
use std::ffi::OsStr;

use sluice_model::{GPU, GresFlag, NodeGres};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gpu {
    pub kind: String,
    pub file: BString,
}

/// In the driver's order, which is that of the PCI bus. Empty on a machine without the driver.
pub fn nvidia_gpus() -> Vec<Gpu> {
    match listed_by("libnvidia-ml.so.1".as_ref()) {
        Ok(gpus) => gpus,
        Err(NvmlError::LibloadingError(_)) => Vec::new(),
        Err(error) => {
            log::warn!("NVIDIA's library is installed, but lists no GPUs: {error}");
            Vec::new()
        }
    }
}

fn listed_by(library: &OsStr) -> Result<Vec<Gpu>, NvmlError> {
    let nvml = Nvml::builder().lib_path(library).init()?;
    let devices = (0..nvml.device_count()?).map(|index| nvml.device_by_index(index));
    // A cgroup may be hiding some from us.
    let visible = devices.filter(|device| !matches!(device, Err(NvmlError::NoPermission)));
    visible
        .map(|device| {
            let device = device?;
            Ok(Gpu { kind: kind_of(&device.name()?), file: format!("/dev/nvidia{}", device.minor_number()?).into() })
        })
        .collect()
}

/// One entry for each model.
pub fn as_gres(gpus: &[Gpu]) -> Vec<NodeGres> {
    let of_kind = |kind: &String| {
        let files = gpus.iter().filter(|gpu| gpu.kind == *kind).map(|gpu| gpu.file.clone()).collect_vec();
        NodeGres {
            name: GPU.into(),
            kind: Some(kind.clone()),
            count: files.len() as u64,
            files,
            flags: vec![GresFlag::NvidiaEnv],
        }
    };
    gpus.iter().map(|gpu| &gpu.kind).unique().map(of_kind).collect()
}

/// `NVIDIA A100-SXM4-80GB` becomes `nvidia_a100-sxm4-80gb`, the type that Slurm's `AutoDetect` gives it.
fn kind_of(product: &str) -> String {
    product.to_lowercase().split_whitespace().join("_")
}

#[cfg(test)]
mod tests {
    use super::*;

    const STAND_IN: &str = r#"
        #include <string.h>
        static struct gpu { const char *name; unsigned minor; } gpus[] =
            {{"NVIDIA A100-SXM4-80GB", 2}, {"Tesla T4", 0}, {"hidden", 3}, {"NVIDIA A100-SXM4-80GB", 1}};
        int nvmlInit_v2(void) { return 0; }
        int nvmlShutdown(void) { return 0; }
        int nvmlSystemGetDriverVersion(char *text, unsigned size) { strncpy(text, "550.54", size); return 0; }
        int nvmlDeviceGetCount_v2(unsigned *count) { *count = 4; return 0; }
        int nvmlDeviceGetHandleByIndex_v2(unsigned i, struct gpu **gpu) { *gpu = &gpus[i]; return i == 2 ? 4 : 0; }
        int nvmlDeviceGetName(struct gpu *gpu, char *text, unsigned size) { strncpy(text, gpu->name, size); return 0; }
        int nvmlDeviceGetMinorNumber(struct gpu *gpu, unsigned *minor) { *minor = gpu->minor; return 0; }
    "#;

    #[test]
    fn gpus_are_grouped_by_model_with_their_device_files() {
        let folder = tempfile::tempdir().unwrap();
        let (source, library) = (folder.path().join("nvml.c"), folder.path().join("nvml.so"));
        std::fs::write(&source, STAND_IN).unwrap();
        let mut compiler = std::process::Command::new("cc");
        assert!(compiler.args(["-shared", "-fPIC", "-o"]).args([&library, &source]).status().unwrap().success());
        let found = as_gres(&listed_by(library.as_os_str()).unwrap());
        let found = found
            .iter()
            .map(|gpu| format!("{} {} {}", gpu.kind.as_ref().unwrap(), gpu.count, gpu.files.iter().join(",")));
        assert_eq!(
            found.collect_vec(),
            ["nvidia_a100-sxm4-80gb 2 /dev/nvidia2,/dev/nvidia1", "tesla_t4 1 /dev/nvidia0"]
        );
    }

    #[test]
    fn a_missing_library_is_told_from_a_broken_driver() {
        assert!(matches!(listed_by("/no/such/library.so".as_ref()), Err(NvmlError::LibloadingError(_))));
    }
}
