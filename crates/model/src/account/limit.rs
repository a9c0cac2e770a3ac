//! The limits of associations and QOS, and Slurm's reason code for each.

use serde::{Deserialize, Serialize};

use crate::{Reason, Resource};

/// One limit on one resource: `Resource::Jobs` where jobs are counted, and `Resource::Time` for a wall time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Limit {
    pub kind: LimitKind,
    pub resource: Resource,
    /// In the resource's unit; for the kinds that end in `Mins`, times minutes.
    pub value: u64,
}

/// Under the names that `sacctmgr` gives them, in the order in which Slurm looks at them.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display, strum::EnumIter,
)]
pub enum LimitKind {
    GrpJobs,
    GrpWall,
    MaxJobsPerAccount,
    MaxJobsPerUser,
    MaxJobs,
    MaxWall,
    #[strum(to_string = "GrpTRESMins")]
    GrpTresMins,
    #[strum(to_string = "GrpTRES")]
    GrpTres,
    #[strum(to_string = "GrpTRESRunMins")]
    GrpTresRunMins,
    #[strum(to_string = "MaxTRESMinsPerJob")]
    MaxTresMinsPerJob,
    #[strum(to_string = "MaxTRESPerJob")]
    MaxTresPerJob,
    #[strum(to_string = "MaxTRESPerNode")]
    MaxTresPerNode,
    #[strum(to_string = "MinTRESPerJob")]
    MinTresPerJob,
    #[strum(to_string = "MaxTRESPerAccount")]
    MaxTresPerAccount,
    #[strum(to_string = "MaxTRESPerUser")]
    MaxTresPerUser,
    #[strum(to_string = "MaxTRESRunMinsPerAccount")]
    MaxTresRunMinsPerAccount,
    #[strum(to_string = "MaxTRESRunMinsPerUser")]
    MaxTresRunMinsPerUser,
    GrpSubmitJobs,
    MaxSubmitJobsPerAccount,
    MaxSubmitJobsPerUser,
    MaxSubmitJobs,
    GrpJobsAccrue,
    MaxJobsAccruePerAccount,
    MaxJobsAccruePerUser,
    MaxJobsAccrue,
    /// A job of lower priority is promised no place in the plan.
    MinPrioThreshold,
}

/// What a limit is held against.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Measure {
    /// One job's size or time limit.
    Job,
    /// One job's size, from below.
    JobAtLeast,
    /// What one job has of each node.
    JobOnNode,
    /// One job's size times its time limit.
    JobMinutes,
    /// What jobs hold at a time.
    Held,
    /// What running jobs hold, times the minutes that they have left.
    MinutesLeft,
    /// What jobs have held, times minutes, as it decays.
    Consumed,
    /// Jobs that wait or run.
    Submitted,
    /// Jobs whose priority grows as they wait.
    Accruing,
    Priority,
}

impl Measure {
    /// Whether other jobs count too.
    pub fn is_pooled(self) -> bool {
        (Measure::Held..=Measure::Accruing).contains(&self)
    }
}

/// Whose jobs count together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// All of the QOS, or all at and below the association that has the limit.
    Group,
    Account,
    User,
}

impl LimitKind {
    pub fn measure(self) -> Measure {
        use LimitKind::*;
        match self {
            MaxWall | MaxTresPerJob => Measure::Job,
            MinTresPerJob => Measure::JobAtLeast,
            MaxTresPerNode => Measure::JobOnNode,
            MaxTresMinsPerJob => Measure::JobMinutes,
            GrpJobs | MaxJobsPerAccount | MaxJobsPerUser | MaxJobs => Measure::Held,
            GrpTres | MaxTresPerAccount | MaxTresPerUser => Measure::Held,
            GrpTresRunMins | MaxTresRunMinsPerAccount | MaxTresRunMinsPerUser => Measure::MinutesLeft,
            GrpWall | GrpTresMins => Measure::Consumed,
            GrpSubmitJobs | MaxSubmitJobsPerAccount | MaxSubmitJobsPerUser | MaxSubmitJobs => Measure::Submitted,
            GrpJobsAccrue | MaxJobsAccruePerAccount | MaxJobsAccruePerUser | MaxJobsAccrue => Measure::Accruing,
            MinPrioThreshold => Measure::Priority,
        }
    }

    /// An association passes every limit that is not a group's down to each user below it.
    pub fn reach(self) -> Reach {
        use LimitKind::*;
        match self {
            GrpJobs | GrpWall | GrpTresMins | GrpTres | GrpTresRunMins | GrpSubmitJobs | GrpJobsAccrue => Reach::Group,
            MaxJobsPerAccount | MaxTresPerAccount | MaxTresRunMinsPerAccount => Reach::Account,
            MaxSubmitJobsPerAccount | MaxJobsAccruePerAccount => Reach::Account,
            _ => Reach::User,
        }
    }

    /// The limit of a QOS that takes the place of this one of an association.
    pub fn in_qos(self) -> LimitKind {
        match self {
            LimitKind::MaxJobs => LimitKind::MaxJobsPerUser,
            LimitKind::MaxSubmitJobs => LimitKind::MaxSubmitJobsPerUser,
            LimitKind::MaxJobsAccrue => LimitKind::MaxJobsAccruePerUser,
            same => same,
        }
    }

    pub fn reason(self, resource: &Resource, of_qos: bool) -> Reason {
        use {LimitKind as Kind, Reason::*};
        let by_resource: &[Reason] = match (self, of_qos) {
            (Kind::GrpJobs, true) => &[QosGrpJobsLimit],
            (Kind::GrpJobs, false) => &[AssocGrpJobsLimit],
            (Kind::GrpWall, true) => &[QosGrpWallLimit],
            (Kind::GrpWall, false) => &[AssocGrpWallLimit],
            (Kind::MaxWall, true) => &[QosMaxWallDurationPerJobLimit],
            (Kind::MaxWall, false) => &[AssocMaxWallDurationPerJobLimit],
            (Kind::GrpSubmitJobs, true) => &[QosGrpSubmitJobsLimit],
            (Kind::GrpSubmitJobs, false) => &[AssocGrpSubmitJobsLimit],
            (Kind::MaxJobsPerAccount, _) => &[MaxJobsPerAccount],
            (Kind::MaxJobsPerUser, _) => &[QosMaxJobsPerUserLimit],
            (Kind::MaxJobs, _) => &[AssocMaxJobsLimit],
            (Kind::MaxSubmitJobsPerAccount, _) => &[MaxSubmitJobsPerAccount],
            (Kind::MaxSubmitJobsPerUser, _) => &[QosMaxSubmitJobPerUserLimit],
            (Kind::MaxSubmitJobs, _) => &[AssocMaxSubmitJobLimit],
            (Kind::GrpTres, true) => {
                &[QosGrpCpuLimit, QosGrpMemLimit, QosGrpNodeLimit, QosGrpBilling, QosGrpGres, QosGrpLicense]
            }
            (Kind::GrpTresMins, true) => &[
                QosGrpCpuMinutesLimit,
                QosGrpMemoryMinutes,
                QosGrpNodeMinutes,
                QosGrpBillingMinutes,
                QosGrpGresMinutes,
                QosGrpLicenseMinutes,
            ],
            (Kind::GrpTresRunMins, true) => &[
                QosGrpCpuRunMinutesLimit,
                QosGrpMemoryRunMinutes,
                QosGrpNodeRunMinutes,
                QosGrpBillingRunMinutes,
                QosGrpGresRunMinutes,
                QosGrpLicenseRunMinutes,
            ],
            (Kind::MaxTresPerJob, true) => &[
                QosMaxCpuPerJobLimit,
                QosMaxMemoryPerJob,
                QosMaxNodePerJobLimit,
                QosMaxBillingPerJob,
                QosMaxGresPerJob,
                QosMaxLicensePerJob,
            ],
            (Kind::MaxTresPerNode, true) => &[
                QosMaxCpuPerNode,
                QosMaxMemoryPerNode,
                QosMaxCpuPerNode,
                QosMaxBillingPerNode,
                QosMaxGresPerNode,
                QosMaxCpuPerNode,
            ],
            (Kind::MaxTresMinsPerJob, true) => &[
                QosMaxCpuMinutesPerJobLimit,
                QosMaxMemoryMinutesPerJob,
                QosMaxNodeMinutesPerJob,
                QosMaxBillingMinutesPerJob,
                QosMaxGresMinutesPerJob,
                QosMaxLicenseMinutesPerJob,
            ],
            (Kind::GrpTres, false) => {
                &[AssocGrpCpuLimit, AssocGrpMemLimit, AssocGrpNodeLimit, AssocGrpBilling, AssocGrpGres, AssocGrpLicense]
            }
            (Kind::GrpTresMins, false) => &[
                AssocGrpCpuMinutesLimit,
                AssocGrpMemMinutes,
                AssocGrpNodeMinutes,
                AssocGrpBillingMinutes,
                AssocGrpGresMinutes,
                AssocGrpLicenseMinutes,
            ],
            (Kind::GrpTresRunMins, false) => &[
                AssocGrpCpuRunMinutesLimit,
                AssocGrpMemRunMinutes,
                AssocGrpNodeRunMinutes,
                AssocGrpBillingRunMinutes,
                AssocGrpGresRunMinutes,
                AssocGrpLicenseRunMinutes,
            ],
            (Kind::MaxTresPerJob, false) => &[
                AssocMaxCpuPerJobLimit,
                AssocMaxMemPerJob,
                AssocMaxNodePerJobLimit,
                AssocMaxBillingPerJob,
                AssocMaxGresPerJob,
                AssocMaxLicensePerJob,
            ],
            (Kind::MaxTresPerNode, false) => &[
                AssocMaxCpuPerNode,
                AssocMaxMemPerNode,
                AssocMaxCpuPerNode,
                AssocMaxBillingPerNode,
                AssocMaxGresPerNode,
                AssocMaxCpuPerNode,
            ],
            (Kind::MaxTresMinsPerJob, false) => &[
                AssocMaxCpuMinutesPerJobLimit,
                AssocMaxMemMinutesPerJob,
                AssocMaxNodeMinutesPerJob,
                AssocMaxBillingMinutesPerJob,
                AssocMaxGresMinutesPerJob,
                AssocMaxLicenseMinutesPerJob,
            ],
            (Kind::MaxTresPerUser, _) => &[
                QosMaxCpuPerUserLimit,
                QosMaxMemoryPerUser,
                QosMaxNodePerUserLimit,
                QosMaxBillingPerUser,
                QosMaxGresPerUser,
                QosMaxLicensePerUser,
            ],
            (Kind::MaxTresPerAccount, _) => &[
                MaxCpuPerAccount,
                MaxMemoryPerAccount,
                MaxNodePerAccount,
                MaxBillingPerAccount,
                MaxGresPerAccount,
                MaxLicensePerAccount,
            ],
            (Kind::MinTresPerJob, _) => {
                &[QosMinCpuNotSatisfied, QosMinMemory, QosMinNode, QosMinBilling, QosMinGres, QosMinLicense]
            }
            (Kind::MaxTresRunMinsPerUser, _) => &[
                MaxCpuRunMinsPerUser,
                MaxMemoryRunMinsPerUser,
                MaxNodeRunMinsPerUser,
                MaxBillingRunMinsPerUser,
                MaxGresRunMinsPerUser,
                MaxLicenseRunMinsPerUser,
            ],
            (Kind::MaxTresRunMinsPerAccount, _) => &[
                MaxCpuRunMinsPerAccount,
                MaxMemoryRunMinsPerAccount,
                MaxNodeRunMinsPerAccount,
                MaxBillingRunMinsPerAccount,
                MaxGresRunMinsPerAccount,
                MaxLicenseRunMinsPerAccount,
            ],
            // The others keep no job from starting.
            _ => &[None],
        };
        let column = match resource {
            Resource::Memory => 1,
            Resource::Node => 2,
            Resource::Billing => 3,
            Resource::Gres { .. } => 4,
            Resource::License(_) => 5,
            _ => 0,
        };
        by_resource[column.min(by_resource.len() - 1)]
    }
}
