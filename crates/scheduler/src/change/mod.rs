//! The changes that users and administrators ask for, and who may make them.

mod jobs;
mod nodes;
mod partitions;
mod reservations;
mod update;

use sluice_model::{Change, Changed, Identity, Job, MAX_TEXT_BYTES, Refusal, RefusalCode, Timestamp};

use crate::Scheduler;
pub use update::amend_request;

impl Scheduler {
    /// `past` is as in `Stored::past`. Reconfiguring, purging and shutting down are only authorised here:
    /// they take I/O, which is the caller's.
    pub fn change(
        &mut self,
        caller: &Identity,
        change: Change,
        past: &[Job],
        now: Timestamp,
    ) -> Result<Changed, Refusal> {
        self.now = now;
        let mut changed = Changed::default();
        match change {
            Change::Jobs { filter, action } => changed = self.change_jobs(caller, &filter, &action, past)?,
            Change::DeleteReservation(name) if self.user_may_delete(caller, &name) => self.delete_reservation(&name)?,
            Change::CreateStep(request) => changed.step = Some(self.create_step(caller, *request)?),
            Change::SignalStep { job, step, signal } => self.signal_step(caller, &job, step, signal)?,
            Change::Finish { job, exit, out_of_memory } => self.finish(caller, job, exit, out_of_memory)?,
            Change::Accounts { version, edits } => self.change_accounts(caller, version, edits)?,
            _ if !(self.is_administrator(caller) || is_for_operators(&change) && self.is_operator(caller)) => {
                return Err(RefusalCode::InvalidUser.because("only an administrator may do that"));
            }
            Change::Nodes { names, changes } => self.update_nodes(caller, &names, &changes)?,
            Change::CreatePartition { name, settings } => self.create_partition(name, &settings)?,
            Change::UpdatePartition { name, settings } => self.update_partition(&name, &settings)?,
            Change::DeletePartition(name) => self.delete_partition(&name)?,
            Change::CreateReservation { name, changes } => {
                changed.name = Some(self.create_reservation(name, &changes)?)
            }
            Change::UpdateReservation { name, changes } => self.update_reservation(&name, &changes)?,
            Change::DeleteReservation(name) => self.delete_reservation(&name)?,
            Change::SetUsage { consumers, seconds } => self.set_usage(&consumers, seconds)?,
            Change::Dampening(factor) => self.set_dampening(factor),
            Change::Reconfigure | Change::PurgeHistory { .. } | Change::Shutdown { .. } => {}
        }
        Ok(changed)
    }
}

fn is_for_operators(change: &Change) -> bool {
    matches!(change, Change::CreateReservation { .. } | Change::UpdateReservation { .. } | Change::DeleteReservation(_))
}

fn check_length(text: &str) -> Result<(), Refusal> {
    match text.len() {
        0..=MAX_TEXT_BYTES => Ok(()),
        _ => Err(RefusalCode::TooLong.because(format!("a name, comment or message may have {MAX_TEXT_BYTES} bytes"))),
    }
}

/// Empty text clears a setting.
fn unless_empty(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.into())
}
