//! Measuring what a job uses.
//!
//! A cgroup's own record of its peak counts the page cache, so that copying a large file looks like needing
//! the memory. Instead the peak is the larger of two figures: the kernel's record of the largest
//! process, and samples of all processes together.

use nix::unistd::{Pid, SysconfVar, sysconf};
use std::cell::OnceCell;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::cgroup::Cgroup;
use crate::gpu_use::GpuMeter;
use crate::sys::{self, Reaped};
use crate::{process, pseudo_file};
use sluice_model::{Exit, Usage};

const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
const LONGEST_INTERVAL: Duration = Duration::from_secs(5);

/// Counts this process's children, but for the `keepers` among them, which have meters of their own.
pub struct Meter<'a> {
    cgroup: Option<&'a Cgroup>,
    started: Instant,
    pub next_sample: Instant,
    usage: Usage,
    gpus: GpuMeter,
    /// The bytes that the children before these read and wrote: those of earlier jobs, and prologs.
    transferred_before: [u64; 2],
    /// The bytes that keepers read and wrote, once there have been any keepers.
    transferred_by_steps: Option<[u64; 2]>,
    /// By all children, as of when this meter last reaped one.
    transferred_so_far: OnceCell<[u64; 2]>,
}

impl<'a> Meter<'a> {
    /// For a process that has reaped no child yet.
    pub fn start(cgroup: Option<&'a Cgroup>) -> Self {
        Meter::start_from(cgroup, [0, 0])
    }

    pub fn start_after_others(cgroup: Option<&'a Cgroup>) -> Self {
        Meter::start_from(cgroup, transferred_by_children())
    }

    fn start_from(cgroup: Option<&'a Cgroup>, transferred_before: [u64; 2]) -> Self {
        let started = Instant::now();
        Meter {
            cgroup,
            started,
            next_sample: started + SHORTEST_INTERVAL,
            usage: Usage::default(),
            gpus: GpuMeter::default(),
            transferred_before,
            transferred_by_steps: None,
            transferred_so_far: transferred_before.into(),
        }
    }

    fn transferred(&self) -> [u64; 2] {
        *self.transferred_so_far.get_or_init(transferred_by_children)
    }

    /// Often at first, so that short jobs are seen, then more and more seldom.
    pub fn sample(&mut self, keepers: &[Pid]) {
        let resident =
            self.cgroup.and_then(Cgroup::resident_memory).unwrap_or_else(|| resident_in_descendants(keepers));
        self.usage.peak_memory_bytes = self.usage.peak_memory_bytes.max(resident);
        // Supervisors and keepers work in their run's folder.
        self.gpus.sample(Path::new("."), || {
            process::descendants(Pid::this(), keepers)
                .iter()
                .map(|process| process.id.as_raw().unsigned_abs())
                .collect()
        });
        self.next_sample = Instant::now() + (self.started.elapsed() / 10).clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL);
    }

    /// Collects the children that have ended, and says whether others are left.
    pub fn reap(&mut self, keepers: &[Pid]) -> (Vec<(Pid, Exit)>, bool) {
        let mut ended = Vec::new();
        loop {
            let before = if keepers.is_empty() { [0, 0] } else { self.transferred() };
            match sys::reap() {
                Reaped::Child(child, exit, used) => {
                    self.transferred_so_far.take();
                    if keepers.contains(&child) {
                        let (after, earlier) = (self.transferred(), self.transferred_by_steps.unwrap_or_default());
                        self.transferred_by_steps =
                            Some([0, 1].map(|way| earlier[way] + after[way].saturating_sub(before[way])));
                    } else {
                        self.count(&used);
                    }
                    ended.push((child, exit));
                }
                Reaped::NoneEnded => return (ended, true),
                Reaped::NoneLeft => return (ended, false),
            }
        }
    }

    fn count(&mut self, used: &libc::rusage) {
        let micros = |time: libc::timeval| time.tv_sec as u64 * 1_000_000 + time.tv_usec as u64;
        self.usage.user_micros += micros(used.ru_utime);
        self.usage.system_micros += micros(used.ru_stime);
        self.usage.major_faults += used.ru_majflt as u64;
        self.usage.peak_memory_bytes = self.usage.peak_memory_bytes.max(used.ru_maxrss as u64 * 1024);
    }

    /// The peak so far, and all else of the processes that have been reaped.
    pub fn of_the_ended(&self) -> Usage {
        Usage { user_micros: self.usage.user_micros, system_micros: self.usage.system_micros, ..self.totals() }
    }

    /// Complete once every process has been reaped.
    pub fn totals(&self) -> Usage {
        let mut usage =
            Usage { gpu_percent: self.gpus.mean_percent(), peak_gpu_memory_bytes: self.gpus.peak_bytes, ..self.usage };
        // A process's peak includes shared libraries, and its time as a copy of us before its exec.
        let charged = self.cgroup.and_then(Cgroup::peak_memory).unwrap_or(u64::MAX);
        usage.peak_memory_bytes = usage.peak_memory_bytes.min(charged);
        // The cgroup's figures are coarser, and in version 1 a script's include its steps. But they have the
        // processes that still run, and those whose parent never waited for them.
        if let Some((user, system)) =
            self.cgroup.filter(|_| self.transferred_by_steps.is_none()).and_then(Cgroup::cpu_time)
            && user + system > usage.user_micros + usage.system_micros
        {
            (usage.user_micros, usage.system_micros) = (user, system);
        }
        let (all, steps) = (self.transferred(), self.transferred_by_steps.unwrap_or_default());
        [usage.read_bytes, usage.written_bytes] =
            [0, 1].map(|way| all[way].saturating_sub(self.transferred_before[way] + steps[way]));
        usage
    }
}

fn resident_in_descendants(keepers: &[Pid]) -> u64 {
    let page_bytes = sysconf(SysconfVar::PAGE_SIZE).ok().flatten().unwrap_or(4096) as u64;
    process::descendants(Pid::this(), keepers).iter().map(|process| process.resident_pages * page_bytes).sum()
}

/// The process's counters include its reaped children, and the thread's do not.
fn transferred_by_children() -> [u64; 2] {
    let text = pseudo_file::read("/proc/thread-self/io").unwrap_or_default();
    let ([read, written], all) = (transfers_in(&text), transferred("/proc/self/io"));
    // Reading the first has added to the second.
    let own = [read + text.len() as u64, written];
    [0, 1].map(|way| all[way].saturating_sub(own[way]))
}

/// The bytes read and written.
pub fn transferred(path: &str) -> [u64; 2] {
    transfers_in(&pseudo_file::read(path).unwrap_or_default())
}

fn transfers_in(text: &str) -> [u64; 2] {
    ["rchar: ", "wchar: "].map(|key| text.lines().find_map(|line| line.strip_prefix(key)?.parse().ok()).unwrap_or(0))
}
