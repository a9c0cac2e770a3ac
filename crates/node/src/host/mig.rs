//! MIG slices: the calls of NVIDIA's library that `nvml-wrapper` lacks, and the files that guard a slice.
#![allow(unsafe_code)]

use anyhow::{Context, Result};
use bstr::BString;
use libloading::Library;
use nvml_wrapper::Device;
use nvml_wrapper::error::{NvmlError, nvml_try};
use std::ffi::{OsStr, c_uint, c_void};

type Handle = *mut c_void;
/// A call that answers with one number about a device.
type Question = unsafe extern "C" fn(Handle, *mut c_uint) -> c_uint;
type SliceByIndex = unsafe extern "C" fn(Handle, c_uint, *mut Handle) -> c_uint;

pub struct Slice<'nvml> {
    pub device: Device<'nvml>,
    gpu_instance: u32,
    compute_instance: u32,
}

pub fn is_enabled(gpu: &Device) -> Result<bool, NvmlError> {
    match gpu.mig_mode() {
        Ok(mode) => Ok(mode.current != 0),
        Err(NvmlError::NotSupported | NvmlError::FailedToLoadSymbol(_)) => Ok(false),
        Err(error) => Err(error),
    }
}

/// `library` is the one that `gpu` came from.
pub fn slices<'nvml>(library: &OsStr, gpu: &Device<'nvml>) -> Result<Vec<Slice<'nvml>>> {
    // SAFETY: it is loaded and initialised already, and stays so for as long as `gpu` lives.
    let library = unsafe { Library::new(library) }?;
    let ask = |name: &str, device: &Device| -> Result<u32> {
        let mut answer = 0;
        // SAFETY: each of the three names below has this signature in `nvml.h`, and both pointers are valid.
        let status = unsafe { library.get::<Question>(name.as_bytes())?(device.handle().cast(), &mut answer) };
        nvml_try(status).context(name.to_owned())?;
        Ok(answer)
    };
    let mut slices = Vec::new();
    for index in 0..ask("nvmlDeviceGetMaxMigDeviceCount", gpu)? {
        let mut handle: Handle = std::ptr::null_mut();
        // SAFETY: that is its signature in `nvml.h`, and both pointers are valid.
        let status = unsafe {
            library.get::<SliceByIndex>(b"nvmlDeviceGetMigDeviceHandleByIndex")?(
                gpu.handle().cast(),
                index,
                &mut handle,
            )
        };
        match nvml_try(status) {
            // The count is of places, not all of which are filled.
            Err(NvmlError::NotFound) => continue,
            outcome => outcome.context("cannot reach a MIG slice")?,
        }
        // SAFETY: the library has just given this handle, which serves wherever that of a GPU does.
        let device = unsafe { Device::new(handle.cast(), gpu.nvml()) };
        let gpu_instance = ask("nvmlDeviceGetGpuInstanceId", &device)?;
        slices.push(Slice { gpu_instance, compute_instance: ask("nvmlDeviceGetComputeInstanceId", &device)?, device });
    }
    Ok(slices)
}

impl Slice<'_> {
    /// The capability files of its GPU instance and its compute instance. `table` is the driver's `mig-minors`.
    pub fn capabilities(&self, gpu_minor: u32, table: &str) -> Result<Vec<BString>> {
        let instance = format!("gpu{gpu_minor}/gi{}", self.gpu_instance);
        let file = |name: String| {
            let rows = table.lines().filter_map(|line| line.split_once(' '));
            let minor = rows.filter(|(row, _)| *row == name).find_map(|(_, minor)| minor.trim().parse::<u32>().ok());
            let minor = minor.with_context(|| format!("the driver's table of capabilities lacks {name}"))?;
            Ok(format!("/dev/nvidia-caps/nvidia-cap{minor}").into())
        };
        [format!("{instance}/access"), format!("{instance}/ci{}/access", self.compute_instance)]
            .map(file)
            .into_iter()
            .collect()
    }
}
