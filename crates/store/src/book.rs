//! The book of accounts, and what each association and QOS has used.

use serde::de::DeserializeOwned;
use sluice_model::{AccountEdit, AccountEdit::*, Consumption};

use crate::Result;
use crate::encoding::{decode, encode};
use crate::sql::{Sql, Value};
use crate::tables::CONSUMPTION;

const ACCOUNT: &str = "account";
const USER: &str = "user";
const ASSOCIATION: &str = "association";
const QOS: &str = "qos";

pub fn write(sql: &mut dyn Sql, edit: &AccountEdit) -> Result<()> {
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
    let upsert = "INSERT INTO book VALUES (?1, ?2, ?3, ?4) ON CONFLICT (kind, key)
                  DO UPDATE SET record = coalesce(excluded.record, book.record), deleted = excluded.deleted";
    let (record, deleted) = (record.as_deref().map_or(Value::Null, Value::Bytes), Value::Int(record.is_none().into()));
    sql.execute(upsert, &[Value::Text(kind), Value::Bytes(&key), record, deleted]).map(drop)
}

/// A deleted record is put, and then deleted.
pub fn edits(sql: &mut dyn Sql) -> Result<Vec<AccountEdit>> {
    Ok([
        edits_of(sql, ACCOUNT, PutAccount, DeleteAccount)?,
        edits_of(sql, USER, PutUser, DeleteUser)?,
        edits_of(sql, ASSOCIATION, PutAssociation, DeleteAssociation)?,
        edits_of(sql, QOS, PutQos, DeleteQos)?,
    ]
    .concat())
}

fn edits_of<Record: DeserializeOwned, Key: DeserializeOwned>(
    sql: &mut dyn Sql,
    kind: &str,
    put: fn(Record) -> AccountEdit,
    delete: fn(Key) -> AccountEdit,
) -> Result<Vec<AccountEdit>> {
    let mut edits = Vec::new();
    sql.query(
        "SELECT key, record, deleted FROM book WHERE kind = ?1 ORDER BY key",
        &[Value::Text(kind)],
        &mut |row| {
            if let Ok(record) = row.bytes(1) {
                edits.push(put(decode(record)?));
            }
            if row.int(2)? == 1 {
                edits.push(delete(decode(row.bytes(0)?)?));
            }
            Ok(())
        },
    )?;
    Ok(edits)
}

pub fn write_consumption(sql: &mut dyn Sql, used: &Consumption) -> Result<()> {
    let consumer = encode(&used.consumer)?;
    if used.raw == 0 && used.amounts.is_empty() {
        sql.execute("DELETE FROM consumption WHERE consumer = ?1", &[Value::Bytes(&consumer)]).map(drop)
    } else {
        sql.put(&CONSUMPTION, &[Value::Bytes(&consumer), Value::Bytes(&encode(used)?)])
    }
}
