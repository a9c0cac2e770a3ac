//! Queries take turns, a page at a time, so that however many there are they leave a processor to the engine, and a
//! small one does not wait for the large ones to end.

use std::cell::Cell;
use std::num::NonZero;
use std::sync::LazyLock;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::{Semaphore, SemaphorePermit};

/// A listing still gets a tenth of a processor that a job keeps busy.
const NICE: i32 = 10;

/// Its threads give way, so that the engine need not share a processor with them by halves.
pub(crate) fn background() -> &'static Runtime {
    static THREADS: LazyLock<Runtime> = LazyLock::new(|| {
        let give_way = || _ = rustix::process::setpriority_process(None, NICE);
        let runtime = Builder::new_current_thread().thread_name("listing").on_thread_start(give_way).build();
        runtime.expect("a runtime without I/O asks nothing of the system")
    });
    &THREADS
}

pub(crate) struct Turns(Semaphore);

impl Default for Turns {
    fn default() -> Self {
        let processors = std::thread::available_parallelism().map_or(1, NonZero::get);
        Turns(Semaphore::new((processors / 2).max(1)))
    }
}

/// One query's place in the order. It is for a thread that may block.
pub(crate) struct Turn<'a> {
    turns: &'a Turns,
    held: Cell<Option<SemaphorePermit<'a>>>,
}

impl Turns {
    /// On the query's own thread: if it had to wait for one with the turn in hand, all of them might wait for that turn.
    pub fn take(&self) -> Turn<'_> {
        Turn { turns: self, held: Cell::new(self.next()) }
    }

    /// For a query that is too small to be worth a place.
    pub fn skip(&self) -> Turn<'_> {
        Turn { turns: self, held: Cell::new(None) }
    }

    fn next(&self) -> Option<SemaphorePermit<'_>> {
        Handle::current().block_on(self.0.acquire()).ok()
    }
}

impl Turn<'_> {
    /// Lets the others work while this one waits, and then queues behind them.
    pub fn pass<T>(&self, wait: impl FnOnce() -> T) -> T {
        let was_held = self.held.take().is_some();
        let outcome = wait();
        self.held.set(was_held.then(|| self.turns.next()).flatten());
        outcome
    }

    /// For work that waits for the disk more than it computes.
    pub fn give_up(&self) {
        self.held.take();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_holds_its_turn_only_while_it_works() {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let (_entered, turns) = (runtime.enter(), Turns(Semaphore::new(1)));
        let free = || turns.0.available_permits();
        let turn = turns.take();
        assert_eq!([free(), turn.pass(free), free()], [0, 1, 0]);
        turn.give_up();
        assert_eq!([free(), turn.pass(free), free()], [1, 1, 1]);
    }
}
