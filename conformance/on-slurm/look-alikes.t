cluster: basic
# Jobs that squeue shows alike keep their own excluded nodes.
bob$ for node in n1 n2; do sbatch -Q -w $node --exclusive -t 60 --wrap 'sleep 600'; done; await 1 RUNNING; await 2 RUNNING
alice$ for node in n1 n2; do sbatch -Q -x $node -t 10 --wrap true; done; await 3 Resources; sluice why 3 4 --json | grep -o 'planned for [^"]* on n.' | grep -o 'on n.'
  on n2
  on n1
