//! `load`: all of the file, or none of it.

use bstr::ByteSlice;
use itertools::Itertools;
use sluice_model::{Association, AssociationKey, Book, KeyValue, ROOT_ACCOUNT, User};
use std::{fs::File, path::PathBuf};

use super::syntax::{self, Entry, Title};
use crate::failure::{Failure, Message};
use crate::sacct::table::Layout;
use crate::sacctmgr::draft::{Draft, account_key};
use crate::sacctmgr::show::row::{Row, Switch, View};
use crate::sacctmgr::{Outcome, Session, add, commit, qos::QosSettings, show, site::Site, terms::Terms, words};
use crate::scontrol::word::{Assignment, Keyword, abbreviates, look_up};
use crate::{input, sacctmgr::tree};

const MAX_FILE_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, Default)]
pub(super) struct Manner {
    /// Whatever the file lacks is deleted, but for QOS.
    pub clean: bool,
    /// The file may be another cluster's.
    pub renamed: bool,
}

pub fn run(session: &mut Session, args: &[&str]) -> Outcome {
    let (mut path, mut cluster, mut clean) = (None, None, false);
    for given in args.iter().map(|word| words::assignment(word)) {
        match given.key {
            _ if abbreviates(given.word, "clean", 3) => clean = true,
            key if key == "Names" || abbreviates(key, "File", 1) => path = Some(given.value),
            key if abbreviates(key, "Cluster", 3) => cluster = Some(given.value.to_lowercase()),
            _ => return Err(Failure::plain(format_args!(" Unknown option: {}", given.word))),
        }
    }
    let entries = read(path.ok_or_else(|| Failure::plain(" No filename given, specify one with file=''"))?)?;
    session.commit(commit::with_request, |draft| match &cluster {
        Some(other) if *other != draft.site.cluster => Err(foreign_cluster(other, draft)),
        _ => plan(draft, &entries, Manner { clean, renamed: cluster.is_some() }),
    })
}

/// The book that a new cluster with these settings would have after loading the files, or what is wrong with one.
pub fn book_from_files(paths: &[PathBuf], settings: Vec<KeyValue>) -> Result<Book, String> {
    let complaint = |path: &PathBuf, failure: Failure| {
        let lines = failure.messages.iter().filter_map(|message| match message {
            Message::Plain(text) | Message::Error(text) => Some(text.trim()),
            _ => None,
        });
        format!("{}: {}", path.display(), { lines }.join("; "))
    };
    let entries = |path| read(&PathBuf::as_path(path).to_string_lossy()).map_err(|failure| complaint(path, failure));
    let mut files: Vec<_> = paths.iter().map(|path| entries(path).map(|entries| (path, entries))).try_collect()?;
    // Slurm's dump names QOS that only a file of their own defines.
    files.sort_by_key(|(_, entries)| entries.iter().any(|entry| entry.title != Title::Qos));
    files.into_iter().try_fold(Book::default(), |book, (path, entries)| {
        let site = Site::new(book, settings.clone());
        let mut draft = Draft::new(&site);
        let planned = plan(&mut draft, &entries, Manner { clean: false, renamed: true });
        planned.map(|()| draft.book).map_err(|failure| complaint(path, failure))
    })
}

fn read(path: &str) -> Result<Vec<Entry>, Failure> {
    let unreadable = |cause: String| Failure::plain(format_args!(" Unable to read \"{path}\": {cause}"));
    let bytes = File::open(path).and_then(|file| input::read(file, MAX_FILE_BYTES));
    let bytes = input::clean(bytes.map_err(|error| unreadable(input::cause(&error)))?);
    if bytes.contains(&0) {
        return Err(unreadable("it has NUL bytes, as UTF-16 does; save it as UTF-8".into()));
    }
    let line_of = |offset: usize| 1 + bytes[..offset].find_iter("\n").count();
    let text = bytes.to_str().map_err(|error| at(line_of(error.valid_up_to()), Failure::plain(" it is not UTF-8")))?;
    syntax::parse(text).map_err(|(line, fault)| at(line, Failure::plain(format_args!(" {fault}"))))
}

fn at(line: usize, complaint: Failure) -> Failure {
    complaint.then(Message::Plain(format!(" Problem with line({line})")))
}

fn foreign_cluster(name: &str, draft: &Draft) -> Failure {
    let own = &draft.site.cluster;
    Failure::error(format_args!("this cluster is {own}, and not {name}; add Cluster={own} to load the file into it"))
}

pub(super) fn plan(draft: &mut Draft, entries: &[Entry], manner: Manner) -> Outcome {
    if entries.is_empty() {
        return Err(Failure::error("the file has no accounts, users or QOS"));
    } else if manner.clean {
        draft.book = Book { qos: std::mem::take(&mut draft.book.qos), ..Book::default() };
        let Book { qos, associations, .. } = &mut draft.book;
        associations.values_mut().for_each(|association| association.qos.retain(|name| qos.contains_key(name)));
    }
    draft.say(format!("For cluster {}", draft.site.cluster));
    // A line may name a QOS or a coordinated account that only a later one brings.
    let titled = |title| entries.iter().filter(move |entry: &&Entry| entry.title == title);
    titled(Title::Qos).for_each(|entry| _ = draft.qos(&entry.name.to_lowercase()));
    let mut loader = Loader { draft, manner, parent: None };
    entries.iter().try_for_each(|entry| loader.take(entry).map_err(|complaint| at(entry.line, complaint)))?;
    titled(Title::User).try_for_each(|entry| loader.link_user(entry).map_err(|complaint| at(entry.line, complaint)))?;
    report(draft)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Key {
    AdminLevel,
    Coordinator,
    DefaultAccount,
    DefaultWckey,
    Description,
    Flags,
    Organization,
    Partition,
    Wckeys,
}

const ACCOUNT_KEYS: &[Keyword<Key>] =
    &[("Description", 3, Key::Description), ("Flags", 2, Key::Flags), ("Organization", 1, Key::Organization)];

const USER_KEYS: &[Keyword<Key>] = &[
    ("AdminLevel", 2, Key::AdminLevel),
    ("Coordinators", 3, Key::Coordinator),
    ("DefaultAccount", 8, Key::DefaultAccount),
    ("DefaultWCKey", 8, Key::DefaultWckey),
    ("Partition", 2, Key::Partition),
    ("WCKeys", 2, Key::Wckeys),
];

/// The settings of a line that belong to its account or user, and not to the association.
type Own<'a> = Vec<(Key, Assignment<'a>)>;

struct Loader<'a, 'site> {
    draft: &'a mut Draft<'site>,
    manner: Manner,
    parent: Option<String>,
}

impl Loader<'_, '_> {
    fn take(&mut self, entry: &Entry) -> Outcome {
        let name = entry.name.to_lowercase();
        match entry.title {
            Title::Cluster if name != self.draft.site.cluster && !self.manner.renamed => {
                Err(foreign_cluster(&name, self.draft))
            }
            Title::Cluster => {
                let (_, terms) = self.settings(entry, &[])?;
                terms.apply(self.draft.association(&account_key(ROOT_ACCOUNT)));
                terms.require_lasting()
            }
            Title::Parent if !entry.settings.is_empty() => Err(Failure::plain(" A Parent line takes no settings")),
            Title::Parent if self.draft.book.account_association(&name).is_none() => Err(Failure::plain(format_args!(
                " You need to add this parent ({name}) as a child before you can add children to it."
            ))),
            Title::Parent => {
                self.parent = Some(name);
                Ok(())
            }
            Title::Account => self.account(entry, name),
            Title::User => self.user(entry),
            Title::Qos => self.qos(entry, &name),
        }
    }

    fn settings<'e>(&self, entry: &'e Entry, keys: &[Keyword<Key>]) -> Result<(Own<'e>, Terms), Failure> {
        let (mut own, mut terms) = (Vec::new(), Terms::default());
        for word in &entry.settings {
            let given = Assignment::parse(word).ok_or_else(|| unknown_option(word))?;
            match look_up(keys, given.key) {
                Some((_, key)) => own.push((key, given)),
                None if terms.read(&given, self.draft.site, &self.draft.book).map_err(words::first_complaint)? => {}
                None => return Err(unknown_option(word)),
            }
        }
        Ok((own, terms))
    }

    fn parent(&self) -> Result<String, Failure> {
        self.parent.clone().ok_or_else(|| Failure::plain(" No Parent line comes before it"))
    }

    fn account(&mut self, entry: &Entry, name: String) -> Outcome {
        let ((own, terms), parent) = (self.settings(entry, ACCOUNT_KEYS)?, self.parent()?);
        if self.draft.book.is_within(&parent, &name) {
            return Err(Failure::plain(format_args!(" {name} cannot be put below {parent}, which is part of it")));
        }
        let account = self.draft.book.accounts.entry(name.clone()).or_insert_with(|| add::new_account(&name, &parent));
        for (key, given) in own {
            match key {
                Key::Description => account.description = given.value.to_lowercase(),
                Key::Organization => account.organization = given.value.to_lowercase(),
                _ => account.users_are_coordinators = words::users_are_coordinators(&given)?,
            }
        }
        terms.require_lasting()?;
        Terms { parent: Some(parent), ..terms }.apply(self.draft.association(&account_key(&name)));
        Ok(())
    }

    fn user(&mut self, entry: &Entry) -> Outcome {
        let ((own, terms), account) = (self.settings(entry, USER_KEYS)?, self.parent()?);
        let (name, mut partition) = (words::user_name(&entry.name), None);
        let new = || User { name: name.clone(), default_account: account.clone(), ..User::default() };
        let user = self.draft.book.users.entry(name.clone()).or_insert_with(new);
        for (key, given) in own {
            match key {
                Key::AdminLevel => user.admin_level = words::admin_level(given.value)?,
                Key::DefaultWckey => user.default_wckey = words::names(given.value).pop(),
                Key::Partition => partition = words::entries(given.value).next().map(String::from),
                Key::Wckeys => user.wckeys.extend(words::names(given.value)),
                _ => {}
            }
        }
        user.wckeys = user.wckeys.iter().chain(&user.default_wckey).unique().cloned().collect();
        terms.apply(self.draft.association(&AssociationKey { account, user: Some(name), partition }));
        Ok(())
    }

    /// The settings that name accounts.
    fn link_user(&mut self, entry: &Entry) -> Outcome {
        let ((own, _), name) = (self.settings(entry, USER_KEYS)?, words::user_name(&entry.name));
        let book = &mut self.draft.book;
        let named =
            own.iter().flat_map(|(key, given)| words::names(given.value).into_iter().map(move |name| (key, name)));
        for (key, account) in named {
            match key {
                Key::DefaultAccount if book.members(&account, &name).next().is_none() => {
                    return Err(Failure::plain(format_args!(
                        " {name} is no member of their default account, {account}"
                    )));
                }
                Key::DefaultAccount => {
                    _ = book.users.entry(name.clone()).and_modify(|user| user.default_account = account)
                }
                Key::Coordinator => {
                    let unknown = || Failure::plain(format_args!(" There is no account {account} to coordinate"));
                    let list = &mut book.accounts.get_mut(&account).ok_or_else(unknown)?.coordinators;
                    *list = list.iter().chain([&name]).cloned().sorted().dedup().collect();
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn qos(&mut self, entry: &Entry, name: &str) -> Outcome {
        let mut settings = QosSettings::default();
        for word in &entry.settings {
            let given = Assignment::parse(word).ok_or_else(|| unknown_option(word))?;
            if !settings.read(&given, self.draft.site, &self.draft.book).map_err(words::first_complaint)? {
                return Err(unknown_option(word));
            }
        }
        settings.apply(self.draft.qos(name));
        Ok(())
    }
}

fn unknown_option(word: &str) -> Failure {
    Failure::plain(format_args!(" Unknown option: {word}"))
}

const TERMS: &str = "Share,GrpTRESMins,GrpTRESRunMins,GrpTRES,GrpJobs,GrpJobsAccrue,GrpMem,GrpNodes,GrpSubmit,GrpWall,\
    MaxTRESMins,MaxTRES,MaxTRESPerNode,MaxJobs,MaxSubmit,MaxNodes,MaxWall,QOS,DefaultQOS";

/// Lists the records that are new or changed, as they are to be, and the associations that go.
fn report(draft: &mut Draft) -> Outcome {
    let (old, new) = (&draft.site.book, Site::new(draft.book.clone(), draft.site.settings.clone()));
    let view = View { site: &new, switches: [Switch::NoParentLimits, Switch::RawQos, Switch::Coordinators].into() };
    let (book, blank) = (&new.book, || Row::new(&view));
    let is_changed = |each: &&Association| {
        old.associations.get(&each.key).is_none_or(|before| *before != Association { id: before.id, ..(*each).clone() })
    };
    let changed = tree::in_order(book).into_iter().filter(is_changed);
    let (places, memberships) = changed
        .map(|each| Row { association: Some(each), ..blank() })
        .partition(|row| row.association.is_some_and(|each| each.key.user.is_none()));
    let qos = book.qos.values().filter(|qos| old.qos.get(&qos.name) != Some(qos));
    let accounts = book.accounts.values().filter(|account| old.accounts.get(&account.name) != Some(account));
    let users = book.users.values().filter(|user| old.users.get(&user.name) != Some(user));
    let tables: [(&str, String, Vec<Row>); 5] = [
        ("QOS", "Name,Priority,Flags,Preempt".into(), qos.map(|qos| Row { qos: Some(qos), ..blank() }).collect()),
        ("Accounts", "Name,Descr,Org,Coord".into(), accounts.map(|it| Row { account: Some(it), ..blank() }).collect()),
        ("Account Associations", format!("Account,ParentName,{TERMS}"), places),
        (
            "Users",
            "Name,DefaultAccount,DefaultWCKey,Admin".into(),
            users.map(|it| Row { user: Some(it), ..blank() }).collect(),
        ),
        ("User Associations", format!("User,Account,{TERMS}"), memberships),
    ];
    let length = draft.report.len();
    for (title, format, rows) in tables.iter().filter(|(.., rows)| !rows.is_empty()) {
        let table = show::table(&Layout::Columns, true, &show::columns(format, &view)?, rows);
        draft.say(format!("{title}\n{}", table.to_str_lossy()));
    }
    let gone = tree::in_order(old).into_iter().filter(|each| !book.associations.contains_key(&each.key));
    draft.section(" Deleting associations...", gone.map(|each| draft.line(&each.key)).collect());
    if draft.report.len() == length {
        draft.say(" Nothing new added.");
    }
    Ok(())
}
