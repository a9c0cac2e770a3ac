//! Copies a whole store: into a file as a backup, or from a file into PostgreSQL.

use itertools::Itertools;
use sluice_model::Epoch;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use crate::sql::{Sql, Value};
use crate::sqlite::{self, Sqlite, failed_on};
use crate::tables::{BLOB, BOOK, CONSUMPTION, NODE, PART, RESERVATION, RUN, STEP, Table};
use crate::{Candidate, Error, FORMAT, Result, Server, Standing, load};

const BYTES_AT_ONCE: usize = 1 << 20;

/// Where a cluster's state is.
pub enum Source<'a> {
    Folder(&'a Path),
    Server(&'a Server),
}

/// Writes the state as of one moment into a new SQLite file, while a controller may go on changing it. Returns how
/// many runs of jobs it has.
pub fn back_up(source: Source, file: &Path) -> Result<u64> {
    let ((found, epoch), mut from): (_, Box<dyn Sql>) = match source {
        Source::Folder(dir) => {
            let mut from = Sqlite::read_only(&sqlite::database_in(dir))?;
            (from.format_and_epoch()?, Box::new(from))
        }
        Source::Server(server) => {
            let mut from = server.connect()?;
            (from.format_and_epoch()?, Box::new(from))
        }
    };
    match found {
        FORMAT => {}
        0..FORMAT => return Err(Error::OlderFormat { found, known: FORMAT }),
        _ => return Err(Error::NewerFormat { found, known: FORMAT }),
    }
    if file.symlink_metadata().is_ok() {
        return Err(failed_on(file)(io::Error::other("it exists already")));
    }
    // Under its own name only once it is whole.
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let partial = tempfile::Builder::new().prefix(".sluice-backup").tempfile_in(folder).map_err(failed_on(folder))?;
    let mut to = Sqlite::for_a_copy(partial.path())?;
    to.begin_writing(Epoch(0))?;
    let runs = copy(&mut *from, &mut to)?;
    to.execute("UPDATE cluster SET epoch = ?1", &[Value::Int(epoch.0.cast_signed())])?;
    to.commit()?;
    drop(to);
    partial.persist_noclobber(file).map_err(|failure| failed_on(file)(failure.error))?;
    File::open(folder).and_then(|folder| folder.sync_all()).map_err(failed_on(folder))?;
    Ok(runs)
}

/// Moves the state of a stopped controller from `dir` into a database that has none, all or nothing, and renames the
/// file. Returns how many runs of jobs it has.
pub fn move_to_postgres(dir: &Path, mut candidate: Candidate) -> Result<u64> {
    let database = sqlite::database_in(dir);
    database.metadata().map_err(failed_on(&database))?;
    let claim = sqlite::claim(dir)?;
    let mut from = Sqlite::upgrade(&claim)?;
    let (_, epoch) = from.format_and_epoch()?;
    let Standing::Leading(store) = candidate.stand()? else { return Err(Error::Occupied("a controller is using it")) };
    let moved = store.writer.lock().transact(|to, _| {
        for table in [&RUN, &BOOK, &RESERVATION] {
            let mut is_empty = true;
            to.query(&format!("SELECT {} FROM {} LIMIT 1", table.columns[0], table.name), &[], &mut |_| {
                is_empty = false;
                Ok(())
            })?;
            is_empty.then_some(()).ok_or(Error::Occupied("it has jobs, accounts or reservations already"))?;
        }
        copy(&mut from, to)
    });
    store.lease().inspect(|lease| lease.resign_after(false, epoch));
    let runs = moved?;
    from.fold_log()?;
    drop(from);
    fs::rename(&database, sqlite::moved_in(dir)).map_err(failed_on(&database))?;
    Ok(runs)
}

/// `to` is within a transaction.
fn copy(from: &mut dyn Sql, to: &mut dyn Sql) -> Result<u64> {
    from.begin_reading()?;
    to.execute("UPDATE cluster SET last_job = ?1", &[Value::Int(load::last_job(from)?.0.into())])?;
    for table in [&NODE, &RESERVATION, &CONSUMPTION] {
        copy_table(from, to, table, " ORDER BY rowid")?;
    }
    for table in [&BOOK, &BLOB, &PART, &STEP] {
        copy_table(from, to, table, "")?;
    }
    let runs = copy_table(from, to, &RUN, " ORDER BY key")?;
    from.abandon();
    Ok(runs)
}

/// A `Value` that outlives its row.
enum Kept {
    Plain(Value<'static>),
    Text(String),
    Bytes(Vec<u8>),
}

fn copy_table(from: &mut dyn Sql, to: &mut dyn Sql, table: &Table, order: &str) -> Result<u64> {
    let mut put = |batch: Vec<Kept>| {
        let values = batch.iter().map(|kept| match kept {
            Kept::Plain(value) => *value,
            Kept::Text(text) => Value::Text(text),
            Kept::Bytes(bytes) => Value::Bytes(bytes),
        });
        to.put(table, &values.collect_vec())
    };
    let (mut batch, mut bytes, mut rows) = (Vec::new(), 0, 0);
    from.query(&format!("SELECT {} FROM {}{order}", table.columns.join(", "), table.name), &[], &mut |row| {
        batch.extend(row.0.iter().map(|value| match *value {
            Value::Int(number) => Kept::Plain(Value::Int(number)),
            Value::Text(text) => Kept::Text(text.into()),
            Value::Bytes(record) => {
                bytes += record.len();
                Kept::Bytes(record.into())
            }
            Value::Null | Value::List(_) => Kept::Plain(Value::Null),
        }));
        rows += 1;
        if bytes >= BYTES_AT_ONCE {
            bytes = 0;
            put(std::mem::take(&mut batch))?;
        }
        Ok(())
    })?;
    put(batch).map(|()| rows)
}
