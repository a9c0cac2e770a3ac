cluster: basic
# Changing nodes, partitions and reservations.
root$ for k in state=resume state=x state=alloc state=fail resumeafter=5 weight=x bogus=1 features=a activefeatures=z; do echo "$k: $(scontrol update node=n1 $k 2>&1)"; done; scontrol update node=n1,n9 weight=7
  state=resume: slurm_update error: Invalid node state specified
  state=x: Invalid input: state=x
  Request aborted
  Valid states are: NoResp DRAIN FAIL FUTURE RESUME POWER_DOWN POWER_UP UNDRAIN
  Not all states are valid given a node's prior state
  state=alloc: slurm_update error: Invalid node state specified
  state=fail: You must specify a reason when DOWNING or DRAINING a node. Request denied
  resumeafter=5: You can only specify a resume time when DOWNING or DRAINING a node. Request denied
  weight=x: scontrol: error: Invalid value weight=x for Weight
  bogus=1: Update of this parameter is not supported: bogus=1
  Request aborted
  features=a: slurm_update error: Active features not subset of available features
  activefeatures=z: slurm_update error: Active features not subset of available features
  ! slurm_update error: Invalid node name specified
  [1]
root$ scontrol update node=n1 w=5 availablefeatures=a,intel state=fail reason=f; scontrol show node n1 | grep -oE '\b(A[a-z]*Features|State|Weight|Reason)=\S*' | xargs
  AvailableFeatures=a,intel ActiveFeatures=a,intel State=IDLE+FAIL Weight=5 Reason=f
root$ scontrol update node=n1 state=undrain; scontrol update node=n1 state=drain reason=short resumeafter=1; eventually 'sinfo -h -n n1 -p fast -o %T | grep -qx idle'
root$ scontrol update node=n2 state=future; scontrol show node n2; scontrol -F show node n2 | grep -o ' State=\S*'; scontrol update node=n2 state=resume; eventually 'sinfo -h -n n2 -p fast -o %T | grep -qx idle'
  Node n2 not found
   State=FUTURE
root$ for k in maxtime=x maxnodes=x default=x state=x oversubscribe=x defmempercpu=1G nodes=zz bogus=1; do scontrol update part=gpu $k 2>&1; done; scontrol update part=zz state=up; scontrol create part=gpu; scontrol delete part=zz
  scontrol: error: Invalid input maxtime=x
  scontrol: error: Invalid numeric value "x" for MaxNodes.
  scontrol: error: Invalid input: default=x
  scontrol: error: Acceptable Default values are YES and NO
  scontrol: error: Invalid input: state=x
  scontrol: error: Acceptable State values are UP, DOWN, DRAIN and INACTIVE
  scontrol: error: Invalid input: oversubscribe=x
  scontrol: error: Acceptable OverSubscribe values are NO, EXCLUSIVE, YES:#, and FORCE:#
  scontrol: error: Invalid DefMemPerCPU value: 1G
  slurm_update error: Invalid node name specified
  scontrol: error: Update of this parameter is not supported: bogus=1
  
  scontrol: error: Request aborted
  ! slurm_update error: Invalid partition name specified
  ! Error creating the partition: Invalid partition name specified
  ! delete_partition part=zz: Invalid partition name specified
  [1]
root$ scontrol update part=gpu nodes+=n1 maxt=infinite defaulttime=5 maxnodes=2 state=dr lln=y rootonly=yes allowgroups=alice,bob denyaccounts=x allocnodes=login alternate=fast defmempercpu=100 maxmempernode=2000 jobdefaults=DefCpuPerGPU=2 overtimelimit=5 priority=4 maxcpuspernode=3 shared=exclusive; scontrol show part gpu
  PartitionName=gpu
     AllowGroups=alice,bob DenyAccounts=x AllowQos=ALL
     AllocNodes=login Alternate=fast Default=NO QoS=N/A
     DefaultTime=00:05:00 DisableRootJobs=NO ExclusiveUser=NO ExclusiveTopo=NO GraceTime=0 Hidden=NO
     MaxNodes=2 MaxTime=UNLIMITED MinNodes=0 LLN=YES MaxCPUsPerNode=3 MaxCPUsPerSocket=UNLIMITED
     Nodes=g1,n1
     PriorityJobFactor=4 PriorityTier=4 RootOnly=YES ReqResv=NO OverSubscribe=EXCLUSIVE
     OverTimeLimit=5 PreemptMode=OFF
     State=DRAIN TotalCPUs=24 TotalNodes=2 SelectTypeParameters=NONE
     JobDefaults=DefCpuPerGPU=2
     DefMemPerCPU=100 MaxMemPerNode=2000
     TRES=cpu=24,mem=80000M,node=2,billing=24,gres/gpu=4
  
root$ scontrol update part=gpu nodes=+n2,-n1 alternate=none; scontrol show part gpu | grep -E ' (Alloc)?Nodes='
     AllocNodes=login Default=NO QoS=N/A
     Nodes=g1,n2
root$ scontrol create partitionname=new nodes=n1 hidden=yes; scontrol create partition=empty; scontrol -o show part empty; scontrol delete partition empty
  PartitionName=empty AllowGroups=ALL AllowAccounts=ALL AllowQos=ALL AllocNodes=ALL Default=NO QoS=N/A DefaultTime=NONE DisableRootJobs=NO ExclusiveUser=NO ExclusiveTopo=NO GraceTime=0 Hidden=NO MaxNodes=UNLIMITED MaxTime=UNLIMITED MinNodes=1 LLN=NO MaxCPUsPerNode=UNLIMITED MaxCPUsPerSocket=UNLIMITED Nodes=(null) PriorityJobFactor=1 PriorityTier=1 RootOnly=NO ReqResv=NO OverSubscribe=NO OverTimeLimit=NONE PreemptMode=OFF State=UP TotalCPUs=0 TotalNodes=0 SelectTypeParameters=NONE JobDefaults=(null) DefMemPerNode=UNLIMITED MaxMemPerNode=UNLIMITED TRES=(null)
bob$ sbatch -H -p new --wrap true; scontrol show part new; scontrol show job; scontrol -a show job | head -1; scontrol show node n1 | grep Partitions
  Submitted batch job 1
  Partition new not found
  No jobs in the system
  JobId=1 JobName=wrap
     Partitions=fast 
root$ scontrol delete part=new; scancel 1
  ! delete_partition part=new: Partition is in use
root$ for k in '' users=alice nodes=n1 'nodes=n1 users=zz' 'nodes=n1 groups=zz' 'nodes=n1 users=-alice,bob' 'nodes=n1 users=alice groups=bob' 'nodes=zz users=alice' 'nodecnt=3 users=alice' 'nodecnt=1 users=alice features=zz' 'partition=zz users=alice' flags=x end=x bogus 'end=now+1hour' 'nodes=n1 users=alice start=2020-01-01'; do scontrol create res start=now duration=10 $k 2>&1; done
  scontrol: error: CoreCnt, Nodes, NodeCnt, TRES or Watts must be specified.  No reservation created.
  scontrol: error: CoreCnt, Nodes, NodeCnt, TRES or Watts must be specified.  No reservation created.
  scontrol: error: Either Users/Groups and/or Accounts must be specified.  No reservation created.
  Error creating the reservation: Invalid user id
  Error creating the reservation: Invalid group id
  Error creating the reservation: Invalid user id
  scontrol: error: Users and Groups are mutually exclusive.  You can have one or the other, but not both.  No reservation created.
  Error creating the reservation: Invalid node name specified
  Error creating the reservation: Requested nodes are busy
  Note, unless nodes are directly requested a reservation must exist in a single partition.
  If no partition is requested the default partition is assumed.
  Error creating the reservation: Requested node configuration is not available
  Note, unless nodes are directly requested a reservation must exist in a single partition.
  If no partition is requested the default partition is assumed.
  Error creating the reservation: Invalid partition name specified
  scontrol: error: Error parsing flags x.  No reservation created.
  Invalid time specification (pos=0): x
  scontrol: error: Invalid end time end=x.  No reservation created.
  scontrol: error: Misformatted parameter 'bogus', most options have a parameter after '='.  No reservation created.
  scontrol: error: StartTime + Duration does not equal EndTime.  No reservation created.
  Error creating the reservation: Invalid time specified
  [1]
root$ for k in 'nodecnt=1 users-=alice comment=hi' 'partition=fast groups=alice' 'nodes=n2,n1 users=bob flags=mai,ign,static,no_hold'; do scontrol create res=r start=now duration=10 $k; scontrol -o show res r; scontrol delete res=r; done
  Reservation created: r
  ReservationName=r StartTime=YYYY-MM-DDThh:mm:ss EndTime=YYYY-MM-DDThh:mm:ss Duration=00:10:00 Nodes=n1 NodeCnt=1 CoreCnt=8 Features=(null) PartitionName=fast Flags= TRES=cpu=8 Users=-alice Groups=(null) Accounts=(null) Licenses=(null) State=ACTIVE BurstBuffer=(null) MaxStartDelay=(null) Comment=hi
  Reservation created: r
  ReservationName=r StartTime=YYYY-MM-DDThh:mm:ss EndTime=YYYY-MM-DDThh:mm:ss Duration=00:10:00 Nodes=n[1-2] NodeCnt=2 CoreCnt=16 Features=(null) PartitionName=fast Flags=SPEC_NODES,PART_NODES TRES=cpu=16 Users=(null) Groups=alice Accounts=(null) Licenses=(null) State=ACTIVE BurstBuffer=(null) MaxStartDelay=(null)
  Reservation created: r
  ReservationName=r StartTime=YYYY-MM-DDThh:mm:ss EndTime=YYYY-MM-DDThh:mm:ss Duration=00:10:00 Nodes=n[1-2] NodeCnt=2 CoreCnt=16 Features=(null) PartitionName=(null) Flags=MAINT,IGNORE_JOBS,SPEC_NODES,STATIC,NO_HOLD_JOBS_AFTER_END TRES=cpu=16 Users=bob Groups=(null) Accounts=(null) Licenses=(null) State=ACTIVE BurstBuffer=(null) MaxStartDelay=(null)
root$ scontrol create res=a start=now duration=10 nodes=n1 users=alice; scontrol create res=a start=now duration=10 nodes=n2 users=alice
  Reservation created: a
  ! Error creating the reservation: Duplicate reservation name
  [1]
root$ for k in duration+=5 duration-=100 start=now+1hour users+=bob users-=carol users-=alice users= groups+=alice nodes+=n2 nodes=-n1 nodecnt=2 flags+=maint flags=overlap flags-=maint; do echo "$k: $(scontrol update res=a $k 2>&1) $(scontrol show res a | grep -oE '(Duration|Nodes|Flags|Users)=\S*' | xargs)"; done; scontrol delete res a
  duration+=5: Reservation updated. Duration=00:15:00 Nodes=n1 Flags=SPEC_NODES Users=alice
  duration-=100: slurm_update error: Invalid time specified Duration=00:15:00 Nodes=n1 Flags=SPEC_NODES Users=alice
  start=now+1hour: slurm_update error: Reservation already started Duration=00:15:00 Nodes=n1 Flags=SPEC_NODES Users=alice
  users+=bob: Reservation updated. Duration=00:15:00 Nodes=n1 Flags=SPEC_NODES Users=alice,bob
  users-=carol: slurm_update error: Invalid user id Duration=00:15:00 Nodes=n1 Flags=SPEC_NODES Users=alice,bob
  users-=alice: Reservation updated. Duration=00:15:00 Nodes=n1 Flags=SPEC_NODES Users=bob
  users=: slurm_update error: Reservation request lacks users, groups or accounts Duration=00:15:00 Nodes=n1 Flags=SPEC_NODES Users=bob
  groups+=alice: slurm_update error: Reservations can't have users and groups specified, only one or the other Duration=00:15:00 Nodes=n1 Flags=SPEC_NODES Users=bob
  nodes+=n2: Reservation updated. Duration=00:15:00 Nodes=n[1-2] Flags=SPEC_NODES Users=bob
  nodes=-n1: Reservation updated. Duration=00:15:00 Nodes=n2 Flags=SPEC_NODES Users=bob
  nodecnt=2: Reservation updated. Duration=00:15:00 Nodes=n[1-2] Flags=SPEC_NODES Users=bob
  flags+=maint: Reservation updated. Duration=00:15:00 Nodes=n[1-2] Flags=MAINT,SPEC_NODES Users=bob
  flags=overlap: Reservation updated. Duration=00:15:00 Nodes=n[1-2] Flags=MAINT,OVERLAP,SPEC_NODES Users=bob
  flags-=maint: Reservation updated. Duration=00:15:00 Nodes=n[1-2] Flags=OVERLAP,SPEC_NODES Users=bob
# The end moves with the start only where a duration was given.
root$ scontrol create res=d start=2037-01-01 duration=60 nodes=n1 users=alice; scontrol create res=e start=2037-01-01 end=2037-01-01T01:00 nodes=n2 users=alice; for r in d e; do scontrol update res=$r start=2037-01-01T00:30; done; scontrol show res | grep -o 'Duration=.*'
  Reservation created: d
  Reservation created: e
  Reservation updated.
  Reservation updated.
  Duration=01:00:00
  Duration=00:30:00
alice$ sbatch -Q --reservation=d --wrap true
root$ scontrol update res=d users=bob 2>&1 | tail -1
  slurm_update error: Requested reservation is in use
