//! GPUs and other generic resources: the options that ask for them.

use itertools::Itertools;
use sluice_model::text::{gres, licenses};
use sluice_model::{GPU, Gres, RefusalCode, ResourceRequest, SHARD};
use sluice_rpc::Client;

use super::choices::{Choices, is_variable};
use super::draft::Draft;
use super::table::{GresKey, Key, Shape};
use super::values;
use crate::{console::Console, failure::Failure, options::Given};

/// Tracked resources that make no sense for one task.
const NOT_PER_TASK: [&str; 8] = ["bb", "billing", "energy", "fs", "mem", "node", "pages", "vmem"];

pub fn invalid() -> Failure {
    Failure::error(RefusalCode::InvalidGres)
}

/// Only the last use of each option counts.
pub fn settle(draft: &mut Draft, choices: &Choices, console: &mut Console) -> Result<(), Failure> {
    let gpus = |key| entries(choices.last(key), "gres/gpu:");
    let generic =
        entries(choices.last(GresKey::Gres).filter(|given| !given.word().eq_ignore_ascii_case("none")), "gres/");
    draft.resources.gres_per_node = spelled(draft, [gpus(GresKey::GpusPerNode), generic].concat())?;
    draft.resources.gres_per_job = spelled(draft, gpus(GresKey::Gpus))?;
    draft.resources.gres_per_socket = spelled(draft, gpus(GresKey::GpusPerSocket))?;
    draft.resources.gres_per_task = parse(&gpus(GresKey::GpusPerTask))?;
    if let Some(list) = choices.word(GresKey::Licenses) {
        add_licenses(draft, &list);
    }
    if let Some(given) = choices.last(GresKey::TresPerTask) {
        for item in given.word().split(',').filter(|item| !item.is_empty()) {
            add_per_task(draft, item, given)?;
        }
    }
    if let Some(given) = choices.last(GresKey::Flags) {
        set_flags(&mut draft.resources, given, console)?;
    }
    let rivals = [GresKey::GpusPerTask.into(), GresKey::GpusPerSocket.into(), Key::Shape(Shape::TasksPerNode)];
    match rivals.into_iter().find_map(|key| choices.last(key)).filter(|_| choices.has(Shape::TasksPerGpu)) {
        Some(Given { name, .. }) => Err(Failure::fatal(format_args!(
            "{name} is mutually exclusive with --ntasks-per-gpu and SLURM_NTASKS_PER_GPU"
        ))),
        None => Ok(()),
    }
}

/// An option's entries as typed, each behind `prefix`.
fn entries(given: Option<&Given<Key>>, prefix: &str) -> Vec<String> {
    let text = given.map(Given::text).unwrap_or_default();
    let typed = text.split(',').filter(|entry| !entry.trim().is_empty());
    typed.map(|entry| format!("{prefix}{}", entry.trim_start().trim_start_matches("gres/"))).collect()
}

fn parse(entries: &[String]) -> Result<Vec<Gres>, Failure> {
    entries.iter().map(|entry| entry.trim().parse().map_err(|error| invalid().note(error))).collect()
}

/// Parses a list, and keeps its spelling if that is not the usual one.
fn spelled(draft: &mut Draft, entries: Vec<String>) -> Result<Vec<Gres>, Failure> {
    let (list, typed) = (parse(&entries)?, entries.join(","));
    if typed != gres::write_prefixed(&list) {
        draft.submission.request.gres_spellings.push(typed);
    }
    Ok(list)
}

fn add_per_task(draft: &mut Draft, item: &str, given: &Given<Key>) -> Result<(), Failure> {
    let request = &mut draft.resources;
    let (kind, rest) = item.split_once(['/', '=', ':']).unwrap_or((item, ""));
    let clash = |what: &str, option: &str| match is_variable(given) {
        true => Ok(()),
        false => Err(Failure::fatal(format_args!(
            "You can not have --tres-per-task={what}= and {option} please use one or the other"
        ))),
    };
    match kind {
        "cpu" if request.cpus_per_task.is_some() => clash("cpu", "--cpus-per-task")?,
        "cpu" if request.cpus_per_gpu.is_some() && is_variable(given) => {}
        "cpu" if request.cpus_per_gpu.is_some() => return Err(Failure::fatal(super::choices::CPU_RIVALS)),
        "cpu" => {
            let cpus = rest.parse().ok().filter(|&cpus| cpus > 0);
            request.cpus_per_task =
                Some(cpus.ok_or_else(|| Failure::fatal(format!("Invalid --tres-per-task={item}")))?);
        }
        "gres" => {
            let wanted: Gres = rest.parse().map_err(|error| invalid().note(error))?;
            let is_repeated = |had: &Gres| had.name == GPU && had.label() == wanted.label();
            match request.gres_per_task.iter().any(is_repeated) {
                true => clash("gres/gpu", "--gpus-per-task")?,
                false => request.gres_per_task.push(wanted),
            }
        }
        "license" => {
            let tasks = request.tasks.or(request.nodes.map(|nodes| nodes.min)).unwrap_or(1);
            let each = licenses::parse(rest).ok().and_then(|list| list.into_iter().next());
            let total = each.map(|each| format!("{}={}", each.name, each.count.saturating_mul(tasks.into())));
            add_licenses(draft, total.as_deref().unwrap_or(rest));
        }
        _ => {
            let why = if NOT_PER_TASK.contains(&kind) { "is not counted for each task" } else { "is unknown" };
            return Err(Failure::fatal(format_args!("Invalid TRES for --tres-per-task: {kind}"))
                .note(format_args!("{kind} {why}: expected cpu=N or gres/NAME=N")));
        }
    }
    Ok(())
}

fn add_licenses(draft: &mut Draft, more: &str) {
    let list = draft.submission.request.licenses.iter().map(String::as_str).chain([more]).join(",");
    match licenses::parse(&list) {
        Ok(parsed) => (draft.resources.licenses, draft.submission.request.licenses) = (parsed, Some(list)),
        Err(error) => draft.refuse(RefusalCode::InvalidLicense.because(error)),
    }
}

fn set_flags(request: &mut ResourceRequest, given: &Given<Key>, console: &mut Console) -> Result<(), Failure> {
    for flag in given.word().to_ascii_lowercase().split(',') {
        match flag {
            "disable-binding" => {}
            "enforce-binding" => console.warning(
                "--gres-flags=enforce-binding is not supported and has no effect: \
                 the job's cores may not be those nearest to its GPUs",
            ),
            "one-task-per-sharing" | "multiple-tasks-per-sharing" => {
                let apart = flag.starts_with("one");
                if request.one_task_per_gpu.replace(apart) == Some(!apart) {
                    let line = "Invalid --gres-flags combo: \
                        one-task-per-sharing and multiple-tasks-per-sharing are mutually exclusive.";
                    return Err(Failure::error(line).status(255));
                }
            }
            _ => {
                let line = format!("Invalid --gres-flags specification: {}", given.word());
                return Err(values::misuse(given, line, "expected disable-binding or enforce-binding"));
            }
        }
    }
    Ok(())
}

/// `one-task-per-sharing` needs a cluster that lets shards spread, and shards for each task.
pub fn check_sharing(client: &Client, request: &ResourceRequest) -> Result<(), Failure> {
    if request.one_task_per_gpu != Some(true) {
        return Ok(());
    }
    const SPREAD: &str = "MULTIPLE_SHARING_GRES_PJ";
    if !client.settings()?.0.iter().any(|set| set.key == "SelectTypeParameters" && set.value.contains(SPREAD)) {
        let line = format!(
            "In order to use --gres-flags=one-task-per-sharing you must also have \
             SelectTypeParameters={SPREAD} in your slurm.conf"
        );
        return Err(Failure::error(line).status(255));
    }
    match request.gres_per_task.iter().any(|gres| gres.name == SHARD) {
        true => Ok(()),
        false => Err(Failure::fatal(
            "--gres-flags=one-task-per-sharing requested, but that shared gres needs to appear in --tres-per-task as well.",
        )),
    }
}

/// `SLURM_TRES_BIND`: what was asked for, or else each task to its own GPUs or shards.
pub fn binding(draft: &Draft, choices: &Choices) -> Option<String> {
    let overridden = choices.has_option(GresKey::GpuBind) || choices.has_option(GresKey::GpusPerTask);
    let asked = choices.word(GresKey::TresBind).filter(|_| choices.has_option(GresKey::TresBind) || !overridden);
    let implied = |name: &str| {
        let each = draft.resources.gres_per_task.iter().filter(|gres| gres.name == name).map(|gres| gres.count);
        Some(each.fold(0, u64::saturating_add)).filter(|&each| each > 0).map(|each| format!("per_task:{each}"))
    };
    let own = [(GPU, choices.word(GresKey::GpuBind).or(implied(GPU))), (SHARD, implied(SHARD))];
    let is_open = |name: &str| asked.as_ref().is_none_or(|asked| !asked.contains(&format!("gres/{name}")));
    let own = own.into_iter().filter(|(name, _)| is_open(name));
    let own = own.filter_map(|(name, how)| Some(format!("gres/{name}:{}", how?)));
    Some(asked.clone().into_iter().chain(own).join("+")).filter(|binding| !binding.is_empty())
}
