//! Durable state and job history.
