//! Reads `--format`.

use super::fields::Field;
use super::row::Row;
use super::table::{Layout, Width};
use crate::failure::Failure;

pub const DEFAULT: &str = "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode";
pub const BRIEF: &str = "JobID,State,ExitCode";
pub const LONG: &str = "JobID,JobIDRaw,JobName,Partition,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,\
    MaxRSSNode,MaxRSSTask,AveRSS,MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU,\
    NTasks,AllocCPUS,Elapsed,State,ExitCode,AveCPUFreq,ReqCPUFreqMin,ReqCPUFreqMax,ReqCPUFreqGov,ReqMem,\
    ConsumedEnergy,MaxDiskRead,MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,\
    MaxDiskWriteTask,AveDiskWrite,ReqTRES,AllocTRES,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,\
    TRESUsageInMaxTask,TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutMax,\
    TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutAve,TRESUsageOutTot";

const REMOVED: [(&str, &str); 2] = [("AllocGRES", "AllocTRES"), ("ReqGRES", "ReqTRES")];

pub struct Column {
    pub field: Field,
    pub width: Width,
}

pub fn heading(layout: &Layout, columns: &[Column]) -> Vec<u8> {
    layout.heading(columns.iter().map(|column| (column.field.name, column.width)))
}

pub fn line(layout: &Layout, columns: &[Column], row: &Row) -> Vec<u8> {
    layout.line(columns.iter().map(|column| ((column.field.value)(row), column.width)))
}

/// `all` is the name, if there is one, that stands for every field.
///
/// As in Slurm, an empty entry ends the list, and a width belongs to the field wherever it is shown.
pub fn parse(format: &str, fields: &[Field], all: Option<&str>) -> Result<Vec<Column>, Failure> {
    let mut widths: Vec<Width> = fields.iter().map(|field| field.width).collect();
    let mut chosen = Vec::new();
    for entry in format.split(',').map(str::trim_start).take_while(|entry| !entry.is_empty()) {
        let (name, width) = entry.split_once('%').map_or((entry, None), |(name, width)| (name, Some(width)));
        let width = width.map(parse_width).transpose()?;
        let is_all = all.is_some_and(|all| abbreviates(name, all));
        let indices = if is_all { 0..fields.len() } else { find(name, fields).map(|at| at..at + 1)? };
        if let Some(width) = width {
            widths[indices.clone()].fill(width);
        }
        chosen.extend(indices);
    }
    Ok(chosen.into_iter().map(|at| Column { field: fields[at], width: widths[at] }).collect())
}

pub fn abbreviates(typed: &str, name: &str) -> bool {
    name.get(..typed.len()).is_some_and(|start| start.eq_ignore_ascii_case(typed))
}

fn find(name: &str, fields: &[Field]) -> Result<usize, Failure> {
    fields.iter().position(|field| abbreviates(name, field.name)).ok_or_else(|| {
        match REMOVED.iter().find(|(old, _)| old.eq_ignore_ascii_case(name)) {
            Some((old, new)) => Failure::fatal(format_args!("{old} has been removed, please use {new}")),
            None => Failure::error(format_args!("Invalid field requested: \"{name}\""))
                .note("--helpformat lists the fields"),
        }
    })
}

/// The number that the text starts with, or zero.
pub fn parse_width(text: &str) -> Result<Width, Failure> {
    let text = text.trim_start();
    let after = text.strip_prefix(['-', '+']).unwrap_or(text).trim_start_matches(|c: char| c.is_ascii_digit());
    match &text[..text.len() - after.len()] {
        "" | "-" | "+" => Ok(0),
        number => number.parse().map_err(|_| {
            Failure::error(format_args!("Invalid field width {number}: the widest column has {} bytes", Width::MAX))
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sacct::fields::FIELDS;
    use itertools::Itertools;
    use proptest::prelude::*;

    fn parse(format: &str) -> Result<Vec<Column>, Failure> {
        super::parse(format, FIELDS, Some("ALL"))
    }

    fn read(format: &str) -> Option<String> {
        Some(parse(format).ok()?.iter().map(|column| format!("{}%{}", column.field.name, column.width)).join(","))
    }

    #[test]
    fn names_may_be_cut_short_and_given_widths() {
        assert_eq!(read("job, ALLOC%-4,time%7x").unwrap(), "JobID%-12,AllocCPUS%-4,Timelimit%7");
        assert_eq!(read("user%3,user%20,,state").unwrap(), "User%20,User%20");
        assert_eq!(parse("all").unwrap().len(), FIELDS.len());
        assert_eq!(["jobidx", "jobid ", "é", "jobid%99999"].map(read), [None, None, None, None]);
    }

    #[test]
    fn every_field_is_found_by_its_own_name() {
        for names in [DEFAULT, BRIEF, LONG, &FIELDS.iter().map(|field| field.name).join(",")] {
            assert_eq!(parse(names).unwrap().iter().map(|column| column.field.name).join(","), names);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn what_was_read_reads_the_same_again(format in "((job|é|al|state|u)?(%[-+é]?[0-9]{0,7})?,){0,4}") {
            if let Some(written) = read(&format) {
                prop_assert_eq!(read(&written), Some(written));
            }
        }
    }
}
