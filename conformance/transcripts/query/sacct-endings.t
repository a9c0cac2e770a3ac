cluster: basic
# The states and exit codes that sacct gives a job and its batch step, for each way of ending.
alice$ sbatch -J signal --wrap 'kill -SEGV $$'; sbatch -J high --wrap 'exit 200'; sbatch -J memory --mem=20M --wrap 'head -c 200M /dev/zero | tail -c 200M > /dev/null'; sbatch -J nolog -o /nonexistent/log --wrap true
  Submitted batch job 1
  Submitted batch job 2
  Submitted batch job 3
  Submitted batch job 4
alice$ sbatch -J doomed --kill-on-invalid-dep=yes -d afterok:1 --wrap true; sbatch -J after -d afterany:1 --wrap true; sbatch -J later --begin=now+3 --wrap true; sbatch -J held -H --wrap true; await 8 JobHeldUser; scontrol release 8; settled 1 2 3 4 5 6 7 8
  Submitted batch job 5
  Submitted batch job 6
  Submitted batch job 7
  Submitted batch job 8
alice$ sacct -P -j 1,2,3,4,5,6,7,8 -o jobid,jobname,state,exitcode,derivedexitcode,start
  JobID|JobName|State|ExitCode|DerivedExitCode|Start
  1|signal|FAILED|0:11|0:0|YYYY-MM-DDThh:mm:ss
  1.batch|batch|CANCELLED|0:11||YYYY-MM-DDThh:mm:ss
  2|high|FAILED|72:0|0:0|YYYY-MM-DDThh:mm:ss
  2.batch|batch|FAILED|72:0||YYYY-MM-DDThh:mm:ss
  3|memory|OUT_OF_MEMORY|0:125|0:0|YYYY-MM-DDThh:mm:ss
  3.batch|batch|OUT_OF_MEMORY|0:125||YYYY-MM-DDThh:mm:ss
  4|nolog|FAILED|0:53|0:0|YYYY-MM-DDThh:mm:ss
  4.batch|batch|CANCELLED|0:53||YYYY-MM-DDThh:mm:ss
  5|doomed|CANCELLED|0:0|0:0|None
  6|after|COMPLETED|0:0|0:0|YYYY-MM-DDThh:mm:ss
  6.batch|batch|COMPLETED|0:0||YYYY-MM-DDThh:mm:ss
  7|later|COMPLETED|0:0|0:0|YYYY-MM-DDThh:mm:ss
  7.batch|batch|COMPLETED|0:0||YYYY-MM-DDThh:mm:ss
  8|held|COMPLETED|0:0|0:0|YYYY-MM-DDThh:mm:ss
  8.batch|batch|COMPLETED|0:0||YYYY-MM-DDThh:mm:ss
alice$ sacct -XP -j 6,7 -o jobname,reason
  JobName|Reason
  after|Dependency
  later|BeginTime
alice$ sbatch -J polite --wrap 'trap "exit 3" TERM; echo up; sleep 600 & wait'; sbatch -J deaf --wrap 'trap "" TERM; echo up; sleep 600'; eventually grep -q up slurm-9.out; eventually grep -q up slurm-10.out; scancel 9 10; settled 9 10; sacct -nP -j 9,10 -o jobid,state,exitcode
  Submitted batch job 9
  Submitted batch job 10
  9|CANCELLED by 2001|0:0
  9.batch|FAILED|3:0
  10|CANCELLED by 2001|0:0
  10.batch|CANCELLED|0:9
alice$ sbatch -J again -w n1 --wrap 'echo up; exec sleep 600'; eventually grep -q up slurm-11.out
  Submitted batch job 11
root$ scontrol suspend 11; eventually 'sacct -nX -j 11 | grep -q SUSPENDED'; sacct -nP -j 11 -o jobid,state; sacct -XnP -s S -o jobid; sacct -XnP -s R -o jobid; scontrol resume 11; sleep 3
  11|SUSPENDED
  11.batch|SUSPENDED
  11
# The last run that matches is shown: the next one is not eligible yet.
alice$ scontrol requeue 11; await 11 BeginTime; eventually 'sacct -nX -j 11 | grep -q PENDING'; sacct -DnP -j 11 -o jobid,state,exitcode,restarts,nodelist,reason
  11|REQUEUED|0:0|0|n1|None
  11.batch|CANCELLED|0:15||n1|
  11|PENDING|0:0|1|None assigned|None
alice$ for options in '-j 11' '-S now-1hour --name=again' '-j 11 -s RQ'; do sacct -XnP $options -o state; done; scancel 11
  PENDING
  REQUEUED
  REQUEUED
alice$ sbatch -w n2 --no-requeue --wrap 'echo up; exec sleep 600'; sbatch -w n2 --wrap 'echo up; exec sleep 600'; eventually grep -q up slurm-12.out; eventually grep -q up slurm-13.out
  Submitted batch job 12
  Submitted batch job 13
root$ scontrol update NodeName=n2 State=DOWN Reason=fire; eventually 'sacct -nX -j 13 | grep -q PENDING'; sacct -DXnP -j 12,13 -o jobid,state,exitcode,failednode
  12|NODE_FAIL|1:0|n2
  13|NODE_FAIL|1:0|n2
  13|PENDING|0:0|
alice$ sbatch -p gpu -c 16 -a 1-4 --wrap 'echo up; exec sleep 600'; eventually grep -q up slurm-14_1.out; scancel -t PD 14; scancel 14; settled 14; sacct -XnP -j 14 -o jobid,state,exitcode,nodelist
  Submitted batch job 14
  14_1|CANCELLED by 2001|0:0|g1
  14_[2-4]|CANCELLED by 2001|0:0|None assigned
