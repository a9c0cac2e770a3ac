//! Values that several commands print alike.

pub mod job;
pub mod node;
