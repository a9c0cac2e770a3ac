//! A cluster as Slurm's commands print it, in the forms that 22.05 and 24.11 were seen to use.

mod properties;
mod stories;

use itertools::Itertools;
use sluice_model::{Explanation, Identity, JobId, Uid};

use crate::calls::{Extras, Moment, Site};
use crate::record::Separator;
use crate::{Snapshot, queue};

const NOW: i64 = 1_800_000_000;

const SETTINGS: &str = "Configuration data as of 2027-01-15T08:00:00
AccountingStorageEnforce = associations,limits,qos
AccountingStorageTRES   = cpu,mem,energy,node,billing,fs/disk,vmem,pages,gres/gpu
AccountingStorageType   = accounting_storage/slurmdbd
ClusterName             = lab
DefMemPerCPU            = 100
GresTypes               = gpu
JobDefaults             = (null)
KeyOfTheFuture          = yes please
MaxMemPerNode           = UNLIMITED
PriorityFlags           = FLAG_OF_THE_FUTURE
PriorityType            = priority/multifactor
SchedulerType           = sched/backfill
SelectType              = select/cons_tres
SelectTypeParameters    = CR_CPU_MEMORY
SlurmUser               = root(0)
SLURM_VERSION           = 24.11.5
";

const USAGE: &str = "Current Association Manager state

User Records

UserName=alice(2001) DefAccount=physics DefWckey=(null) AdminLevel=Not Set

Association Records

ClusterName=lab Account=physics UserName= Partition= Priority=0 ID=3
    SharesRaw/Norm/Level/Factor=1/0.50/2/0.00
    UsageRaw/Norm/Efctv=2.00/1.00/0.00
    ParentAccount=root(1) Lineage=/physics/ DefAssoc=No
    GrpJobs=N(2) GrpJobsAccrue=N(12)
    GrpTRES=cpu=20(0),mem=N(200),energy=N(0),node=N(1),gres/gpu=N(0)
    MaxJobs=7(2) MaxJobsAccrue= MaxSubmitJobs= MaxWallPJ=4320
    MaxTRESPJ=
    Comment=MaxTRESPJ=cpu=1 MaxTRESPN=cpu=1
ClusterName=lab Account=physics UserName=alice(2001) Partition= Priority=0 ID=6
    SharesRaw/Norm/Level/Factor=1/0.50/2/0.00
    UsageRaw/Norm/Efctv=2.00/1.00/0.00
    ParentAccount= Lft=4 DefAssoc=Yes
    MaxJobs=7(2) MaxJobsAccrue= MaxSubmitJobs= MaxWallPJ=4320

QOS Records

QOS=normal(1)
    UsageRaw=1.999998
    GrpJobs=N(0) GrpJobsAccrue=N(5) GrpSubmitJobs=N(8) GrpWall=N(0.03)
    MaxWallPJ=
    Account Limits
        No Accounts
    User Limits
        No Users
";

const PARTITIONS: &str = "PartitionName=main
   AllowGroups=ALL AllowAccounts=ALL AllowQos=ALL
   AllocNodes=ALL Default=YES QoS=N/A
   DefaultTime=01:00:00 DisableRootJobs=NO ExclusiveUser=NO ExclusiveTopo=NO GraceTime=0 Hidden=NO
   MaxNodes=UNLIMITED MaxTime=10-00:00:00 MinNodes=0 LLN=NO MaxCPUsPerNode=UNLIMITED
   Nodes=n[1-9]
   State=UP TotalCPUs=16 TotalNodes=2 SelectTypeParameters=NONE
   DefMemPerNode=UNLIMITED MaxMemPerNode=UNLIMITED
   TRES=cpu=16,mem=16000M,node=2,billing=16
";

#[derive(Clone, Debug)]
struct Lab {
    site: Site,
    moment: Moment,
    extras: Extras,
}

impl Lab {
    fn new() -> Self {
        let caller = Identity { uid: Uid(2001), user: "alice".into(), ..Identity::default() };
        let (qos, associations) = (Some(String::new()), Some(String::new()));
        let (nodes, partitions) = (Some(String::new()), Some(PARTITIONS.into()));
        Lab {
            site: Site { caller, settings: SETTINGS.into(), qos, associations, usage: USAGE.into() },
            moment: Moment { now: NOW, separator: Separator::new(), nodes, partitions, ..Moment::default() },
            extras: Extras { runs: Some(String::new()), ..Extras::default() },
        }
    }

    /// Of 8 CPUs, with two GPUs of each of two types.
    fn node(mut self, name: &str, cpus_taken: u32, [big, small]: [u32; 2]) -> Self {
        *self.moment.nodes.get_or_insert_default() += &format!(
            "NodeName={name} Arch=x86_64 CoresPerSocket=8 \n   CPUAlloc={cpus_taken} CPUEfctv=8 CPUTot=8 CPULoad=4.19
   AvailableFeatures=(null)\n   Gres=gpu:big:2(S:0,1),gpu:small:2(S:0)
   GresUsed=gpu:big:{big}(IDX:0,1),gpu:small:{small}(IDX:N/A)\n   OS=Linux 6.1 #1 SMP
   RealMemory=8000 AllocMem={} FreeMem=21565 Sockets=1 Boards=1
   State=MIXED ThreadsPerCore=1 TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A\n   Partitions=main \n   \n\n",
            cpus_taken * 100
        );
        self
    }

    /// One of alice's that waits, unless `cells` say otherwise.
    fn job(mut self, id: u32, cpus: u32, cells: &[(&str, &str)]) -> Self {
        let [id, count, submitted] = [id.into(), cpus.into(), NOW - 60].map(|number: i64| number.to_string());
        let tres = format!("cpu={cpus},mem={}M,node=1,billing={cpus}", cpus * 100);
        let usual = "Name=wrap UserID=2001 UserName=alice Account=physics QOS=normal Partition=main State=PENDING
            Reason=Resources PriorityLong=1 TimeLimit=1:00:00 NumNodes=1 MaxNodes=1 NumTasks=1 MinMemory=100M";
        let own = [("JobID", &id), ("cpus-per-task", &count), ("SubmitTime", &submitted), ("tres-alloc", &tres)];
        let own = own.into_iter().map(|(key, value)| (key, value.as_str()));
        let usual = usual.split_whitespace().filter_map(|word| word.split_once('='));
        let all = cells.iter().copied().chain(own).chain(usual).collect_vec();
        for column in queue::COLUMNS {
            self.moment.jobs += all.iter().find(|(key, _)| *key == column).map_or("N/A", |(_, value)| value);
            self.moment.jobs += &self.moment.separator.0;
        }
        self.moment.jobs.push('\n');
        self
    }

    /// One of bob's, which has just started.
    fn running(self, id: u32, cpus: u32, nodes: &str, cells: &[(&str, &str)]) -> Self {
        let start = NOW.to_string();
        let own = [("State", "RUNNING"), ("NodeList", nodes), ("StartTime", start.as_str())];
        self.job(id, cpus, &[cells, &own[..], &BOB[..]].concat())
    }

    fn setting(mut self, line: &str) -> Self {
        self.site.settings.insert_str(0, &format!("{line}\n"));
        self
    }

    fn read(&self) -> Snapshot {
        Snapshot::new(&self.site, &self.moment, &self.extras).unwrap()
    }

    fn why(&self, id: u32) -> Explanation {
        self.read().why(Some(JobId(id).into()), true).unwrap().swap_remove(0)
    }
}

const BOB: [(&str, &str); 2] = [("UserID", "2002"), ("UserName", "bob")];
