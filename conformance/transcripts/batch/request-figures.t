cluster: basic
# The counts that a request comes to while it waits. A held job's size is not questioned.
alice$ cat > show <<'END'
> for o; do
>   j=$(eval "sbatch -H --parsable $o --wrap true") && echo "$o: $(squeue -h -j $j -o '%D %C %c %m %b')" $(scontrol show job $j | grep -oE '(NumTasks|ReqTRES)=\S+')
> done
> END
alice$ sh show -n20 '-n5 -c3' '-N1 -n4 -c8' -N2-4 '-N2 -n10 --ntasks-per-node=2' '-n1 --ntasks-per-node=4' '-n20 -O' '-N2 -B 1:4' '-w n1,n2' '-N3 -n2' '-N2 --mem=0'
  -n20: 3 20 1 500M N/A NumTasks=20 ReqTRES=cpu=20,mem=10000M,node=1,billing=20
  -n5 -c3: 2 15 3 500M N/A NumTasks=5 ReqTRES=cpu=15,mem=7500M,node=1,billing=15
  -N1 -n4 -c8: 4 32 8 500M N/A NumTasks=4 ReqTRES=cpu=32,mem=16000M,node=1,billing=32
  -N2-4: 2 1 1 500M N/A NumTasks=2 ReqTRES=cpu=1,mem=500M,node=2,billing=1
  -N2 -n10 --ntasks-per-node=2: 5 10 2 500M N/A NumTasks=10 ReqTRES=cpu=10,mem=5000M,node=2,billing=10
  -n1 --ntasks-per-node=4: 1 1 1 500M N/A NumTasks=1 ReqTRES=cpu=1,mem=500M,node=1,billing=1
  -n20 -O: 3 1 1 500M N/A NumTasks=20 ReqTRES=cpu=1,mem=500M,node=1,billing=1
  -N2 -B 1:4: 2 8 1 500M N/A NumTasks=8 ReqTRES=cpu=8,mem=4000M,node=2,billing=8
  -w n1,n2: 2 2 1 500M N/A NumTasks=2 ReqTRES=cpu=2,mem=1000M,node=2,billing=2
  -N3 -n2: 2 2 1 500M N/A NumTasks=2 ReqTRES=cpu=2,mem=1000M,node=2,billing=2
  -N2 --mem=0: 2 2 1 0 N/A NumTasks=2 ReqTRES=cpu=2,mem=32000M,node=2,billing=2
  ! sbatch: warning: can't run 2 processes on 3 nodes, setting nnodes to 2
alice$ sh show --gres=gpu '-G4 --gres=gpu:2' '-G2 --gpus-per-task=1' '-G2 --cpus-per-gpu=3' '-G2 --ntasks-per-gpu=2 -c2' '-N2 --gpus-per-node=a100:2 --mem-per-gpu=1G'
  --gres=gpu: 1 1 1 500M gres/gpu NumTasks=1 ReqTRES=cpu=1,mem=500M,node=1,billing=1,gres/gpu=1
  -G4 --gres=gpu:2: 2 1 1 500M gres/gpu:2 NumTasks=2 ReqTRES=cpu=1,mem=500M,node=2,billing=1,gres/gpu=4
  -G2 --gpus-per-task=1: 1 2 1 500M N/A NumTasks=2 ReqTRES=cpu=2,mem=1000M,node=1,billing=2,gres/gpu=2
  -G2 --cpus-per-gpu=3: 1 6 1 500M N/A NumTasks=1 ReqTRES=cpu=6,mem=3000M,node=1,billing=6,gres/gpu=2
  -G2 --ntasks-per-gpu=2 -c2: 1 8 2 500M N/A NumTasks=4 ReqTRES=cpu=8,mem=4000M,node=1,billing=8,gres/gpu=2
  -N2 --gpus-per-node=a100:2 --mem-per-gpu=1G: 2 2 1 1G gres/gpu:a100:2 NumTasks=2 ReqTRES=cpu=2,mem=4G,node=2,billing=2,gres/gpu=4
# Only where no node has the least that is asked of each is the resource named.
alice$ for o in '-N1 -n12' '-N2 -c10' '-n8 --ntasks-per-node=9' '-N1 -n2 --ntasks-per-node=1' '-N3 --mem=20G' '-c3 --mem-per-cpu=10G'; do echo "== $o"; sbatch $o --wrap true 2>&1; done
  == -N1 -n12
  sbatch: error: Batch job submission failed: Requested node configuration is not available
  == -N2 -c10
  sbatch: error: CPU count per node can not be satisfied
  sbatch: error: Batch job submission failed: Requested node configuration is not available
  == -n8 --ntasks-per-node=9
  sbatch: error: CPU count per node can not be satisfied
  sbatch: error: Batch job submission failed: Requested node configuration is not available
  == -N1 -n2 --ntasks-per-node=1
  sbatch: error: Batch job submission failed: Requested node configuration is not available
  == -N3 --mem=20G
  sbatch: error: Memory specification can not be satisfied
  sbatch: error: Batch job submission failed: Requested node configuration is not available
  == -c3 --mem-per-cpu=10G
  sbatch: error: Batch job submission failed: Requested node configuration is not available
  [1]
# Other batch systems' lines count anywhere in the script, and beat #SBATCH. Beside #BSUB, #PBS is not read.
alice$ j=$(printf '#!/bin/sh\n#SBATCH -J ours -t 5\ntrue\n#PBS -N theirs -l nodes=2:ppn=2,mem=1gb\n#BSUB -W 90\n' | sbatch -H --parsable); squeue -h -j $j -o '%j %l %D %C %m'
  ours 1:30:00 1 1 500M
# --wait gives the script's status, 1 for a signal, and the highest in an array.
alice$ for c in 'exit 3' 'kill -9 $$'; do sbatch -QW --wrap "$c"; echo $?; done; sbatch -QW -a 1-3 --wrap 'exit $((SLURM_ARRAY_TASK_ID % 3))'
  3
  1
  [2]
