//! Readers that need no cluster.

use sluice_foreign::Snapshot;
use sluice_model::config::{Report, Severity};
use sluice_model::text::date::{self, Lean};
use sluice_model::text::pattern::{self, Expansion};
use sluice_model::text::{binding, duration, gres, hostlist, licenses, memory};
use sluice_model::{ArrayRequest, Dependency, FromHub, Job, JobId, JobRef, MpiFrames, Resource, TimeLimit, ToHub, Uid};
use sluice_rpc::StepDoor;
use sluice_scheduler::Scheduler;
use std::io::Write;
use std::os::unix::net::{UnixListener, UnixStream};
use std::{fs, path::Path};

use crate::cluster::START;

/// `slurm.conf`, `gres.conf` and `cgroup.conf`, with a form feed between them.
pub fn configuration(input: &[u8]) {
    let mut parts = input.split(|&byte| byte == b'\x0c');
    for name in ["slurm.conf", "gres.conf", "cgroup.conf"] {
        fs::write(name, parts.next().unwrap_or_default()).unwrap();
    }
    let report = Report::of_file(Path::new("slurm.conf"));
    assert!(report.findings.iter().all(|finding| !finding.to_string().is_empty()));
    if report.with_severity(Severity::Error).next().is_none() && report.config.nodes.len() < 100 {
        report.config.settings();
        Scheduler::restore(report.config.into(), Default::default(), START).settle(START);
    }
}

/// Whatever is read has to mean the same once it is written.
pub fn values(input: &[u8]) {
    pattern::expand(input, &Job::default(), Expansion::OnHost("n1"));
    let Ok(text) = str::from_utf8(input) else { return };
    if let Some(names) = hostlist::expand(text).ok().filter(|names| names.len() < 1000) {
        assert_eq!(hostlist::expand(&hostlist::fold(&names)).unwrap(), names);
        assert_eq!(hostlist::expand(&hostlist::fold_sorted(&names)).unwrap().len(), names.len());
    }
    if let Ok(limit) = text.parse::<TimeLimit>() {
        assert_eq!(duration::long_limit(limit).parse(), Ok(limit));
    }
    if let Ok(length) = duration::parse_seconds(text) {
        assert_eq!(duration::parse_seconds(&duration::long(length)), Ok(length));
    }
    for time in [Lean::Future, Lean::Past].into_iter().flat_map(|lean| date::parse(text, START, lean)) {
        date::write_standard(time);
    }
    date::write_as(START, text);
    if let Ok(amount) = memory::parse(text) {
        memory::write(amount);
    }
    if let Ok(list) = gres::parse(text) {
        assert_eq!(gres::parse(&gres::write_prefixed(&list)), Ok(list));
    }
    if let Some(array) = text.parse::<ArrayRequest>().ok().filter(|array| array.tasks.len() < 1000) {
        assert_eq!(array.tasks.to_string().parse(), Ok(array.tasks));
    }
    if let Ok(dependency) = text.parse::<Dependency>() {
        assert_eq!(dependency.to_string().parse::<Dependency>().unwrap().conditions, dependency.conditions);
    }
    let _ = (text.parse::<JobRef>(), text.parse::<Resource>(), licenses::parse(text));
    let _ = (text.parse::<binding::CpuBinding>().map(|asked| asked.list_in_full()), binding::gres_bindings(text));
}

/// What a keeper, which is root, reads from `srun`; and the frames of MPI that pass through it.
pub fn step_frames(input: &[u8]) {
    let _ = fs::remove_file("keeper");
    let mut door = StepDoor::new(UnixListener::bind("keeper").unwrap()).unwrap();
    let mut srun = UnixStream::connect("keeper").unwrap();
    for piece in input.chunks(100) {
        let _ = srun.write_all(piece);
        door.turn();
        while door.receive().is_some() || door.input().is_some() {}
    }
    let [mut to_hub, mut from_hub] = [(); 2].map(|()| MpiFrames::default());
    [&mut to_hub, &mut from_hub].into_iter().for_each(|frames| frames.push(input));
    while matches!(to_hub.pop::<ToHub>(), Ok(Some(_))) || matches!(from_hub.pop::<FromHub>(), Ok(Some(_))) {}
}

/// A letter picks one of Slurm's recorded outputs after the first, and the rest takes its place.
pub fn slurm_outputs(input: &[u8]) {
    let Some((letter @ b'b'..=b'l', text)) = input.split_first() else { return };
    let mut outputs: Vec<String> =
        include_str!("../../../../fuzz/slurm-outputs.txt").split('\x0c').map(Into::into).collect();
    outputs[usize::from(letter - b'a')] = String::from_utf8_lossy(text).into();
    if let Ok(snapshot) = Snapshot::of_slurm_outputs(Uid(2001), JobId(6), outputs.try_into().unwrap()) {
        let _ = (snapshot.why(None, false), snapshot.why(Some(JobId(1).into()), false), snapshot.vacancies());
        let _ = (snapshot.entitlements(), snapshot.cluster(), snapshot.jobs(Default::default(), true));
    }
}
