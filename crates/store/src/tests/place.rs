//! Somewhere for a test to keep a store.

use std::io::Write;
use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use tempfile::TempDir;

use crate::{Candidate, Server, Standing, Store};

const VARIABLE: &str = "SLUICE_TEST_POSTGRES";

/// An empty one of its own, on the tests' server.
pub struct Schema {
    url: String,
}

impl Schema {
    pub fn new() -> Option<Schema> {
        static SAID: Once = Once::new();
        static MADE: AtomicU32 = AtomicU32::new(0);
        let Ok(url) = std::env::var(VARIABLE) else {
            let news = b"not run on PostgreSQL: the store's tests need `.ci/postgres cargo test`\n";
            SAID.call_once(|| std::io::stderr().write_all(news).unwrap());
            return None;
        };
        let name = format!("test_{}_{}", std::process::id(), MADE.fetch_add(1, Ordering::Relaxed));
        let schema = Schema { url: format!("{url}&options=-c%20search_path%3D{name}") };
        schema.execute(&format!("CREATE SCHEMA {name}"));
        Some(schema)
    }

    pub fn execute(&self, statements: &str) {
        postgres::Client::connect(&self.url, postgres::NoTls).unwrap().batch_execute(statements).unwrap();
    }

    pub fn server(&self) -> Server {
        Server::new(&self.url, None).unwrap()
    }

    pub fn candidate(&self, host: &str) -> Candidate {
        Candidate::new(self.server(), "test", host)
    }

    /// Waits until a store that was dropped has let go.
    pub fn lead(&self, host: &str) -> Store {
        let mut candidate = self.candidate(host);
        for _ in 0..1000 {
            if let Standing::Leading(store) = candidate.stand().unwrap() {
                return store;
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        panic!("{host} never came to lead");
    }
}

pub enum Place {
    Folder(TempDir),
    Schema(Schema),
}

impl Place {
    pub fn open(&self) -> Store {
        match self {
            Place::Folder(dir) => Store::open(dir.path()).unwrap(),
            Place::Schema(schema) => schema.lead("one"),
        }
    }

    /// Behind the store's back.
    pub fn execute(&self, sqlite: &str, postgres: &str) {
        match self {
            Place::Folder(dir) => {
                rusqlite::Connection::open(crate::database_in(dir.path())).unwrap().execute_batch(sqlite).unwrap();
            }
            Place::Schema(schema) => schema.execute(postgres),
        }
    }
}

/// A new store of each kind. A test that fails shows which it had come to.
pub fn stores() -> impl Iterator<Item = (Place, Store)> {
    let places =
        [("SQLite", Some(Place::Folder(TempDir::new().unwrap()))), ("PostgreSQL", Schema::new().map(Place::Schema))];
    places.into_iter().filter_map(|(kind, place)| {
        let (store, place) = (place.as_ref()?.open(), place?);
        println!("on {kind}");
        Some((place, store))
    })
}
