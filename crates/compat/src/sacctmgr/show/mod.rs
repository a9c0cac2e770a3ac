//! `show`: reads its words, and lays rows out.

pub mod fields;
pub mod listings;
pub mod row;

use std::io::Write;

use super::selection::{Entity, Selection};
use super::{Outcome, Session, site::Site, words};
use crate::failure::Failure;
use crate::sacct::table::{Layout, Width};
use crate::scontrol::word::{Keyword, abbreviates, look_up};
use fields::Field;
use row::{Row, Switch, View};

const SWITCHES: &[Keyword<Switch>] = &[
    ("OnlyDefaults", 5, Switch::OnlyDefaults),
    ("Tree", 4, Switch::Tree),
    ("WithAssociations", 5, Switch::Associations),
    ("WithCoordinators", 5, Switch::Coordinators),
    ("WithDeleted", 5, Switch::Deleted),
    ("WithFed", 5, Switch::Federation),
    ("WithRawQOSLevel", 5, Switch::RawQos),
    ("WithSubAccounts", 5, Switch::SubAccounts),
    ("WithWCKeys", 5, Switch::Wckeys),
    ("WOLimits", 3, Switch::NoLimits),
    ("WOPInfo", 4, Switch::NoParents),
    ("WOPLimits", 4, Switch::NoParentLimits),
];

pub struct Listing {
    entity: Entity,
    /// Where none is given.
    format: fn(&View) -> String,
    rows: for<'a> fn(&'a View<'a>, &Selection, &Session) -> Result<Vec<Row<'a>>, Failure>,
}

impl Listing {
    pub(super) fn show(&self, session: &mut Session, args: &[&str]) -> Outcome {
        let site = Site::read(&session.client)?;
        let mut view = View { site: &site, switches: Default::default() };
        view.switches.extend(session.with_associations.then_some(Switch::Associations));
        let (mut formats, mut conditions) = (Vec::new(), Vec::new());
        for &word in args {
            match (look_up(SWITCHES, word), words::assignment(word)) {
                (Some((_, switch)), _) => _ = view.switches.insert(switch),
                (None, given) if abbreviates(given.key, "Format", 1) => formats.push(given.value),
                _ => conditions.push(word),
            }
        }
        if view.has(Switch::Deleted) {
            session.console.warning("WithDeleted is not supported: what was deleted is not listed");
        }
        let mut selection = Selection::read(self.entity, &conditions, &site)?;
        selection.with_sub_accounts = view.has(Switch::SubAccounts);
        let format = if formats.is_empty() { (self.format)(&view) } else { formats.join(",") };
        let columns = columns(&format, &view)?;
        if self.ignores_conditions(&view, &selection) {
            let question = "You requested options that are only valid when querying with the withassoc option.\n\
                            Are you sure you want to continue?";
            if !session.confirm(question)? {
                return Ok(writeln!(session.console, "Aborted")?);
            }
        }
        let rows = (self.rows)(&view, &selection, session)?;
        session.console.write_all(&table(&session.layout, session.heading, &columns, &rows))?;
        if formats.is_empty() && rows.iter().any(|row| row.association.is_some_and(|each| each.expires.is_some())) {
            session.console.note("some of these memberships expire; format=Account,User,Expires shows when");
        }
        Ok(())
    }

    fn ignores_conditions(&self, view: &View, selection: &Selection) -> bool {
        matches!(self.entity, Entity::Account | Entity::User)
            && !view.has(Switch::Associations)
            && selection.narrows(self.entity)
            && !selection.names_clusters()
    }
}

pub fn columns(format: &str, view: &View) -> Result<Vec<Field>, Failure> {
    let column = |entry: &str| {
        let (name, width) = entry.split_once('%').unwrap_or((entry, ""));
        let field = Field::named(name).ok_or_else(|| Failure::plain(format_args!("Unknown field '{name}'")))?;
        let usual = if field.heading == "Account" && view.has(Switch::Tree) { -20 } else { field.width };
        Ok(Field { width: width.parse::<Width>().ok().filter(|&width| width != 0).unwrap_or(usual), ..field })
    };
    words::entries(format).map(column).collect()
}

pub fn table(layout: &Layout, with_heading: bool, columns: &[Field], rows: &[Row]) -> Vec<u8> {
    let heading = with_heading.then(|| layout.heading(columns.iter().map(|field| (field.heading, field.width))));
    let lines = rows.iter().map(|row| layout.line(columns.iter().map(|field| (field.value(row), field.width))));
    heading.into_iter().chain(lines).flatten().collect()
}
