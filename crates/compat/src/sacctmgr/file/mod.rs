//! Slurm's file of accounts: `dump` writes it, and `load` reads it.

pub mod dump;
pub mod load;
mod syntax;
#[cfg(test)]
mod tests;
