//! A job's values, in Slurm's words.

use itertools::Itertools;
use sluice_model::{
    ArrayPart, ArrayTasks, Exit, GPU, Job, JobState, JobView, Memory, Reason, ResourceRequest, ScriptResult,
};
use std::borrow::Cow;
use std::sync::LazyLock;

/// What a job that names no QOS has.
pub use sluice_model::DEFAULT_QOS;
const DEFAULT_TASK_LIST_BYTES: usize = 64;

/// `SLURM_BITSTR_LEN`, where it is set. Zero is no limit.
pub static TASK_LIST_BYTES: LazyLock<Option<usize>> =
    LazyLock::new(|| std::env::var("SLURM_BITSTR_LEN").ok().map(|text| text.trim().parse().unwrap_or(0)));

/// `3`, or `1-9%2` for tasks that share a record. A long list ends in `...`.
pub fn task_list(array: &ArrayPart) -> String {
    let list = match &array.tasks {
        ArrayTasks::One(task) => return task.to_string(),
        ArrayTasks::Folded(tasks) => shortened(tasks.to_string(), TASK_LIST_BYTES.unwrap_or(DEFAULT_TASK_LIST_BYTES)),
    };
    match array.throttle {
        Some(throttle) => format!("{list}%{throttle}"),
        None => list,
    }
}

/// `bytes` counts the NUL that ends a C string. An evenly spaced list is never cut.
fn shortened(mut list: String, bytes: usize) -> String {
    if bytes > 0 && list.len() + 3 > bytes && !list.contains(':') {
        list.truncate(bytes.saturating_sub(4));
        list.push_str(&".".repeat((bytes - 1).min(3)));
    }
    list
}

/// With what Slurm adds to the code: the nodes that are unavailable, or the signal.
pub fn reason(job: &JobView) -> Cow<'static, str> {
    let signal = job.signal.map_or(0, |signal| signal.0);
    match job.reason {
        Reason::ReqNodeNotAvail if !job.node_list.is_empty() => {
            format!("{}, UnavailableNodes:{}", job.reason, job.node_list).into()
        }
        Reason::RaisedSignal if signal > 0 => format!("{}:{signal}({})", job.reason, signal_text(signal)).into(),
        reason => <&str>::from(reason).into(),
    }
}

/// As glibc's `strsignal` has it.
pub fn signal_text(signal: i32) -> String {
    const TEXTS: &str = "Hangup,Interrupt,Quit,Illegal instruction,Trace/breakpoint trap,Aborted,Bus error,\
        Floating point exception,Killed,User defined signal 1,Segmentation fault,User defined signal 2,Broken pipe,\
        Alarm clock,Terminated,Stack fault,Child exited,Continued,Stopped (signal),Stopped,Stopped (tty input),\
        Stopped (tty output),Urgent I/O condition,CPU time limit exceeded,File size limit exceeded,\
        Virtual timer expired,Profiling timer expired,Window changed,I/O possible,Power failure,Bad system call";
    const FIRST_REAL_TIME: i32 = 34;
    match (1..).zip(TEXTS.split(',')).find(|&(number, _)| number == signal) {
        Some((_, text)) => text.into(),
        None if signal >= FIRST_REAL_TIME => format!("Real-time signal {}", signal - FIRST_REAL_TIME),
        None => format!("Unknown signal {signal}"),
    }
}

/// The script's exit status, and the signal that ended it.
pub fn exit_code(job: &Job) -> (u32, i32) {
    match job.script_end.as_ref().map(|end| &end.result) {
        _ if job.state == JobState::Preempted => (0, 0),
        Some(ScriptResult::Exited(Exit::Code(status))) => (*status, 0),
        result => (0, result.and_then(ScriptResult::signal).map_or(0, |signal| signal.0)),
    }
}

/// `cpu=2,gres/gpu:a100=1`
/// The worst end among the steps that `srun` started: `7:0` or `0:15`.
pub fn derived_exit(job: &Job) -> String {
    match job.derived_exit.unwrap_or(Exit::Code(0)) {
        Exit::Code(code) => format!("{code}:0"),
        Exit::Signal(signal) => format!("0:{signal}"),
    }
}

pub fn tres_per_task(resources: &ResourceRequest) -> Option<String> {
    let cpus = resources.cpus_per_task.map(|cpus| format!("cpu={cpus}"));
    let gres = resources.gres_per_task.iter().map(|gres| format!("gres/{}={}", gres.label(), gres.count));
    Some(cpus.into_iter().chain(gres).join(",")).filter(|list| !list.is_empty())
}

pub fn cpus_per_tres(resources: &ResourceRequest) -> Option<String> {
    resources.cpus_per_gpu.map(|cpus| format!("gres/{GPU}:{cpus}"))
}

pub fn mem_per_tres(resources: &ResourceRequest) -> Option<String> {
    match resources.memory? {
        Memory::PerGpu(amount) => Some(format!("gres/{GPU}:{}", amount.0)),
        Memory::PerNode(_) | Memory::PerCpu(_) => None,
    }
}

/// The binding that a request for each task implies.
pub fn tres_bind(resources: &ResourceRequest) -> Option<String> {
    let each = resources.gres_per_task.iter().map(|gres| format!("gres/{}:per_task:{}", gres.name, gres.count));
    Some(each.format("+").to_string()).filter(|list| !list.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_list_is_cut_as_slurm_cuts_it() {
        let cut = (0..=6).map(|bytes| shortened("2-9".into(), bytes)).collect_vec();
        assert_eq!(cut, ["2-9", "", ".", "..", "...", "2...", "2-9"]);
        assert_eq!(shortened("1,4,7,10,13,16,19,22,25".into(), 20), "1,4,7,10,13,16,1...");
    }

    #[test]
    fn signals_are_described_as_by_the_c_library() {
        let texts = [1, 9, 15, 31, 32, 53].map(signal_text);
        assert_eq!(
            texts,
            ["Hangup", "Killed", "Terminated", "Bad system call", "Unknown signal 32", "Real-time signal 19"]
        );
    }
}
