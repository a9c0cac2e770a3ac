//! `sstat`'s fields. Most are `sacct`'s.

use itertools::Itertools;

use crate::sacct::fields::{FIELDS, Field, field};
use crate::sacct::usage::Figure::{Ave, Max};
use crate::sacct::usage::Resource::{Read, Written};
use crate::sacct::usage::amount;

pub const DEFAULT: &str = "JobID,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,MaxRSSNode,MaxRSSTask,AveRSS,\
    MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU,NTasks,AveCPUFreq,ReqCPUFreqMin,\
    ReqCPUFreqMax,ReqCPUFreqGov,ConsumedEnergy,MaxDiskRead,MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,MaxDiskWrite,\
    MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,\
    TRESUsageInMaxTask,TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutAve,\
    TRESUsageOutMax,TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutMin,TRESUsageOutMinNode,TRESUsageOutMinTask,\
    TRESUsageOutTot";
pub const PIDS: &str = "JobID,Nodelist,Pids";

/// In the order in which abbreviations are tried. The `TRESUsage` fields follow.
const NAMES: &str = "AveCPU AveCPUFreq AveDiskRead AveDiskWrite AvePages AveRSS AveVMSize ConsumedEnergy \
    ConsumedEnergyRaw JobID MaxDiskRead MaxDiskReadNode MaxDiskReadTask MaxDiskWrite MaxDiskWriteNode \
    MaxDiskWriteTask MaxPages MaxPagesNode MaxPagesTask MaxRSS MaxRSSNode MaxRSSTask MaxVMSize MaxVMSizeNode \
    MaxVMSizeTask MinCPU MinCPUNode MinCPUTask Nodelist NTasks Pids ReqCPUFreq ReqCPUFreqMin ReqCPUFreqMax \
    ReqCPUFreqGov";

const OWN: &[Field] = &[
    field("AveDiskRead", 12, |row| amount(row, Read, Ave)),
    field("AveDiskWrite", 12, |row| amount(row, Written, Ave)),
    field("JobID", -12, |row| row.raw_id().into()),
    field("MaxDiskRead", 12, |row| amount(row, Read, Max)),
    field("MaxDiskWrite", 12, |row| amount(row, Written, Max)),
    field("Nodelist", 20, |row| row.node_list().into()),
    field("Pids", 20, |row| row.of_step(|step| step.pids.iter().join(","))),
];

pub fn all() -> Vec<Field> {
    let named = NAMES.split(' ').filter_map(|name| OWN.iter().chain(FIELDS).find(|field| field.name == name));
    named.chain(FIELDS.iter().filter(|field| field.name.starts_with("TRESUsage"))).copied().collect()
}
