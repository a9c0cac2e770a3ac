//! `sacctmgr`: shows and changes accounts, users, associations and QOS.
//!
//! A change is worked out on a copy of the controller's book, and the differences are sent. The controller judges
//! whether the caller may make them, and whether the book stays sound.

mod add;
mod command;
mod commit;
mod coordinator;
mod delete;
mod draft;
mod file;
mod limits;
mod modify;
mod options;
mod qos;
mod selection;
mod show;
mod site;
mod terms;
mod tree;
mod usage;
mod words;

use sluice_rpc::Client;
use std::ffi::OsString;

use crate::prompt::{self, Dialogue, text};
use crate::sacct::table::Layout;
use crate::{console::Console, failure::Failure};
pub use file::load::book_from_files;
use options::{Key, TABLE};

type Outcome = Result<(), Failure>;

/// What lasts from one command to the next.
pub(crate) struct Session<'a> {
    console: &'a mut Console,
    client: Client,
    immediate: bool,
    read_only: bool,
    with_associations: bool,
    heading: bool,
    layout: Layout,
    leaving: bool,
}

pub fn outline() -> crate::options::Outline {
    options::TABLE.outline()
}

pub fn run(console: &mut Console, args: Vec<OsString>) -> Outcome {
    let parsed = TABLE.read(console, args)?;
    let mut session = Session {
        console,
        client: Client::new(),
        immediate: false,
        read_only: false,
        with_associations: false,
        heading: true,
        layout: Layout::Columns,
        leaving: false,
    };
    parsed.options.iter().for_each(|option| session.set(option.key));
    let words: Vec<&str> = parsed.operands.iter().map(|word| text(word)).collect::<Result<_, _>>()?;
    if words.is_empty() { prompt::converse(&mut session) } else { session.execute(&words) }
}

impl Session<'_> {
    fn set(&mut self, key: Key) {
        let delimited = |at_line_end| Layout::Delimited { delimiter: "|".into(), at_line_end };
        match key {
            Key::Associations => self.with_associations = true,
            Key::Immediate => self.immediate = true,
            Key::NoHeader => self.heading = false,
            Key::Parsable => self.layout = delimited(true),
            Key::Parsable2 => self.layout = delimited(false),
            Key::Quiet => self.console.set_quiet(true),
            Key::ReadOnly => self.read_only = true,
            Key::Verbose => self.console.set_quiet(false),
        }
    }
}

impl Dialogue for Session<'_> {
    const PROMPT: &'static str = "sacctmgr";

    fn console(&mut self) -> &mut Console {
        self.console
    }

    fn execute(&mut self, words: &[&str]) -> Outcome {
        command::execute(self, words)
    }

    fn is_over(&self) -> bool {
        self.leaving
    }
}

fn unsupported(name: impl std::fmt::Display, why: &str) -> Failure {
    Failure::error(format_args!("{name} is not supported: {why}"))
}
