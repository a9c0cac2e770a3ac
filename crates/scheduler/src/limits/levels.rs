//! A meter's level over time.
//!
//! An account may have thousands of jobs that begin or end while one of them runs. So the steps are kept in
//! stretches, and one that a job spans is raised or passed at once.

use itertools::Itertools;
use sluice_model::{Seconds, Timestamp};

use crate::hardware::Timeline;

const MOST_STEPS: usize = 64;

#[derive(Clone, Debug)]
pub(super) struct Levels(Vec<Stretch>);

#[derive(Clone, Debug)]
struct Stretch {
    /// That of its first step.
    from: Timestamp,
    /// The level from each moment on.
    steps: Vec<(Timestamp, u64)>,
    /// The highest of those.
    peak: u64,
    /// On top of them all.
    raised: u64,
}

impl Stretch {
    fn new(steps: Vec<(Timestamp, u64)>, raised: u64) -> Self {
        Stretch { from: steps[0].0, peak: steps.iter().map(|&(_, level)| level).fold(0, u64::max), steps, raised }
    }

    fn step_at(&self, time: Timestamp) -> usize {
        self.steps.partition_point(|&(from, _)| from <= time).saturating_sub(1)
    }
}

impl Levels {
    /// `base`, and on top of it each amount until its end.
    pub fn falling(base: u64, ends: impl Iterator<Item = (Timestamp, u64)>) -> Self {
        let (mut level, mut steps) = (base, Vec::new());
        for (end, amount) in ends.sorted_unstable_by_key(|&(end, _)| end).rev() {
            if steps.last().is_none_or(|&(last, _)| last != end) {
                steps.push((end, level));
            }
            level = level.saturating_add(amount);
        }
        steps.push((Timeline::PRESENT, level));
        steps.reverse();
        Levels(steps.chunks(MOST_STEPS / 2).map(|steps| Stretch::new(steps.to_vec(), 0)).collect())
    }

    fn stretch_at(&self, time: Timestamp) -> usize {
        self.0.partition_point(|stretch| stretch.from <= time) - 1
    }

    fn split_at(&mut self, time: Timestamp) {
        let index = self.stretch_at(time);
        let stretch = &mut self.0[index];
        let step = stretch.step_at(time);
        if stretch.steps[step].0 != time {
            stretch.steps.insert(step + 1, (time, stretch.steps[step].1));
        }
        if stretch.steps.len() >= MOST_STEPS {
            let (later, raised) = (stretch.steps.split_off(MOST_STEPS / 2), stretch.raised);
            *stretch = Stretch::new(std::mem::take(&mut stretch.steps), raised);
            self.0.insert(index + 1, Stretch::new(later, raised));
        }
    }

    pub fn add(&mut self, from: Timestamp, until: Option<Timestamp>, amount: u64) {
        until.into_iter().chain([from]).for_each(|time| self.split_at(time));
        let (first, last) = (self.stretch_at(from), until.map_or(self.0.len() - 1, |until| self.stretch_at(until)));
        for (index, stretch) in self.0.iter_mut().enumerate().take(last + 1).skip(first) {
            if first < index && index < last {
                stretch.raised = stretch.raised.saturating_add(amount);
                continue;
            }
            let steps =
                stretch.step_at(from)..until.filter(|_| index == last).map_or(usize::MAX, |end| stretch.step_at(end));
            for (_, level) in stretch.steps.iter_mut().take(steps.end).skip(steps.start) {
                *level = level.saturating_add(amount);
                stretch.peak = stretch.peak.max(*level);
            }
        }
    }

    /// The first window, from `from` on, in which the level stays at `most` or below.
    pub fn first_gap(&self, from: Timestamp, length: Seconds, most: u64) -> Option<Timestamp> {
        // Absent while the level is too high.
        let mut start = Some(from);
        let is_found = |start: Option<Timestamp>, time: Timestamp| start.is_some_and(|start| time >= start + length);
        for stretch in &self.0[self.stretch_at(from)..] {
            if is_found(start, stretch.from) {
                break;
            }
            if stretch.peak.saturating_add(stretch.raised) <= most {
                start = start.or(Some(stretch.from));
                continue;
            }
            let passed = if stretch.from < from { stretch.step_at(from) } else { 0 };
            for &(time, level) in &stretch.steps[passed..] {
                if is_found(start, time) {
                    return start;
                }
                start = start.or(Some(time)).filter(|_| level.saturating_add(stretch.raised) <= most);
            }
        }
        start
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config as Cases, RngSeed};

    use super::*;

    const END: usize = 1000;

    proptest! {
        #![proptest_config(Cases { cases: 20, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Cases::default() })]

        #[test]
        fn a_gap_is_found_where_a_look_at_every_second_finds_it(
            held in prop::collection::vec((1..300usize, 1..3u64), 0..100),
            jobs in prop::collection::vec((0..500usize, 1..250usize, 1..4u64, 0..150u64, prop::bool::weighted(0.02)), 0..300),
        ) {
            let time = |second: usize| Timestamp(second as i64);
            let mut levels = Levels::falling(1, held.iter().map(|&(end, amount)| (time(end), amount)));
            let mut seconds = [1; END];
            held.iter().for_each(|&(end, amount)| seconds[..end].iter_mut().for_each(|level| *level += amount));
            for (from, length, amount, most, is_for_ever) in jobs {
                let gap = seconds[from..].windows(length).position(|window| window.iter().all(|&level| level <= most));
                prop_assert_eq!(levels.first_gap(time(from), Seconds(length as u64), most), gap.map(|gap| time(from + gap)));
                let until = (!is_for_ever).then_some(from + length);
                levels.add(time(from), until.map(time), amount);
                seconds[from..until.unwrap_or(END)].iter_mut().for_each(|level| *level += amount);
            }
        }
    }
}
