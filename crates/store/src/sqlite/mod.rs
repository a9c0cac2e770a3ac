//! The store as one SQLite file.

mod checkpoints;
mod folder;
mod format;

use itertools::Itertools;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, OpenFlags, ToSql, TransactionBehavior, params_from_iter};
use sluice_model::Epoch;
use std::collections::HashMap;
use std::path::Path;

use crate::sql::{Row, Sql, Value, WIDEST_ROW};
use crate::tables::Table;
use crate::{Error, Result};
use checkpoints::Checkpoints;
pub use folder::{Claim, claim, database_in, failed_on, moved_in};

pub struct Sqlite {
    /// The leader's. They end first, since only the last connection to close removes the log.
    checkpoints: Option<Checkpoints>,
    connection: Connection,
    /// By table, and by the set of columns that they write.
    row_statements: HashMap<(&'static str, RowStatement), String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum RowStatement {
    Select,
    Insert,
    /// One bit for each column.
    Update(u32),
}

impl Sqlite {
    /// Creates or upgrades the database, and begins a new epoch.
    pub fn lead(claim: &Claim) -> Result<(Sqlite, Epoch)> {
        let mut sqlite = Sqlite::upgrade(claim)?;
        // Never behind the clock, so that nodes also accept a controller whose state was wiped.
        let raise = "UPDATE cluster SET epoch = max(epoch + 1, unixepoch()) RETURNING epoch";
        let transaction = sqlite.connection.transaction()?;
        let epoch = transaction.query_row(raise, [], |row| row.get(0))?;
        transaction.commit()?;
        let second = Sqlite::connect(&claim.database, OpenFlags::SQLITE_OPEN_READ_WRITE, "PRAGMA synchronous = FULL;")?;
        sqlite.checkpoints = Some(Checkpoints::start(second.connection).map_err(failed_on(&claim.database))?);
        // The log starts over only after a checkpoint that no commit overtook. Without a pause, a commit has to make that.
        sqlite.connection.pragma_update(None, "wal_autocheckpoint", 4000)?;
        Ok((sqlite, Epoch(epoch)))
    }

    pub fn upgrade(claim: &Claim) -> Result<Sqlite> {
        let settings = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216;";
        Sqlite::migrated(&claim.database, settings)
    }

    /// A copy that fails is thrown away, so it needs no log.
    pub fn for_a_copy(empty: &Path) -> Result<Sqlite> {
        Sqlite::migrated(empty, "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = FULL; PRAGMA cache_size = -200000;")
    }

    fn migrated(database: &Path, settings: &str) -> Result<Sqlite> {
        let mut sqlite = Sqlite::connect(database, OpenFlags::SQLITE_OPEN_READ_WRITE, settings)?;
        let transaction = sqlite.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        format::migrate(&transaction)?;
        transaction.commit()?;
        Ok(sqlite)
    }

    pub fn format_and_epoch(&mut self) -> Result<(usize, Epoch)> {
        let select = "SELECT user_version, epoch FROM pragma_user_version, cluster";
        Ok(self.connection.query_row(select, [], |row| Ok((row.get(0)?, Epoch(row.get(1)?))))?)
    }

    /// Leaves everything in the one file.
    pub fn fold_log(&mut self) -> Result<()> {
        Ok(self.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
    }

    pub fn read_only(database: &Path) -> Result<Sqlite> {
        Sqlite::connect(database, OpenFlags::SQLITE_OPEN_READ_ONLY, "")
    }

    fn connect(database: &Path, access: OpenFlags, settings: &str) -> Result<Sqlite> {
        let connection = Connection::open_with_flags(database, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)
            .and_then(|connection| connection.execute_batch(settings).map(|()| connection))
            .map_err(|cause| Error::Unreadable { path: database.into(), cause })?;
        connection.set_prepared_statement_cache_capacity(64);
        Ok(Sqlite { checkpoints: None, connection, row_statements: HashMap::new() })
    }

    fn row_statement(&mut self, table: &Table, kind: RowStatement) -> Result<rusqlite::CachedStatement<'_>> {
        let text = self.row_statements.entry((table.name, kind)).or_insert_with(|| {
            let (name, columns) = (table.name, table.columns.join(", "));
            let equation = |column: usize| format!("{} = ?{}", table.columns[column], column + 1);
            let key = (0..table.key).map(equation).join(" AND ");
            match kind {
                RowStatement::Select => format!("SELECT {columns} FROM {name} WHERE {key}"),
                RowStatement::Insert => {
                    format!("INSERT INTO {name} ({columns}) VALUES ({})", table.columns.iter().map(|_| "?").join(", "))
                }
                RowStatement::Update(changed) => {
                    let changed = (0..table.columns.len()).filter(|column| changed >> column & 1 == 1);
                    format!("UPDATE {name} SET {} WHERE {key}", changed.map(equation).join(", "))
                }
            }
        });
        Ok(self.connection.prepare_cached(text)?)
    }

    /// SQLite rewrites every index on a column that a statement names, even if its value stays. So only those that
    /// change are named, and a job's start writes one page.
    fn write_needed(&mut self, table: &Table, new: &[Value]) -> Result<Option<RowStatement>> {
        let mut select = self.row_statement(table, RowStatement::Select)?;
        let mut rows = select.query(params_from_iter(&new[..table.key]))?;
        let Some(old) = rows.next()? else { return Ok(Some(RowStatement::Insert)) };
        let mut changed = 0;
        for (column, new) in new.iter().enumerate() {
            changed |= u32::from(value_of(old.get_ref(column)?)? != *new) << column;
        }
        Ok((changed != 0).then_some(RowStatement::Update(changed)))
    }
}

impl Sql for Sqlite {
    fn query(&mut self, statement: &str, values: &[Value], each: &mut dyn FnMut(Row) -> Result<()>) -> Result<()> {
        let mut statement = self.connection.prepare_cached(statement)?;
        let width = statement.column_count();
        let mut rows = statement.query(params_from_iter(values))?;
        while let Some(row) = rows.next()? {
            let mut values = [Value::Null; WIDEST_ROW];
            for (column, value) in values[..width].iter_mut().enumerate() {
                *value = value_of(row.get_ref(column)?)?;
            }
            each(Row(&values[..width]))?;
        }
        Ok(())
    }

    fn execute(&mut self, statement: &str, values: &[Value]) -> Result<usize> {
        Ok(self.connection.prepare_cached(statement)?.execute(params_from_iter(values))?)
    }

    fn put(&mut self, table: &Table, rows: &[Value]) -> Result<()> {
        for row in rows.chunks(table.columns.len()) {
            if let Some(kind) = self.write_needed(table, row)? {
                let mut write = self.row_statement(table, kind)?;
                let used = write.parameter_count();
                write.execute(params_from_iter(&row[..used]))?;
            }
        }
        Ok(())
    }

    fn begin_writing(&mut self, epoch: Epoch) -> Result<()> {
        self.execute("BEGIN IMMEDIATE", &[])?;
        let current = self.connection.prepare_cached("SELECT epoch FROM cluster")?.query_row([], |row| row.get(0))?;
        if Epoch(current) == epoch { Ok(()) } else { Err(Error::Superseded(epoch)) }
    }

    fn commit(&mut self) -> Result<()> {
        self.execute("COMMIT", &[])?;
        self.checkpoints.iter_mut().for_each(Checkpoints::count_commit);
        Ok(())
    }

    fn begin_reading(&mut self) -> Result<()> {
        self.execute("BEGIN", &[]).map(drop)
    }

    fn abandon(&mut self) -> bool {
        self.connection.is_autocommit() || self.execute("ROLLBACK", &[]).is_ok()
    }
}

fn value_of(stored: ValueRef<'_>) -> Result<Value<'_>> {
    Ok(match stored {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => Value::Int(number),
        ValueRef::Text(text) => Value::Text(str::from_utf8(text).map_err(|_| Error::Damaged("a name is not UTF-8"))?),
        ValueRef::Blob(bytes) => Value::Bytes(bytes),
        ValueRef::Real(_) => return Err(Error::Damaged("a number is not whole")),
    })
}

impl ToSql for Value<'_> {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        match *self {
            Value::Null => parameter.assign_null(),
            Value::Int(number) => parameter.assign_int(number),
            Value::Text(text) => parameter.assign_transient_text(text),
            Value::Bytes(bytes) => parameter.assign_transient_blob(bytes),
            Value::List(numbers) => parameter.assign_transient_text(format!("[{}]", numbers.iter().format(","))),
        }
    }
}
