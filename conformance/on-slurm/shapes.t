cluster: basic
# Jobs that share several nodes unevenly, and each way to shrink a request.
bob$ sbatch -Q --wrap 'sleep 600' -w n1 -c2 -t 10 && await 1 RUNNING && sbatch -Q --wrap 'sleep 600' -N2 -n11 -t 20 && await 2 RUNNING
alice$ sbatch -Q --wrap 'sleep 600' -n6 && await 3 Resources
alice$ expect-why 3 outlook=will_start kind=resources resource=cpu
alice$ follow-advice 3 NumTasks
root$ scancel 1 2 3; settled 1 2 3
bob$ sbatch -Q --wrap 'sleep 600' -w n1 --exclusive && await 4 RUNNING
alice$ sbatch -Q --wrap 'sleep 600' -N2 -c8 && await 5 Resources
alice$ follow-advice 5 NumNodes
alice$ squeue -h -j 5 -o '%D %C'
  1 8
root$ scancel 5; settled 5
alice$ sbatch -Q --wrap 'sleep 600' -w n1 && await 6 Resources
alice$ expect-why 6 kind=resources nodes=n1 jobs=4
alice$ follow-advice 6 ReqNodeList
root$ scancel 6; settled 6
alice$ sbatch -Q --wrap 'sleep 600' -x n2 && await 7 Resources
alice$ expect-why 7 kind=resources nodes=n1 jobs=4
alice$ follow-advice 7 Partition=gpu
root$ scancel 7; settled 7
bob$ sbatch -Q --wrap 'sleep 600' -p gpu --gpus=3 --mem=60000 -t 60 && await 8 RUNNING
alice$ sbatch -Q --wrap 'sleep 600' -p gpu -n1 --gpus-per-task=2 && await 9 Resources
alice$ expect-why 9 kind=resources resource=gres/gpu requested=2 jobs=8
alice$ follow-advice 9 TresPerTask
alice$ sbatch -Q --wrap 'sleep 600' -p gpu -c2 --mem-per-cpu=3000 && await 10 Resources
alice$ expect-why 10 kind=resources resource=mem requested=6000
alice$ follow-advice 10 MinMemoryCPU
