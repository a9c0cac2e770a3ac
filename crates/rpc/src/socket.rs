//! A daemon's unix socket.

use nix::libc::{O_DIRECTORY, O_PATH};
use rustix::net::sockopt::{Timeout, set_socket_timeout};
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use std::fs::{self, DirBuilder, File, Permissions};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::{convert::Infallible, io, sync::Arc, time::Duration};
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::service::Routes;

use crate::allowance::Allowances;
use crate::caller::Caller;
use crate::guarded::Guarded;
use crate::schema::controller_server::Controller;
use crate::{direct, transport};

/// What fits into `sockaddr_un`.
const MAX_ADDRESS_BYTES: usize = 107;

/// Takes the connections that speak gRPC.
type Grpc = mpsc::UnboundedSender<Result<Guarded<tokio::net::UnixStream, Caller>, Infallible>>;

/// A listening socket that every user who can reach its folder may call. It is unlinked when dropped.
#[derive(Debug)]
pub struct LocalSocket {
    path: PathBuf,
    listener: UnixListener,
}

impl LocalSocket {
    /// Takes the place of a socket that a killed daemon left behind, and refuses one that still answers.
    pub fn bind(path: &Path) -> io::Result<LocalSocket> {
        let listener = listen(path).map_err(|error| at(path, error))?;
        Ok(LocalSocket { path: path.into(), listener })
    }

    /// Serves commands, and gRPC as well.
    pub(crate) async fn serve_commands(self, service: impl Controller, allowances: &Allowances) -> io::Result<()> {
        let service = Arc::new(service);
        let sort = |connection, caller: Caller, grpc: Grpc| {
            let service = service.clone();
            tokio::spawn(async move {
                if direct::is_direct(&connection).await {
                    direct::serve(connection, &caller, &*service).await
                } else if let Ok(guard) = caller.metered() {
                    drop(grpc.send(Ok(Guarded { connection, guard })))
                }
            });
        };
        self.serve_sorting(transport::routes(service.clone()), allowances, sort).await
    }

    pub(crate) async fn serve(self, routes: Routes, allowances: &Allowances) -> io::Result<()> {
        let sort = |connection, guard, grpc: Grpc| drop(grpc.send(Ok(Guarded { connection, guard })));
        self.serve_sorting(routes, allowances, sort).await
    }

    async fn serve_sorting(
        self,
        routes: Routes,
        allowances: &Allowances,
        sort: impl Fn(tokio::net::UnixStream, Caller, Grpc),
    ) -> io::Result<()> {
        let listener = tokio::net::UnixListener::from_std(self.listener.try_clone()?)?;
        let (grpc, incoming) = mpsc::unbounded_channel();
        let accepting = async {
            loop {
                let (connection, _) = transport::accept(|| listener.accept()).await;
                match Caller::admit(&connection, allowances) {
                    Ok(caller) => sort(connection, caller, grpc.clone()),
                    Err(refusal) => direct::turn_away(&connection, refusal),
                }
            }
        };
        let serving =
            transport::server_for_commands().serve_with_incoming(routes, UnboundedReceiverStream::new(incoming));
        tokio::select! {
            result = serving => result.map_err(io::Error::other),
            never = accepting => never,
        }
    }
}

impl Drop for LocalSocket {
    fn drop(&mut self) {
        // One that stays behind is replaced by the next `bind`.
        let _ = fs::remove_file(&self.path);
    }
}

fn listen(path: &Path) -> io::Result<UnixListener> {
    if let Some(folder) = path.parent().filter(|folder| !folder.as_os_str().is_empty() && !folder.exists()) {
        DirBuilder::new().recursive(true).mode(0o755).create(folder)?;
        fs::set_permissions(folder, Permissions::from_mode(0o755))?;
    }
    if fs::symlink_metadata(path).is_ok_and(|found| found.file_type().is_socket()) {
        if Address::of(path).and_then(|address| UnixStream::connect(&address.path)).is_ok() {
            return Err(io::Error::new(io::ErrorKind::AddrInUse, "another daemon is already listening"));
        }
        fs::remove_file(path)?;
    }
    let address = Address::of(path)?;
    let listener = UnixListener::bind(&address.path)?;
    listener.set_nonblocking(true)?;
    fs::set_permissions(path, Permissions::from_mode(0o666))?;
    Ok(listener)
}

pub async fn connect(path: &Path) -> io::Result<tokio::net::UnixStream> {
    let address = Address::of(path).map_err(|error| at(path, error))?;
    tokio::net::UnixStream::connect(&address.path).await.map_err(|error| at(path, error))
}

/// Connecting, too, waits no longer than `patience`: the queue of a daemon that is stopped can be full.
pub fn connect_blocking(path: &Path, patience: Duration) -> io::Result<UnixStream> {
    let connect = |address: Address| {
        let socket = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
        set_socket_timeout(&socket, Timeout::Send, Some(patience))?;
        set_socket_timeout(&socket, Timeout::Recv, Some(patience))?;
        net::connect(&socket, &SocketAddrUnix::new(&address.path)?)?;
        Ok(socket.into())
    };
    Address::of(path).and_then(connect).map_err(|error| at(path, error))
}

fn at(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

/// A name for a socket that is short enough, however deep its folder lies.
struct Address {
    path: PathBuf,
    _folder: Option<File>,
}

impl Address {
    fn of(path: &Path) -> io::Result<Address> {
        match (path.parent(), path.file_name()) {
            (Some(folder), Some(name)) if path.as_os_str().len() > MAX_ADDRESS_BYTES => {
                let folder = File::options().read(true).custom_flags(O_PATH | O_DIRECTORY).open(folder)?;
                let path = Path::new("/proc/self/fd").join(folder.as_raw_fd().to_string()).join(name);
                Ok(Address { path, _folder: Some(folder) })
            }
            _ => Ok(Address { path: path.into(), _folder: None }),
        }
    }
}
