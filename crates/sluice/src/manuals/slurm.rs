//! The option table of one of Slurm's commands, as a manual page and as clap would have it.

use clap::{Arg, ArgAction, Command, ValueHint};
use roff::{Roff, bold, roman};
use sluice_compat::options::{Entry, Outline};

pub fn page(outline: &Outline) -> String {
    let Outline { command, about, operands, sections, epilogue } = outline;
    let summary = about.split(". ").next().unwrap_or(about).trim_end_matches('.');
    let mut page = Roff::new();
    page.control("TH", [command.to_uppercase().as_str(), "1", "\"\"", super::SOURCE]);
    page.control("SH", ["NAME"]).text([roman(format!("{command} - {summary}"))]);
    page.control("SH", ["SYNOPSIS"]).text([bold(*command), roman(format!(" [OPTIONS] {operands}"))]);
    page.control("SH", ["DESCRIPTION"]).text([roman(*about)]);
    if !epilogue.is_empty() {
        page.control("PP", []).control("nf", []).text([roman(epilogue.trim_end())]).control("fi", []);
    }
    for (heading, entries) in sections {
        page.control("SH", [heading.to_uppercase().as_str()]);
        for entry in entries {
            page.control("TP", []).text([bold(entry.spelling)]).text([roman(&entry.description)]);
        }
    }
    page.control("SH", ["SEE ALSO"]).text([bold("sluice"), roman("(1)")]).render()
}

/// Only to complete its options: clap never reads them. Those that are unsupported are not offered.
pub fn command(outline: &Outline) -> Command {
    let entries = outline.sections.iter().flat_map(|(_, entries)| entries).filter(|entry| entry.is_supported);
    let operands = Arg::new("operands").num_args(0..).value_hint(ValueHint::AnyPath);
    Command::new(outline.command)
        .about(outline.about)
        .disable_help_flag(true)
        .args(entries.map(argument))
        .args((!outline.operands.is_empty()).then_some(operands))
}

fn argument(entry: &Entry) -> Arg {
    let mut long = entry.names.iter().filter_map(|name| name.strip_prefix("--"));
    let mut short = entry.names.iter().filter(|name| !name.starts_with("--")).filter_map(|name| name.chars().last());
    let mut argument = Arg::new(entry.spelling).help(entry.description.clone());
    if let Some(name) = long.next() {
        argument = argument.long(name).visible_aliases(long);
    }
    argument = argument.short(short.next()).visible_short_aliases(short);
    match entry.spelling.split_once('=').filter(|_| entry.needs_value) {
        Some((_, value)) => argument.value_name(value).action(ArgAction::Append),
        None => argument.action(ArgAction::Count),
    }
}
