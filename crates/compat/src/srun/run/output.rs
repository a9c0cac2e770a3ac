//! Writes the tasks' output and `srun`'s own remarks in order, on a thread of its own, so that signals
//! are still heeded while a reader is slow.

use rustix::event::{PollFd, PollFlags, poll};
use sluice_model::OutputStream;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::{fs::File, sync::Arc, thread};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};

use crate::console::Console;
use crate::failure::Message;

/// How many of the keepers' messages may wait to be written.
const BACKLOG: usize = 16;
/// `srun program | head` lets a program finish, as in Slurm, unless it writes this much more.
const MOST_UNREAD_BYTES: usize = 16 << 20;

enum Piece {
    Bytes(OutputStream, Vec<u8>, Option<OwnedSemaphorePermit>),
    Remark(Message),
    Mark(oneshot::Sender<()>),
}

pub struct Output {
    pieces: mpsc::UnboundedSender<Piece>,
    room: Arc<Semaphore>,
}

impl Output {
    /// Also returns where the first failure of either file is reported.
    pub fn start(output: File, error: File, quiet: bool, raw: bool) -> (Output, mpsc::UnboundedReceiver<io::Error>) {
        let (pieces, mut waiting) = mpsc::unbounded_channel();
        let (failed, failures) = mpsc::unbounded_channel();
        thread::spawn(move || {
            let mut console = Console::new("srun");
            console.set_quiet(quiet);
            let [mut output, mut error] =
                [output, error].map(|file| Sink { file, unread: 0, failed: Some(failed.clone()) });
            while let Some(piece) = waiting.blocking_recv() {
                match piece {
                    Piece::Bytes(OutputStream::Output, bytes, _room) => output.write(&bytes),
                    Piece::Bytes(OutputStream::Error, bytes, _room) => error.write(&bytes),
                    Piece::Remark(Message::Info(_)) if quiet => {}
                    Piece::Remark(message) => {
                        console.say(&message);
                        if raw && io::stderr().is_terminal() {
                            let _ = io::stderr().write_all(b"\r");
                        }
                    }
                    Piece::Mark(reached) => _ = reached.send(()),
                }
            }
        });
        (Output { pieces, room: Arc::new(Semaphore::new(BACKLOG)) }, failures)
    }

    /// Waits until there is room for more. The room is free again once what it was used for is written.
    pub async fn room(&self) -> Option<OwnedSemaphorePermit> {
        self.room.clone().acquire_owned().await.ok()
    }

    pub fn write(&self, stream: OutputStream, bytes: Vec<u8>, room: Option<OwnedSemaphorePermit>) {
        let _ = self.pieces.send(Piece::Bytes(stream, bytes, room));
    }

    pub fn say(&self, message: Message) {
        let _ = self.pieces.send(Piece::Remark(message));
    }

    pub fn info(&self, text: impl ToString) {
        self.say(Message::Info(text.to_string()));
    }

    pub fn error(&self, text: impl ToString) {
        self.say(Message::Error(text.to_string()));
    }

    pub async fn written(&self) {
        let (mark, reached) = oneshot::channel();
        let _ = self.pieces.send(Piece::Mark(mark));
        let _ = reached.await;
    }
}

struct Sink {
    file: File,
    unread: usize,
    /// Absent once it has failed.
    failed: Option<mpsc::UnboundedSender<io::Error>>,
}

impl Sink {
    fn write(&mut self, bytes: &[u8]) {
        let Err(error) = write_patiently(&self.file, bytes) else { return };
        self.unread += bytes.len();
        if error.kind() != ErrorKind::BrokenPipe || self.unread > MOST_UNREAD_BYTES {
            self.failed.take().map(|failed| failed.send(error));
        }
    }
}

/// Whoever shares the descriptor may have made it non-blocking.
fn write_patiently(mut file: &File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match file.write(bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                _ = poll(&mut [PollFd::new(file, PollFlags::OUT)], None)
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
