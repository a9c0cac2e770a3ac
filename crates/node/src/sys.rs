//! The system calls that have no safe wrapper. All of the crate's `unsafe` is here, but for the calls into `libpmix`
//! and NVIDIA's library.
#![allow(unsafe_code)]

use itertools::Itertools;
use nix::errno::Errno;
use nix::unistd::{ForkResult, Pid};
use std::fs;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use sluice_model::{Exit, Signal};

/// Proof that this process is a supervisor, which never starts a thread and so may fork freely.
#[derive(Clone, Copy)]
pub struct SingleThreaded(());

impl SingleThreaded {
    /// Sheds what this process inherited by accident: descriptors beyond the standard three, and ignored
    /// signals. Call it before anything else in `main`.
    pub fn claim() -> io::Result<Self> {
        if fs::read_dir("/proc/self/task")?.count() != 1 {
            return Err(io::Error::other("a supervisor must have a single thread"));
        }
        // SAFETY: nothing has run yet that could own a descriptor.
        unsafe { close_all_but(&[]) }?;
        for signal in 1..=libc::SIGRTMAX() {
            // Directly, since the C library will not touch the two signals that its `posix_spawn` ignores.
            let (default_action, mask_bytes) = ([0u64; 4], size_of::<u64>());
            // SAFETY: the zeros cover the kernel's `sigaction` and ask for the default action, which runs no
            // code of ours. Signals that cannot be changed give EINVAL.
            unsafe { libc::syscall(libc::SYS_rt_sigaction, signal, &default_action, 0usize, mask_bytes) };
        }
        Ok(SingleThreaded(()))
    }

    /// Changes the program's only argument as `ps` shows it. What does not fit into its place is cut off.
    pub fn rewrite_argument(self, text: &str) {
        unsafe extern "C" {
            static program_invocation_name: *mut u8;
        }
        static PLACE: OnceLock<Option<(usize, usize)>> = OnceLock::new();
        let measure = || std::env::args_os().map(|word| word.len()).collect_tuple();
        let Some((name_length, room)) = *PLACE.get_or_init(measure) else { return };
        // SAFETY: the kernel lays the arguments out one after another, each with a NUL, in writable memory. The last
        // NUL is left alone, and there is no other thread to read them meanwhile.
        let place = unsafe { std::slice::from_raw_parts_mut(program_invocation_name.add(name_length + 1), room) };
        place.iter_mut().zip(text.bytes().chain(std::iter::repeat(0))).for_each(|(place, byte)| *place = byte);
    }

    /// Like `fork`, but the child has no descriptors beyond the standard three and `kept`. It may use no other
    /// that it has captured.
    pub fn fork_with_only(self, kept: OwnedFd, child: impl FnOnce(OwnedFd) -> i32) -> io::Result<Pid> {
        self.fork_with_only_these(vec![kept], |mut kept| kept.pop().map_or(1, child))
    }

    pub fn fork_with_only_these(self, kept: Vec<OwnedFd>, child: impl FnOnce(Vec<OwnedFd>) -> i32) -> io::Result<Pid> {
        self.fork(|| {
            // SAFETY: the owners of the others are in the parent's frames, to which the child never returns.
            let closed = unsafe { close_all_but(&Vec::from_iter(kept.iter().map(OwnedFd::as_raw_fd))) };
            closed.map_or(1, |()| child(kept))
        })
    }

    /// Runs `child` in a new process, which exits with the status that it returns.
    pub fn fork(self, child: impl FnOnce() -> i32) -> io::Result<Pid> {
        // SAFETY: with one thread, no lock can be held at the fork, so the child may allocate and look up users.
        match unsafe { nix::unistd::fork() }? {
            ForkResult::Parent { child } => Ok(child),
            ForkResult::Child => {
                let status = catch_unwind(AssertUnwindSafe(child)).unwrap_or(1);
                // SAFETY: it never returns, and so keeps the child from running the parent's clean-up.
                unsafe { libc::_exit(status) }
            }
        }
    }
}

/// Closes every descriptor but the standard three and `kept`.
///
/// # Safety
/// Whatever owns the others must not be used or dropped afterwards.
unsafe fn close_all_but(kept: &[RawFd]) -> io::Result<()> {
    let names = fs::read_dir("/proc/self/fd")?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    for descriptor in names.iter().filter_map(|name| name.to_str()?.parse::<RawFd>().ok()) {
        if descriptor > 2 && !kept.contains(&descriptor) {
            // SAFETY: the caller's promise. The listing's own is closed already, which gives a harmless EBADF.
            unsafe { libc::close(descriptor) };
        }
    }
    Ok(())
}

pub enum Reaped {
    /// With what it and its own reaped children used.
    Child(Pid, Exit, Box<libc::rusage>),
    NoneEnded,
    NoneLeft,
}

/// `wait4(2)` without blocking: the wrappers do not say what a single child used.
pub fn reap() -> Reaped {
    // SAFETY: `rusage` holds only integers, for which zero is a value.
    let (mut status, mut usage) = (0, unsafe { std::mem::zeroed() });
    // SAFETY: both pointers are to locals of the types that it writes.
    match unsafe { libc::wait4(-1, &mut status, libc::WNOHANG, &mut usage) } {
        0 => Reaped::NoneEnded,
        ..0 => Reaped::NoneLeft,
        child => {
            let exit = match libc::WIFSIGNALED(status) {
                true => Exit::Signal(Signal(libc::WTERMSIG(status))),
                false => Exit::Code(libc::WEXITSTATUS(status) as u32),
            };
            Reaped::Child(Pid::from_raw(child), exit, Box::new(usage))
        }
    }
}

/// `kill(2)` by number, since the wrappers know no real-time signals. A process that is gone is no error.
pub fn signal(process: Pid, number: i32) {
    // Zero and below would mean whole groups of processes.
    if process.as_raw() > 0 {
        // SAFETY: it takes no pointers.
        unsafe { libc::kill(process.as_raw(), number) };
    }
}

const BPF_PROG_LOAD: libc::c_long = 5;
const BPF_PROG_ATTACH: libc::c_long = 8;
const BPF_PROG_TYPE_CGROUP_DEVICE: u32 = 15;
const BPF_CGROUP_DEVICE: u32 = 6;
/// The filters of the cgroups above go on applying.
const BPF_F_ALLOW_MULTI: u32 = 2;

#[repr(C)]
struct ProgramLoad {
    kind: u32,
    length: u32,
    instructions: u64,
    licence: u64,
}

#[repr(C)]
struct ProgramAttach {
    target: RawFd,
    program: RawFd,
    kind: u32,
    flags: u32,
}

/// Loads an eBPF device filter and attaches it to a cgroup, which keeps it until it is removed.
pub fn attach_device_filter(cgroup: BorrowedFd, instructions: &[[u8; 8]]) -> io::Result<()> {
    let load = ProgramLoad {
        kind: BPF_PROG_TYPE_CGROUP_DEVICE,
        length: instructions.len().try_into().map_err(io::Error::other)?,
        instructions: instructions.as_ptr() as u64,
        licence: c"MIT OR Apache-2.0".as_ptr() as u64,
    };
    // SAFETY: `load` is a prefix of the kernel's `bpf_attr` for this command, of the size given, and what it
    // points to outlives the call.
    let program = Errno::result(unsafe { libc::syscall(libc::SYS_bpf, BPF_PROG_LOAD, &load, size_of_val(&load)) })?;
    // SAFETY: the call has just returned this descriptor, and nothing else owns it.
    let program = unsafe { OwnedFd::from_raw_fd(program as RawFd) };
    let attach = ProgramAttach {
        target: cgroup.as_raw_fd(),
        program: program.as_raw_fd(),
        kind: BPF_CGROUP_DEVICE,
        flags: BPF_F_ALLOW_MULTI,
    };
    // SAFETY: as above; both descriptors are open.
    Errno::result(unsafe { libc::syscall(libc::SYS_bpf, BPF_PROG_ATTACH, &attach, size_of_val(&attach)) })?;
    Ok(())
}
