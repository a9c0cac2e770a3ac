//! Logging in to a node: only into a job of one's own, and only for as long as that runs.
//!
//! `pam_exec` runs `admit` when sshd checks an account, and again when it opens the session. It is then a child
//! of the process that all of the login will descend from, so it moves that parent into the job.

mod lobby;

pub use lobby::{LOBBY_DELAY, close_lobby, open_lobby};

use anyhow::{Context, Result, bail, ensure};
use nix::unistd::{User, geteuid, getppid};
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use crate::{host, site};
use lobby::Lobby;
use sluice_model::Uid;
use sluice_model::config::{self, Config};

/// What PAM asks about a login.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoginPhase {
    Account,
    OpenSession,
    CloseSession,
}

/// Fails, with words for the user, unless the login may go on. `spool` defaults to the one in `slurm.conf`.
pub fn admit(user: &str, phase: LoginPhase, spool: Option<&Path>) -> Result<()> {
    let account = User::from_name(user).ok().flatten().with_context(|| format!("there is no user {user:?}"))?;
    // Before anything that could fail or hang: root has to get in to mend it.
    if account.uid.is_root() || phase == LoginPhase::CloseSession {
        return Ok(());
    }
    ensure!(geteuid().is_root(), "only a program that runs as root, such as sshd, can check logins");
    let spool = spool.map_or_else(configured_spool, |spool| Ok(spool.into()))?;
    require_daemon(&spool)?;
    let lobby = newest_running(&spool, Uid(account.uid.as_raw()))?;
    if phase == LoginPhase::OpenSession {
        lobby.adopt(getppid())?;
    }
    Ok(())
}

fn configured_spool() -> Result<PathBuf> {
    let config = Config::load(config::default_path()).context("cannot read the cluster's configuration")?;
    let node = site::own_node(&config, None)?.with_context(|| format!("{} is not a node", host::short_name()))?;
    Ok(site::spool_path(&config, &node))
}

/// Without its daemon, a node would not learn that a job was cancelled. The daemon keeps the folder locked.
fn require_daemon(spool: &Path) -> Result<()> {
    let folder = File::open(spool).with_context(|| format!("cannot open the spool folder {}", spool.display()))?;
    ensure!(matches!(folder.try_lock_shared(), Err(TryLockError::WouldBlock)), "the node's daemon is not running");
    Ok(())
}

fn newest_running(spool: &Path, user: Uid) -> Result<Lobby> {
    let folders: Vec<_> = fs::read_dir(spool)?.flatten().map(|entry| entry.path()).collect();
    let theirs = lobby::lobbies_of(user, &folders).into_iter();
    match theirs.max_by_key(|lobby| (!lobby.is_suspended(), lobby.opened())) {
        Some(lobby) if lobby.is_suspended() => bail!("your job {} is suspended", lobby.job()),
        Some(lobby) => Ok(lobby),
        None => bail!("you have no running job on {}", host::short_name()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn root_gets_in_whatever_the_state_of_the_node() {
        for phase in [LoginPhase::Account, LoginPhase::OpenSession] {
            admit("root", phase, Some(Path::new("/no/such/spool"))).unwrap();
            assert!(admit("nobody", phase, Some(Path::new("/no/such/spool"))).is_err());
        }
    }

    #[test]
    fn a_daemon_is_known_by_its_lock() {
        let folder = tempfile::tempdir().unwrap();
        assert!(require_daemon(folder.path()).is_err());
        let spool = folder.path().join("spool");
        let _daemon = crate::spool::Spool::open(&spool, None).unwrap();
        require_daemon(&spool).unwrap();
    }
}
