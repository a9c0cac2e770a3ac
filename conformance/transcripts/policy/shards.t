cluster: shards
# Shards are dealt evenly, or as gres.conf lists them.
alice$ sinfo -N -h -p main -O nodelist:8,gres:60,gresused:120 | sed 's/ *$//'
  even    gpu:3,shard:11                                              gpu:(null):0(IDX:N/A),shard:(null):0(0/3,0/4,0/4)
  listed  gpu:3,shard:8                                               gpu:(null):0(IDX:N/A),shard:(null):0(0/2,0/3,0/3)
  mixed   gpu:a100:2,gpu:t4:1,shard:a100:8,shard:t4:4                 gpu:a100:0(IDX:N/A),gpu:t4:0(IDX:N/A),shard:a100:0(0/4,0/4),shard:t4:0(0/4)
  typed   gpu:a100:2,gpu:t4:1,shard:a100:8,shard:t4:2                 gpu:a100:0(IDX:N/A),gpu:t4:0(IDX:N/A),shard:a100:0(0/4,0/4),shard:t4:0(0/2)
alice$ echo 'echo $CUDA_VISIBLE_DEVICES ${SLURM_JOB_GPUS-none} ${SLURM_STEP_GPUS-none} ${SLURM_GPUS_ON_NODE-none} ${SLURM_SHARDS_ON_NODE-none} $(for i in 0 1 2; do cat /srv/lab/dev/nvidia$i 2>&1 | grep -q "No such device" && echo +$i; done)' >seen
alice$ sbatch -w even --gres=shard:2 --wrap 'sh seen; sleep 600'; eventually test -s slurm-1.out; cat slurm-1.out
  Submitted batch job 1
  0 0 none 1 2 +0
# A job's shards lie on one GPU: the first that has enough.
alice$ sbatch -w even --gres=shard:2 --wrap 'sh seen; sleep 600'; eventually test -s slurm-2.out; cat slurm-2.out
  Submitted batch job 2
  0 1 none 1 2 +1
alice$ srun -Q -w even --gres=shard:1 sh seen; settled 3
  0 none 0 1 1 +0
alice$ srun -Q -w even --gres=gpu:1 sh seen; settled 4
  0 none 2 1 none +2
alice$ scontrol -d show job 2 | grep -oE '(JOB_GRES|GRES|TresPerNode|AllocTRES)=[^ ]*'
  AllocTRES=cpu=1,mem=100M,node=1,billing=1,gres/shard=2
  JOB_GRES=shard:2
  GRES=shard:2(0/3,2/4,0/4)
  TresPerNode=gres/shard:2
alice$ scontrol -d show node even | grep -oE '(Gres|GresUsed|CfgTRES|AllocTRES)=[^ ]*'
  Gres=gpu:3,shard:11
  GresUsed=gpu:(null):0(IDX:N/A),shard:(null):4(2/3,2/4,0/4)
  CfgTRES=cpu=16,mem=62.50G,billing=16,gres/gpu=3,gres/shard=11
  AllocTRES=cpu=2,mem=200M,gres/shard=4
alice$ srun -Q -w listed --gres=shard:3 sh seen; settled 5
  0 none 1 1 3 +1
alice$ sbatch -w typed --gres=shard:t4:1 --wrap 'sh seen; sleep 600'; eventually test -s slurm-6.out; cat slurm-6.out
  Submitted batch job 6
  0 2 none 1 1 +2
alice$ sbatch -w typed --gres=shard:3 --wrap 'sh seen; sleep 600'; eventually test -s slurm-7.out; cat slurm-7.out
  Submitted batch job 7
  0 0 none 1 3 +0
alice$ sbatch -w mixed --gres=shard:3 --wrap 'sh seen; sleep 600'; eventually test -s slurm-8.out; cat slurm-8.out
  Submitted batch job 8
  0 0 none 1 3 +0
alice$ for i in 6 7 8; do scontrol -d show job $i | grep -oE '(JOB_GRES|GRES|AllocTRES)=[^ ]*'; done
  AllocTRES=cpu=1,mem=100M,node=1,billing=1,gres/shard=1
  JOB_GRES=shard:t4:1
  GRES=shard:t4:1(0/4,0/4,1/2)
  AllocTRES=cpu=1,mem=100M,node=1,billing=1,gres/shard=3,gres/shard:a100=3
  JOB_GRES=shard:a100:3,shard:t4:0
  GRES=shard:a100:3(3/4,0/4,0/2),shard:t4:0(0/4,0/4,0/2)
  AllocTRES=cpu=1,mem=100M,node=1,billing=1,gres/shard=3
  JOB_GRES=shard:3
  GRES=shard:3(3/4,0/4,0/4)
alice$ sinfo -N -h -p main -O nodelist:8,gresused:120 | sed 's/ *$//'
  even    gpu:(null):0(IDX:N/A),shard:(null):4(2/3,2/4,0/4)
  listed  gpu:(null):0(IDX:N/A),shard:(null):0(0/2,0/3,0/3)
  mixed   gpu:a100:0(IDX:N/A),gpu:t4:0(IDX:N/A),shard:a100:3(3/4,0/4),shard:t4:0(0/4)
  typed   gpu:a100:0(IDX:N/A),gpu:t4:0(IDX:N/A),shard:a100:3(3/4,0/4),shard:t4:1(1/2)
alice$ sbatch -w mixed --gres=shard:t4:1 --wrap 'sh seen' -W -Q; cat slurm-9.out
  0 2 none 1 1 +2
alice$ scancel -u alice; settled 1 2 6 7 8
# Tasks and steps divide their job's shards.
alice$ srun -Q -w even -n 2 --tres-per-task=gres/shard:2 sh seen
  0 none 1 1 4 +1
  0 none 1 1 4 +1
alice$ srun -Q -w even -n 2 --tres-per-task=gres/shard:2 --gres-flags=one-task-per-sharing true
  ! srun: error: In order to use --gres-flags=one-task-per-sharing you must also have SelectTypeParameters=MULTIPLE_SHARING_GRES_PJ in your slurm.conf
  [255]
alice$ salloc -Q -w even -n 2 --gres=shard:4 sh -c 'srun -n 1 --gres=shard:1 sh seen; srun -n 1 sh seen; srun -n 1 --gres=none sh seen'
  0 none 1 1 1 +1
  0 none 1 1 4 +1
  none none none none
alice$ sbatch -w even --exclusive -o whole --wrap 'sh seen; scontrol -d show job $SLURM_JOB_ID | grep -oE "(JOB_GRES|GRES|AllocTRES)=[^ ]*"' -W -Q; cat whole
  0,1,2 0,1,2 none 3 none +0 +1 +2
  AllocTRES=cpu=16,mem=1600M,node=1,billing=16,gres/gpu=3
  JOB_GRES=gpu:3
  GRES=gpu:3(IDX:0-2)
alice$ sbatch -w even -n 2 --tres-per-task=gres/shard=2 -o bind --wrap 'echo $SLURM_TRES_BIND $SLURM_TRES_PER_TASK; srun sh seen' -W -Q; cat bind
  gres/shard:per_task:2 gres/shard=2
  0 1 1 1 4 +1
  0 1 1 1 4 +1
alice$ sbatch --gpus=1 --gres=shard:1 --wrap true
  ! sbatch: error: Invalid generic resource (gres) specification
  [1]
alice$ sbatch --gres=shard:1 --gres-flags=one-task-per-sharing --wrap true
  ! sbatch: error: In order to use --gres-flags=one-task-per-sharing you must also have SelectTypeParameters=MULTIPLE_SHARING_GRES_PJ in your slurm.conf
  [255]
alice$ sbatch --tres-per-task=gres/shard:1 -n 2 --gres-flags=one-task-per-sharing,multiple-tasks-per-sharing --wrap true
  ! sbatch: error: Invalid --gres-flags combo: one-task-per-sharing and multiple-tasks-per-sharing are mutually exclusive.
  [255]
# A partition's share of each socket, and of a node.
alice$ sbatch -w even -p half -n 6 -o half --wrap 'scontrol -d show job $SLURM_JOB_ID | grep -oE "CPU_IDs=[^ ]*"' -W -Q; cat half
  CPU_IDs=0-3,8-9
alice$ sbatch -w even -p half -c 6 -o half --wrap 'scontrol -d show job $SLURM_JOB_ID | grep -oE "CPU_IDs=[^ ]*"' -W -Q; cat half
  CPU_IDs=0-3,8-9
alice$ sbatch -w even -p half -n 9 --wrap true
  ! sbatch: error: Batch job submission failed: Requested node configuration is not available
  [1]
alice$ echo 'scontrol -d show job $SLURM_JOB_ID | grep -oE "CPU_IDs=[^ ]*"' >cpus
alice$ sbatch -p half -n 2 -o half --wrap 'sh cpus' -W -Q; cat half
  CPU_IDs=0-1
alice$ sbatch -p few --exclusive --wrap true
  ! sbatch: error: Batch job submission failed: Requested node configuration is not available
  [1]
alice$ sbatch -p few -n 7 --wrap true
  ! sbatch: error: Batch job submission failed: Requested node configuration is not available
  [1]
alice$ sbatch -Q -w even -c 7 -o first --wrap 'sh cpus; sleep 600'; eventually test -s first; cat first
  CPU_IDs=0-6
alice$ sbatch -p half -n 5 -o half --wrap 'sh cpus' -W -Q; cat half
  CPU_IDs=7-11
alice$ job=$(sbatch --parsable -p half -n 6 --wrap true); await $job Resources
alice$ scontrol show partition half | grep -o 'MaxCPUsPer.*'
  MaxCPUsPerNode=UNLIMITED MaxCPUsPerSocket=4
