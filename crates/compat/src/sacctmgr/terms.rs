//! What can be set on an association, be it a user's, an account's or the cluster's.

use itertools::Itertools;
use sluice_model::text::date::{self, Lean};
use sluice_model::{Association, Book, LimitKind, LimitKind::*, ListEdit, Reach, Shares, Timestamp};

use super::{limits::LimitEdits, site::Site, words};
use crate::failure::Failure;
use crate::scontrol::word::{Assignment, Keyword, abbreviates, look_up};

/// How Slurm's files write `Fairshare=parent`.
pub const PARENT_SHARES: u32 = i32::MAX as u32;

/// The limits that an association can have, as a list of settings labels and orders them.
const LIMITS: &[(LimitKind, &str)] = &[
    (GrpJobs, "GrpJobs"),
    (GrpJobsAccrue, "GrpJobsAccrue            "),
    (GrpSubmitJobs, "GrpSubmitJobs"),
    (GrpTres, "GrpTRES"),
    (GrpTresMins, "GrpTRESMins"),
    (GrpTresRunMins, "GrpTRESRunMins"),
    (GrpWall, "GrpWall"),
    (MaxJobs, "MaxJobs"),
    (MaxJobsAccrue, "MaxJobsPrioAcc"),
    (MaxSubmitJobs, "MaxSubmitJobs"),
    (MaxTresPerJob, "MaxTRES"),
    (MaxTresPerNode, "MaxTRESPerNode"),
    (MaxTresMinsPerJob, "MaxTRESMins"),
    (MaxWall, "MaxWall"),
    (MinPrioThreshold, "MinPrioThresh"),
];

#[derive(Clone, Copy)]
enum Key {
    Comment,
    DefaultQos,
    Expires,
    Priority,
    Qos,
    Shares,
}

const KEYS: &[Keyword<Key>] = &[
    ("Comment", 3, Key::Comment),
    ("DefaultQOS", 8, Key::DefaultQos),
    ("Expires", 3, Key::Expires),
    ("Fairshare", 2, Key::Shares),
    ("Priority", 3, Key::Priority),
    ("QosLevel", 1, Key::Qos),
    ("Shares", 1, Key::Shares),
];

/// The outer `Option` says whether a term was given; without the inner one it is cleared.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Terms {
    pub limits: LimitEdits,
    pub shares: Option<Option<Shares>>,
    pub parent: Option<String>,
    pub priority: Option<Option<u32>>,
    /// An empty list goes back to that of the level above.
    pub qos: Option<Vec<(ListEdit, String)>>,
    pub default_qos: Option<Option<String>>,
    pub comment: Option<String>,
    pub expires: Option<Option<Timestamp>>,
}

impl Terms {
    /// Says whether the key is that of a term. `book` has the QOS that may be named.
    pub fn read(&mut self, given: &Assignment, site: &Site, book: &Book) -> Result<bool, Failure> {
        match look_up(KEYS, given.key) {
            Some((name, key)) => {
                if !matches!(key, Key::Qos) {
                    given.require_plain(name)?;
                }
                self.set(key, given, site, book).map_err(|complaint| words::bad_value(given.word, complaint))?;
                Ok(true)
            }
            None => self.limits.read(given, site, |kind| LIMITS.iter().any(|row| row.0 == kind).then_some(kind)),
        }
    }

    fn set(&mut self, key: Key, given: &Assignment, site: &Site, book: &Book) -> Result<(), Failure> {
        let value = given.value;
        match key {
            Key::Comment => self.comment = Some(value.to_lowercase()),
            Key::DefaultQos if matches!(value, "" | "-1") => self.default_qos = Some(None),
            Key::DefaultQos => self.default_qos = Some(Some(known_qos(book, value)?)),
            Key::Expires if matches!(&*value.to_lowercase(), "" | "-1" | "never") => self.expires = Some(None),
            Key::Expires => {
                self.expires = Some(Some(date::parse(value, site.now, Lean::Future).map_err(Failure::error)?))
            }
            Key::Priority => self.priority = Some(words::count("Priority", value)?),
            Key::Qos if value == "-1" => self.qos = Some(Vec::new()),
            Key::Qos => self.qos.get_or_insert_default().extend(qos_edits(given, book)?),
            Key::Shares if abbreviates(value, "parent", 6) => self.shares = Some(Some(Shares::Parent)),
            Key::Shares => {
                let shares = |count| if count == PARENT_SHARES { Shares::Parent } else { Shares::Own(count) };
                self.shares = Some(words::count("FairShare", value)?.map(shares));
            }
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        *self == Terms::default()
    }

    /// `Expires` is for users alone.
    pub fn require_lasting(&self) -> Result<(), Failure> {
        let complaint = |_| Err(Failure::error("Expires belongs to a user's membership: set it with modify user"));
        self.expires.flatten().map_or(Ok(()), complaint)
    }

    pub fn apply(&self, association: &mut Association) {
        self.limits.apply(&mut association.limits);
        assign(&mut association.shares, self.shares.map(Option::unwrap_or_default));
        assign(&mut association.parent, self.parent.clone().map(Some));
        assign(&mut association.priority, self.priority);
        assign(&mut association.default_qos, self.default_qos.clone());
        assign(&mut association.comment, self.comment.clone().map(|text| Some(text).filter(|text| !text.is_empty())));
        assign(&mut association.expires, self.expires);
        if let Some(edits) = &self.qos {
            edit_qos(association, edits);
        }
    }

    /// Whether a level just below one that is given these terms takes any of them on.
    pub fn pass_to(&self, below: &Association) -> bool {
        let inherits =
            |kind: LimitKind| kind.reach() != Reach::Group && below.limits.iter().all(|own| own.kind != kind);
        self.parent.is_some()
            || self.limits.0.keys().any(|(kind, _)| inherits(*kind))
            || self.priority.is_some() && below.priority.is_none()
            || self.qos.is_some() && below.qos.is_empty()
            || self.default_qos.is_some() && below.default_qos.is_none()
    }

    /// The lines that follow `Settings`.
    pub fn lines(&self) -> Vec<String> {
        let or_none = |text: Option<String>| text.unwrap_or_else(|| "NONE".into());
        let qos =
            |edits: &Vec<(ListEdit, String)>| edits.iter().map(|(edit, name)| signed(*edit, name)).sorted().join(",");
        let shares = [("Fairshare", self.shares.map(|shares| or_none(shares.map(write_shares))))];
        let limits = LIMITS.iter().map(|&(kind, label)| (label, self.limits.shown(kind)));
        let rest = [
            ("Parent", self.parent.clone()),
            ("Priority", self.priority.map(|priority| or_none(priority.map(|number| number.to_string())))),
            ("QOS", self.qos.as_ref().map(qos).filter(|list| !list.is_empty())),
            ("DefQOS", self.default_qos.clone().flatten()),
            ("Comment", self.comment.clone()),
            ("Expires", self.expires.flatten().map(date::write)),
        ];
        let all = shares.into_iter().chain(limits).chain(rest);
        all.filter_map(|(label, value)| Some(format!("  {label:<14}= {}", value?))).collect()
    }
}

pub fn assign<T>(setting: &mut T, given: Option<T>) {
    if let Some(value) = given {
        *setting = value;
    }
}

pub fn write_shares(shares: Shares) -> String {
    match shares {
        Shares::Own(count) => count.to_string(),
        Shares::Parent => "parent".into(),
    }
}

pub fn signed(edit: ListEdit, name: &str) -> String {
    match edit {
        ListEdit::Set => name.into(),
        ListEdit::Add => format!("+{name}"),
        ListEdit::Remove => format!("-{name}"),
    }
}

pub fn qos_edits(given: &Assignment, book: &Book) -> Result<Vec<(ListEdit, String)>, Failure> {
    words::list_edits(given).into_iter().map(|(edit, name)| Ok((edit, known_qos(book, &name)?))).collect()
}

fn known_qos(book: &Book, typed: &str) -> Result<String, Failure> {
    let name = typed.to_lowercase();
    if book.qos.contains_key(&name) {
        return Ok(name);
    }
    let valid = book.qos.values().sorted_by_key(|qos| qos.id).map(|qos| &qos.name).join(",");
    Err(Failure::error(format_args!("You gave a bad qos '{typed}'. Valid QOS's are {valid}")))
}

/// An association has a list of its own, or else additions to the list above it and removals from it.
fn edit_qos(association: &mut Association, edits: &[(ListEdit, String)]) {
    let Association { qos, qos_added, qos_removed, .. } = association;
    if edits.is_empty() || edits.iter().any(|(edit, _)| *edit == ListEdit::Set) {
        [&mut *qos, qos_added, qos_removed].into_iter().for_each(Vec::clear);
    }
    for (edit, name) in edits {
        let has_list = !qos.is_empty();
        // The last name stays, and is then removed: an empty list would be the one above.
        if qos.len() > 1 || *edit != ListEdit::Remove {
            qos.retain(|listed| listed != name);
        }
        [&mut *qos_added, qos_removed].into_iter().for_each(|list| list.retain(|listed| listed != name));
        match edit {
            ListEdit::Add if !has_list => qos_added.push(name.clone()),
            ListEdit::Add | ListEdit::Set => qos.push(name.clone()),
            ListEdit::Remove if !has_list || qos.contains(name) => qos_removed.push(name.clone()),
            ListEdit::Remove => {}
        }
    }
    [qos, qos_added, qos_removed].into_iter().for_each(|list| list.sort());
}
