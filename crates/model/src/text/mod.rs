//! Values in the notations that Slurm's commands and files use.

pub mod binding;
pub mod date;
pub mod duration;
pub mod gres;
pub mod hostlist;
pub mod licenses;
pub mod memory;
pub mod page;
pub mod pattern;
pub mod plain;
pub mod screen;
#[cfg(test)]
pub(crate) mod tests;
pub mod tres;

/// Digits alone: `str::parse` also takes a sign.
fn whole_number(text: &str) -> Option<u64> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}

/// Splits after the leading digits.
fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}
