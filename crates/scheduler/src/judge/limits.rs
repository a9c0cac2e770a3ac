//! What stops a job that the cluster could run: its limits, and licences.

use itertools::Itertools;
use sluice_model::{Blocker, Breach, JobRequest, Seconds};
use std::borrow::Cow;

use super::barriers::Case;
use crate::Scheduler;
use crate::demand::Demand;
use crate::hardware::NodeSet;
use crate::limits::{Against, Excess, Fit};
use crate::placement::{Search, select_idle};
use crate::queue::Spec;

impl Scheduler {
    /// Those that the request breaks, or else the one that every placement would.
    pub(crate) fn limits_in_the_way<'a>(&self, spec: &'a Spec, against: Against) -> Vec<Excess<'a>> {
        if spec.terms.caps.is_empty() {
            return Vec::new();
        }
        let by_request = self.excesses(spec, spec.least_size(), against).collect_vec();
        if !by_request.is_empty() || !spec.terms.bind_placement() {
            return by_request;
        }
        let (nodes, layout, length) = (self.usable_nodes(spec), &*self.layout, spec.least_time());
        let idle = |demand: &Demand, nodes: &NodeSet| Some(((), select_idle(demand, layout, nodes)?));
        if let Fit::Barred(excess, _) = self.within_limits(spec, &nodes, length, Against::Nothing, idle) {
            return vec![excess];
        }
        // Hardware that the job could never have is simply not there for it, so only a full limit counts.
        let as_it_is = |demand: &Demand, nodes: &NodeSet| {
            let timelines = Cow::Borrowed(&self.timelines);
            let search = Search { demand, layout, nodes, closures: Vec::new(), timelines, now: self.now };
            Some(((), search.at_once(Seconds(0))?))
        };
        match (against == Against::PresentUse).then(|| self.within_limits(spec, &nodes, length, against, as_it_is)) {
            Some(Fit::Barred(excess, _)) if excess.used > 0 && excess.requested <= excess.limit => vec![excess],
            _ => Vec::new(),
        }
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
