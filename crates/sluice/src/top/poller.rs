//! Looks at the cluster on a thread of its own, so that a slow answer never holds up a key.

use anyhow::ensure;
use sluice_model::OverviewScope;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::feed::Feed;
use super::view::News;

/// The pause is at least so many times as long as the last look took.
pub const PAUSE_PER_WORK: u32 = 10;
/// Without a key for so long, nobody is taken to be watching.
const ATTENTION: Duration = Duration::from_secs(15 * 60);
const UNWATCHED_FACTOR: u32 = 10;
const MOST_DOUBLINGS: u32 = 4;

/// How often a cluster is looked at.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    pub usual: Duration,
    /// Not even a key brings two looks closer together.
    pub least: Duration,
    pub slows_unwatched: bool,
}

impl Pace {
    pub fn every(self, interval: Option<Duration>) -> anyhow::Result<Pace> {
        let usual = interval.unwrap_or(self.usual);
        ensure!(usual >= self.least, "this cluster is asked at most every {} s, to spare it", self.least.as_secs());
        Ok(Pace { usual, ..self })
    }

    fn pause(self, last: &Look, unwatched: Duration, hurried: bool) -> Duration {
        if hurried {
            return self.least;
        }
        let factor = if self.slows_unwatched && unwatched >= ATTENTION { UNWATCHED_FACTOR } else { 1 };
        let work = if last.failures == 0 { last.took * PAUSE_PER_WORK } else { Duration::ZERO };
        (self.usual * factor.max(1 << last.failures.min(MOST_DOUBLINGS))).max(work)
    }

    fn time_left(self, last: &Look, wish: &Wish) -> Duration {
        let hurried = wish.hurried.is_some_and(|when| when > last.ended);
        self.pause(last, wish.last_key.elapsed(), hurried).saturating_sub(last.ended.elapsed())
    }
}

struct Look {
    ended: Instant,
    took: Duration,
    /// In a row.
    failures: u32,
}

/// What the view wants to be told.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wish {
    pub scope: OverviewScope,
    pub last_key: Instant,
    /// When the user last asked for a new look.
    pub hurried: Option<Instant>,
}

/// The view has had its first overview, for `wish`. Ends when no more wishes can come.
pub fn serve(feed: &dyn Feed, pace: Pace, mut wish: Wish, wishes: &Receiver<Wish>, tell: impl Fn(News)) {
    let mut last = Look { ended: Instant::now(), took: Duration::ZERO, failures: 0 };
    loop {
        let scope = wish.scope.clone();
        match wishes.recv_timeout(pace.time_left(&last, &wish)) {
            Ok(next) => wish = wishes.try_iter().last().unwrap_or(next),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        let (is_due, began) = (pace.time_left(&last, &wish).is_zero(), Instant::now());
        if is_due || scope != wish.scope {
            let refreshed = if is_due { feed.refresh() } else { Ok(()) };
            let overview = refreshed.and_then(|()| feed.overview(&wish.scope));
            if is_due {
                let failures = if overview.is_ok() { 0 } else { last.failures + 1 };
                last = Look { ended: Instant::now(), took: began.elapsed(), failures };
            }
            let news = overview.map(|overview| News::Overview(wish.scope.clone(), overview));
            tell(news.unwrap_or_else(|error| News::Trouble(format!("{error:#}"))));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn seconds(count: u64) -> Duration {
        Duration::from_secs(count)
    }

    const GENTLE: Pace = Pace { usual: seconds(30), least: seconds(10), slows_unwatched: true };

    #[test]
    fn a_slow_failing_or_unwatched_cluster_is_asked_less_often() {
        let pause = |took, failures, unwatched, hurried| {
            let last = Look { ended: Instant::now(), took: seconds(took), failures };
            GENTLE.pause(&last, seconds(unwatched), hurried).as_secs()
        };
        assert_eq!([pause(1, 0, 0, false), pause(8, 0, 0, false), pause(1, 0, 900, false)], [30, 80, 300]);
        assert_eq!([1, 2, 99].map(|failures| pause(60, failures, 0, false)), [60, 120, 480]);
        assert_eq!(pause(8, 3, 0, true), 10);
        assert!(GENTLE.every(Some(seconds(9))).is_err());
    }
}
