cluster: two-gpu-nodes
# GPUs asked for by the job, by the task and by type, where one node is not enough.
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
alice$ bash try -G5 '-G a100:6' '-G a100:7' '-N2 -G3' '-N2 -G1' '-n6 --gpus-per-task=1' '-n3 --gpus-per-task=2'
  == -G5
  NodeList=g[1-2] AllocTRES=cpu=2,mem=1000M,node=2,billing=2,gres/gpu=5
  SLURM_JOB_CPUS_PER_NODE=1(x2) SLURM_JOB_GPUS=0,1,2,3 SLURM_TASKS_PER_NODE=1(x2)
  == -G a100:6
  NodeList=g[1-2] AllocTRES=cpu=2,mem=1000M,node=2,billing=2,gres/gpu=6
  SLURM_JOB_CPUS_PER_NODE=1(x2) SLURM_JOB_GPUS=0,1,2,3 SLURM_TASKS_PER_NODE=1(x2)
  == -G a100:7
  sbatch: error: Batch job submission failed: Requested node configuration is not available
  == -N2 -G3
  NodeList=g[1-2] AllocTRES=cpu=2,mem=1000M,node=2,billing=2,gres/gpu=3
  SLURM_JOB_CPUS_PER_NODE=1(x2) SLURM_JOB_GPUS=0,1 SLURM_TASKS_PER_NODE=1(x2)
  == -N2 -G1
  sbatch: error: Failed to validate job spec, --gpus < -N
  sbatch: error: Invalid generic resource (gres) specification
  == -n6 --gpus-per-task=1
  NodeList=g[1-2] AllocTRES=cpu=6,mem=3000M,node=2,billing=6,gres/gpu=6
  SLURM_JOB_CPUS_PER_NODE=4,2 SLURM_JOB_GPUS=0,1,2,3 SLURM_TASKS_PER_NODE=4,2
  == -n3 --gpus-per-task=2
  NodeList=g[1-2] AllocTRES=cpu=3,mem=1500M,node=2,billing=3,gres/gpu=6
  SLURM_JOB_CPUS_PER_NODE=2,1 SLURM_JOB_GPUS=0,1,2,3 SLURM_TASKS_PER_NODE=2,1
alice$ bash try --gres=gpu:a100:1,gpu:t4:1 '-G2 --ntasks-per-gpu=2' '--exclusive -G1' '-G2 --mem-per-gpu=1G' '-N2 --gres=gpu:t4:1' '-w g2 --gres=gpu:3'
  == --gres=gpu:a100:1,gpu:t4:1
  NodeList=g2 AllocTRES=cpu=1,mem=500M,node=1,billing=1,gres/gpu=2
  SLURM_JOB_CPUS_PER_NODE=1 SLURM_JOB_GPUS=0,2 SLURM_TASKS_PER_NODE=1
  == -G2 --ntasks-per-gpu=2
  NodeList=g1 AllocTRES=cpu=4,mem=2000M,node=1,billing=4,gres/gpu=2
  SLURM_JOB_CPUS_PER_NODE=4 SLURM_JOB_GPUS=0,1 SLURM_TASKS_PER_NODE=4
  == --exclusive -G1
  NodeList=g1 AllocTRES=cpu=16,mem=8000M,node=1,billing=16,gres/gpu=4
  SLURM_JOB_CPUS_PER_NODE=16 SLURM_JOB_GPUS=0,1,2,3 SLURM_TASKS_PER_NODE=16
  == -G2 --mem-per-gpu=1G
  NodeList=g1 AllocTRES=cpu=1,mem=2G,node=1,billing=1,gres/gpu=2
  SLURM_JOB_CPUS_PER_NODE=1 SLURM_JOB_GPUS=0,1 SLURM_TASKS_PER_NODE=1
  == -N2 --gres=gpu:t4:1
  sbatch: error: Batch job submission failed: Requested node configuration is not available
  == -w g2 --gres=gpu:3
  NodeList=g2 AllocTRES=cpu=1,mem=500M,node=1,billing=1,gres/gpu=3
  SLURM_JOB_CPUS_PER_NODE=1 SLURM_JOB_GPUS=0,1,2 SLURM_TASKS_PER_NODE=1
