cluster: unequal
# Every field of squeue, for running, waiting and ended jobs and for steps.
alice$ printf '#!/bin/sh\nsleep 600\n' > run.sh; sbatch -Q -J multi -w n[1-2] -N2 -n4 -c2 --mem=3G -t 120 -C intel --comment=note -o 'o-%j-%x-%N-%t.txt' -e '/home/alice/e%A' -i /dev/zero run.sh a b
alice$ sbatch -Q -J gpu -p gpu --gres=gpu:a100:1,scratch:1G --mem-per-cpu=1536 run.sh; await 1 RUNNING; await 2 RUNNING
alice$ sbatch -Q -J held -H -p main,gpu -N1-2 --ntasks-per-node=2 --mincpus=3 --tmp=2048 --time-min=5 -t 10 --deadline=now+5days --nice=5 --sockets-per-node=1 --cores-per-socket=2 --threads-per-core=1 --contiguous -x n[9-10] --prefer=ib --no-requeue --wckey=key -A acct --exclusive --ntasks-per-core=1 --ntasks-per-socket=2 --wrap true
alice$ sbatch -Q -J fails -w n1 --wrap 'exit 3'; sbatch -Q -J killed -w n1 --wrap 'kill -9 $$'; await 4 FAILED; await 5 FAILED
alice$ sbatch -Q -J per-task -H -p gpu --gpus=2 --gpus-per-task=1 -n2 --cpus-per-gpu=1 --mem-per-gpu=1G --wrap true; sbatch -Q -J later -b now+2hours --oversubscribe --wrap true
alice$ sbatch -Q -J per-socket -H -p gpu --gpus-per-socket=2 --sockets-per-node=1 --gres=gpu --exclusive=user -c 3 -t 0 --wrap true; await 7 BeginTime
  ! sbatch: error: Failed to ensure --gpus >= --gpus-per-task
  ! sbatch: error: Invalid generic resource (gres) specification
alice$ cat > across <<'END'
> for field; do echo "$field $(squeue -t all -S i -O $field: | paste -sd'|')"; done
> END
alice$ sh across Account admin_comment AllocNodes ArrayJobID ArrayTaskID BatchFlag BatchHost Cluster Command Comment Contiguous Cores cpus-per-task cpus-per-tres Deadline Dependency DerivedEC EligibleTime EndTime ExcNodes exit_code Feature
  Account ACCOUNT|(null)|(null)|acct|(null)|(null)|(null)|(null)
  admin_comment ADMIN_COMMENT|(null)|(null)|(null)|(null)|(null)|(null)|(null)
  AllocNodes ALLOC_NODES|login|login|login|login|login|login|login
  ArrayJobID ARRAY_JOB_ID|1|2|3|4|5|6|7
  ArrayTaskID ARRAY_TASK_ID|N/A|N/A|N/A|N/A|N/A|N/A|N/A
  BatchFlag BATCH_FLAG|1|1|1|1|1|1|1
  BatchHost EXEC_HOST|n1|g1|n/a|n1|n1|n/a|n/a
  Cluster CLUSTER|unequal|unequal|unequal|unequal|unequal|unequal|unequal
  Command COMMAND|/home/alice/run.sh|/home/alice/run.sh|(null)|(null)|(null)|(null)|(null)
  Comment COMMENT|note|(null)|(null)|(null)|(null)|(null)|(null)
  Contiguous CONTIGUOUS|0|0|1|0|0|0|0
  Cores CORES_PER_SOCKET|*|*|2|*|*|*|*
  cpus-per-task CPUS_PER_TASK|2|1|1|1|1|1|1
  cpus-per-tres CPUS_PER_TRES|N/A|N/A|N/A|N/A|N/A|gres/gpu:1|N/A
  Deadline DEADLINE|N/A|N/A|YYYY-MM-DDThh:mm:ss|N/A|N/A|N/A|N/A
  Dependency DEPENDENCY|(null)|(null)|(null)|(null)|(null)|(null)|(null)
  DerivedEC DERIVED_EC|0:0|0:0|0:0|0:0|0:0|0:0|0:0
  EligibleTime ELIGIBLE_TIME|YYYY-MM-DDThh:mm:ss|YYYY-MM-DDThh:mm:ss|N/A|YYYY-MM-DDThh:mm:ss|YYYY-MM-DDThh:mm:ss|N/A|YYYY-MM-DDThh:mm:ss
  EndTime END_TIME|YYYY-MM-DDThh:mm:ss|YYYY-MM-DDThh:mm:ss|N/A|YYYY-MM-DDThh:mm:ss|YYYY-MM-DDThh:mm:ss|N/A|YYYY-MM-DDThh:mm:ss
  ExcNodes EXC_NODES|||n[9-10]||||
  exit_code EXIT_CODE|0:0|0:0|0:0|3:0|0:9|0:0|0:0
  Feature FEATURES|intel|(null)|(null)|(null)|(null)|(null)|(null)
alice$ sh across MaxCPUs MaxNodes mem-per-tres MinCpus MinMemory MinTime MinTmpDisk Nice NodeList NTPerCore NTPerNode NTPerSocket NumCPUs NumNodes NumTasks OverSubscribe Partition Prefer QOS Reason ReasonList ReqNodes Requeue
  MaxCPUs MAX_CPUS|8|1|2|1|1|2|1
  MaxNodes MAX_NODES|2|1|2|1|1|1|1
  mem-per-tres MEM_PER_TRES|N/A|N/A|N/A|N/A|N/A|gres/gpu:1024|N/A
  MinCpus MIN_CPUS|2|1|3|1|1|1|1
  MinMemory MIN_MEMORY|3G|1.50G|500M|500M|500M|1G|500M
  MinTime TIME_MIN|0:00|0:00|5:00|0:00|0:00|0:00|0:00
  MinTmpDisk MIN_TMP_DISK|0|0|2G|0|0|0|0
  Nice NICE|0|0|5|0|0|0|0
  NodeList NODELIST|n[1-2]|g1||n1|n1||
  NTPerCore NTASKS_PER_CORE|N/A|N/A|1|N/A|N/A|N/A|N/A
  NTPerNode NTASKS_PER_NODE|0|0|2|0|0|0|0
  NTPerSocket NTASKS_PER_SOCKET|N/A|N/A|2|N/A|N/A|N/A|N/A
  NumCPUs CPUS|8|1|2|1|1|2|1
  NumNodes NODES|2|1|1|1|1|1|1
  NumTasks TASKS|4|1|2|1|1|2|1
  OverSubscribe OVER_SUBSCRIBE|OK|OK|NO|OK|OK|OK|YES
  Partition PARTITION|main|gpu|main,gpu|main|main|gpu|main
  Prefer PREFER|(null)|(null)|ib|(null)|(null)|(null)|(null)
  QOS QOS|normal|normal|normal|normal|normal|normal|normal
  Reason REASON|None|None|JobHeldUser|NonZeroExitCode|RaisedSignal:9(Killed)|JobHeldUser|BeginTime
  ReasonList NODELIST(REASON)|n[1-2]|g1|(JobHeldUser)|(NonZeroExitCode)|(RaisedSignal:9(Killed))|(JobHeldUser)|(BeginTime)
  ReqNodes REQ_NODES|n[1-2]|||n1|n1||
  Requeue REQUEUE|1|1|0|1|1|1|1
alice$ sh across SchedNodes SCT Sockets StartTime STDERR STDIN STDOUT Threads TimeLimit tres-alloc tres-bind tres-per-job tres-per-node tres-per-socket tres-per-task WCKey
  SchedNodes SCHEDNODES|(null)|(null)|(null)|(null)|(null)|(null)|(null)
  SCT S:C:T|*:*:*|*:*:*|1:2:1|*:*:*|*:*:*|*:*:*|*:*:*
  Sockets SOCKETS_PER_NODE|*|*|1|*|*|*|*
  StartTime START_TIME|YYYY-MM-DDThh:mm:ss|YYYY-MM-DDThh:mm:ss|N/A|YYYY-MM-DDThh:mm:ss|YYYY-MM-DDThh:mm:ss|N/A|YYYY-MM-DDThh:mm:ss
  STDERR STDERR|/home/alice/e%A|(null)|(null)|(null)|(null)|(null)|(null)
  STDIN STDIN|/dev/zero|/dev/null|/dev/null|/dev/null|/dev/null|/dev/null|/dev/null
  STDOUT STDOUT|/home/alice/o-%j-%x-%N-%t.txt|/home/alice/slurm-%j.out|/home/alice/slurm-%j.out|/home/alice/slurm-%j.out|/home/alice/slurm-%j.out|/home/alice/slurm-%j.out|/home/alice/slurm-%j.out
  Threads THREADS_PER_CORE|*|*|1|*|*|*|*
  TimeLimit TIME_LIMIT|2:00:00|3-00:00:00|10:00|1:00:00|1:00:00|3-00:00:00|1:00:00
  tres-alloc TRES_ALLOC|cpu=8,mem=6G,node=2,billing=8|cpu=1,mem=1.50G,node=1,billing=1,gres/gpu=1|cpu=2,mem=1000M,node=1,billing=2|cpu=1,mem=500M,node=1,billing=1|cpu=1,mem=500M,node=1,billing=1|cpu=2,mem=2G,node=1,billing=2,gres/gpu=2|cpu=1,mem=500M,node=1,billing=1
  tres-bind TRES_BIND|N/A|N/A|N/A|N/A|N/A|gres/gpu:per_task:1|N/A
  tres-per-job TRES_PER_JOB|N/A|N/A|N/A|N/A|N/A|gres/gpu:2|N/A
  tres-per-node TRES_PER_NODE|N/A|gres/gpu:a100:1,gres/scratch:1G|N/A|N/A|N/A|N/A|N/A
  tres-per-socket TRES_PER_SOCKET|N/A|N/A|N/A|N/A|N/A|N/A|N/A
  tres-per-task TRES_PER_TASK|cpu=2|N/A|N/A|N/A|N/A|gres/gpu=1|N/A
  WCKey WCKEY|(null)|(null)|key|(null)|(null)|(null)|(null)
alice$ squeue -h -S i -j 1,3 -O 'accruetime:|,timelimit:.2|,timelimit:2|,nodelist:.2|,reasonlist:.2|,mintime:.2'; squeue -h -j 8 -o %.8l
  YYYY-MM-DDThh:mm:ss|2:00:00|2:|n[1-2]|n[1-2]|0:
  N/A|10:00|10|  |(J|5:
  ! slurm_load_jobs error: Invalid job id specified
  [1]
alice$ sbatch -Q -H -p secret --mincpus=1024 --sockets-per-node=2048 --wrap true; squeue -h -j 9 -o '%c %z %h'; squeue -h -j 9 --noconvert -o %c; scancel 9
  ! slurm_load_jobs error: Invalid job id specified
  ! slurm_load_jobs error: Invalid job id specified
# What is not in use.
alice$ squeue -j 1 -O "$(printf '%s:|,' AssocID BoardsPerNode BurstBuffer BurstBufferState ClusterFeature Container ContainerID CoreSpec DelayBoot HetJobID HetJobIDSet HetJobOffset Licenses MCSLabel Network NTPerBoard Origin OriginRaw PreemptTime Profile Reboot ReqSwitch ResizeTime SiblingsActive SiblingsActiveRaw SiblingsViable SiblingsViableRaw SPerBoard system_comment tres-freq Wait4Switch)"
  ASSOC_ID|BOARDS_PER_NODE|BURST_BUFFER|BURST_BUFFER_STATE|CLUSTER_FEATURES|CONTAINER|CONTAINERID|CORE_SPEC|DELAY_BOOT|HET_JOB_ID|HET_JOB_ID_SET|HET_JOB_OFFSET|LICENSES|MCSLABEL|NETWORK|NTASKS_PER_BOARD|ORIGIN|ORIGIN_RAW|PREEMPT_TIME|PROFILE|REBOOT|REQ_SWITCH|RESIZE_TIME|ACTIVE_SIBLINGS|ACTIVE_SIBLINGS_RAW|VIABLE_SIBLINGS|VIALBLE_SIBLINGS_RAW|SOCKETS_PER_BOARD|SYSTEM_COMMENT|TRES_FREQ|WAIT4SWITCH|
  0|0|(null)|(null)|(null)|(null)|(null)|N/A|0:00|N/A|N/A|N/A|(null)|(null)|(null)|0|NA|NA|N/A|NotSet|0|0|N/A|NA|NA|NA|NA|0|(null)|N/A|0:00|
alice$ squeue -j 3 -o %all
  ACCOUNT|TRES_PER_NODE|MIN_CPUS|MIN_TMP_DISK|END_TIME|FEATURES|GROUP|OVER_SUBSCRIBE|JOBID|NAME|COMMENT|TIME_LIMIT|MIN_MEMORY|REQ_NODES|COMMAND|PRIORITY|QOS|REASON|ST|USER|RESERVATION|WCKEY|EXC_NODES|NICE|S:C:T|JOBID|EXEC_HOST|CPUS|NODES|DEPENDENCY|ARRAY_JOB_ID|GROUP|SOCKETS_PER_NODE|CORES_PER_SOCKET|THREADS_PER_CORE|ARRAY_TASK_ID|TIME_LEFT|TIME|NODELIST|CONTIGUOUS|PARTITION|PRIORITY|NODELIST(REASON)|START_TIME|STATE|UID|SUBMIT_TIME|LICENSES|CORE_SPEC|SCHEDNODES|WORK_DIR
  acct|N/A|3|2G|N/A|(null)|alice|NO|3|held|(null)|10:00|500M||(null)|0.00000000000000|normal|JobHeldUser|PD|alice|(null)|key|n[9-10]|5|1:2:1|3|n/a|2|1|(null)|3|2001|1|2|1|N/A|10:00|0:00||1|main,gpu|0|(JobHeldUser)|N/A|PENDING|2001|YYYY-MM-DDThh:mm:ss|(null)|N/A|(null)|/home/alice
alice$ squeue -j 1 --expand-patterns -O 'stdout:|,stderr:|,stdin:'; squeue -h -S i --noconvert -O 'minmemory:|,mintmpdisk:|,tres-alloc:'
  STDOUT|STDERR|STDIN
  /home/alice/o-1-multi-n1-0.txt|/home/alice/e1|/dev/zero
  3072M|0|cpu=8,mem=6G,node=2,billing=8
  1536M|0|cpu=1,mem=1.50G,node=1,billing=1,gres/gpu=1
  500M|2048M|cpu=2,mem=1000M,node=1,billing=2
  1024M|0|cpu=2,mem=2G,node=1,billing=2,gres/gpu=2
  500M|0|cpu=1,mem=500M,node=1,billing=1
alice$ squeue -s | timeless; squeue -s -j 1 -o %all | timeless; squeue -s -h -w n2; squeue -s -h -p gpu -o %i; squeue -s -h -j 99
           STEPID     NAME PARTITION     USER      TIME NODELIST
          2.batch    batch       gpu    alice      0:ss g1
          1.batch    batch      main    alice      0:ss n1
  TRES_PER_JOB|STEPID|NAME|TIME_LIMIT|USER|TASKS|TIME|NODELIST|PARTITION|START_TIME|UID|
  (null)|1.batch|batch|UNLIMITED|alice|1|0:ss|n1|main|YYYY-MM-DDThh:mm:ss|2001|
  2.batch
alice$ squeue -s -j 1 -O "$(printf '%s:|,' ArrayJobID ArrayTaskID Cluster CPUFreq JobID Nodes NumCPUs StepState tres-per-job tres-per-step UserID)"; squeue -s -j 1 -o '%i %5a x'
  ARRAY_JOB_ID|ARRAY_TASK_ID|CLUSTER|CPU_FREQ|JOB_ID|NODELIST|NUM_CPUS|STATE|TRES_PER_STEP|TRES_PER_STEP|UID|
  0|N/A|unequal|0-0:0|1|n1|0|RUNNING|(null)|(null)|2001|
  STEPID %5a x
  1.batch %5a x
  ! squeue: error: Invalid job step format specification: a
# Odd formats.
alice$ for format in '%5s|%%|a%%b|%-5i|%.i|%05i|%' abc '%i\t%j' '%all %i' '100%% %i' '%2U|%.3j|%2l'; do squeue -j 1 -o "$format"; done
  %5s|%|aTRES_PER_NODE|%-5i|JOBID|JOBID|
  %5s|%|aN/A|%-5i|1|1    |
  abc
  abc
  JOBID\tNAME
  1\tmulti
  ACCOUNTll JOBID
  (null)ll 1
  100% JOBID
  100% 1
  UI|NAM|TI
  20|mul|2:
  ! squeue: error: Invalid job format specification: s
  ! squeue: error: Invalid job format specification: |
  ! squeue: error: Invalid job format specification: -
  ! squeue: error: Invalid job format specification:  
alice$ for format in 'jobid,bad:5x,name,,state:-5|' 'jobid:.,name:0x,state: 5x,username:5:6' all; do squeue -j 1 -O "$format"; done
  JOBID               xNAME                STATE |
  1                   xmulti               RUNNING |
  JOBIDNAMExSTATExUSER :6
  1multixRUNNIxalice:6
  
  
  ! squeue: error: Invalid job format specification: bad
  ! squeue: error: Invalid job format specification: all
alice$ squeue -o %i -O name; squeue -O name -o %i; squeue -l -o %i
  ! squeue: error: -O (--Format) is incompatible with -o (--format)
  ! squeue: error: -o (--format) is incompatible with -O (--Format)
  ! squeue: fatal: Options -o(--format) and -l(--long) are mutually exclusive. Please remove one and retry.
  [1]
alice$ SQUEUE_FORMAT=%i SQUEUE_FORMAT2=name squeue -j 1; SQUEUE_FORMAT=%i squeue -h --start -j 3; SQUEUE_FORMAT=%i squeue -h -l -j 3
  JOBID
  1
                   3  main,gpu     held    alice PD                 N/A      1 (null)               (JobHeldUser)
                   3  main,gpu     held    alice  PENDING       0:00     10:00      1 (JobHeldUser)
alice$ for key in j,i -l,i m,i d,-i z,i B,i -C,i D,i H,i T,i; do echo "$key:" $(squeue -h -t all -S $key -o %i); done; squeue -j 1 -o %i -S A
  j,i: 4 2 3 5 7 1 6
  -l,i: 2 6 1 4 5 7 3
  m,i: 3 4 5 7 6 2 1
  d,-i: 7 6 5 4 2 1 3
  z,i: 3 1 2 4 5 6 7
  B,i: 3 6 7 2 1 4 5
  -C,i: 1 3 6 2 4 5 7
  D,i: 2 3 4 5 6 7 1
  H,i: 3 1 2 4 5 6 7
  T,i: 4 5 3 6 7 1 2
  JOBID
  ! squeue: error: Invalid sort specification: A
  [1]
