cluster: basic
# Slurm shows -n6 as it does -N1 -n6. The command line and the script tell them apart.
bob$ sbatch -Q --wrap 'sleep 600' -N2 -c6 && await 1 RUNNING
alice$ printf '#!/bin/sh\n#SBATCH -n6\nsleep 600\n' >job && sbatch -Q job one two && await 2 Resources
alice$ follow-advice 2 NumTasks=4 && scancel 2 && settled 2
alice$ sed -i 's/-n6/-N1 -n6/' job && sbatch -Q job && await 3 Resources
alice$ follow-advice 3 NumTasks=2
