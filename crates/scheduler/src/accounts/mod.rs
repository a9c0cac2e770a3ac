//! The book of accounts: reading it, and changing it.

mod mandate;
mod privacy;
mod rights;
mod soundness;

use itertools::Itertools;
use sluice_model::{AccountEdit, Book, Identity, Job, Refusal, RefusalCode, Timestamp, Write};
use std::{collections::BTreeSet, sync::Arc};

use crate::{Effect, Scheduler};

#[derive(Clone, Default)]
pub(crate) struct Accounts {
    pub book: Arc<Book>,
    version: u64,
    last_ids: LastIds,
}

/// The highest that were ever given.
#[derive(Clone, Copy, Default)]
struct LastIds {
    association: u32,
    qos: u32,
}

impl Accounts {
    pub fn restore(edits: Vec<AccountEdit>, now: Timestamp) -> Self {
        let mut book = Book::default();
        let mut last_ids = LastIds {
            association: book.associations.values().map(|association| association.id).fold(0, u32::max),
            qos: book.qos.values().map(|qos| qos.id).fold(0, u32::max),
        };
        for edit in edits {
            match &edit {
                AccountEdit::PutAssociation(each) => last_ids.association = last_ids.association.max(each.id),
                AccountEdit::PutQos(qos) => last_ids.qos = last_ids.qos.max(qos.id),
                _ => {}
            }
            book.apply(edit);
        }
        // A version that was read before a restart must not pass for one after it.
        Accounts { book: Arc::new(book), version: now.0.unsigned_abs() << 24, last_ids }
    }

    /// With the edits made, which are given their ids. An association that takes the id of one just deleted is that
    /// one, renamed.
    fn edited(&self, edits: &mut [AccountEdit]) -> Accounts {
        let (mut book, mut last_ids, mut freed) = (Book::clone(&self.book), self.last_ids, BTreeSet::new());
        let next = |last: &mut u32| {
            *last = last.saturating_add(1);
            *last
        };
        for edit in edits {
            match edit {
                AccountEdit::DeleteAssociation(key) => freed.extend(book.associations.get(key).map(|old| old.id)),
                AccountEdit::PutAssociation(new) => match book.associations.get(&new.key) {
                    Some(old) => new.id = old.id,
                    None if freed.remove(&new.id) => {}
                    None => new.id = next(&mut last_ids.association),
                },
                AccountEdit::PutQos(new) => {
                    new.id = book.qos.get(&new.name).map_or_else(|| next(&mut last_ids.qos), |old| old.id)
                }
                _ => {}
            }
            book.apply(edit.clone());
        }
        Accounts { book: Arc::new(book), version: self.version + 1, last_ids }
    }
}

impl Scheduler {
    pub fn book(&self) -> &Book {
        &self.accounts.book
    }

    pub(crate) fn change_accounts(
        &mut self,
        caller: &Identity,
        version: u64,
        mut edits: Vec<AccountEdit>,
    ) -> Result<(), Refusal> {
        if version != self.accounts.version {
            return Err(RefusalCode::Outdated.into());
        }
        self.drop_blind_edits(caller, &mut edits);
        if edits.is_empty() {
            return Ok(());
        }
        let accounts = self.accounts.edited(&mut edits);
        self.authorise_edits(caller, &edits, &accounts.book)?;
        soundness::check(&accounts.book)?;
        if edits.iter().any(|edit| matches!(edit, AccountEdit::DeleteAssociation(_))) {
            self.check_no_job_is_stranded(&accounts.book)?;
        }
        self.effects.extend(edits.into_iter().map(|edit| Effect::Write(Write::Account(edit))));
        let old = std::mem::replace(&mut self.accounts, accounts);
        self.follow_accounts(&old.book);
        Ok(())
    }

    fn check_no_job_is_stranded(&self, book: &Book) -> Result<(), Refusal> {
        let is_stranded =
            |job: &&Arc<Job>| self.book().of_job(job).any(|each| !book.associations.contains_key(&each.key));
        match self.live_jobs().filter(is_stranded).take(10).map(|job| job.reference()).join(", ") {
            jobs if jobs.is_empty() => Ok(()),
            jobs => Err(RefusalCode::JobsActive.because(format!("among the jobs are {jobs}"))),
        }
    }
}
