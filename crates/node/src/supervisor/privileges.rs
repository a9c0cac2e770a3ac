//! Becoming the job's user.

use anyhow::{Context, Result, ensure};
use nix::unistd::{self, Uid};
use std::ffi::CString;

use crate::plan::User;
use sluice_model::Gid;

/// Only root can run jobs for others.
pub fn check(user: &User) -> Result<()> {
    let own = Uid::effective();
    ensure!(
        own.is_root() || own.as_raw() == user.uid.0,
        "this node runs as uid {own}, and cannot run jobs for {}",
        user.name
    );
    Ok(())
}

/// The user's groups on this host. The look-up may have to wait for a directory service.
pub fn groups(user: &User) -> Result<Vec<Gid>> {
    if let Some(known) = &user.groups {
        return Ok(known.clone());
    }
    let groups = unistd::getgrouplist(&CString::new(user.name.as_str())?, user.gid.0.into());
    let groups = groups.with_context(|| format!("cannot look up the groups of {}", user.name))?;
    Ok(groups.into_iter().map(|group| Gid(group.as_raw())).collect())
}

/// For good. A process that is not root's is the user's already: see `check`.
pub fn drop_to(user: &User, groups: &[Gid]) -> Result<()> {
    if Uid::effective().is_root() {
        // Root of a container may be unable to set groups, and needs none for its own jobs.
        unistd::setgroups(&Vec::from_iter(groups.iter().map(|group| group.0.into())))
            .or_else(|error| if user.uid.0 == 0 { Ok(()) } else { Err(error) })
            .context("cannot set groups")?;
        unistd::setgid(user.gid.0.into()).with_context(|| format!("cannot take gid {}", user.gid))?;
        unistd::setuid(Uid::from_raw(user.uid.0)).with_context(|| format!("cannot take uid {}", user.uid))?;
        // Until its exec, the user could otherwise debug it where `fs.suid_dumpable` is 1: outside their cgroup, say.
        nix::sys::prctl::set_dumpable(false)?;
    }
    Ok(())
}
