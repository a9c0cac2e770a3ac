//! `srun` and its tasks, when there is much output, or one of the processes between them dies.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::fs;
use std::io::{self, BufRead, BufReader, Read};
use std::process::{Child, Stdio};

use crate::cluster::{Site, eventually, outcome};

/// Killed when dropped, so that a failing test leaves no step behind.
struct Srun(Child);

impl Srun {
    fn start(site: &Site, arguments: &str) -> Srun {
        let mut command = site.shell(&format!("exec srun {arguments}"));
        Srun(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    fn send(&self, signal: Signal) {
        kill(Pid::from_raw(self.0.id().cast_signed()), signal).unwrap();
    }

    fn wait_for_output(&mut self) {
        self.0.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    }

    fn end(mut self) -> (Option<i32>, String) {
        let messages = io::read_to_string(self.0.stderr.take().unwrap()).unwrap();
        (self.0.wait().unwrap().code(), messages)
    }
}

impl Drop for Srun {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn peak_kib(process: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse().ok()).unwrap()
}

#[test]
fn a_gigabyte_passes_in_bounded_memory() {
    const BYTES: u64 = 1 << 30;
    let site = Site::new();
    let up = site.start();
    let script = format!("echo $PPID >keeper; head -c {BYTES} /dev/zero; until test -e go; do sleep 0.1; done");
    let mut srun = Srun::start(&site, &format!("sh -c '{script}'"));
    let mut output = srun.0.stdout.take().unwrap();
    assert_eq!(io::copy(&mut (&mut output).take(BYTES), &mut io::sink()).unwrap(), BYTES);

    let keeper = fs::read_to_string(site.path("keeper")).unwrap().trim().to_owned();
    let daemons = up.daemons().into_iter().map(|daemon| daemon.to_string());
    let peaks: Vec<_> = daemons.chain([keeper, srun.0.id().to_string()]).map(|process| peak_kib(&process)).collect();
    fs::write(site.path("go"), "").unwrap();
    assert!(peaks.iter().all(|&kib| kib < 100 << 10), "{peaks:?}");
    assert_eq!(io::read_to_string(output).unwrap(), "");
    assert_eq!(srun.end(), (Some(0), String::new()));
}

#[test]
fn input_and_output_stay_whole_while_both_daemons_are_killed_again_and_again() {
    const LINES: usize = 2_000_000;
    let site = Site::new();
    let mut up = site.start();
    site.sh(&format!("seq {LINES} >numbers"));
    let mut srun = Srun::start(&site, "--input=numbers sh -c 'cat; exit 3'");
    let mut count = 0;
    for line in BufReader::new(srun.0.stdout.take().unwrap()).lines() {
        count += 1;
        assert_eq!(line.unwrap().parse(), Ok(count));
        if count % 450_000 == 1 {
            let daemons = up.daemons();
            up.stop(Signal::SIGKILL);
            eventually(|| daemons.iter().all(|daemon| fs::read_link(format!("/proc/{daemon}/exe")).is_err()));
            up = site.start();
        }
    }
    assert_eq!((count, srun.end().0), (LINES, Some(3)));
    eventually(|| site.sh("sacct -nP -j 1 -o jobid,state,exitcode") == "1|FAILED|3:0\n1.0|FAILED|3:0\n");
}

#[test]
fn the_job_of_a_killed_srun_ends_with_its_lease() {
    let site = Site::new();
    let _up = site.start();
    let mut srun = Srun::start(&site, "sh -c 'echo $$ >task; exec yes'");
    srun.wait_for_output();
    srun.send(Signal::SIGKILL);
    eventually(|| site.sh("squeue --noheader").is_empty());
    assert_ne!(outcome(&mut site.shell("kill -0 $(cat task)")).status, Some(0));
}

#[test]
fn sigterm_ends_a_step_whose_output_nobody_reads() {
    let site = Site::new();
    let _up = site.start();
    let mut srun = Srun::start(&site, "yes");
    srun.wait_for_output();
    srun.send(Signal::SIGTERM);
    eventually(|| site.sh("squeue --noheader --steps").is_empty());
    io::copy(srun.0.stdout.as_mut().unwrap(), &mut io::sink()).unwrap();
    let (status, messages) = srun.end();
    assert!(status == Some(137) && messages.starts_with("srun: forcing job termination\n"), "{status:?} {messages}");
}

#[test]
fn a_closed_pipe_lets_a_task_finish_but_not_write_for_ever() {
    let site = Site::new();
    let _up = site.start();
    assert_eq!(site.sh("srun sh -c 'seq 100000; echo finished >note' | head -1; cat note"), "1\nfinished\n");
    let endless = outcome(&mut site.shell("{ srun yes || echo $? >&2; } | head -1"));
    assert!(endless.out == "y\n" && endless.err.ends_with("141\n") && !endless.err.contains("srun:"), "{endless:?}");
}

#[test]
fn output_that_cannot_be_written_fails_srun() {
    let site = Site::new();
    let _up = site.start();
    let full = outcome(&mut site.shell("srun echo precious >/dev/full"));
    assert!(full.status == Some(1) && full.err.contains("No space left on device"), "{full:?}");
}

#[test]
fn a_step_that_could_not_start_is_not_recorded_as_cancelled_by_its_user() {
    let site = Site::new();
    let _up = site.start();
    site.sh("salloc -Q sh -c 'for _ in $(seq 12); do ! srun -o /dev/null/%t true 2>/dev/null || exit; done'");
    assert_eq!(site.sh("sacct -nP -j 1 -o state,exitcode | tail -n +2"), "CANCELLED|0:53\n".repeat(12));
}

#[test]
fn each_srun_in_a_job_makes_a_step_of_its_own_and_up_leaves_nothing_running() {
    let site = Site::new();
    let twice = "srun printenv SLURM_STEP_ID; srun printenv SLURM_STEP_ID";
    let ran = outcome(site.up().args(["--", "salloc", "--quiet", "sh", "-c", twice]));
    assert!(ran.out == "0\n1\n" && !ran.err.contains("the queue is kept"), "{ran:?}");
}
