cluster: unequal
# squeue's filters and their complaints, hidden partitions, arrays, and jobs in the rarer states.
alice$ sbatch -Q -J Mixed -w n1 -A Lab --wrap 'sleep 600'; await 1 RUNNING; sbatch -Q -H -p secret --wrap true; sbatch -Q -H -p secret,main --wrap true
bob$ sbatch -Q -J array -a 1-9%1 -w n2 --wrap 'sleep 600'; await 4_1 RUNNING; await 4 JobArrayTaskLimit; sbatch -Q -H -a 1-200:3,300-400:7 --wrap true; sbatch -Q -H -a 0-99:3 --wrap true
alice$ for options in '' -a '-a --hide' '-p secret' '-j 2' '-n mixed' '-A lab' '-q NORMAL -u alice' '-q other' '-p MAIN' '-L any' '-R any' '-w n2' '-w later1' '--notme -t R' '--me -u bob -t R' '-t CF' '-t R -t PD --me'; do echo "$options:" $(squeue -h -S i -o %F $options); done
  : 1 3 4 4 6 7
  -a: 1 2 3 4 4 6 7
  -a --hide: 1 3 4 4 6 7
  -p secret: 2 3
  -j 2: 2
  -n mixed: 1
  -A lab: 1
  -q NORMAL -u alice: 1 3
  -q other:
  -p MAIN:
  -L any:
  -R any:
  -w n2: 4
  -w later1:
  --notme -t R: 4
  --me -u bob -t R: 4
  -t CF:
  -t R -t PD --me: 3
  ! squeue: error: Invalid node name later1
alice$ squeue -h -P -j 3 -o '%i %P'; squeue -h -P -p main -j 3 -o '%i %P'; squeue -h -p main -j 3 -o '%i %P'
  3 main
  3 secret
  3 main
  3 secret,main
alice$ for jobs in 4 4_1 4_3 4_3,4_5 4_2,4_3,4_4,4_1 4_20 4,4_3 5 1.0 1+0 1,,2; do echo "$jobs:" $(squeue -h -S i -o %i -j $jobs); done
  4: 4_1 4_[2-9%1]
  4_1: 4_1
  4_3: 4_3
  4_3,4_5: 4_[3,5]
  4_2,4_3,4_4,4_1: 4_1 4_[2-4]
  4_20:
  4,4_3: 4_1 4_[2-9%1]
  5: 4_1
  1.0: 1
  1+0: 1
  1,,2: 1 2
alice$ squeue -h -j 6,7 -S i -o '%i %K'; for bytes in 0 20; do SLURM_BITSTR_LEN=$bytes squeue -h -j 6,7 -S i -o '%i %K'; done
  6_[1,4,7,10,13,16,19,22,25,28,3 1,4,7,10,13,16,19,22,25,28,31,34,37,40,43,46,49,52,55,58,61,...
  7_[0-99:3] 0-99:3
  6_[1,4,7,10,13,16,19,22,25,28,31,34,37,40,43,46,49,52,55,58,61,64,67,70,73,76,79,82,85,88,91,94,97,100,103,106,109,112,115,118,121,124,127,130,133,136,139,142,145,148,151,154,157,160,163,166,169,172,175,178,181,184,187,190,193,196,199,300,307,314,321,328,335,342,349,356,363,370,377,384,391,398] 1,4,7,10,13,16,19,22,25,28,31,34,37,40,43,46,49,52,55,58,61,64,67,70,73,76,79,82,85,88,91,94,97,100,103,106,109,112,115,118,121,124,127,130,133,136,139,142,145,148,151,154,157,160,163,166,169,172,175,178,181,184,187,190,193,196,199,300,307,314,321,328,335,342,349,356,363,370,377,384,391,398
  7_[0-99:3] 0-99:3
  6_[1,4,7,10,13,16,1...] 1,4,7,10,13,16,1...
  7_[0-99:3] 0-99:3
alice$ squeue -h -r -j 4 -S -i -O 'jobid:|,jobarrayid:|,arraytaskid:|,reason:'
  4|4_2|2|JobArrayTaskLimit
  4|4_3|3|JobArrayTaskLimit
  4|4_4|4|JobArrayTaskLimit
  4|4_5|5|JobArrayTaskLimit
  4|4_6|6|JobArrayTaskLimit
  4|4_7|7|JobArrayTaskLimit
  4|4_8|8|JobArrayTaskLimit
  4|4_9|9|JobArrayTaskLimit
  5|4_1|1|None
alice$ squeue --only-job-state -j 1,4; squeue --only-job-state -j 99; squeue -h --only-job-state -t all -j 1 -o '%i %t'
               JOBID ST
             4_[2-9] PD
                 4_1  R
                   1  R
               JOBID ST
  1 R
alice$ squeue -M unequal -j 1 -o %i; squeue -h -M all -j 1 -o %i; squeue -M other
  CLUSTER: unequal
  JOBID
  1
  1
  ! squeue: error: No cluster 'other' known by database.
  ! squeue: error: 'other' can't be reached now, or it is an invalid entry for --cluster.  Use 'sacctmgr list clusters' to see available clusters.
  ! squeue: fatal: Could not get cluster information
  [1]
alice$ squeue -t bad
  ! squeue: error: Invalid job state specified: bad
  ! squeue: error: Valid job states include: pending,running,suspended,completed,cancelled,failed,timeout,node_fail,preempted,boot_fail,deadline,out_of_memory,completing,configuring,resizing,resv_del_hold,requeued,requeue_fed,requeue_hold,revoked,signaling,special_exit,stage_out,stopped
  ! 
  [1]
alice$ squeue -u nobody1,alice -j 1 -o %i; squeue -u 9999 -o %i
  JOBID
  1
  JOBID
  ! squeue: error: Invalid user: nobody1
  ! 
  ! squeue: error: Invalid user: 9999
  ! 
alice$ squeue -w zz; squeue -w 'n[1'; squeue -j 0; squeue -j 999_1; squeue -i 0; squeue -s 1; squeue -z
  ! squeue: error: Invalid node name zz
  ! squeue: error: 'n[1' invalid entry for --nodelist
  ! squeue: error: Invalid job id: 0
  ! slurm_load_jobs error: Invalid job id specified
  ! squeue: error: --iterate=0
  ! 
  ! squeue: error: Invalid job_step id: 1.??
  ! squeue: invalid option -- 'z'
  ! Try "squeue --help" for more information
  [1]
# A stopped job is not among the running, nor a completing one among the cancelled.
carol$ sbatch -Q -w n9 --wrap 'trap "" TERM; touch up; sleep 600'; sbatch -Q -w n10 --wrap 'sleep 600'; sbatch -Q -p gpu --wrap 'sleep 600'; await 9 RUNNING; await 10 RUNNING; eventually test -e up
root$ scancel -f -s STOP 9; scontrol suspend 10; await 9 STOPPED; scancel 8; squeue -h -u carol -S i -o '%i %t %T %R'; squeue -h -j 10 -o %Q; for state in R CA CG ST S; do echo "$state:" $(squeue -h -u carol -t $state -o %i); done; sinfo -h -N -n n9,g1 -p main,gpu -O 'nodelist:4,statelong:12,statecomplete,cpusstate:12,nodeaiot:8,allocmem:'
  8 CG COMPLETING n9
  9 ST STOPPED n10
  10 S SUSPENDED g1
  0
  R:
  CA:
  CG: 8
  ST: 9
  S: 10
  g1  mixed       mixed               0/16/0/16   1/0/0/1 500
  n9  completing  idle+completing     0/8/0/8     1/0/0/1 0
