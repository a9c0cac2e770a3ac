cluster: licenses-and-shards
# The ways to write licences, and to change and find them.
alice$ for list in 'matlab:2,ansys' 'matlab=1;ansys:3' 'ansys,ansys'; do sbatch -Q -H -L "$list" --wrap true; done; squeue -h -S i -o '%i %W'
  1 matlab:2,ansys
  2 matlab=1;ansys:3
  3 ansys,ansys
alice$ squeue -h -j 1,3 -L matlab -S i -o %i; scontrol show job 1 | grep -o 'Licenses=[^ ]*'
  1
  Licenses=matlab:2,ansys
alice$ scontrol update job=3 licenses=matlab:3; squeue -h -j 3 -O licenses,tres-alloc:60
  matlab:3            cpu=1,mem=500M,node=1,billing=1,license/matlab=3            
alice$ scontrol update job=3 licenses=comsol
  ! Invalid license specification for job 3
  [1]
alice$ scontrol release 3; settled 3; scontrol -o show licenses matlab; scontrol show licenses comsol
  LicenseName=matlab Total=3 Used=0 Free=3 Reserved=0 Remote=no
alice$ sbatch -L Matlab --wrap true
  ! sbatch: error: Batch job submission failed: Invalid license specification
  [1]
alice$ await $(sbatch --parsable -L matlab:3 --wrap 'sleep 600') RUNNING; srun -I -L matlab true
  ! srun: error: Unable to allocate resources: Licenses currently unavailable
  [1]
