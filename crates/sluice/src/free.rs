//! `sluice free`: what can be had now.

use clap::Args;
use itertools::Itertools;
use serde_json::{Value, json};
use sluice_model::text::screen::table;
use sluice_model::text::{hostlist, memory, plain};
use sluice_model::{Entitlements, Measure, Resource, Timestamp, Vacancy};
use std::process::ExitCode;

use crate::screen::{self, terminal};
use crate::source::{self, On, Source};

#[derive(Args)]
pub struct Arguments {
    /// Only what these partitions offer
    #[arg(long, short, value_name = "NAME", value_delimiter = ',')]
    partition: Vec<String>,
    /// For programs: one object for each node and type of GPU
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    on: On,
}

pub fn run(Arguments { partition, json, on }: Arguments) -> anyhow::Result<ExitCode> {
    let (mut vacancies, entitlements, caveats) = match on.open()? {
        Source::Sluice(client) => (client.vacancies()?, client.entitlements()?, Vec::new()),
        Source::Slurm(mut slurm) => {
            let snapshot = on.blame(slurm.read())?;
            on.blame(snapshot.needs_nodes().map_err(|refusal| anyhow::anyhow!(refusal.detail)))?;
            (snapshot.vacancies(), snapshot.entitlements(), snapshot.caveats())
        }
        Source::FarSluice(mut far) => {
            let options = partition.iter().map(|name| format!("--partition={name}"));
            return on.blame(far.relay("", &source::words("free", json).into_iter().chain(options).collect_vec()));
        }
    };
    let known = entitlements.partitions.iter().map(|known| &known.name).collect_vec();
    if let Some(unknown) = partition.iter().find(|name| !known.contains(name)) {
        anyhow::bail!("there is no partition {unknown} for you; there are: {}", known.iter().join(", "));
    }
    vacancies.retain(|vacancy| partition.is_empty() || vacancy.partitions.iter().any(|name| partition.contains(name)));
    let text = match json {
        true => format!("{}\n", vacancies.iter().map(as_json).collect::<Value>()),
        false => page(&vacancies, screen::now()) + &full_limits(&entitlements),
    };
    source::print_with_caveats(&text, &caveats, json)?;
    Ok(ExitCode::SUCCESS)
}

fn page(vacancies: &[Vacancy], now: Timestamp) -> String {
    if vacancies.is_empty() {
        return terminal()
            .paragraph("", "Nothing that you may use is free now. sluice when says when a job would start.");
    }
    let order = |vacancy: &&Vacancy| {
        (vacancy.resource == Resource::Cpu, vacancy.resource.clone(), !vacancy.free, !vacancy.cpus)
    };
    let mut groups: Vec<(Vec<String>, Vec<&Vacancy>)> = Vec::new();
    for vacancy in vacancies.iter().sorted_by_key(order) {
        let row = cells(vacancy, now);
        match groups.iter_mut().rev().take_while(|(other, _)| other[..3] == row[..3]).find(|(other, _)| *other == row) {
            Some((_, alike)) => alike.push(vacancy),
            None => groups.push((row, vec![vacancy])),
        }
    }
    let nodes = |alike: &[&Vacancy]| hostlist::fold(alike.iter().map(|vacancy| &vacancy.node));
    let head = ["NODES", "GPU", "FREE", "CPUS", "MEMORY", "PARTITION", "FREE FOR"].map(String::from).to_vec();
    let rows = groups.iter().map(|(row, alike)| [vec![nodes(alike)], row.clone()].concat());
    let mut stranded = groups.iter().filter(|(_, alike)| alike[0].stranded > 0).map(|(_, alike)| {
        let Vacancy { resource, stranded, lacking, .. } = alike[0];
        let lacking = if *lacking == Some(Resource::Cpu) { "too few CPUs" } else { "too little memory" };
        let gpus = resource.amount(stranded * alike.len() as u64);
        terminal().paragraph(
            "",
            &format!(
                "Stranded on {}: {gpus}, with {lacking} to go with them for a job of the default size.",
                nodes(alike)
            ),
        )
    });
    let stranded = stranded.join("");
    table("", &[head].into_iter().chain(rows).collect_vec()) + if stranded.is_empty() { "" } else { "\n" } + &stranded
}

/// The figures are for each node.
fn cells(vacancy: &Vacancy, now: Timestamp) -> Vec<String> {
    let (kind, free) = match &vacancy.resource {
        Resource::Gres { name, kind } => {
            (kind.as_ref().unwrap_or(name).clone(), format!("{} of {}", vacancy.free, vacancy.total))
        }
        _ => ("-".into(), "-".into()),
    };
    let length = match (vacancy.until, &vacancy.kept_for) {
        _ if vacancy.stranded == vacancy.free => "stranded".into(),
        (Some(until), Some(claimant)) => {
            let rest =
                (vacancy.lasting > 0).then(|| format!("; {} for longer", vacancy.resource.amount(vacancy.lasting)));
            format!("{}, until {claimant}{}", plain::length(until.since(now)), rest.unwrap_or_default())
        }
        _ => "any time".into(),
    };
    vec![kind, free, vacancy.cpus.to_string(), memory::write(vacancy.memory), vacancy.partitions.join(","), length]
}

/// Free hardware is no use to one whose limit is full.
fn full_limits(entitlements: &Entitlements) -> String {
    let limits = entitlements.accounts.iter().flat_map(|account| &account.limits);
    let binding =
        limits.filter(|limit| matches!(limit.kind.measure(), Measure::Held | Measure::Consumed | Measure::Job));
    let full = binding.filter(|limit| limit.used.unwrap_or(0) >= limit.limit).map(|limit| &limit.text).unique();
    let lines = full.map(|text| terminal().paragraph("  ", &plain::sentence(text))).join("");
    if lines.is_empty() {
        lines
    } else {
        format!("\nThese limits leave you nothing more at present (see sluice limits):\n{lines}")
    }
}

fn as_json(vacancy: &Vacancy) -> Value {
    json!({
        "node": vacancy.node,
        "partitions": vacancy.partitions,
        "resource": vacancy.resource.to_string(),
        "free": vacancy.free,
        "total": vacancy.total,
        "cpus": vacancy.cpus,
        "mem": vacancy.memory.0,
        "stranded": vacancy.stranded,
        "lacking": vacancy.lacking.as_ref().map(ToString::to_string),
        "until": vacancy.until.and_then(screen::rfc_3339),
        "kept_for": vacancy.kept_for,
        "lasting": vacancy.lasting,
    })
}
