//! Dividing a job's rations among its nodes.

use itertools::Itertools;
use sluice_model::{NodeConfig, NodeGres};
use std::cmp::Reverse;

use super::Placement;
use super::claim::{Claim, GresCounts};
use super::offer::{Offer, largest};
use crate::demand::{Demand, Ration};
use crate::hardware::Load;

impl Ration {
    pub(super) fn covers(&self, gres: &NodeGres) -> bool {
        let is_kind = |kind: &String| gres.kind.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(kind));
        gres.name == self.name && self.kind.as_ref().is_none_or(is_kind)
    }

    pub(super) fn part_of(&self, node: &NodeConfig, load: &Load) -> u64 {
        node.gres.iter().enumerate().filter(|(_, gres)| self.covers(gres)).map(|(pool, _)| load.pool(pool)).sum()
    }
}

impl Demand {
    /// What a node is allotted while no other takes any.
    pub(super) fn whole_rations(&self) -> GresCounts {
        self.rations.iter().map(|ration| ration.per_job.min(ration.per_node)).collect()
    }
}

/// Has `choose` place the job within its rations. If its first answer breaks one, they are divided beforehand:
/// among few nodes, and failing that among as many as the job must have.
pub(super) fn keep(
    demand: &Demand,
    offers: &[&Offer],
    choose: impl Fn(&[&Offer]) -> Option<Placement>,
) -> Option<Placement> {
    let placement = choose(offers)?;
    let layout = offers.first()?.site.layout;
    let is_kept = |ration: &Ration| {
        let parts = placement.iter().map(|(claim, load)| ration.part_of(layout.node(claim.node), load));
        parts.sum::<u64>() <= ration.per_job
    };
    if demand.rations.iter().all(is_kept) {
        return Some(placement);
    }
    let mut order = offers.to_vec();
    order.sort_by_key(|offer| (!offer.is_required(), Reverse(offer.room())));
    let attempt = |order: &[&Offer], seeded| choose(&divide(demand, order, seeded).iter().collect_vec());
    attempt(&order, 0).or_else(|| {
        order.sort_by_cached_key(|offer| (!offer.is_required(), needs(offer, false).iter().sum::<u64>()));
        attempt(&order, demand.counts.min_nodes as usize)
    })
}

/// The first `seeded` nodes get the least that they can do with. Then each in turn gets all that it can use.
fn divide<'a>(demand: &Demand, order: &[&Offer<'a>], seeded: usize) -> Vec<Offer<'a>> {
    let mut left: GresCounts = demand.rations.iter().map(|ration| ration.per_job).collect();
    let mut parts = vec![GresCounts::from_elem(0, left.len()); order.len()];
    let turns = (0..seeded.min(order.len())).map(|place| (place, false));
    for (place, in_full) in turns.chain((0..order.len()).map(|place| (place, true))) {
        let (offer, part) = (order[place], &mut parts[place]);
        let most = itertools::izip!(&*part, &left, &offer.allotted).map(|(part, left, most)| (part + left).min(*most));
        if let Some(offer) = Offer::new(offer.site, offer.used.clone(), most.collect()) {
            for (part, left, needed) in itertools::izip!(part, &mut left, needs(&offer, in_full)) {
                (*left, *part) = (*left + *part - needed, needed);
            }
        }
    }
    let offers = order.iter().zip(parts).filter_map(|(offer, part)| Offer::new(offer.site, offer.used.clone(), part));
    offers.sorted_by_cached_key(Offer::preference).collect()
}

/// The least of each ration with which a node takes all that it offers, or else its least part.
fn needs(offer: &Offer, in_full: bool) -> GresCounts {
    let site = offer.site;
    let claims = match in_full {
        true => vec![
            site.claim(offer.slots, &site.least_portions()),
            site.claim(site.demand.counts.least_slots_per_node(), &offer.portions),
        ],
        false => vec![site.least_claim()],
    };
    let mut needed = offer.allotted.clone();
    for (index, &most) in offer.allotted.iter().enumerate() {
        needed[index] -= largest(0, most, |spare| {
            let mut allotted = needed.clone();
            allotted[index] -= spare;
            claims.iter().all(|claim| site.fits(&Claim { allotted: allotted.clone(), ..claim.clone() }, &offer.used))
        });
    }
    needed
}

#[cfg(test)]
mod tests {
    use sluice_model::config::Config;
    use sluice_model::text::gres;
    use sluice_model::{NodeRange, ResourceRequest, Sharing, Uid};
    use std::sync::Arc;

    use super::*;
    use crate::hardware::Layout;

    /// For each node, how many it gives of each of its kinds.
    fn placed(request: &ResourceRequest, per_job: u64, per_node: u64) -> String {
        let conf = "GresTypes=gpu
            NodeName=h[1-2] CPUs=8 Gres=gpu:h200:4
            NodeName=m CPUs=8 Gres=gpu:h200:2,gpu:a100:2
            NodeName=a CPUs=8 Gres=gpu:a100:4
            PartitionName=all Nodes=ALL";
        let layout = Layout::new(Arc::new(Config::from_text(conf).unwrap()));
        let mut demand = Demand::new(&Arc::new(request.clone()), Uid(1), 0, &layout).unwrap();
        demand.rations = vec![Ration { name: "gpu".into(), kind: Some("h200".into()), per_job, per_node }];
        let placement = crate::placement::select(&demand, &layout, demand.candidates.ones(), |_| Load::default());
        let parts = placement.into_iter().flatten();
        let counts = |node: &NodeConfig, load: &Load| (0..node.gres.len()).map(|pool| load.pool(pool)).collect_vec();
        let parts = parts.map(|(claim, load)| (layout.node(claim.node), load));
        parts.map(|(node, load)| format!("{}{:?}", node.name, counts(node, &load))).sorted().join(" ")
    }

    fn gpus(total: &str) -> ResourceRequest {
        ResourceRequest { gres_per_job: gres::parse(total).unwrap(), ..ResourceRequest::default() }
    }

    #[test]
    fn a_ration_steers_a_total_to_other_kinds() {
        assert_eq!(placed(&gpus("gpu:4"), 0, u64::MAX), "a[4]");
        assert_eq!(placed(&gpus("gpu:6"), 0, u64::MAX), "a[4] m[0, 2]");
        assert_eq!(placed(&gpus("gpu:7"), 0, u64::MAX), "");
        assert_eq!(placed(&gpus("gpu:9"), 3, u64::MAX), "a[4] h1[1] m[2, 2]");
        assert_eq!(placed(&gpus("gpu:10"), 3, u64::MAX), "");
        assert_eq!(placed(&gpus("gpu:h200:3"), u64::MAX, 1), "h1[1] h2[1] m[1, 0]");
    }

    #[test]
    fn a_ration_goes_to_the_nodes_that_need_least_of_it() {
        let nodes = Some(NodeRange { min: 3, max: 3 });
        let each = ResourceRequest { nodes, gres_per_node: gres::parse("gpu:3").unwrap(), ..Default::default() };
        assert_eq!(placed(&each, 4, u64::MAX), "a[3] h1[3] m[1, 2]");
        assert_eq!(placed(&each, 3, u64::MAX), "");
    }

    #[test]
    fn the_gpus_that_come_with_a_whole_node_count() {
        let whole = ResourceRequest { sharing: Sharing::Exclusive, ..gpus("gpu:1") };
        assert_eq!(placed(&whole, 1, u64::MAX), "a[4]");
    }
}
