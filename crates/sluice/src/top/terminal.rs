//! The terminal, which is given back as it was found: at the end, on a panic, and before a signal stops or ends us.

use anyhow::Context;
use ratatui::DefaultTerminal;
use ratatui::buffer::Buffer;
use ratatui::crossterm::terminal::{EnterAlternateScreen, enable_raw_mode};
use ratatui::crossterm::{cursor, execute};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
use signal_hook::iterator::Signals;
use signal_hook::low_level::{emulate_default_handler, raise};
use std::sync::{Arc, Mutex};
use std::{io, thread};

use super::{Line, Message, lock};

/// Empty once it has been given back for good.
type Shared = Mutex<Option<DefaultTerminal>>;

pub struct Terminal(Arc<Shared>);

impl Terminal {
    pub(super) fn take(line: Line) -> anyhow::Result<Terminal> {
        let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP])?;
        // This also sets the hook that gives the terminal back before a panic's message is written.
        let shared = Arc::new(Mutex::new(Some(ratatui::try_init().context("cannot use the terminal")?)));
        let terminal = Terminal(shared.clone());
        thread::spawn(move || {
            while signals.forever().next().is_some_and(|signal| yield_to(signal, &shared).is_ok()) {
                line.send(Message::Redraw);
            }
        });
        Ok(terminal)
    }

    pub fn draw(&self, paint: impl FnOnce(&mut Buffer)) -> io::Result<()> {
        lock(&self.0).as_mut().map_or(Ok(()), |terminal| terminal.draw(|frame| paint(frame.buffer_mut())).map(drop))
    }

    pub fn wipe(&self) -> io::Result<()> {
        lock(&self.0).as_mut().map_or(Ok(()), wipe)
    }

    /// In raw mode the key for this makes no signal.
    pub fn suspend(&self) -> io::Result<()> {
        raise(SIGTSTP)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // Its own `drop` would panic on a terminal that has hung up.
        std::mem::forget(lock(&self.0).take());
        // After a panic the hook has left the alternate screen, and leaving it again would move the cursor.
        let _ = if thread::panicking() { execute!(io::stdout(), cursor::Show) } else { give_back() };
    }
}

fn give_back() -> io::Result<()> {
    ratatui::try_restore().and(execute!(io::stdout(), cursor::Show))
}

/// Returns only if the signal stopped us, and we have been continued.
fn yield_to(signal: i32, shared: &Shared) -> io::Result<()> {
    let mut held = lock(shared);
    let _ = held.as_ref().map(|_| give_back());
    emulate_default_handler(signal)?;
    let Some(terminal) = held.as_mut() else { return Ok(()) };
    enable_raw_mode()?;
    execute!(io::stdout(), EnterAlternateScreen)?;
    wipe(terminal)
}

/// `clear` would ask where the cursor is, and the keyboard's thread would take the answer.
fn wipe(terminal: &mut DefaultTerminal) -> io::Result<()> {
    let area = terminal.size()?.into();
    terminal.resize(area)
}
