//! The lines of `seff`.

use sluice_model::text::duration;
use sluice_model::{Exit, Footprint, Job, JobState, Memory, Mib, Sizing};
use std::fmt::{self, Formatter};

use crate::sacct::run::exit;

pub struct Report<'a> {
    pub job: &'a Job,
    pub used: Option<Footprint>,
    pub cluster: &'a str,
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let job = self.job;
        writeln!(f, "Job ID: {}", job.id)?;
        if job.array.is_some() {
            writeln!(f, "Array Job ID: {}", job.reference())?;
        }
        writeln!(f, "Cluster: {}\nUser/Group: {}/{}", self.cluster, job.owner.user, job.owner.group)?;
        match exit(job) {
            _ if !job.state.has_ended() => writeln!(f, "State: {}", job.state)?,
            Exit::Code(status) => writeln!(f, "State: {} (exit code {status})", job.state)?,
            Exit::Signal(_) => writeln!(f, "State: {} (exit code 0)", job.state)?,
        }
        let tres = job.allocation.as_ref().map_or(&job.needs.tres, |given| &given.tres);
        let nodes = tres.nodes.max(1);
        match tres.cpus {
            1 => writeln!(f, "Cores: 1")?,
            cpus => writeln!(f, "Nodes: {nodes}\nCores per node: {}", cpus / nodes)?,
        }
        match (&self.used, job.state) {
            (Some(used), _) => {
                cpu(f, used)?;
                self.memory(f, used, tres.memory, nodes)?;
                gpus(f, used)
            }
            (None, JobState::Pending) => writeln!(f, "Efficiency not available for jobs in the PENDING state."),
            (None, _) if job.is_live() => {
                writeln!(f, "Efficiency not available until the job has ended. So far: sstat -a -j {}", job.id)
            }
            (None, _) => writeln!(f, "Efficiency not available: nothing was measured. See: sluice why {}", job.id),
        }
    }
}

impl Report<'_> {
    fn memory(&self, f: &mut Formatter<'_>, used: &Footprint, given: Mib, nodes: u32) -> fmt::Result {
        let (total, given) = (used.total_memory_bytes as f64, bytes(given));
        writeln!(f, "Memory Utilized: {}{}", size(total), if nodes > 1 { " (estimated maximum)" } else { "" })?;
        let each = match self.job.needs.memory {
            Some(Memory::PerCpu(amount)) => format!("{}/core", size(bytes(amount))),
            _ => format!("{}/node", size(given / f64::from(nodes))),
        };
        writeln!(f, "Memory Efficiency: {} of {} ({each})", percent(total, given), size(given))?;
        used.killed_at_memory.map_or(Ok(()), |limit| {
            writeln!(f, "Memory Needed: more than {}, the limit at which a process was killed", size(bytes(limit)))
        })
    }
}

fn cpu(f: &mut Formatter<'_>, used: &Footprint) -> fmt::Result {
    let (busy, given) = (used.cpu_time(), used.elapsed.times(used.cpus));
    writeln!(f, "CPU Utilized: {}", duration::long(busy))?;
    writeln!(
        f,
        "CPU Efficiency: {} of {} core-walltime",
        percent(busy.0 as f64, given.0 as f64),
        duration::long(given)
    )?;
    writeln!(f, "Job Wall-clock time: {}", duration::long(used.elapsed))
}

fn gpus(f: &mut Formatter<'_>, used: &Footprint) -> fmt::Result {
    if used.gpus > 0 {
        writeln!(f, "GPUs: {}", used.gpus)?;
        let given = duration::long(used.elapsed.times(used.gpus));
        match used.gpu_percent {
            Some(busy) => writeln!(f, "GPU Efficiency: {busy}% of {given} GPU-walltime")?,
            None => writeln!(f, "GPU Efficiency: not measured")?,
        }
    }
    used.peak_gpu_memory_bytes.map_or(Ok(()), |peak| writeln!(f, "GPU Memory Utilized: {}", size(peak as f64)))
}

/// Nothing where there is no history.
pub fn advice(sizing: &Sizing) -> String {
    let Some(width) = sizing.suggestions.iter().map(|it| it.option.len()).max() else { return String::new() };
    let lines = sizing.suggestions.iter().map(|it| format!("  {:width$}  {}\n", it.option, it.reason));
    format!("\nNext time, going by {}:\n{}", sizing.basis.replace(char::is_control, "?"), lines.collect::<String>())
}

fn bytes(amount: Mib) -> f64 {
    amount.0 as f64 * f64::from(1 << 20)
}

fn percent(part: f64, whole: f64) -> String {
    format!("{:.2}%", if whole > 0.0 { 100.0 * part / whole } else { 0.0 })
}

/// `612.00 KB`, `1.50 GB`.
fn size(bytes: f64) -> String {
    let scaled =
        ["KB", "MB", "GB", "TB", "PB"].into_iter().zip(1..).map(|(unit, power)| (bytes / 1024_f64.powi(power), unit));
    let (amount, unit) = scaled.take_while(|(amount, _)| *amount >= 1.0).last().unwrap_or((0.0, "MB"));
    format!("{amount:.2} {unit}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use sluice_model::{Identity, JobId, Needs, Seconds, Tres};
    use std::sync::Arc;

    #[test]
    fn an_ended_job_has_the_familiar_lines_and_then_its_gpus() {
        let tres = Tres { cpus: 8, nodes: 2, memory: Mib(8192), ..Tres::default() };
        let job = Job {
            id: JobId(7),
            state: JobState::Completed,
            owner: Arc::new(Identity { user: "ann".into(), group: "bio".into(), ..Identity::default() }),
            needs: Arc::new(Needs { tres, memory: Some(Memory::PerCpu(Mib(1024))), ..Needs::default() }),
            ..Job::default()
        };
        let used = Footprint {
            elapsed: Seconds(600),
            cpus: 8,
            cpu_micros: 1_200_000_000,
            total_memory_bytes: 512 << 20,
            gpus: 2,
            gpu_percent: Some(85),
            peak_gpu_memory_bytes: Some(3 << 29),
            ..Footprint::default()
        };
        let expected = "\
Job ID: 7
Cluster: lab
User/Group: ann/bio
State: COMPLETED (exit code 0)
Nodes: 2
Cores per node: 4
CPU Utilized: 00:20:00
CPU Efficiency: 25.00% of 01:20:00 core-walltime
Job Wall-clock time: 00:10:00
Memory Utilized: 512.00 MB (estimated maximum)
Memory Efficiency: 6.25% of 8.00 GB (1.00 GB/core)
GPUs: 2
GPU Efficiency: 85% of 00:20:00 GPU-walltime
GPU Memory Utilized: 1.50 GB
";
        assert_eq!(Report { job: &job, used: Some(used), cluster: "lab" }.to_string(), expected);
    }
}
