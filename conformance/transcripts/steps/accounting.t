cluster: basic
# Steps in sacct, squeue, scontrol, sstat and scancel.
alice$ srun -Q -N2 -n3 -J hi true; salloc -Q -N2 sh -c 'srun -n2 -m cyclic sh -c "exit \$((SLURM_PROCID + 3))"; srun -N1 -n1 sh -c "kill -9 \$\$"; exit 5' 2>/dev/null; settled 1 2
alice$ sacct -P -j 1,2 -o jobid,jobname,state,exitcode,derivedexitcode,layout,ntasks,ncpus,nnodes,nodelist,alloctres,stdout,reqcpufreq; sacct -nP -j 1.0,2.1 -o jobid,submitline
  JobID|JobName|State|ExitCode|DerivedExitCode|Layout|NTasks|NCPUS|NNodes|NodeList|AllocTRES|StdOut|ReqCPUFreq
  1|hi|COMPLETED|0:0|0:0|||3|2|n[1-2]|billing=3,cpu=3,mem=1500M,node=2||Unknown
  1.0|hi|COMPLETED|0:0||Block|3|3|2|n[1-2]|cpu=3,mem=1500M,node=2||Unknown
  2|interactive|FAILED|5:0|4:0|||2|2|n[1-2]|billing=2,cpu=2,mem=1000M,node=2||Unknown
  2.0|sh|FAILED|4:0||Cyclic|2|2|2|n[1-2]|cpu=2,mem=1000M,node=2||Unknown
  2.1|sh|CANCELLED|0:9||Cyclic|1|1|1|n1|cpu=1,mem=500M,node=1||Unknown
  1.0|srun -Q -N2 -n3 -J hi true
  2.1|srun -N1 -n1 sh -c kill -9 $$
alice$ sbatch -N2 --ntasks-per-node=2 -a 7 --wrap 'srun -N2 -n2 --ntasks-per-node=1 -t 5 --exact -J one sh -c "touch up.\$SLURM_PROCID; exec sleep 600" & until [ -e up.1 ]; do sleep 0.1; done; srun -N1 -n1 --ntasks-per-node=1 -w n2 --exact --mem=100 -J two sh -c "touch up.2; exec sleep 600" & wait'; eventually test -e up.0 -a -e up.2; sleep 1
  Submitted batch job 3
alice$ squeue -s -o '%i %j %l %A %N'; squeue -h -s3.1 -o %i; squeue -h -s -w n1 -S -i -o %i
  STEPID NAME TIME_LIMIT TASKS NODELIST
  3_7.0 one 5:00 2 n[1-2]
  3_7.1 two UNLIMITED 1 n2
  3_7.batch batch UNLIMITED 1 n1
  3_7.1
  3_7.batch
  3_7.0
alice$ scontrol show step 3_7.0 | grep -v SrunHost; scontrol show step 3.5
  StepId=3_7.0 UserId=2001 StartTime=YYYY-MM-DDThh:mm:ss TimeLimit=00:05:00
     State=RUNNING Partition=fast NodeList=n[1-2]
     Nodes=2 CPUs=2 Tasks=2 Name=one Network=(null)
     TRES=cpu=2,mem=1000M,node=2
     ResvPorts=(null)
     CPUFreqReq=Default Dist=Cyclic
  
  Job step 3.5 not found
  [1]
alice$ sstat -j 3 -o jobid,nodelist,ntasks,mincpu; sstat -naP -j 3_7 -o jobid,ntasks,reqcpufreq; sstat -nP -j 3.1 -o maxrssnode,maxrss | sed -E 's/[0-9.]+[KM]$/size/'
  JobID                    Nodelist   NTasks     MinCPU 
  ------------ -------------------- -------- ---------- 
  3.0                        n[1-2]        2   00:00:00 
  3.batch|1|0
  3.0|2|Unknown
  3.1|1|Unknown
  n2|size
alice$ sstat -nPi -j 3.0 | sed -E 's/[0-9]+$/pid/'; sstat -e | md5sum; sstat -j 99 | md5sum; sstat -n -j 1,3.4; sstat
  3.0|n1|pid
  3.0|n2|pid
  7f2ce3ab08959eb606037bea55f12fa6  -
  c812fa250bb2a2a381f12d194c7a8073  -
  ! sstat: error: couldn't get steps for job 99
  ! sstat: error: No steps running for job 1
  ! sstat: error: StepId=3.4 not found running.
  ! sstat: error: You didn't give me any jobs to stat.
  [1]
bob$ sstat -n -j 3.1; scancel 3.1
  ! sstat: error: slurm_job_step_stat: there was an error with the request to n2 rc = Invalid user id
  ! sstat: error: problem getting step_layout for StepId=3.1: Invalid user id
  ! scancel: error: Kill job error on job step id 3: Invalid user id
  [218]
root$ sstat -nP -j 3.1 -o jobid
  3.1
alice$ scancel 3.5; echo $?; scancel 3.1; eventually 'sacct -n -j 3.1 | grep -q CANCELLED'; sacct -nP -j 3 -o jobid,state,exitcode
  225
  3_7|RUNNING|0:0
  3_7.batch|RUNNING|0:0
  3_7.0|RUNNING|0:0
  3_7.1|CANCELLED by 2001|0:9
  ! scancel: error: Kill job error on job step id 3: Invalid job id specified
