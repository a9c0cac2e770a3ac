//! Connections. As over TCP, messages keep their order within one, and are lost only when it breaks. Those of a
//! broken connection can arrive after those of its successor.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use crate::chance::{Chance, Fault, Tick};

/// The longest that it takes to notice a dead peer.
const KEEP_ALIVE_SECONDS: u64 = 15;

/// One direction.
struct Pipe<T> {
    under_way: VecDeque<(Tick, T)>,
    /// When the reader learns that no more will come.
    ends: Option<Tick>,
}

impl<T> Pipe<T> {
    fn new() -> Rc<RefCell<Self>> {
        Rc::new(RefCell::new(Pipe { under_way: VecDeque::new(), ends: None }))
    }

    fn cut(&mut self, chance: &mut Chance) {
        self.under_way.truncate(chance.random.usize(..=self.under_way.len()));
        self.ends.get_or_insert(chance.within(KEEP_ALIVE_SECONDS));
    }
}

/// One end of a connection.
pub struct Socket<Out, In> {
    outgoing: Rc<RefCell<Pipe<Out>>>,
    incoming: Rc<RefCell<Pipe<In>>>,
}

pub fn connect<A, B>() -> (Socket<A, B>, Socket<B, A>) {
    let (there, back) = (Pipe::new(), Pipe::new());
    (Socket { outgoing: there.clone(), incoming: back.clone() }, Socket { outgoing: back, incoming: there })
}

impl<Out: Clone, In> Socket<Out, In> {
    pub fn send(&self, message: Out, chance: &mut Chance) {
        let mut pipe = self.outgoing.borrow_mut();
        if pipe.ends.is_none() {
            let copies = if chance.strikes(Fault::RepeatedMessage, 10) { 2 } else { 1 };
            for message in std::iter::repeat_n(message, copies) {
                let arrives = if chance.strikes(Fault::LateMessage, 10) { chance.within(30) } else { chance.now };
                pipe.under_way.push_back((arrives + 1, message));
            }
        }
    }

    pub fn receive(&self, chance: &Chance) -> Option<In> {
        self.incoming.borrow_mut().under_way.pop_front_if(|(arrives, _)| *arrives <= chance.now).map(|(_, what)| what)
    }

    pub fn has_ended(&self, chance: &Chance) -> bool {
        let pipe = self.incoming.borrow();
        pipe.under_way.is_empty() && pipe.ends.is_some_and(|ends| ends <= chance.now)
    }

    /// What was sent still arrives.
    pub fn hang_up(&self, chance: &Chance) {
        self.outgoing.borrow_mut().ends.get_or_insert(chance.now + 1);
    }

    pub fn cut(&self, chance: &mut Chance) {
        self.outgoing.borrow_mut().cut(chance);
        self.incoming.borrow_mut().cut(chance);
    }

    /// The peer gives up on this end, and all that it has sent waits to be read.
    pub fn fall_silent(&self, chance: &mut Chance) {
        self.outgoing.borrow_mut().cut(chance);
    }
}
