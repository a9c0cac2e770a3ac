//! Slurm's reason codes.

use serde::{Deserialize, Serialize};

/// Why a job waits or ended, in one word. For a waiting job it is derived from its blocker.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::EnumIter,
)]
pub enum Reason {
    #[default]
    None,
    Priority,
    Dependency,
    Resources,
    PartitionNodeLimit,
    PartitionTimeLimit,
    PartitionDown,
    PartitionInactive,
    PartitionConfig,
    JobHeldAdmin,
    JobHeldUser,
    BeginTime,
    Reservation,
    ReservationDeleted,
    ReqNodeNotAvail,
    #[strum(to_string = "ReqNodeNotAvail, Reserved for maintenance")]
    ReservedForMaintenance,
    #[strum(to_string = "ReqNodeNotAvail, May be reserved for other job")]
    ReservedForOthers,
    #[strum(to_string = "Nodes required for job are DOWN, DRAINED or reserved for jobs in higher priority partitions")]
    NodesUnavailable,
    BadConstraints,
    MaxMemPerLimit,
    AccountNotAllowed,
    #[strum(to_string = "QOSNotAllowed")]
    QosNotAllowed,
    DependencyNeverSatisfied,
    JobArrayTaskLimit,
    JobHoldMaxRequeue,
    #[strum(to_string = "job requeued in held state")]
    RequeuedHeld,
    #[strum(to_string = "launch failed requeued held")]
    LaunchFailedHeld,
    NodeDown,
    JobLaunchFailure,
    NonZeroExitCode,
    RaisedSignal,
    TimeLimit,
    OutOfMemory,
    DeadLine,
}
