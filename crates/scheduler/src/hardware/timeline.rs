//! The load on one node over time.

use sluice_model::{Seconds, Timestamp};

use super::Load;

const PROBES: usize = 16;

/// Steps in order of time. The first is what is held right now, and the last is empty.
///
/// A window that opens `now` starts at the first step, whatever the clock says: a job that has
/// overrun its time, or is still being cleaned up, holds its hardware until it is really gone.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Timeline {
    /// When each step begins. They lie apart from the loads, since a forecast spends most of its time searching them.
    times: Vec<Timestamp>,
    loads: Vec<Load>,
}

impl Default for Timeline {
    fn default() -> Self {
        Timeline { times: vec![Timeline::PRESENT], loads: vec![Load::default()] }
    }
}

/// A copy is made in order to add to it, so it has room for that.
impl Clone for Timeline {
    fn clone(&self) -> Self {
        let room = self.times.len() + 2;
        let mut copy = Timeline { times: Vec::with_capacity(room), loads: Vec::with_capacity(room) };
        copy.times.extend_from_slice(&self.times);
        copy.loads.extend_from_slice(&self.loads);
        copy
    }
}

impl Timeline {
    /// The start of a load that is held already.
    pub const PRESENT: Timestamp = Timestamp(i64::MIN);

    pub fn present(&self) -> &Load {
        &self.loads[0]
    }

    pub fn steps(&self) -> impl Iterator<Item = (Timestamp, &Load)> {
        self.times.iter().copied().zip(&self.loads)
    }

    pub fn add(&mut self, from: Timestamp, until: Timestamp, load: &Load) {
        let (first, end) = (self.split_at(from), self.split_at(until));
        self.loads[first..end].iter_mut().for_each(|step| step.add(load));
    }

    fn split_at(&mut self, time: Timestamp) -> usize {
        let index = self.index_at(time);
        if self.times[index] == time {
            return index;
        }
        self.times.insert(index + 1, time);
        self.loads.insert(index + 1, self.loads[index].clone());
        index + 1
    }

    fn index_at(&self, time: Timestamp) -> usize {
        // Each probe of a binary search waits for memory in turn. These are counted, and so are fetched together.
        let (mut first, mut stride) = (0, PROBES.pow(self.times.len().ilog(PROBES)));
        while stride > 0 {
            let probes = self.times[first..].iter().step_by(stride).take(PROBES);
            first += stride * (probes.filter(|&&from| from <= time).count() - 1);
            stride /= PROBES;
        }
        first
    }

    fn first_step(&self, start: Timestamp, now: Timestamp) -> usize {
        if start <= now { 0 } else { self.index_at(start) }
    }

    /// The most of each resource that is in use at any moment of the window.
    pub fn peak(&self, start: Timestamp, length: Seconds, now: Timestamp) -> Load {
        let (mut peak, first) = (Load::default(), self.first_step(start, now));
        let steps = self.times[first..].iter().zip(&self.loads[first..]);
        steps.take_while(|&(&from, _)| from < start + length).for_each(|(_, load)| peak.raise_to(load));
        peak
    }

    /// The earliest start, at `from` or later, of a window in which every load leaves room.
    pub fn first_gap(
        &self,
        from: Timestamp,
        length: Seconds,
        now: Timestamp,
        leaves_room: impl Fn(&Load) -> bool,
    ) -> Option<Timestamp> {
        let mut start = from;
        for step in self.first_step(from, now)..self.times.len() {
            if self.times[step] >= start + length {
                break;
            }
            if !leaves_room(&self.loads[step]) {
                start = (*self.times.get(step + 1)?).max(now + Seconds(1));
            }
        }
        Some(start)
    }

    /// The next moment after `time` at which a window could find another load.
    pub fn next_change(&self, time: Timestamp, now: Timestamp) -> Option<Timestamp> {
        self.times.get(self.first_step(time, now) + 1).map(|&from| from.max(now + Seconds(1)))
    }
}

#[test]
fn each_moment_is_found_in_its_step_however_many_there_are() {
    let mut timeline = Timeline::default();
    for steps in 1..=300 {
        let last = 2 * (steps as i64 - 1);
        let found = (1..last + 3).map(|second| timeline.index_at(Timestamp(second)));
        assert!(found.eq((1..last + 3).map(|second| (second.min(last) / 2) as usize)), "{steps} steps");
        timeline.split_at(Timestamp(last + 2));
    }
}
