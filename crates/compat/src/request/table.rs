//! The options that ask for a job, as `sbatch` has them. `srun` and `salloc` adopt most.

use crate::options::Opt;

/// For an option that cannot be read.
pub const MISUSE_STATUS: u8 = 255;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Shape(Shape),
    Place(Place),
    Gres(GresKey),
    Queue(Queue),
    Label(Label),
    Script(Script),
    Command(Command),
    Step(Step),
    Attend(Attend),
}

/// How many nodes, tasks and CPUs, and how much memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Nodes,
    Tasks,
    TasksPerNode,
    TasksPerSocket,
    TasksPerCore,
    TasksPerGpu,
    CpusPerTask,
    CpusPerGpu,
    MinCpus,
    Sockets,
    Cores,
    Threads,
    Topology,
    Hint,
    Mem,
    MemPerCpu,
    MemPerGpu,
    Tmp,
    Overcommit,
}

/// Which nodes, and with whom.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Constraint,
    Prefer,
    NodeList,
    NodeFile,
    Exclude,
    Exclusive,
    Oversubscribe,
    Distribution,
    Contiguous,
    Spread,
    UseMinNodes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GresKey {
    Gres,
    Gpus,
    GpusPerNode,
    GpusPerSocket,
    GpusPerTask,
    TresPerTask,
    Flags,
    GpuBind,
    TresBind,
    Licenses,
}

/// When the job may run, and for how long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queue {
    Partition,
    Time,
    TimeMin,
    Begin,
    Deadline,
    Dependency,
    KillOnInvalidDependency,
    Array,
    Hold,
    Nice,
    Priority,
    Requeue,
    NoRequeue,
    NoKill,
    Signal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    Name,
    Account,
    Qos,
    Reservation,
    WcKey,
    Comment,
    Extra,
    MailType,
    MailUser,
    Uid,
    Gid,
}

/// How the script is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Script {
    Chdir,
    Input,
    Output,
    Error,
    OpenMode,
    Export,
    ExportFile,
    GetUserEnv,
    Propagate,
    MemBind,
}

/// What the command itself does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Wrap,
    Clusters,
    IgnorePbs,
    Parsable,
    Quiet,
    Verbose,
    TestOnly,
    Wait,
}

/// `srun`'s own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Bcast,
    BcastExclude,
    SendLibs,
    JobId,
    Exact,
    Whole,
    Overlap,
    Relative,
    ExternalLauncher,
    Interactive,
    CpuBind,
    Mpi,
    MultiProg,
    Prolog,
    Epilog,
    TaskProlog,
    TaskEpilog,
    PreserveEnv,
    Label,
    Unbuffered,
    Pty,
    KillOnBadExit,
    Wait,
    DisableStatus,
    QuitOnInterrupt,
}

/// For a command that stays with its job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attend {
    Immediate,
    NoShell,
    KillCommand,
    Bell,
    NoBell,
}

macro_rules! keys_of {
    ($($variant:ident($group:ty)),*) => {$(
        impl From<$group> for Key {
            fn from(key: $group) -> Key {
                Key::$variant(key)
            }
        }
    )*};
}

keys_of!(Shape(Shape), Place(Place), Gres(GresKey), Queue(Queue), Label(Label), Script(Script), Command(Command));
keys_of!(Step(Step), Attend(Attend));

pub type Row = Opt<Key>;

const fn shape(key: Shape, spelling: &'static str, help: &'static str) -> Row {
    Opt::new(Key::Shape(key), spelling, help)
}

const SHAPE: &[Row] = &[
    shape(Shape::Nodes, "-N, --nodes=MIN[-MAX]", "how many nodes; a list such as 2,4,8 or 1-9:2 also works"),
    shape(Shape::Tasks, "-n, --ntasks=N", "make room for N tasks"),
    shape(Shape::TasksPerNode, "--ntasks-per-node, --tasks-per-node=N", "tasks on each node; with -n, the most"),
    shape(Shape::TasksPerSocket, "--ntasks-per-socket=N", "the most tasks on a socket"),
    shape(Shape::TasksPerCore, "--ntasks-per-core=N", "the most tasks on a core"),
    shape(Shape::TasksPerGpu, "--ntasks-per-gpu, --ntasks-per-tres=N", "tasks for each GPU"),
    shape(Shape::CpusPerTask, "-c, --cpus-per-task=N", "CPUs for each task"),
    shape(Shape::CpusPerGpu, "--cpus-per-gpu=N", "CPUs for each GPU").env(&["SBATCH_CPUS_PER_GPU"]),
    shape(Shape::MinCpus, "--mincpus=N", "at least N CPUs on each node"),
    shape(Shape::Sockets, "--sockets-per-node=N", "only nodes with at least N sockets"),
    shape(Shape::Cores, "--cores-per-socket=N", "only nodes with at least N cores in a socket"),
    shape(Shape::Threads, "--threads-per-core=N", "use N threads of each core").env(&["SBATCH_THREADS_PER_CORE"]),
    shape(Shape::Topology, "-B, --extra-node-info=SOCKETS[:CORES[:THREADS]]", "those three at once; * for any"),
    shape(Shape::Hint, "--hint=HINT", "compute_bound, memory_bound, multithread or nomultithread")
        .env(&["SLURM_HINT", "SBATCH_HINT"]),
    shape(Shape::Mem, "--mem=SIZE", "memory on each node, in M unless K, G or T follows; 0 for all")
        .env(&["SBATCH_MEM_PER_NODE"]),
    shape(Shape::MemPerCpu, "--mem-per-cpu=SIZE", "memory for each CPU").env(&["SBATCH_MEM_PER_CPU"]),
    shape(Shape::MemPerGpu, "--mem-per-gpu=SIZE", "memory for each GPU").env(&["SBATCH_MEM_PER_GPU"]),
    shape(Shape::Tmp, "--tmp=SIZE", "only nodes with that much scratch disk"),
    shape(Shape::Overcommit, "-O, --overcommit", "let a node's tasks share one task's CPUs")
        .env(&["SBATCH_OVERCOMMIT"]),
];

const fn gres(key: GresKey, spelling: &'static str, help: &'static str) -> Row {
    Opt::new(Key::Gres(key), spelling, help)
}

const GRES: &[Row] = &[
    gres(GresKey::Gres, "--gres=NAME[:TYPE][:N],...", "resources on each node; help lists them").env(&["SBATCH_GRES"]),
    gres(GresKey::Gpus, "-G, --gpus=[TYPE:]N", "GPUs in all").env(&["SBATCH_GPUS"]),
    gres(GresKey::GpusPerNode, "--gpus-per-node=[TYPE:]N", "GPUs on each node").env(&["SBATCH_GPUS_PER_NODE"]),
    gres(GresKey::GpusPerSocket, "--gpus-per-socket=[TYPE:]N", "GPUs for each of --sockets-per-node")
        .env(&["SBATCH_GPUS_PER_SOCKET"]),
    gres(GresKey::GpusPerTask, "--gpus-per-task=[TYPE:]N", "GPUs for each task").env(&["SBATCH_GPUS_PER_TASK"]),
    gres(GresKey::TresPerTask, "--tres-per-task=LIST", "for each task: cpu=4,gres/gpu=1")
        .env(&["SBATCH_TRES_PER_TASK"]),
    gres(
        GresKey::Flags,
        "--gres-flags=FLAGS",
        "one-task-per-sharing: a GPU for each task's shards; enforce-binding is unsupported",
    )
    .env(&["SBATCH_GRES_FLAGS"]),
    gres(GresKey::GpuBind, "--gpu-bind=HOW", "left in SLURM_TRES_BIND for the job's steps").env(&["SBATCH_GPU_BIND"]),
    gres(GresKey::TresBind, "--tres-bind=gres/NAME:HOW", "likewise, for any resource").env(&["SBATCH_TRES_BIND"]),
    gres(GresKey::Licenses, "-L, --licenses=LIST", "licences that the job needs: NAME[:COUNT],..."),
];

const fn place(key: Place, spelling: &'static str, help: &'static str) -> Row {
    Opt::new(Key::Place(key), spelling, help)
}

const PLACE: &[Row] = &[
    place(Place::Constraint, "-C, --constraint=FEATURES", "such as intel&(a100|h100)").env(&["SBATCH_CONSTRAINT"]),
    place(Place::Prefer, "--prefer=FEATURES", "try for these before settling for --constraint"),
    place(Place::NodeList, "-w, --nodelist=HOSTS", "include these nodes; with a / it names a file"),
    place(Place::NodeFile, "-F, --nodefile=FILE", "include the nodes that the file lists"),
    place(Place::Exclude, "-x, --exclude=HOSTS", "avoid these nodes; with a / it names a file"),
    place(Place::Exclusive, "--exclusive[=user]", "share no node, or only with your own jobs")
        .env(&["SBATCH_EXCLUSIVE"]),
    place(Place::Oversubscribe, "-s, --oversubscribe", "share CPUs with other jobs, if the partition allows"),
    place(Place::Distribution, "-m, --distribution=HOW", "deal tasks to nodes: block, cyclic, plane=N or arbitrary")
        .env(&["SBATCH_DISTRIBUTION"]),
    place(Place::Contiguous, "--contiguous", "only nodes that follow one another"),
    place(Place::Spread, "--spread-job", "use as many nodes as possible").env(&["SBATCH_SPREAD_JOB"]),
    place(Place::UseMinNodes, "--use-min-nodes", "prefer the low end of --nodes").env(&["SBATCH_USE_MIN_NODES"]),
];

const fn queue(key: Queue, spelling: &'static str, help: &'static str) -> Row {
    Opt::new(Key::Queue(key), spelling, help)
}

const QUEUE: &[Row] = &[
    queue(Queue::Partition, "-p, --partition=NAMES", "run in whichever can start it first").env(&["SBATCH_PARTITION"]),
    queue(Queue::Time, "-t, --time=TIME", "the limit: M, M:S, H:M:S, D-H[:M[:S]], or 0").env(&["SBATCH_TIMELIMIT"]),
    queue(Queue::TimeMin, "--time-min=TIME", "accept a limit this short to start sooner"),
    queue(Queue::Begin, "-b, --begin=WHEN", "not before 16:00, now+1hour, 2030-01-02T03:04, ..."),
    queue(Queue::Deadline, "--deadline=WHEN", "give up if it cannot end by then"),
    queue(Queue::Dependency, "-d, --dependency=LIST", "wait for other jobs: afterok:7:8,afterany:9 or singleton"),
    queue(Queue::KillOnInvalidDependency, "--kill-on-invalid-dep=yes|no", "cancel it if that can never happen"),
    queue(Queue::Array, "-a, --array=TASKS", "one job for each of 1-99:2,200; %4 runs four at a time")
        .env(&["SBATCH_ARRAY_INX"]),
    queue(Queue::Hold, "-H, --hold", "wait for scontrol release"),
    queue(Queue::Nice, "--nice[=N]", "lower the priority by N, or by 100"),
    queue(Queue::Priority, "--priority=N|TOP", "fix the priority (administrators)"),
    queue(Queue::NoRequeue, "--no-requeue", "never run it a second time").env(&["SBATCH_NO_REQUEUE"]),
    queue(Queue::Requeue, "--requeue", "it may be run again, after a node fails for instance").env(&["SBATCH_REQUEUE"]),
    queue(Queue::NoKill, "-k, --no-kill[=off]", "go on when one of its nodes fails").env(&["SBATCH_NO_KILL"]),
    queue(Queue::Signal, "--signal=[B:]SIGNAL[@SECONDS]", "warn the steps, or with B: the script, before the limit")
        .env(&["SBATCH_SIGNAL"]),
];

const fn label(key: Label, spelling: &'static str, help: &'static str) -> Row {
    Opt::new(Key::Label(key), spelling, help)
}

const LABEL: &[Row] = &[
    label(Label::Name, "-J, --job-name=NAME", "instead of the script's name").env(&["SBATCH_JOB_NAME"]),
    label(Label::Account, "-A, --account=NAME", "the account to charge").env(&["SBATCH_ACCOUNT"]),
    label(Label::Qos, "-q, --qos=NAME", "the quality of service").env(&["SBATCH_QOS"]),
    label(Label::Reservation, "--reservation=NAME", "run on reserved nodes").env(&["SBATCH_RESERVATION"]),
    label(Label::WcKey, "--wckey=KEY", "a label for accounting").env(&["SBATCH_WCKEY"]),
    label(Label::Comment, "--comment=TEXT", "any text"),
    label(Label::Extra, "--extra=TEXT", "any further text"),
    label(Label::MailType, "--mail-type=EVENTS", "BEGIN, END, FAIL, REQUEUE, ALL, TIME_LIMIT_80, ARRAY_TASKS, ..."),
    label(Label::MailUser, "--mail-user=ADDRESS", "who gets that mail instead of you"),
    label(Label::Uid, "--uid=USER", "submit for that user (root)"),
    label(Label::Gid, "--gid=GROUP", "submit with that group (root)"),
];

pub const fn script(key: Script, spelling: &'static str, help: &'static str) -> Row {
    Opt::new(Key::Script(key), spelling, help)
}

const SCRIPT: &[Row] = &[
    script(Script::Chdir, "-D, --chdir=FOLDER", "start there instead of here"),
    script(Script::Output, "-o, --output=FILE", "%j is the job's id, %x its name, %A_%a a task")
        .env(&["SBATCH_OUTPUT"]),
    script(Script::Error, "-e, --error=FILE", "keep standard error apart").env(&["SBATCH_ERROR"]),
    script(Script::Input, "-i, --input=FILE", "standard input").env(&["SBATCH_INPUT"]),
    script(Script::OpenMode, "--open-mode=append|truncate", "how to open those files").env(&["SBATCH_OPEN_MODE"]),
    script(Script::Export, "--export=WHICH", "variables to pass on: ALL, NONE, NIL or [ALL,]NAME[=VALUE],...")
        .env(&["SBATCH_EXPORT"]),
    script(Script::ExportFile, "--export-file=FILE|FD", "pass on its NUL-separated NAME=VALUE entries instead"),
    script(Script::GetUserEnv, "--get-user-env[=MODE]", "start from your login environment on the node")
        .env(&["SBATCH_GET_USER_ENV"]),
    script(Script::Propagate, "--propagate[=LIMITS]", "which of your ulimits to pass on: ALL, NONE, STACK, ..."),
    script(Script::MemBind, "--mem-bind=HOW", "left in SLURM_MEM_BIND for the job's steps").env(&["SBATCH_MEM_BIND"]),
];

const fn command(key: Command, spelling: &'static str, help: &'static str) -> Row {
    Opt::new(Key::Command(key), spelling, help)
}

const COMMAND: &[Row] = &[
    command(Command::Wrap, "--wrap=COMMAND", "submit a shell command instead of a script"),
    command(Command::Wait, "-W, --wait", "return when the job has ended, with its status").env(&["SBATCH_WAIT"]),
    command(Command::TestOnly, "--test-only", "submit nothing; say when and where it would start"),
    command(Command::Parsable, "--parsable", "print the job's id alone"),
    command(Command::Quiet, "-Q, --quiet", "print only errors"),
    command(Command::Verbose, "-v, --verbose", "list the options in force").env(&["SBATCH_DEBUG"]),
    command(Command::IgnorePbs, "--ignore-pbs", "skip #PBS and #BSUB lines").env(&["SBATCH_IGNORE_PBS"]),
    command(Command::Clusters, "-M, --clusters, --cluster=NAME", "this cluster's name, or all")
        .env(&["SLURM_CLUSTERS", "SBATCH_CLUSTERS"]),
    Opt::HELP.spelled("-h, --help"),
    Opt::USAGE,
    Opt::VERSION,
];

const WITHOUT_EFFECT: &[Row] = &[
    Opt::not_needed("--acctg-freq=LIST", "use is counted by the kernel, not sampled").env(&["SBATCH_ACCTG_FREQ"]),
    Opt::not_needed("--cluster-constraint=FEATURES", "there is no federation"),
    Opt::not_needed("--delay-boot=MINUTES", "nodes are never rebooted").env(&["SBATCH_DELAY_BOOT"]),
    Opt::not_needed("--wait-all-nodes=0|1", "a job only gets nodes that are up").env(&["SBATCH_WAIT_ALL_NODES"]),
    Opt::not_needed("--stepmgr", "steps need no manager of their own"),
    Opt::warned("--switches=N[@TIME]", "placement does not know the network")
        .env(&["SBATCH_REQ_SWITCH", "SBATCH_WAIT4SWITCH"]),
    Opt::warned("--segment=N", "placement does not know the network"),
    Opt::warned("--network=TYPE", "network hardware is not set up for jobs").env(&["SBATCH_NETWORK"]),
    Opt::warned("--cpu-freq=SPEED", "clock rates are left alone"),
    Opt::warned("--gpu-freq=SPEED", "clock rates are left alone").env(&["SBATCH_GPU_FREQ"]),
    Opt::warned("--profile=TYPES", "only a job's totals are recorded").env(&["SBATCH_PROFILE"]),
    Opt::warned("-S, --core-spec=N", "jobs cannot set cores aside").env(&["SBATCH_CORE_SPEC"]),
    Opt::warned("--thread-spec=N", "jobs cannot set threads aside").env(&["SBATCH_THREAD_SPEC"]),
    Opt::warned("--oom-kill-step[=0|1]", "the kernel picks the process to kill"),
];

const REFUSED: &[Row] = &[
    Opt::refused("--batch=FEATURES", "the script runs on the job's first node").env(&["SBATCH_BATCH"]),
    Opt::refused("--bb=SPEC", "there are no burst buffers"),
    Opt::refused("--bbf=FILE", "there are no burst buffers"),
    Opt::refused("--container=BUNDLE", "start the container from the script").env(&["SBATCH_CONTAINER"]),
    Opt::refused("--container-id=ID", "start the container from the script").env(&["SBATCH_CONTAINER_ID"]),
    Opt::refused("--mcs-label=LABEL", "there are no security categories"),
    Opt::refused("--reboot", "nodes are never rebooted"),
    Opt::refused("--resv-ports[=N]", "ports cannot be reserved"),
];

/// What no other command takes over from `sbatch`.
const ONLY_FOR_BATCH: &str = "--array --batch --ignore-pbs --no-requeue --requeue --parsable --wait --wrap --uid --gid";

/// How another command takes over rows of `sbatch`.
pub struct Adoption {
    pub without: &'static [&'static str],
    /// Options, and the variables that set them there.
    pub variables: &'static [(&'static str, &'static [&'static str])],
}

impl Adoption {
    /// Its sections, with the command's `own` after those that describe the job. They last as long as the process.
    pub fn sections(&self, own: &[(&'static str, &'static [Row])]) -> &'static [(&'static str, &'static [Row])] {
        let dropped = Vec::from_iter(ONLY_FOR_BATCH.split(' ').chain(self.without.iter().copied()));
        let adopt = |&(heading, rows): &(&'static str, &[Row])| {
            let variables = |name| self.variables.iter().find(|(own, _)| *own == name).map_or(&[][..], |(_, all)| all);
            let kept = rows.iter().map(|row| (row.name(), row)).filter(|(name, _)| !dropped.contains(name));
            (heading, &*Vec::from_iter(kept.map(|(name, row)| row.env(variables(name)))).leak())
        };
        let (job, rest) = SECTIONS.split_at(JOB_SECTIONS);
        Vec::from_iter(job.iter().map(adopt).chain(own.iter().copied()).chain(rest.iter().skip(1).map(adopt))).leak()
    }
}

/// So many of `SECTIONS` describe the job. The next is about a batch script, and is not adopted.
const JOB_SECTIONS: usize = 5;

pub const SECTIONS: &[(&str, &[Row])] = &[
    ("Nodes, tasks, CPUs and memory", SHAPE),
    ("GPUs and other generic resources", GRES),
    ("Choice of nodes", PLACE),
    ("Time and order", QUEUE),
    ("Names, owners and mail", LABEL),
    ("The script's files and environment", SCRIPT),
    ("This command", COMMAND),
    ("Accepted for the sake of existing scripts", WITHOUT_EFFECT),
    ("Not available", REFUSED),
];
