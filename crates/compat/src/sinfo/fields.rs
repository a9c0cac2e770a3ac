//! The fields of a line of nodes.

use itertools::Itertools;
use sluice_model::text::memory::{self, Unit};
use sluice_model::{NodeView, OverSubscribe, PartitionState, TimeLimit, Timestamp};

use super::group::Group;
use super::state::{self, Wording};
use crate::failure::Message;
use crate::listing::{Field, Subject, Value};
use crate::wording::node as wording;
use Splits::{Always, IfExact, Never, Partitions};

/// Whether nodes that differ in a field get lines of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Splits {
    /// Always, and a partition without nodes has a line too.
    Partitions,
    Always,
    /// With `-e`. Otherwise the line shows the least value and a `+`, or a range.
    IfExact,
    Never,
}

pub struct Nodes;

impl Subject for Nodes {
    type Row<'a> = Group<'a>;
    type Tag = Splits;

    const FIELDS: &'static [Field<Self>] = FIELDS;
    const ALL: &'static str = "%a|%b|%c|%d|%e|%f|%g|%h|%i|%l|%m|%n|%o|%p|%r|%s|%t|%u|%v|%w|%z|\
        %A |%B |%C |%D |%E |%F |%G |%H |%I |%L |%M |%N |%O |%P |%R |%S |%T |%U |%V |%X |%Y |%Z ";

    fn unknown_letter(letter: char) -> Message {
        Message::Plain(format!("Invalid node format specification: {letter}"))
    }

    fn unknown_name(name: &str) -> Message {
        Message::Error(format!("Invalid job format specification: {name}"))
    }
}

type F = Field<Nodes>;

/// A field that shows the least of a figure, marked if some node has more, and sorts by it.
macro_rules! least {
    ($name:literal, $header:literal, $letter:literal, $figure:expr) => {
        F::new(IfExact, $name, $header, |group| at_least(group.range($figure)).into())
            .letter($letter)
            .sorted_by(|group| group.range($figure).0.into())
    };
}

#[rustfmt::skip]
const FIELDS: &[F] = &[
    F::new(Always, "AllocMem", "ALLOCMEM", |group| group.range(|node| node.allocated_memory.0).0.into()),
    F::new(Never, "AllocNodes", "ALLOCNODES", |group| Value::or(list(&group.partition.submit_hosts), "all")).letter('S'),
    F::new(Always, "Available", "AVAIL", |group| availability(group).0.into())
        .letter('a').sorted_by(|group| availability(group).1.into()),
    F::new(Never, "Cluster", "CLUSTER", |group| Value::or_absent(group.context.cluster.as_ref())).letter('V'),
    F::new(Always, "Comment", "COMMENT", |group| of_first(group, |node| node.record.comment.clone())),
    least!("Cores", "CORES", 'Y', |node| node.config.cores_per_socket),
    least!("CPUs", "CPUS", 'c', |node| node.config.cpus),
    F::new(IfExact, "CPUsLoad", "CPU_LOAD", load).letter('O').sorted_by(|group| group.range(load_hundredths).0.into()),
    F::new(Never, "CPUsState", "CPUS(A/I/O/T)", |group| group.cpu_counts().iter().join("/").into()).letter('C'),
    F::new(Always, "DefaultTime", "DEFAULTTIME", |group| Value::or(group.partition.default_time.map(limit), "n/a"))
        .letter('L'),
    least!("Disk", "TMP_DISK", 'd', |node| node.config.tmp_disk.0),
    F::new(Always, "Extra", "EXTRA", |group| of_first(group, |node| node.record.extra.clone())),
    F::new(Always, "Features", "AVAIL_FEATURES", |group| of_first(group, |node| list(&node.config.features)))
        .letter('f').sortable(),
    F::new(Always, "features_act", "ACTIVE_FEATURES", |group| of_first(group, |node| list(&node.active_features)))
        .letter('b').sortable(),
    F::new(IfExact, "FreeMem", "FREE_MEM", free_memory).letter('e').sorted_by(|group| group.range(free_megabytes).0.into()),
    F::new(Always, "Gres", "GRES", |group| of_first(group, wording::gres)).letter('G'),
    F::new(Always, "GresUsed", "GRES_USED", |group| of_first(group, wording::gres_used)),
    F::new(Always, "Groups", "GROUPS", |group| Value::or(list(&group.partition.allow_groups), "all"))
        .letter('g').sorted_by(|group| Value::or_null(list(&group.partition.allow_groups))),
    F::new(Always, "MaxCPUsPerNode", "MAX_CPUS_PER_NODE", |group| Value::or(group.partition.max_cpus_per_node, "UNLIMITED"))
        .letter('B'),
    least!("Memory", "MEMORY", 'm', |node| node.config.memory.0),
    F::new(Always, "NodeAddr", "NODE_ADDR", |group| group.fold(|node| &node.config.address))
        .letter('o').sorted_by(|group| group.name_rank(|node| &node.config.address)),
    F::new(Never, "NodeAI", "NODES(A/I)", |group| group.node_counts()[..2].iter().join("/").into())
        .letter('A').sorted_by(|group| group.node_counts()[0].into()),
    F::new(Never, "NodeAIOT", "NODES(A/I/O/T)", |group| group.node_counts().iter().join("/").into())
        .letter('F').sorted_by(|group| group.node_counts()[0].into()),
    F::new(Always, "NodeHost", "HOSTNAMES", |group| group.fold(|node| &node.config.host_name))
        .letter('n').sorted_by(|group| group.name_rank(|node| &node.config.host_name)),
    F::new(Never, "NodeList", "NODELIST", |group| group.fold(|node| &node.config.name))
        .letter('N').sorted_by(|group| group.name_rank(|node| &node.config.name)),
    F::new(Never, "Nodes", "NODES", |group| group.nodes.len().into()).letter('D').sortable(),
    F::new(Never, "OverSubscribe", "OVERSUBSCRIBE", |group| wording::partition_oversubscribe(group.partition.oversubscribe).into())
        .letter('h').sorted_by(oversubscribe_rank),
    F::new(Partitions, "Partition", "PARTITION", starred_name).letter('P').sorted_by(|group| (&group.partition.name).into()),
    F::new(Partitions, "PartitionName", "PARTITION", |group| (&group.partition.name).into()).letter('R').sortable(),
    F::new(Always, "Port", "PORT", |group| group.range(|node| node.config.port).0.into()),
    F::new(Never, "PreemptMode", "PREEMPT_MODE", |group| group.preempt_mode.into()).letter('M'),
    F::new(Always, "PriorityJobFactor", "PRIO_JOB_FACTOR", |group| group.partition.priority_job_factor.into()).letter('I'),
    F::new(Always, "PriorityTier", "PRIO_TIER", |group| group.partition.priority_tier.into()).letter('p').sortable(),
    F::new(Always, "Reason", "REASON", |group| Value::or(group.reason().map(|reason| &reason.text), "none"))
        .letter('E').sorted_by(|group| Value::or_null(group.reason().map(|reason| &reason.text))),
    F::new(Always, "Reservation", "RESERVATION", |group| Value::or(group.first().and_then(|node| node.reservation.as_ref()), ""))
        .letter('i').sortable(),
    F::new(Always, "Root", "ROOT", |group| if group.partition.root_only { "yes" } else { "no" }.into()).letter('r').sortable(),
    F::new(Always, "Size", "JOB_SIZE", job_size).letter('s').sorted_by(job_size_rank),
    least!("Sockets", "SOCKETS", 'X', |node| node.config.sockets),
    F::new(IfExact, "SocketCoreThread", "S:C:T", |group| shape(group).map(at_least).join(":").into())
        .letter('z').sorted_by(shape_rank),
    F::new(Always, "StateCompact", "STATE", |group| state(group, |words| words.short)).letter('t').sorted_by(state_rank),
    F::new(Always, "StateComplete", "STATECOMPLETE", complete_state),
    F::new(Always, "StateLong", "STATE", |group| state(group, |words| words.long)).letter('T').sorted_by(state_rank),
    least!("Threads", "THREADS", 'Z', |node| node.config.threads_per_core),
    F::new(Always, "Time", "TIMELIMIT", |group| limit(group.partition.max_time)).letter('l').sortable(),
    F::new(Always, "TimeStamp", "TIMESTAMP", |group| group.reason().map_or(Timestamp(0), |reason| reason.at).into())
        .letter('H').sortable(),
    F::new(Always, "User", "USER", |group| author(group, false)).letter('u').sorted_by(author_rank),
    F::new(Always, "UserLong", "USER", |group| author(group, true)).letter('U').sorted_by(author_rank),
    F::new(IfExact, "Version", "VERSION", version).letter('v'),
    least!("Weight", "WEIGHT", 'w', |node| node.config.weight),
];

fn at_least<T: PartialEq + std::fmt::Display>((least, most): (T, T)) -> String {
    format!("{least}{}", if least == most { "" } else { "+" })
}

fn span<T: PartialEq>((least, most): (T, T), write: impl Fn(T) -> String) -> Value<'static> {
    if least == most { write(least) } else { format!("{}-{}", write(least), write(most)) }.into()
}

fn list(words: &[String]) -> Option<String> {
    (!words.is_empty()).then(|| words.join(","))
}

fn limit(limit: TimeLimit) -> Value<'static> {
    Value::or(limit.seconds(), "infinite")
}

fn of_first(group: &Group, text: fn(&NodeView) -> Option<String>) -> Value<'static> {
    Value::or_null(group.first().and_then(text))
}

/// The word, and its place in sorting.
fn availability(group: &Group) -> (&'static str, u32) {
    match group.partition.state {
        PartitionState::Inactive => ("inactive", 0),
        PartitionState::Down => ("down", 1),
        PartitionState::Drain => ("drain", 2),
        PartitionState::Up => ("up", 3),
    }
}

fn load_hundredths(node: &NodeView) -> u32 {
    node.vitals.map_or(0, |vitals| vitals.load_hundredths)
}

fn load<'r>(group: &'r Group) -> Value<'r> {
    span(group.range(load_hundredths), |load| format!("{}.{:02}", load / 100, load % 100))
}

/// More than any real amount where the node has not reported.
fn free_megabytes(node: &NodeView) -> u64 {
    node.vitals.map_or(u64::MAX, |vitals| vitals.free_memory.0)
}

fn free_memory<'r>(group: &'r Group) -> Value<'r> {
    span(group.range(free_megabytes), |free| if free == u64::MAX { "N/A".into() } else { free.to_string() })
}

fn oversubscribe_rank<'r>(group: &'r Group) -> Value<'r> {
    Value::Number(match group.partition.oversubscribe {
        OverSubscribe::Exclusive => 0,
        OverSubscribe::No => 1,
        OverSubscribe::Yes(jobs) => jobs.into(),
        OverSubscribe::Force(jobs) => i64::from(u32::MAX) + i64::from(jobs),
    })
}

fn starred_name<'r>(group: &'r Group) -> Value<'r> {
    let name = &group.partition.name;
    if group.partition.default { Value::Starred(name) } else { name.into() }
}

fn job_size<'r>(group: &'r Group) -> Value<'r> {
    let sizes = (Some(group.partition.min_nodes.max(1)), group.partition.max_nodes);
    let write = |nodes: u32| memory::write_scaled(nodes.into(), Unit::One, group.context.units);
    span(sizes, |nodes| nodes.map_or("infinite".into(), write))
}

fn job_size_rank<'r>(group: &'r Group) -> Value<'r> {
    Value::or_absent(group.partition.max_nodes)
}

fn shape(group: &Group) -> [(u32, u32); 3] {
    [
        group.range(|node| node.config.sockets),
        group.range(|node| node.config.cores_per_socket),
        group.range(|node| node.config.threads_per_core),
    ]
}

fn shape_rank<'r>(group: &'r Group) -> Value<'r> {
    shape(group).iter().fold(0, |rank: u64, &(least, _)| rank << 20 | u64::from(least)).into()
}

fn state(group: &Group, word: fn(&Wording) -> &'static str) -> Value<'static> {
    Value::or(group.first().map(state::wording).map(|words| [word(&words), words.suffix].concat()), "n/a")
}

fn complete_state<'r>(group: &'r Group) -> Value<'r> {
    Value::or(group.first().map(|node| wording::complete_state(node).to_ascii_lowercase()), "n/a")
}

fn state_rank<'r>(group: &'r Group) -> Value<'r> {
    Value::or_null(group.first().map(state::rank))
}

/// Who gave the reason. For a line without nodes, Slurm says root.
fn author(group: &Group, with_number: bool) -> Value<'static> {
    let (name, uid) = match group.reason() {
        Some(reason) => (group.context.user_names.get(&reason.by).map_or("Unknown", |name| name), reason.by.0),
        None if group.nodes.is_empty() => ("root", 0),
        None => return "Unknown".into(),
    };
    if with_number { format!("{name}({uid})") } else { name.to_owned() }.into()
}

fn author_rank<'r>(group: &'r Group) -> Value<'r> {
    Value::or_absent(group.reason().map(|reason| reason.by.0))
}

fn version<'r>(group: &'r Group) -> Value<'r> {
    Value::or_absent(group.first().and_then(|node| node.facts.as_ref()).map(|facts| &facts.version))
}
