//! A change in the making: the book as it is to be, and the lines that report it.

use itertools::Itertools;
use sluice_model::{AccountEdit, Association, AssociationKey, Book, Qos};
use std::collections::BTreeMap;

use super::site::Site;
use crate::failure::{Failure, Message};

pub struct Draft<'a> {
    pub site: &'a Site,
    pub book: Book,
    pub report: Vec<String>,
    /// Ids only keep new records in order. The controller gives the real ones.
    last_id: u32,
}

impl<'a> Draft<'a> {
    pub fn new(site: &'a Site) -> Self {
        let ids = site.book.associations.values().map(|each| each.id).chain(site.book.qos.values().map(|qos| qos.id));
        Draft { site, book: site.book.clone(), report: Vec::new(), last_id: ids.max().unwrap_or(0) }
    }

    pub fn say(&mut self, line: impl Into<String>) {
        self.report.push(line.into());
    }

    /// Nothing, where there are no lines.
    pub fn section(&mut self, heading: &str, lines: Vec<String>) {
        if !lines.is_empty() {
            self.say(heading);
            self.report.extend(lines);
        }
    }

    pub fn list<'n>(&mut self, heading: &str, names: impl IntoIterator<Item = &'n String>) {
        self.section(heading, names.into_iter().map(|name| format!("  {name}")).collect());
    }

    /// Slurm reports some failures on standard output.
    pub fn fail(&mut self, line: impl Into<String>) -> Failure {
        self.say(line);
        Failure::silent(1)
    }

    /// Moves its plain lines to standard output.
    pub fn fail_aloud(&mut self, mut failure: Failure) -> Failure {
        failure.messages.retain(|message| {
            let Message::Plain(line) = message else { return true };
            self.say(line);
            false
        });
        failure
    }

    /// It is made if there is none.
    pub fn association(&mut self, key: &AssociationKey) -> &mut Association {
        self.book.associations.entry(key.clone()).or_insert_with(|| {
            self.last_id += 1;
            Association { id: self.last_id, key: key.clone(), ..Association::default() }
        })
    }

    /// It is made if there is none.
    pub fn qos(&mut self, name: &str) -> &mut Qos {
        self.book.qos.entry(name.into()).or_insert_with(|| {
            self.last_id += 1;
            Qos { id: self.last_id, name: name.into(), description: name.into(), ..Qos::default() }
        })
    }

    /// `  C = cluster    A = account              U = user     `
    pub fn line(&self, key: &AssociationKey) -> String {
        self.line_of_width(key, 20)
    }

    pub fn line_of_width(&self, AssociationKey { account, user, partition }: &AssociationKey, width: usize) -> String {
        let user = user.iter().map(|user| format!(" U = {user:<9}"));
        let rest = user.chain(partition.iter().map(|partition| format!(" P = {partition}"))).join("");
        format!("  C = {:<10} A = {account:<width$}{rest}", self.site.cluster)
    }

    /// What leads from the controller's book to this one.
    pub fn edits(&self) -> Vec<AccountEdit> {
        use AccountEdit::*;
        let (old, new) = (&self.site.book, &self.book);
        (gone(&old.associations, &new.associations).map(DeleteAssociation))
            .chain(gone(&old.users, &new.users).map(DeleteUser))
            .chain(gone(&old.accounts, &new.accounts).map(DeleteAccount))
            .chain(gone(&old.qos, &new.qos).map(DeleteQos))
            .chain(put(&old.qos, &new.qos).sorted_by_key(|qos| qos.id).map(PutQos))
            .chain(put(&old.accounts, &new.accounts).map(PutAccount))
            .chain(put(&old.users, &new.users).map(PutUser))
            .chain(put(&old.associations, &new.associations).sorted_by_key(|each| each.id).map(PutAssociation))
            .collect()
    }
}

fn gone<K: Ord + Clone, V>(old: &BTreeMap<K, V>, new: &BTreeMap<K, V>) -> impl Iterator<Item = K> {
    old.keys().filter(|key| !new.contains_key(key)).cloned()
}

fn put<K: Ord, V: Clone + PartialEq>(old: &BTreeMap<K, V>, new: &BTreeMap<K, V>) -> impl Iterator<Item = V> {
    new.iter().filter(|(key, record)| old.get(key) != Some(record)).map(|(_, record)| record.clone())
}

pub fn account_key(account: &str) -> AssociationKey {
    AssociationKey { account: account.into(), user: None, partition: None }
}
