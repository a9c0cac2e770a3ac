//! Values as Slurm 22.05 to 24.11 print them.

use sluice_model::text::{gres, hostlist, memory};
use sluice_model::{Gres, License, Mib, Resource, Timestamp, Tres};

use crate::record::Record;

impl Record<'_> {
    /// Every call asks for seconds since 1970, so no time zone comes into it.
    pub fn time(&self, key: &str) -> Option<Timestamp> {
        self.count(key).map(|seconds| Timestamp(seconds.into()))
    }

    pub fn hosts(&self, key: &str) -> Vec<String> {
        self.get(key)
            .filter(|list| !list.contains(' '))
            .and_then(|list| hostlist::expand(list).ok())
            .unwrap_or_default()
    }

    /// `cpu=2,mem=200M,node=1,gres/gpu=1`.
    pub fn tres(&self, key: &str) -> Tres {
        let mut tres = Tres::default();
        for (resource, count) in self.list(key).filter_map(resource_amount) {
            let narrow = u32::try_from(count).unwrap_or(u32::MAX);
            match resource {
                Resource::Cpu => tres.cpus = narrow,
                Resource::Memory => tres.memory = Mib(count),
                Resource::Node => tres.nodes = narrow,
                Resource::Billing => tres.billing = count,
                Resource::Gres { name, kind } => tres.gres.push(Gres { name, kind, count }),
                Resource::License(name) => tres.licenses.push(License { name, count }),
                _ => {}
            }
        }
        tres.gres.sort();
        tres.licenses.sort();
        tres
    }

    /// `gres/gpu:a100:2`, `gres:gpu`, `gres/gpu=2`; and `cpu=2`, which is passed over.
    pub fn gres(&self, key: &str) -> Vec<Gres> {
        let named = self.list(key).filter(|item| !item.starts_with("cpu=") && !item.starts_with("cpu:"));
        named.filter_map(|item| item.parse().ok()).filter(|gres: &Gres| gres.count > 0).collect()
    }
}

/// `mem=62.50G`.
fn resource_amount(item: &str) -> Option<(Resource, u64)> {
    let (name, amount) = item.split_once('=')?;
    let resource = name.parse().ok()?;
    amount_of(&resource, amount).map(|amount| (resource, amount))
}

pub(crate) fn amount_of(resource: &Resource, text: &str) -> Option<u64> {
    match resource {
        Resource::Memory => memory::parse(text).ok().map(|amount| amount.0),
        Resource::Time => text.parse::<sluice_model::TimeLimit>().ok()?.seconds().map(|length| length.0),
        _ => gres::parse_count(text),
    }
}

/// `gpu:a100:4(S:0,1),gpu:(null):2(IDX:0-1)` becomes `gpu:a100:4,gpu:2`.
pub fn without_brackets(text: &str) -> String {
    let text = text.replace(":(null)", "");
    let mut parts = text.split('(');
    let first = parts.next().into_iter();
    first.chain(parts.map(|part| part.split_once(')').map_or("", |(_, after)| after))).collect()
}

/// `alice(2001)` as its two parts.
pub(crate) fn bracketed(text: &str) -> (&str, Option<&str>) {
    text.split_once('(').map_or((text, None), |(before, inside)| (before, inside.strip_suffix(')')))
}

/// `0-3,8`.
pub(crate) fn numbers(list: &str) -> Vec<u32> {
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        Some(first.parse::<u16>().ok()?..=last.parse().ok()?)
    };
    list.split(',').filter_map(range).flatten().map(u32::from).collect()
}
