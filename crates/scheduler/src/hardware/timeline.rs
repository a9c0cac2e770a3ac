//! The load on one node over time.

use sluice_model::{Seconds, Timestamp};

use super::Load;

#[derive(Clone, Debug, PartialEq, Eq)]
struct Step {
    from: Timestamp,
    load: Load,
}

/// Steps in order of time. The first is what is held right now, and the last is empty.
///
/// A window that opens `now` starts at the first step, whatever the clock says: a job that has
/// overrun its time, or is still being cleaned up, holds its hardware until it is really gone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Timeline {
    steps: Vec<Step>,
}

impl Default for Timeline {
    fn default() -> Self {
        Timeline { steps: vec![Step { from: Timeline::PRESENT, load: Load::default() }] }
    }
}

impl Timeline {
    /// The start of a load that is held already.
    pub const PRESENT: Timestamp = Timestamp(i64::MIN);

    pub fn present(&self) -> &Load {
        &self.steps[0].load
    }

    pub fn steps(&self) -> impl Iterator<Item = (Timestamp, &Load)> {
        self.steps.iter().map(|step| (step.from, &step.load))
    }

    pub fn add(&mut self, from: Timestamp, until: Timestamp, load: &Load) {
        let (first, end) = (self.split_at(from), self.split_at(until));
        self.steps[first..end].iter_mut().for_each(|step| step.load.add(load));
    }

    fn split_at(&mut self, time: Timestamp) -> usize {
        let index = self.index_at(time);
        if self.steps[index].from == time {
            return index;
        }
        let load = self.steps[index].load.clone();
        self.steps.insert(index + 1, Step { from: time, load });
        index + 1
    }

    fn index_at(&self, time: Timestamp) -> usize {
        self.steps.partition_point(|step| step.from <= time) - 1
    }

    fn steps_from(&self, start: Timestamp, now: Timestamp) -> &[Step] {
        &self.steps[if start <= now { 0 } else { self.index_at(start) }..]
    }

    /// The most of each resource that is in use at any moment of the window.
    pub fn peak(&self, start: Timestamp, length: Seconds, now: Timestamp) -> Load {
        let mut peak = Load::default();
        for step in self.steps_from(start, now).iter().take_while(|step| step.from < start + length) {
            peak.raise_to(&step.load);
        }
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
        let steps = self.steps_from(from, now);
        let mut start = from;
        for (index, step) in steps.iter().enumerate() {
            if step.from >= start + length {
                break;
            }
            if !leaves_room(&step.load) {
                start = steps.get(index + 1)?.from.max(now + Seconds(1));
            }
        }
        Some(start)
    }

    /// The next moment after `time` at which a window could find another load.
    pub fn next_change(&self, time: Timestamp, now: Timestamp) -> Option<Timestamp> {
        self.steps_from(time, now).get(1).map(|step| step.from.max(now + Seconds(1)))
    }
}
