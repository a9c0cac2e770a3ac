//! Accounts and QOS for tests, written like `sacctmgr`'s options.

use sluice_model::*;
use strum::IntoEnumIterator;

use crate::harness::{Cluster, user};

/// `GrpTRES=cpu:4 MaxJobs=2 MaxWall=30`, with times in minutes.
pub fn limits(text: &str) -> Vec<Limit> {
    let limit = |word: &str| {
        let (name, value) = word.split_once('=').unwrap();
        let kind = LimitKind::iter().find(|kind| kind.to_string() == name).unwrap();
        match value.rsplit_once(':') {
            Some((resource, value)) => {
                Limit { kind, resource: resource.parse().unwrap(), value: value.parse().unwrap() }
            }
            None if name.ends_with("Wall") => {
                Limit { kind, resource: Resource::Time, value: 60 * value.parse::<u64>().unwrap() }
            }
            None => Limit { kind, resource: Resource::Jobs, value: value.parse().unwrap() },
        }
    };
    let mut limits: Vec<Limit> = text.split_whitespace().map(limit).collect();
    limits.sort();
    limits.dedup_by_key(|limit| (limit.kind, limit.resource.clone()));
    limits
}

pub fn key(account: &str, uid: Option<u32>) -> AssociationKey {
    AssociationKey { account: account.into(), user: uid.map(|uid| user(uid).user), partition: None }
}

impl Cluster {
    /// Users 1001 and 1002 are in `physics`, and 1003 in `biology`, both below `science`. Every QOS is open to all.
    pub fn with_accounts(conf: &str) -> Self {
        let mut cluster = Cluster::new(&format!("AccountingStorageEnforce=limits,qos\n{conf}"));
        let mut edits = Vec::new();
        for ((name, parent), id) in
            [("science", "root"), ("physics", "science"), ("biology", "science")].into_iter().zip(3..)
        {
            edits.push(AccountEdit::PutAccount(Account { name: name.into(), ..Account::default() }));
            let (key, parent) = (key(name, None), Some(parent.into()));
            edits.push(AccountEdit::PutAssociation(Association { id, key, parent, ..Association::default() }));
        }
        for (id, account) in [(1001, "physics"), (1002, "physics"), (1003, "biology")] {
            edits.push(AccountEdit::PutUser(User {
                name: user(id).user,
                default_account: account.into(),
                ..User::default()
            }));
            edits.push(AccountEdit::PutAssociation(Association {
                id,
                key: key(account, Some(id)),
                ..Association::default()
            }));
        }
        cluster.edit_book(edits);
        cluster
    }

    pub fn book(&self) -> Book {
        self.versioned_book().1
    }

    fn versioned_book(&self) -> (u64, Book) {
        let Answer::Accounts { version, records } = self.core.account_records() else { panic!("no accounts") };
        (version, records.into())
    }

    fn edit_book(&mut self, edits: Vec<AccountEdit>) {
        self.change(0, Change::Accounts { version: self.versioned_book().0, edits }).unwrap();
    }

    pub fn set_association(&mut self, key: AssociationKey, change: impl FnOnce(&mut Association)) {
        let mut association = self.book().associations[&key].clone();
        change(&mut association);
        self.edit_book(vec![AccountEdit::PutAssociation(association)]);
    }

    pub fn limit_association(&mut self, account: &str, uid: Option<u32>, text: &str) {
        self.set_association(key(account, uid), |association| association.limits = limits(text));
    }

    /// Adds it if it is new.
    pub fn set_qos(&mut self, name: &str, change: impl FnOnce(&mut Qos)) {
        let book = self.book();
        let new = || Qos { id: book.qos.len() as u32 + 1, name: name.into(), ..Qos::default() };
        let mut qos = book.qos.get(name).cloned().unwrap_or_else(new);
        change(&mut qos);
        self.edit_book(vec![AccountEdit::PutQos(qos)]);
        let all = self.book().qos.into_keys().collect();
        self.set_association(key("root", None), |root| root.qos = all);
    }

    pub fn limit_qos(&mut self, name: &str, text: &str) {
        self.set_qos(name, |qos| qos.limits = limits(text));
    }

    pub fn submit_as(&mut self, uid: u32, options: &str) -> JobId {
        self.try_submit(uid, crate::harness::submission(options)).unwrap().job
    }
}
