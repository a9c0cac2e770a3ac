//! Keeps a forecast of the latest snapshot, on a thread that gives way to everything else.

use sluice_scheduler::{Forecast, Scheduler};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use crate::{Shared, now};

/// While changes keep coming, it rests this many times as long as it worked.
const REST_FACTOR: u32 = 40;
/// A pause in the changes ends the rest early, if it is this many times as long as the work.
const PAUSE_FACTOR: u32 = 4;
const LEAST_PAUSE: Duration = Duration::from_millis(250);
const NICE: i32 = 19;

pub(crate) struct Forecaster {
    stale: mpsc::SyncSender<()>,
}

impl Forecaster {
    pub fn start(shared: Arc<Shared>) -> std::io::Result<Self> {
        let (stale, wakes) = mpsc::sync_channel(1);
        std::thread::Builder::new().name("forecast".into()).spawn(move || {
            give_way();
            keep_forecasting(&shared, &wakes);
        })?;
        Ok(Forecaster { stale })
    }

    pub fn refresh(&self) {
        let _ = self.stale.try_send(());
    }
}

fn keep_forecasting(shared: &Shared, changes: &mpsc::Receiver<()>) {
    let (mut rested, mut expectations_due, mut pause) = (Instant::now(), Instant::now(), LEAST_PAUSE);
    while changes.recv().is_ok() {
        while let Some(rest) = rested.checked_duration_since(Instant::now()) {
            std::thread::sleep(rest.min(pause));
            if changes.try_recv().is_err() {
                break;
            }
        }
        let (began, clock) = (cpu_time(), Instant::now());
        let snapshot = Scheduler::clone(&shared.snapshot.load()).seen_at(now());
        let forecast = if snapshot.has_waiting_jobs() { snapshot.forecast() } else { Forecast::default() };
        // Planned starts are quicker to find, and do not wait for the expected ones.
        shared.forecast.store(Arc::new(forecast.clone().expecting_as(&shared.forecast.load())));
        let planned = cpu_time();
        log::debug!("planned {} jobs in {} ms", forecast.jobs(), clock.elapsed().as_millis());
        pause = LEAST_PAUSE.max((planned - began) * PAUSE_FACTOR);
        rested = Instant::now() + LEAST_PAUSE.max((planned - began) * REST_FACTOR);
        if Instant::now() >= expectations_due {
            shared.forecast.store(Arc::new(snapshot.add_expectations(forecast)));
            expectations_due = Instant::now() + (cpu_time() - planned) * REST_FACTOR;
        }
    }
}

/// On Linux this is the priority of the calling thread alone.
pub(crate) fn give_way() {
    let _ = rustix::process::setpriority_process(None, NICE);
}

/// Time in which the thread was passed over is no work to rest from.
fn cpu_time() -> Duration {
    rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}
