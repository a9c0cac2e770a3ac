//! The associations in the order of the tree.

use itertools::Itertools;
use sluice_model::{Association, Book};

/// Each account is followed by its users, and then by its sub-accounts.
pub fn in_order(book: &Book) -> Vec<&Association> {
    let path = |association| {
        let mut accounts = book.lineage(association).filter(|level| level.key.user.is_none()).collect_vec();
        accounts.reverse();
        accounts.into_iter().map(|level| &level.key.account).collect_vec()
    };
    book.associations.values().sorted_by_cached_key(|&each| (path(each), &each.key)).collect()
}

/// Whether `lower` lies just below `upper`.
pub fn is_child(lower: &Association, upper: &Association) -> bool {
    let above = if lower.key.user.is_some() { Some(&lower.key.account) } else { lower.parent.as_ref() };
    upper.key.user.is_none() && above == Some(&upper.key.account)
}
