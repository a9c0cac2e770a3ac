//! What `squeue` and `sinfo` share: tables of fields, the `-o` and `-O` formats, columns, sorting and repetition.

mod field;
mod format;
pub mod growth;
mod layout;
mod report;
mod sort;
#[cfg(test)]
mod tests;
mod value;

#[cfg(test)]
pub use field::faulty_fields;
pub use field::{Field, Subject};
pub use format::Format;
pub use layout::Layout;
pub use report::{Reporting, help_letters, help_names, help_words};
pub use sort::{SortKey, sort_letters, sorted};
pub use value::Value;

/// The entries of a comma-separated list. Empty ones are passed over.
pub fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').filter(|entry| !entry.is_empty())
}
