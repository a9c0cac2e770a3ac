//! The store as tables in PostgreSQL, which several controllers share.

mod dialect;
mod lease;
mod server;

use itertools::Itertools;
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::private::BytesMut;
use postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};
use postgres::{Client, SimpleQueryMessage, Statement};
use sluice_model::Epoch;
use std::collections::HashMap;

use crate::sql::{Row, Sql, Value, WIDEST_ROW};
use crate::tables::Table;
use crate::{Error, FORMAT, Result};
pub use lease::{Candidate, Lease, Standing};
pub use server::Server;

/// Each leads to the format that it names. Once released, an entry never changes.
const MIGRATIONS: &[(usize, &str)] = &[(3, include_str!("../../migrations/postgres/3.sql"))];

pub struct Postgres {
    /// Until it is dropped.
    client: Option<Client>,
    /// By their text in SQLite's dialect, or by the table that they put rows into.
    statements: HashMap<String, Statement>,
    in_transaction: bool,
}

impl Postgres {
    fn new(client: Client) -> Postgres {
        Postgres { client: Some(client), statements: HashMap::new(), in_transaction: false }
    }

    fn client(&mut self) -> &mut Client {
        self.client.as_mut().expect("only `drop` takes the client")
    }

    fn prepare(&mut self, key: &str, text: impl FnOnce(&mut Client) -> Result<String>) -> Result<Statement> {
        if let Some(statement) = self.statements.get(key) {
            return Ok(statement.clone());
        }
        let text = text(self.client())?;
        let statement = self.client().prepare(&text)?;
        self.statements.insert(key.into(), statement.clone());
        Ok(statement)
    }

    /// The format of the tables, which is 0 if there are none, and the epoch of their last writer.
    pub fn format_and_epoch(&mut self) -> Result<(usize, Epoch)> {
        if !lease::exists(self.client())? {
            return Ok((0, Epoch(0)));
        }
        let row = self.client().query_one("SELECT format, epoch FROM lease", &[])?;
        Ok((row.try_get::<_, i64>(0)? as usize, Epoch(row.try_get::<_, i64>(1)?.cast_unsigned())))
    }

    /// Only the leader may: the others could be of an older release.
    pub fn migrate(&mut self, epoch: Epoch) -> Result<()> {
        self.begin_writing(epoch)?;
        let (found, _) = self.format_and_epoch()?;
        if found > FORMAT {
            return Err(Error::NewerFormat { found, known: FORMAT });
        }
        for (_, step) in MIGRATIONS.iter().filter(|&&(format, _)| format > found) {
            self.client().batch_execute(step)?;
        }
        // Last, since it holds up the lease's renewal until the commit.
        self.client().batch_execute(&format!("UPDATE lease SET format = {FORMAT} WHERE format <> {FORMAT}"))?;
        self.commit()
    }
}

impl Sql for Postgres {
    fn query(&mut self, statement: &str, values: &[Value], each: &mut dyn FnMut(Row) -> Result<()>) -> Result<()> {
        let statement = self.prepare(statement, |_| Ok(dialect::translate(statement)))?;
        let mut rows = self.client().query_raw(&statement, values)?;
        while let Some(row) = rows.next()? {
            let mut values = [Value::Null; WIDEST_ROW];
            for (column, value) in values[..row.len()].iter_mut().enumerate() {
                *value = row.try_get(column)?;
            }
            each(Row(&values[..row.len()]))?;
        }
        Ok(())
    }

    fn execute(&mut self, statement: &str, values: &[Value]) -> Result<usize> {
        let statement = self.prepare(statement, |_| Ok(dialect::translate(statement)))?;
        Ok(self.client().execute(&statement, &parameters(values))? as usize)
    }

    /// All rows go in one statement, as an array for each column.
    fn put(&mut self, table: &Table, rows: &[Value]) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let statement = self.prepare(table.name, |client| upsert(client, table))?;
        let width = table.columns.len();
        let columns = (0..width).map(|column| rows[column..].iter().step_by(width).collect_vec()).collect_vec();
        self.client().execute(&statement, &parameters(&columns))?;
        Ok(())
    }

    fn begin_writing(&mut self, epoch: Epoch) -> Result<()> {
        self.in_transaction = true;
        let found =
            self.client().simple_query(&format!("BEGIN; SELECT FROM lease WHERE epoch = {epoch} FOR KEY SHARE"))?;
        let is_current = matches!(found.last(), Some(SimpleQueryMessage::CommandComplete(1)));
        if is_current { Ok(()) } else { Err(Error::Superseded(epoch)) }
    }

    fn commit(&mut self) -> Result<()> {
        self.client().batch_execute("COMMIT")?;
        self.in_transaction = false;
        Ok(())
    }

    fn begin_reading(&mut self) -> Result<()> {
        self.in_transaction = true;
        Ok(self.client().batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")?)
    }

    fn abandon(&mut self) -> bool {
        let is_clean = !std::mem::take(&mut self.in_transaction) || self.client().batch_execute("ROLLBACK").is_ok();
        is_clean && !self.client().is_closed()
    }
}

/// Closing waits for the server, which the thread that happens to let go last must not.
impl Drop for Postgres {
    fn drop(&mut self) {
        let client = self.client.take();
        let _ = std::thread::Builder::new().spawn(move || drop(client));
    }
}

fn upsert(client: &mut Client, table: &Table) -> Result<String> {
    let (name, columns) = (table.name, table.columns.join(", "));
    let shape = client.prepare(&format!("SELECT {columns} FROM {name}"))?;
    let arrays = (1..).zip(shape.columns()).map(|(place, column)| format!("${place}::{}[]", column.type_())).join(", ");
    let (key, rest) = table.columns.split_at(table.key);
    let (key, rest) = (key.join(", "), rest.iter().map(|column| format!("{column} = excluded.{column}")).join(", "));
    Ok(format!(
        "INSERT INTO {name} ({columns}) SELECT * FROM unnest({arrays}) ON CONFLICT ({key}) DO UPDATE SET {rest}"
    ))
}

fn parameters(values: &[impl ToSql + Sync]) -> Vec<&(dyn ToSql + Sync)> {
    values.iter().map(|value| value as _).collect()
}

type Converted<T> = std::result::Result<T, Box<dyn std::error::Error + Sync + Send>>;

impl ToSql for Value<'_> {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Converted<IsNull> {
        match self {
            Value::Null => Ok(IsNull::Yes),
            Value::Int(number) => number.to_sql_checked(kind, out),
            Value::Text(text) => text.to_sql_checked(kind, out),
            Value::Bytes(bytes) => bytes.to_sql_checked(kind, out),
            Value::List(numbers) => numbers.to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl<'a> FromSql<'a> for Value<'a> {
    fn from_sql(kind: &Type, raw: &'a [u8]) -> Converted<Self> {
        match *kind {
            Type::INT8 => i64::from_sql(kind, raw).map(Value::Int),
            Type::TEXT => <&str>::from_sql(kind, raw).map(Value::Text),
            _ => Ok(Value::Bytes(raw)),
        }
    }

    fn from_sql_null(_: &Type) -> Converted<Self> {
        Ok(Value::Null)
    }

    fn accepts(kind: &Type) -> bool {
        [Type::INT8, Type::TEXT, Type::BYTEA].contains(kind)
    }
}
