//! Taking times, and printing them.

use std::time::{Duration, Instant};

pub fn timed<T, E>(work: impl FnOnce() -> Result<T, E>) -> Result<Duration, E> {
    let began = Instant::now();
    work().map(|_| began.elapsed())
}

pub fn show(what: &str, times: impl IntoIterator<Item = Duration>) {
    let mut times: Vec<f64> = times.into_iter().map(|time| time.as_secs_f64() * 1e3).collect();
    times.sort_by(f64::total_cmp);
    let at = |percent: usize| times[(times.len() * percent).div_ceil(100) - 1];
    match times.len() {
        0 => println!("{what:44}never"),
        1 => println!("{what:44}{:.1} ms", at(100)),
        count => println!("{what:44}median {:.1} ms, p99 {:.1} ms, most {:.1} ms, of {count}", at(50), at(99), at(100)),
    }
}
