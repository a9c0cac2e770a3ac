//! What `PrivateData=accounts,users` leaves of the book.

use sluice_model::{AccountEdit, AccountRecords, Answer, Association, Identity};
use std::collections::BTreeSet;

use crate::Scheduler;

impl Scheduler {
    pub fn account_records(&self) -> Answer {
        Answer::Accounts { version: self.accounts.version, records: self.book().records() }
    }

    pub fn account_records_for(&self, caller: &Identity) -> Answer {
        let mut records = self.book().records();
        if self.config().private_data.accounts && !self.sees_everything(caller) {
            records.accounts.retain(|account| self.coordinates(caller, &account.name));
        }
        if self.hides_users_from(caller) {
            self.hide_users(caller, &mut records);
        }
        Answer::Accounts { version: self.accounts.version, records }
    }

    fn hides_users_from(&self, caller: &Identity) -> bool {
        self.config().private_data.users && !self.sees_everything(caller)
    }

    fn deals_with(&self, caller: &Identity, association: &Association) -> bool {
        association.key.user.as_ref() == Some(&caller.user) || self.coordinates(caller, &association.key.account)
    }

    /// The accounts above what the caller sees stay, since their limits bind there too.
    fn hide_users(&self, caller: &Identity, records: &mut AccountRecords) {
        let book = self.book();
        let own = book.associations.values().filter(|association| self.deals_with(caller, association));
        let visible: BTreeSet<_> =
            own.flat_map(|association| book.lineage(association)).map(|each| &each.key).collect();
        let users: BTreeSet<_> = visible.iter().filter_map(|key| key.user.as_ref()).collect();
        records.associations.retain(|association| visible.contains(&association.key));
        records.users.retain(|user| users.contains(&user.name));
        for account in records.accounts.iter_mut().filter(|account| !self.coordinates(caller, &account.name)) {
            account.coordinators.clear();
        }
    }

    /// A coordinator's command takes a user whom it cannot see for a new one, and one whose other memberships it cannot
    /// see for one who has none. Their records stay as they are.
    pub(super) fn drop_blind_edits(&self, caller: &Identity, edits: &mut Vec<AccountEdit>) {
        if !self.hides_users_from(caller) {
            return;
        }
        let (mut seen, mut unseen) = (BTreeSet::new(), BTreeSet::new());
        for association in self.book().associations.values() {
            let side = if self.deals_with(caller, association) { &mut seen } else { &mut unseen };
            side.extend(&association.key.user);
        }
        edits.retain(|edit| match edit {
            AccountEdit::PutUser(user) => seen.contains(&user.name) || !unseen.contains(&user.name),
            AccountEdit::DeleteUser(name) => !unseen.contains(name),
            _ => true,
        });
    }
}
