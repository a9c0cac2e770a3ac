//! Keeps a forecast of the latest snapshot, on a thread that gives way to everything else.

use sluice_scheduler::{Forecast, Scheduler};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use crate::{Shared, now};

/// Changes that come within this time share a forecast.
const LEAST_REST: Duration = Duration::from_millis(250);
/// It rests this many times as long as it worked.
const REST_FACTOR: u32 = 2;
/// The same for expected starts, which cost more. Meanwhile `why` works out any that it misses.
const EXPECTATIONS_REST_FACTOR: u32 = 8;
const NICE: i32 = 19;

pub(crate) struct Forecaster {
    stale: mpsc::SyncSender<()>,
}

impl Forecaster {
    pub fn start(shared: Arc<Shared>) -> std::io::Result<Self> {
        let (stale, wakes) = mpsc::sync_channel(1);
        std::thread::Builder::new().name("forecast".into()).spawn(move || {
            give_way();
            let mut expectations_due = Instant::now();
            for () in wakes {
                let began = cpu_time();
                let snapshot = Scheduler::clone(&shared.snapshot.load()).seen_at(now());
                let forecast = if snapshot.has_waiting_jobs() { snapshot.forecast() } else { Forecast::default() };
                // Planned starts are quicker to find, and do not wait for the expected ones.
                shared.forecast.store(Arc::new(forecast.clone().expecting_as(&shared.forecast.load())));
                let planned = cpu_time();
                if Instant::now() >= expectations_due {
                    shared.forecast.store(Arc::new(snapshot.add_expectations(forecast)));
                    expectations_due = Instant::now() + (cpu_time() - planned) * EXPECTATIONS_REST_FACTOR;
                }
                drop(snapshot);
                std::thread::sleep(LEAST_REST.max((planned - began) * REST_FACTOR));
            }
        })?;
        Ok(Forecaster { stale })
    }

    pub fn refresh(&self) {
        let _ = self.stale.try_send(());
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
