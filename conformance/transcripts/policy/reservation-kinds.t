cluster: limits
# Flags, and what is shown of them.
root$ cat > try <<'END'
> scontrol create res=r users=alice start=now duration=60 "$@" 2>&1 | grep -E '^(Error|scontrol)' && exit
> scontrol show res r | sed '1d;/^$/d;/Licenses=(null)/d;/Delay=(null)/d'
> scontrol delete res=r
> END
root$ sh try nodes=n1 flags=maint,overlap,ignore_jobs,daily,flex,magnetic,static,purge_comp=2,no_hold,user_delete,any_nodes maxstartdelay=5
     Nodes=n1 NodeCnt=1 CoreCnt=8 Features=(null) PartitionName=(null) Flags=MAINT,FLEX,OVERLAP,IGNORE_JOBS,DAILY,SPEC_NODES,ANY_NODES,STATIC,PURGE_COMP=00:02:00,NO_HOLD_JOBS_AFTER_END,MAGNETIC,USER_DELETE
     TRES=cpu=8
     MaxStartDelay=00:05:00
root$ sh try nodecnt=1 flags=replace_down,hourly,purge_comp duration=10; sh try nodes=n1 flags=weekend; sh try nodes=n1 flags=time_float start=now+10minutes
     Nodes=n1 NodeCnt=1 CoreCnt=8 Features=(null) PartitionName=main Flags=HOURLY,REPLACE_DOWN,PURGE_COMP=00:05:00
     TRES=cpu=8
     Nodes=n1 NodeCnt=1 CoreCnt=8 Features=(null) PartitionName=(null) Flags=WEEKEND,SPEC_NODES
     TRES=cpu=8
     Nodes=n1 NodeCnt=1 CoreCnt=8 Features=(null) PartitionName=(null) Flags=SPEC_NODES,TIME_FLOAT
     TRES=cpu=8
root$ sh try nodecnt=1 flags=replace,static; sh try nodes=n1 flags=replace; sh try nodes=n1 flags=daily,weekly; sh try nodes=n1 flags=time_float,daily
  scontrol: error: REPLACE and REPLACE_DOWN flags cannot be used with STATIC_ALLOC or MAINT flags
  Error creating the reservation: Requested operation not supported on this system
  scontrol: error: REPLACE or REPLACE_DOWN flags should be used with the NodeCnt reservation option; do not specify Nodes
  Error creating the reservation: Invalid node name specified
  scontrol: error: Reservation has multiple reoccurring flags. Please specify only one reoccurring flag
  Error creating the reservation: Requested operation not supported on this system
  scontrol: error: Reservation request has mutually exclusive flags. Repeating floating reservations are not supported.
  Error creating the reservation: Requested operation not supported on this system
root$ sh try nodes=n1 accounts=none; sh try licenses=none flags=license_only; sh try tres=none=1; sh try corecnt=2,4
  Error creating the reservation: Invalid account or account/partition combination specified
  Error creating the reservation: Invalid license specification
  Error creating the reservation: Invalid Trackable RESource (TRES) specification
  scontrol: error: Using a comma separated array for CoreCnt is no longer valid.
# Cores and GPUs.
root$ sh try corecnt=3; sh try corecnt=11; sh try corecnt=5 nodecnt=2; sh try corecnt=99; sh try trespernode=cpu=2 nodecnt=2
     Nodes=n1 NodeCnt=1 CoreCnt=3 Features=(null) PartitionName=main Flags=
       NodeName=n1 CoreIDs=0-2
     TRES=cpu=3
     Nodes=n[1-2] NodeCnt=2 CoreCnt=11 Features=(null) PartitionName=main Flags=
       NodeName=n1 CoreIDs=0-7
       NodeName=n2 CoreIDs=0-2
     TRES=cpu=11
     Nodes=n[1-2] NodeCnt=2 CoreCnt=5 Features=(null) PartitionName=main Flags=
       NodeName=n1 CoreIDs=0-3
       NodeName=n2 CoreIDs=0
     TRES=cpu=5
  Error creating the reservation: Requested nodes are busy
     Nodes=n[1-2] NodeCnt=2 CoreCnt=4 Features=(null) PartitionName=main Flags=
       NodeName=n1 CoreIDs=0-1
       NodeName=n2 CoreIDs=0-1
     TRES=cpu=4
root$ sh try tres=gres/gpu:t4=2,cpu=4 partition=gpu; sh try trespernode=gres/gpu:t4=2 nodecnt=1 partition=gpu
     Nodes=g1 NodeCnt=1 CoreCnt=4 Features=(null) PartitionName=gpu Flags=
       NodeName=g1 CoreIDs=0-3
     TRES=cpu=4,gres/gpu:t4=2,gres/gpu=2
     Nodes=g1 NodeCnt=1 CoreCnt=1 Features=(null) PartitionName=gpu Flags=
       NodeName=g1 CoreIDs=0
     TRES=cpu=1,gres/gpu:t4=2,gres/gpu=2
root$ scontrol create res=r users=alice start=now duration=120 nodes=n1 corecnt=3; scontrol create res=s users=bob start=now duration=120 nodes=n1 corecnt=2; scontrol show res s | grep CoreIDs; sinfo -h -n n1 -p main -o %T
  Reservation created: r
  Reservation created: s
       NodeName=n1 CoreIDs=3-4
  idle
root$ scontrol update res=r corecnt=4
  ! scontrol: error: Updating core/node TRES not supported for core-based reservations
  ! slurm_update error: Core-based reservation can not be updated
  [1]
alice$ srun -Q -I3 --reservation=r -c3 true && ! srun -Q -I1 --reservation=r -c4 true 2>/dev/null
carol$ srun -Q -I3 -w n1 -c3 true && ! srun -Q -I1 -w n1 -c4 true 2>/dev/null
root$ eventually '! squeue -h | grep -q .'; scontrol delete res=r; scontrol delete res=s
# One that repeats is in the way on later days too, and can be skipped.
root$ scontrol create res=r users=alice start=now duration=60 nodes=n1 flags=daily,user_delete
  Reservation created: r
root$ scontrol create res=s users=bob start=now+2days duration=5 nodes=n1 2>&1 | head -1
  Error creating the reservation: Requested reservation overlaps with another reservation
root$ scontrol update res=r skip; sinfo -Th | awk '{print $1, $2}'; scontrol update res=r flags-=daily; scontrol update res=r skip
  Reservation updated.
  r INACTIVE
  Reservation updated.
  ! slurm_update error: Reservation given is not skipable, try deleting instead
  [1]
root$ scontrol update res=r flags+=time_float; scontrol update res=r flags-=overlap; scontrol update res=r flags+=replace
  ! scontrol: error: Error parsing flags +time_float.  No reservation update.
  ! scontrol: error: Error parsing flags -overlap.  No reservation update.
  ! scontrol: error: Reservation can't be updated with REPLACE or REPLACE_DOWN flags; they should be updated on a NodeCnt reservation
  ! slurm_update error: Requested operation not supported on this system
  [1]
bob$ scontrol delete res=r
  ! delete_reservation res=r: Invalid user id
  [1]
alice$ scontrol delete res=r
# A floating one keeps long jobs away, and takes none.
root$ scontrol create res=r users=alice start=now+10minutes duration=60 nodes=n1 flags=time_float
  Reservation created: r
alice$ sbatch --reservation=r --wrap true
  ! sbatch: error: Batch job submission failed: Access denied to requested reservation
  [1]
alice$ srun -Q -t 5 hostname; srun -Q -t 20 hostname
  n1
  n2
root$ scontrol delete res=r
# A magnetic one draws its users' jobs, and a flexible one lets them start early.
root$ scontrol create res=r users=alice start=now duration=120 nodes=n2 flags=magnetic
  Reservation created: r
alice$ await $(sbatch --parsable --wrap 'sleep 600') RUNNING; squeue -h -o '%v %N'
  r n2
root$ scancel -u alice; eventually '! squeue -h | grep -q .'; scontrol delete res=r; scontrol create res=r users=alice start=now+1hour duration=10 nodes=n2 flags=flex
  Reservation created: r
alice$ srun -Q --reservation=r -t 500 hostname; srun -Q --reservation=r -N2 hostname | sort
  n2
  n1
  n2
# A node that gets a job, or is drained, is replaced.
root$ eventually '! squeue -h | grep -q .'; scontrol delete res=r; scontrol create res=r users=alice start=now duration=120 nodecnt=1 flags=replace
  Reservation created: r
alice$ await $(sbatch --parsable --reservation=r --wrap 'sleep 600') RUNNING; squeue -h -o %N; eventually 'sinfo -Th | grep -o n2$'
  n1
root$ scancel -u alice; eventually '! squeue -h | grep -q .'; scontrol delete res=r; scontrol create res=r users=alice start=now duration=120 nodecnt=1
  Reservation created: r
root$ scontrol update node=n1 state=drain reason=test; eventually 'sinfo -Th | grep -o n2$'
