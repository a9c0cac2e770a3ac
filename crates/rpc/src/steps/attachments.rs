//! `srun`'s end of a step's exchanges: one for each node, attached anew for as long as it takes.

use sluice_model::{Access, FromStep, ToStep};
use std::time::Duration;
use tokio::{sync::mpsc, task::JoinSet};

use super::exchange::Exchange;
use super::{CHUNK_BYTES, INPUT_WINDOW, NodeLink};
use crate::ClientError;

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StepEvent {
    Attached,
    Message(FromStep),
    /// An attachment has ended, or an attempt has failed. Another follows.
    Detached(ClientError),
}

pub struct Attachments {
    nodes: Vec<Outbox>,
    events: mpsc::Receiver<(usize, StepEvent)>,
    tasks: JoinSet<()>,
}

struct Outbox {
    messages: mpsc::UnboundedSender<ToStep>,
    input_on_its_way: usize,
}

impl Attachments {
    /// Call it inside a runtime. Nodes are known by their positions in `access.nodes`.
    pub fn open(access: &Access) -> Attachments {
        let (sender, events) = mpsc::channel(4);
        let mut tasks = JoinSet::new();
        let attach = |node| {
            let (messages, waiting) = mpsc::unbounded_channel();
            let (link, events) = (NodeLink::new(access, node), sender.clone());
            let attachment = Attachment { node, link, waiting, events, exchange: Exchange::default(), finished: false };
            tasks.spawn(attachment.keep());
            Outbox { messages, input_on_its_way: 0 }
        };
        Attachments { nodes: (0..access.nodes.len()).map(attach).collect(), events, tasks }
    }

    /// Input may be sent only while `has_input_room`, 64 KiB at most.
    pub fn send(&mut self, node: usize, message: ToStep) {
        let Some(outbox) = self.nodes.get_mut(node) else { return };
        if let ToStep::Input(bytes) = &message {
            outbox.input_on_its_way += bytes.len();
        }
        // A keeper that has finished needs no more messages.
        let _ = outbox.messages.send(message);
    }

    pub fn has_input_room(&self, node: usize) -> bool {
        self.nodes[node].input_on_its_way < INPUT_WINDOW
    }

    /// While nobody calls this, the tasks' output is held back. It is safe to cancel.
    pub async fn next(&mut self) -> (usize, StepEvent) {
        let Some((node, event)) = self.events.recv().await else { return std::future::pending().await };
        if let StepEvent::Message(FromStep::InputTaken(bytes)) = event {
            let on_its_way = &mut self.nodes[node].input_on_its_way;
            *on_its_way = on_its_way.saturating_sub(bytes as usize);
        }
        (node, event)
    }

    /// Returns when each keeper that has sent `Finished` knows that it arrived, and so has gone.
    pub async fn close(&mut self) {
        self.nodes.clear();
        while self.events.recv().await.is_some() {}
        self.tasks.shutdown().await;
    }
}

struct Attachment {
    node: usize,
    link: NodeLink,
    waiting: mpsc::UnboundedReceiver<ToStep>,
    events: mpsc::Sender<(usize, StepEvent)>,
    exchange: Exchange,
    /// Only its acknowledgement is left to deliver.
    finished: bool,
}

impl Attachment {
    async fn keep(mut self) {
        let mut pause = FIRST_PAUSE;
        loop {
            let cause = match self.attend(&mut pause).await {
                Ok(()) | Err(ClientError::Refused(_)) if self.finished => return,
                Ok(()) => ClientError::Failed("the step's keeper has gone".into()),
                Err(cause) => cause,
            };
            if !self.finished && (self.waiting.is_closed() || !self.tell(StepEvent::Detached(cause)).await) {
                return;
            }
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    async fn tell(&self, event: StepEvent) -> bool {
        self.events.send((self.node, event)).await.is_ok()
    }

    /// One connection, from its start to its end.
    async fn attend(&mut self, pause: &mut Duration) -> Result<(), ClientError> {
        self.exchange.reconnect();
        let (outgoing, chunks) = mpsc::channel(1);
        let attaching = self.link.attach(chunks);
        // What there is to say already goes out with the call, rather than a round trip later.
        while let Ok(message) = self.waiting.try_recv() {
            self.exchange.send(message);
        }
        if self.exchange.has_outgoing() {
            let _ = outgoing.try_send(next_chunk(&mut self.exchange));
        }
        let mut incoming = attaching.await?;
        self.tell(StepEvent::Attached).await;
        let mut taken: Option<FromStep> = None;
        // Nothing is read while a message waits to be handed over, so none is lost with the connection.
        loop {
            if taken.is_none() {
                taken = self.exchange.take()?;
                // The keeper stays until it hears this.
                if taken == Some(FromStep::Finished) {
                    self.exchange.acknowledge();
                }
            }
            tokio::select! {
                Some(message) = self.waiting.recv() => self.exchange.send(message),
                Ok(place) = outgoing.reserve(), if self.exchange.has_outgoing() => place.send(next_chunk(&mut self.exchange)),
                place = self.events.reserve(), if taken.is_some() => {
                    let (Ok(place), Some(message)) = (place, taken.take()) else { return Ok(()) };
                    self.finished |= message == FromStep::Finished;
                    *pause = FIRST_PAUSE;
                    place.send((self.node, StepEvent::Message(message)));
                }
                chunk = incoming.message(), if taken.is_none() => match chunk? {
                    Some(chunk) => self.exchange.feed(&chunk),
                    None => return Ok(()),
                },
            }
        }
    }
}

fn next_chunk(exchange: &mut Exchange) -> Vec<u8> {
    let chunk = exchange.outgoing(CHUNK_BYTES).to_vec();
    exchange.wrote(chunk.len());
    chunk
}
