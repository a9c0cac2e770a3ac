cluster: licenses-and-shards
# Shards keep a GPU from being had whole, though not in Slurm 22.05.
bob$ sbatch -Q --wrap 'sleep 600' --gres=gpu:1 && await 1 RUNNING && sbatch -Q --wrap 'sleep 600' --gres=shard:3 && await 2 RUNNING
alice$ sbatch -Q --wrap 'sleep 600' --gres=shard:2 && await 3 Resources
alice$ expect-why 3 outlook=will_start kind=resources resource=gres/shard && scancel 3
alice$ sinfo -V | grep -q ' 22' || { sbatch -Q --wrap 'sleep 600' --gres=gpu:1 && await 4 Resources && expect-why 4 resource=gres/gpu jobs=1,2; }
alice$ sluice status --json | grep -o '"free_gpus": *[0-9]*' | uniq; sluice top | grep -o 'GPUs .* [0-9]/2' | grep -o './2$'
  "free_gpus":0
  2/2
