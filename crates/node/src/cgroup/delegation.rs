//! Making room below a version 2 cgroup.
//!
//! A cgroup that hands controllers down may have no processes of its own. So its processes (the daemon,
//! and the shell that started it if there is one) move into a leaf below it. They stay within the same
//! cgroup's limits and accounting, and move back when the last daemon leaves.

use anyhow::Result;
use itertools::Itertools;
use std::path::{Path, PathBuf};

use super::{Controller, file};

const LEAF: &str = "sluice-daemon";
/// A process that forks while it is moved can leave a child behind.
const MOVING_ROUNDS: usize = 10;

/// The cgroup that is ours to divide. A daemon that starts in the leaf was put there by an earlier one, or by
/// systemd's `DelegateSubgroup`.
pub(super) fn base_of(own: PathBuf) -> PathBuf {
    own.parent().filter(|_| own.ends_with(LEAF)).map_or_else(|| own.clone(), Path::to_owned)
}

/// Makes a controller available to the children of `folder`, which is a child of `base`.
pub(super) fn hand_down(base: &Path, folder: &Path, controller: Controller) -> Result<()> {
    let offered = file::read(base, "cgroup.controllers")?.split_whitespace().contains(&controller.name());
    anyhow::ensure!(offered, "the {} controller is not delegated to {}", controller.name(), base.display());
    // The machine's root cgroup, which alone has no type, is exempt from the rule.
    if base.join("cgroup.type").exists() {
        file::make_folder(&base.join(LEAF))?;
        move_processes(base, &base.join(LEAF))?;
    }
    [base, folder].into_iter().try_for_each(|cgroup| enable(cgroup, controller))
}

pub(super) fn enable(cgroup: &Path, controller: Controller) -> Result<()> {
    file::write(cgroup, "cgroup.subtree_control", format_args!("+{}", controller.name()))
}

/// Leaves `base` as it was found, unless it has other children by now.
pub(super) fn take_back(base: &Path) -> Result<()> {
    let leaf = base.join(LEAF);
    if !file::subfolders(base).eq([leaf.clone()]) {
        return Ok(());
    }
    for controller in file::read(base, "cgroup.subtree_control")?.split_whitespace() {
        file::write(base, "cgroup.subtree_control", format_args!("-{controller}"))?;
    }
    move_processes(&leaf, base)?;
    file::remove_folder(&leaf)
}

fn move_processes(from: &Path, to: &Path) -> Result<()> {
    let mut outcome = Ok(());
    for _ in 0..MOVING_ROUNDS {
        let members = file::members(from);
        if members.is_empty() {
            return Ok(());
        }
        outcome = members.iter().try_for_each(|member| file::write(to, "cgroup.procs", member));
    }
    outcome
}
