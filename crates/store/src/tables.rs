//! The tables that are written row by row. The migrations say what their columns mean.

pub struct Table {
    pub name: &'static str,
    pub columns: &'static [&'static str],
    /// How many of the first columns make the key.
    pub key: usize,
}

pub const RUN: Table = Table {
    name: "run",
    columns: &[
        "key",
        "array_id",
        "task",
        "uid",
        "submitted",
        "ended",
        "script",
        "environment",
        "owner",
        "request",
        "needs",
        "record",
    ],
    key: 1,
};
pub const PART: Table = Table { name: "part", columns: &["id", "hash", "record"], key: 1 };
pub const BLOB: Table = Table { name: "blob", columns: &["id", "hash", "record"], key: 1 };
pub const STEP: Table = Table { name: "step", columns: &["run", "number", "running", "record"], key: 2 };
pub const BOOK: Table = Table { name: "book", columns: &["kind", "key", "record", "deleted"], key: 2 };
pub const NODE: Table = Table { name: "node", columns: &["name", "record"], key: 1 };
pub const RESERVATION: Table = Table { name: "reservation", columns: &["name", "record"], key: 1 };
pub const CONSUMPTION: Table = Table { name: "consumption", columns: &["consumer", "record"], key: 1 };
