//! PMI-1 and PMI-2, which MPICH and its kin speak on the socket `PMI_FD`. This file is the I/O around `Server`.

mod server;
#[cfg(test)]
mod tests;
mod wire;

use anyhow::Result;
use std::io::{BufReader, Write};
use std::os::unix::net::UnixStream;
use std::sync::mpsc;
use std::thread;

use super::world::World;
use super::{Greeting, receive, send};
use server::{Action, Server};
use sluice_model::{FromHub, MpiFrames};
use wire::{Message, Reader};

enum Event {
    Request { place: usize, request: Message },
    Hub(FromHub),
    KeeperGone,
}

/// Until the keeper goes. `tasks` are in the order of the node's ranks.
pub fn serve(world: World, keeper: &UnixStream, tasks: Vec<UnixStream>) -> Result<()> {
    let (events, inbox) = mpsc::channel();
    for (place, task) in tasks.iter().enumerate() {
        let (events, mut reader) = (events.clone(), Reader::new(BufReader::new(task.try_clone()?)));
        let task = task.try_clone()?;
        thread::Builder::new().spawn(move || {
            while let Some(request) = reader.request() {
                let _ = events.send(Event::Request { place, request });
            }
            // A task that has talked nonsense gets an error rather than silence.
            let _ = task.shutdown(std::net::Shutdown::Both);
        })?;
    }
    let hub = keeper.try_clone()?;
    thread::Builder::new().spawn(move || {
        let mut frames = MpiFrames::default();
        while let Ok(Some(message)) = receive(&hub, &mut frames) {
            let _ = events.send(Event::Hub(message));
        }
        let _ = events.send(Event::KeeperGone);
    })?;

    let variables = |rank: &u32| {
        let values =
            [("PMI_JOBID", world.name.clone()), ("PMI_RANK", rank.to_string()), ("PMI_SIZE", world.size().to_string())];
        values.map(|(name, value)| (name.into(), value.into())).to_vec()
    };
    send(keeper, &Greeting::Ok(world.local_ranks().iter().map(variables).collect()))?;

    let mut server = Server::new(world);
    for event in inbox {
        let actions = match event {
            Event::Request { place, request } => server.request(place, request),
            Event::Hub(message) => server.hear(message),
            Event::KeeperGone => break,
        };
        for action in actions {
            match action {
                // A task that has died needs no answer.
                Action::Reply { place, reply } => drop((&tasks[place]).write_all(&reply.encode())),
                Action::Tell(message) => send(keeper, &message)?,
            }
        }
    }
    Ok(())
}
