cluster: basic
# What an owner and an administrator may change about a job, and when.
alice$ sbatch -H -t 30 --wrap 'sleep 600'; sbatch -t 30 --wrap 'sleep 600'; sbatch --wrap true; await 2 RUNNING; settled 3
  Submitted batch job 1
  Submitted batch job 2
  Submitted batch job 3
alice$ for k in timelimit=1-0 timelimit=1-1 timelimit=20 timelimit-=500 timelimit+=5 timemin=500 nice=10 nice=3 nice=-1 priority=5 admincomment=x contiguous=yes shared=yes deadline=now+1day endtime=now+1hour arraytaskthrottle=2 cpuspertask=0 numnodes=0 features=zz gres=zz excnodelist=zz partition=zz reservation=zz dependency=x dependency=afterok:1; do echo "$k: $(scontrol update job=1 $k 2>&1)"; done
  timelimit=1-0: 
  timelimit=1-1: Access/permission denied for job 1
  timelimit=20: 
  timelimit-=500: scontrol: error: TimeLimit decrement larger than current time limit (500 > 20)
  timelimit+=5: 
  timemin=500: Invalid time-min specification (exceeds job's time or other limits) for job 1
  nice=10: 
  nice=3: 
  nice=-1: Access/permission denied for job 1
  priority=5: Job is in held state, pending scheduler release for job 1
  admincomment=x: Access/permission denied for job 1
  contiguous=yes: Access/permission denied for job 1
  shared=yes: Access/permission denied for job 1
  deadline=now+1day: Access/permission denied for job 1
  endtime=now+1hour: Job is not running for job 1
  arraytaskthrottle=2: scontrol: error: Update of ArrayTaskThrottle is only allowed on ArrayJobId
  Requested operation not supported on this system for job 1
  cpuspertask=0: CPU count specification invalid for job 1
  numnodes=0: Node count specification invalid for job 1
  features=zz: Invalid feature specification for job 1
  gres=zz: Invalid generic resource (gres) specification for job 1
  excnodelist=zz: Invalid node name specified for job 1
  partition=zz: Invalid partition name specified for job 1
  reservation=zz: Requested reservation is invalid for job 1
  dependency=x: Job dependency problem for job 1
  dependency=afterok:1: Job dependency problem for job 1
alice$ scontrol update job 1 name=new comment=c features=intel excnodelist=n2 mailtype=end mailuser=x stdout=o-%j stdin=in workdir=/tmp requeue=0 timemin=5 minmemorynode=999999 dependency=afterany:2; scontrol show job 1 | grep -oE '\b(JobName|Nice|Dependency|Requeue|Time(Limit|Min)|ExcNodeList|MinMemoryNode|Features|WorkDir|Comment|Std[A-Za-z]*|Mail[A-Za-z]*)=\S*' | xargs
  JobName=new Nice=3 Dependency=afterany:2(unfulfilled) Requeue=0 TimeLimit=00:25:00 TimeMin=00:05:00 ExcNodeList=n2 MinMemoryNode=999999M Features=intel WorkDir=/tmp Comment=c StdErr=/tmp/o-1 StdIn=/tmp/in StdOut=/tmp/o-1 MailUser=x MailType=END
alice$ for k in timelimit=-5 timelimit=+1 comment=c nice=5 stdout=x numtasks=2 dependency=afterany:1 priority=0 priority=1; do echo "$k: $(scontrol update job=2 $k 2>&1)"; done; squeue -h -j 2 -o '%T %Q %l %k %y'; scontrol release 2
  timelimit=-5: 
  timelimit=+1: Access/permission denied for job 2
  comment=c: 
  nice=5: 
  stdout=x: Job is no longer pending execution for job 2
  numtasks=2: Job is no longer pending execution for job 2
  dependency=afterany:1: Job is no longer pending execution for job 2
  priority=0: 
  priority=1: Job is in held state, pending scheduler release for job 2
  RUNNING 0 25:00 c 5
root$ for c in 'update job=3 comment=x' 'hold 3' 'suspend 3' 'top 3' 'notify 3 hi' 'suspend 1' 'requeue 1' 'top 1' 'notify 1 hi' 'resume 2' '-u bob update job=1 name=x' 'requeue incomplete 3'; do echo "$c: $(scontrol $c 2>&1)"; done
  update job=3 comment=x: Job has already finished for job 3
  hold 3: Job has already finished for job 3
  slurm_suspend error: Job has already finished
  suspend 3: Job/step already completing or completed for job 3
  top 3: Job is no longer pending execution for job 3
  notify 3 hi: job notify failure: Job/step already completing or completed
  suspend 1: Job is pending execution for job 1
  requeue 1: Requested operation is presently disabled for job 1
  top 1: Job is in held state, pending scheduler release for job 1
  notify 1 hi: job notify failure: Requested operation is presently disabled
  resume 2: Job is not suspended for job 2
  -u bob update job=1 name=x: Invalid user id for job 1
  requeue incomplete 3: 
alice$ scontrol notify 2 hello there; eventually grep -q hello slurm-2.out; grep -o 'error: .*' slurm-2.out
  error: hello there
# A suspended job that is requeued is held.
root$ scontrol suspend 2; scontrol suspend 2; scontrol requeue 2; await 2 PENDING; squeue -h -j 2 -o %r
  JobHeldAdmin
alice$ scontrol requeuehold state=specialexit 3; squeue -h -t all -j 3 -o %T; scontrol release 3; squeue -h -j 3 -o %T; scancel 1 2 3
  SPECIAL_EXIT
  PENDING
# Arrays are answered for task by task.
alice$ sbatch -a 1-6%2 -J arr --wrap '[ $SLURM_ARRAY_TASK_ID = 1 ] || sleep 600'; await 4_3 RUNNING; await 4_1 COMPLETED
  Submitted batch job 4
alice$ scontrol hold '4_[5-9]'; scontrol release 4; scontrol update job=4 stdout=x; scontrol suspend 4_2; scontrol update job=4 timelimit+=5
  ! 4_5-6: No error
  ! 4_7-9: Invalid job id specified
  ! 4_1: Job has already finished
  ! 4_2-6: No error
  ! 4_1: Job has already finished
  ! 4_2-3: Job is no longer pending execution
  ! Access/permission denied for job 4_2
  ! scontrol: error: TimeLimit increment/decrement not supported for job arrays
  [1]
bob$ scontrol hold 4; scontrol requeue 4_2
  ! 4_1-6: Invalid user id
  ! 4_2: Access/permission denied
  [1]
root$ scontrol suspend 4; scontrol resume '4_[2-3]'; scontrol resume 4_2
  ! 4_1: Job/step already completing or completed
  ! 4_2-3: No error
  ! 4_4-6: Job is pending execution
  ! 4_2: Job is not suspended
  [1]
# By name.
alice$ sbatch -Q -b now+1day -J same --wrap true; sbatch -Q -b now+1day -J same --wrap true; scontrol hold jobname=same; squeue -h -n same -o %r
  JobHeldUser
  JobHeldUser
bob$ sbatch -Q -H -J same --wrap true
root$ scontrol update jobname=same userid=bob comment=his; squeue -h -n same -S u -o '%u %k'
  alice (null)
  alice (null)
  bob his
