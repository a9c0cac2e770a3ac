//! `sluice limits`: the caller's accounts and QOS, and how full each of their limits is.

use clap::Args;
use itertools::Itertools;
use serde_json::{Value, json};
use sluice_model::text::plain;
use sluice_model::text::screen::table;
use sluice_model::{Entitlement, Entitlements, LimitUse, PartitionTerms, TimeLimit, Timestamp};
use std::process::ExitCode;

use crate::screen::{self, terminal};
use crate::source::{self, On, Source};

#[derive(Args)]
pub struct Arguments {
    /// For programs
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    on: On,
}

pub fn run(Arguments { json, on }: Arguments) -> anyhow::Result<ExitCode> {
    let (entitlements, caveats) = match on.open()? {
        Source::Sluice(client) => (client.entitlements()?, Vec::new()),
        Source::Slurm(mut slurm) => on.blame(slurm.read()).map(|read| (read.entitlements(), read.caveats()))?,
        Source::FarSluice(mut far) => return on.blame(far.relay("", &source::words("limits", json))),
    };
    let text = if json { format!("{}\n", as_json(&entitlements)) } else { page(&entitlements, screen::now()) };
    source::print_with_caveats(&text, &caveats, json)?;
    Ok(ExitCode::SUCCESS)
}

fn page(entitlements: &Entitlements, now: Timestamp) -> String {
    let mut parts = entitlements.accounts.iter().map(|own| account(own, now)).collect_vec();
    if parts.is_empty() {
        parts.push(terminal().paragraph("", "You belong to no account."));
    } else if !entitlements.limits_enforced {
        parts.push(terminal().paragraph("", "This cluster does not enforce the limits of accounts and QOS."));
    }
    if !entitlements.partitions.is_empty() {
        let head = ["PARTITION", "LONGEST", "WITHOUT -t", "NODES", "MEMORY WITHOUT --mem"].map(String::from).to_vec();
        parts.push(table("", &[head].into_iter().chain(entitlements.partitions.iter().map(partition)).collect_vec()));
    }
    parts.join("\n")
}

fn account(own: &Entitlement, now: Timestamp) -> String {
    let remarks = [
        own.is_default.then(|| "your default".to_string()),
        own.partition.as_ref().map(|partition| format!("in partition {partition}")),
        own.expires.map(|end| format!("{} {}", if end > now { "until" } else { "expired" }, plain::moment(end, now))),
    ];
    let remarks = remarks.into_iter().flatten().join(", ");
    let title = terminal().heading(&format!("Account {}", own.account))
        + &if remarks.is_empty() { remarks } else { format!(" ({remarks})") };
    let qos = own
        .qos
        .iter()
        .map(|name| if own.default_qos.as_ref() == Some(name) { format!("{name} (default)") } else { name.clone() });
    let lines = [format!("QOS: {}.", qos.format(", "))]
        .into_iter()
        .chain(own.limits.iter().map(limit))
        .chain(own.standing.iter().cloned());
    format!("{title}\n{}", lines.map(|line| terminal().item(&line)).join(""))
}

fn limit(limit: &LimitUse) -> String {
    let is_evident = matches!(&limit.under[..], [only] if limit.source == format!("QOS {only}"));
    let under = if limit.under.is_empty() || is_evident {
        String::new()
    } else {
        format!(", under QOS {}", limit.under.join(" or "))
    };
    let used = match limit.used {
        None => String::new(),
        Some(0) if limit.limit == 0 => String::new(),
        Some(0) => " None is taken.".into(),
        Some(used) if used >= limit.limit => " It is full.".into(),
        Some(used) => format!(" Taken: {}.", limit.kind.amount(&limit.resource, used)),
    };
    plain::sentence(format_args!("{}{under}", limit.text)) + &used
}

fn partition(terms: &PartitionTerms) -> Vec<String> {
    let length = |limit: TimeLimit| limit.seconds().map_or("unlimited".into(), plain::length);
    let name = format!("{}{}", terms.name, if terms.is_default { " (default)" } else { "" });
    let nodes = terms.max_nodes.map_or("any".into(), |most| format!("at most {most}"));
    vec![name, length(terms.max_time), length(terms.default_time), nodes, terms.default_memory.clone()]
}

fn as_json(entitlements: &Entitlements) -> Value {
    let limit = |limit: &LimitUse| {
        json!({
            "name": limit.kind.to_string(),
            "resource": limit.resource.to_string(),
            "source": limit.source,
            "under": limit.under,
            "limit": limit.limit,
            "used": limit.used,
            "text": limit.text,
        })
    };
    let account = |own: &Entitlement| {
        json!({
            "account": own.account,
            "partition": own.partition,
            "default": own.is_default,
            "expires": own.expires.and_then(screen::rfc_3339),
            "qos": own.qos,
            "default_qos": own.default_qos,
            "limits": own.limits.iter().map(limit).collect::<Value>(),
            "standing": own.standing,
        })
    };
    let partition = |terms: &PartitionTerms| {
        json!({
            "partition": terms.name,
            "default": terms.is_default,
            "max_time": terms.max_time.seconds().map(|length| length.0),
            "default_time": terms.default_time.seconds().map(|length| length.0),
            "max_nodes": terms.max_nodes,
            "default_memory": terms.default_memory,
        })
    };
    json!({
        "enforced": entitlements.limits_enforced,
        "accounts": entitlements.accounts.iter().map(account).collect::<Value>(),
        "partitions": entitlements.partitions.iter().map(partition).collect::<Value>(),
    })
}
