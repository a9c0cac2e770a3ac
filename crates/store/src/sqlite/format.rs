//! The format's version, and the steps from each version to the next.

use rusqlite::Transaction;

use crate::{Error, Result};

/// Entry `n` leads from version `n` to `n + 1`. Once released, an entry never changes.
const MIGRATIONS: [&str; crate::FORMAT] = [
    include_str!("../../migrations/1.sql"),
    include_str!("../../migrations/2.sql"),
    include_str!("../../migrations/3.sql"),
];

pub fn migrate(transaction: &Transaction) -> Result<()> {
    let found = transaction.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let known = MIGRATIONS.len();
    for step in MIGRATIONS.get(found..).ok_or(Error::NewerFormat { found, known })? {
        transaction.execute_batch(step)?;
    }
    Ok(transaction.pragma_update(None, "user_version", known)?)
}
