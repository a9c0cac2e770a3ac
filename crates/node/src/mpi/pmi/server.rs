//! What PMI's requests mean. No I/O.
//!
//! The tasks share a store of keys and values. What one puts there, all can get after the next barrier.

use bstr::{BStr, BString, ByteSlice};
use std::collections::BTreeMap;

use super::wire::{Message, Version};
use crate::mpi::world::{MAX_VALUE_BYTES, World};
use sluice_model::{FromHub, ToHub};

const MAPPING_KEY: &str = "PMI_process_mapping";

#[derive(Debug, PartialEq, Eq)]
pub enum Action {
    /// To the task in this place among the node's.
    Reply {
        place: usize,
        reply: Message,
    },
    Tell(ToHub),
}

/// A request that is answered later.
struct Waiting {
    place: usize,
    request: Message,
}

pub struct Server {
    world: World,
    store: BTreeMap<BString, BString>,
    /// Put since the last barrier.
    unshared: Vec<(BString, BString)>,
    at_barrier: Vec<Waiting>,
    /// For this node's tasks only, and without a barrier.
    node_store: BTreeMap<BString, BString>,
    want_node_value: Vec<Waiting>,
    looking_up: Vec<Waiting>,
}

/// The start of the answer to a request.
fn answer(request: &Message) -> Message {
    let command = request.text("cmd").to_str_lossy();
    let name = match (request.version, &*command) {
        (Version::Two, command) => format!("{command}-response"),
        (_, "init") => "response_to_init".into(),
        (_, "barrier_in") => "barrier_out".into(),
        (_, "finalize") => "finalize_ack".into(),
        (_, command) => match command.strip_prefix("get_") {
            Some(subject) => subject.into(),
            None => format!("{}_result", command.trim_end_matches("_name")),
        },
    };
    let reply = Message { version: request.version, fields: Vec::new() }.with("cmd", name);
    // A client with threads tells its requests apart by this.
    request.get("thrid").into_iter().fold(reply, |reply, thread| reply.with("thrid", thread))
}

fn done(request: &Message) -> Message {
    answer(request).with("rc", "0")
}

fn failed(request: &Message) -> Message {
    answer(request).with("rc", "1")
}

fn found(request: &Message, value: Option<&BString>) -> Message {
    match (request.version, value) {
        (Version::One, Some(value)) => done(request).with("value", value),
        (Version::One, None) => failed(request),
        (Version::Two, Some(value)) => done(request).with("found", "TRUE").with("value", value),
        (Version::Two, None) => done(request).with("found", "FALSE"),
    }
}

fn name_done(request: &Message) -> Message {
    if request.version == Version::One { answer(request).with("info", "ok") } else { done(request) }
}

fn name_in(request: &Message) -> BString {
    request.get("service").unwrap_or(request.text("name")).into()
}

/// No client can send a key with a NUL in it.
fn ring_key(side: &str, rank: u32) -> BString {
    format!("\0{side}{rank}").into()
}

impl Server {
    pub fn new(world: World) -> Self {
        Server {
            store: [(MAPPING_KEY.into(), world.mapping().into())].into(),
            world,
            unshared: Vec::new(),
            at_barrier: Vec::new(),
            node_store: BTreeMap::new(),
            want_node_value: Vec::new(),
            looking_up: Vec::new(),
        }
    }

    pub fn request(&mut self, place: usize, request: Message) -> Vec<Action> {
        let rank = self.world.local_ranks()[place];
        let entry = || (BString::from(request.text("key")), BString::from(request.text("value")));
        let reply = |reply| Action::Reply { place, reply };
        match &**request.text("cmd") {
            b"put" | b"kvs-put" => {
                self.unshared.push(entry());
                vec![reply(done(&request))]
            }
            b"barrier_in" | b"kvs-fence" => self.enter_barrier(Waiting { place, request }),
            b"ring" => {
                let sides = ["ring-left", "ring-right"].map(|side| (ring_key(side, rank), request.text(side).into()));
                self.unshared.extend(sides);
                self.enter_barrier(Waiting { place, request })
            }
            b"info-putnodeattr" => {
                self.node_store.extend([entry()]);
                [reply(done(&request))].into_iter().chain(self.give_node_values()).collect()
            }
            b"info-getnodeattr" if request.text("wait").eq_ignore_ascii_case(b"true") => {
                self.want_node_value.push(Waiting { place, request });
                self.give_node_values()
            }
            b"publish_name" | b"name-publish" | b"unpublish_name" | b"name-unpublish" => {
                let change = ToHub::Publish { name: name_in(&request), port: request.get("port").map(Into::into) };
                vec![Action::Tell(change), reply(name_done(&request))]
            }
            b"lookup_name" | b"name-lookup" => {
                let name = name_in(&request);
                self.looking_up.push(Waiting { place, request });
                vec![Action::Tell(ToHub::Lookup { rank, name })]
            }
            b"abort" => vec![Action::Tell(ToHub::Abort { status: None })],
            // Of a request in several parts, only the last is answered.
            b"spawn" if request.get("spawnssofar") != request.get("totspawns") => Vec::new(),
            _ => vec![reply(self.inform(rank, &request))],
        }
    }

    /// The requests that change nothing.
    fn inform(&self, rank: u32, request: &Message) -> Message {
        let (size, key, ok) = (self.world.size().to_string(), request.text("key"), done(request));
        match &**request.text("cmd") {
            b"init" if request.text("pmi_version") == "2" => ok.with("pmi_version", "2").with("pmi_subversion", "0"),
            b"init" if request.text("pmi_version") == "1" => ok.with("pmi_version", "1").with("pmi_subversion", "1"),
            b"fullinit" => {
                let rank = rank.to_string();
                let fields = [("pmi-version", "2"), ("pmi-subversion", "0"), ("rank", &rank), ("size", &size)];
                let constants = [("appnum", "-1"), ("debugged", "FALSE"), ("pmiverbose", "FALSE")];
                fields.into_iter().chain(constants).fold(ok, |reply, (key, value)| reply.with(key, value))
            }
            b"get_maxes" => {
                ok.with("kvsname_max", "256").with("keylen_max", "64").with("vallen_max", MAX_VALUE_BYTES.to_string())
            }
            b"get_appnum" => ok.with("appnum", "-1"),
            b"get_universe_size" => ok.with("size", size),
            b"get_my_kvsname" => ok.with("kvsname", &self.world.name),
            b"job-getid" => ok.with("jobid", &self.world.name),
            b"get" | b"kvs-get" => found(request, self.store.get(key)),
            b"info-getjobattr" if key == "universeSize" => found(request, Some(&size.into())),
            b"info-getjobattr" => found(request, self.store.get(key).filter(|_| key == MAPPING_KEY)),
            b"info-getnodeattr" => found(request, self.node_store.get(key)),
            b"finalize" => ok,
            _ => failed(request),
        }
    }

    fn give_node_values(&mut self) -> Vec<Action> {
        let value = |waiting: &Waiting| self.node_store.get(waiting.request.text("key"));
        let served = self.want_node_value.extract_if(.., |waiting| value(waiting).is_some());
        served
            .map(|waiting| Action::Reply { place: waiting.place, reply: found(&waiting.request, value(&waiting)) })
            .collect()
    }

    fn enter_barrier(&mut self, waiting: Waiting) -> Vec<Action> {
        if self.at_barrier.iter().any(|other| other.place == waiting.place) {
            return vec![Action::Reply { place: waiting.place, reply: failed(&waiting.request) }];
        }
        self.at_barrier.push(waiting);
        if self.at_barrier.len() < self.world.local_ranks().len() {
            return Vec::new();
        }
        let payload = rmp_serde::to_vec(&std::mem::take(&mut self.unshared)).unwrap_or_default().into();
        vec![Action::Tell(ToHub::Gather { ranks: Vec::new(), payload })]
    }

    pub fn hear(&mut self, message: FromHub) -> Vec<Action> {
        match message {
            FromHub::Gathered { payloads, .. } => {
                let entries = |payload: &BString| rmp_serde::from_slice::<Vec<(BString, BString)>>(payload);
                self.store.extend(payloads.iter().flat_map(entries).flatten());
                std::mem::take(&mut self.at_barrier).iter().map(|waiting| self.release(waiting)).collect()
            }
            FromHub::Found { rank, port } => {
                let asker = self.looking_up.iter().position(|waiting| self.world.local_ranks()[waiting.place] == rank);
                let Some(Waiting { place, request }) = asker.map(|asker| self.looking_up.remove(asker)) else {
                    return Vec::new();
                };
                vec![Action::Reply { place, reply: looked_up(&request, port.as_ref().map(|port| port.as_bstr())) }]
            }
            // Only PMIx fetches from single tasks.
            FromHub::Wanted { .. } | FromHub::Fetched { .. } => Vec::new(),
        }
    }

    /// In a ring, a task gets what its neighbours gave for the sides that face it.
    fn release(&self, &Waiting { place, ref request }: &Waiting) -> Action {
        let mut reply = done(request);
        if request.text("cmd") == "ring" {
            let (rank, size) = (self.world.local_ranks()[place], self.world.size());
            let of = |side, rank| self.store.get(&ring_key(side, rank % size)).cloned().unwrap_or_default();
            reply = reply.with("ring-count", rank.to_string());
            reply = reply
                .with("ring-left", of("ring-right", rank + size - 1))
                .with("ring-right", of("ring-left", rank + 1));
        }
        Action::Reply { place, reply }
    }
}

fn looked_up(request: &Message, port: Option<&BStr>) -> Message {
    match (request.version, port) {
        (Version::One, Some(port)) => name_done(request).with("port", port),
        (Version::One, None) => answer(request).with("info", "fail"),
        (Version::Two, Some(port)) => done(request).with("value", port),
        (Version::Two, None) => failed(request),
    }
}
