//! What may be named in place of a partition, reservation, feature or node that was refused.

use itertools::Itertools;
use sluice_model::text::hostlist;
use sluice_model::{Identity, PartitionConfig, PartitionState, Refusal, RefusalCode};

use crate::Scheduler;

/// A note has to fit on a screen.
const MOST_NAMES: usize = 20;

/// `a, b, c`, cut short where there are many. Nothing if there are none.
pub(super) fn listed(names: impl IntoIterator<Item = impl ToString>) -> Option<String> {
    let names = names.into_iter().map(|name| name.to_string()).unique().collect_vec();
    let shown = names.iter().take(MOST_NAMES).join(", ");
    match names.len() {
        0 => None,
        1..=MOST_NAMES => Some(shown),
        all => Some(format!("{shown} and {} more", all - MOST_NAMES)),
    }
}

impl Scheduler {
    /// Adds the valid choices, as far as `PrivateData` lets `user` know them.
    pub(crate) fn with_choices(&self, mut refusal: Refusal, user: &Identity) -> Refusal {
        use RefusalCode::*;
        let choices = match refusal.code {
            InvalidPartition | NoDefaultPartition | PartitionNotAvailable => {
                listed(self.partitions_on_offer(user).map(|partition| &partition.name))
                    .map(|names| format!("the partitions are {names}"))
            }
            InvalidReservation | ReservationAccessDenied => {
                let open = self.reservations.iter().filter(|reserved| self.could_use(reserved, user));
                let names = listed(open.map(|reserved| &reserved.reservation.name));
                Some(names.map_or("no reservation is open to you".into(), |names| format!("you may use {names}")))
            }
            InvalidFeature if self.shows_nodes_to(user) => {
                let names = listed(self.config().nodes.iter().flat_map(|node| &node.features).sorted());
                Some(names.map_or("the nodes have no features".into(), |names| format!("the features are {names}")))
            }
            InvalidNodeName if self.shows_nodes_to(user) => {
                Some(format!("the nodes are {}", hostlist::fold(self.config().nodes.iter().map(|node| &node.name))))
            }
            _ => None,
        };
        refusal.detail.extend(choices.map(|choices| format!("; {choices}")));
        refusal
    }

    /// Those that take jobs, and that `sinfo` shows the user.
    pub(super) fn partitions_on_offer<'a>(&'a self, user: &'a Identity) -> impl Iterator<Item = &'a PartitionConfig> {
        self.config().partitions.iter().filter(move |partition| {
            matches!(partition.state, PartitionState::Up | PartitionState::Down)
                && self.shows_partitions_to(user)
                && !self.conceals(partition, user)
        })
    }

    pub(super) fn shows_partitions_to(&self, user: &Identity) -> bool {
        !self.config().private_data.partitions || self.sees_everything(user)
    }

    pub(super) fn shows_nodes_to(&self, user: &Identity) -> bool {
        !self.config().private_data.nodes || self.sees_everything(user)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_is_cut_short() {
        assert_eq!(listed([0; 0]), None);
        assert_eq!(listed(["b", "a", "b"]).unwrap(), "b, a");
        assert!(listed(1..=25).unwrap().ends_with("19, 20 and 5 more"));
    }
}
