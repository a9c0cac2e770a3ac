//! Messages that arrive once and in order, over connections that come and go. There is no I/O here.
//!
//! A frame is a big-endian `u64` and `u32`, then so many bytes of protobuf. The first is the message's
//! number, from 1; or, with no length, how many messages the frame's sender has taken. Each new
//! connection starts with all that is not acknowledged, and the receiver drops what it has had.

use prost::Message;
use std::collections::VecDeque;

use crate::transport::MAX_MESSAGE_BYTES;
use crate::wire::{Malformed, Wire};

const HEADER_BYTES: usize = 12;
/// A sender of bulk data pauses while this much is not acknowledged.
const WINDOW_BYTES: usize = 1 << 20;
/// Less is acknowledged only along with a message, since each word wakes a daemon and a keeper.
const WORTH_A_WORD: usize = WINDOW_BYTES / 32;

#[derive(Default)]
pub struct Exchange {
    /// Whole frames. The first has the number `acknowledged + 1`.
    kept: VecDeque<Vec<u8>>,
    kept_bytes: usize,
    acknowledged: u64,
    taken: u64,
    connection: Progress,
}

/// What is lost with a connection.
#[derive(Default)]
struct Progress {
    /// The number of the last message that was put into `outgoing`.
    queued: u64,
    /// The last value of `taken` that was put into `outgoing`.
    told: u64,
    /// The size of the frames that have been taken since.
    untold_bytes: usize,
    outgoing: Bytes,
    incoming: Bytes,
}

#[derive(Default)]
struct Bytes {
    all: Vec<u8>,
    used: usize,
}

impl Bytes {
    fn rest(&self) -> &[u8] {
        &self.all[self.used..]
    }

    fn append(&mut self, more: &[u8]) {
        self.all.drain(..std::mem::take(&mut self.used));
        self.all.extend_from_slice(more);
    }
}

fn header(number: u64, length: usize) -> Vec<u8> {
    let mut frame = Vec::with_capacity(HEADER_BYTES + length);
    frame.extend(number.to_be_bytes());
    frame.extend(u32::try_from(length).unwrap_or(u32::MAX).to_be_bytes());
    frame
}

impl Exchange {
    /// Every message is a choice, whose encoding is never empty.
    pub fn send<W: Message>(&mut self, message: impl Wire<W>) {
        let message = message.into_wire();
        let mut frame = header(self.sent() + 1, message.encoded_len());
        // A vector always has room.
        let _ = message.encode(&mut frame);
        self.kept_bytes += frame.len();
        self.kept.push_back(frame);
    }

    fn sent(&self) -> u64 {
        self.acknowledged + self.kept.len() as u64
    }

    pub fn has_room(&self) -> bool {
        self.kept_bytes < WINDOW_BYTES
    }

    /// Small messages still flow when bulk data has filled the window, but not without end.
    pub fn has_room_for_receipts(&self) -> bool {
        self.kept_bytes < 8 * WINDOW_BYTES
    }

    pub fn is_drained(&self) -> bool {
        self.kept.is_empty()
    }

    pub fn reconnect(&mut self) {
        self.connection = Progress::default();
        // The last word may have been lost, and the other end may be waiting for it.
        self.acknowledge();
    }

    /// Tells what has been taken, however little that is.
    pub fn acknowledge(&mut self) {
        if self.connection.told < self.taken {
            self.connection.untold_bytes = WORTH_A_WORD;
        }
    }

    pub fn has_outgoing(&self) -> bool {
        let Progress { queued, untold_bytes, outgoing, .. } = &self.connection;
        !outgoing.rest().is_empty() || *untold_bytes >= WORTH_A_WORD || self.sent() > self.acknowledged.max(*queued)
    }

    /// The next bytes for the connection, `most` at most. Follow it with `wrote`.
    pub fn outgoing(&mut self, most: usize) -> &[u8] {
        let Progress { queued, told, untold_bytes, outgoing, .. } = &mut self.connection;
        if outgoing.rest().is_empty() {
            *untold_bytes = 0;
            if std::mem::replace(told, self.taken) < self.taken {
                outgoing.append(&header(self.taken, 0));
            }
            *queued = self.acknowledged.max(*queued);
            while let Some(frame) = self.kept.get((*queued - self.acknowledged) as usize)
                && outgoing.rest().len() < most
            {
                outgoing.append(frame);
                *queued += 1;
            }
        }
        &outgoing.rest()[..outgoing.rest().len().min(most)]
    }

    pub fn wrote(&mut self, bytes: usize) {
        self.connection.outgoing.used += bytes;
    }

    /// Follow it with `take` until that has no more.
    pub fn feed(&mut self, bytes: &[u8]) {
        self.connection.incoming.append(bytes);
    }

    /// The next new message, which thereby counts as delivered. After an error the connection is useless.
    pub fn take<W: Message + Default, T: Wire<W>>(&mut self) -> Result<Option<T>, Malformed> {
        loop {
            let incoming = &mut self.connection.incoming;
            let Some((number, rest)) = incoming.all[incoming.used..].split_first_chunk() else { return Ok(None) };
            let Some((length, rest)) = rest.split_first_chunk() else { return Ok(None) };
            let (number, length) = (u64::from_be_bytes(*number), u32::from_be_bytes(*length) as usize);
            if length > MAX_MESSAGE_BYTES || (length > 0 && number > self.taken + 1) {
                return Err(Malformed("frame"));
            }
            let Some(payload) = rest.get(..length) else { return Ok(None) };
            incoming.used += HEADER_BYTES + length;
            if length == 0 {
                self.forget_until(number)?;
            } else if number > self.taken {
                let message = T::from_wire(W::decode(payload).map_err(|_| Malformed("frame"))?)?;
                self.taken = number;
                self.connection.untold_bytes += HEADER_BYTES + length;
                return Ok(Some(message));
            }
        }
    }

    fn forget_until(&mut self, number: u64) -> Result<(), Malformed> {
        if number > self.sent() {
            return Err(Malformed("acknowledgement"));
        }
        while self.acknowledged < number {
            self.kept_bytes -= self.kept.pop_front().map_or(0, |frame| frame.len());
            self.acknowledged += 1;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};
    use sluice_model::{Signal, ToStep};

    #[derive(Default)]
    struct End {
        exchange: Exchange,
        sent: Vec<ToStep>,
        received: Vec<ToStep>,
        /// On its way to this end.
        in_flight: Vec<u8>,
    }

    impl End {
        fn write_to(&mut self, other: &mut End, most: usize) {
            let bytes = self.exchange.outgoing(most).to_vec();
            self.exchange.wrote(bytes.len());
            other.in_flight.extend(bytes);
        }

        fn read(&mut self, most: usize) {
            self.exchange.feed(self.in_flight.drain(..most.min(self.in_flight.len())).as_slice());
            self.received.extend(std::iter::from_fn(|| self.exchange.take::<_, ToStep>().unwrap()));
        }

        fn cut(&mut self) {
            self.in_flight.clear();
            self.exchange.reconnect();
        }
    }

    fn settle(one: &mut End, other: &mut End) {
        let turn = |near: &mut End, far: &mut End| {
            let has_news = near.exchange.has_outgoing() || !far.in_flight.is_empty();
            if near.exchange.has_outgoing() {
                near.write_to(far, 1000);
            }
            far.read(1000);
            has_news
        };
        while turn(one, other) | turn(other, one) {}
    }

    #[test]
    fn a_little_goes_unacknowledged_but_a_full_window_opens_even_if_the_word_is_lost() {
        let (mut sender, mut receiver) = (End::default(), End::default());
        sender.exchange.send(ToStep::Signal(Signal(0)));
        settle(&mut sender, &mut receiver);
        assert_eq!((receiver.received.len(), sender.exchange.is_drained()), (1, false));
        for is_lost in [false, true] {
            while sender.exchange.has_room() {
                sender.exchange.send(ToStep::Input(vec![0; 1000].into()));
            }
            if is_lost {
                sender.write_to(&mut receiver, usize::MAX);
                receiver.read(usize::MAX);
                receiver.write_to(&mut sender, usize::MAX);
                [&mut sender, &mut receiver].into_iter().for_each(End::cut);
            }
            settle(&mut sender, &mut receiver);
            assert!(sender.exchange.has_room(), "lost: {is_lost}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn each_message_arrives_once_and_in_order_wherever_connections_are_cut(
            moves in prop::collection::vec((any::<bool>(), 0..8, 0..80usize), 0..200),
        ) {
            let (mut one, mut other) = (End::default(), End::default());
            for (index, (swap, kind, size)) in moves.into_iter().enumerate() {
                let (near, far) = if swap { (&mut one, &mut other) } else { (&mut other, &mut one) };
                match kind {
                    0 => [near, far].into_iter().for_each(End::cut),
                    1 | 2 => {
                        let message = ToStep::Input(vec![index as u8; size].into());
                        near.exchange.send(message.clone());
                        near.sent.push(message);
                    }
                    3..6 => near.write_to(far, size),
                    _ => near.read(size),
                }
            }
            settle(&mut one, &mut other);
            [&mut one, &mut other].into_iter().for_each(|end| end.exchange.acknowledge());
            settle(&mut one, &mut other);
            prop_assert!(one.exchange.is_drained() && other.exchange.is_drained());
            prop_assert_eq!((one.received, other.received), (other.sent, one.sent));
        }
    }

    #[test]
    fn gaps_huge_frames_and_acknowledgements_of_nothing_are_errors() {
        for frame in [[header(2, 1), vec![0]].concat(), header(1, MAX_MESSAGE_BYTES + 1), header(2, 0)] {
            let mut exchange = Exchange::default();
            exchange.send(ToStep::Signal(Signal(0)));
            exchange.feed(&frame);
            assert!(exchange.take::<_, ToStep>().is_err());
        }
    }
}
