//! Where a command finds its cluster.

use nix::unistd::{Uid, geteuid};
use rustix::net::sockopt::socket_peercred;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io};

use crate::socket;

pub const CONTROLLER_SOCKET: &str = "/run/sluice/controller.sock";
pub const NODE_SOCKET: &str = "/run/sluice/node.sock";
/// Names the only socket that commands will try.
pub const SOCKET_VARIABLE: &str = "SLUICE_SOCKET";

/// The state folder of `sluice up`, as far as commands need to know it.
#[derive(Clone, Debug)]
pub struct UpFolder(pub PathBuf);

impl UpFolder {
    /// The folder that is used without `--state`. An ordinary user without a home has none.
    pub fn usual() -> Option<UpFolder> {
        if geteuid().is_root() {
            return Some(UpFolder::of_root());
        }
        let stated = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        Some(UpFolder(stated.or_else(|| Some(env::home_dir()?.join(".local/state")))?.join("sluice")))
    }

    fn of_root() -> UpFolder {
        UpFolder("/var/lib/sluice".into())
    }

    /// The folder whose `bin` holds the running program.
    fn of_this_program() -> Option<UpFolder> {
        let folder = UpFolder(env::current_exe().ok()?.parent()?.parent()?.into());
        folder.lock().exists().then_some(folder)
    }

    /// Holds a copy of the program, and the commands as links to it.
    pub fn bin(&self) -> PathBuf {
        self.0.join("bin")
    }

    pub fn lock(&self) -> PathBuf {
        self.0.join("up.lock")
    }

    /// Holds the socket, and is there only while the cluster runs.
    pub fn run(&self) -> PathBuf {
        self.0.join("run")
    }

    pub fn socket(&self) -> PathBuf {
        self.run().join("controller.sock")
    }
}

/// Where the node of `sluice up` serves its steps, in place of a port.
pub fn steps_socket_beside(controller_socket: &Path) -> PathBuf {
    controller_socket.with_file_name("steps.sock")
}

/// The sockets to try, in order.
pub fn candidates() -> Vec<PathBuf> {
    if let Some(named) = env::var_os(SOCKET_VARIABLE).filter(|named| !named.is_empty()) {
        return vec![named.into()];
    }
    if let Some(folder) = UpFolder::of_this_program() {
        return vec![folder.socket()];
    }
    let of_up = UpFolder::usual().into_iter().chain([UpFolder::of_root()]).map(|folder| folder.socket());
    [CONTROLLER_SOCKET.into(), NODE_SOCKET.into()].into_iter().chain(of_up).collect()
}

/// Whether a daemon may be on its way back: one has been here, and ours would be let in.
pub fn is_expected(candidates: &[PathBuf]) -> bool {
    candidates.iter().filter_map(|socket| socket.parent()).any(|folder| folder.join(".").exists())
}

/// The first of the sockets that answers.
pub fn connect(candidates: &[PathBuf], patience: Duration) -> io::Result<UnixStream> {
    let mut telling = None;
    for path in candidates {
        match socket::connect_blocking(path, patience).and_then(|stream| check_owner(path, stream)) {
            Ok(stream) => return Ok(stream),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => telling = telling.or(Some(error)),
        }
    }
    Err(telling.unwrap_or_else(|| {
        let first = candidates.first().map(|path| path.display().to_string()).unwrap_or_default();
        io::Error::other(format!("no daemon listens at {first}; `sluice up` starts a cluster on this machine"))
    }))
}

/// A submission carries the user's environment, so it must not go to whoever managed to make a socket.
fn check_owner(path: &Path, stream: UnixStream) -> io::Result<UnixStream> {
    let owner = Uid::from_raw(socket_peercred(&stream)?.uid.as_raw());
    let only_root_could_place = path == Path::new(CONTROLLER_SOCKET) || path == Path::new(NODE_SOCKET);
    if only_root_could_place || owner.is_root() || owner == geteuid() {
        return Ok(stream);
    }
    Err(io::Error::other(format!("{} is the private cluster of the user with id {owner}", path.display())))
}
