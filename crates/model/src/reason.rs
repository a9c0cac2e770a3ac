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
    PartialOrd,
    Ord,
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
    AssocGrpBilling,
    AssocGrpBillingMinutes,
    AssocGrpBillingRunMinutes,
    AssocGrpCpuLimit,
    #[strum(to_string = "AssocGrpCPUMinutesLimit")]
    AssocGrpCpuMinutesLimit,
    #[strum(to_string = "AssocGrpCPURunMinutesLimit")]
    AssocGrpCpuRunMinutesLimit,
    #[strum(to_string = "AssocGrpGRES")]
    AssocGrpGres,
    #[strum(to_string = "AssocGrpGRESMinutes")]
    AssocGrpGresMinutes,
    #[strum(to_string = "AssocGrpGRESRunMinutes")]
    AssocGrpGresRunMinutes,
    AssocGrpJobsLimit,
    AssocGrpLicense,
    AssocGrpLicenseMinutes,
    AssocGrpLicenseRunMinutes,
    AssocGrpMemLimit,
    AssocGrpMemMinutes,
    AssocGrpMemRunMinutes,
    AssocGrpNodeLimit,
    AssocGrpNodeMinutes,
    AssocGrpNodeRunMinutes,
    AssocGrpSubmitJobsLimit,
    AssocGrpWallLimit,
    AssocMaxBillingMinutesPerJob,
    AssocMaxBillingPerJob,
    AssocMaxBillingPerNode,
    AssocMaxCpuMinutesPerJobLimit,
    AssocMaxCpuPerJobLimit,
    AssocMaxCpuPerNode,
    #[strum(to_string = "AssocMaxGRESMinutesPerJob")]
    AssocMaxGresMinutesPerJob,
    #[strum(to_string = "AssocMaxGRESPerJob")]
    AssocMaxGresPerJob,
    #[strum(to_string = "AssocMaxGRESPerNode")]
    AssocMaxGresPerNode,
    AssocMaxJobsLimit,
    AssocMaxLicenseMinutesPerJob,
    AssocMaxLicensePerJob,
    AssocMaxMemMinutesPerJob,
    AssocMaxMemPerJob,
    AssocMaxMemPerNode,
    AssocMaxNodeMinutesPerJob,
    AssocMaxNodePerJobLimit,
    AssocMaxSubmitJobLimit,
    AssocMaxWallDurationPerJobLimit,
    MaxBillingPerAccount,
    MaxCpuPerAccount,
    #[strum(to_string = "MaxGRESPerAccount")]
    MaxGresPerAccount,
    MaxJobsPerAccount,
    MaxLicensePerAccount,
    MaxMemoryPerAccount,
    MaxNodePerAccount,
    MaxSubmitJobsPerAccount,
    #[strum(to_string = "QOSGrpBilling")]
    QosGrpBilling,
    #[strum(to_string = "QOSGrpBillingMinutes")]
    QosGrpBillingMinutes,
    #[strum(to_string = "QOSGrpBillingRunMinutes")]
    QosGrpBillingRunMinutes,
    #[strum(to_string = "QOSGrpCpuLimit")]
    QosGrpCpuLimit,
    #[strum(to_string = "QOSGrpCPUMinutesLimit")]
    QosGrpCpuMinutesLimit,
    #[strum(to_string = "QOSGrpCPURunMinutesLimit")]
    QosGrpCpuRunMinutesLimit,
    #[strum(to_string = "QOSGrpGRES")]
    QosGrpGres,
    #[strum(to_string = "QOSGrpGRESMinutes")]
    QosGrpGresMinutes,
    #[strum(to_string = "QOSGrpGRESRunMinutes")]
    QosGrpGresRunMinutes,
    #[strum(to_string = "QOSGrpJobsLimit")]
    QosGrpJobsLimit,
    #[strum(to_string = "QOSGrpLicense")]
    QosGrpLicense,
    #[strum(to_string = "QOSGrpLicenseMinutes")]
    QosGrpLicenseMinutes,
    #[strum(to_string = "QOSGrpLicenseRunMinutes")]
    QosGrpLicenseRunMinutes,
    #[strum(to_string = "QOSGrpMemLimit")]
    QosGrpMemLimit,
    #[strum(to_string = "QOSGrpMemoryMinutes")]
    QosGrpMemoryMinutes,
    #[strum(to_string = "QOSGrpMemoryRunMinutes")]
    QosGrpMemoryRunMinutes,
    #[strum(to_string = "QOSGrpNodeLimit")]
    QosGrpNodeLimit,
    #[strum(to_string = "QOSGrpNodeMinutes")]
    QosGrpNodeMinutes,
    #[strum(to_string = "QOSGrpNodeRunMinutes")]
    QosGrpNodeRunMinutes,
    #[strum(to_string = "QOSGrpSubmitJobsLimit")]
    QosGrpSubmitJobsLimit,
    #[strum(to_string = "QOSGrpWallLimit")]
    QosGrpWallLimit,
    #[strum(to_string = "QOSMaxBillingMinutesPerJob")]
    QosMaxBillingMinutesPerJob,
    #[strum(to_string = "QOSMaxBillingPerJob")]
    QosMaxBillingPerJob,
    #[strum(to_string = "QOSMaxBillingPerNode")]
    QosMaxBillingPerNode,
    #[strum(to_string = "QOSMaxBillingPerUser")]
    QosMaxBillingPerUser,
    #[strum(to_string = "QOSMaxCpuMinutesPerJobLimit")]
    QosMaxCpuMinutesPerJobLimit,
    #[strum(to_string = "QOSMaxCpuPerJobLimit")]
    QosMaxCpuPerJobLimit,
    #[strum(to_string = "QOSMaxCpuPerNode")]
    QosMaxCpuPerNode,
    #[strum(to_string = "QOSMaxCpuPerUserLimit")]
    QosMaxCpuPerUserLimit,
    #[strum(to_string = "QOSMaxGRESMinutesPerJob")]
    QosMaxGresMinutesPerJob,
    #[strum(to_string = "QOSMaxGRESPerJob")]
    QosMaxGresPerJob,
    #[strum(to_string = "QOSMaxGRESPerNode")]
    QosMaxGresPerNode,
    #[strum(to_string = "QOSMaxGRESPerUser")]
    QosMaxGresPerUser,
    #[strum(to_string = "QOSMaxJobsPerUserLimit")]
    QosMaxJobsPerUserLimit,
    #[strum(to_string = "QOSMaxLicenseMinutesPerJob")]
    QosMaxLicenseMinutesPerJob,
    #[strum(to_string = "QOSMaxLicensePerJob")]
    QosMaxLicensePerJob,
    #[strum(to_string = "QOSMaxLicensePerUser")]
    QosMaxLicensePerUser,
    #[strum(to_string = "QOSMaxMemoryMinutesPerJob")]
    QosMaxMemoryMinutesPerJob,
    #[strum(to_string = "QOSMaxMemoryPerJob")]
    QosMaxMemoryPerJob,
    #[strum(to_string = "QOSMaxMemoryPerNode")]
    QosMaxMemoryPerNode,
    #[strum(to_string = "QOSMaxMemoryPerUser")]
    QosMaxMemoryPerUser,
    #[strum(to_string = "QOSMaxNodeMinutesPerJob")]
    QosMaxNodeMinutesPerJob,
    #[strum(to_string = "QOSMaxNodePerJobLimit")]
    QosMaxNodePerJobLimit,
    #[strum(to_string = "QOSMaxNodePerUserLimit")]
    QosMaxNodePerUserLimit,
    #[strum(to_string = "QOSMaxSubmitJobPerUserLimit")]
    QosMaxSubmitJobPerUserLimit,
    #[strum(to_string = "QOSMaxWallDurationPerJobLimit")]
    QosMaxWallDurationPerJobLimit,
    #[strum(to_string = "QOSMinBilling")]
    QosMinBilling,
    #[strum(to_string = "QOSMinCpuNotSatisfied")]
    QosMinCpuNotSatisfied,
    #[strum(to_string = "QOSMinGRES")]
    QosMinGres,
    #[strum(to_string = "QOSMinLicense")]
    QosMinLicense,
    #[strum(to_string = "QOSMinMemory")]
    QosMinMemory,
    #[strum(to_string = "QOSMinNode")]
    QosMinNode,
    #[strum(to_string = "QOSUsageThreshold")]
    QosUsageThreshold,
    MaxCpuRunMinsPerAccount,
    MaxMemoryRunMinsPerAccount,
    MaxNodeRunMinsPerAccount,
    MaxBillingRunMinsPerAccount,
    #[strum(to_string = "MaxGRESRunMinsPerAccount")]
    MaxGresRunMinsPerAccount,
    MaxLicenseRunMinsPerAccount,
    MaxCpuRunMinsPerUser,
    MaxMemoryRunMinsPerUser,
    MaxNodeRunMinsPerUser,
    MaxBillingRunMinsPerUser,
    #[strum(to_string = "MaxGRESRunMinsPerUser")]
    MaxGresRunMinsPerUser,
    MaxLicenseRunMinsPerUser,
    InvalidAccount,
    #[strum(to_string = "InvalidQOS")]
    InvalidQos,
    Licenses,
}
