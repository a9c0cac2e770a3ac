//! The book of accounts, and what each association and QOS has used.

use rusqlite::{Connection, Transaction};
use serde::de::DeserializeOwned;
use sluice_model::{AccountEdit, AccountEdit::*, Consumption};

use crate::Result;
use crate::encoding::{decode, encode};

const ACCOUNT: &str = "account";
const USER: &str = "user";
const ASSOCIATION: &str = "association";
const QOS: &str = "qos";

pub fn write(transaction: &Transaction, edit: &AccountEdit) -> Result<()> {
    let (kind, key, record) = match edit {
        PutAccount(account) => (ACCOUNT, encode(&account.name)?, Some(encode(account)?)),
        PutUser(user) => (USER, encode(&user.name)?, Some(encode(user)?)),
        PutAssociation(association) => (ASSOCIATION, encode(&association.key)?, Some(encode(association)?)),
        PutQos(qos) => (QOS, encode(&qos.name)?, Some(encode(qos)?)),
        DeleteAccount(name) => (ACCOUNT, encode(name)?, None),
        DeleteUser(name) => (USER, encode(name)?, None),
        DeleteAssociation(key) => (ASSOCIATION, encode(key)?, None),
        DeleteQos(name) => (QOS, encode(name)?, None),
    };
    let upsert = "INSERT INTO book VALUES (?1, ?2, ?3, ?3 IS NULL)
                  ON CONFLICT DO UPDATE SET record = coalesce(?3, record), deleted = ?3 IS NULL";
    transaction.prepare_cached(upsert)?.execute((kind, key, record))?;
    Ok(())
}

/// A deleted record is put, and then deleted.
pub fn edits(connection: &Connection) -> Result<Vec<AccountEdit>> {
    Ok([
        edits_of(connection, ACCOUNT, PutAccount, DeleteAccount)?,
        edits_of(connection, USER, PutUser, DeleteUser)?,
        edits_of(connection, ASSOCIATION, PutAssociation, DeleteAssociation)?,
        edits_of(connection, QOS, PutQos, DeleteQos)?,
    ]
    .concat())
}

fn edits_of<Record: DeserializeOwned, Key: DeserializeOwned>(
    connection: &Connection,
    kind: &str,
    put: fn(Record) -> AccountEdit,
    delete: fn(Key) -> AccountEdit,
) -> Result<Vec<AccountEdit>> {
    let mut select = connection.prepare("SELECT key, record, deleted FROM book WHERE kind = ? ORDER BY key")?;
    let (mut rows, mut edits) = (select.query([kind])?, Vec::new());
    while let Some(row) = rows.next()? {
        if let Some(record) = row.get::<_, Option<Vec<u8>>>(1)? {
            edits.push(put(decode(&record)?));
        }
        if row.get(2)? {
            edits.push(delete(decode(&row.get::<_, Vec<u8>>(0)?)?));
        }
    }
    Ok(edits)
}

pub fn write_consumption(transaction: &Transaction, used: &Consumption) -> Result<()> {
    let consumer = encode(&used.consumer)?;
    if used.raw == 0 && used.amounts.is_empty() {
        transaction.prepare_cached("DELETE FROM consumption WHERE consumer = ?")?.execute([consumer])?;
    } else {
        let upsert = "INSERT INTO consumption VALUES (?1, ?2) ON CONFLICT DO UPDATE SET record = ?2";
        transaction.prepare_cached(upsert)?.execute((consumer, encode(used)?))?;
    }
    Ok(())
}
