//! `-M` and `--clusters`. There is only ever the one cluster.

use sluice_model::RefusalCode;
use sluice_rpc::ClientError;

use crate::{console::Console, failure::Failure};

/// Passes if `names` includes `own` or `all`, and complains of every other name.
pub fn check(console: &mut Console, names: &str, own: &str) -> Result<(), Failure> {
    let is_own = |name: &&str| name.eq_ignore_ascii_case(own) || name.eq_ignore_ascii_case("all");
    let (known, unknown): (Vec<_>, Vec<_>) = names.split(',').filter(|name| !name.is_empty()).partition(is_own);
    for name in unknown {
        console.error(format_args!("No cluster '{name}' known by database."));
    }
    if !known.is_empty() {
        return Ok(());
    }
    Err(Failure::error(format_args!(
        "'{names}' can't be reached now, or it is an invalid entry for --cluster.  \
         Use 'sacctmgr list clusters' to see available clusters."
    ))
    .note(format_args!("this cluster is named {own}")))
}

/// `check`, with the last line that every command but `sbatch` adds.
pub fn require(console: &mut Console, names: &str, own: &str) -> Result<(), Failure> {
    let last = crate::failure::Message::Fatal("Could not get cluster information".to_owned());
    check(console, names, own).map_err(|failure| failure.then(last))
}

/// For a part of the cluster's view that `PrivateData` may have kept from the caller.
pub fn unless_private(private: bool) -> Result<(), ClientError> {
    if private { Err(RefusalCode::AccessDenied.because("this site's PrivateData hides it").into()) } else { Ok(()) }
}
