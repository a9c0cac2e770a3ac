//! Amounts in the few cells that a column has.

use sluice_model::{Gauge, Seconds};

/// `45s`, `12m`, `2h14m`, `3d4h`.
pub fn length(Seconds(total): Seconds) -> String {
    let both = |large, large_unit, small, small_unit| match small {
        0 => format!("{large}{large_unit}"),
        _ => format!("{large}{large_unit}{small}{small_unit}"),
    };
    match total {
        0..60 => format!("{total}s"),
        60..3600 => format!("{}m", total / 60),
        3600..86_400 => both(total / 3600, "h", total / 60 % 60, "m"),
        _ => both(total / 86_400, "d", total / 3600 % 24, "h"),
    }
}

/// `500M`, `1.5G`, `63G`.
pub fn memory(mib: u64) -> String {
    let power = (mib.max(1).ilog2() / 10).min(3);
    let amount = mib as f64 / 1024_f64.powi(power.cast_signed());
    let digits = if amount < 9.95 { format!("{amount:.1}") } else { format!("{amount:.0}") };
    if mib == 0 {
        "0".into()
    } else {
        format!("{}{}", digits.trim_end_matches(".0"), ["M", "G", "T", "P"][power as usize])
    }
}

pub fn number(amount: u64) -> String {
    amount.to_string()
}

/// `3/8`, or nothing where there are none.
pub fn fraction(gauge: Gauge, write: fn(u64) -> String) -> String {
    if gauge.total == 0 { String::new() } else { format!("{}/{}", write(gauge.used), write(gauge.total)) }
}

#[test]
fn amounts_are_short() {
    assert_eq!([0, 500, 1024, 1536, 64_000, 3 << 20].map(memory), ["0", "500M", "1G", "1.5G", "62G", "3T"]);
    assert_eq!([59, 3600, 8040, 273_600].map(|total| length(Seconds(total))), ["59s", "1h", "2h14m", "3d4h"]);
}
