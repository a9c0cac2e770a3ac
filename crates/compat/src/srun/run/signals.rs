//! The signals that `srun` acts on.

use nix::sys::signal::Signal::{self, SIGALRM, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH};
use std::{fs, io};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

pub fn listen() -> io::Result<mpsc::UnboundedReceiver<Signal>> {
    let (sender, received) = mpsc::unbounded_channel();
    let hangup = (!is_ignored(SIGHUP)).then_some(SIGHUP);
    for kind in [SIGALRM, SIGCONT, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH].into_iter().chain(hangup) {
        let (mut arrivals, sender) = (signal(SignalKind::from_raw(kind as i32))?, sender.clone());
        tokio::spawn(async move { while arrivals.recv().await.is_some() && sender.send(kind).is_ok() {} });
    }
    Ok(received)
}

/// As `nohup` leaves it.
fn is_ignored(signal: Signal) -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal as i32 - 1) & 1 == 1)
}
