//! Every option of `salloc`.

use crate::options::{Opt, Order, Table};
use crate::request::table::{Adoption, Attend, Key, MISUSE_STATUS, Row, Script, script};

const fn attend(key: Attend, spelling: &'static str, help: &'static str) -> Row {
    Opt::new(Key::Attend(key), spelling, help)
}

const OWN: &[Row] = &[
    attend(Attend::Immediate, "-I, --immediate[=SECONDS]", "give up unless it starts at once, or within that time")
        .env(&["SALLOC_IMMEDIATE"]),
    attend(Attend::NoShell, "--no-shell", "run nothing, and leave the job for srun --jobid"),
    attend(Attend::KillCommand, "-K, --kill-command[=SIGNAL]", "signal the command if the job is taken away")
        .env(&["SALLOC_KILL_CMD"]),
    attend(Attend::Bell, "--bell", "ring when the job starts, also after a short wait").env(&["SALLOC_BELL"]),
    attend(Attend::NoBell, "--no-bell", "never ring").env(&["SALLOC_NO_BELL"]),
    script(Script::Chdir, "-D, --chdir=FOLDER", "run the command there"),
    script(Script::MemBind, "--mem-bind=HOW", "left in SLURM_MEM_BIND for the job's steps").env(&["SALLOC_MEM_BIND"]),
    Opt::refused("--x11[=NODES]", "displays are not forwarded; ssh -X to the job's node instead"),
];

const ADOPTION: Adoption = Adoption {
    without: &["--test-only"],
    variables: &[
        ("--account", &["SALLOC_ACCOUNT"]),
        ("--acctg-freq", &["SALLOC_ACCTG_FREQ"]),
        ("--bb", &["SALLOC_BURST_BUFFER"]),
        ("--clusters", &["SLURM_CLUSTERS", "SALLOC_CLUSTERS"]),
        ("--constraint", &["SALLOC_CONSTRAINT"]),
        ("--container", &["SALLOC_CONTAINER"]),
        ("--container-id", &["SALLOC_CONTAINER_ID"]),
        ("--core-spec", &["SALLOC_CORE_SPEC"]),
        ("--cpus-per-gpu", &["SALLOC_CPUS_PER_GPU"]),
        ("--delay-boot", &["SALLOC_DELAY_BOOT"]),
        ("--exclusive", &["SALLOC_EXCLUSIVE"]),
        ("--gpu-bind", &["SALLOC_GPU_BIND"]),
        ("--gpu-freq", &["SALLOC_GPU_FREQ"]),
        ("--gpus", &["SALLOC_GPUS"]),
        ("--gpus-per-node", &["SALLOC_GPUS_PER_NODE"]),
        ("--gpus-per-socket", &["SALLOC_GPUS_PER_SOCKET"]),
        ("--gpus-per-task", &["SALLOC_GPUS_PER_TASK"]),
        ("--gres", &["SALLOC_GRES"]),
        ("--gres-flags", &["SALLOC_GRES_FLAGS"]),
        ("--hint", &["SLURM_HINT", "SALLOC_HINT"]),
        ("--mem", &["SALLOC_MEM_PER_NODE"]),
        ("--mem-per-cpu", &["SALLOC_MEM_PER_CPU"]),
        ("--mem-per-gpu", &["SALLOC_MEM_PER_GPU"]),
        ("--network", &["SALLOC_NETWORK"]),
        ("--no-kill", &["SALLOC_NO_KILL"]),
        ("--overcommit", &["SALLOC_OVERCOMMIT"]),
        ("--partition", &["SALLOC_PARTITION"]),
        ("--profile", &["SALLOC_PROFILE"]),
        ("--qos", &["SALLOC_QOS"]),
        ("--reservation", &["SALLOC_RESERVATION"]),
        ("--signal", &["SALLOC_SIGNAL"]),
        ("--spread-job", &["SALLOC_SPREAD_JOB"]),
        ("--switches", &["SALLOC_REQ_SWITCH"]),
        ("--thread-spec", &["SALLOC_THREAD_SPEC"]),
        ("--threads-per-core", &["SALLOC_THREADS_PER_CORE"]),
        ("--time", &["SALLOC_TIMELIMIT"]),
        ("--tres-bind", &["SALLOC_TRES_BIND"]),
        ("--tres-per-task", &["SALLOC_TRES_PER_TASK"]),
        ("--use-min-nodes", &["SALLOC_USE_MIN_NODES"]),
        ("--verbose", &["SALLOC_DEBUG"]),
        ("--wait-all-nodes", &["SALLOC_WAIT_ALL_NODES"]),
        ("--wckey", &["SALLOC_WCKEY"]),
    ],
};

pub fn table() -> Table<Key> {
    Table {
        command: "salloc",
        about: "Gets a job's nodes, runs a command or your shell while it holds them, and gives them back.",
        operands: "[COMMAND [ARGUMENT...]]",
        order: Order::OptionsFirst,
        misuse_status: MISUSE_STATUS,
        points_to_help: true,
        sections: ADOPTION.sections(&[("The command", OWN)]),
        epilogue: "",
    }
}

#[test]
fn no_name_stands_twice_and_every_variable_has_its_option() {
    assert_eq!(table().faulty_names(), [""; 0]);
    assert!(ADOPTION.variables.iter().all(|(name, _)| table().rows().any(|row| row.name() == *name)));
}
