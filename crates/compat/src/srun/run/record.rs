//! Waiting for the controller to record a step's end, so that the next command finds it there.

use std::convert::Infallible;
use std::sync::mpsc::Receiver;
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(2);

/// The channel closes when the end is recorded. By default there is nothing to wait for.
#[derive(Default)]
pub struct Record(pub(super) Option<Receiver<Infallible>>);

impl Record {
    pub fn wait(&mut self) {
        self.0.take().map(|recorded| recorded.recv_timeout(PATIENCE));
    }
}
