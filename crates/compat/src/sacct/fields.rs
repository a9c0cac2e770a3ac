//! The table of fields, in the order in which abbreviations are tried.

use sluice_model::text::pattern::Stream;
use sluice_model::text::{duration, tres};

use super::row::Row;
use super::table::{Cell, Width};
use super::usage::Figure::{Ave, Max, Min, Total};
use super::usage::Resource::{Cpu, Mem, Pages, Read, Vmem, Written};
use super::usage::{IN, OUT};
use super::{run, usage};

#[derive(Clone, Copy)]
pub struct Field {
    pub name: &'static str,
    pub width: Width,
    pub value: fn(&Row) -> Cell,
}

pub const fn field(name: &'static str, width: Width, value: fn(&Row) -> Cell) -> Field {
    Field { name, width, value }
}

/// For a feature that sluice lacks.
fn absent(_: &Row) -> Cell {
    Cell::EMPTY
}

fn no_frequency(row: &Row) -> Cell {
    if row.step.is_some_and(|step| !step.is_numbered()) { "0" } else { "Unknown" }.into()
}

pub static FIELDS: &[Field] = &[
    field("Account", 10, |row| row.job.request.account.as_deref().map(str::to_lowercase).into()),
    field("AdminComment", 15, |row| row.of_job(|job| job.request.admin_comment.clone())),
    field("AllocCPUS", 10, |row| row.cpus().into()),
    field("AllocNodes", 10, |row| row.given_nodes().unwrap_or(0).to_string().into()),
    field("AllocTRES", 10, |row| row.given_tres().into()),
    field("AssocID", 7, |row| row.context.site.association_id(row.job).into()),
    field("AveCPU", 10, |row| usage::amount(row, Cpu, Ave)),
    field("AveCPUFreq", 10, |row| row.of_step(|_| "0")),
    field("AveDiskRead", 14, |row| usage::disk(row, Read, Ave)),
    field("AveDiskWrite", 14, |row| usage::disk(row, Written, Ave)),
    field("AvePages", 10, |row| usage::amount(row, Pages, Ave)),
    field("AveRSS", 10, |row| usage::amount(row, Mem, Ave)),
    field("AveVMSize", 10, |row| usage::amount(row, Vmem, Ave)),
    field("BlockID", 16, absent),
    field("Cluster", 10, |row| row.context.site.cluster_name().into()),
    field("Comment", 14, |row| row.stored("job_comment", &row.job.request.comment)),
    field("Constraints", 19, |row| row.of_job(|job| job.request.resources.constraint.clone())),
    field("ConsumedEnergy", 14, usage::energy),
    field("ConsumedEnergyRaw", 17, usage::energy),
    field("Container", 19, absent),
    field("CPUTime", 10, |row| row.cpu_time().into()),
    field("CPUTimeRAW", 10, |row| row.cpu_time().0.into()),
    field("DBIndex", -21, |row| row.index().into()),
    field("DerivedExitCode", 15, |row| row.of_job(run::derived_exit)),
    field("Elapsed", 10, |row| row.elapsed().into()),
    field("ElapsedRaw", 10, |row| row.elapsed().0.into()),
    field("Eligible", 19, |row| row.before_start(row.job.eligible)),
    field("End", 19, |row| row.end()),
    field("ExitCode", 8, |row| row.exit_code().into()),
    field("Extra", 14, |row| row.stored("job_extra", &row.job.request.extra)),
    field("FailedNode", 8, |row| row.of_job(|job| job.failed_node.clone())),
    field("Flags", 19, |row| row.flags()),
    field("GID", 6, |row| row.of_job(|job| job.owner.gid.0)),
    field("Group", 9, |row| row.of_job(|job| job.owner.group.clone())),
    field("JobID", -12, |row| row.id().into()),
    field("JobIDRaw", -12, |row| row.raw_id().into()),
    field("JobName", 10, |row| row.step.map_or(row.job.request.name.as_str(), |step| step.name).into()),
    field("Layout", 9, |row| row.of_step(|step| step.layout)),
    field("Licenses", 10, |row| row.of_job(|job| job.request.licenses.clone())),
    field("MaxDiskRead", 12, |row| usage::disk(row, Read, Max)),
    field("MaxDiskReadNode", 15, |row| usage::node(row, Read, Max)),
    field("MaxDiskReadTask", 15, |row| usage::task(row, Read, Max)),
    field("MaxDiskWrite", 12, |row| usage::disk(row, Written, Max)),
    field("MaxDiskWriteNode", 16, |row| usage::node(row, Written, Max)),
    field("MaxDiskWriteTask", 16, |row| usage::task(row, Written, Max)),
    field("MaxPages", 8, |row| usage::amount(row, Pages, Max)),
    field("MaxPagesNode", 12, |row| usage::node(row, Pages, Max)),
    field("MaxPagesTask", 14, |row| usage::task(row, Pages, Max)),
    field("MaxRSS", 10, |row| usage::amount(row, Mem, Max)),
    field("MaxRSSNode", 10, |row| usage::node(row, Mem, Max)),
    field("MaxRSSTask", 10, |row| usage::task(row, Mem, Max)),
    field("MaxVMSize", 10, |row| usage::amount(row, Vmem, Max)),
    field("MaxVMSizeNode", 14, |row| usage::node(row, Vmem, Max)),
    field("MaxVMSizeTask", 14, |row| usage::task(row, Vmem, Max)),
    field("McsLabel", 12, absent),
    field("MinCPU", 10, |row| usage::amount(row, Cpu, Min)),
    field("MinCPUNode", 10, |row| usage::node(row, Cpu, Min)),
    field("MinCPUTask", 10, |row| usage::task(row, Cpu, Min)),
    field("NCPUS", 10, |row| row.cpus().into()),
    field("NNodes", 8, |row| row.given_nodes().unwrap_or(row.requested().nodes).to_string().into()),
    field("NodeList", 15, |row| row.node_list().into()),
    field("NTasks", 8, |row| row.of_step(|step| step.tasks())),
    field("Partition", 10, |row| row.of_job(|job| job.partitions().join(","))),
    field("Planned", 10, |row| row.planned_time(1)),
    field("PlannedCPU", 10, |row| row.planned_time(row.requested().cpus)),
    field("PlannedCPURAW", 13, |row| row.of_job(|_| row.planned(row.requested().cpus).unwrap_or_default().0)),
    field("Priority", 10, |row| row.of_job(|job| job.priority())),
    field("QOS", 10, |row| row.of_job(|job| row.context.site.qos_name(job))),
    field("QOSRAW", 6, |row| row.of_job(|job| row.context.site.qos_id(job))),
    field("QOSREQ", 10, |row| row.of_job(|job| job.request.qos.clone())),
    field("Reason", 22, |row| row.of_job(|job| run::reason(job, row.context.now).to_string())),
    field("ReqCPUFreq", 10, no_frequency),
    field("ReqCPUFreqGov", 13, no_frequency),
    field("ReqCPUFreqMax", 13, no_frequency),
    field("ReqCPUFreqMin", 13, no_frequency),
    field("ReqCPUS", 8, |row| row.requested().cpus.into()),
    field("ReqMem", 10, |row| row.requested_memory()),
    field("ReqNodes", 8, |row| row.scaled(row.requested().nodes).into()),
    field("ReqTRES", 10, |row| row.of_job(|job| tres::write_sorted(&job.needs.tres, row.context.units))),
    field("Reservation", 20, |row| row.of_job(|job| job.request.reservation.clone())),
    field("ReservationId", 8, absent),
    field("Restarts", 8, |row| row.of_job(|job| job.attempt.0)),
    field("SLUID", 14, |row| row.sluid().into()),
    field("Start", 19, |row| row.start()),
    field("State", 10, |row| row.state().into()),
    field("StdErr", 20, |row| row.path(Stream::Error)),
    field("StdIn", 20, |row| row.path(Stream::Input)),
    field("StdOut", 20, |row| row.path(Stream::Output)),
    field("Submit", 19, |row| row.before_start(Some(row.job.submitted))),
    field("SubmitLine", 20, |row| row.submit_line().cloned().into()),
    field("Suspended", 10, |row| row.suspended().into()),
    field("SystemComment", 15, absent),
    field("SystemCPU", 10, |row| row.cpu_used(|usage| usage.system_micros).into()),
    field("Timelimit", 10, |row| row.time_limit(duration::long)),
    field("TimelimitRaw", 10, |row| row.time_limit(|limit| (limit.0 / 60).to_string())),
    field("TotalCPU", 10, |row| row.cpu_used(usage::total_micros).into()),
    field("TRESUsageInAve", 14, |row| usage::amounts(row, IN, Ave)),
    field("TRESUsageInMax", 14, |row| usage::amounts(row, IN, Max)),
    field("TRESUsageInMaxNode", 18, |row| usage::nodes(row, IN, Max)),
    field("TRESUsageInMaxTask", 18, |row| usage::tasks(row, IN, Max)),
    field("TRESUsageInMin", 14, |row| usage::amounts(row, IN, Min)),
    field("TRESUsageInMinNode", 18, |row| usage::nodes(row, IN, Min)),
    field("TRESUsageInMinTask", 18, |row| usage::tasks(row, IN, Min)),
    field("TRESUsageInTot", 14, |row| usage::amounts(row, IN, Total)),
    field("TRESUsageOutAve", 15, |row| usage::amounts(row, OUT, Ave)),
    field("TRESUsageOutMax", 15, |row| usage::amounts(row, OUT, Max)),
    field("TRESUsageOutMaxNode", 19, |row| usage::nodes(row, OUT, Max)),
    field("TRESUsageOutMaxTask", 19, |row| usage::tasks(row, OUT, Max)),
    field("TRESUsageOutMin", 15, |row| usage::amounts(row, OUT, Min)),
    field("TRESUsageOutMinNode", 19, |row| usage::nodes(row, OUT, Min)),
    field("TRESUsageOutMinTask", 19, |row| usage::tasks(row, OUT, Min)),
    field("TRESUsageOutTot", 15, |row| usage::amounts(row, OUT, Total)),
    field("UID", 6, |row| row.uid()),
    field("User", 9, |row| row.of_job(|job| job.owner.user.clone())),
    field("UserCPU", 10, |row| row.cpu_used(|usage| usage.user_micros).into()),
    field("WCKey", 10, |row| row.of_job(|job| job.request.wckey.as_deref().map(str::to_lowercase))),
    field("WCKeyID", 10, |row| row.of_job(|_| 0_u32)),
    field("WorkDir", 20, |row| row.of_job(|job| job.request.launch.work_dir.clone())),
];
