//! `srun --mpi`.

mod hub;

pub use hub::{Abort, Hub};

use sluice_model::MpiKind;
use std::io::Write;

use crate::console::Console;
use crate::failure::Failure;

/// Sites name the version of the library that Slurm was built with. Here it is found at run time.
const PMIX_VERSIONS: [&str; 3] = ["pmix_v3", "pmix_v4", "pmix_v5"];

/// `list` is answered here, and ends the command with a `Failure` of status 0.
pub fn choose(console: &mut Console, name: &str) -> Result<Option<MpiKind>, Failure> {
    match name.strip_prefix("mpi/").unwrap_or(name) {
        "none" | "openmpi" => Ok(None),
        "pmi2" => Ok(Some(MpiKind::Pmi2)),
        name if name == "pmix" || PMIX_VERSIONS.contains(&name) => Ok(Some(MpiKind::Pmix)),
        "list" => {
            writeln!(console, "MPI plugin types are...\n\tnone\n\tpmix\n\tpmi2")?;
            writeln!(console, "specific pmix plugin versions available: {}", PMIX_VERSIONS.join(","))?;
            console.flush()?;
            Err(Failure::silent(0))
        }
        _ => Err(Failure::error(format_args!(
            "Couldn't find the specified plugin name for mpi/{name} looking at all files"
        ))
        .then_error(format_args!("cannot find mpi plugin for mpi/{name}"))
        .then_error(format_args!("MPI: Cannot create context for mpi/{name}"))
        .then_error("MPI: Unable to load any plugin")
        .then_error(format_args!("Invalid MPI type '{name}', --mpi=list for acceptable types"))),
    }
}
