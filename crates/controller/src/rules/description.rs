//! A submission as the script's `job_desc`: only what the user said, under Slurm's names.

use bstr::{BString, ByteSlice};
use itertools::Itertools;
use sluice_model::text::hostlist;
use sluice_model::{
    ArrayRequest, GPU, Identity, JobKind, JobRequest, Memory, ResourceRequest, Sharing, Submission, TaskRange,
    TimeLimit,
};
use sluice_scheduler::Scheduler;

use super::constants::{KILL_INV_DEP, MAIL, NO_KILL_INV_DEP, SPREAD_JOB, USE_MIN_NODES};
use super::value::{
    Fields, INFINITE, MEM_PER_CPU, NICE_OFFSET, NO_VAL, NO_VAL16, NO_VAL64, Value, maybe, table, text, whole, whole_or,
};

/// What sluice's commands never ask for.
const UNSET: [(&str, i64); 13] = [
    ("boards_per_node", 0),
    ("cpu_freq_gov", NO_VAL),
    ("cpu_freq_max", NO_VAL),
    ("cpu_freq_min", NO_VAL),
    ("delay_boot", NO_VAL),
    ("het_job_offset", NO_VAL),
    ("max_cpus", NO_VAL),
    ("ntasks_per_board", 0),
    ("pack_job_offset", NO_VAL),
    ("reboot", NO_VAL16),
    ("req_switch", NO_VAL),
    ("spank_job_env_size", 0),
    ("wait4switch", NO_VAL),
];

pub fn describe(submission: &Submission, owner: &Identity, cluster: &Scheduler) -> Fields {
    let (request, launch) = (&submission.request, &submission.request.launch);
    let (account, qos) = defaults(cluster, owner, request);
    let in_folder = |path: &Option<BString>| match path {
        Some(path) if !path.starts_with(b"/") => text([&launch.work_dir[..], b"/", &path[..]].concat()),
        other => maybe(other.as_ref()),
    };
    let is_batch = request.kind == JobKind::Batch && !submission.script.is_empty();
    let stdin = launch.stdin.clone().or(is_batch.then(|| "/dev/null".into()));
    let words = launch.command.iter().chain(&launch.arguments).map(text).collect_vec();
    let variables = submission.environment.split_str("\0").filter_map(|entry| entry.split_once_str("="));
    let own = [
        ("alloc_node", text(&launch.submit_host)),
        ("argc", whole(words.len())),
        ("argv", if words.is_empty() { Value::Nil } else { Value::List(words) }),
        ("array_inx", maybe(submission.array.as_ref().map(array))),
        ("begin_time", whole_or(submission.begin.map(|time| time.0), 0)),
        ("cron_job", Value::Flag(false)),
        ("default_account", maybe(account)),
        ("default_qos", maybe(qos)),
        ("dependency", maybe(dependency(submission))),
        ("end_time", Value::Whole(0)),
        ("environment", table(variables.map(|(name, value)| (name, text(value))))),
        ("immediate", whole(submission.immediate)),
        ("nice", whole_or((request.nice != 0).then_some(NICE_OFFSET + i64::from(request.nice)), NO_VAL)),
        ("priority", whole_or(if submission.hold { Some(0) } else { submission.priority }, NO_VAL)),
        ("script", maybe(Some(&submission.script))),
        ("site_factor", whole_or(Some(request.site_factor).filter(|&factor| factor != 0), NO_VAL)),
        ("std_err", in_folder(&launch.stderr)),
        ("std_in", in_folder(&stdin)),
        ("std_out", in_folder(&launch.stdout)),
    ];
    let unset = UNSET.map(|(name, number)| (name, Value::Whole(number)));
    let all = common(request, owner).into_iter().chain(own).chain(unset);
    all.map(|(name, value)| (name.into(), value)).collect()
}

/// `1-9:2%3`.
fn array(array: &ArrayRequest) -> String {
    let range = |&TaskRange { first, last, step }: &TaskRange| match step {
        _ if first == last => first.to_string(),
        1 => format!("{first}-{last}"),
        _ => format!("{first}-{last}:{step}"),
    };
    array.tasks.ranges().iter().map(range).join(",") + &array.throttle.map_or(String::new(), |most| format!("%{most}"))
}

/// As it is typed, without the state that a job's conditions are shown with.
fn dependency(submission: &Submission) -> Option<String> {
    let is_given = !submission.dependency.conditions.is_empty();
    is_given.then(|| submission.dependency.to_string().replace("(unfulfilled)", ""))
}

/// The user's default account, and the default QOS under the account that the job would get.
fn defaults(cluster: &Scheduler, owner: &Identity, request: &JobRequest) -> (Option<String>, Option<String>) {
    let book = cluster.book();
    let account = book.users.get(&owner.user).map(|user| user.default_account.clone());
    let partition = request.partitions.first().map_or("", String::as_str);
    let chosen = request.account.as_ref().or(account.as_ref());
    let membership = chosen.and_then(|account| book.membership(&owner.user, account, partition));
    let qos = membership.and_then(|membership| book.lineage(membership).find_map(|level| level.default_qos.clone()));
    (account, qos)
}

/// The fields that a job's record has too.
pub fn common(request: &JobRequest, owner: &Identity) -> Vec<(&'static str, Value)> {
    let mail = MAIL.iter().filter(|(.., event)| request.mail.contains(event)).map(|(_, bit, _)| bit).sum::<i64>();
    let flags = [
        (KILL_INV_DEP, request.kill_on_invalid_dependency == Some(true)),
        (NO_KILL_INV_DEP, request.kill_on_invalid_dependency == Some(false)),
        (SPREAD_JOB, request.resources.spread),
        (USE_MIN_NODES, request.resources.use_min_nodes),
    ];
    let per_node = maybe(request.write_gres(&request.resources.gres_per_node));
    let labels = [
        ("account", maybe(request.account.as_ref())),
        ("admin_comment", maybe(request.admin_comment.as_ref())),
        ("bitflags", whole(flags.iter().filter(|(_, set)| *set).map(|(bit, _)| bit).sum::<i64>())),
        ("comment", maybe(request.comment.as_ref())),
        ("extra", maybe(request.extra.as_ref())),
        ("gres", per_node.clone()),
        ("group_id", whole(owner.gid.0)),
        ("licenses", maybe(request.licenses.as_ref())),
        ("mail_type", whole(mail)),
        ("mail_user", maybe(request.mail_user.as_ref())),
        ("name", maybe(Some(&request.name))),
        ("partition", maybe(Some(request.partitions.join(",")))),
        ("qos", maybe(request.qos.as_ref())),
        ("requeue", whole_or(request.requeue, NO_VAL16)),
        ("reservation", maybe(request.reservation.as_ref())),
        ("time_limit", minutes(request.time_limit)),
        ("time_min", minutes(request.time_min)),
        ("tres_per_job", maybe(request.write_gres(&request.resources.gres_per_job))),
        ("tres_per_node", per_node),
        ("tres_per_socket", maybe(request.write_gres(&request.resources.gres_per_socket))),
        ("user_id", whole(owner.uid.0)),
        ("user_name", text(&owner.user)),
        ("wckey", maybe(request.wckey.as_ref())),
        ("work_dir", maybe(Some(&request.launch.work_dir))),
    ];
    labels.into_iter().chain(hardware(&request.resources)).collect()
}

fn hardware(asked: &ResourceRequest) -> Vec<(&'static str, Value)> {
    let (per_node, per_cpu, per_gpu) = match asked.memory {
        Some(Memory::PerNode(size)) => (Some(size.0), None, None),
        Some(Memory::PerCpu(size)) => (None, Some(size.0), None),
        Some(Memory::PerGpu(size)) => (None, None, Some(size.0)),
        None => (None, None, None),
    };
    let flagged = Value::Real(per_cpu.map_or(NO_VAL64, |size| MEM_PER_CPU + size as f64));
    let shared = [Sharing::Exclusive, Sharing::Willing, Sharing::User].iter().position(|how| *how == asked.sharing);
    let cpus = asked.cpus_per_task.map(|cpus| format!("cpu={cpus}"));
    let gres = asked.gres_per_task.iter().map(|gres| format!("gres/{}={}", gres.label(), gres.count));
    let named_nodes = Some(asked.required_nodes.len() as u32).filter(|&count| count > 0);
    let for_each_gpu = |amount: Option<u64>| maybe(amount.map(|amount| format!("gres/{GPU}:{amount}")));
    vec![
        ("contiguous", whole(asked.contiguous)),
        ("cores_per_socket", whole_or(asked.cores_per_socket, NO_VAL16)),
        ("cpus_per_task", whole_or(asked.cpus_per_task, NO_VAL16)),
        ("cpus_per_tres", for_each_gpu(asked.cpus_per_gpu.map(u64::from))),
        ("exc_nodes", maybe(Some(hostlist::fold(&asked.excluded_nodes)))),
        ("features", maybe(asked.constraint.as_ref())),
        ("max_nodes", whole_or(asked.nodes.map(|range| range.max), NO_VAL)),
        ("mem_per_tres", for_each_gpu(per_gpu)),
        ("min_cpus", whole(least_cpus(asked))),
        ("min_mem_per_cpu", per_cpu.map_or(Value::Nil, whole)),
        ("min_mem_per_node", per_node.map_or(Value::Nil, whole)),
        ("min_nodes", whole_or(asked.nodes.map(|range| range.min).or(named_nodes), NO_VAL)),
        ("ntasks_per_core", whole_or(asked.tasks_per_core, NO_VAL16)),
        ("ntasks_per_gpu", whole_or(asked.tasks_per_gpu, NO_VAL16)),
        ("ntasks_per_node", whole_or(asked.tasks_per_node, NO_VAL16)),
        ("ntasks_per_socket", whole_or(asked.tasks_per_socket, NO_VAL16)),
        ("ntasks_per_tres", whole_or(asked.tasks_per_gpu, NO_VAL16)),
        ("num_tasks", whole_or(asked.tasks, NO_VAL)),
        ("oversubscribe", whole_or(shared, NO_VAL16)),
        ("pn_min_cpus", whole_or(asked.min_cpus_per_node.max(asked.cpus_per_task), NO_VAL16)),
        ("pn_min_memory", per_node.map_or(flagged, whole)),
        ("pn_min_tmp_disk", whole_or(asked.tmp_disk.map(|size| size.0), NO_VAL)),
        ("prefer", maybe(asked.prefer.as_ref())),
        ("req_nodes", maybe(Some(hostlist::fold(&asked.required_nodes)))),
        ("shared", whole_or(shared, NO_VAL16)),
        ("sockets_per_node", whole_or(asked.sockets_per_node, NO_VAL16)),
        ("threads_per_core", whole_or(asked.threads_per_core, NO_VAL16)),
        ("tres_per_task", maybe(Some(cpus.into_iter().chain(gres).join(",")))),
    ]
}

pub fn least_tasks(asked: &ResourceRequest) -> u32 {
    let nodes = asked.nodes.map_or(1, |range| range.min);
    asked.tasks.unwrap_or(nodes.saturating_mul(asked.tasks_per_node.unwrap_or(1))).max(1)
}

pub fn least_cpus(asked: &ResourceRequest) -> u64 {
    let nodes = u64::from(asked.nodes.map_or(1, |range| range.min));
    let count = |list: &[sluice_model::Gres]| {
        list.iter().filter(|gres| gres.name == GPU).map(|gres| gres.count).fold(0, u64::saturating_add)
    };
    let gpus = count(&asked.gres_per_job).max(count(&asked.gres_per_node).saturating_mul(nodes));
    let for_tasks = u64::from(least_tasks(asked)) * u64::from(asked.cpus_per_task.unwrap_or(1));
    let for_gpus = gpus.saturating_mul(asked.cpus_per_gpu.unwrap_or(0).into());
    if asked.overcommit { nodes } else { for_tasks.max(for_gpus) }
}

pub fn minutes(limit: Option<TimeLimit>) -> Value {
    match limit {
        None => Value::Whole(NO_VAL),
        Some(TimeLimit::Unlimited | TimeLimit::Minutes(0)) => Value::Whole(INFINITE),
        Some(TimeLimit::Minutes(minutes)) => whole(minutes),
    }
}
