//! Conditions: which accounts, users, associations or QOS a command means.

use sluice_model::{Account, AdminLevel, Association, Book, Qos, Shares, User};

use super::{site::Site, terms::Terms, tree, words};
use crate::failure::Failure;
use crate::scontrol::word::{Keyword, look_up};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entity {
    Account,
    Association,
    Cluster,
    Qos,
    Tres,
    User,
    Wckey,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Key {
    Names,
    Accounts,
    AdminLevel,
    Clusters,
    DefaultAccounts,
    DefaultWckeys,
    Descriptions,
    Ids,
    Organizations,
    Parents,
    Partitions,
    PreemptModes,
    Qos,
    Types,
    Users,
    Wckeys,
}

const KEYS: &[Keyword<Key>] = &[
    ("Accounts", 1, Key::Accounts),
    ("Acct", 4, Key::Accounts),
    ("AdminLevel", 2, Key::AdminLevel),
    ("Clusters", 1, Key::Clusters),
    ("DefaultAccount", 8, Key::DefaultAccounts),
    ("DefaultWCKey", 8, Key::DefaultWckeys),
    ("Descriptions", 3, Key::Descriptions),
    ("Ids", 1, Key::Ids),
    ("Names", 1, Key::Names),
    ("Organizations", 1, Key::Organizations),
    ("Parents", 4, Key::Parents),
    ("Partitions", 3, Key::Partitions),
    ("PreemptMode", 8, Key::PreemptModes),
    ("QosLevel", 1, Key::Qos),
    ("Type", 2, Key::Types),
    ("Users", 1, Key::Users),
    ("WCKeys", 1, Key::Wckeys),
];

/// A record is meant if it matches one entry of each list that was given. An empty entry matches where it has no value.
#[derive(Debug, Default)]
pub struct Selection {
    conditions: Vec<(Key, Vec<String>)>,
    admin_level: Option<AdminLevel>,
    /// Values that an association has to have itself.
    terms: Terms,
    pub with_sub_accounts: bool,
}

impl Selection {
    pub fn read(entity: Entity, args: &[&str], site: &Site) -> Result<Selection, Failure> {
        let mut selection = Selection::default();
        for given in args.iter().filter(|word| !word.eq_ignore_ascii_case("where")).map(|word| words::assignment(word))
        {
            match look_up(KEYS, given.key).map(|(_, key)| own_key(entity, key)) {
                Some(Some(Key::AdminLevel)) => selection.admin_level = Some(words::admin_level(given.value)?),
                Some(Some(key)) => selection.add(key, given.value)?,
                None if !matches!(entity, Entity::Qos | Entity::Tres | Entity::Wckey)
                    && selection.terms.read(&given, site, &site.book)? => {}
                _ => {
                    let hint = if entity == Entity::Association { "" } else { "\n Use keyword 'set' to modify value" };
                    return Err(Failure::plain(format_args!(" Unknown condition: {}{hint}", given.word)));
                }
            }
        }
        Ok(selection)
    }

    fn add(&mut self, key: Key, text: &str) -> Result<(), Failure> {
        let mut values = if key == Key::Users { words::user_names(text) } else { words::names(text) };
        if let Some(bad) = values.iter().find(|value| key == Key::Ids && value.parse::<u32>().is_err()) {
            return Err(Failure::error(format_args!("Invalid value for AssocId ({bad})")));
        }
        values.resize(values.len().max(1), String::new());
        match self.conditions.iter_mut().find(|(known, _)| *known == key) {
            Some((_, list)) => list.extend(values),
            None => self.conditions.push((key, values)),
        }
        Ok(())
    }

    fn values(&self, key: Key) -> &[String] {
        self.conditions.iter().find(|(known, _)| *known == key).map_or(&[], |(_, values)| values)
    }

    fn admits(&self, key: Key, value: &str) -> bool {
        let values = self.values(key);
        let is_same = |wanted: &String| wanted == value || key != Key::Users && wanted.eq_ignore_ascii_case(value);
        values.is_empty() || values.iter().any(is_same)
    }

    pub fn is_empty(&self) -> bool {
        self.conditions.is_empty() && self.admin_level.is_none() && self.terms.is_empty()
    }

    /// Whether it means some of the associations of an account or a user, and not the record as a whole.
    pub fn narrows(&self, entity: Entity) -> bool {
        let other = if entity == Entity::User { Key::Accounts } else { Key::Users };
        let keys = [other, Key::Clusters, Key::Ids, Key::Parents, Key::Partitions, Key::Qos];
        !self.terms.is_empty() || self.conditions.iter().any(|(key, _)| keys.contains(key))
    }

    pub fn names_accounts(&self) -> bool {
        !self.values(Key::Accounts).is_empty()
    }

    pub fn names_clusters(&self) -> bool {
        !self.values(Key::Clusters).is_empty()
    }

    pub fn wckeys(&self) -> &[String] {
        self.values(Key::Wckeys)
    }

    pub fn has_cluster(&self, site: &Site) -> bool {
        site.is_among(self.values(Key::Clusters))
    }

    pub fn has_account(&self, book: &Book, account: &Account) -> bool {
        self.has_account_name(book, &account.name)
            && self.admits(Key::Descriptions, &account.description)
            && self.admits(Key::Organizations, &account.organization)
    }

    fn has_account_name(&self, book: &Book, name: &str) -> bool {
        self.admits(Key::Accounts, name)
            || self.with_sub_accounts && self.values(Key::Accounts).iter().any(|upper| book.is_within(name, upper))
    }

    pub fn has_user(&self, user: &User) -> bool {
        self.admits(Key::Users, &user.name)
            && self.admin_level.is_none_or(|level| level == user.admin_level)
            && self.admits(Key::DefaultAccounts, &user.default_account)
            && self.admits(Key::DefaultWckeys, user.default_wckey.as_deref().unwrap_or(""))
    }

    pub fn has_qos(&self, qos: &Qos) -> bool {
        self.admits(Key::Qos, &qos.name)
            && self.admits(Key::Descriptions, &qos.description)
            && self.admits(Key::Ids, &qos.id.to_string())
            && self.admits(Key::PreemptModes, &qos.preempt_mode.map_or("cluster".into(), |mode| mode.to_string()))
    }

    pub fn has_tres(&self, kind: &str, name: &str, id: usize) -> bool {
        self.admits(Key::Types, kind) && self.admits(Key::Names, name) && self.admits(Key::Ids, &id.to_string())
    }

    /// In the order of the tree.
    pub fn associations<'a>(&self, site: &'a Site) -> Vec<&'a Association> {
        let mut all = tree::in_order(&site.book);
        all.retain(|association| self.has_cluster(site) && self.has_association(&site.book, association));
        all
    }

    fn has_association(&self, book: &Book, association: &Association) -> bool {
        let (key, qos) = (&association.key, self.values(Key::Qos));
        let user = key.user.as_ref().and_then(|name| book.users.get(name));
        book.accounts
            .get(&key.account)
            .map_or_else(|| self.has_account_name(book, &key.account), |account| self.has_account(book, account))
            && user
                .map_or_else(|| self.admits(Key::Users, key.user.as_deref().unwrap_or("")), |user| self.has_user(user))
            && self.admits(Key::Partitions, key.partition.as_deref().unwrap_or(""))
            && self.admits(Key::Parents, association.parent.as_deref().unwrap_or(""))
            && (self.values(Key::Ids).is_empty() || self.admits(Key::Ids, &association.id.to_string()))
            && (qos.is_empty() || qos.iter().any(|name| book.allowed_qos(association).contains(name.as_str())))
            && self.has_terms(association)
    }

    fn has_terms(&self, association: &Association) -> bool {
        let Terms { limits, shares, priority, default_qos, comment, expires, .. } = &self.terms;
        limits.set().all(|limit| association.limits.contains(&limit))
            && shares.is_none_or(|shares| shares.unwrap_or(Shares::Own(1)) == association.shares)
            && priority.is_none_or(|priority| priority == association.priority)
            && default_qos.as_ref().is_none_or(|name| *name == association.default_qos)
            && comment.as_ref().is_none_or(|text| Some(text) == association.comment.as_ref())
            && expires.is_none_or(|time| time == association.expires)
    }
}

/// What a key stands for among an entity's conditions, if it can be one.
fn own_key(entity: Entity, key: Key) -> Option<Key> {
    match (entity, key) {
        (Entity::Account, Key::Names) => Some(Key::Accounts),
        (Entity::Association, Key::Names) => Some(Key::Ids),
        (Entity::Cluster, Key::Names) => Some(Key::Clusters),
        (Entity::Qos, Key::Names) => Some(Key::Qos),
        (Entity::User, Key::Names) => Some(Key::Users),
        (Entity::Wckey, Key::Names) => Some(Key::Wckeys),
        (Entity::Qos, Key::Qos | Key::Ids | Key::Descriptions | Key::PreemptModes | Key::Clusters)
        | (Entity::Account, Key::Descriptions | Key::Organizations)
        | (Entity::User, Key::AdminLevel | Key::DefaultAccounts | Key::DefaultWckeys | Key::Wckeys)
        | (Entity::Tres, Key::Names | Key::Types | Key::Ids)
        | (Entity::Wckey, Key::Users | Key::Wckeys | Key::Clusters) => Some(key),
        (Entity::Qos | Entity::Tres | Entity::Wckey, _) => None,
        (_, Key::Accounts | Key::Clusters | Key::Ids | Key::Parents | Key::Partitions | Key::Qos | Key::Users) => {
            Some(key)
        }
        _ => None,
    }
}
