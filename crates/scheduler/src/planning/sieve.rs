//! Dismisses most of the classes that cannot start, at a glance. It serves one pass, in which room only shrinks.

use sluice_model::Seconds;

use crate::Scheduler;
use crate::demand::Least;
use crate::hardware::{PartitionId, Timelines};

/// What a class cannot start without.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Want {
    pub partition: PartitionId,
    pub least: Least,
    pub length: Seconds,
}

/// For each partition, the smallest wants that have found no room.
pub(super) struct Sieve(Vec<Vec<Want>>);

impl Want {
    fn covers(&self, other: &Want) -> bool {
        self.length >= other.length && self.least.covers(&other.least)
    }
}

impl Sieve {
    pub fn new(scheduler: &Scheduler) -> Self {
        Sieve(vec![Vec::new(); scheduler.config().partitions.len()])
    }

    pub fn rules_out(&self, want: &Want) -> bool {
        self.0[want.partition].iter().any(|miss| want.covers(miss))
    }

    pub fn passes(&mut self, want: &Want, scheduler: &Scheduler) -> bool {
        if self.rules_out(want) {
            return false;
        }
        let has_room = scheduler.has_room_for(want, &scheduler.plan.timelines);
        if !has_room {
            self.0[want.partition].retain(|miss| !miss.covers(want));
            self.0[want.partition].push(*want);
        }
        has_room
    }
}

impl Scheduler {
    pub(super) fn has_room_for(&self, Want { partition, least, length }: &Want, timelines: &Timelines) -> bool {
        let layout = &*self.layout;
        let roomy = timelines.roomy(layout, &layout.partition_nodes[*partition], least.on_each_node);
        let spares = roomy
            .map(|(node, _)| node)
            .filter(|&node| self.available.contains(node))
            .map(|node| layout.shapes[node].spare(&timelines[node].peak(self.now, *length, self.now)));
        let mut found = Least { on_each_node: least.on_each_node, ..Least::default() };
        spares.filter(|spare| spare.covers(least.on_each_node)).any(|spare| {
            found.nodes += 1;
            found.cpus += u64::from(spare.cpus);
            found.gpus += u64::from(spare.gpus);
            found.covers(least)
        })
    }
}
