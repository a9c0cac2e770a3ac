cluster: basic
# Whole records. The filter hides what depends on the machine, and which of Slurm's two schedulers ran.
alice$ cat > steady <<'END'; chmod +x steady; printf '#!/bin/sh\nsleep 600\n' > run.sh
> #!/bin/sh
> sed -E 's/(Scheduler|CPULoad|FreeMem|Version|Arch)=[^ ]*/\1=X/g; s/(Sid=login):[0-9]+/\1/; s/^   OS=.*/   OS=X/; s/(RunTime=00:00):../\1/; s/$/|/'
> END
alice$ scontrol show job; scontrol show step; scontrol -Q show job; scontrol show licenses; scontrol completing
  No jobs in the system
  No job steps in the system
  No licenses configured in Slurm.
alice$ sbatch -N2 -n3 -c2 --mem=1G run.sh a b; await 1 RUNNING; scontrol -d show job 1 | ./steady
  Submitted batch job 1
  JobId=1 JobName=run.sh|
     UserId=alice(2001) GroupId=alice(2001) MCS_label=N/A|
     Priority=1 Nice=0 Account=(null) QOS=normal|
     JobState=RUNNING Reason=None Dependency=(null)|
     Requeue=1 Restarts=0 BatchFlag=1 Reboot=0 ExitCode=0:0|
     DerivedExitCode=0:0|
     RunTime=00:00 TimeLimit=01:00:00 TimeMin=N/A|
     SubmitTime=YYYY-MM-DDThh:mm:ss EligibleTime=YYYY-MM-DDThh:mm:ss|
     AccrueTime=YYYY-MM-DDThh:mm:ss|
     StartTime=YYYY-MM-DDThh:mm:ss EndTime=YYYY-MM-DDThh:mm:ss Deadline=N/A|
     SuspendTime=None SecsPreSuspend=0 LastSchedEval=YYYY-MM-DDThh:mm:ss Scheduler=X|
     Partition=fast AllocNode:Sid=login|
     ReqNodeList=(null) ExcNodeList=(null)|
     NodeList=n[1-2]|
     BatchHost=n1|
     NumNodes=2 NumCPUs=6 NumTasks=3 CPUs/Task=2 ReqB:S:C:T=0:0:*:*|
     ReqTRES=cpu=6,mem=2G,node=2,billing=6|
     AllocTRES=cpu=6,mem=2G,node=2,billing=6|
     Socks/Node=* NtasksPerN:B:S:C=0:0:*:* CoreSpec=*|
     JOB_GRES=(null)|
       Nodes=n1 CPU_IDs=0-3 Mem=1024 GRES=|
       Nodes=n2 CPU_IDs=0-1 Mem=1024 GRES=|
     MinCPUsNode=2 MinMemoryNode=1G MinTmpDiskNode=0|
     Features=(null) DelayBoot=00:00:00|
     OverSubscribe=OK Contiguous=0 Licenses=(null) Network=(null)|
     Command=/home/alice/run.sh|
     WorkDir=/home/alice|
     StdErr=/home/alice/slurm-1.out|
     StdIn=/dev/null|
     StdOut=/home/alice/slurm-1.out|
     TresPerTask=cpu=2|
     |
  |
alice$ sbatch -p gpu --gres=gpu:a100:2 --comment='a b' -C amd --mail-type=ALL --extra=ex --time-min=5 -t 10 --deadline=now+1day --nice=5 -e 'err-%j-%x-%u-%N-%3j' -i /dev/zero --kill-on-invalid-dep=yes run.sh; await 2 RUNNING; scontrol show job 2 -d -o | ./steady
  Submitted batch job 2
  JobId=2 JobName=run.sh UserId=alice(2001) GroupId=alice(2001) MCS_label=N/A Priority=1 Nice=5 Account=(null) QOS=normal JobState=RUNNING Reason=None Dependency=(null) Requeue=1 Restarts=0 BatchFlag=1 Reboot=0 ExitCode=0:0 DerivedExitCode=0:0 RunTime=00:00 TimeLimit=00:10:00 TimeMin=00:05:00 SubmitTime=YYYY-MM-DDThh:mm:ss EligibleTime=YYYY-MM-DDThh:mm:ss AccrueTime=YYYY-MM-DDThh:mm:ss StartTime=YYYY-MM-DDThh:mm:ss EndTime=YYYY-MM-DDThh:mm:ss Deadline=YYYY-MM-DDThh:mm:ss SuspendTime=None SecsPreSuspend=0 LastSchedEval=YYYY-MM-DDThh:mm:ss Scheduler=X Partition=gpu AllocNode:Sid=login ReqNodeList=(null) ExcNodeList=(null) NodeList=g1 BatchHost=g1 NumNodes=1 NumCPUs=1 NumTasks=1 CPUs/Task=1 ReqB:S:C:T=0:0:*:* ReqTRES=cpu=1,mem=500M,node=1,billing=1,gres/gpu=2 AllocTRES=cpu=1,mem=500M,node=1,billing=1,gres/gpu=2 Socks/Node=* NtasksPerN:B:S:C=0:0:*:* CoreSpec=* JOB_GRES=gpu:a100:2   Nodes=g1 CPU_IDs=0 Mem=500 GRES=gpu:a100:2(IDX:0-1) MinCPUsNode=1 MinMemoryCPU=500M MinTmpDiskNode=0 Features=amd DelayBoot=00:00:00 OverSubscribe=OK Contiguous=0 Licenses=(null) Network=(null) Command=/home/alice/run.sh WorkDir=/home/alice Comment=a b  Extra=ex  StdErr=/home/alice/err-2-run.sh-alice-%N-002 StdIn=/dev/zero StdOut=/home/alice/slurm-2.out KillOInInvalidDependent=Yes TresPerNode=gres/gpu:a100:2 MailUser=alice MailType=INVALID_DEPEND,BEGIN,END,FAIL,REQUEUE,STAGE_OUT |
alice$ sbatch -H -p gpu -a 1-6%2 -G 2 --cpus-per-gpu=2 --mem-per-gpu=1G --prefer=amd --spread-job -d afterany:1 run.sh; scontrol show job 3 | ./steady
  Submitted batch job 3
  JobId=3 ArrayJobId=3 ArrayTaskId=1-6%2 ArrayTaskThrottle=2 JobName=run.sh|
     UserId=alice(2001) GroupId=alice(2001) MCS_label=N/A|
     Priority=0 Nice=0 Account=(null) QOS=normal|
     JobState=PENDING Reason=JobHeldUser Dependency=afterany:1(unfulfilled)|
     Requeue=1 Restarts=0 BatchFlag=1 Reboot=0 ExitCode=0:0|
     RunTime=00:00 TimeLimit=3-00:00:00 TimeMin=N/A|
     SubmitTime=YYYY-MM-DDThh:mm:ss EligibleTime=Unknown|
     AccrueTime=Unknown|
     StartTime=Unknown EndTime=Unknown Deadline=N/A|
     SuspendTime=None SecsPreSuspend=0 LastSchedEval=YYYY-MM-DDThh:mm:ss Scheduler=X|
     Partition=gpu AllocNode:Sid=login|
     ReqNodeList=(null) ExcNodeList=(null)|
     NodeList=|
     NumNodes=1-1 NumCPUs=4 NumTasks=1 CPUs/Task=1 ReqB:S:C:T=0:0:*:*|
     ReqTRES=cpu=4,mem=2G,node=1,billing=4,gres/gpu=2|
     AllocTRES=(null)|
     Socks/Node=* NtasksPerN:B:S:C=0:0:*:* CoreSpec=*|
     MinCPUsNode=1 MinMemoryTRES=1G MinTmpDiskNode=0|
     Features=(null) DelayBoot=00:00:00|
     Prefer=amd|
     OverSubscribe=OK Contiguous=0 Licenses=(null) Network=(null)|
     Command=/home/alice/run.sh|
     WorkDir=/home/alice|
     StdErr=/home/alice/slurm-3_4294967294.out|
     StdIn=/dev/null|
     StdOut=/home/alice/slurm-3_4294967294.out|
     SpreadJob=Yes|
     CpusPerTres=gres/gpu:2|
     MemPerTres=gres/gpu:1024|
     TresPerJob=gres/gpu:2|
     |
  |
alice$ sbatch -w n2 --wrap 'exit 3'; settled 4; scontrol show jobid=4 | ./steady
  Submitted batch job 4
  JobId=4 JobName=wrap|
     UserId=alice(2001) GroupId=alice(2001) MCS_label=N/A|
     Priority=1 Nice=0 Account=(null) QOS=normal|
     JobState=FAILED Reason=NonZeroExitCode Dependency=(null)|
     Requeue=1 Restarts=0 BatchFlag=1 Reboot=0 ExitCode=3:0|
     RunTime=00:00 TimeLimit=01:00:00 TimeMin=N/A|
     SubmitTime=YYYY-MM-DDThh:mm:ss EligibleTime=YYYY-MM-DDThh:mm:ss|
     AccrueTime=YYYY-MM-DDThh:mm:ss|
     StartTime=YYYY-MM-DDThh:mm:ss EndTime=YYYY-MM-DDThh:mm:ss Deadline=N/A|
     SuspendTime=None SecsPreSuspend=0 LastSchedEval=YYYY-MM-DDThh:mm:ss Scheduler=X|
     Partition=fast AllocNode:Sid=login|
     ReqNodeList=n2 ExcNodeList=(null)|
     NodeList=n2|
     BatchHost=n2|
     NumNodes=1 NumCPUs=1 NumTasks=1 CPUs/Task=1 ReqB:S:C:T=0:0:*:*|
     ReqTRES=cpu=1,mem=500M,node=1,billing=1|
     AllocTRES=cpu=1,mem=500M,node=1,billing=1|
     Socks/Node=* NtasksPerN:B:S:C=0:0:*:* CoreSpec=*|
     MinCPUsNode=1 MinMemoryCPU=500M MinTmpDiskNode=0|
     Features=(null) DelayBoot=00:00:00|
     OverSubscribe=OK Contiguous=0 Licenses=(null) Network=(null)|
     Command=(null)|
     WorkDir=/home/alice|
     StdErr=/home/alice/slurm-4.out|
     StdIn=/dev/null|
     StdOut=/home/alice/slurm-4.out|
     |
  |
alice$ sbatch -H --wrap true; scancel 5; scontrol show job 5 | grep -v JobState | ./steady
  Submitted batch job 5
  JobId=5 JobName=wrap|
     UserId=alice(2001) GroupId=alice(2001) MCS_label=N/A|
     Priority=0 Nice=0 Account=(null) QOS=normal|
     Requeue=1 Restarts=0 BatchFlag=1 Reboot=0 ExitCode=0:0|
     RunTime=00:00 TimeLimit=01:00:00 TimeMin=N/A|
     SubmitTime=YYYY-MM-DDThh:mm:ss EligibleTime=Unknown|
     AccrueTime=Unknown|
     StartTime=YYYY-MM-DDThh:mm:ss EndTime=YYYY-MM-DDThh:mm:ss Deadline=N/A|
     SuspendTime=None SecsPreSuspend=0 LastSchedEval=YYYY-MM-DDThh:mm:ss Scheduler=X|
     Partition=fast AllocNode:Sid=login|
     ReqNodeList=(null) ExcNodeList=(null)|
     NodeList=|
     NumNodes=1 NumCPUs=1 NumTasks=N/A CPUs/Task=1 ReqB:S:C:T=0:0:*:*|
     ReqTRES=cpu=1,mem=500M,node=1,billing=1|
     AllocTRES=(null)|
     Socks/Node=* NtasksPerN:B:S:C=0:0:*:* CoreSpec=*|
     MinCPUsNode=1 MinMemoryCPU=500M MinTmpDiskNode=0|
     Features=(null) DelayBoot=00:00:00|
     OverSubscribe=OK Contiguous=0 Licenses=(null) Network=(null)|
     Command=(null)|
     WorkDir=/home/alice|
     StdErr=/home/alice/slurm-5.out|
     StdIn=/dev/null|
     StdOut=/home/alice/slurm-5.out|
     |
  |
alice$ scontrol show job 3_2 | head -1; scontrol show job 3_9; scontrol show job 1_1; scontrol show job 0 | grep -c ^JobId; scontrol show job 1,2
  JobId=3 ArrayJobId=3 ArrayTaskId=2 ArrayTaskThrottle=2 JobName=run.sh
  Job 3_9 not found
  Job 1_1 not found
  5
  ! scontrol_print_job error: Invalid job id specified
  [1]
alice$ scontrol show step 1 | ./steady; scontrol -o show steps | cut -d ' ' -f 1; scontrol show step 3; scontrol show step 1.0; scontrol show step 99
  StepId=1.batch UserId=2001 StartTime=YYYY-MM-DDThh:mm:ss TimeLimit=UNLIMITED|
     State=RUNNING Partition=fast NodeList=n1|
     Nodes=1 CPUs=0 Tasks=1 Name=batch Network=(null)|
     TRES=(null)|
     ResvPorts=(null)|
     CPUFreqReq=Default|
     SrunHost:Pid=(null):0|
  |
  StepId=1.batch
  StepId=2.batch
  Job step 3. not found
  Job step 1.0 not found
  ! scontrol: error: scontrol_print_step: slurm_get_job_steps(99) failed: Invalid job id specified
  [1]
root$ scontrol update node=g1 state=drain reason='"a fan"' comment=c extra=e
alice$ scontrol -d show node g1,n9,n1 | ./steady
  NodeName=g1 Arch=X CoresPerSocket=16 |
     CPUAlloc=1 CPUEfctv=16 CPUTot=16 CPULoad=X|
     AvailableFeatures=amd|
     ActiveFeatures=amd|
     Gres=gpu:a100:4|
     GresDrain=N/A|
     GresUsed=gpu:a100:2(IDX:0-1)|
     NodeAddr=g1 NodeHostName=g1 Version=X|
     OS=X|
     RealMemory=64000 AllocMem=500 FreeMem=X Sockets=1 Boards=1|
     State=MIXED+DRAIN ThreadsPerCore=1 TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A|
     Partitions=gpu |
     BootTime=YYYY-MM-DDThh:mm:ss SlurmdStartTime=YYYY-MM-DDThh:mm:ss|
     LastBusyTime=YYYY-MM-DDThh:mm:ss ResumeAfterTime=None|
     CfgTRES=cpu=16,mem=62.50G,billing=16,gres/gpu=4|
     AllocTRES=cpu=1,mem=500M,gres/gpu=2|
     CurrentWatts=0 AveWatts=0|
     |
     Reason=a fan [root@YYYY-MM-DDThh:mm:ss]|
     Comment=c|
     Extra=e|
  |
  Node n9 not found|
  NodeName=n1 Arch=X CoresPerSocket=8 |
     CPUAlloc=4 CPUEfctv=8 CPUTot=8 CPULoad=X|
     AvailableFeatures=intel|
     ActiveFeatures=intel|
     Gres=(null)|
     GresDrain=N/A|
     NodeAddr=n1 NodeHostName=n1 Version=X|
     OS=X|
     RealMemory=16000 AllocMem=1024 FreeMem=X Sockets=1 Boards=1|
     State=MIXED ThreadsPerCore=1 TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A|
     Partitions=fast |
     BootTime=YYYY-MM-DDThh:mm:ss SlurmdStartTime=YYYY-MM-DDThh:mm:ss|
     LastBusyTime=YYYY-MM-DDThh:mm:ss ResumeAfterTime=None|
     CfgTRES=cpu=8,mem=16000M,billing=8|
     AllocTRES=cpu=4,mem=1G|
     CurrentWatts=0 AveWatts=0|
     |
  |
alice$ scontrol show partition | ./steady
  PartitionName=fast|
     AllowGroups=ALL AllowAccounts=ALL AllowQos=ALL|
     AllocNodes=ALL Default=YES QoS=N/A|
     DefaultTime=01:00:00 DisableRootJobs=NO ExclusiveUser=NO ExclusiveTopo=NO GraceTime=0 Hidden=NO|
     MaxNodes=UNLIMITED MaxTime=1-00:00:00 MinNodes=0 LLN=NO MaxCPUsPerNode=UNLIMITED MaxCPUsPerSocket=UNLIMITED|
     Nodes=n[1-2]|
     PriorityJobFactor=1 PriorityTier=1 RootOnly=NO ReqResv=NO OverSubscribe=NO|
     OverTimeLimit=NONE PreemptMode=OFF|
     State=UP TotalCPUs=16 TotalNodes=2 SelectTypeParameters=NONE|
     JobDefaults=(null)|
     DefMemPerNode=UNLIMITED MaxMemPerNode=UNLIMITED|
     TRES=cpu=16,mem=32000M,node=2,billing=16|
  |
  PartitionName=gpu|
     AllowGroups=ALL AllowAccounts=ALL AllowQos=ALL|
     AllocNodes=ALL Default=NO QoS=N/A|
     DefaultTime=NONE DisableRootJobs=NO ExclusiveUser=NO ExclusiveTopo=NO GraceTime=0 Hidden=NO|
     MaxNodes=UNLIMITED MaxTime=3-00:00:00 MinNodes=0 LLN=NO MaxCPUsPerNode=UNLIMITED MaxCPUsPerSocket=UNLIMITED|
     Nodes=g1|
     PriorityJobFactor=1 PriorityTier=1 RootOnly=NO ReqResv=NO OverSubscribe=NO|
     OverTimeLimit=NONE PreemptMode=OFF|
     State=UP TotalCPUs=16 TotalNodes=1 SelectTypeParameters=NONE|
     JobDefaults=(null)|
     DefMemPerNode=UNLIMITED MaxMemPerNode=UNLIMITED|
     TRES=cpu=16,mem=62.50G,node=1,billing=16,gres/gpu=4|
  |
alice$ scontrol show aliases n1; scontrol show daemons; scontrol wait_job 1; scontrol wait_job 4; scontrol wait_job 99
  n1
  slurmctld 
  ! scontrol: Nodes are ready for job 1
  ! scontrol: Job 4 no longer running
  ! scontrol: Problem running job 99
  [1]
