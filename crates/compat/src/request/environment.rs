//! The job's environment: what `--export` lets through, and the variables that repeat an option.

use bstr::{BString, ByteSlice};
use sluice_model::{Distribution, MAX_ENVIRONMENT_BYTES, Memory};
use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::ffi::OsStringExt;

use super::choices::Choices;
use super::draft::Draft;
use super::table::{GresKey, Queue, Script, Shape};
use super::{gres, launch};
use crate::{failure::Failure, input};

pub type Variables = BTreeMap<BString, BString>;

fn export(choices: &Choices) -> Option<&[u8]> {
    choices.last(Script::Export).map(|given| given.bytes()).filter(|list| !list.eq_ignore_ascii_case(b"ALL"))
}

/// Whether a batch job's variables lie over the user's login environment.
pub fn needs_login(choices: &Choices) -> bool {
    choices.has(Script::GetUserEnv) || export(choices).is_some_and(|list| !list.eq_ignore_ascii_case(b"NIL"))
}

/// This process's variables as far as `--export` lets them through, and those that repeat an option.
pub fn of_options(draft: &Draft, choices: &Choices) -> Result<Variables, Failure> {
    let own = std::env::vars_os().map(|(name, value)| (name.into_vec().into(), value.into_vec().into())).collect();
    let mut variables = match (choices.word(Script::ExportFile), export(choices)) {
        (Some(source), _) => from_file(&source)?,
        (None, Some(list)) => exported(own, list),
        (None, None) => own,
    };
    set(&mut variables, echoes(draft, choices));
    Ok(variables)
}

/// For a job that is made here: where it came from.
pub fn add_submitter(variables: &mut Variables, draft: &Draft) -> Result<(), Failure> {
    let host = draft.submission.request.launch.submit_host.as_str().into();
    set(variables, [("SLURM_SUBMIT_DIR", Some(launch::current_folder()?)), ("SLURM_SUBMIT_HOST", Some(host))]);
    Ok(())
}

/// For processes that a node starts: what they should take after this one.
pub fn add_manner(variables: &mut Variables, choices: &Choices) {
    set(variables, [("SLURM_PRIO_PROCESS", rustix::process::getpriority_process(None).ok().map(|n| n.to_string()))]);
    set(variables, [("SLURM_EXPORT_ENV", export(choices))]);
}

/// A value that is absent leaves the variable as it is.
pub fn set<V: Into<BString>>(variables: &mut Variables, values: impl IntoIterator<Item = (&'static str, Option<V>)>) {
    variables.extend(values.into_iter().filter_map(|(name, value)| Some((name.into(), value?.into()))));
}

/// `NAME=value` entries, each ended by a NUL.
pub fn pack(variables: &Variables) -> BString {
    bstr::concat(variables.iter().flat_map(|(name, value)| [name.as_slice(), b"=", value, b"\0"])).into()
}

fn exported(own: Variables, list: &[u8]) -> Variables {
    let items = items(list);
    let all = items.iter().any(|item| item.eq_ignore_ascii_case(b"ALL"));
    let is_kept = |name: &BString| all || name.starts_with(b"SLURM_") || items.contains(&name.as_slice());
    let mut variables: Variables = own.into_iter().filter(|(name, _)| is_kept(name)).collect();
    variables.extend(items.iter().copied().filter_map(assignment));
    variables
}

/// A comma between quotes belongs to the value, and so do the quotes.
fn items(list: &[u8]) -> Vec<&[u8]> {
    let mut open = None;
    let is_separator = |&byte: &u8| {
        match open {
            None if matches!(byte, b'"' | b'\'') => open = Some(byte),
            Some(quote) if quote == byte => open = None,
            _ => {}
        }
        byte == b',' && open.is_none()
    };
    list.split(is_separator).map(<[u8]>::trim_ascii_start).collect()
}

fn assignment(entry: &[u8]) -> Option<(BString, BString)> {
    entry.split_once_str("=").filter(|(name, _)| !name.is_empty()).map(|(name, value)| (name.into(), value.into()))
}

fn from_file(source: &str) -> Result<Variables, Failure> {
    let path = if let Ok(descriptor @ 3..) = source.parse::<u32>() { &format!("/dev/fd/{descriptor}") } else { source };
    let entries = File::open(path).and_then(|file| input::read(file, MAX_ENVIRONMENT_BYTES));
    let entries = entries
        .map_err(|error| Failure::error(format_args!("Could not open user environment file {source}")).note(error))?;
    Ok(entries.split_str("\0").filter_map(assignment).collect())
}

fn echoes(draft: &Draft, choices: &Choices) -> impl Iterator<Item = (&'static str, Option<String>)> {
    let request = &draft.resources;
    let plane = if let Some(Distribution::Plane(size)) = request.distribution { Some(size) } else { None };
    let counts = [
        ("SLURM_NTASKS", request.tasks),
        ("SLURM_NPROCS", request.tasks),
        ("SLURM_NTASKS_PER_NODE", request.tasks_per_node),
        ("SLURM_NTASKS_PER_SOCKET", request.tasks_per_socket),
        ("SLURM_NTASKS_PER_CORE", request.tasks_per_core),
        ("SLURM_NTASKS_PER_GPU", request.tasks_per_gpu),
        ("SLURM_CPUS_PER_TASK", request.cpus_per_task),
        ("SLURM_CPUS_PER_GPU", request.cpus_per_gpu),
        ("SLURM_THREADS_PER_CORE", request.threads_per_core),
        ("SLURM_DIST_PLANESIZE", plane),
        ("SLURM_OVERCOMMIT", request.overcommit.then_some(1)),
    ];
    let memory_per_gpu = if let Some(Memory::PerGpu(each)) = request.memory { Some(each.0.to_string()) } else { None };
    let memory_binding = choices.word(Script::MemBind);
    let is_verbose = |how: &String| how.split(',').any(|word| matches!(word, "v" | "verbose"));
    let chatter = memory_binding.as_ref().map(|how| if is_verbose(how) { "verbose" } else { "quiet" }.into());
    let open_mode = draft.submission.request.launch.append.map(|append| if append { "a" } else { "t" }.into());
    let texts = [
        ("SLURM_MEM_PER_GPU", memory_per_gpu),
        ("SLURM_TRES_PER_TASK", crate::wording::job::tres_per_task(request)),
        ("SLURM_TRES_BIND", gres::binding(draft, choices)),
        ("SLURM_GPUS", choices.word(GresKey::Gpus)),
        ("SLURM_GPUS_PER_NODE", choices.word(GresKey::GpusPerNode)),
        ("SLURM_GPUS_PER_SOCKET", choices.word(GresKey::GpusPerSocket)),
        ("SLURM_HINT", choices.word(Shape::Hint)),
        ("SLURM_DISTRIBUTION", draft.dealing.as_ref().map(|dealing| dealing.text.clone())),
        ("SLURM_ARBITRARY_NODELIST", draft.task_hosts.clone()),
        ("SLURM_JOB_DEPENDENCY", choices.word(Queue::Dependency)),
        ("SLURM_MEM_BIND", memory_binding),
        ("SLURM_MEM_BIND_VERBOSE", chatter),
        ("SLURM_OPEN_MODE", open_mode),
    ];
    counts.into_iter().map(|(name, count)| (name, count.map(|count| count.to_string()))).chain(texts)
}

#[cfg(test)]
mod tests {
    use super::*;
    use itertools::Itertools;

    fn through(list: &str) -> String {
        let own = [("A", "1"), ("B", "2"), ("SLURM_X", "3")].map(|(name, value)| (name.into(), value.into()));
        exported(own.into(), list.as_bytes()).iter().map(|(name, value)| format!("{name}={value}")).join(" ")
    }

    #[test]
    fn export_picks_and_sets_variables() {
        assert_eq!(through("NONE"), "SLURM_X=3");
        assert_eq!(through("A, C=x=y,D,E="), "A=1 C=x=y E= SLURM_X=3");
        assert_eq!(through("A=given,all"), "A=given B=2 SLURM_X=3");
        assert_eq!(through("C=\"a,B\",D='\",'"), "C=\"a,B\" D='\",' SLURM_X=3");
    }
}
