//! The environment that the user would have after logging in to this node.

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;
use nix::unistd::{Uid, User};
use rustix::fs::{MemfdFlags, memfd_create};
use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::plan::{Environment, parse_environment};
use sluice_model::MAX_ENVIRONMENT_BYTES;

const PATIENCE: Duration = Duration::from_secs(120);
const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
/// Parts the listing from whatever the login scripts print.
const MARK: &str = "SLUICE-LOGIN-ENVIRONMENT";

/// Asks the calling user's shell.
pub fn environment() -> Result<Environment> {
    let user = User::from_uid(Uid::current())?.context("the user is not known on this node")?;
    listed_by(login_shell(&user), PATIENCE)
        .with_context(|| format!("cannot get a login environment from {}", user.shell.display()))
}

fn login_shell(user: &User) -> Command {
    let shell = if user.shell.as_os_str().is_empty() { "/bin/sh".as_ref() } else { user.shell.as_path() };
    // A dash before its name makes any shell a login shell. Not all take `-l` together with `-c`.
    let mut name = OsString::from("-");
    name.push(shell.file_name().unwrap_or_default());
    let mut command = Command::new(shell);
    command.arg0(name).env_clear().env("HOME", &user.dir).env("SHELL", shell).env("PATH", DEFAULT_PATH);
    command.env("USER", &user.name).env("LOGNAME", &user.name).env("MAIL", format!("/var/mail/{}", user.name));
    command.envs(assignments(&std::fs::read_to_string("/etc/environment").unwrap_or_default()));
    if user.dir.is_dir() {
        command.current_dir(&user.dir);
    }
    command
}

/// The lines of `/etc/environment`, which PAM would apply to a real login.
fn assignments(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    let pairs = lines.filter_map(|line| line.trim_start_matches("export ").split_once('='));
    pairs.map(|(name, value)| (name, value.trim_matches(['"', '\''])))
}

fn listed_by(mut shell: Command, patience: Duration) -> Result<Environment> {
    // A file, since an agent that a login script leaves running would hold a pipe open.
    let mut listing = File::from(memfd_create("login", MemfdFlags::CLOEXEC)?);
    shell.args(["-c", &format!("echo {MARK}; /usr/bin/env -0")]);
    let mut shell = shell.stdin(Stdio::null()).stdout(listing.try_clone()?).stderr(Stdio::null()).spawn()?;
    let started = Instant::now();
    while shell.try_wait()?.is_none() {
        if started.elapsed() > patience {
            shell.kill()?;
            bail!("it took more than {} seconds", patience.as_secs());
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    let mut output = Vec::new();
    listing.rewind()?;
    listing.take(MAX_ENVIRONMENT_BYTES as u64).read_to_end(&mut output)?;
    let (_, block) = output.split_once_str(&format!("{MARK}\n")).context("it ran no command")?;
    Ok(parse_environment(block.rsplit_once_str("\0").map_or(&[], |(whole_entries, _)| whole_entries)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A shell that runs `profile` before the command that it is given.
    fn shell(profile: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", &format!("{profile}; eval \"$2\""), "sh"]).env_clear();
        command
    }

    #[test]
    fn what_a_profile_prints_is_not_taken_for_variables() {
        let found = listed_by(shell("printf NOISE=1; export A='x\ny'"), PATIENCE).unwrap();
        assert_eq!(found[b"A".as_slice()], "x\ny");
        assert!(!found.keys().any(|name| name.contains_str("NOISE")));
    }

    #[test]
    fn a_shell_that_hangs_or_leaves_is_an_error() {
        let error = |profile, patience| listed_by(shell(profile), patience).unwrap_err().to_string();
        assert_eq!(error("exec /bin/sleep 600", Duration::ZERO), "it took more than 0 seconds");
        assert_eq!(error("exit", PATIENCE), "it ran no command");
    }

    #[test]
    fn the_system_environment_may_have_quotes_and_comments() {
        let found: Vec<_> = assignments("# A=1\r\nPATH=\"/a:/b\"\r\nexport B=x=y\n").collect();
        assert_eq!(found, [("PATH", "/a:/b"), ("B", "x=y")]);
    }
}
