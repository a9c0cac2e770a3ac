//! The node daemon and the supervisor of each job.
//!
//! The daemon (`daemon`) turns each launch into a self-contained `plan`, using what it knows of its `host`,
//! and hands that to a `supervisor` process, which confines the job (`cgroup`) and sees it to its end. The
//! two share nothing but the `spool` folder, so either outlives the other. For each of `srun`'s steps the
//! supervisor forks a `keeper`.

mod cgroup;
mod daemon;
mod errand;
mod gpu_use;
mod host;
mod inventory;
mod keeper;
mod mpi;
mod plan;
mod process;
mod pseudo_file;
mod site;
mod spool;
mod ssh;
mod supervisor;
mod sys;

pub use daemon::{Action, Ledger, Options, serve};
pub use host::detect;
pub use plan::Batch;
pub use site::relax;
pub use ssh::{LoginPhase, admit};
pub use supervisor::{Instruction, SUPERVISOR_NAME, supervise};
