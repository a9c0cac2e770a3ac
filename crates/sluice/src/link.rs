//! `sluice link`: Slurm's command names, as links to this program.

use anyhow::{Context, bail};
use std::{fs, io, os::unix::fs::symlink, path::Path};

/// Changes nothing if one of the names is taken by something else, such as Slurm's own command.
pub fn commands(folder: &Path, program: &Path) -> anyhow::Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let links: Vec<_> = sluice_compat::COMMANDS.iter().map(|name| folder.join(name)).collect();
    if let Some(taken) = links.iter().find(|link| link.symlink_metadata().is_ok() && !is_ours(link, program)) {
        bail!("{} exists and is not a link to sluice; move it away, or choose another folder", taken.display());
    }
    for link in links {
        point(&link, program).with_context(|| format!("cannot make {}", link.display()))?;
    }
    Ok(())
}

fn is_ours(link: &Path, program: &Path) -> bool {
    link.read_link().is_ok_and(|target| target.ends_with("sluice") || target.file_name() == program.file_name())
}

fn point(link: &Path, program: &Path) -> io::Result<()> {
    match link.read_link() {
        Ok(target) if target == program => return Ok(()),
        Ok(_) => fs::remove_file(link)?,
        Err(_) => {}
    }
    symlink(program, link)
}
