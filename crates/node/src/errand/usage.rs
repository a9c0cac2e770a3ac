//! What a job's script and steps have used so far.

use nix::unistd::{Pid, SysconfVar, sysconf};
use serde::{Deserialize, Serialize};
use std::io::{self, Write};

use super::{Errand, Meeting, read_answer};
use crate::process;
use crate::spool::{self, Spool};
use crate::supervisor::Instruction;
use crate::supervisor::meter::{self, Meter};
use sluice_model::{NodeUsage, RunId, StepId, StepUsage, Usage};

#[derive(Serialize, Deserialize)]
struct Reading {
    /// Absent from the supervisor.
    step: Option<StepId>,
    /// How many keepers the supervisor has asked to answer too.
    keepers: usize,
    /// With the processes. Absent where nothing runs.
    used: Option<(Usage, Vec<u32>)>,
}

/// The daemon's part. A keeper that ends before it hears the order is waited for until `patience` is over.
pub async fn gather(spool: &Spool, run: RunId, patience: std::time::Duration) -> io::Result<NodeUsage> {
    let meeting = Meeting::call(spool, run, Instruction::Measure).await?;
    let (mut steps, mut heard, mut expected) = (Vec::new(), 0, None);
    while expected.is_none_or(|expected| heard < expected) {
        let next = async { read_answer::<Reading>(meeting.next().await?).await };
        let reading = match tokio::time::timeout(patience, next).await {
            Err(_) if expected.is_some() => break,
            reading => reading??,
        };
        heard += 1;
        expected = expected.or(reading.step.is_none().then_some(1 + reading.keepers));
        steps.extend(reading.used.map(|(usage, pids)| StepUsage { step: reading.step, usage, pids }));
    }
    Ok(NodeUsage { steps })
}

/// The part of the supervisor, which names its `keepers`, and of each keeper, which names its `step`.
pub fn answer(errand: Errand, step: Option<StepId>, meter: Option<&mut Meter>, keepers: &[Pid]) {
    let used = meter.map(|meter| {
        meter.sample(keepers);
        let living = process::descendants(Pid::this(), keepers);
        let usage = living.iter().fold(meter.of_the_ended(), |usage, process| add_living(usage, process.id));
        (usage, living.iter().map(|process| process.id.as_raw().unsigned_abs()).collect())
    });
    let reading = Reading { step, keepers: keepers.len(), used };
    // The daemon may have given up.
    let _ = errand.connect().and_then(|mut daemon| daemon.write_all(&spool::frame(&reading)?));
}

/// A process's counters include the children that it has waited for.
fn add_living(usage: Usage, process: Pid) -> Usage {
    let stat = std::fs::read(format!("/proc/{process}/stat")).unwrap_or_default();
    let after_name = stat.rsplit(|&byte| byte == b')').next().unwrap_or_default();
    let fields: Vec<u64> =
        String::from_utf8_lossy(after_name).split_whitespace().map(|n| n.parse().unwrap_or(0)).collect();
    let sum = |places: [usize; 2]| places.iter().filter_map(|&place| fields.get(place)).sum::<u64>();
    let tick_micros = 1_000_000 / sysconf(SysconfVar::CLK_TCK).ok().flatten().unwrap_or(100).unsigned_abs();
    let [read, written] = meter::transferred(&format!("/proc/{process}/io"));
    Usage {
        major_faults: usage.major_faults + sum([9, 10]),
        user_micros: usage.user_micros + sum([11, 13]) * tick_micros,
        system_micros: usage.system_micros + sum([12, 14]) * tick_micros,
        read_bytes: usage.read_bytes + read,
        written_bytes: usage.written_bytes + written,
        ..usage
    }
}
