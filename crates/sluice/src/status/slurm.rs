//! Asking Slurm, or sluice, which has its commands.

use itertools::Itertools;
use sluice_foreign::{PREAMBLE, without_brackets};
use sluice_model::text::screen::clean;
use sluice_model::{GPU, Gres, SHARD};
use sluice_remote::Output;
use std::collections::BTreeMap;

use super::standing::{Entry, Phase, Room, Standing, System};

const JOB_HEADER: &str = "ARRAY_JOB_ID|JOBID|ARRAY_TASK_ID|STATE|REASON";

/// `program` is empty, or sluice's path and a space.
pub fn commands(program: &str, with_room: bool) -> Vec<String> {
    let jobs = format!(r#"{program}squeue --all -u "$(id -u)" -S i -o '%F|%i|%K|%T|%r'"#);
    let room = format!("{program}sinfo -h -N -O 'NodeList:|,Available:|,StateLong:|,Gres:|,GresUsed:'");
    let all = [format!("{program}squeue --version"), jobs].into_iter().chain(with_room.then_some(room));
    all.map(|command| [PREAMBLE, &command].concat()).collect()
}

pub fn read(outputs: &[Output]) -> Result<Standing, String> {
    Ok(Standing {
        system: if outputs[0].stdout.contains("(sluice ") { System::Sluice } else { System::Slurm },
        jobs: jobs(outputs[1].success()?)?,
        room: outputs.get(2).map_or(Ok(Room::default()), |nodes| room(nodes.success()?)),
    })
}

/// Some sites wrap squeue in a script that talks. The header shows that it still took our format.
fn jobs(listing: &str) -> Result<Vec<Entry>, String> {
    let (_, rows) = listing.split_once(JOB_HEADER).ok_or("squeue did not answer in the format that was asked for")?;
    let rows = rows.lines().filter(|row| row.contains('|') && *row != JOB_HEADER);
    rows.map(|row| job(row).ok_or_else(|| format!("cannot read this line of squeue's: {:.100}", clean(row)))).collect()
}

fn job(row: &str) -> Option<Entry> {
    let (array, id, tasks, state, reason) = row.splitn(5, '|').collect_tuple()?;
    let (id, tasks) = match tasks.split('%').next()? {
        "N/A" => (id, None),
        tasks => (array, Some(tasks.parse().ok()?)),
    };
    let (phase, detail) = match state {
        "PENDING" => (Phase::Pending, cause(reason).into()),
        "RUNNING" => (Phase::Running, state.to_lowercase()),
        _ => (Phase::Other, state.to_lowercase()),
    };
    let is_id = id.split('+').all(|part| part.parse::<u64>().is_ok());
    is_id.then(|| Entry { id: id.into(), tasks, phase, detail })
}

/// The code without the list of nodes or the sentence that may come with it.
fn cause(reason: &str) -> &str {
    if reason.starts_with("Nodes required for job") {
        return "ReqNodeNotAvail";
    }
    reason.split(',').next().unwrap_or(reason).trim()
}

/// A node has a line for each of its partitions, and is free if it is so in any.
fn room(listing: &str) -> Result<Room, String> {
    let mut nodes: BTreeMap<&str, Room> = BTreeMap::new();
    for (name, partition, state, gres, used) in listing.lines().filter_map(|row| row.split('|').collect_tuple()) {
        // These marks are for power saving and for plans. The others keep jobs away.
        let state = if partition == "up" { state.trim_end_matches(['~', '#', '-']) } else { "closed" };
        let (is_idle, total) = (matches!(state, "idle" | "planned"), count(gres, GPU));
        let free_gpus =
            if is_idle || state == "mixed" { total.saturating_sub(count(used, GPU) + sharded(gres, used)) } else { 0 };
        let node = nodes.entry(name).or_insert(Room { nodes: 1, gpus: Some(total), ..Room::default() });
        node.free_nodes = node.free_nodes.max(is_idle.into());
        node.free_gpus = node.free_gpus.max(free_gpus);
    }
    if nodes.is_empty() { Err("sinfo shows you none".into()) } else { Ok(nodes.into_values().sum()) }
}

/// Of `gpu:a100:2(IDX:0,2),gpu:(null):1(S:0-1),shard:8`.
fn count(gres: &str, name: &str) -> u64 {
    let bare = without_brackets(gres);
    let items = bare.trim().split(',').filter_map(|item| item.parse::<Gres>().ok());
    items.filter(|item| item.name == name).map(|item| item.count.min(u32::MAX.into())).sum()
}

/// The GPUs of which a shard is in use. Unless `used` lists each, as in `shard:(null):5(4/4,1/4)`, the fewest possible.
fn sharded(gres: &str, used: &str) -> u64 {
    let each = used.split(['(', ',', ')']).filter_map(|part| part.split_once('/')?.0.parse::<u64>().ok());
    let fewest = count(used, SHARD).saturating_mul(count(gres, GPU)).div_ceil(count(gres, SHARD).max(1));
    match each.filter(|&taken| taken > 0).count() as u64 {
        0 => fewest.min(count(gres, GPU)),
        listed => listed,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn standing(rows: &str) -> Result<Standing, String> {
        read(&["slurm 24.11.5", rows].map(|stdout| Output { stdout: stdout.into(), ..Output::default() }))
    }

    #[test]
    fn arrays_count_by_their_tasks() {
        let rows = "1|1_[13-100:3%4]|13-100:3%4|PENDING|JobArrayTaskLimit\n1|1_1|1|RUNNING|None\n\
            2|2|N/A|PENDING|ReqNodeNotAvail, UnavailableNodes:n[1,2]\n3|3+1|N/A|SUSPENDED|None\n";
        let found = standing(&format!("Your quota | 93% full\n{JOB_HEADER}\n{rows}")).unwrap();
        assert_eq!(found.details(Phase::Pending), [("JobArrayTaskLimit", 30), ("ReqNodeNotAvail", 1)]);
        assert_eq!(found.ids(Phase::Pending).take(2).collect_vec(), ["1_13", "1_16"]);
        assert_eq!(found.ids(Phase::Other).collect_vec(), ["3+1"]);
        assert_eq!(found.count(Phase::Running), 1);
    }

    #[test]
    fn an_answer_that_cannot_be_read_is_not_zero_jobs() {
        assert_eq!(standing(JOB_HEADER).unwrap().jobs, []);
        assert!(standing("").is_err() && standing("JOBID NAME\n1 train\n").is_err());
        for row in ["1|1_[1,3...]|1,3...|PENDING|None", "1|$(id)|N/A|PENDING|None", "1|1"] {
            assert!(standing(&format!("{JOB_HEADER}\n{row}")).is_err(), "{row}");
        }
    }

    #[test]
    fn only_what_a_job_could_have_is_free() {
        let listing = "a|up|idle|(null)|(null)\na|down|idle|(null)|(null)\nb|down|idle|gpu:1|gpu:0\n\
            c|up|idle*|gpu:2|gpu:0\nd|up|idle~|gpu:2(S:0,1)|gpu:(null):0(IDX:N/A)\ne|up|allocated|gpu:4|gpu:1\n\
            f|up|mixed-|gpu:a100:4,gpu:1g.5gb:7,gpumem:80G|gpu:a100:2(IDX:0,2),gpu:1g.5gb:0(IDX:N/A)\n\
            g|up|draining|gpu:4|gpu:1\n";
        assert_eq!(room(listing), Ok(Room { nodes: 7, free_nodes: 2, gpus: Some(24), free_gpus: 11 }));
        assert!(room("").is_err());
    }

    #[test]
    fn a_gpu_with_a_shard_in_use_is_not_free() {
        let free = |used| room(&format!("a|up|mixed|gpu:3,shard:12|gpu:(null):0(IDX:N/A),{used}")).unwrap().free_gpus;
        assert_eq!(["shard:(null):2(1/4,0/4,1/4)", "shard:(null):0(0/4,0/4,0/4)", "shard:5"].map(free), [1, 3, 1]);
    }
}
