//! Why the controller would not do what was asked.

/// Each is worded as Slurm words it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum RefusalCode {
    #[strum(to_string = "Access/permission denied")]
    AccessDenied,
    #[strum(to_string = "Invalid user id")]
    InvalidUser,
    #[strum(to_string = "Invalid job id specified")]
    InvalidJobId,
    #[strum(to_string = "Job/step already completing or completed")]
    AlreadyDone,
    #[strum(to_string = "Job has already finished")]
    JobFinished,
    #[strum(to_string = "Job is no longer pending execution")]
    JobNotPending,
    #[strum(to_string = "Job is pending execution")]
    JobPending,
    #[strum(to_string = "Job is not running")]
    JobNotRunning,
    #[strum(to_string = "Job is current suspended, requested operation disabled")]
    JobSuspended,
    #[strum(to_string = "Job is not suspended")]
    JobNotSuspended,
    #[strum(to_string = "Job is in held state, pending scheduler release")]
    JobHeld,
    #[strum(to_string = "Requested operation is presently disabled")]
    Disabled,
    #[strum(to_string = "Requested operation not supported on this system")]
    NotSupported,
    #[strum(to_string = "Invalid partition name specified")]
    InvalidPartition,
    #[strum(to_string = "No partition specified or system default partition")]
    NoDefaultPartition,
    #[strum(to_string = "Required partition not available (inactive or drain)")]
    PartitionNotAvailable,
    #[strum(to_string = "Partition is in use")]
    PartitionInUse,
    #[strum(to_string = "Invalid partition name specified")]
    DuplicatePartition,
    #[strum(to_string = "User's group not permitted to use this partition")]
    GroupNotPermitted,
    #[strum(to_string = "Requested partition configuration not available now")]
    PartitionConfigUnavailable,
    #[strum(to_string = "Requested node configuration is not available")]
    NodeConfigUnavailable,
    /// No node has that much memory. `sbatch` says so in a line before this one.
    #[strum(to_string = "Requested node configuration is not available")]
    MemoryUnsatisfiable,
    #[strum(to_string = "Requested node configuration is not available")]
    CpusUnsatisfiable,
    #[strum(to_string = "Requested node configuration is not available")]
    TmpDiskUnsatisfiable,
    #[strum(to_string = "More processors requested than permitted")]
    TooManyCpus,
    #[strum(to_string = "Node count specification invalid")]
    InvalidNodeCount,
    #[strum(to_string = "Task count specification invalid")]
    InvalidTaskCount,
    #[strum(to_string = "CPU count specification invalid")]
    InvalidCpuCount,
    #[strum(to_string = "Invalid node name specified")]
    InvalidNodeName,
    #[strum(to_string = "Invalid node state specified")]
    InvalidNodeState,
    #[strum(to_string = "Requested nodes are busy")]
    NodesBusy,
    #[strum(to_string = "Required node not available (down, drained or reserved)")]
    NodeNotAvailable,
    #[strum(to_string = "Invalid feature specification")]
    InvalidFeature,
    #[strum(to_string = "Active features not subset of available features")]
    ActiveFeaturesMissing,
    #[strum(to_string = "Invalid generic resource (gres) specification")]
    InvalidGres,
    #[strum(to_string = "Memory required by task is not available")]
    InvalidMemory,
    #[strum(to_string = "Requested time limit is invalid (missing or exceeds some limit)")]
    InvalidTimeLimit,
    #[strum(to_string = "Invalid time-min specification (exceeds job's time or other limits)")]
    InvalidTimeMin,
    #[strum(to_string = "Invalid time specified")]
    InvalidTime,
    #[strum(to_string = "Invalid job array specification")]
    InvalidArray,
    #[strum(to_string = "Job dependency problem")]
    DependencyProblem,
    #[strum(to_string = "Circular job dependency")]
    CircularDependency,
    #[strum(to_string = "Invalid --nice value")]
    InvalidNice,
    #[strum(to_string = "Invalid account or account/partition combination specified")]
    InvalidAccount,
    #[strum(to_string = "Invalid qos specification")]
    InvalidQos,
    #[strum(to_string = "Invalid license specification")]
    InvalidLicense,
    #[strum(to_string = "Pathname of a file, directory or other parameter too long")]
    TooLong,
    #[strum(to_string = "Resource temporarily unavailable")]
    QueueFull,
    #[strum(to_string = "Requested reservation is invalid")]
    InvalidReservation,
    #[strum(to_string = "Access denied to requested reservation")]
    ReservationAccessDenied,
    #[strum(to_string = "Requested reservation not usable now")]
    ReservationNotUsable,
    #[strum(to_string = "Requested reservation is in use")]
    ReservationInUse,
    #[strum(to_string = "Requested reservation overlaps with another reservation")]
    ReservationOverlap,
    #[strum(to_string = "Duplicate reservation name")]
    DuplicateReservation,
    #[strum(to_string = "Reservation request lacks users, groups or accounts")]
    ReservationEmpty,
    #[strum(to_string = "Reservation already started")]
    ReservationStarted,
    #[strum(to_string = "Reservations can't have users and groups specified, only one or the other")]
    ReservationUsersAndGroups,
    #[strum(to_string = "Reservation given is not skipable, try deleting instead")]
    ReservationNoSkip,
    #[strum(to_string = "Core-based reservation can not be updated")]
    ReservationOfCores,
    #[strum(to_string = "Invalid Trackable RESource (TRES) specification")]
    InvalidReservedTres,
    /// `JobSubmitPlugins` said no.
    #[strum(to_string = "Unspecified error")]
    SiteRule,
    #[strum(to_string = "Invalid configuration")]
    InvalidConfiguration,
    #[strum(to_string = "Unable to save the change; nothing was changed")]
    NotSaved,
    #[strum(to_string = "Unable to read the job history")]
    Unreadable,
    #[strum(to_string = "Step limit reached for this job")]
    StepLimit,
    /// The detail is the system's description of the error.
    #[strum(to_string = "The file could not be written")]
    NotCopied,
    #[strum(to_string = "The accounts were changed meanwhile")]
    Outdated,
    #[strum(to_string = "Job(s) active, cancel job(s) before remove")]
    JobsActive,
    #[strum(to_string = "Coordinators can not increase job limits beyond the parent ones")]
    CoordinatorLimits,
    #[strum(to_string = "QOS Preemption loop detected")]
    PreemptionLoop,
    /// The detail says what would be wrong with them.
    #[strum(to_string = "The accounts cannot be changed in that way")]
    InvalidAccounts,
    /// The detail starts with the limit's reason code, and a colon.
    #[strum(to_string = "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)")]
    AccountingPolicy,
    #[strum(to_string = "Invalid wckey specification")]
    InvalidWckey,
    #[strum(to_string = "Licenses currently unavailable")]
    LicensesBusy,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Refusal {
    pub code: RefusalCode,
    /// The value, the limit and the valid choices, in sluice's own words. It may be empty.
    pub detail: String,
    /// Shown in place of the code's words: a site's rules may give any of Slurm's errors.
    pub wording: Option<String>,
    /// Lines to print ahead of the error.
    pub messages: Vec<String>,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.wording {
            Some(wording) => wording.fmt(f),
            None => self.code.fmt(f),
        }
    }
}

impl RefusalCode {
    pub fn because(self, detail: impl ToString) -> Refusal {
        Refusal { detail: detail.to_string(), ..self.into() }
    }
}

impl From<RefusalCode> for Refusal {
    fn from(code: RefusalCode) -> Self {
        Refusal { code, detail: String::new(), wording: None, messages: Vec::new() }
    }
}
