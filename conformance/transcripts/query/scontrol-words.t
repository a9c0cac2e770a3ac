cluster: basic
# Abbreviations, mistakes, and commands from standard input.
alice$ for c in bogus s 'ping x' hold u 'show job 1 2' 'show p' 'SHO Hostn a[1-2]' 'pin' 'write x' 'shutdown x' shutdown -Z '--h'; do scontrol $c 2>&1; echo "[$?]"; done
  invalid keyword: bogus
  [1]
  invalid keyword: s
  [1]
  too many arguments for keyword:ping
  [1]
  too few arguments for keyword:hold
  [1]
  too few arguments for u keyword
  [1]
  too many arguments for keyword:show
  [1]
  invalid entity:p for keyword:show 
  [1]
  a1
  a2
  [0]
  Slurmctld(primary) at login is UP
  [0]
  invalid write argument:x
  [1]
  invalid shutdown argument:x
  [1]
  slurm_shutdown error: Invalid user id
  [1]
  scontrol: invalid option -- 'Z'
  Try "scontrol --help" for more information
  [1]
  scontrol: option '--h' is ambiguous; possibilities: '--help' '--hide'
  Try "scontrol --help" for more information
  [1]
alice$ for c in 'update x=1' 'update job=1' 'update job' 'update job=1 bogus=1' 'update node=n1' 'update node n1' 'update part=fast' 'update reservation' 'create x' 'create res' 'delete x' 'delete x=1' 'delete part fast'; do scontrol $c 2>&1; echo "[$?]"; done
  No valid entity in update command
  Input line must include "NodeName", "PartitionName", "Reservation", "JobId", or "SlurmctldDebug"
  [1]
  No changes specified
  [1]
  Invalid input: job
  Request aborted
  [1]
  Update of this parameter is not supported: bogus=1
  Request aborted
  [1]
  No changes specified
  [1]
  scontrol: error: Invalid input: node  Request aborted
  [1]
  scontrol: error: No changes specified
  [1]
  scontrol: error: Reservation must be given.  No reservation update.
  [1]
  scontrol: error: Invalid creation entity: x
  [1]
  scontrol: error: A start time must be given.  No reservation created.
  [1]
  scontrol: error: Proper format is 'delete <ENTITY>=<ID>' or 'delete <ENTITY> <ID>'
  [1]
  Invalid deletion entity: x=1
  [1]
  delete_partition part: Invalid user id
  [1]
alice$ for c in 'hold x' 'hold 1 2' 'hold job=1,2' 'hold 1_[1-3]' 'hold jobname=x' '-Q hold 1' 'requeue 1,2_3' 'top 1' 'notify 1 hi' 'update jobname=x comment=y' 'write batch_script 9'; do scontrol $c 2>&1; echo "[$?]"; done
  Invalid job id specified for job x
  slurm_suspend error: Invalid job id specified
  [1]
  Invalid job id specified for job 1
  slurm_suspend error: Invalid job id specified
  Invalid job id specified for job 2
  slurm_suspend error: Invalid job id specified
  [1]
  Invalid job id specified for job 1
  Invalid job id specified for job 2
  slurm_suspend error: Invalid job id specified
  [1]
  1_1-3: Invalid job id specified
  [1]
  [0]
  [1]
  Invalid job id specified for job 1
  2_3: Invalid job id specified
  [1]
  Access/permission denied for job 1
  [1]
  job notify failure: Invalid job id specified
  [1]
  scontrol: error: JobName x not found
  [1]
  job script retrieval failed: Invalid job id specified
  [0]
alice$ for k in timelimit=x timemin=x minmemorynode=1G numtasks=x numcpus=x contiguous=x starttime=x mailtype=x nice=2147483646 admincomment+=x userid=zz; do scontrol update job=1 $k 2>&1; done
  scontrol: error: Invalid TimeLimit value
  scontrol: error: Invalid TimeMin value
  scontrol: error: Invalid MinMemoryNode value: 1G
  scontrol: error: Invalid NumTasks value: x
  scontrol: error: Invalid numeric value "x" for NumCPUs.
  scontrol: error: Invalid NumCPUs value: x
  scontrol: error: Invalid Contiguous value: x
  Invalid time specification (pos=0): x
  No changes specified
  Invalid MailType: x
  scontrol: error: Nice value out of range (+/- 2147483645). Value ignored
  scontrol: error: Invalid syntax, AdminComment can not be added/subtracted from.
  Invalid UserID: zz
  Request aborted
  [1]
alice$ for list in 'n[3-1]' 'n[1-' 'n[1-99999999999]' ''; do scontrol show hostnames "$list" 2>&1; done; scontrol show hostnames
  scontrol: error: _parse_single_range: Invalid range: `3-1'
  Invalid hostlist: n[3-1]
  Invalid hostlist: n[1-
  scontrol: error: _parse_single_range: Too many hosts in range `1-99999999999'
  Invalid hostlist: n[1-99999999999]
  ! scontrol: error: host list is empty
alice$ scontrol show hostlist /nofile; printf 'a1\na2 a3,a4\n' | scontrol show hostlist -; scontrol show hostlistsorted n2,n1,n2,n1,n10,n01
  a[1-4]
  n[1,1-2,2,01,10]
  ! Can not open /nofile
alice$ scontrol -M basic ping; scontrol -M other ping
  Slurmctld(primary) at login is UP
  ! scontrol: error: No cluster 'other' known by database.
  ! scontrol: error: 'other' can't be reached now, or it is an invalid entry for --cluster.  Use 'sacctmgr list clusters' to see available clusters.
  ! scontrol: fatal: Could not get cluster information
  [1]
alice$ printf 'ping\nshow hostlist a1,a2\n!!\nbogus\noneliner\nshow part gpu\nquiet\nshow job\nquit\nping\n' | scontrol
  scontrol: ping
  Slurmctld(primary) at login is UP
  scontrol: show hostlist a1,a2
  a[1-2]
  scontrol: !!
  a[1-2]
  scontrol: bogus
  scontrol: oneliner
  scontrol: show part gpu
  PartitionName=gpu AllowGroups=ALL AllowAccounts=ALL AllowQos=ALL AllocNodes=ALL Default=NO QoS=N/A DefaultTime=NONE DisableRootJobs=NO ExclusiveUser=NO ExclusiveTopo=NO GraceTime=0 Hidden=NO MaxNodes=UNLIMITED MaxTime=3-00:00:00 MinNodes=0 LLN=NO MaxCPUsPerNode=UNLIMITED MaxCPUsPerSocket=UNLIMITED Nodes=g1 PriorityJobFactor=1 PriorityTier=1 RootOnly=NO ReqResv=NO OverSubscribe=NO OverTimeLimit=NONE PreemptMode=OFF State=UP TotalCPUs=16 TotalNodes=1 SelectTypeParameters=NONE JobDefaults=(null) DefMemPerNode=UNLIMITED MaxMemPerNode=UNLIMITED TRES=cpu=16,mem=62.50G,node=1,billing=16,gres/gpu=4
  scontrol: quiet
  scontrol: show job
  scontrol: quit
  ! invalid keyword: bogus
  [1]
alice$ printf 'ping\nbogus\n' | scontrol
  scontrol: ping
  Slurmctld(primary) at login is UP
  scontrol: bogus
  scontrol: 
  ! invalid keyword: bogus
  [1]
