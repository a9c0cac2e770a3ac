//! `srun`.

pub mod run;
