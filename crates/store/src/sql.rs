//! What the store asks of a database. Statements are written in SQLite's dialect: see `postgres::dialect`.

use sluice_model::Epoch;

use crate::tables::Table;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    Null,
    Int(i64),
    Text(&'a str),
    Bytes(&'a [u8]),
    /// Only as the parameter of `IN (SELECT value FROM json_each(?1))`.
    List(&'a [i64]),
}

impl Value<'_> {
    pub fn optional(number: Option<impl Into<i64>>) -> Self {
        number.map_or(Value::Null, |number| Value::Int(number.into()))
    }
}

/// The most columns that a statement returns.
pub const WIDEST_ROW: usize = 12;

#[derive(Clone, Copy)]
pub struct Row<'a>(pub &'a [Value<'a>]);

impl<'a> Row<'a> {
    pub fn int(self, column: usize) -> Result<i64> {
        self.optional(column).ok_or(Error::Damaged("a number is missing"))
    }

    pub fn optional(self, column: usize) -> Option<i64> {
        if let Value::Int(number) = self.0[column] { Some(number) } else { None }
    }

    pub fn bytes(self, column: usize) -> Result<&'a [u8]> {
        if let Value::Bytes(bytes) = self.0[column] { Ok(bytes) } else { Err(Error::Damaged("a record is missing")) }
    }
}

/// One connection.
pub trait Sql: Send {
    fn query(&mut self, statement: &str, values: &[Value], each: &mut dyn FnMut(Row) -> Result<()>) -> Result<()>;

    /// Returns how many rows it changed.
    fn execute(&mut self, statement: &str, values: &[Value]) -> Result<usize>;

    /// Adds or replaces rows, whose values follow each other. No two have the same key.
    fn put(&mut self, table: &Table, rows: &[Value]) -> Result<()>;

    /// Fails as `Superseded` unless `epoch` is the current one, which it then stays until the transaction ends.
    fn begin_writing(&mut self, epoch: Epoch) -> Result<()>;

    /// Returns once the transaction is on disk.
    fn commit(&mut self) -> Result<()>;

    /// Until `abandon`, all statements see the same state.
    fn begin_reading(&mut self) -> Result<()>;

    /// Ends a transaction, if there is one. Says whether the connection can be used again.
    fn abandon(&mut self) -> bool;
}

impl dyn Sql + '_ {
    pub fn all<T>(&mut self, statement: &str, values: &[Value], read: impl Fn(Row) -> Result<T>) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.query(statement, values, &mut |row| read(row).map(|item| all.push(item)))?;
        Ok(all)
    }

    pub fn numbers(&mut self, statement: &str, values: &[Value]) -> Result<Vec<i64>> {
        self.all(statement, values, |row| row.int(0))
    }

    /// The one value of the one row, unless there is no row or it is NULL.
    pub fn number(&mut self, statement: &str, values: &[Value]) -> Result<Option<i64>> {
        Ok(self.all(statement, values, |row| Ok(row.optional(0)))?.pop().flatten())
    }
}
