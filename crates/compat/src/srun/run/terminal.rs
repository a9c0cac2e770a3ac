//! The user's terminal under `--pty`.

use rustix::termios::{self, OptionalActions, Termios};
use sluice_model::WindowSize;
use std::io;

pub fn size() -> io::Result<WindowSize> {
    let size = termios::tcgetwinsize(io::stdin())?;
    Ok(WindowSize { rows: size.ws_row.into(), columns: size.ws_col.into() })
}

/// While this lives every key goes to the task, whose own terminal gives it a meaning.
pub struct RawMode(Termios);

impl RawMode {
    pub fn enter() -> io::Result<RawMode> {
        let mode = RawMode(termios::tcgetattr(io::stdin())?);
        mode.apply()?;
        Ok(mode)
    }

    /// Needed again after a stop, since the shell puts its own settings back.
    pub fn apply(&self) -> io::Result<()> {
        let mut raw = self.0.clone();
        raw.make_raw();
        Ok(termios::tcsetattr(io::stdin(), OptionalActions::Now, &raw)?)
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        // A terminal that has hung up has no settings to restore.
        let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, &self.0);
    }
}
