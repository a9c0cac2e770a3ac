//! Writes each job as lines of the table, or as its script or environment.

use bstr::ByteSlice;
use sluice_model::{ArrayTasks, Job, Step};
use sluice_rpc::{Client, ClientError};
use std::io::Write;
use std::sync::Arc;

use super::format::{self, Column};
use super::options::Key;
use super::request::Request;
use super::row::{Context, Row};
use super::run;
use super::table::Layout;
use crate::console::Console;
use crate::failure::Failure;

pub struct Listing<'a> {
    pub client: &'a Client,
    pub request: &'a Request,
    pub context: Context<'a>,
    pub columns: Vec<Column>,
    pub layout: Layout,
}

impl Listing<'_> {
    fn is_table(&self) -> bool {
        !self.request.has(Key::Script) && !self.request.has(Key::Environment)
    }

    pub fn heading(&self, console: &mut Console) -> Result<(), Failure> {
        if self.is_table() && !self.request.has(Key::NoHeader) {
            console.write_all(&format::heading(&self.layout, &self.columns))?;
        }
        Ok(())
    }

    pub fn job(&self, console: &mut Console, job: &Job, started: &[Arc<Step>]) -> Result<(), Failure> {
        let (selection, without_steps) = (&self.request.selection, self.request.has(Key::Allocations));
        let steps = if without_steps { Vec::new() } else { run::steps(job, started) };
        let whole = Row { context: &self.context, job, task: None, step: None, counted: &steps };
        if !self.is_table() {
            return self.stored_text(console, &whole);
        }
        if without_steps || selection.wants_whole(job) {
            match job.array.as_ref().map(|array| &array.tasks) {
                Some(ArrayTasks::Folded(tasks)) if self.request.has(Key::Array) => {
                    tasks.iter().try_for_each(|task| self.line(console, &Row { task: Some(task), ..whole }))?
                }
                _ => self.line(console, &whole)?,
            }
        }
        let mut wanted = steps.iter().filter(|step| selection.wants_step(job, step));
        wanted.try_for_each(|step| {
            self.line(console, &Row { step: Some(step), counted: std::slice::from_ref(step), ..whole })
        })
    }

    fn line(&self, console: &mut Console, row: &Row) -> Result<(), Failure> {
        let line = format::line(&self.layout, &self.columns, row);
        self.context.site.check()?;
        Ok(console.write_all(&line)?)
    }

    fn stored_text(&self, console: &mut Console, row: &Row) -> Result<(), Failure> {
        let (title, flag, ask): (_, _, fn(&Client, _) -> _) = match self.request.has(Key::Script) {
            true => (format!("Batch Script for {}", row.id()), "job_script", Client::script),
            false => (
                format!("Environment used for {} (must be batch to display)", row.id()),
                "job_env",
                Client::environment,
            ),
        };
        let text = match self.context.site.stores(flag).then(|| ask(self.client, row.job.id)) {
            Some(Ok(text)) if self.request.has(Key::Script) => Some(text.into()),
            Some(Ok(entries)) => Some(entries.replace("\0", "\n")),
            Some(Err(ClientError::Refused(refusal))) => {
                console.note(refusal);
                None
            }
            Some(Err(error)) => return Err(Failure::error(error)),
            None => {
                self.context.site.check()?;
                console.note(format_args!("it is kept only where slurm.conf has AccountingStoreFlags={flag}"));
                None
            }
        };
        if !self.request.has(Key::NoHeader) {
            writeln!(console, "{title}\n{:-<80}", "")?;
        }
        Ok(console.write_all(text.as_deref().unwrap_or(b"NONE\n"))?)
    }
}
