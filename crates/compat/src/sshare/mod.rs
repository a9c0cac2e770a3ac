//! `sshare`: the shares of accounts and users, and what they have used.

mod fields;

use itertools::Itertools;
use sluice_model::{Answer, Query, ShareView};
use sluice_rpc::{Client, ClientError};
use std::collections::HashMap;
use std::ffi::OsString;
use std::io::Write;
use std::ops::ControlFlow;

use crate::console::Console;
use crate::failure::Failure;
use crate::options::{Opt, Order, Table};
use crate::sacct::table::Layout;
use crate::{cluster, listing, users};
use fields::{FIELDS, Row, Site};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Key {
    Accounts,
    AllUsers,
    Clusters,
    Format,
    HelpFormat,
    Long,
    NoHeader,
    OnlyUsers,
    Parsable,
    Parsable2,
    Partition,
    Users,
    Verbose,
}

const OPTIONS: &[Opt<Key>] = &[
    Opt::new(Key::Accounts, "-A, --accounts=LIST", "only these accounts"),
    Opt::new(Key::Users, "-u, --users=LIST", "these users rather than you"),
    Opt::new(Key::AllUsers, "-a, --all", "every user"),
    Opt::new(Key::OnlyUsers, "-U, --Users", "no lines for the accounts themselves"),
    Opt::new(Key::Long, "-l, --long", "more figures"),
    Opt::new(Key::Partition, "-m, --partition", "add the partition of each association"),
    Opt::new(Key::Format, "-o, --format=LIST", "these fields, each as NAME, NAME%WIDTH or NAME%-WIDTH"),
    Opt::new(Key::HelpFormat, "-e, --helpformat", "list the fields"),
    Opt::new(Key::NoHeader, "-n, -h, --noheader", "no heading"),
    Opt::new(Key::Parsable, "-p, --parsable", "whole values, each followed by |"),
    Opt::new(Key::Parsable2, "-P, --parsable2", "whole values, separated by |"),
    Opt::new(Key::Clusters, "-M, --clusters, --cluster=NAMES", "check the cluster's name, and show it"),
    Opt::new(Key::Verbose, "-v, --verbose", "say which users and accounts are asked for"),
    Opt::JSON,
    Opt::YAML,
    Opt::HELP,
    Opt::USAGE,
    Opt::VERSION,
];

const TABLE: Table<Key> = Table {
    command: "sshare",
    about: "Shows the shares of accounts and users, what they have used, and the fair-share factor that follows.",
    operands: "",
    order: Order::Mixed,
    misuse_status: 1,
    points_to_help: true,
    sections: &[("Options", OPTIONS)],
    epilogue: "",
};

/// An empty list leaves nobody out.
struct Selection {
    users: Vec<String>,
    accounts: Vec<String>,
    only_users: bool,
}

pub fn outline() -> crate::options::Outline {
    TABLE.outline()
}

pub fn run(console: &mut Console, args: Vec<OsString>) -> Result<(), Failure> {
    let options = TABLE.read(console, args)?.options;
    let has = |key| options.iter().any(|given| given.key == key);
    let joined = |key| options.iter().filter(|given| given.key == key).map(|given| given.text()).join(",");
    if has(Key::HelpFormat) {
        for line in FIELDS.chunks(4) {
            writeln!(console, "{}", line.iter().map(|field| format!("{:17}", field.name)).format(" "))?;
        }
        return Ok(());
    }
    let selection = Selection {
        users: if has(Key::AllUsers) { Vec::new() } else { user_names(&joined(Key::Users)) },
        accounts: listing::entries(&joined(Key::Accounts)).map(str::to_lowercase).collect(),
        only_users: has(Key::OnlyUsers),
    };
    let client = Client::new();
    let site = Site::new(&client.settings().map_err(unanswered)?.0);
    if has(Key::Clusters) {
        cluster::require(console, &joined(Key::Clusters), &site.cluster)?;
        writeln!(console, "CLUSTER: {}", site.cluster)?;
    }
    if has(Key::Verbose) {
        selection.announce(console);
    }
    let format = if has(Key::Format) { joined(Key::Format) } else { site.format(has(Key::Long), has(Key::Partition)) };
    let columns = fields::parse(&format)?;
    let layout = match options.iter().rfind(|given| matches!(given.key, Key::Parsable | Key::Parsable2)) {
        Some(last) => Layout::Delimited { delimiter: "|".into(), at_line_end: last.key == Key::Parsable },
        None => Layout::Columns,
    };
    let views = load(&client, &selection).map_err(unanswered)?;
    if !has(Key::NoHeader) {
        console.write_all(&layout.heading(columns.iter().map(|field| (field.name, field.width))))?;
    }
    let mut depths: HashMap<&str, usize> = HashMap::new();
    for view in &views {
        let depth = view.above.as_deref().and_then(|above| depths.get(above)).map_or(0, |depth| depth + 1);
        depths.extend(view.key.user.is_none().then_some((&*view.key.account, depth)));
        let row = Row { site: &site, view, depth };
        console.write_all(&layout.line(columns.iter().map(|field| ((field.value)(&row), field.width))))?;
    }
    Ok(())
}

/// The caller, if the list is empty.
fn user_names(list: &str) -> Vec<String> {
    let name = |text: &str| users::user_id(text).and_then(users::user_name).unwrap_or_else(|| text.into());
    let named = listing::entries(list).map(name).collect_vec();
    if named.is_empty() { vec![name(&users::me().0.to_string())] } else { named }
}

impl Selection {
    fn announce(&self, console: &mut Console) {
        for (what, names) in [("Users", &self.users), ("Accounts", &self.accounts)] {
            console.plain(format_args!("{what} requested:"));
            names.iter().for_each(|name| console.plain(format_args!("\t: {name}")));
            if names.is_empty() {
                console.plain("\t: all");
            }
        }
    }

    fn admits(&self, view: &ShareView) -> bool {
        let lists =
            |names: &[String], name: &str| names.is_empty() || names.iter().any(|it| it.eq_ignore_ascii_case(name));
        lists(&self.accounts, &view.key.account)
            && view.key.user.as_ref().map_or(!self.only_users, |user| lists(&self.users, user))
    }
}

fn load(client: &Client, selection: &Selection) -> Result<Vec<ShareView>, ClientError> {
    let mut views = Vec::new();
    client.query(Query::Shares, |answer| {
        if let Answer::Shares { associations } = answer {
            views.extend(associations.into_iter().filter(|view| selection.admits(view)));
        }
        ControlFlow::Continue(())
    })?;
    Ok(views)
}

fn unanswered(error: ClientError) -> Failure {
    Failure::plain(format_args!("Couldn't get shares from controller: {error}")).because(&error).status(255)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_table_is_sound() {
        assert_eq!(super::TABLE.faulty_names(), [""; 0]);
    }
}
