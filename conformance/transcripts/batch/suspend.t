cluster: basic
# A suspended job gives up its CPUs and keeps its memory. Only an administrator may suspend.
alice$ sbatch -w n1 -c8 --mem=10000 --wrap 'sleep 600'; await 1 RUNNING; sbatch -w n1 --mem=1000 --wrap 'sleep 600'; await 2 Resources; scontrol suspend 1
  Submitted batch job 1
  Submitted batch job 2
  ! Access/permission denied for job 1
  [1]
root$ scontrol suspend 1; await 2 RUNNING; squeue -h -S i -o '%i %T %R'; scontrol show node n1 | grep -oE '\b(CPUAlloc|AllocMem|State)=\S+'; scontrol resume 2
  1 SUSPENDED n1
  2 RUNNING n1
  CPUAlloc=1
  AllocMem=11000
  State=MIXED
  ! Job is not suspended for job 2
  [1]
alice$ sbatch -w n1 --mem=8000 --wrap 'sleep 600'; await 3 Resources
  Submitted batch job 3
root$ scontrol resume 1; squeue -h -S i -o '%i %T %R'
  1 RUNNING n1
  2 RUNNING n1
  3 PENDING (Resources)
root$ scontrol suspend 1; scancel 1; settled 1; await 3 RUNNING; sacct -nP -j 1 -o jobid,state
  1|CANCELLED by 0
  1.batch|CANCELLED
# A suspended job that is requeued waits to be released.
root$ scontrol suspend 3; scontrol requeue 3; await 3 PENDING; squeue -h -j 3 -o '%T %Q'; scontrol requeue 3; scontrol suspend 3
  PENDING 0
  ! Job is pending execution for job 3
  ! Job is pending execution for job 3
  [1]
