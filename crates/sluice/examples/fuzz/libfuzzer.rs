//! What libFuzzer calls.
#![allow(unsafe_code)]

use std::ffi::c_int;

#[unsafe(no_mangle)]
extern "C" fn LLVMFuzzerInitialize() -> c_int {
    std::sync::LazyLock::force(&crate::TARGET);
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn LLVMFuzzerTestOneInput(bytes: *const u8, length: usize) -> c_int {
    // SAFETY: libFuzzer passes an allocation of that length, also for none.
    crate::try_input(unsafe { std::slice::from_raw_parts(bytes, length) });
    0
}
