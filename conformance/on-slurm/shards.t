cluster: licenses-and-shards
# Shards keep a GPU from being had whole.
bob$ sbatch -Q --wrap 'sleep 600' --gres=shard:3 && await 1 RUNNING && sbatch -Q --wrap 'sleep 600' --gres=gpu:1 && await 2 RUNNING
alice$ sbatch -Q --wrap 'sleep 600' --gres=gpu:1 && await 3 Resources
alice$ expect-why 3 outlook=will_start kind=resources resource=gres/gpu jobs=1,2 && scancel 3
alice$ sbatch -Q --wrap 'sleep 600' --gres=shard:2 && await 4 Resources
alice$ expect-why 4 outlook=will_start kind=resources resource=gres/shard
