//! A page of the queue in a form that is quick to send and to read.
//!
//! Neighbours in a queue mostly differ only in their names and numbers. Those go into columns, and all else is given
//! once for each run of jobs that have it in common.

use itertools::repeat_n;
use std::mem::take;

use crate::{JobView, TimeLimit, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JobTable {
    /// One for each run. What the columns hold is zero or empty here.
    pub commons: Vec<JobView>,
    pub run_lengths: Vec<u32>,
    /// One after the other.
    pub names: String,
    pub name_lengths: Vec<u32>,
    pub counts: Vec<u32>,
    pub times: Vec<Timestamp>,
}

/// Never change these or their order: other releases read them.
fn counts(view: &mut JobView) -> impl Iterator<Item = &mut u32> {
    let minutes = match &mut view.time_limit {
        TimeLimit::Minutes(minutes) => Some(minutes),
        TimeLimit::Unlimited => None,
    };
    [&mut view.id.0, &mut view.node_count, &mut view.cpus, &mut view.priority].into_iter().chain(minutes)
}

/// Nor these.
fn times(view: &mut JobView) -> impl Iterator<Item = &mut Timestamp> {
    [&mut view.submitted].into_iter().chain(&mut view.start).chain(&mut view.end)
}

impl JobTable {
    pub fn push(&mut self, mut view: JobView) {
        self.name_lengths.push(view.name.len() as u32);
        self.names += &take(&mut view.name);
        counts(&mut view).for_each(|count| self.counts.push(take(count)));
        times(&mut view).for_each(|time| self.times.push(take(time)));
        match self.run_lengths.last_mut() {
            Some(length) if self.commons.last() == Some(&view) => *length += 1,
            _ => {
                self.commons.push(view);
                self.run_lengths.push(1);
            }
        }
    }

    pub fn jobs(&self) -> usize {
        self.name_lengths.len()
    }

    /// Hands over the jobs in their order. Gives `None` if the columns do not fit the runs.
    pub fn unpack(self, mut each: impl FnMut(JobView)) -> Option<()> {
        (self.commons.len() == self.run_lengths.len()).then_some(())?;
        let (mut names, mut name_lengths) = (self.names.as_str(), self.name_lengths.into_iter());
        let (mut all_counts, mut all_times) = (self.counts.into_iter(), self.times.into_iter());
        for (common, length) in self.commons.into_iter().zip(self.run_lengths) {
            for mut view in repeat_n(common, length as usize) {
                let name;
                (name, names) = names.split_at_checked(name_lengths.next()? as usize)?;
                view.name = name.into();
                counts(&mut view).try_for_each(|count| all_counts.next().map(|next| *count = next))?;
                times(&mut view).try_for_each(|time| all_times.next().map(|next| *time = next))?;
                each(view);
            }
        }
        (names.len() + name_lengths.len() + all_counts.len() + all_times.len() == 0).then_some(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::option;
    use proptest::prelude::*;

    use super::*;
    use crate::JobId;

    fn table_of(views: &[JobView]) -> JobTable {
        let mut table = JobTable::default();
        views.iter().cloned().for_each(|view| table.push(view));
        table
    }

    fn unpacked(table: JobTable) -> Option<Vec<JobView>> {
        let mut views = Vec::new();
        table.unpack(|view| views.push(view)).map(|()| views)
    }

    prop_compose! {
        fn view()(
            name in "[aé,]{0,3}",
            user in "[ab]",
            [id, node_count, cpus, priority] in any::<[u32; 4]>(),
            minutes in option::weighted(0.8, 0..3u32),
            submitted: i64,
            [start, end] in [option::weighted(0.8, -1..2i64), option::weighted(0.8, -1..2i64)],
        ) -> JobView {
            let time_limit = minutes.map_or(TimeLimit::Unlimited, TimeLimit::Minutes);
            let (id, submitted, start, end) = (JobId(id), Timestamp(submitted), start.map(Timestamp), end.map(Timestamp));
            JobView { id, name, user, node_count, cpus, priority, time_limit, submitted, start, end, ..JobView::default() }
        }
    }

    proptest! {
        #![proptest_config(crate::text::tests::seeded())]

        #[test]
        fn jobs_come_out_as_they_went_in(views in prop::collection::vec(view(), 0..20)) {
            prop_assert_eq!(unpacked(table_of(&views)), Some(views));
        }

        #[test]
        fn a_table_with_a_part_too_long_or_too_short_is_refused(
            views in prop::collection::vec(view(), 1..20),
            damage in 0..10,
        ) {
            let mut table = table_of(&views);
            match damage {
                0 => _ = table.commons.pop(),
                1 => _ = table.run_lengths.pop(),
                2 => _ = table.name_lengths.pop(),
                3 => _ = table.counts.pop(),
                4 => _ = table.times.pop(),
                5 => table.run_lengths[0] = u32::MAX,
                6 => table.name_lengths[0] += 1,
                7 => table.names.push('x'),
                8 => table.commons.push(JobView::default()),
                _ => table.times.push(Timestamp(0)),
            }
            prop_assert_eq!(unpacked(table), None);
        }
    }

    #[test]
    fn like_jobs_share_a_run_and_their_numbers_keep_the_released_order() {
        let job = |id: u32, name: &str| JobView {
            id: JobId(id),
            name: name.into(),
            node_count: 2,
            cpus: 3,
            priority: 4,
            time_limit: TimeLimit::Minutes(5),
            submitted: Timestamp(6),
            start: Some(Timestamp(7)),
            end: Some(Timestamp(8)),
            ..JobView::default()
        };
        let table = table_of(&[job(10, "a"), job(11, "bc")]);
        assert_eq!((table.run_lengths, table.names, table.name_lengths), (vec![2], "abc".into(), vec![1, 2]));
        assert_eq!(table.counts, [10, 2, 3, 4, 5, 11, 2, 3, 4, 5]);
        assert_eq!(table.times, [6, 7, 8, 6, 7, 8].map(Timestamp));
    }
}
