//! The fields of `sshare`.

use itertools::Itertools;
use sluice_model::{KeyValue, ResourceMinutes, ShareView, Shares};

use crate::failure::Failure;
use crate::listing;
use crate::sacct::format::{abbreviates, parse_width};
use crate::sacct::table::{Cell, Width};

/// The settings that bear on the listing.
pub struct Site {
    pub cluster: String,
    fair_tree: bool,
    /// The names of the tracked resources.
    tracked: Vec<String>,
}

impl Site {
    pub fn new(settings: &[KeyValue]) -> Self {
        let setting = |key| settings.iter().find(|setting| setting.key == key).map_or("", |setting| &setting.value);
        Site {
            cluster: setting("ClusterName").into(),
            fair_tree: !setting("PriorityFlags").contains("NO_FAIR_TREE"),
            tracked: listing::entries(setting("AccountingStorageTRES")).map(String::from).collect(),
        }
    }

    pub fn format(&self, long: bool, with_partition: bool) -> String {
        let names = [
            ("Account,User", true),
            ("Partition", with_partition),
            ("RawShares,NormShares,RawUsage", true),
            ("NormUsage", long),
            ("EffectvUsage,FairShare", true),
            ("LevelFS", long && self.fair_tree),
            ("GrpTRESMins,TRESRunMins", long),
        ];
        names.iter().filter(|(_, shown)| *shown).map(|(names, _)| names).join(",")
    }
}

pub struct Row<'a> {
    pub site: &'a Site,
    pub view: &'a ShareView,
    /// Among the lines that are shown.
    pub depth: usize,
}

impl Row<'_> {
    fn is_root(&self) -> bool {
        self.view.above.is_none()
    }

    fn raw_shares(&self) -> Cell {
        match self.view.shares {
            _ if self.is_root() => Cell::EMPTY,
            Shares::Own(shares) => shares.into(),
            Shares::Parent => "parent".into(),
        }
    }

    fn level(&self) -> Cell {
        let has_one = self.view.shares != Shares::Parent && !(self.is_root() && self.site.fair_tree);
        has_one.then(|| figure(self.view.fair_share.level)).into()
    }

    /// `absent` is what a tracked resource shows that is not in the list.
    fn minutes(&self, amounts: &[ResourceMinutes], absent: Option<u64>) -> Cell {
        let entry = |name: &String| {
            let found = amounts.iter().find(|amount| amount.resource.to_string() == *name);
            Some(format!("{name}={}", found.map(|amount| amount.minutes).or(absent)?))
        };
        self.site.tracked.iter().filter_map(entry).join(",").into()
    }
}

fn figure(number: f64) -> Cell {
    Cell::Figure(format!("{number:.6}"))
}

#[derive(Clone, Copy)]
pub struct Field {
    pub name: &'static str,
    pub width: Width,
    pub value: fn(&Row) -> Cell,
}

const fn field(name: &'static str, width: Width, value: fn(&Row) -> Cell) -> Field {
    Field { name, width, value }
}

/// A name that is cut short stands for the first that it fits.
pub const FIELDS: &[Field] = &[
    field("Account", -20, |row| (" ".repeat(row.depth) + &row.view.key.account).into()),
    field("Cluster", 10, |row| row.site.cluster.as_str().into()),
    field("EffectvUsage", 13, |row| figure(row.view.fair_share.effective_usage)),
    field("FairShare", 10, |row| row.view.fair_share.factor.map(figure).into()),
    field("GrpTRESMins", 30, |row| row.minutes(&row.view.allowed, None)),
    field("GrpTRESRaw", 30, |row| row.minutes(&row.view.used, Some(0))),
    field("ID", 6, |row| row.view.id.into()),
    field("LevelFS", 10, |row| row.level()),
    field("NormShares", 11, |row| figure(row.view.fair_share.shares)),
    field("NormUsage", 11, |row| (!row.is_root()).then(|| figure(row.view.fair_share.usage)).into()),
    field("Partition", 12, |row| row.view.key.partition.as_deref().into()),
    field("RawShares", 10, |row| row.raw_shares()),
    field("RawUsage", 11, |row| (row.view.raw_usage as u64).into()),
    field("TRESRunMins", 30, |row| row.minutes(&row.view.committed, Some(0))),
    field("User", 10, |row| row.view.key.user.as_deref().into()),
];

pub fn parse(format: &str) -> Result<Vec<Field>, Failure> {
    let column = |entry: &str| {
        let (name, width) = entry.split_once('%').map_or((entry, None), |(name, width)| (name, Some(width)));
        let field = FIELDS.iter().find(|field| abbreviates(name.trim(), field.name)).ok_or_else(|| {
            Failure::error(format_args!("Invalid field requested: \"{name}\"")).note("--helpformat lists the fields")
        })?;
        let width = width.map(parse_width).transpose()?.filter(|&width| width != 0);
        Ok(Field { width: width.unwrap_or(field.width), ..*field })
    };
    listing::entries(format).map(column).collect()
}
