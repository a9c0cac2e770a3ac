cluster: threads
# With CR_Core_Memory and two threads a core, a job holds whole cores and the memory of the threads it may use.
alice$ cat > try <<'END'
> #!/bin/bash
> # Shows what each set of options is given on an empty cluster.
> for options; do
>   echo "== $options"
>   job=$(sbatch --parsable -W $options --wrap 'env | grep -E "^SLURM_(TASKS_PER_NODE|JOB_CPUS_PER_NODE|JOB_GPUS)=" | sort | xargs' 2>&1) || { echo "$job"; continue; }
>   scontrol show job $job | grep -oE '\b(NodeList|AllocTRES)=\S+' | xargs
>   cat slurm-$job.out
> done
> END
alice$ bash try '' -n3 '-n3 -c3' -N2 --exclusive
  == 
  NodeList=c1 AllocTRES=cpu=2,mem=200M,node=1,billing=2
  SLURM_JOB_CPUS_PER_NODE=2 SLURM_TASKS_PER_NODE=2
  == -n3
  NodeList=c1 AllocTRES=cpu=4,mem=400M,node=1,billing=4
  SLURM_JOB_CPUS_PER_NODE=4 SLURM_TASKS_PER_NODE=3
  == -n3 -c3
  NodeList=c[1-2] AllocTRES=cpu=10,mem=1000M,node=2,billing=10
  SLURM_JOB_CPUS_PER_NODE=6,4 SLURM_TASKS_PER_NODE=2,1
  == -N2
  NodeList=c[1-2] AllocTRES=cpu=4,mem=400M,node=2,billing=4
  SLURM_JOB_CPUS_PER_NODE=2(x2) SLURM_TASKS_PER_NODE=2(x2)
  == --exclusive
  NodeList=c1 AllocTRES=cpu=8,mem=800M,node=1,billing=8
  SLURM_JOB_CPUS_PER_NODE=8 SLURM_TASKS_PER_NODE=8
alice$ bash try '-n2 --ntasks-per-core=1' '-c2 --threads-per-core=1' '-n5 --hint=nomultithread' '-n2 --ntasks-per-socket=1'
  == -n2 --ntasks-per-core=1
  NodeList=c1 AllocTRES=cpu=4,mem=400M,node=1,billing=4
  SLURM_JOB_CPUS_PER_NODE=4 SLURM_TASKS_PER_NODE=2
  == -c2 --threads-per-core=1
  NodeList=c1 AllocTRES=cpu=4,mem=200M,node=1,billing=4
  SLURM_JOB_CPUS_PER_NODE=2 SLURM_TASKS_PER_NODE=1
  == -n5 --hint=nomultithread
  NodeList=c[1-2] AllocTRES=cpu=10,mem=500M,node=2,billing=10
  SLURM_JOB_CPUS_PER_NODE=4,1 SLURM_TASKS_PER_NODE=4,1
  == -n2 --ntasks-per-socket=1
  NodeList=c1 AllocTRES=cpu=2,mem=200M,node=1,billing=2
  SLURM_JOB_CPUS_PER_NODE=2 SLURM_TASKS_PER_NODE=2
