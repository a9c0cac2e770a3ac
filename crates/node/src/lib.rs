//! The node daemon and the supervisor of each job.
