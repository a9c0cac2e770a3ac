//! A job's life, from submission until it is forgotten.

mod admission;
mod arrays;
mod choices;
mod clock;
mod dependency;
mod enrolment;
mod grounds;
mod holdings;
mod life;
mod notice;
mod outcome;
mod records;
mod submit;
mod warnings;

pub(crate) use admission::check_texts;
pub(crate) use arrays::{Arrays, folded, set_tasks};
pub(crate) use clock::least_length;
pub(crate) use holdings::held_until;
pub(crate) use life::termination;
pub(crate) use records::{Entry, Indexes, ids_under};
pub use submit::{Applicant, Stored};
