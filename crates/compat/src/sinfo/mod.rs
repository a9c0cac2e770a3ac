//! `sinfo`: lists partitions with their nodes, or reservations.

mod fields;
mod group;
mod options;
mod reservations;
mod state;
#[cfg(test)]
mod tests;

use sluice_model::ClusterView;
use sluice_rpc::{Client, ClientError};
use std::ffi::OsString;
use std::io::Write;

use crate::cluster;
use crate::console::Console;
use crate::failure::Failure;
use crate::listing::{Field, Layout, SortKey, sort_letters, sorted};
use fields::Nodes;
use group::Context;
use options::Settings;

pub fn outline() -> crate::options::Outline {
    options::TABLE.outline()
}

pub fn run(console: &mut Console, args: Vec<OsString>) -> Result<(), Failure> {
    let settings = Settings::read(console, args)?;
    let client = Client::new();
    let load = || client.cluster().map_err(load_failure);
    let first = load()?;
    settings.reporting.check_cluster(console, &first.name)?;
    let name = first.name.clone();
    let mut first = Some(first);
    settings.reporting.repeat(console, &name, |console| {
        let cluster = first.take().map_or_else(load, Ok)?;
        if settings.reservations {
            return Ok(reservations::write(console, &cluster.reservations, !settings.reporting.no_header)?);
        }
        cluster::unless_private(cluster.partitions_private).map_err(load_failure)?;
        cluster::unless_private(cluster.nodes_private)
            .map_err(|error| Failure::plain(format_args!("slurm_load_node: {error}")).because(&error))?;
        let layout = settings.format().layout(|complaint| console.say(&complaint))?;
        write_nodes(console, &cluster, &settings, layout)
    })
}

fn load_failure(error: ClientError) -> Failure {
    Failure::plain(format_args!("slurm_load_partitions: {error}")).because(&error)
}

fn write_nodes(
    out: &mut impl Write,
    cluster: &ClusterView,
    settings: &Settings,
    mut layout: Layout<Nodes>,
) -> Result<(), Failure> {
    let context = Context::new(cluster, settings);
    let groups = group::groups(cluster, settings, &layout, &context);
    let rows = sorted(&groups, &sort_keys(settings.sort()));
    if settings.chosen_format().is_none() {
        layout.widen(&['P', 'N'], &rows)?;
    }
    if !settings.reporting.no_header {
        layout.write_header(out)?;
    }
    Ok(layout.write_rows(out, &rows)?)
}

/// As in Slurm, a letter that cannot be sorted by is passed over.
fn sort_keys(list: &str) -> Vec<SortKey<Nodes>> {
    let key = |(letter, descending)| match letter {
        '#' => Some(SortKey::<Nodes> { value: |group| group.position.into(), descending: false }),
        _ => Some(SortKey::<Nodes> { value: Field::<Nodes>::with_letter(letter)?.sort_key?, descending }),
    };
    sort_letters(&list.replace("#P", "#").replace("#R", "#")).filter_map(key).collect()
}
