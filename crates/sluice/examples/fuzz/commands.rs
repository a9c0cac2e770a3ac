//! Whole commands, and raw calls, against a cluster with a few jobs and accounts.

use sluice_model::{Change, JobId, NodeRange, ResourceRequest, StepRequest};
use sluice_rpc::{Client, SOCKET_VARIABLE};
use sluice_scheduler::Scheduler;
use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Arc, LazyLock};
use std::{env, fs, thread};

use crate::cluster::{Cluster, SOCKET};

/// The others start programs or need nodes.
const COMMANDS: [&str; 10] =
    ["sacct", "sacctmgr", "sbatch", "scancel", "scontrol", "seff", "sinfo", "sprio", "squeue", "sshare"];

const SETUP: &str = "sacctmgr -i add account physics,ml GrpTRES=cpu=30
sacctmgr -i add user alice,bob Account=physics MaxJobs=3
sacctmgr -i add qos high Priority=10 Preempt=normal MaxTRESPerUser=gres/gpu=3
sacctmgr -i modify account root set QOS=normal,high
scontrol create ReservationName=upkeep StartTime=2027-02-01 Duration=60 Users=root Nodes=n1
sbatch -N2 -n8 --wrap true
sbatch -p gpu --gres=gpu:2 -L matlab:2 --wrap true
sbatch -a 1-9%2 -c2 --wrap true
sbatch -N3 --exclusive --wrap true
sbatch -d afterok:1 --wrap true
sbatch -H --wrap true";

static PREPARED: LazyLock<(Arc<Cluster>, Scheduler)> = LazyLock::new(|| {
    let cluster = Cluster::serve();
    if env::var(SOCKET_VARIABLE).is_ok_and(|socket| socket != SOCKET) {
        let listener = UnixListener::bind(env::var(SOCKET_VARIABLE).unwrap()).unwrap();
        thread::spawn(move || listener.incoming().flatten().enumerate().for_each(|call| drop(record(call))));
    }
    SETUP.lines().for_each(|line| run(line.split(' ').map(str::as_bytes)));
    let nodes = Some(NodeRange { min: 2, max: 2 });
    let resources = ResourceRequest { nodes, tasks: Some(2), cpus_per_task: Some(1), ..Default::default() };
    let step = StepRequest { job: JobId(1), resources, exact: true, ..Default::default() };
    Client::new().change(Change::CreateStep(step.into())).unwrap();
    let state = cluster.state();
    assert_eq!(state.last_job_id(), JobId(8));
    (cluster, state)
});

fn run<'a>(mut words: impl Iterator<Item = &'a [u8]>) {
    let name = words.next().unwrap_or_default();
    if let Some(name) = COMMANDS.iter().find(|known| known.as_bytes() == name) {
        sluice_compat::run(name, words.map(|word| OsStr::from_bytes(word).into()).collect());
    }
}

fn afresh(work: impl FnOnce()) {
    let (cluster, state) = &*PREPARED;
    cluster.return_to(state);
    work();
    cluster.look_ahead(state);
}

/// A command a line, with tabs between its words. No argument can hold a NUL.
pub fn lines(input: &[u8]) {
    let lines = input.split(|byte| b"\n\0".contains(byte)).take(3);
    afresh(|| lines.for_each(|line| run(line.split(|&byte| byte == b'\t'))));
}

fn with_file(file: &[u8], commands: &str) {
    fs::write("input", file).unwrap();
    lines(commands.replace(' ', "\t").as_bytes());
}

pub fn script(input: &[u8]) {
    with_file(input, "sbatch ./input\nscontrol show job 9");
}

pub fn accounts(input: &[u8]) {
    with_file(input, "sacctmgr -i load input\nsacctmgr dump fuzz file=output\nsbatch --wrap true");
}

/// A frame's tag, and its message.
pub fn frames(input: &[u8]) {
    let Some((tag, message)) = input.split_first().filter(|(tag, _)| (1..=3).contains(*tag)) else { return };
    afresh(|| {
        let mut daemon = UnixStream::connect(SOCKET).unwrap();
        daemon.write_all(&[&[*tag], &(message.len() as u32).to_le_bytes()[..], message].concat()).unwrap();
        assert!(io::copy(&mut daemon, &mut io::sink()).unwrap() > 0);
    });
}

/// Where `SLUICE_SOCKET` has another name, calls pass through here and are kept as inputs for `frames`.
fn record((number, mut command): (usize, UnixStream)) -> io::Result<u64> {
    let (mut header, mut daemon) = ([0; 5], UnixStream::connect(SOCKET)?);
    command.read_exact(&mut header)?;
    let [tag, length @ ..] = header;
    let mut message = vec![0; u32::from_le_bytes(length) as usize];
    command.read_exact(&mut message)?;
    fs::write(format!("/seeds/wire/{number}"), [&[tag], &message[..]].concat())?;
    daemon.write_all(&[&header, &message[..]].concat())?;
    io::copy(&mut daemon, &mut command)
}
