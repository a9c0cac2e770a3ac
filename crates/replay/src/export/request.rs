//! What a job asked for, as far as accounting tells.

use sluice_model::text::{gres, memory};
use sluice_model::{Gres, License, Memory, Mib, NodeRange, ResourceRequest};

use super::table::Row;

/// Totals over all nodes.
#[derive(Default)]
struct Totals {
    cpus: Option<u32>,
    nodes: Option<u32>,
    memory: Option<Mib>,
    gres: Vec<Gres>,
    licenses: Vec<License>,
}

/// sacct writes 2048 as `2K` in some columns.
fn count(text: &str) -> Result<u32, String> {
    let scaled = || Some((text.strip_suffix(['K', 'k'])?.parse::<f64>().ok()? * 1024.0).round() as u64);
    let count = gres::parse_count(text).or_else(scaled).and_then(|count| count.try_into().ok());
    count.ok_or_else(|| "expected a whole number".into())
}

fn totals(list: &str) -> Result<Totals, String> {
    let mut totals = Totals::default();
    for item in list.to_lowercase().split(',').map(str::trim).filter(|item| !item.is_empty()) {
        let (name, amount) = item.rsplit_once('=').ok_or("expected a list such as cpu=4,mem=16G,node=1")?;
        let (name, amount) = (name.trim(), amount.trim());
        match name.split_once('/').unwrap_or(("", name)) {
            ("", "cpu") => totals.cpus = Some(count(amount)?),
            ("", "node") => totals.nodes = Some(count(amount)?),
            ("", "mem") => totals.memory = Some(memory::parse(amount).map_err(|error| error.to_string())?),
            // These two are measured, not handed out.
            ("gres", "gpumem" | "gpuutil") => {}
            ("gres", label) => {
                let (name, kind) = label.split_once(':').map_or((label, None), |(name, kind)| (name, Some(kind)));
                let count = gres::parse_count(amount).ok_or("expected a whole number")?;
                totals.gres.push(Gres { name: name.into(), kind: kind.map(Into::into), count });
            }
            ("license", name) => totals.licenses.push(License { name: name.into(), count: count(amount)?.into() }),
            _ => {}
        }
    }
    // A total stands beside its types.
    let typed = totals.gres.iter().filter(|gres| gres.kind.is_some()).cloned().collect::<Vec<_>>();
    for total in totals.gres.iter_mut().filter(|gres| gres.kind.is_none()) {
        let of_types = typed.iter().filter(|gres| gres.name == total.name).map(|gres| gres.count);
        total.count = of_types.fold(total.count, u64::saturating_sub);
    }
    totals.gres.retain(|gres| gres.count > 0);
    totals.licenses.sort();
    Ok(totals)
}

/// For the whole job. Before Slurm 21.08 it is for each CPU or each node, and says which.
fn requested_memory(text: &str, cpus: u32, nodes: u32) -> Result<Mib, memory::MemoryError> {
    let amount = text.trim_end_matches(['c', 'n', '?']);
    let times = match &text[amount.len()..] {
        "c" => cpus,
        "n" => nodes,
        _ => 1,
    };
    memory::parse(amount).map(|amount| amount.times(times))
}

/// The totals are spread evenly over the nodes where they can be.
pub fn resources(row: &Row) -> Result<ResourceRequest, String> {
    let first_of = |columns: &[&'static str]| columns.iter().copied().find(|column| row.get(column).is_some());
    let number = |columns| first_of(columns).map_or(Ok(None), |column| row.parse(column, count));
    let totals = first_of(&["ReqTRES", "AllocTRES"]).map_or(Ok(None), |column| row.parse(column, totals))?;
    let totals = totals.unwrap_or_default();
    let cpus = totals.cpus.map_or_else(|| number(&["ReqCPUS", "NCPUS", "AllocCPUS"]), |cpus| Ok(Some(cpus)))?;
    let cpus = cpus.ok_or("it does not say how many CPUs the job had")?.max(1);
    // A job that asks only for tasks is recorded as asking for fewer nodes than it needs.
    let nodes = totals.nodes.max(number(&["NNodes", "AllocNodes", "ReqNodes"])?).unwrap_or(1).clamp(1, cpus);
    let memory = match totals.memory {
        None => row.parse("ReqMem", |text| requested_memory(text, cpus, nodes))?,
        total => total,
    };
    let is_even = cpus.is_multiple_of(nodes);
    let memory = memory.filter(|total| total.0 > 0).map(|total| match is_even {
        true => Memory::PerNode(Mib(total.0.div_ceil(nodes.into()))),
        false => Memory::PerCpu(Mib(total.0.div_ceil(cpus.into()))),
    });
    let (mut gres_per_node, gres_per_job): (Vec<_>, _) =
        totals.gres.into_iter().partition(|gres| gres.count.is_multiple_of(nodes.into()));
    gres_per_node.iter_mut().for_each(|gres| gres.count /= u64::from(nodes));
    Ok(ResourceRequest {
        nodes: Some(NodeRange { min: nodes, max: nodes }),
        tasks: Some(if is_even { nodes } else { cpus }),
        cpus_per_task: is_even.then_some(cpus / nodes),
        constraint: row.whole("Constraints")?.map(Into::into),
        licenses: totals.licenses,
        memory,
        gres_per_node,
        gres_per_job,
        ..ResourceRequest::default()
    })
}
