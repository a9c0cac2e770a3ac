//! Measuring what a job uses.
//!
//! A cgroup's own record of its peak counts the page cache, so that copying a large file looks like needing
//! the memory. Instead the peak is the larger of two figures that cannot overstate: the kernel's exact
//! peak of the largest process, and samples of all processes together.

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use nix::unistd::{Pid, SysconfVar, sysconf};
use std::time::{Duration, Instant};

use crate::cgroup::Cgroup;
use crate::process;
use sluice_model::Usage;

const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
const LONGEST_INTERVAL: Duration = Duration::from_secs(5);

pub struct Meter<'a> {
    cgroup: Option<&'a Cgroup>,
    started: Instant,
    pub next_sample: Instant,
    peak_bytes: u64,
}

impl<'a> Meter<'a> {
    pub fn start(cgroup: Option<&'a Cgroup>) -> Self {
        let started = Instant::now();
        Meter { cgroup, started, next_sample: started + SHORTEST_INTERVAL, peak_bytes: 0 }
    }

    /// Often at first, so that short jobs are seen, then more and more seldom.
    pub fn sample(&mut self) {
        let resident = self.cgroup.and_then(Cgroup::resident_memory).unwrap_or_else(resident_in_descendants);
        self.peak_bytes = self.peak_bytes.max(resident);
        self.next_sample = Instant::now() + (self.started.elapsed() / 10).clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL);
    }

    /// The totals, once every process has been reaped.
    pub fn finish(self) -> Usage {
        let mut usage = Usage { peak_memory_bytes: self.peak_bytes, ..Usage::default() };
        if let Ok(children) = getrusage(UsageWho::RUSAGE_CHILDREN) {
            usage.user_micros = children.user_time().num_microseconds() as u64;
            usage.system_micros = children.system_time().num_microseconds() as u64;
            usage.peak_memory_bytes = self.peak_bytes.max(children.max_rss() as u64 * 1024);
            usage.major_faults = children.major_page_faults() as u64;
        }
        // The cgroup's figures are coarser, but include children whose parent never waited for them.
        if let Some((user, system)) = self.cgroup.and_then(Cgroup::cpu_time)
            && user + system > usage.user_micros + usage.system_micros
        {
            (usage.user_micros, usage.system_micros) = (user, system);
        }
        // The process's counters include its reaped children, and the thread's do not.
        let (own, all) = (transferred("/proc/thread-self/io"), transferred("/proc/self/io"));
        [usage.read_bytes, usage.written_bytes] = [0, 1].map(|way| all[way].saturating_sub(own[way]));
        usage
    }
}

fn resident_in_descendants() -> u64 {
    let page_bytes = sysconf(SysconfVar::PAGE_SIZE).ok().flatten().unwrap_or(4096) as u64;
    process::descendants(Pid::this()).iter().map(|process| process.resident_pages * page_bytes).sum()
}

/// The bytes read and written.
fn transferred(path: &str) -> [u64; 2] {
    let text = std::fs::read_to_string(path).unwrap_or_default();
    ["rchar: ", "wchar: "].map(|key| text.lines().find_map(|line| line.strip_prefix(key)?.parse().ok()).unwrap_or(0))
}
