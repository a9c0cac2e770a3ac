//! Measures a real controller, with its store and TLS, under a large cluster whose nodes are simulated on loopback.
//!
//! usage: load NODES WAITING_JOBS ENDED_JOBS [FOLDER]
//!
//! The generated store is kept in FOLDER, if one is named, and used again by the next run. Its running jobs reach their
//! time limits within hours, so it does not keep.

mod controller;
mod history;
mod measures;
mod nodes;
mod seed;
mod site;
mod timing;

use anyhow::{Context, bail};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use std::path::{Path, PathBuf};

use site::Site;

fn main() -> anyhow::Result<()> {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most, most)?;
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (nodes, waiting, ended, kept) = match &arguments[..] {
        [role, folder] if role == controller::ROLE => return controller::serve(Path::new(folder)),
        [nodes, waiting, ended] => (nodes, waiting, ended, None),
        [nodes, waiting, ended, folder] => (nodes, waiting, ended, Some(PathBuf::from(folder))),
        _ => bail!("usage: load NODES WAITING_JOBS ENDED_JOBS [FOLDER]"),
    };
    let nodes = nodes.parse::<usize>().ok().filter(|&nodes| nodes >= site::LEAST_NODES);
    let nodes = nodes.with_context(|| format!("NODES is a number, at least {}", site::LEAST_NODES))?;
    let waiting: usize = waiting.parse().context("WAITING_JOBS is a number")?;
    let ended: u32 = ended.parse().context("ENDED_JOBS is a number")?;

    let folder = tempfile::tempdir()?;
    let site = Site::create(folder.path(), nodes)?;
    let seed = kept.as_deref().unwrap_or(folder.path()).join(format!("{nodes}-{waiting}-{ended}"));
    if !seed.exists() {
        let unfinished = seed.with_extension("part");
        let _ = std::fs::remove_dir_all(&unfinished);
        seed::generate(&site, waiting, ended, &unfinished)?;
        std::fs::rename(unfinished, &seed)?;
    }
    std::fs::create_dir_all(&site.config.state_dir)?;
    for file in seed.read_dir()? {
        let file = file?;
        let copy = site.config.state_dir.join(file.file_name());
        std::fs::copy(file.path(), &copy)?;
        std::fs::File::open(copy)?.sync_all()?;
    }
    measures::run(&site, waiting, ended)
}
