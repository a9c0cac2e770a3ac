//! The values that sluice works with, and how each is written.
