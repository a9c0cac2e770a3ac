//! The hosts that `sluice status` asks when it is given none: a text file that people may edit too.

use anyhow::{Context, bail};
use itertools::Itertools;
use sluice_remote::Host;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::{env, fs};

pub struct SavedHosts(PathBuf);

impl SavedHosts {
    pub fn usual() -> anyhow::Result<SavedHosts> {
        let stated = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        let folder = stated.or_else(|| Some(env::home_dir()?.join(".config"))).context("you have no home folder")?;
        Ok(SavedHosts(folder.join("sluice/hosts")))
    }

    pub fn read(&self) -> anyhow::Result<Vec<Host>> {
        let text = self.text()?;
        let hosts = (1..).zip(text.lines()).flat_map(|(number, line)| {
            names(line).map(move |name| name.parse().with_context(|| format!("{}, line {number}", self.0.display())))
        });
        hosts.process_results(|hosts| hosts.unique().collect())
    }

    pub fn add(&self, hosts: &[Host]) -> anyhow::Result<()> {
        let (known, text) = (self.read()?, self.text()?);
        let new = hosts.iter().filter(|host| !known.contains(host)).map(Host::as_str);
        self.write(text.lines().chain(new).map(String::from))
    }

    /// Comments stay, but for one on the line of a host that goes.
    pub fn forget(&self, hosts: &[Host]) -> anyhow::Result<()> {
        let (known, text) = (self.read()?, self.text()?);
        if let Some(unknown) = hosts.iter().find(|host| !known.contains(host)) {
            let saved = if known.is_empty() { "none".into() } else { known.iter().join(", ") };
            bail!("{unknown} is not among the saved hosts ({saved})");
        }
        let stays = |name: &&str| hosts.iter().all(|host| host.as_str() != *name);
        self.write(text.lines().filter_map(|line| match names(line).all(|name| stays(&name)) {
            true => Some(line.into()),
            false => Some(names(line).filter(stays).join(" ")).filter(|rest| !rest.is_empty()),
        }))
    }

    fn text(&self) -> anyhow::Result<String> {
        match fs::read_to_string(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
            text => Ok(text
                .with_context(|| format!("cannot read {}", self.0.display()))?
                .replace('\u{feff}', "")
                .replace("\r\n", "\n")
                .replace('\r', "\n")),
        }
    }

    /// Whole or not at all, since home folders fill up. A link to the file stays a link.
    fn write(&self, lines: impl Iterator<Item = String>) -> anyhow::Result<()> {
        let path = self.0.canonicalize().unwrap_or_else(|_| self.0.clone());
        let folder = path.parent().context("the file of hosts is in no folder")?;
        let written = fs::create_dir_all(folder).and_then(|()| {
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(lines.map(|line| line + "\n").join("").as_bytes())?;
            draft.as_file().sync_all()?;
            Ok(draft.persist(&path).map(drop)?)
        });
        written.with_context(|| format!("cannot write {}", path.display()))
    }
}

fn names(line: &str) -> impl Iterator<Item = &str> {
    let before_comment = line.split('#').next().unwrap_or(line);
    before_comment.split(|c: char| c.is_whitespace() || c == ',').filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hosts(names: &[&str]) -> Vec<Host> {
        names.iter().map(|name| name.parse().unwrap()).collect()
    }

    #[test]
    fn a_file_is_read_as_it_was_typed_and_keeps_its_comments() {
        let folder = tempfile::tempdir().unwrap();
        let saved = SavedHosts(folder.path().join("sluice/hosts"));
        saved.add(&hosts(&["a"])).unwrap();
        assert_eq!(saved.read().unwrap(), hosts(&["a"]));
        fs::write(&saved.0, "\u{feff}# work\r\n a # old\r\n\r\nb,\u{a0}me@c\rb").unwrap();
        assert_eq!(saved.read().unwrap(), hosts(&["a", "b", "me@c"]));
        saved.add(&hosts(&["a", "d"])).unwrap();
        saved.forget(&hosts(&["b"])).unwrap();
        assert_eq!(saved.text().unwrap(), "# work\n a # old\n\nme@c\nd\n");
        assert!(saved.forget(&hosts(&["d", "b"])).is_err());
        assert_eq!(saved.read().unwrap(), hosts(&["a", "me@c", "d"]));
    }

    #[test]
    fn a_bad_name_is_refused_with_its_line() {
        let folder = tempfile::tempdir().unwrap();
        let saved = SavedHosts(folder.path().join("hosts"));
        fs::write(&saved.0, "a\n-oProxyCommand=id\n").unwrap();
        assert!(
            format!("{:#}", saved.read().unwrap_err()).contains("hosts, line 2: \"-oProxyCommand=id\" is not a host")
        );
    }
}
