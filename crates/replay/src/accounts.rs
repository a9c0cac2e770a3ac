//! The book of accounts that a simulation starts with.

use itertools::Itertools;
use sluice_model::{Account, Association, AssociationKey, Book, Qos, ROOT_ACCOUNT, User};

use crate::Arrival;

/// Every account that is named has an equal share, and every QOS is open to all. Nothing has a limit.
pub fn implied_by(arrivals: &[Arrival]) -> Book {
    let mut book = Book::default();
    for name in arrivals.iter().filter_map(|arrival| arrival.qos.as_ref()).unique().map(|name| name.to_lowercase()) {
        let id = book.qos.len() as u32 + 1;
        book.qos.entry(name.clone()).or_insert(Qos { id, name, ..Qos::default() });
    }
    let all_qos = book.qos.keys().cloned().collect_vec();
    book.associations.values_mut().filter(|top| top.key.user.is_none()).for_each(|top| top.qos.clone_from(&all_qos));
    for (user, account) in arrivals.iter().map(|arrival| (&arrival.user, &arrival.account)).unique() {
        let account = account.as_deref().unwrap_or(ROOT_ACCOUNT).to_lowercase();
        book.accounts.entry(account.clone()).or_insert(Account { name: account.clone(), ..Account::default() });
        let first = User { name: user.clone(), default_account: account.clone(), ..User::default() };
        book.users.entry(user.clone()).or_insert(first);
        for (user, parent) in [(None, Some(ROOT_ACCOUNT.into())), (Some(user.clone()), None)] {
            let key = AssociationKey { account: account.clone(), user, partition: None };
            let id = book.associations.len() as u32 + 1;
            book.associations.entry(key.clone()).or_insert(Association { id, key, parent, ..Association::default() });
        }
    }
    book
}
