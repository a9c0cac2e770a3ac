//! One line of a listing, and what its association inherits.

use itertools::Itertools;
use sluice_model::{Account, Association, Limit, LimitKind, ListEdit, Qos, Reach, User};
use std::collections::BTreeSet;

use crate::sacctmgr::{site::Site, terms::signed};

/// The words that change what a listing has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Switch {
    Associations,
    Coordinators,
    Deleted,
    Federation,
    NoLimits,
    NoParentLimits,
    NoParents,
    OnlyDefaults,
    RawQos,
    SubAccounts,
    Tree,
    Wckeys,
}

pub struct View<'a> {
    pub site: &'a Site,
    pub switches: BTreeSet<Switch>,
}

impl View<'_> {
    pub fn has(&self, switch: Switch) -> bool {
        self.switches.contains(&switch)
    }
}

/// A field is empty where the record that it comes from is absent.
#[derive(Clone)]
pub struct Row<'a> {
    pub view: &'a View<'a>,
    pub account: Option<&'a Account>,
    pub user: Option<&'a User>,
    pub association: Option<&'a Association>,
    pub qos: Option<&'a Qos>,
    /// In a tree.
    pub depth: usize,
    /// Values that come from no record, by the name of their field.
    pub facts: Vec<(&'static str, String)>,
}

impl<'a> Row<'a> {
    pub fn new(view: &'a View<'a>) -> Self {
        Row { view, account: None, user: None, association: None, qos: None, depth: 0, facts: Vec::new() }
    }

    pub fn fact(&self, name: &str) -> Option<&str> {
        self.facts.iter().find(|(known, _)| *known == name).map(|(_, value)| value.as_str())
    }

    /// The association, and the levels above it from which the listing lets it inherit.
    pub fn levels(&self) -> impl Iterator<Item = &'a Association> + use<'a> {
        let alone = self.view.has(Switch::NoParentLimits) || self.view.has(Switch::NoParents);
        let book = &self.view.site.book;
        self.association.into_iter().flat_map(|own| book.lineage(own)).take(if alone { 1 } else { usize::MAX })
    }

    /// With the kind as a QOS names it, if the row is one's.
    pub fn limits(&self, kind: LimitKind) -> (Vec<Limit>, LimitKind) {
        if let Some(qos) = self.qos {
            return (qos.limits.clone(), kind.in_qos());
        }
        let levels = self.levels().take(if kind.reach() == Reach::Group { 1 } else { usize::MAX });
        let of_kind = levels.flat_map(|level| &level.limits).filter(|limit| limit.kind == kind);
        let mut limits = of_kind.sorted_by_key(|limit| &limit.resource).cloned().collect_vec();
        limits.dedup_by(|later, first| later.resource == first.resource);
        (limits, kind)
    }

    /// `label` gives a QOS its name or its id.
    pub fn qos_list(&self, label: impl Fn(&str) -> String) -> String {
        let mut edits = Vec::new();
        for level in self.levels().collect_vec().into_iter().rev() {
            if !level.qos.is_empty() {
                edits.clear();
            }
            edits.extend(qos_edits(level));
        }
        if self.view.has(Switch::RawQos) {
            return edits.into_iter().map(|(edit, name)| signed(edit, &label(name))).sorted().dedup().join(",");
        }
        let last_words = edits.into_iter().rev().unique_by(|(_, name)| *name);
        last_words.filter(|(edit, _)| *edit != ListEdit::Remove).map(|(_, name)| label(name)).sorted().join(",")
    }

    /// Of an account its coordinators, and of a user the accounts that they coordinate.
    pub fn coordination(&self) -> String {
        let Site { book, now, .. } = self.view.site;
        match (self.account, self.user) {
            _ if !self.view.has(Switch::Coordinators) => String::new(),
            (Some(account), _) => {
                book.users.keys().filter(|user| book.coordinates(user, &account.name, *now)).join(",")
            }
            (_, Some(user)) => book.accounts.keys().filter(|name| book.coordinates(&user.name, name, *now)).join(","),
            _ => String::new(),
        }
    }

    /// `/science/physics/0-alice/`
    pub fn lineage(&self) -> Option<String> {
        let mut steps = Vec::new();
        for Association { key, parent, .. } in self.view.site.book.lineage(self.association?) {
            steps.extend(key.partition.clone());
            steps.extend(key.user.as_ref().map(|user| format!("0-{user}")));
            steps.extend(parent.as_ref().map(|_| key.account.clone()));
        }
        Some(steps.iter().rev().fold("/".into(), |path, step| format!("{path}{step}/")))
    }
}

/// What an association itself says of QOS.
pub fn qos_edits(association: &Association) -> impl Iterator<Item = (ListEdit, &str)> {
    let Association { qos, qos_added, qos_removed, .. } = association;
    let lists = [(ListEdit::Set, qos), (ListEdit::Add, qos_added), (ListEdit::Remove, qos_removed)];
    lists.into_iter().flat_map(|(edit, list)| list.iter().map(move |name| (edit, name.as_str())))
}
