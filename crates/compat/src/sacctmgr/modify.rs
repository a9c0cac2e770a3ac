//! `modify account`, `modify user`, `modify qos` and `modify cluster`.

use itertools::Itertools;
use sluice_model::{AdminLevel, Association, AssociationKey, Book, ROOT_ACCOUNT};
use std::io::Write;

use super::commit::with_request;
use super::draft::{Draft, account_key};
use super::selection::{Entity, Selection};
use super::terms::{Terms, assign};
use super::{Outcome, Session, qos::QosSettings, tree, usage, words};
use crate::failure::Failure;
use crate::scontrol::word::{Keyword, look_up};

type Plan = fn(&mut Draft, &Selection, &[&str]) -> Outcome;

pub fn accounts(session: &mut Session, args: &[&str]) -> Outcome {
    modify(session, Entity::Account, args, plan_accounts)
}

pub fn users(session: &mut Session, args: &[&str]) -> Outcome {
    modify(session, Entity::User, args, plan_users)
}

pub fn qos(session: &mut Session, args: &[&str]) -> Outcome {
    modify(session, Entity::Qos, args, plan_qos)
}

pub fn cluster(session: &mut Session, args: &[&str]) -> Outcome {
    modify(session, Entity::Cluster, args, plan_cluster)
}

fn modify(session: &mut Session, entity: Entity, args: &[&str], plan: Plan) -> Outcome {
    let (conditions, mut settings) = words::where_and_set(args);
    if settings.is_empty() {
        return Err(Failure::plain(" You didn't give me anything to set"));
    }
    let usage = usage::take(entity, &mut settings)?;
    let question = "You didn't set any conditions with 'WHERE'.\nAre you sure you want to continue?";
    if conditions.is_empty() && !session.confirm(question)? {
        return Ok(writeln!(session.console, "Aborted")?);
    }
    if !settings.is_empty() {
        session
            .commit(with_request, |draft| plan(draft, &Selection::read(entity, &conditions, draft.site)?, &settings))?;
    }
    usage.map_or(Ok(()), |seconds| usage::set(session, entity, &conditions, seconds))
}

#[derive(Clone, Copy)]
enum AccountKey {
    Description,
    Flags,
    Organization,
    Parent,
}

const ACCOUNT_KEYS: &[Keyword<AccountKey>] = &[
    ("Description", 3, AccountKey::Description),
    ("Flags", 2, AccountKey::Flags),
    ("Organization", 1, AccountKey::Organization),
    ("Parent", 2, AccountKey::Parent),
];

fn plan_accounts(draft: &mut Draft, selection: &Selection, settings: &[&str]) -> Outcome {
    let (mut terms, mut description, mut organization, mut flag) = (Terms::default(), None, None, None);
    for given in settings.iter().map(|word| words::assignment(word)) {
        match look_up(ACCOUNT_KEYS, given.key).map(|(_, key)| key) {
            Some(AccountKey::Description) => description = Some(given.value.to_lowercase()),
            Some(AccountKey::Flags) => flag = Some(words::users_are_coordinators(&given)?),
            Some(AccountKey::Organization) => organization = Some(given.value.to_lowercase()),
            Some(AccountKey::Parent) => terms.parent = Some(given.value.to_lowercase()),
            None if terms.read(&given, draft.site, &draft.book)? => {}
            None => return Err(words::unknown_option(given.word)),
        }
    }
    terms.require_lasting()?;
    let book = &draft.site.book;
    let chosen = selection.associations(draft.site).into_iter().filter(|each| each.key.user.is_none()).collect_vec();
    if description.is_some() || organization.is_some() || flag.is_some() {
        let mut names = Vec::new();
        for account in draft.book.accounts.values_mut().filter(|account| selection.has_account(book, account)) {
            if !selection.narrows(Entity::Account) || chosen.iter().any(|each| each.key.account == account.name) {
                assign(&mut account.description, description.clone());
                assign(&mut account.organization, organization.clone());
                assign(&mut account.users_are_coordinators, flag);
                names.push(account.name.clone());
            }
        }
        report_names(draft, " Modified accounts...", &names)?;
    }
    if let Some(parent) = &terms.parent {
        check_parent(book, &chosen, parent)?;
    }
    set_terms(draft, " Modified account associations...", &chosen, &terms)
}

fn check_parent(book: &Book, moved: &[&Association], parent: &str) -> Outcome {
    if book.account_association(parent).is_none() {
        return Err(Failure::error(format_args!("there is no account {parent} to be the parent")));
    }
    match moved.iter().map(|each| &each.key.account).find(|account| book.is_within(parent, account)) {
        Some(account) => {
            Err(Failure::error(format_args!("{account} cannot be put below {parent}, which is part of it")))
        }
        None => Ok(()),
    }
}

#[derive(Clone, Copy)]
enum UserKey {
    AdminLevel,
    DefaultAccount,
    DefaultWckey,
    NewName,
}

const USER_KEYS: &[Keyword<UserKey>] = &[
    ("AdminLevel", 2, UserKey::AdminLevel),
    ("DefaultAccount", 8, UserKey::DefaultAccount),
    ("DefaultWCKey", 8, UserKey::DefaultWckey),
    ("NewName", 2, UserKey::NewName),
];

#[derive(Default, PartialEq)]
struct UserSettings {
    admin_level: Option<AdminLevel>,
    default_account: Option<String>,
    default_wckey: Option<String>,
    new_name: Option<String>,
}

fn plan_users(draft: &mut Draft, selection: &Selection, settings: &[&str]) -> Outcome {
    let (mut terms, mut own) = (Terms::default(), UserSettings::default());
    for given in settings.iter().map(|word| words::assignment(word)) {
        match look_up(USER_KEYS, given.key).map(|(_, key)| key) {
            Some(UserKey::AdminLevel) => own.admin_level = Some(words::admin_level(given.value)?),
            Some(UserKey::DefaultAccount) => own.default_account = Some(given.value.to_lowercase()),
            Some(UserKey::DefaultWckey) => own.default_wckey = Some(given.value.to_lowercase()),
            Some(UserKey::NewName) => own.new_name = Some(words::user_name(given.value)),
            None if terms.read(&given, draft.site, &draft.book)? => {}
            None => return Err(words::unknown_option(given.word)),
        }
    }
    let chosen = selection.associations(draft.site).into_iter().filter(|each| each.key.user.is_some()).collect_vec();
    let names = match selection.narrows(Entity::User) {
        true => chosen.iter().filter_map(|each| each.key.user.clone()).sorted().dedup().collect_vec(),
        false => {
            draft.book.users.values().filter(|user| selection.has_user(user)).map(|user| user.name.clone()).collect()
        }
    };
    if own != UserSettings::default() {
        own.apply(draft, &names)?;
    }
    set_terms(draft, " Modified user associations...", &chosen, &terms)?;
    match (&own.new_name, &names[..]) {
        (None, _) => Ok(()),
        (Some(new), [old]) => rename(&mut draft.book, old, new),
        (Some(_), _) => Err(Failure::error("NewName is for one user at a time")),
    }
}

impl UserSettings {
    fn apply(&self, draft: &mut Draft, names: &[String]) -> Outcome {
        if let Some(account) = &self.default_account {
            let (book, cluster) = (&draft.site.book, &draft.site.cluster);
            let strangers = names.iter().filter(|name| book.memberships(name).all(|each| each.key.account != *account));
            let lines = strangers.map(|name| format!("  U = {name} C = {cluster}")).join("\n");
            if !lines.is_empty() {
                return Err(draft.fail(format!(
                    " Can't modify because these users aren't associated with new default account '{account}'...\n{lines}"
                )));
            }
        }
        for name in names {
            let Some(user) = draft.book.users.get_mut(name) else { continue };
            assign(&mut user.admin_level, self.admin_level);
            assign(&mut user.default_account, self.default_account.clone());
            match &self.default_wckey {
                Some(wckey) if !wckey.is_empty() && !user.wckeys.contains(wckey) => {
                    return Err(draft.fail(format!(
                        " Can't modify because these users aren't associated with new default wckey '{wckey}'...\n  \
                         U = {name} C = {}",
                        draft.site.cluster
                    )));
                }
                Some(wckey) => user.default_wckey = Some(wckey.clone()).filter(|wckey| !wckey.is_empty()),
                None => {}
            }
        }
        report_names(draft, " Modified users...", names)
    }
}

fn rename(book: &mut Book, old: &str, new: &str) -> Outcome {
    if book.users.contains_key(new) {
        return Err(Failure::error(format_args!("there is a user {new} already")));
    }
    if let Some(user) = book.users.remove(old) {
        book.users.insert(new.into(), sluice_model::User { name: new.into(), ..user });
    }
    for membership in book.memberships(old).cloned().collect_vec() {
        book.associations.remove(&membership.key);
        let key = AssociationKey { user: Some(new.into()), ..membership.key.clone() };
        book.associations.insert(key.clone(), Association { key, ..membership });
    }
    let coordinators = book.accounts.values_mut().flat_map(|account| &mut account.coordinators);
    coordinators.filter(|name| *name == old).for_each(|name| *name = new.into());
    Ok(())
}

fn plan_qos(draft: &mut Draft, selection: &Selection, words: &[&str]) -> Outcome {
    let mut settings = QosSettings::default();
    words.iter().try_for_each(|word| settings.take(&words::assignment(word), draft))?;
    let chosen = draft.book.qos.values().filter(|qos| selection.has_qos(qos)).sorted_by_key(|qos| qos.id);
    let names = chosen.map(|qos| qos.name.clone()).collect_vec();
    names.iter().for_each(|name| settings.apply(draft.qos(name)));
    report_names(draft, " Modified qos...", &names)
}

fn plan_cluster(draft: &mut Draft, selection: &Selection, settings: &[&str]) -> Outcome {
    let mut terms = Terms::default();
    for given in settings.iter().map(|word| words::assignment(word)) {
        if !terms.read(&given, draft.site, &draft.book)? {
            return Err(words::unknown_option(given.word));
        }
    }
    terms.require_lasting()?;
    let root = draft.site.book.associations.get(&account_key(ROOT_ACCOUNT));
    let chosen = root.filter(|_| selection.has_cluster(draft.site));
    draft.section(" Setting\n  Default Limits:", terms.lines());
    set_terms(draft, " Modified cluster defaults for associations...", chosen.as_slice(), &terms)
}

fn report_names(draft: &mut Draft, heading: &str, names: &[String]) -> Outcome {
    draft.list(heading, names);
    if names.is_empty() { Err(draft.fail(" Nothing modified")) } else { Ok(()) }
}

fn set_terms(draft: &mut Draft, heading: &str, chosen: &[&Association], terms: &Terms) -> Outcome {
    if terms.is_empty() {
        return Ok(());
    }
    if chosen.is_empty() {
        let unchanged = Failure::plain(" Error with request: Data has not changed since time specified");
        return Err(Failure::error("Request didn't affect anything").followed_by(unchanged).note("nothing matches"));
    }
    draft.say(heading);
    let (cluster, all) = (&draft.site.cluster, tree::in_order(&draft.site.book));
    for association in chosen {
        terms.apply(draft.association(&association.key));
        if association.key.user.is_some() {
            draft.say(draft.line(&association.key));
            continue;
        }
        let parent = association.parent.as_ref().map(|parent| format!(" of {parent}")).unwrap_or_default();
        draft.say(format!("  C = {cluster:<10} A = {}{parent}", association.key.account));
        for below in all.iter().filter(|below| tree::is_child(below, association) && terms.pass_to(below)) {
            draft.say(draft.line(&below.key));
        }
    }
    check_default_qos(draft).inspect_err(|_| draft.report.clear())
}

/// Refuses to leave an association without the use of its default QOS, unless it was so before.
fn check_default_qos(draft: &Draft) -> Outcome {
    fn barred<'a>(book: &'a Book, association: &'a Association) -> Option<&'a str> {
        book.default_qos(association).filter(|name| !book.allowed_qos(association).contains(name))
    }
    let (old, new) = (&draft.site.book, &draft.book);
    let line = |association: &Association| {
        let name = barred(new, association)?;
        let before = old.associations.get(&association.key).and_then(|before| barred(old, before));
        (before != Some(name)).then(|| format!("  DefQOS = {name:<9}{}\n", draft.line(&association.key)))
    };
    let lines = tree::in_order(new).into_iter().filter_map(line).join("");
    if lines.is_empty() {
        return Ok(());
    }
    Err(Failure::error(format_args!(
        "\n These associations don't have access to their default qos.\n \
         Please give them access before they the default can be set to this.\n{lines}"
    ))
    .followed_by(Failure::plain(
        " Error with request: This request would make it so some associations would not have access to their default qos.",
    )))
}
