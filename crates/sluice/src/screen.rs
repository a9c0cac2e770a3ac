//! Where sluice's own commands write.

use anstyle::Style;
use sluice_model::Timestamp;
use sluice_model::text::screen::Screen;
use std::io::{self, ErrorKind, Write};

const WIDTH: usize = 100;

/// Styles reach only a terminal, and a closed pipe is no error.
pub fn print(text: &str) -> io::Result<()> {
    let written = anstream::stdout().lock().write_all(text.as_bytes());
    written.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

pub fn now() -> Timestamp {
    std::time::SystemTime::now().into()
}

pub fn rfc_3339(time: Timestamp) -> Option<String> {
    Some(jiff::Timestamp::from_second(time.0).ok()?.to_string())
}

pub fn terminal() -> Screen {
    let columns = rustix::termios::tcgetwinsize(io::stdout()).map_or(WIDTH, |size| size.ws_col.into());
    Screen { columns: if columns < 40 { WIDTH } else { columns.min(WIDTH) }, heading: Style::new().bold() }
}
