//! What `sbatch`, `srun` and `salloc` share: the options that ask for a job, and the way from them to a submission.

mod agreement;
pub mod choices;
mod commentary;
pub mod draft;
pub mod environment;
pub mod gres;
pub mod launch;
pub mod place;
pub mod shape;
pub mod submit;
pub mod table;
pub mod tenure;
pub mod values;
pub mod verbose;
pub mod warnings;

use crate::failure::Failure;

/// `SLURM_EXIT_ERROR` lets a caller tell a command's own failures from those of the job that it waited for.
pub fn with_chosen_status(failure: Failure) -> Failure {
    match status_in("SLURM_EXIT_ERROR") {
        Some(status) if failure.status == 1 => failure.status(status),
        _ => failure,
    }
}

fn status_in(variable: &str) -> Option<u8> {
    std::env::var(variable).ok()?.parse().ok().filter(|&status| status > 0)
}

pub fn heterogeneous() -> Failure {
    Failure::error("heterogeneous jobs (hetjob, or options around a \":\") are not supported")
}
