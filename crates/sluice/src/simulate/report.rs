//! A simulation's figures, for people and for programs.

use itertools::Itertools;
use serde_json::{Value, json};
use sluice_model::Seconds;
use sluice_model::text::plain::{count, length};
use sluice_model::text::screen::table;
use sluice_replay::{AccountFigures, Figures, Hours, Waits};

use crate::screen::{rfc_3339, terminal};

pub fn page(figures: &Figures, left_out: u64) -> String {
    let (screen, all) = (terminal(), &figures.all);
    let jobs = |number: u64| count(number as usize, "job");
    let period = length(figures.period.end.since(figures.period.start));
    let mut summary = format!("{} in {period}: {} started", jobs(all.submitted), all.started);
    for (number, what) in [(figures.timed_out, "reached their time limit"), (figures.preempted, "runs were preempted")]
    {
        summary.extend((number > 0).then(|| format!(", {number} {what}")));
    }
    summary += ".";
    summary
        .extend((left_out > 0).then(|| format!(" Left out: {} that had not started in the export.", jobs(left_out))));
    let mut parts = vec![screen.paragraph("", &summary), hardware(figures), accounts(figures)];

    let refused = figures.refused.iter().map(|(kind, (number, first))| match first.as_str() {
        "" => format!("{}: {kind}", jobs(*number)),
        first => format!("{}: {kind} (the first: {first})", jobs(*number)),
    });
    let stuck = figures.never_started.iter().map(|(reason, number)| format!("{}: {reason}", jobs(*number)));
    for (title, lines) in [("Refused", refused.collect_vec()), ("Never started", stuck.collect_vec())] {
        let items = lines.iter().map(|line| screen.item(line)).join("");
        parts.extend((!lines.is_empty()).then(|| format!("{}\n{items}", screen.heading(title))));
    }
    parts.join("\n")
}

fn amount(hours: f64) -> String {
    if hours < 10.0 && hours > 0.0 { format!("{hours:.2}") } else { format!("{hours:.0}") }
}

fn heading(titles: &str) -> Vec<String> {
    titles.split(',').map(String::from).collect()
}

fn hardware(figures: &Figures) -> String {
    let mut rows = vec![heading(",UTILISATION,ALLOCATED,IDLE,STRANDED,UNAVAILABLE")];
    for (name, hours) in [("GPU hours", figures.gpus), ("CPU hours", figures.cpus), ("GiB hours", figures.memory)] {
        let stranded = if name.starts_with("GPU") { amount(hours.stranded) } else { "-".into() };
        let [allocated, idle, unavailable] = [hours.allocated, hours.idle, hours.unavailable].map(amount);
        let row =
            vec![name.into(), format!("{:.1}%", 100.0 * hours.utilisation()), allocated, idle, stranded, unavailable];
        rows.extend((hours.total() > 0.0).then_some(row));
    }
    table("", &rows)
}

fn accounts(figures: &Figures) -> String {
    let row = |name: &str, own: &AccountFigures| {
        let wait = |waits: Option<Waits>, pick: fn(Waits) -> Seconds| waits.map_or("-".into(), |it| length(pick(it)));
        let mut row = vec![name.into(), own.submitted.to_string(), own.started.to_string()];
        row.extend([amount(own.gpu_hours), amount(own.cpu_hours), wait(own.waits, |it| it.median)]);
        row.extend([wait(own.waits, |it| it.percentile_90), wait(own.waits, |it| it.longest)]);
        row.extend(figures.all.recorded_waits.map(|_| wait(own.recorded_waits, |it| it.median)));
        row
    };
    let mut head = heading("ACCOUNT,JOBS,STARTED,GPU HOURS,CPU HOURS,MEDIAN WAIT,90% WITHIN,LONGEST");
    head.extend(figures.all.recorded_waits.map(|_| "RECORDED MEDIAN".into()));
    let own = figures.accounts.iter().map(|(name, own)| row(if name.is_empty() { "(none)" } else { name }, own));
    table("", &[head].into_iter().chain(own).chain([row("(all)", &figures.all)]).collect_vec())
}

pub fn json(figures: &Figures, left_out: u64) -> Value {
    let rounded = |number: f64| (number * 1e4).round() / 1e4;
    let hours = |hours: Hours| {
        json!({
            "utilisation": rounded(hours.utilisation()),
            "allocated": rounded(hours.allocated),
            "idle": rounded(hours.idle),
            "stranded": rounded(hours.stranded),
            "unavailable": rounded(hours.unavailable),
        })
    };
    let waits = |waits: Option<Waits>| {
        waits.map(|Waits { mean, median, percentile_90, longest }| {
            json!({ "mean": mean.0, "median": median.0, "p90": percentile_90.0, "longest": longest.0 })
        })
    };
    let account = |name: Option<&String>, own: &AccountFigures| {
        json!({
            "account": name,
            "jobs": own.submitted,
            "started": own.started,
            "gpu_hours": rounded(own.gpu_hours),
            "cpu_hours": rounded(own.cpu_hours),
            "wait_seconds": waits(own.waits),
            "recorded_wait_seconds": waits(own.recorded_waits),
        })
    };
    let accounts = figures.accounts.iter().map(|(name, own)| account(Some(name).filter(|it| !it.is_empty()), own));
    let refused =
        figures.refused.iter().map(|(kind, (jobs, first))| json!({ "error": kind, "jobs": jobs, "first": first }));
    let stuck = figures.never_started.iter().map(|(reason, jobs)| json!({ "reason": reason, "jobs": jobs }));
    json!({
        "from": rfc_3339(figures.period.start),
        "until": rfc_3339(figures.period.end),
        "gpu_hours": hours(figures.gpus),
        "cpu_hours": hours(figures.cpus),
        "memory_gib_hours": hours(figures.memory),
        "all": account(None, &figures.all),
        "accounts": accounts.collect_vec(),
        "timed_out": figures.timed_out,
        "preempted": figures.preempted,
        "refused": refused.collect_vec(),
        "never_started": stuck.collect_vec(),
        "left_out": left_out,
    })
}
