cluster: preempt-suspend
# A job of the low tier lends its CPUs, keeps its memory, and goes on by itself.
alice$ sinfo -h -o '%R %M'; scontrol -o show partition | grep -o 'PreemptMode=[^ ]*'
  low GANG,SUSPEND
  high OFF
  PreemptMode=GANG,SUSPEND
  PreemptMode=OFF
alice$ sbatch -c4 --mem=5000 --wrap 'sleep 600'; await 1 RUNNING
  Submitted batch job 1
bob$ sbatch -p high -c2 --mem=4000 --wrap true; await 2 Resources; squeue -h -S i -o '%i %T'; scancel 2
  Submitted batch job 2
  1 RUNNING
  2 PENDING
bob$ sbatch -p high -c2 --wrap 'sleep 600'; await 3 RUNNING; await 1 SUSPENDED; squeue -h -S i -o '%i %T %r'
  Submitted batch job 3
  1 SUSPENDED None
  3 RUNNING None
bob$ scancel 3; await 1 RUNNING; scontrol show job 1 | grep -o 'Restarts=[0-9]*'
  Restarts=0
