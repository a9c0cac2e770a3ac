cluster: basic
# The calls of notebook servers, workflow engines and web portals.
# JupyterHub.
alice$ echo 'export FROM_PROFILE=yes' >.profile
> sbatch --parsable <<'END'
> #!/bin/bash
> #SBATCH --output=hub.log --job-name=spawner-jupyterhub --chdir=/home/alice --export=PATH,HOME --get-user-env=L -w n2
> trap 'echo SIGTERM received' TERM
> echo $FROM_PROFILE; srun sleep 100
> END
  1
alice$ await 1 RUNNING; squeue -h -j 1 -o '%T %B'; eventually 'test -s hub.log'; cat hub.log; scancel 1; settled 1
  RUNNING n2
  yes
alice$ FROM_PROFILE=outer sbatch -Q -W --get-user-env -o env.log --wrap 'echo $FROM_PROFILE'; cat env.log
  outer
alice$ sbatch -Q -W --get-user-env -o env.log --wrap 'echo $FROM_PROFILE'; cat env.log
  yes
alice$ sbatch -H --parsable --wrap true; squeue -h -j 4 -o '%T %B'; scancel 4
  4
  PENDING n/a
alice$ squeue -h -j 99 -o '%T %B'
  ! slurm_load_jobs error: Invalid job id specified
  [1]
# A step of one task of an array is cancelled, and its sibling's is not.
alice$ sbatch --parsable -a 1-2 -o /dev/null --wrap 'srun sleep 100; sleep 100'
> eventually '[ $(squeue -hs -o %i | grep -c "\.0") = 2 ]'; scancel 5_1.0
> eventually '[ $(squeue -hs -o %i | grep -c "\.0") = 1 ]'; squeue -hs -o %i | sort
  5
  5_1.batch
  5_2.0
  5_2.batch
# Nextflow.
alice$ sbatch -J nf-a -o /dev/null --no-requeue --signal B:USR2@30 -c 2 -t 00:10:00 --mem 100M -p fast -H --array 0-2 --wrap true
  Submitted batch job 7
alice$ squeue --noheader -o '%i %t' -t all -p fast -u alice | sort
  1 CA
  2 CD
  3 CD
  4 CA
  5_1 R
  5_2 R
  7_[0-2] PD
alice$ squeue --noheader -o '%i %t' -t PD,R --only-job-state | sort
  5_1 R
  5_2 R
  7_[0-2] PD
# Snakemake.
alice$ squeue '--format=%i|%T' --states=all --noheader --name nf-a
  7_[0-2]|PENDING
alice$ scancel 5 7 --clusters=all; settled 5 7; squeue -h
# PyTorch Lightning.
alice$ sbatch -Q -W -o pl.log -N2 --ntasks-per-node=2 -J train --wrap 'srun sh -c "echo \$SLURM_PROCID \$SLURM_LOCALID \$SLURM_NODEID \$SLURM_NTASKS \$SLURM_NTASKS_PER_NODE \$SLURM_NODELIST \$SLURM_STEP_NODELIST \$SLURM_JOB_NAME"'; sort pl.log
  0 0 0 4 2 n[1-2] n[1-2] train
  1 1 0 4 2 n[1-2] n[1-2] train
  2 0 1 4 2 n[1-2] n[1-2] train
  3 1 1 4 2 n[1-2] n[1-2] train
alice$ sbatch --parsable -a 3 -o /dev/null --wrap 'srun sh -c "scontrol requeue \${SLURM_ARRAY_JOB_ID}_\$SLURM_ARRAY_TASK_ID; sleep 100"'
> eventually 'scontrol show job 9_3 | grep -q Restarts=1'; await 9 PENDING; scancel 9
  9
# Open OnDemand.
alice$ echo '#!/bin/sh
> sleep 100' | sbatch --parsable --export NONE -H -D /home/alice -J desk -i /dev/null -o o.log -e e.log -p gpu -t 01:00:00 -n 2 --begin now --gpus-per-node a100:1 --no-requeue --mail-user a@b.org --mail-type END -M basic
  10;basic
alice$ cat >fields <<'END'
> Account JobID BatchHost MinCpus NumCPUs MinTmpDisk NumNodes EndTime Dependency Feature ArrayJobID GroupName GroupID
> OverSubscribe Sockets JobArrayID Cores Name Threads Comment ArrayTaskID TimeLimit MinMemory ReqNodes NodeList Command
> Contiguous QOS Partition Reason StartTime StateCompact State UserName UserID Reservation SubmitTime WCKey Licenses
> ExcNodes CoreSpec Nice SchedNodes SCT WorkDir tres-alloc tres-per-node
> END
alice$ squeue --all --states=all --noconvert -O "$(printf '%s:\x1f,' $(cat fields))TimeLeft:,TimeUsed:,PriorityLong:" -u alice -j 10 -M basic | tr '\037' '|'
  CLUSTER: basic
  ACCOUNT|JOBID|EXEC_HOST|MIN_CPUS|CPUS|MIN_TMP_DISK|NODES|END_TIME|DEPENDENCY|FEATURES|ARRAY_JOB_ID|GROUP|GROUP|OVER_SUBSCRIBE|SOCKETS_PER_NODE|JOBID|CORES_PER_SOCKET|NAME|THREADS_PER_CORE|COMMENT|ARRAY_TASK_ID|TIME_LIMIT|MIN_MEMORY|REQ_NODES|NODELIST|COMMAND|CONTIGUOUS|QOS|PARTITION|REASON|START_TIME|ST|STATE|USER|UID|RESERVATION|SUBMIT_TIME|WCKEY|LICENSES|EXC_NODES|CORE_SPEC|NICE|SCHEDNODES|S:C:T|WORK_DIR|TRES_ALLOC|TRES_PER_NODE|TIME_LEFTTIMEPRIORITY
  (null)|10|n/a|1|2|0|1|N/A|(null)|(null)|10|alice|2001|OK|*|10|*|desk|*|(null)|N/A|1:00:00|500M|||(null)|0|normal|gpu|JobHeldUser|N/A|PD|PENDING|alice|2001|(null)|YYYY-MM-DDThh:mm:ss|(null)|(null)||N/A|0|(null)|*:*:*|/home/alice|cpu=2,mem=1000M,node=1,billing=2,gres/gpu=1|gres/gpu:a100:1|1:00:000:000
alice$ scontrol release 10 -M basic; await 10 RUNNING
> squeue -h --all --states=all --noconvert -O "$(printf '%s:\x1f,' $(cat fields))" -j 10 -M basic | tr '\037' '|'
  (null)|10|g1|1|2|0|1|YYYY-MM-DDThh:mm:ss|(null)|(null)|10|alice|2001|OK|*|10|*|desk|*|(null)|N/A|1:00:00|500M||g1|(null)|0|normal|gpu|None|YYYY-MM-DDThh:mm:ss|R|RUNNING|alice|2001|(null)|YYYY-MM-DDThh:mm:ss|(null)|(null)||N/A|0|(null)|*:*:*|/home/alice|cpu=2,mem=1000M,node=1,billing=2,gres/gpu=1|gres/gpu:a100:1|
alice$ sinfo -aho %F/%C -M basic
  1/2/0/3/2/30/0/32
alice$ sinfo -ahNO nodehost:10,gres:30,gresused:30,statelong -M basic
  g1        gpu:a100:4                    gpu:a100:1(IDX:0)             mixed               
  n1        (null)                        (null)                        idle                
  n2        (null)                        (null)                        idle                
alice$ sinfo -ho '%c %n %f' -M basic | sort
  16 g1 amd
  8 n1 intel
  8 n2 intel
alice$ scontrol show part -o -M basic | grep -oE '\b(PartitionName|AllowAccounts|DenyAccounts|AllowQos|DenyQos|TRES)=[^ ]*' | xargs
  PartitionName=fast AllowAccounts=ALL AllowQos=ALL TRES=cpu=16,mem=32000M,node=2,billing=16 PartitionName=gpu AllowAccounts=ALL AllowQos=ALL TRES=cpu=16,mem=62.50G,node=1,billing=16,gres/gpu=4
alice$ scontrol hold 10 -M basic; scancel 10 -M basic; settled 10
alice$ sacct -P --delimiter $'\x1f' -n --units G --allocations -o User,Group,JobId,JobName,ReqMem,AllocCPUS,ReqCPUS,Timelimit,State,MaxRSS,Partition,Submit,Start,End,ReqTRES --state CA -j 10 -S 2020-01-01 -E now+1hour -M basic | tr '\037' '|'
  alice|alice|10|desk|0.98G|2|2|01:00:00|CANCELLED by 2001||gpu|YYYY-MM-DDThh:mm:ss|YYYY-MM-DDThh:mm:ss|YYYY-MM-DDThh:mm:ss|billing=2,cpu=2,gres/gpu=1,mem=0.98G,node=1
alice$ scontrol hold 99 -M basic
  ! Invalid job id specified for job 99
  ! slurm_suspend error: Invalid job id specified
  [1]
