//! Stopping all of a cgroup's processes, in a way that they cannot undo.

use anyhow::Result;
use std::path::Path;

use super::{Version, file};

pub(super) fn set(version: Version, folder: &Path, frozen: bool) -> Result<()> {
    match version {
        Version::V1 => file::write(folder, "freezer.state", if frozen { "FROZEN" } else { "THAWED" }),
        Version::V2 => file::write(folder, "cgroup.freeze", u8::from(frozen)),
    }
}
