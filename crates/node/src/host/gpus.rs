//! NVIDIA GPUs and their MIG slices, as the driver's management library lists them. It is loaded at run time.

use anyhow::{Context, Result};
use bstr::{BString, ByteSlice};
use itertools::Itertools;
use nvml_wrapper::Nvml;
use nvml_wrapper::error::NvmlError;
use std::ffi::OsStr;
use std::path::Path;

use super::mig;

pub const NVML: &str = "libnvidia-ml.so.1";
const MIG_MINORS: &str = "/proc/driver/nvidia-caps/mig-minors";

/// A whole GPU, or a slice of one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Gpu {
    /// `nvidia_a100-sxm4-80gb`
    pub model: String,
    /// Of a slice: `3g.20gb`.
    pub profile: Option<String>,
    pub uuid: String,
    /// All that a program must be able to open. No other has the last of them.
    pub files: Vec<BString>,
}

impl Gpu {
    /// Its type where nobody gives it one.
    pub fn kind(&self) -> &str {
        self.profile.as_ref().unwrap_or(&self.model)
    }

    /// As an entry of `NodeGres::files`.
    pub fn device(&self) -> BString {
        bstr::join(",", &self.files).into()
    }

    pub fn is(&self, device: &BString) -> bool {
        self.files.last().is_some_and(|own| device.split_str(",").any(|file| file == own.as_slice()))
    }
}

/// In the driver's order, which is that of the PCI bus. Empty on a machine without the driver.
pub fn nvidia_gpus() -> Vec<Gpu> {
    listed_by(NVML.as_ref(), MIG_MINORS.as_ref()).unwrap_or_else(|error| {
        log::warn!("NVIDIA's library is installed, but lists no GPUs: {error:#}");
        Vec::new()
    })
}

/// A GPU that fails to answer is left out, and costs the node no other.
fn listed_by(library: &OsStr, mig_minors: &Path) -> Result<Vec<Gpu>> {
    let nvml = match Nvml::builder().lib_path(library).init() {
        Err(NvmlError::LibloadingError(_)) => return Ok(Vec::new()),
        loaded => loaded?,
    };
    let parts_of = |index: u32| -> Result<Vec<Gpu>> {
        let device = match nvml.device_by_index(index) {
            // A cgroup may be hiding some from us.
            Err(NvmlError::NoPermission) => return Ok(Vec::new()),
            device => device?,
        };
        let (model, minor) = (kind_of(&device.name()?), device.minor_number()?);
        let whole =
            Gpu { model, profile: None, uuid: device.uuid()?, files: vec![format!("/dev/nvidia{minor}").into()] };
        if !mig::is_enabled(&device)? {
            return Ok(vec![whole]);
        }
        let table = std::fs::read_to_string(mig_minors).with_context(|| mig_minors.display().to_string())?;
        let slice = |slice: mig::Slice| {
            // `NVIDIA A100-SXM4-40GB MIG 3g.20gb`
            let name = slice.device.name()?;
            let profile = name.rsplit_once("MIG ").with_context(|| format!("no MIG profile in \"{name}\""))?.1;
            let files = [whole.files.clone(), slice.capabilities(minor, &table)?].concat();
            Ok(Gpu { model: whole.model.clone(), profile: Some(kind_of(profile)), uuid: slice.device.uuid()?, files })
        };
        mig::slices(library, &device)?.into_iter().map(slice).collect()
    };
    let gpus = (0..nvml.device_count()?).flat_map(|index| {
        parts_of(index).inspect_err(|error| log::warn!("GPU {index} is left out: {error:#}")).unwrap_or_default()
    });
    Ok(gpus.collect())
}

/// `NVIDIA A100-SXM4-80GB` becomes `nvidia_a100-sxm4-80gb`, the type that Slurm's `AutoDetect` gives it.
fn kind_of(product: &str) -> String {
    product.to_lowercase().split_whitespace().join("_")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(mig_minors: &str) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        let [source, library, table] = ["nvml.c", "nvml.so", "mig-minors"].map(|name| folder.path().join(name));
        std::fs::write(&source, include_str!("stand-in-nvml.c")).unwrap();
        std::fs::write(&table, mig_minors).unwrap();
        let mut compiler = std::process::Command::new("cc");
        assert!(compiler.args(["-shared", "-fPIC", "-o"]).args([&library, &source]).status().unwrap().success());
        let describe =
            |gpu: &Gpu| format!("{} {} {}", gpu.kind(), gpu.uuid, gpu.device().to_string().replace("/dev/nvidia", ""));
        listed_by(library.as_os_str(), &table).unwrap().iter().map(describe).collect()
    }

    #[test]
    fn a_gpu_in_mig_mode_is_listed_as_its_slices() {
        let table = "config 1\nmonitor 2\ngpu0/gi1/access 12\ngpu0/gi1/ci0/access 13\ngpu1/gi1/access 147\n\
            gpu1/gi1/ci0/access 148\ngpu1/gi2/access 156\ngpu1/gi2/ci0/access 157\ngpu1/gi2/ci1/access 158\n";
        let expected = [
            "3g.20gb MIG-a 1,-caps/nvidia-cap147,-caps/nvidia-cap148",
            "1c.3g.20gb MIG-b 1,-caps/nvidia-cap156,-caps/nvidia-cap157",
            "1c.3g.20gb MIG-c 1,-caps/nvidia-cap156,-caps/nvidia-cap158",
            "tesla_t4 GPU-t4 0",
            "nvidia_a100-sxm4-40gb GPU-a100 2",
        ];
        assert_eq!(listed(table), expected);
    }

    #[test]
    fn slices_that_cannot_be_confined_are_left_out() {
        assert_eq!(listed("gpu1/gi1/access 147\n"), ["tesla_t4 GPU-t4 0", "nvidia_a100-sxm4-40gb GPU-a100 2"]);
    }

    #[test]
    fn a_missing_library_is_no_error() {
        assert_eq!(listed_by("/no/such/library.so".as_ref(), MIG_MINORS.as_ref()).unwrap(), []);
    }
}
