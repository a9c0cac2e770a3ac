//! Signals by name.

use nix::sys::signal::Signal as Named;
use sluice_model::Signal;

/// The last of Linux's real-time signals.
const HIGHEST: i32 = 64;

/// `USR1`, `sigusr1` or `10`.
pub fn parse(text: &str) -> Option<Signal> {
    let text = text.trim().to_ascii_uppercase();
    if let Ok(number) = text.parse() {
        return (0..=HIGHEST).contains(&number).then_some(Signal(number));
    }
    let named: Named = format!("SIG{}", text.strip_prefix("SIG").unwrap_or(&text)).parse().ok()?;
    Some(Signal(named as i32))
}

/// `USR1`, or the number of a signal that has no name.
pub fn name(signal: Signal) -> String {
    Named::try_from(signal.0).map_or_else(|_| signal.to_string(), |named| named.as_str().replacen("SIG", "", 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_signal_is_read_back_from_its_name() {
        for number in 0..=HIGHEST {
            assert_eq!(parse(&name(Signal(number))), Some(Signal(number)));
        }
        assert_eq!(parse("sigusr1"), Some(Signal(10)));
        assert_eq!([parse("NOSUCH"), parse("65"), parse("-1"), parse("")], [None; 4]);
    }
}
