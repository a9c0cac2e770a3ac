cluster: tight
# Slurm keeps all of a node for a job that waits for its GPUs alone, where sluice would start the third job.
bob$ sbatch -Q --wrap 'sleep 600' --gres=gpu:big:2 -t 60 && await 1 RUNNING
carol$ sbatch -Q --wrap 'sleep 600' --gres=gpu:big:1 -t 60 && await 2 Resources
alice$ sbatch -Q --wrap 'sleep 600' -t 120 && await 3 Priority
alice$ expect-why 3 outlook=will_start kind=priority jobs=2 'text~whole nodes'
alice$ sluice when -t 30 | head -1
  It would start now, on t1 in partition main.
alice$ sluice when -t 120 | grep -c 'job 2'
  2
alice$ sluice free | grep -c 'small.*2 of 2.*until job 2'
  1
alice$ follow-advice 3 TimeLimit
# Asking has used up no job id.
alice$ sbatch -H --wrap true
  Submitted batch job 4
