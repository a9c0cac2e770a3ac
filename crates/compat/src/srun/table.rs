//! Every option of `srun`.

use crate::options::{Opt, Order, Table};
use crate::request::table::{Adoption, Attend, Key, MISUSE_STATUS, Row, Script, Step, script};

const fn step(key: Step, spelling: &'static str, help: &'static str) -> Row {
    Opt::new(Key::Step(key), spelling, help)
}

const WITHIN_A_JOB: &[Row] = &[
    step(Step::JobId, "--jobid=JOB", "start a step in that job").env(&["SLURM_JOBID", "SLURM_JOB_ID"]),
    step(Step::Exact, "--exact", "take only the CPUs that the tasks need; -c implies it").env(&["SLURM_EXACT"]),
    step(Step::Whole, "--whole", "take all of the job's CPUs on the step's nodes").env(&["SLURM_WHOLE"]),
    step(Step::Overlap, "--overlap", "share CPUs, memory and GPUs with other steps").env(&["SLURM_OVERLAP"]),
    step(Step::Relative, "-r, --relative=N", "skip the job's first N nodes"),
    step(Step::ExternalLauncher, "--external-launcher", "for mpirun's helpers: see all of the job, and hold nothing"),
    step(Step::Interactive, "--interactive", "the shell that salloc opens on the job's first node"),
    Opt::new(Key::Attend(Attend::Immediate), "-I, --immediate[=SECONDS]", "give up unless it starts at once, or soon")
        .env(&["SLURM_IMMEDIATE"]),
];

const TASKS: &[Row] = &[
    script(Script::Chdir, "-D, --chdir=FOLDER", "start there").env(&["SLURM_REMOTE_CWD", "SLURM_WORKING_DIR"]),
    script(Script::Export, "--export=WHICH", "variables to pass on: ALL, NONE or [ALL,]NAME[=VALUE],...")
        .env(&["SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"]),
    script(Script::Propagate, "--propagate[=LIMITS]", "which of your ulimits to pass on: ALL, NONE, STACK, ..."),
    step(Step::PreserveEnv, "-E, --preserve-env", "leave SLURM_NTASKS and SLURM_JOB_NUM_NODES as they are"),
    step(Step::CpuBind, "--cpu-bind, --cpu_bind=HOW", "none, threads, cores, sockets, map_cpu:LIST, ...; verbose")
        .env(&["SLURM_CPU_BIND"]),
    step(Step::Mpi, "--mpi=KIND", "how MPI tasks find each other: pmi2, pmix or none; list").env(&["SLURM_MPI_TYPE"]),
    step(Step::Bcast, "--bcast[=PATH]", "run a copy of the program, made at this path or in this folder/ on each node")
        .env(&["SLURM_BCAST"]),
    step(Step::SendLibs, "--send-libs[=yes|no]", "with --bcast, copy its shared libraries too")
        .env(&["SLURM_SEND_LIBS"]),
    step(Step::BcastExclude, "--bcast-exclude=FOLDERS", "but not those in these folders, in place of the system's")
        .env(&["SLURM_BCAST_EXCLUDE"]),
    Opt::not_needed("--compress[=LIBRARY]", "a file arrives the same without it").env(&["SLURM_COMPRESS"]),
    step(Step::MultiProg, "--multi-prog", "COMMAND is a file with lines of RANKS PROGRAM [ARGUMENT...]"),
    step(Step::Prolog, "--prolog=PROGRAM", "run it here before the step, or `none`").env(&["SLURM_PROLOG"]),
    step(Step::Epilog, "--epilog=PROGRAM", "run it here after the step, or `none`").env(&["SLURM_EPILOG"]),
    step(Step::TaskProlog, "--task-prolog=PROGRAM", "run it before each task").env(&["SLURM_TASK_PROLOG"]),
    step(Step::TaskEpilog, "--task-epilog=PROGRAM", "run it after each task").env(&["SLURM_TASK_EPILOG"]),
    step(Step::KillOnBadExit, "-K, --kill-on-bad-exit[=0|1]", "end all tasks when one fails")
        .env(&["SLURM_KILL_BAD_EXIT"]),
    step(Step::Wait, "-W, --wait=SECONDS", "end the others so long after the first has ended").env(&["SLURM_WAIT"]),
    Opt::warned("--mem-bind=HOW", "the kernel places memory near a task's CPUs").env(&["SLURM_MEM_BIND"]),
];

const STREAMS: &[Row] = &[
    script(Script::Input, "-i, --input=SOURCE", "all, none, one task's rank, or a file").env(&["SRUN_INPUT"]),
    script(Script::Output, "-o, --output=FILE", "%t is a task's rank, %N its node").env(&["SRUN_OUTPUT"]),
    script(Script::Error, "-e, --error=FILE", "likewise for standard error").env(&["SRUN_ERROR"]),
    script(Script::OpenMode, "--open-mode=append|truncate", "how to open those files").env(&["SLURM_OPEN_MODE"]),
    step(Step::Label, "-l, --label", "start each line with its task's rank").env(&["SLURM_LABELIO"]),
    step(Step::Unbuffered, "-u, --unbuffered", "pass output on as it is written").env(&["SLURM_UNBUFFEREDIO"]),
    step(Step::Pty, "--pty", "give the first task a terminal"),
    step(Step::DisableStatus, "-X, --disable-status", "pass Ctrl-C on to the tasks").env(&["SLURM_DISABLE_STATUS"]),
    step(Step::QuitOnInterrupt, "--quit-on-interrupt", "end the step at the first Ctrl-C"),
];

const PLUMBING: &[Row] = &[
    Opt::not_needed("--msg-timeout=SECONDS", "srun waits for a node for as long as the step lasts"),
    Opt::not_needed("-T, --threads=N", "one thread talks to all nodes").env(&["SLURM_THREADS"]),
    Opt::not_needed("--treewidth=N", "srun talks to each node itself"),
    Opt::warned("--slurmd-debug=LEVEL", "only a node's errors are shown"),
    Opt::refused("-Z, --no-allocate", "tasks only run inside a job"),
    Opt::refused("--het-group=LIST", "there are no heterogeneous jobs"),
    Opt::refused("--x11[=NODES]", "displays are not forwarded; ssh -X to the job's node instead"),
];

const ADOPTION: Adoption = Adoption {
    without: &[],
    variables: &[
        ("--account", &["SLURM_ACCOUNT"]),
        ("--acctg-freq", &["SLURM_ACCTG_FREQ"]),
        ("--bb", &["SLURM_BURST_BUFFER"]),
        ("--clusters", &["SLURM_CLUSTERS"]),
        ("--constraint", &["SLURM_CONSTRAINT"]),
        ("--container", &["SRUN_CONTAINER"]),
        ("--container-id", &["SRUN_CONTAINER_ID"]),
        ("--core-spec", &["SLURM_CORE_SPEC"]),
        ("--cpu-freq", &["SLURM_CPU_FREQ_REQ"]),
        ("--cpus-per-gpu", &["SLURM_CPUS_PER_GPU"]),
        ("--cpus-per-task", &["SLURM_CPUS_PER_TASK"]),
        ("--delay-boot", &["SLURM_DELAY_BOOT"]),
        ("--dependency", &["SLURM_DEPENDENCY"]),
        ("--distribution", &["SLURM_DISTRIBUTION"]),
        ("--exclusive", &["SLURM_EXCLUSIVE"]),
        ("--gpu-bind", &["SLURM_GPU_BIND"]),
        ("--gpu-freq", &["SLURM_GPU_FREQ"]),
        ("--gpus", &["SLURM_GPUS"]),
        ("--gpus-per-node", &["SLURM_GPUS_PER_NODE"]),
        ("--gpus-per-socket", &["SLURM_GPUS_PER_SOCKET"]),
        ("--gpus-per-task", &["SLURM_GPUS_PER_TASK"]),
        ("--gres", &["SLURM_GRES", "SLURM_STEP_GRES"]),
        ("--gres-flags", &["SLURM_GRES_FLAGS"]),
        ("--hint", &["SLURM_HINT"]),
        ("--job-name", &["SLURM_JOB_NAME"]),
        ("--mem", &["SLURM_MEM_PER_NODE"]),
        ("--mem-per-cpu", &["SLURM_MEM_PER_CPU"]),
        ("--mem-per-gpu", &["SLURM_MEM_PER_GPU"]),
        ("--network", &["SLURM_NETWORK"]),
        ("--no-kill", &["SLURM_NO_KILL"]),
        ("--nodes", &["SLURM_NNODES", "SLURM_JOB_NUM_NODES"]),
        ("--ntasks", &["SLURM_NPROCS", "SLURM_NTASKS"]),
        ("--ntasks-per-core", &["SLURM_NTASKS_PER_CORE"]),
        ("--ntasks-per-gpu", &["SLURM_NTASKS_PER_GPU"]),
        ("--ntasks-per-node", &["SLURM_NTASKS_PER_NODE"]),
        ("--ntasks-per-socket", &["SLURM_NTASKS_PER_SOCKET"]),
        ("--oom-kill-step", &["SLURM_OOMKILLSTEP"]),
        ("--overcommit", &["SLURM_OVERCOMMIT"]),
        ("--partition", &["SLURM_PARTITION"]),
        ("--profile", &["SLURM_PROFILE"]),
        ("--qos", &["SLURM_QOS"]),
        ("--reservation", &["SLURM_RESERVATION"]),
        ("--resv-ports", &["SLURM_RESV_PORTS"]),
        ("--signal", &["SLURM_SIGNAL"]),
        ("--spread-job", &["SLURM_SPREAD_JOB"]),
        ("--switches", &["SLURM_REQ_SWITCH"]),
        ("--thread-spec", &["SLURM_THREAD_SPEC"]),
        ("--threads-per-core", &["SLURM_THREADS_PER_CORE"]),
        ("--time", &["SLURM_TIMELIMIT"]),
        ("--tres-bind", &["SLURM_TRES_BIND"]),
        ("--tres-per-task", &["SLURM_TRES_PER_TASK"]),
        ("--use-min-nodes", &["SLURM_USE_MIN_NODES"]),
        ("--verbose", &["SLURM_DEBUG"]),
        ("--wckey", &["SLURM_WCKEY"]),
    ],
};

pub fn table() -> Table<Key> {
    let own =
        [("Within a job", WITHIN_A_JOB), ("The tasks", TASKS), ("Input and output", STREAMS), ("Launching", PLUMBING)];
    Table {
        command: "srun",
        about: "Runs a command as parallel tasks: as a step of the job that it is in, or else in a job of its own.",
        operands: "COMMAND [ARGUMENT...]",
        order: Order::OptionsFirst,
        misuse_status: MISUSE_STATUS,
        points_to_help: true,
        sections: ADOPTION.sections(&own),
        epilogue: "Within a job, the variables named here carry the job's own figures over to its steps.",
    }
}

#[test]
fn no_name_stands_twice_and_every_variable_has_its_option() {
    assert_eq!(table().faulty_names(), [""; 0]);
    assert!(ADOPTION.variables.iter().all(|(name, _)| table().rows().any(|row| row.name() == *name)));
}
