//! The book of accounts: reading it, and changing it.

use sluice_model::{AccountEdit, Answer, Book, Refusal, RefusalCode, Write};
use std::sync::Arc;

use crate::{Effect, Scheduler};

#[derive(Clone, Default)]
pub(crate) struct Accounts {
    pub book: Arc<Book>,
    version: u64,
}

impl Accounts {
    pub fn restore(edits: Vec<AccountEdit>) -> Self {
        let mut book = Book::default();
        edits.into_iter().for_each(|edit| book.apply(edit));
        Accounts { book: Arc::new(book), version: 0 }
    }
}

impl Scheduler {
    pub fn book(&self) -> &Book {
        &self.accounts.book
    }

    pub fn account_records(&self) -> Answer {
        Answer::Accounts { version: self.accounts.version, records: self.book().records() }
    }

    pub(crate) fn change_accounts(&mut self, version: u64, edits: Vec<AccountEdit>) -> Result<(), Refusal> {
        if version != self.accounts.version {
            return Err(RefusalCode::Outdated.into());
        }
        for edit in edits {
            self.effects.push(Effect::Write(Write::Account(edit.clone())));
            Arc::make_mut(&mut self.accounts.book).apply(edit);
        }
        self.accounts.version += 1;
        self.follow_accounts();
        Ok(())
    }
}
