//! Totals of tracked resources: `cpu=4,mem=1G,node=1`. What is zero is left out.

use itertools::Itertools;

use super::memory::{self, Units};
use crate::Tres;

/// In scontrol's and squeue's order: `cpu=1,mem=2G,node=1,billing=1,gres/gpu=1`.
pub fn write(tres: &Tres) -> String {
    items(tres, Units::Exact).join(",")
}

/// In sacct's order: `billing=1,cpu=1,gres/gpu=1,mem=2G,node=1`.
pub fn write_sorted(tres: &Tres, units: Units) -> String {
    items(tres, units).sorted().join(",")
}

fn items(tres: &Tres, units: Units) -> impl Iterator<Item = String> {
    let counted = |name: &str, count: u64| (count > 0).then(|| format!("{name}={count}"));
    let fixed = [
        counted("cpu", tres.cpus.into()),
        (tres.memory.0 > 0).then(|| format!("mem={}", memory::write_in(tres.memory, units))),
        counted("node", tres.nodes.into()),
        counted("billing", tres.billing),
    ];
    let gres = tres.gres.iter().map(move |gres| counted(&format!("gres/{}", gres.label()), gres.count));
    let licenses = tres.licenses.iter().map(move |each| counted(&format!("license/{}", each.name), each.count));
    fixed.into_iter().chain(gres).chain(licenses).flatten()
}
