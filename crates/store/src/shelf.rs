//! A table whose records are stored once each, found by their hash, and named in runs by a number.

use std::collections::{HashMap, HashSet};

use crate::Result;
use crate::sql::{Sql, Value};
use crate::tables::Table;

/// How many numbers are remembered before starting afresh.
const REMEMBERED: usize = 1 << 14;

pub struct Shelf {
    pub table: &'static Table,
    find: String,
    known: HashMap<[u8; 32], i64>,
    last_id: i64,
    /// While a sweep looks for records that no run names: those that have been handed out since it began.
    spared: Option<HashSet<i64>>,
}

impl Shelf {
    pub fn open(sql: &mut dyn Sql, table: &'static Table) -> Result<Shelf> {
        let last_id = sql.number(&format!("SELECT max(id) FROM {}", table.name), &[])?.unwrap_or(0);
        let find = format!("SELECT id FROM {} WHERE hash = ?1", table.name);
        Ok(Shelf { table, find, known: HashMap::new(), last_id, spared: None })
    }

    pub fn find(&mut self, sql: &mut dyn Sql, hash: &[u8; 32]) -> Result<Option<i64>> {
        if let Some(&id) = self.known.get(hash) {
            return Ok(Some(id));
        }
        Ok(sql.number(&self.find, &[Value::Bytes(hash)])?.inspect(|&id| self.hand_out(hash, id)))
    }

    pub fn keep(&mut self, sql: &mut dyn Sql, hash: &[u8; 32], record: &[u8]) -> Result<i64> {
        if let Some(id) = self.find(sql, hash)? {
            return Ok(id);
        }
        self.last_id += 1;
        sql.put(self.table, &[Value::Int(self.last_id), Value::Bytes(hash), Value::Bytes(record)])?;
        self.hand_out(hash, self.last_id);
        Ok(self.last_id)
    }

    fn hand_out(&mut self, hash: &[u8; 32], id: i64) {
        if self.known.len() >= REMEMBERED {
            self.forget();
        }
        self.known.insert(*hash, id);
        if let Some(spared) = &mut self.spared {
            spared.insert(id);
        }
    }

    /// After a failed commit, whose records may not be there.
    pub fn forget(&mut self) {
        self.known.clear();
    }

    pub fn begin_sweep(&mut self) {
        self.forget();
        self.spared = Some(HashSet::new());
    }

    pub fn end_sweep(&mut self) {
        self.spared = None;
    }

    /// `unused` were named by no run when the sweep looked.
    pub fn remove(&self, sql: &mut dyn Sql, unused: &[i64]) -> Result<usize> {
        let may_go = |id: &i64| self.spared.as_ref().is_some_and(|spared| !spared.contains(id));
        let ids: Vec<i64> = unused.iter().copied().filter(may_go).collect();
        let delete = format!("DELETE FROM {} WHERE id IN (SELECT value FROM json_each(?1))", self.table.name);
        sql.execute(&delete, &[Value::List(&ids)])
    }
}
