//! The records of accounts, indexed, with what associations inherit.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Account, AccountEdit, AccountRecords, AdminLevel, Association, AssociationKey, DEFAULT_QOS, Qos, ROOT_ACCOUNT, User,
};
use crate::{Job, Timestamp};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Book {
    pub accounts: BTreeMap<String, Account>,
    pub users: BTreeMap<String, User>,
    pub associations: BTreeMap<AssociationKey, Association>,
    pub qos: BTreeMap<String, Qos>,
}

/// What a new cluster has: the account and user `root`, and the QOS `normal`.
impl Default for Book {
    fn default() -> Self {
        let root = || String::from(ROOT_ACCOUNT);
        let description = "default root account".into();
        let key = |user| AssociationKey { account: root(), user, partition: None };
        Book::from(AccountRecords {
            accounts: vec![Account { name: root(), description, organization: root(), ..Account::default() }],
            users: vec![User {
                name: root(),
                default_account: root(),
                admin_level: AdminLevel::Administrator,
                ..User::default()
            }],
            associations: vec![
                Association { id: 1, key: key(None), qos: vec![DEFAULT_QOS.into()], ..Association::default() },
                Association { id: 2, key: key(Some(root())), ..Association::default() },
            ],
            qos: vec![Qos {
                id: 1,
                name: DEFAULT_QOS.into(),
                description: "Normal QOS default".into(),
                ..Qos::default()
            }],
        })
    }
}

impl From<AccountRecords> for Book {
    fn from(records: AccountRecords) -> Self {
        Book {
            accounts: records.accounts.into_iter().map(|account| (account.name.clone(), account)).collect(),
            users: records.users.into_iter().map(|user| (user.name.clone(), user)).collect(),
            associations: records.associations.into_iter().map(|each| (each.key.clone(), each)).collect(),
            qos: records.qos.into_iter().map(|qos| (qos.name.clone(), qos)).collect(),
        }
    }
}

impl Book {
    pub fn records(&self) -> AccountRecords {
        AccountRecords {
            accounts: self.accounts.values().cloned().collect(),
            users: self.users.values().cloned().collect(),
            associations: self.associations.values().cloned().collect(),
            qos: self.qos.values().cloned().collect(),
        }
    }

    /// Those that make a new book into this one.
    pub fn into_edits(self) -> Vec<AccountEdit> {
        (self.qos.into_values().map(AccountEdit::PutQos))
            .chain(self.accounts.into_values().map(AccountEdit::PutAccount))
            .chain(self.users.into_values().map(AccountEdit::PutUser))
            .chain(self.associations.into_values().map(AccountEdit::PutAssociation))
            .collect()
    }

    /// Checks nothing.
    pub fn apply(&mut self, edit: AccountEdit) {
        match edit {
            AccountEdit::PutAccount(account) => _ = self.accounts.insert(account.name.clone(), account),
            AccountEdit::PutUser(user) => _ = self.users.insert(user.name.clone(), user),
            AccountEdit::PutAssociation(each) => _ = self.associations.insert(each.key.clone(), each),
            AccountEdit::PutQos(qos) => _ = self.qos.insert(qos.name.clone(), qos),
            AccountEdit::DeleteAccount(name) => _ = self.accounts.remove(&name),
            AccountEdit::DeleteUser(name) => _ = self.users.remove(&name),
            AccountEdit::DeleteAssociation(key) => _ = self.associations.remove(&key),
            AccountEdit::DeleteQos(name) => _ = self.qos.remove(&name),
        }
    }

    /// An account's own place in the tree.
    pub fn account_association(&self, account: &str) -> Option<&Association> {
        self.associations.get(&AssociationKey { account: account.into(), user: None, partition: None })
    }

    /// The association that a job runs under: the one for its partition, or else the one for any. It may have expired.
    pub fn membership(&self, user: &str, account: &str, partition: &str) -> Option<&Association> {
        let key =
            AssociationKey { account: account.into(), user: Some(user.into()), partition: Some(partition.into()) };
        self.associations.get(&key).or_else(|| self.associations.get(&AssociationKey { partition: None, ..key }))
    }

    pub fn memberships<'a>(&'a self, user: &'a str) -> impl Iterator<Item = &'a Association> {
        self.associations.values().filter(move |association| association.key.user.as_deref() == Some(user))
    }

    /// The user's memberships of one account: for any partition, and for single ones.
    pub fn members<'a>(&'a self, account: &'a str, user: &'a str) -> impl Iterator<Item = &'a Association> {
        let first = AssociationKey { account: account.into(), user: Some(user.into()), partition: None };
        let from_there = self.associations.range(first..).map(|(_, association)| association);
        from_there.take_while(move |each| each.key.account == account && each.key.user.as_deref() == Some(user))
    }

    /// A job's membership in each of its partitions.
    pub fn of_job<'a>(&'a self, job: &'a Job) -> impl Iterator<Item = &'a Association> {
        let user = &job.owner.user;
        let default = || Some(self.users.get(user)?.default_account.clone());
        let account = job.request.account.as_deref().map(str::to_lowercase).or_else(default);
        job.partitions().iter().filter_map(move |partition| self.membership(user, account.as_ref()?, partition))
    }

    /// Whether the user is a coordinator of the account, or of one above it.
    pub fn coordinates(&self, user: &str, account: &str, now: Timestamp) -> bool {
        let levels = self.account_association(account).into_iter().flat_map(|own| self.lineage(own));
        let is_current = |membership: &Association| membership.expires.is_none_or(|end| end > now);
        levels.filter_map(|level| self.accounts.get(&level.key.account)).any(|account| {
            account.coordinators.iter().any(|name| name == user)
                || account.users_are_coordinators && self.members(&account.name, user).any(is_current)
        })
    }

    pub fn above(&self, association: &Association) -> Option<&Association> {
        let account = association.key.user.as_ref().map(|_| &association.key.account);
        self.account_association(account.or(association.parent.as_ref())?)
    }

    /// The association itself, then each level above it up to the root.
    pub fn lineage<'a>(&'a self, association: &'a Association) -> impl Iterator<Item = &'a Association> + Clone {
        std::iter::successors(Some(association), |level| self.above(level)).take(self.associations.len() + 1)
    }

    /// Whether `account` is `ancestor`, or lies below it.
    pub fn is_within(&self, account: &str, ancestor: &str) -> bool {
        let levels = self.account_association(account).into_iter().flat_map(|own| self.lineage(own));
        account.eq_ignore_ascii_case(ancestor)
            || levels.into_iter().any(|level| level.key.account.eq_ignore_ascii_case(ancestor))
    }

    pub fn allowed_qos<'a>(&'a self, association: &'a Association) -> BTreeSet<&'a str> {
        let mut allowed = BTreeSet::new();
        for level in self.lineage(association).collect::<Vec<_>>().into_iter().rev() {
            if !level.qos.is_empty() {
                allowed.clear();
            }
            allowed.extend(level.qos.iter().chain(&level.qos_added).map(String::as_str));
            allowed.retain(|name| !level.qos_removed.iter().any(|removed| removed == name));
        }
        allowed
    }

    pub fn default_qos<'a>(&'a self, association: &'a Association) -> Option<&'a str> {
        self.lineage(association).find_map(|level| level.default_qos.as_deref())
    }
}
