//! The event loop around the scheduling core.
