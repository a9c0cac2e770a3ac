cluster: basic
# sacct's fields: their names, widths and values for jobs, steps and arrays.
alice$ sbatch -J 'my job' -A Acct -q normal --comment=hi --wckey=Key -C intel -w n1 -c 2 --mem=1536M -t 90 -o '%x-%3j.out' -e /dev/null --wrap true; sbatch -N 2 -n 4 --wrap true; sbatch -p gpu --gres=gpu:a100:2 --mem-per-gpu=1G --wrap true; settled 1 2 3
  Submitted batch job 1
  Submitted batch job 2
  Submitted batch job 3
alice$ sbatch -w n2 -n 2 --exclusive --wrap true; settled 4; sbatch -H -p gpu --wrap true; sbatch -H -p fast,gpu --wrap true; sbatch -H -p gpu -t 0 --mem=0 --wrap true; sbatch --begin=now+1day --wrap true
  Submitted batch job 4
  Submitted batch job 5
  Submitted batch job 6
  Submitted batch job 7
  Submitted batch job 8
alice$ sbatch -H -a 1-3%2 --wrap true; sbatch -H -a 5 --wrap true; sbatch -H -a 0-99:3 --wrap true; sbatch -H -a "$(seq -s, 1 7 200),500" --wrap true; eventually 'sacct -nX -j 12 | grep -q PENDING'
  Submitted batch job 9
  Submitted batch job 10
  Submitted batch job 11
  Submitted batch job 12
alice$ sacct --helpformat | md5sum; sacct -j 99 -o all | md5sum; sacct -j 99 -l | md5sum; sacct --helpstate
  6308c33ddf3d651f4422ea2861c0e0c7  -
  b36a43b70f4f110daea04414aa48ca5e  -
  2dd48b900ca5f142a05f14e37d5d3669  -
  PENDING             RUNNING             SUSPENDED           COMPLETED          
  CANCELLED           FAILED              TIMEOUT             NODE_FAIL          
  PREEMPTED           BOOT_FAIL           DEADLINE            OUT_OF_MEMORY      
alice$ sacct -P -j 1,5 -o jobid,jobname,account,associd,cluster,comment,constraints,qos,qosraw,qosreq,wckey,wckeyid,uid,gid,group,restarts,priority,reason,layout,ntasks,derivedexitcode
  JobID|JobName|Account|AssocID|Cluster|Comment|Constraints|QOS|QOSRAW|QOSREQ|WCKey|WCKeyID|UID|GID|Group|Restarts|Priority|Reason|Layout|NTasks|DerivedExitCode
  1|my job|acct|0|basic||intel|normal|1|normal|key|0|2001|2001|alice|0|1|None|||0:0
  1.batch|batch|acct|0|basic||||||||||||||Unknown|1|
  5|wrap||0|basic|||normal|1|||0|2001|2001|alice|0|0|None|||0:0
alice$ sacct -P -j 1,5 -o jobid,admincomment,blockid,container,extra,failednode,licenses,mcslabel,reservation,reservationid,systemcomment,reqcpufreq,reqcpufreqgov,consumedenergy,consumedenergyraw,suspended
  JobID|AdminComment|BlockID|Container|Extra|FailedNode|Licenses|McsLabel|Reservation|ReservationId|SystemComment|ReqCPUFreq|ReqCPUFreqGov|ConsumedEnergy|ConsumedEnergyRaw|Suspended
  1|||||||||||Unknown|Unknown|||00:00:00
  1.batch|||||||||||0|0|0|0|00:00:00
  5|||||||||||Unknown|Unknown|0|0|00:00:00
alice$ sacct -P -j 2,3,4,5,6,7 -o jobid,partition,alloccpus,allocnodes,nnodes,reqcpus,reqnodes,reqmem,nodelist,timelimit,timelimitraw,reqtres,alloctres
  JobID|Partition|AllocCPUS|AllocNodes|NNodes|ReqCPUS|ReqNodes|ReqMem|NodeList|Timelimit|TimelimitRaw|ReqTRES|AllocTRES
  2|fast|4|2|2|4|2|2000M|n[1-2]|01:00:00|60|billing=4,cpu=4,mem=2000M,node=2|billing=4,cpu=4,mem=2000M,node=2
  2.batch||3|1|1|3|1||n1||||cpu=3,mem=1500M,node=1
  3|gpu|1|1|1|1|1|2G|g1|3-00:00:00|4320|billing=1,cpu=1,gres/gpu=2,mem=2G,node=1|billing=1,cpu=1,gres/gpu=2,mem=2G,node=1
  3.batch||1|1|1|1|1||g1||||cpu=1,gres/gpu=2,mem=2G,node=1
  4|fast|8|1|1|2|1|1000M|n2|01:00:00|60|billing=2,cpu=2,mem=1000M,node=1|billing=8,cpu=8,mem=4000M,node=1
  4.batch||8|1|1|8|1||n2||||cpu=8,mem=4000M,node=1
  5|gpu|0|0|1|1|1|500M|None assigned|Partition_Limit|Partition_Limit|billing=1,cpu=1,mem=500M,node=1|
  6|fast,gpu|0|0|1|1|1|500M|None assigned|01:00:00|60|billing=1,cpu=1,mem=500M,node=1|
  7|gpu|0|0|1|1|1|62.50G|None assigned|UNLIMITED|UNLIMITED|billing=1,cpu=1,mem=62.50G,node=1|
# What was used is on the step's line, and is left out with -X.
alice$ sacct -P -j 1 -o maxrssnode,maxrsstask,mincpu,mincpunode,avecpu,maxpagestask,tresusageinmaxnode,tresusageinmaxtask,tresusageoutminnode,tresusageoutmintask
  MaxRSSNode|MaxRSSTask|MinCPU|MinCPUNode|AveCPU|MaxPagesTask|TRESUsageInMaxNode|TRESUsageInMaxTask|TRESUsageOutMinNode|TRESUsageOutMinTask
  |||||||||
  n1|0|00:00:00|n1|00:00:00|0|cpu=n1,energy=n1,fs/disk=n1,mem=n1,pages=n1,vmem=n1|cpu=0,fs/disk=0,mem=0,pages=0,vmem=0|energy=n1,fs/disk=n1|fs/disk=0
alice$ sacct -XP -j 1 -o totalcpu,usercpu,systemcpu,maxrss,consumedenergy; sacct -nP -j 1.batch --units=K -o totalcpu,maxrss | sed -E 's/[0-9]{3}\|[0-9]+K/mmm|nK/'
  TotalCPU|UserCPU|SystemCPU|MaxRSS|ConsumedEnergy
  00:00:00|00:00:00|00:00:00||
  00:00.mmm|nK
alice$ sacct -P -j 1,5,8 -o jobid,submit,eligible,start,end; sacct -P -j 5,8 -o planned,plannedcpu,cputime,cputimeraw,elapsedraw,flags,reason
  JobID|Submit|Eligible|Start|End
  1|YYYY-MM-DDThh:mm:ss|YYYY-MM-DDThh:mm:ss|YYYY-MM-DDThh:mm:ss|YYYY-MM-DDThh:mm:ss
  1.batch|YYYY-MM-DDThh:mm:ss|YYYY-MM-DDThh:mm:ss|YYYY-MM-DDThh:mm:ss|YYYY-MM-DDThh:mm:ss
  5|YYYY-MM-DDThh:mm:ss|Unknown|Unknown|Unknown
  8|YYYY-MM-DDThh:mm:ss|YYYY-MM-DDThh:mm:ss|Unknown|Unknown
  Planned|PlannedCPU|CPUTime|CPUTimeRAW|ElapsedRaw|Flags|Reason
  00:00:00|00:00:00|00:00:00|0|0|StartReceived|None
  INVALID|INVALID|00:00:00|0|0|StartReceived|None
alice$ sacct -P -j 1,9 -o stdin,stdout,stderr; sacct -nP -j 1,2,9 --expand-patterns -o stdout
  StdIn|StdOut|StdErr
  /dev/null|/home/alice/%x-%3j.out|/dev/null
  ||
  /dev/null|/home/alice/slurm-%A_%a.out|
  /home/alice/my job-001.out
  
  /home/alice/slurm-2.out
  
  /home/alice/slurm-9_4294967294.out
alice$ for option in --noconvert --units=k --units=T '--units=G --noconvert'; do sacct -nP -j 1 $option -o reqmem,alloctres,nnodes; done
  1536M|billing=2,cpu=2,mem=1536M,node=1|1
  |cpu=2,mem=1536M,node=1|1
  1572864K|billing=2,cpu=2,mem=1572864K,node=1|1
  |cpu=2,mem=1572864K,node=1|1
  0.00T|billing=2,cpu=2,mem=0.00T,node=1|1
  |cpu=2,mem=0.00T,node=1|1
  1.50G|billing=2,cpu=2,mem=1.50G,node=1|1
  |cpu=2,mem=1.50G,node=1|1
# Arrays that have not started.
alice$ sacct -XnP -j 9,10,11,12 -o jobid,jobidraw; sacct -XnP -j 9 --array -o jobid,jobidraw,state
  9_[1-3%2]|9
  10_[5]|10
  11_[0-99:3]|11
  12_[1,8,15,22,29,36,43,50,57,64,71,78,85,92,99,106,113,120,127,1...]|12
  9_1|9|PENDING
  9_2|9|PENDING
  9_3|9|PENDING
alice$ for length in 0 5 10; do SLURM_BITSTR_LEN=$length sacct -XnP -j 10,11,12 -o jobid | xargs; done
  10_[5] 11_[0-99:3] 12_[1,8,15,22,29,36,43,50,57,64,71,78,85,92,99,106,113,120,127,134,141,148,155,162,169,176,183,190,197,500]
  10_[5] 11_[0-99:3] 12_[1...]
  10_[5] 11_[0-99:3] 12_[1,8,15...]
# Names may be cut short. Text is cut to its column, figures are not, and dates give way to #.
alice$ sacct -j 1,5 -o 'job%-3, alloc%-4,time,uid%2,start%5,suspended%4,state%1,exit%2,account%0,nodelist%+5x'
  Job Allo  Timelimit UI Start Susp S Ex  NodeL 
  --- ---- ---------- -- ----- ---- - --  ----- 
  1   2      01:30:00 2001 ##### 00:00:00 + 0+     n1 
  1.+ 2                  ##### 00:00:00 + 0+     n1 
  5   0    Partition+ 2001 Unkno 00:00:00 + 0+  None+ 
alice$ sacct -j 1,5 -o start%-22,end%-22,suspended%-10,ntasks%-8,nnodes%-4,associd%1,wckeyid%1,maxrsstask%-3
  Start                  End                    Suspended  NTasks   NNod A W Max 
  ---------------------- ---------------------- ---------- -------- ---- - - --- 
  YYYY-MM-DDThh:mm:ss    YYYY-MM-DDThh:mm:ss    00:00:00            1    0 0     
  YYYY-MM-DDThh:mm:ss    YYYY-MM-DDThh:mm:ss    00:00:00   1        1    0   0   
  Unknown                Unknown                00:00:00            1    0 0     
alice$ sacct -X -j 1 -o jobname%3,user,jobname%8,,state; sacct -XP -j 1 -b -o user -o group; SACCT_FORMAT=user sacct -Xb -P -p --delimiter='^|^' -j 1
   JobName      User  JobName 
  -------- --------- -------- 
    my job     alice   my job 
  User|Group|JobID|State|ExitCode
  alice|alice|1|COMPLETED|0:0
  JobID^|^State^|^ExitCode^|^
  1^|^COMPLETED^|^0:0^|^
alice$ sacct -o allocgres; sacct -o 'jobid state'; sacct -l -o jobid; sacct --units=x
  ! sacct: fatal: AllocGRES has been removed, please use AllocTRES
  ! sacct: error: Invalid field requested: "jobid state"
  ! sacct: fatal: Options -o(--format) and -l(--long) are mutually exclusive. Please remove one and retry.
  ! sacct: error: Invalid unit type 'x'. Possible options are 'KMGTP'
  ! sacct: fatal: Invalid unit type
  [1]
# Comments, scripts and environments are shown only where AccountingStoreFlags asks for them.
root$ sacct -B -j 1; echo AccountingStoreFlags=job_comment,job_extra,job_script,job_env >> /etc/slurm/slurm.conf; scontrol reconfigure; eventually 'scontrol show config | grep -q job_script'
  Batch Script for 1
  --------------------------------------------------------------------------------
  NONE
alice$ sbatch --comment=hi --extra=more --export=COLOUR=red --wrap true; settled 13; sacct -P -j 13 -o comment,extra
  Submitted batch job 13
  Comment|Extra
  hi|more
  |
root$ sacct -B -j 13; sacct -nB -j 13 | tail -1; sacct --env-vars -j 13 | grep -E '^(Env|---|COLOUR)'
  Batch Script for 13
  --------------------------------------------------------------------------------
  #!/bin/sh
  # This script was created by sbatch --wrap.
  
  true
  true
  Environment used for 13 (must be batch to display)
  --------------------------------------------------------------------------------
  COLOUR=red
root$ sacct -B; sacct --env-vars; sacct -B --env-vars -j 13
  ! sacct: fatal: When requesting job scripts you must also request specific jobs with the '-j' option.
  ! sacct: fatal: When requesting job environment you must also request specific jobs with the '-j' option.
  ! sacct: fatal: Options --batch-script and --env-vars are mutually exclusive
  [1]
