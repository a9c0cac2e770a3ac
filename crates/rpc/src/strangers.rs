//! Connections to a port that have shown neither the key nor a ticket yet.
//!
//! Nobody knows whose they are, so there is one limit for all. The oldest makes way for the newest: whoever has a
//! right to be there proves it within milliseconds, and so gets in however many others only sit there.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::task::{Context, Poll};
use std::{io, pin::Pin};
use tokio::sync::oneshot;
use tonic::Status;
use tonic::transport::server::Connected;

use crate::allowance::Share;
use crate::guarded::Guard;

/// By order of arrival.
type Waiting = Arc<Mutex<BTreeMap<u64, oneshot::Sender<()>>>>;

pub struct Strangers {
    waiting: Waiting,
    most: usize,
    arrivals: u64,
}

/// Guards one connection.
pub struct Visitor {
    pub place: Arc<Place>,
    /// Absent once it is no stranger any more.
    dismissal: Option<oneshot::Receiver<()>>,
}

/// Each request on the connection carries it.
pub struct Place {
    waiting: Waiting,
    number: u64,
    share: OnceLock<Share>,
}

fn lock(waiting: &Waiting) -> MutexGuard<'_, BTreeMap<u64, oneshot::Sender<()>>> {
    waiting.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Strangers {
    pub fn up_to(most: usize) -> Strangers {
        Strangers { waiting: Waiting::default(), most, arrivals: 0 }
    }

    pub fn add(&mut self) -> Visitor {
        let (mut waiting, (dismiss, dismissal)) = (lock(&self.waiting), oneshot::channel());
        if waiting.len() >= self.most
            && let Some((_, oldest)) = waiting.pop_first()
        {
            let _ = oldest.send(());
        }
        self.arrivals += 1;
        waiting.insert(self.arrivals, dismiss);
        let place = Place { waiting: self.waiting.clone(), number: self.arrivals, share: OnceLock::new() };
        Visitor { place: place.into(), dismissal: Some(dismissal) }
    }
}

impl Place {
    pub fn leave_strangers(&self) {
        lock(&self.waiting).remove(&self.number);
    }

    /// From now on the connection counts against a user.
    pub fn charge(&self, share: impl FnOnce() -> Result<Share, Status>) -> Result<(), Status> {
        if self.share.get().is_none() {
            let _ = self.share.set(share()?);
            self.leave_strangers();
        }
        Ok(())
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.leave_strangers();
    }
}

impl Visitor {
    pub async fn dismissal(&mut self) -> io::Error {
        std::future::poll_fn(|context| self.check(context).err().map_or(Poll::Pending, Poll::Ready)).await
    }
}

impl Connected for Visitor {
    type ConnectInfo = Arc<Place>;

    fn connect_info(&self) -> Arc<Place> {
        self.place.clone()
    }
}

impl Guard for Visitor {
    fn check(&mut self, context: &mut Context) -> io::Result<()> {
        let Some(dismissal) = &mut self.dismissal else { return Ok(()) };
        // One that has given its news must not be polled again.
        if dismissal.is_terminated() {
            return Err(dismissed());
        }
        match Pin::new(dismissal).poll(context) {
            Poll::Ready(Ok(())) => return Err(dismissed()),
            Poll::Ready(Err(_)) => self.dismissal = None,
            Poll::Pending => {}
        }
        Ok(())
    }
}

fn dismissed() -> io::Error {
    io::Error::other("it made way for a newer one")
}

#[test]
fn the_oldest_stranger_makes_way_and_one_that_is_known_never_does() {
    let mut strangers = Strangers::up_to(2);
    let mut visitors = vec![strangers.add()];
    visitors[0].place.leave_strangers();
    visitors.push(strangers.add());
    drop(strangers.add());
    let stay = |visitors: &mut Vec<Visitor>| -> Vec<bool> {
        visitors.iter_mut().map(|one| one.check(&mut Context::from_waker(std::task::Waker::noop())).is_ok()).collect()
    };
    visitors.push(strangers.add());
    assert_eq!(stay(&mut visitors), [true, true, true]);
    visitors.push(strangers.add());
    assert_eq!(stay(&mut visitors), [true, false, true, true]);
    assert_eq!(stay(&mut visitors), [true, false, true, true]);
}
