//! In place of the C library's, so that `squeue -i 60` and `sbatch --wait` take no time.
#![allow(unsafe_code)]

#[unsafe(no_mangle)]
extern "C" fn clock_nanosleep() -> std::ffi::c_int {
    0
}

#[unsafe(no_mangle)]
extern "C" fn nanosleep() -> std::ffi::c_int {
    0
}
