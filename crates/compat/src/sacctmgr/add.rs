//! `add account`, `add user`, `add qos` and `add cluster`.

use itertools::Itertools;
use sluice_model::{Account, AdminLevel, AssociationKey, ROOT_ACCOUNT, Refusal, RefusalCode, User};

use super::draft::{Draft, account_key};
use super::terms::{Terms, assign};
use super::{Outcome, Session, command::ONE_CLUSTER, qos::QosSettings, unsupported, words};
use crate::failure::Failure;
use crate::scontrol::word::{Keyword, abbreviates, look_up};

#[derive(Clone, Copy)]
enum AccountKey {
    Names,
    Clusters,
    Description,
    Flags,
    Organization,
    Parent,
}

const ACCOUNT_KEYS: &[Keyword<AccountKey>] = &[
    ("Accounts", 1, AccountKey::Names),
    ("Acct", 4, AccountKey::Names),
    ("Clusters", 2, AccountKey::Clusters),
    ("Description", 3, AccountKey::Description),
    ("Flags", 2, AccountKey::Flags),
    ("Names", 1, AccountKey::Names),
    ("Organization", 1, AccountKey::Organization),
    ("Parent", 2, AccountKey::Parent),
];

pub fn accounts(session: &mut Session, args: &[&str]) -> Outcome {
    let wording = |refusal: &Refusal| match refusal.code {
        RefusalCode::AccessDenied => Failure::plain(" error: Only admins/operators/coordinators can add accounts"),
        _ => Failure::plain(format_args!(" error: Problem adding accounts: {refusal}")),
    };
    session.commit(wording, |draft| plan_accounts(draft, args))
}

fn plan_accounts(draft: &mut Draft, args: &[&str]) -> Outcome {
    let (mut names, mut terms, mut users_are_coordinators) = (Vec::new(), Terms::default(), false);
    let (mut description, mut organization) = (None, None);
    for given in args.iter().map(|word| words::assignment(word)) {
        match look_up(ACCOUNT_KEYS, given.key).map(|(_, key)| key) {
            Some(AccountKey::Names) => names.extend(words::names(given.value)),
            Some(AccountKey::Clusters) => require_own_cluster(draft, given.value, "accounts")?,
            Some(AccountKey::Description) => description = Some(given.value.to_lowercase()),
            Some(AccountKey::Flags) => users_are_coordinators = words::users_are_coordinators(&given)?,
            Some(AccountKey::Organization) => organization = Some(given.value.to_lowercase()),
            Some(AccountKey::Parent) => terms.parent = Some(given.value.to_lowercase()),
            None if terms.read(&given, draft.site, &draft.book)? => {}
            None => return Err(words::unknown_option(given.word)),
        }
    }
    terms.require_lasting()?;
    if names.is_empty() {
        return Err(Failure::plain(" Need name of account to add."));
    }
    let (cluster, parent) = (&draft.site.cluster, terms.parent.as_deref().unwrap_or(ROOT_ACCOUNT));
    if draft.book.account_association(parent).is_none() {
        return Err(Failure::plain(format_args!(" error: No parent account '{parent}' on cluster '{cluster}'")));
    }
    let (present, absent): (Vec<_>, Vec<_>) =
        names.iter().unique().partition(|name| draft.book.account_association(name).is_some());
    let existing =
        present.iter().map(|name| format!("Already existing account {name} on cluster {cluster}")).collect_vec();
    if absent.is_empty() {
        return Err(draft.fail(format!(" {}", existing.join("\n"))));
    }
    let unknown = absent.iter().copied().filter(|name| !draft.book.accounts.contains_key(*name)).collect_vec();
    if !unknown.is_empty() {
        draft.list(" Adding Account(s)", unknown.iter().copied());
        draft.say(" Settings");
        draft.say(format!("  Description     = {}", description.as_deref().unwrap_or("Account Name")));
        draft.say(format!("  Organization    = {}", organization.as_deref().unwrap_or("Parent/Account Name")));
    }
    for name in unknown {
        let mut account = Account { users_are_coordinators, ..new_account(name, parent) };
        assign(&mut account.description, description.clone());
        assign(&mut account.organization, organization.clone());
        draft.book.accounts.insert(name.clone(), account);
    }
    draft.say(if existing.is_empty() { " Associations =".into() } else { existing.join("\n") });
    for key in absent.into_iter().map(|name| account_key(name)) {
        draft.say(draft.line(&key));
        let association = draft.association(&key);
        association.parent = Some(parent.into());
        terms.apply(association);
    }
    draft.section(" Settings", terms.lines());
    Ok(())
}

pub fn new_account(name: &str, parent: &str) -> Account {
    let organization = if parent == ROOT_ACCOUNT { name } else { parent };
    Account { name: name.into(), description: name.into(), organization: organization.into(), ..Account::default() }
}

fn require_own_cluster(draft: &Draft, typed: &str, what: &str) -> Outcome {
    words::names(typed).into_iter().find(|name| *name != draft.site.cluster).map_or(Ok(()), |other| {
        Err(Failure::plain(format_args!(
            " error: Cluster '{other}' has not been added yet, please contact your admin before adding {what} to it"
        ))
        .note(format_args!("this cluster is named {}", draft.site.cluster)))
    })
}

#[derive(Clone, Copy)]
enum UserKey {
    Names,
    Accounts,
    AdminLevel,
    Clusters,
    DefaultAccount,
    DefaultWckey,
    Partitions,
    Wckeys,
}

const USER_KEYS: &[Keyword<UserKey>] = &[
    ("Accounts", 1, UserKey::Accounts),
    ("Acct", 4, UserKey::Accounts),
    ("AdminLevel", 2, UserKey::AdminLevel),
    ("Clusters", 2, UserKey::Clusters),
    ("DefaultAccount", 8, UserKey::DefaultAccount),
    ("DefaultWCKey", 8, UserKey::DefaultWckey),
    ("Names", 1, UserKey::Names),
    ("Partitions", 2, UserKey::Partitions),
    ("Users", 1, UserKey::Names),
    ("WCKeys", 1, UserKey::Wckeys),
];

#[derive(Default)]
struct Newcomers {
    names: Vec<String>,
    accounts: Vec<String>,
    partitions: Vec<String>,
    wckeys: Vec<String>,
    default_account: Option<String>,
    default_wckey: Option<String>,
    admin_level: Option<AdminLevel>,
    terms: Terms,
}

pub fn users(session: &mut Session, args: &[&str]) -> Outcome {
    let given = args.iter().map(|word| words::assignment(word));
    let named = given.filter(|given| matches!(look_up(USER_KEYS, given.key), Some((_, UserKey::Names))));
    for name in named.flat_map(|given| words::user_names(given.value)) {
        let question = format!("There is no uid for user '{name}'\nAre you sure you want to continue?");
        if !session.immediate && crate::users::user_id(&name).is_none() && !session.confirm(&question)? {
            return Err(Failure::silent(1));
        }
    }
    let wording =
        |refusal: &Refusal| Failure::plain(format_args!(" error: Problem adding user associations: {refusal}"));
    session.commit(wording, |draft| Newcomers::read(draft, args)?.plan(draft))
}

impl Newcomers {
    fn read(draft: &Draft, args: &[&str]) -> Result<Self, Failure> {
        let mut new = Newcomers::default();
        for given in args.iter().map(|word| words::assignment(word)) {
            match look_up(USER_KEYS, given.key).map(|(_, key)| key) {
                Some(UserKey::Names) => new.names.extend(words::user_names(given.value)),
                Some(UserKey::Accounts) => new.accounts.extend(words::names(given.value)),
                Some(UserKey::AdminLevel) => new.admin_level = Some(words::admin_level(given.value)?),
                Some(UserKey::Clusters) => require_own_cluster(draft, given.value, "users")?,
                Some(UserKey::DefaultAccount) => new.default_account = words::names(given.value).pop(),
                Some(UserKey::DefaultWckey) => new.default_wckey = words::names(given.value).pop(),
                Some(UserKey::Partitions) => new.partitions.extend(words::entries(given.value).map(String::from)),
                Some(UserKey::Wckeys) => new.wckeys.extend(words::names(given.value)),
                None if new.terms.read(&given, draft.site, &draft.book)? => {}
                None => return Err(Failure::plain(format_args!(" Unknown option: {}", given.word))),
            }
        }
        new.accounts.extend(new.default_account.clone());
        new.wckeys.extend(new.default_wckey.clone());
        for list in [&mut new.names, &mut new.accounts, &mut new.partitions, &mut new.wckeys] {
            *list = list.drain(..).unique().collect();
        }
        if new.names.is_empty() {
            return Err(Failure::plain(" Need name of user to add."));
        }
        if new.accounts.is_empty() && new.wckeys.is_empty() {
            return Err(Failure::plain(" Need name of account or wckey to add."));
        }
        Ok(new)
    }

    fn plan(&self, draft: &mut Draft) -> Outcome {
        let cluster = &draft.site.cluster;
        let (accounts, missing): (Vec<_>, Vec<_>) =
            self.accounts.iter().partition(|account| draft.book.account_association(account).is_some());
        let skipped =
            missing.iter().map(|name| format!("No account {name} on cluster {cluster}, skipping.")).collect_vec();
        let default_account = self.default_account.as_ref().filter(|name| accounts.contains(name));
        if let Some(account) = default_account.or(accounts.first().copied()) {
            self.enrol(draft, account);
        }
        let keys = self.memberships(&accounts).filter(|key| !draft.book.associations.contains_key(key)).collect_vec();
        draft.section(" Associations =", keys.iter().map(|key| draft.line(key)).collect());
        keys.iter().for_each(|key| self.terms.apply(draft.association(key)));
        let mut wckeys = Vec::new();
        for name in &self.names {
            let Some(user) = draft.book.users.get_mut(name) else { continue };
            assign(&mut user.default_account, default_account.cloned());
            let added = self.wckeys.iter().filter(|wckey| !user.wckeys.contains(wckey)).collect_vec();
            wckeys.extend(added.iter().rev().map(|wckey| format!("  C = {cluster:<10} W = {wckey:<10} U = {name:<9}")));
            user.wckeys.extend(added.into_iter().cloned());
            let default = self.default_wckey.as_ref().or(user.default_wckey.as_ref()).or(self.wckeys.first());
            user.default_wckey = default.cloned();
        }
        if keys.is_empty() && wckeys.is_empty() {
            draft.say(if skipped.is_empty() { "Request didn't affect anything".into() } else { skipped.join("\n") });
            draft.say("Nothing added.");
            return Err(draft.fail(
                "Make sure the accounts requested here have been added to the system/cluster. (sacctmgr add account...)",
            ));
        }
        draft.report.extend(skipped);
        draft.section(" Wckey(s)", wckeys);
        draft.section(" Non Default Settings", self.terms.lines());
        Ok(())
    }

    /// Makes the records of those who have none.
    fn enrol(&self, draft: &mut Draft, default_account: &str) {
        let unknown = self.names.iter().filter(|name| !draft.book.users.contains_key(*name)).collect_vec();
        if unknown.is_empty() {
            return;
        }
        draft.list(" Adding User(s)", unknown.iter().copied());
        draft.say(" Settings");
        draft.report.extend(self.default_account.iter().map(|name| format!("  Default Account = {name}")));
        draft.report.extend(self.default_wckey.iter().map(|name| format!("  Default WCKey   = {name}")));
        draft.report.extend(self.admin_level.iter().map(|level| format!("  Admin Level     = {level:?}")));
        for name in unknown {
            let admin_level = self.admin_level.unwrap_or_default();
            let user =
                User { name: name.clone(), default_account: default_account.into(), admin_level, ..User::default() };
            draft.book.users.insert(name.clone(), user);
        }
    }

    fn memberships(&self, accounts: &[&String]) -> impl Iterator<Item = AssociationKey> {
        let partitions = self.partitions.iter().cloned().map(Some).pad_using(1, |_| None).collect_vec();
        itertools::iproduct!(accounts, &self.names, partitions).map(|(&account, user, partition)| AssociationKey {
            account: account.clone(),
            user: Some(user.clone()),
            partition,
        })
    }
}

pub fn qos(session: &mut Session, args: &[&str]) -> Outcome {
    session
        .commit(|refusal| Failure::plain(format_args!(" Problem adding QOS: {refusal}")), |draft| plan_qos(draft, args))
}

fn plan_qos(draft: &mut Draft, args: &[&str]) -> Outcome {
    let (mut names, mut settings) = (Vec::new(), QosSettings::default());
    for given in args.iter().filter(|word| !abbreviates(word, "set", 3)).map(|word| words::assignment(word)) {
        if abbreviates(given.key, "Names", 1) {
            names.extend(words::names(given.value));
        } else {
            settings.take(&given, draft)?;
        }
    }
    if names.is_empty() {
        return Err(Failure::plain(" Need name of qos to add."));
    }
    let new = names.iter().unique().filter(|name| !draft.book.qos.contains_key(*name)).collect_vec();
    let Some(&last) = new.last() else { return Err(draft.fail(" Nothing new added.")) };
    draft.list(" Adding QOS(s)", new.iter().copied());
    draft.say(" Settings");
    draft.say(format!("  Description    = {}", settings.description.as_ref().unwrap_or(last)));
    draft.report.extend(settings.lines());
    new.into_iter().for_each(|name| settings.apply(draft.qos(name)));
    Ok(())
}

/// The cluster is there from the start, as it is in Slurm once its controller has run.
pub fn cluster(session: &mut Session, args: &[&str]) -> Outcome {
    session.commit(super::commit::with_request, |draft| {
        let given = args.iter().map(|word| words::assignment(word));
        let named = given.filter(|given| abbreviates(given.key, "Names", 1) || abbreviates(given.key, "Clusters", 2));
        let (names, own) = (named.flat_map(|given| words::names(given.value)).collect_vec(), &draft.site.cluster);
        match names.iter().find(|name| *name != own) {
            _ if names.is_empty() => Err(Failure::plain(" Need a cluster name to add.")),
            Some(other) => Err(unsupported(format_args!("adding cluster {other}"), ONE_CLUSTER)),
            None => Err(draft.fail(format!(" This cluster {own} already exists.  Not adding."))),
        }
    })
}
