//! Keeps other users of the node off the loopback port that `libpmix` opens.
//!
//! The library believes whatever user id a client names, and offers no way to vet a connection. So this program
//! defines `accept`, which the loader prefers to the C library's, and asks the kernel whose the other end is.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::SocketAddrV4;
use std::os::fd::{FromRawFd, IntoRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, ensure};
use itertools::Itertools;

/// Only in the process that serves PMIx. Elsewhere `accept` is the usual one.
static GUARDED: AtomicBool = AtomicBool::new(false);

/// From now on, libraries in this process accept connections from its own user alone.
pub fn guard() -> Result<()> {
    // SAFETY: it only looks a name up.
    let found = unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"accept".as_ptr()) };
    ensure!(std::ptr::addr_eq(found, accept as *const ()), "this build of sluice cannot keep other users out of PMIx");
    GUARDED.store(true, Ordering::Relaxed);
    Ok(())
}

/// # Safety
/// As for the C library's.
#[unsafe(no_mangle)]
unsafe extern "C" fn accept(listener: c_int, address: *mut libc::sockaddr, length: *mut libc::socklen_t) -> c_int {
    // SAFETY: the caller's promise.
    let accepted = unsafe { libc::accept4(listener, address, length, 0) };
    if accepted < 0 || !GUARDED.load(Ordering::Relaxed) {
        return accepted;
    }
    // SAFETY: it was just opened, and nobody else knows of it.
    let connection = unsafe { OwnedFd::from_raw_fd(accepted) };
    if peer_user(&connection) == Some(nix::unistd::getuid().as_raw()) {
        return connection.into_raw_fd();
    }
    drop(connection);
    // An error would make the library stop listening, so it gets a client that has hung up without a word.
    UnixStream::pair().map_or(-1, |(silent, _)| silent.into_raw_fd())
}

/// Who made the socket at the other end, if that is on this host and still open.
fn peer_user(connection: &OwnedFd) -> Option<u32> {
    const ESTABLISHED: &str = "01";
    /// A row can be missed while other sockets come and go.
    const READINGS: usize = 3;
    let ours = as_listed(rustix::net::getsockname(connection).ok()?.try_into().ok()?);
    let theirs = as_listed(rustix::net::getpeername(connection).ok()??.try_into().ok()?);
    let user = |row: String| {
        let (_, local, remote, state, _, _, _, user) = row.split_ascii_whitespace().next_tuple()?;
        (local == theirs && remote == ours && state == ESTABLISHED).then(|| user.parse().ok())?
    };
    let read = |_| BufReader::new(File::open("/proc/net/tcp").ok()?).lines().map_while(Result::ok).find_map(user);
    (0..READINGS).find_map(read)
}

fn as_listed(address: SocketAddrV4) -> String {
    format!("{:08X}:{:04X}", u32::from_ne_bytes(address.ip().octets()), address.port())
}

#[test]
fn the_kernel_names_the_user_of_a_connection_while_it_is_open() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let client = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let connection = listener.accept().unwrap().0.into();
    assert_eq!(peer_user(&connection), Some(nix::unistd::getuid().as_raw()));
    drop(client);
    assert_eq!(peer_user(&connection), None);
}
