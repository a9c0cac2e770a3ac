//! Which edits to the book a caller may make.

use sluice_model::{Account, AccountEdit, AdminLevel, Association, Book, Identity, Refusal, RefusalCode, User};
use std::collections::BTreeSet;

use super::soundness::MAX_DEPTH;
use crate::Scheduler;

impl Scheduler {
    /// `new` is the book with the edits made. It may still be unsound.
    pub(super) fn authorise_edits(&self, caller: &Identity, edits: &[AccountEdit], new: &Book) -> Result<(), Refusal> {
        if self.is_administrator(caller) {
            return Ok(());
        }
        edits.iter().try_for_each(|edit| check_not_reserved(self.book(), edit))?;
        if self.is_operator(caller) {
            return Ok(());
        }
        let mandate = Mandate::new(self, caller, new);
        edits.iter().try_for_each(|edit| mandate.check(edit))
    }
}

fn require(allowed: bool, why: impl FnOnce() -> String) -> Result<(), Refusal> {
    if allowed { Ok(()) } else { Err(RefusalCode::AccessDenied.because(why())) }
}

/// QOS and `AdminLevel` are for administrators alone.
fn check_not_reserved(book: &Book, edit: &AccountEdit) -> Result<(), Refusal> {
    let level = |name: &String| book.users.get(name).map(|user| user.admin_level).unwrap_or_default();
    let keeps_level = |kept| require(kept, || "only an administrator may give or take an AdminLevel".into());
    match edit {
        AccountEdit::PutQos(_) | AccountEdit::DeleteQos(_) => {
            require(false, || "only an administrator may change a QOS".into())
        }
        AccountEdit::PutUser(user) => keeps_level(user.admin_level == level(&user.name)),
        AccountEdit::DeleteUser(name) => keeps_level(level(name) == AdminLevel::None),
        _ => Ok(()),
    }
}

/// What someone who is no operator may do: choose their own defaults, and look after the accounts that they coordinate.
struct Mandate<'a> {
    caller: &'a str,
    old: &'a Book,
    new: &'a Book,
    /// The accounts that the caller coordinates, with those that are being added below them.
    realm: BTreeSet<&'a str>,
}

impl<'a> Mandate<'a> {
    fn new(scheduler: &'a Scheduler, caller: &'a Identity, new: &'a Book) -> Self {
        let old = scheduler.book();
        let is_coordinated = |name: &&str| match new.account_association(name) {
            Some(added) if old.account_association(name).is_none() => {
                let mut levels = new.lineage(added).take(MAX_DEPTH).map(|level| &level.key.account);
                let anchor = levels.find(|level| old.account_association(level).is_some());
                anchor.is_some_and(|account| scheduler.coordinates(caller, account))
            }
            _ => scheduler.coordinates(caller, name),
        };
        let names = old.accounts.keys().chain(new.accounts.keys()).map(String::as_str);
        Mandate { caller: &caller.user, old, new, realm: names.filter(is_coordinated).collect() }
    }

    fn check(&self, edit: &AccountEdit) -> Result<(), Refusal> {
        match edit {
            AccountEdit::PutAccount(account) => self.check_account(account),
            AccountEdit::PutUser(user) => self.check_user(user),
            AccountEdit::PutAssociation(association) => {
                self.old.associations.get(&association.key).map_or(Ok(()), |old| self.check_place(old))?;
                self.check_place(association)?;
                self.check_terms(association)
            }
            AccountEdit::DeleteAssociation(key) => self
                .old
                .associations
                .get(key)
                .map_or_else(|| self.coordinates(&key.account), |old| self.check_place(old)),
            // Their memberships have to go with them, and each of those is checked.
            AccountEdit::DeleteUser(name) => {
                self.coordinates(self.old.users.get(name).map_or("", |user| &user.default_account))
            }
            AccountEdit::DeleteAccount(_) | AccountEdit::PutQos(_) | AccountEdit::DeleteQos(_) => {
                require(false, || "only an operator may delete an account".into())
            }
        }
    }

    fn coordinates(&self, account: &str) -> Result<(), Refusal> {
        require(self.realm.contains(account), || format!("you are no operator, and no coordinator of {account}"))
    }

    /// So the terms of the coordinated account itself are not the coordinator's to change.
    fn check_place(&self, association: &Association) -> Result<(), Refusal> {
        match &association.key.user {
            Some(_) => self.coordinates(&association.key.account),
            None => self.coordinates(association.parent.as_deref().unwrap_or("the cluster")),
        }
    }

    fn check_account(&self, account: &Account) -> Result<(), Refusal> {
        let same_but_for_coordinators =
            |old: &Account| *account == Account { coordinators: account.coordinators.clone(), ..old.clone() };
        self.coordinates(&account.name)?;
        match self.old.account_association(&account.name) {
            Some(place) if !self.old.accounts.get(&account.name).is_some_and(same_but_for_coordinators) => {
                self.check_place(place)
            }
            _ => Ok(()),
        }
    }

    fn check_user(&self, user: &User) -> Result<(), Refusal> {
        match self.old.users.get(&user.name) {
            Some(old) if user.name == self.caller && user.wckeys == old.wckeys => Ok(()),
            Some(old) => self.coordinates(&old.default_account).and(self.coordinates(&user.default_account)),
            None => self.coordinates(&user.default_account),
        }
    }

    /// A coordinator hands on no more than the level above has.
    fn check_terms(&self, association: &Association) -> Result<(), Refusal> {
        let Some(above) = self.new.above(association) else { return Ok(()) };
        let (old, levels) = (self.old.associations.get(&association.key), self.new.lineage(above).take(MAX_DEPTH));
        let too_high = |what: String| Err(RefusalCode::CoordinatorLimits.because(what));
        for limit in association.limits.iter().filter(|limit| old.is_none_or(|old| !old.limits.contains(limit))) {
            let mut uppers = levels.clone().flat_map(|level| &level.limits);
            let upper = uppers.find(|upper| (upper.kind, &upper.resource) == (limit.kind, &limit.resource));
            if let Some(upper) = upper.filter(|upper| upper.value < limit.value) {
                return too_high(format!("{} is {} above", upper.kind, upper.resource.amount(upper.value)));
            }
        }
        let raised = association.priority.filter(|_| association.priority != old.and_then(|old| old.priority));
        if let Some(upper) = levels.clone().find_map(|level| level.priority).filter(|&upper| Some(upper) < raised) {
            return too_high(format!("Priority is {upper} above"));
        }
        let had = |name: &String| old.is_some_and(|old| old.qos.contains(name) || old.qos_added.contains(name));
        let mut granted = association.qos.iter().chain(&association.qos_added).filter(|name| !had(name));
        let foreign = granted.find(|name| !self.new.allowed_qos(above).contains(name.as_str()));
        foreign.map_or(Ok(()), |name| require(false, || format!("account {} lacks QOS {name}", above.key.account)))
    }
}
