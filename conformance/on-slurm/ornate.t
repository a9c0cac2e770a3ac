cluster: ornate
# Settings that sluice lacks are passed over one by one, and those that bear on starts are named.
bob$ sbatch -Q --wrap 'sleep 600' --gres=scratch:500G,fabric:1 -w a1 --mem=5000 && await 1 RUNNING
alice$ sbatch -Q --wrap 'sleep 600' --gres=scratch:500G -C CPU_GEN:ROM && await 2 Resources
alice$ expect-why 2 outlook=will_start resource=gres/scratch jobs=1 && follow-advice 2 Features
alice$ sbatch -Q --wrap 'sleep 600' --gres=gpu:A100-SXM4-80GB:1 --mem=2500 && await 3 Resources
alice$ expect-why 3 resource=mem limit=7000 used=5000 && scancel 3
alice$ sbatch -Q --wrap 'sleep 600' --gres=fabric:1,mps:50 -n4 && await 4 Resources && follow-advice 4 NumTasks=3
alice$ sluice limits | grep -i 'secret\|gang'
  Not taken into account: PreemptMode=GANG.
