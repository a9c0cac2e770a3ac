//! What stops a job that the cluster could run: its limits, and licences.

use itertools::Itertools;
use sluice_model::{Blocker, Breach, JobRequest};

use super::barriers::Case;
use crate::Scheduler;
use crate::hardware::{Load, NodeId};
use crate::limits::{Against, Excess, Fit};
use crate::placement::select;
use crate::queue::Spec;

impl Scheduler {
    /// Those that the request breaks, or else the one that every placement would.
    pub(crate) fn limits_in_the_way<'a>(&self, spec: &'a Spec, against: Against) -> Vec<Excess<'a>> {
        let by_request = self.excesses(spec, spec.least_size(), against).collect_vec();
        if !by_request.is_empty() || !spec.terms.bind_placement() {
            return by_request;
        }
        if let Fit::Barred(excess, _) = self.fit_under(spec, Against::Nothing, |_| Load::default()) {
            return vec![excess];
        }
        // Hardware that the job could never have is simply not there for it, so only a full limit counts.
        let held = |node: NodeId| self.nodes[node].timeline.present().clone();
        match (against == Against::PresentUse).then(|| self.fit_under(spec, against, held)) {
            Some(Fit::Barred(excess, _)) if excess.used > 0 && excess.requested <= excess.limit => vec![excess],
            _ => Vec::new(),
        }
    }

    fn fit_under<'a>(&self, spec: &'a Spec, against: Against, load: impl Fn(NodeId) -> Load) -> Fit<'a, ()> {
        self.within_limits(spec, &self.usable_nodes(spec), spec.least_time(), against, |demand, nodes| {
            Some(((), select(demand, &self.layout, nodes.ones(), &load)?))
        })
    }

    pub(crate) fn limit_blocker(&self, spec: &Spec, request: &JobRequest, excess: Excess) -> Blocker {
        Blocker::Limit(Box::new(Case { scheduler: self, spec, request }.breach(excess)))
    }
}

impl Case<'_> {
    pub fn breach(&self, excess: Excess) -> Breach {
        self.scheduler.breach(excess, self.origin_of(&excess.cap.meter.resource))
    }
}
