cluster: shards-spread
alice$ echo 'echo $CUDA_VISIBLE_DEVICES ${SLURM_JOB_GPUS-none} ${SLURM_STEP_GPUS-none} $SLURM_SHARDS_ON_NODE $(for i in 0 1 2; do cat /srv/lab/dev/nvidia$i 2>&1 | grep -q "No such device" && echo +$i; done)' >seen
alice$ for i in 1 2; do sbatch --gres=shard:$i --wrap 'sh seen; sleep 600'; eventually test -s slurm-$i.out; cat slurm-$i.out; done
  Submitted batch job 1
  0 0 none 1 +0
  Submitted batch job 2
  0 1 none 2 +1
alice$ sbatch --gres=shard:6 --wrap 'sh seen; sleep 600'; eventually test -s slurm-3.out; cat slurm-3.out
  Submitted batch job 3
  0,1 0,2 none 6 +0 +2
alice$ scontrol -d show job 3 | grep -oE ' GRES=[^ ]*'; sinfo -h -O gresused:100 | sed 's/ *$//'
   GRES=shard:6(2/4,0/4,4/4)
  gpu:(null):0(IDX:N/A),shard:(null):9(3/4,2/4,4/4)
alice$ scancel -u alice; settled 1 2 3
alice$ srun -Q -n 3 --tres-per-task=gres/shard:3 -l sh seen | sort
  0: 0 none 0 9 +0
  1: 0 none 0 9 +1
  2: 0 none 0 9 +2
alice$ srun -Q -n 2 --tres-per-task=gres/shard:1 --gres-flags=one-task-per-sharing -l sh seen | sort
  0: 0 none 0 2 +0
  1: 0 none 0 2 +1
alice$ sbatch --gres=shard:1 --gres-flags=one-task-per-sharing --wrap true
  ! sbatch: fatal: --gres-flags=one-task-per-sharing requested, but that shared gres needs to appear in --tres-per-task as well.
  [1]
alice$ scontrol show config | grep SelectTypeParameters
  SelectTypeParameters    = CR_CPU_MEMORY,LL_SHARED_GRES,MULTIPLE_SHARING_GRES_PJ
