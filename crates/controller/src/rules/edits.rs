//! What a script's assignments to `job_desc` mean.

use bstr::BString;
use itertools::Itertools;
use sluice_model::text::{gres, hostlist, licenses};
use sluice_model::{
    ArrayRequest, Gres, JobChange, Memory, Mib, NodeRange, Origin, ResourceRequest, Sharing, Submission, TimeLimit,
    Timestamp,
};
use std::sync::Arc;

use super::constants::{KILL_INV_DEP, MAIL, NO_KILL_INV_DEP, SPREAD_JOB, USE_MIN_NODES};
use super::description::{least_cpus, least_tasks};
use super::value::{Fields, INFINITE, MEM_PER_CPU, NICE_OFFSET, NO_VAL, NO_VAL64, Value};

/// The first is all that an update can carry.
enum Edit {
    Changes(Vec<JobChange>),
    NoTimeLimit,
    NoMemory,
    NoNodes,
    Array(Option<ArrayRequest>),
    Flags(i64),
    Script(BString),
    Environment(BString),
    Resource(fn(&mut ResourceRequest) -> &mut Option<u32>, u32),
    GresPerSocket(Vec<Gres>),
}

/// Applies them, and returns those that an update can carry. One that means nothing is logged and passed over.
pub fn apply(submission: &mut Submission, changed: Fields) -> Vec<JobChange> {
    let mut carried = Vec::new();
    // What is cleared must not undo what is set under another name, and a total follows from its parts.
    let turn = |(name, value): &(BString, Value)| (*value != Value::Nil, *name == "max_nodes", *name == "min_cpus");
    for (name, value) in changed.into_iter().sorted_by_key(turn) {
        match understand(&name.to_string(), &value, &submission.request.resources) {
            Some(Edit::Changes(changes)) => {
                changes.iter().for_each(|change| amend(submission, change));
                carried.extend(changes);
            }
            Some(edit) => amend_submission(submission, edit),
            None => log::error!("job_submit.lua: job_desc.{name} cannot be set, or not to that value: it is ignored"),
        }
    }
    carried
}

fn understand(name: &str, value: &Value, asked: &ResourceRequest) -> Option<Edit> {
    let number = || value.number().map(|number| number as i64);
    let is_unset = *value == Value::Nil || number() == Some(NO_VAL) || value.number() == Some(NO_VAL64);
    Some(match name {
        "time_limit" if is_unset => Edit::NoTimeLimit,
        "min_mem_per_node" | "min_mem_per_cpu" | "pn_min_memory" | "mem_per_tres" if is_unset => Edit::NoMemory,
        "min_nodes" if is_unset => Edit::NoNodes,
        "max_nodes" if is_unset => Edit::Changes(Vec::new()),
        "priority" if is_unset => Edit::Changes(vec![JobChange::Priority(u32::MAX)]),
        "nice" if is_unset => Edit::Changes(vec![JobChange::Nice(0)]),
        "min_cpus" if u64::from(value.count()?) <= least_cpus(asked) => Edit::Changes(Vec::new()),
        "array_inx" if is_unset => Edit::Array(None),
        "array_inx" => Edit::Array(Some(value.string()?.parse().ok()?)),
        "site_factor" => Edit::Changes(vec![JobChange::SiteFactor(if is_unset { 0 } else { signed(value)? })]),
        "bitflags" => Edit::Flags(number()?),
        "script" => Edit::Script(value.bytes().filter(|script| script.starts_with(b"#!"))?),
        "environment" => Edit::Environment(environment(value)?),
        "ntasks_per_core" => Edit::Resource(|asked| &mut asked.tasks_per_core, value.count()?),
        "ntasks_per_socket" => Edit::Resource(|asked| &mut asked.tasks_per_socket, value.count()?),
        "ntasks_per_gpu" | "ntasks_per_tres" => Edit::Resource(|asked| &mut asked.tasks_per_gpu, value.count()?),
        "cpus_per_tres" if is_unset => Edit::Resource(|asked| &mut asked.cpus_per_gpu, 0),
        "cpus_per_tres" => Edit::Resource(|asked| &mut asked.cpus_per_gpu, for_each_gpu(value)?.try_into().ok()?),
        "tres_per_socket" => Edit::GresPerSocket(gres_list(value)?),
        "tres_per_task" => {
            let (cpus, gres): (Vec<_>, _) = gres_list(value)?.into_iter().partition(|each| each.name == "cpu");
            let cpus = cpus.first().and_then(|cpus| cpus.count.try_into().ok()).map(JobChange::CpusPerTask);
            Edit::Changes(cpus.into_iter().chain([JobChange::GresPerTask { gres }]).collect())
        }
        _ => Edit::Changes(vec![label(name, value).or_else(|| hardware(name, value, asked))?]),
    })
}

fn label(name: &str, value: &Value) -> Option<JobChange> {
    let number = || value.number().map(|number| number as i64);
    let limit = || match number()? {
        0 | INFINITE => Some(TimeLimit::Unlimited),
        minutes => minutes.try_into().ok().map(TimeLimit::Minutes),
    };
    Some(match name {
        "account" => JobChange::Account(value.string()?),
        "admin_comment" => JobChange::AdminComment(value.string()?),
        "begin_time" => JobChange::Begin(Timestamp(number()?)),
        "comment" => JobChange::Comment(value.string()?),
        "dependency" if value.string()?.is_empty() => JobChange::Dependency(Default::default()),
        "dependency" => JobChange::Dependency(value.string()?.parse().ok()?),
        "extra" => JobChange::Extra(value.string()?),
        "licenses" => JobChange::Licenses(value.string().filter(|list| licenses::parse(list).is_ok())?),
        "mail_type" => {
            let bits = number()?;
            JobChange::Mail { events: MAIL.iter().filter(|mail| bits & mail.1 != 0).map(|m| m.2).sorted().collect() }
        }
        "mail_user" => JobChange::MailUser(value.string()?),
        "name" => JobChange::Name(value.string()?),
        "nice" => JobChange::Nice((number()? - NICE_OFFSET).try_into().ok()?),
        "partition" => JobChange::Partitions {
            names: value.string()?.split(',').filter(|name| !name.is_empty()).map(String::from).collect(),
        },
        "priority" => JobChange::Priority(number()?.try_into().ok()?),
        "qos" => JobChange::Qos(value.string()?),
        "requeue" => JobChange::Requeue(value.count()? > 0),
        "reservation" => JobChange::Reservation(value.string()?),
        "std_err" => JobChange::Stderr(value.bytes()?),
        "std_in" => JobChange::Stdin(value.bytes()?),
        "std_out" => JobChange::Stdout(value.bytes()?),
        "time_limit" => JobChange::TimeLimit(limit()?),
        "time_min" if value.count()? == 0 => JobChange::TimeMin(TimeLimit::Minutes(0)),
        "time_min" => JobChange::TimeMin(limit()?),
        "wckey" => JobChange::WcKey(value.string()?),
        "work_dir" => JobChange::WorkDir(value.bytes()?),
        _ => return None,
    })
}

fn hardware(name: &str, value: &Value, asked: &ResourceRequest) -> Option<JobChange> {
    let size = || value.number().map(|size| Mib(size as u64));
    let hosts = || match value.string()? {
        none if none.is_empty() => Some(Vec::new()),
        list => hostlist::expand(&list).ok(),
    };
    let nodes = || value.count().filter(|&count| count > 0);
    Some(match name {
        "contiguous" => JobChange::Contiguous(value.count()? > 0),
        "cores_per_socket" => JobChange::CoresPerSocket(value.count()?),
        "cpus_per_task" => JobChange::CpusPerTask(value.count()?),
        "exc_nodes" => JobChange::ExcludedNodes { names: hosts()? },
        "features" => JobChange::Constraint(value.string()?),
        "gres" | "tres_per_node" => JobChange::GresPerNode { gres: gres_list(value)? },
        "max_nodes" => {
            let max = nodes()?;
            JobChange::Nodes(NodeRange { min: asked.nodes.map_or(1, |range| range.min).min(max), max })
        }
        "mem_per_tres" => JobChange::Memory(Memory::PerGpu(Mib(for_each_gpu(value)?))),
        "min_cpus" => JobChange::CpusPerTask(value.count()?.div_ceil(least_tasks(asked))),
        "min_mem_per_cpu" => JobChange::Memory(Memory::PerCpu(size()?)),
        "min_mem_per_node" => JobChange::Memory(Memory::PerNode(size()?)),
        "min_nodes" => {
            let min = nodes()?;
            JobChange::Nodes(NodeRange { min, max: asked.nodes.map_or(min, |range| range.max.max(min)) })
        }
        "ntasks_per_node" => JobChange::TasksPerNode(value.count()?),
        "num_tasks" => JobChange::Tasks(value.count()?),
        "pn_min_cpus" => JobChange::MinCpusPerNode(value.count()?),
        // A float this large has lost its last digits, and zero would ask for all of a node.
        "pn_min_memory" if value.number()? >= MEM_PER_CPU => {
            JobChange::Memory(Memory::PerCpu(Some(size()? - Mib(1 << 63)).filter(|size| size.0 > 0)?))
        }
        "pn_min_memory" => JobChange::Memory(Memory::PerNode(size()?)),
        "pn_min_tmp_disk" => JobChange::TmpDisk(Mib(value.count()?.into())),
        "prefer" => JobChange::Prefer(value.string()?),
        "req_nodes" => JobChange::RequiredNodes { names: hosts()? },
        "shared" | "oversubscribe" => JobChange::Sharing(match value.number()? as i64 {
            0 => Sharing::Exclusive,
            1 => Sharing::Willing,
            2 => Sharing::User,
            _ => value.count().filter(|&count| count == 0).map(|_| Sharing::Default)?,
        }),
        "sockets_per_node" => JobChange::SocketsPerNode(value.count()?),
        "threads_per_core" => JobChange::ThreadsPerCore(value.count()?),
        "tres_per_job" => JobChange::GresPerJob { gres: gres_list(value)? },
        _ => return None,
    })
}

fn signed(value: &Value) -> Option<i32> {
    value.string()?.parse().ok().or(value.number().map(|number| number as i32))
}

fn gres_list(value: &Value) -> Option<Vec<Gres>> {
    gres::parse(&value.string()?).ok()
}

/// The 4 of `gres/gpu:4`.
fn for_each_gpu(value: &Value) -> Option<u64> {
    Some(gres_list(value)?.first()?.count)
}

fn environment(value: &Value) -> Option<BString> {
    let Value::Table(variables) = value else { return None };
    let entry = |(name, value): (&BString, &Value)| {
        let value = if let Value::Real(number) = value { number.to_string().into() } else { value.bytes()? };
        let is_name = !name.contains(&b'=') && !name.contains(&0);
        is_name.then(|| [&name[..], b"=", &value[..], b"\0"].concat())
    };
    Some(variables.iter().map(entry).collect::<Option<Vec<_>>>()?.concat().into())
}

pub fn amend(submission: &mut Submission, change: &JobChange) {
    let request = &mut submission.request;
    sluice_scheduler::amend_request(request, change, Origin::SiteRule);
    match change {
        JobChange::Partitions { names } => request.partitions = names.clone(),
        JobChange::TimeLimit(limit) => request.time_limit = Some(*limit),
        JobChange::Licenses(list) => {
            Arc::make_mut(&mut request.resources).licenses = licenses::parse(list).unwrap_or_default();
            request.licenses = Some(list.clone()).filter(|list| !list.is_empty());
        }
        JobChange::Begin(time) => submission.begin = Some(*time).filter(|time| time.0 > 0),
        JobChange::Dependency(dependency) => submission.dependency = dependency.clone(),
        JobChange::Priority(priority) => {
            (submission.hold, submission.priority) = (*priority == 0, Some(*priority).filter(|&it| it < u32::MAX))
        }
        _ => {}
    }
}

fn amend_submission(submission: &mut Submission, edit: Edit) {
    let request = &mut submission.request;
    let asked = Arc::make_mut(&mut request.resources);
    match edit {
        Edit::Changes(_) => {}
        Edit::NoTimeLimit => request.time_limit = None,
        Edit::NoMemory => asked.memory = None,
        Edit::NoNodes => (asked.nodes, asked.node_counts) = (None, Vec::new()),
        Edit::Array(array) => submission.array = array,
        Edit::Flags(bits) => {
            let is_decided = bits & (KILL_INV_DEP | NO_KILL_INV_DEP) != 0;
            request.kill_on_invalid_dependency = is_decided.then_some(bits & KILL_INV_DEP != 0);
            (asked.spread, asked.use_min_nodes) = (bits & SPREAD_JOB != 0, bits & USE_MIN_NODES != 0);
        }
        Edit::Script(script) => submission.script = script,
        Edit::Environment(environment) => submission.environment = environment,
        Edit::Resource(field, count) => *field(asked) = Some(count).filter(|&count| count > 0),
        Edit::GresPerSocket(list) => asked.gres_per_socket = list,
    }
}
