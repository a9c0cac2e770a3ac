cluster: forgetful
# Jobs that the controller has forgotten come from sacct. Names and comments may look like Slurm's own output.
alice$ sbatch -Q --wrap 'python3 -c "b\"x\" * (300 << 20)"; true' && sbatch -Q --wrap 'exit 127' -J $'a|b\nJobId=1 c'
alice$ sbatch -Q --wrap 'sleep 600' && await 3 RUNNING && sbatch -Q --wrap true -d afterok:3
alice$ sbatch -Q --wrap 'srun python3 -c "b\"x\" * (300 << 20)"' --mem=50 && sbatch -Q --wrap 'exit $SLURM_ARRAY_TASK_ID' -a 0-1
root$ scancel 3; eventually '[ "$(squeue -h -t all -o %i)" = 4 ]'
alice$ expect-why 1 outlook=ended kind=out_of_memory limit=100 text~DefMemPerCPU
alice$ expect-why 2 outlook=ended kind=exit text~127
alice$ expect-why 3 outlook=ended kind=cancelled text~root
alice$ expect-why 4 outlook=never kind=dependency jobs=3 'text~was cancelled'
alice$ expect-why 5 outlook=ended kind=out_of_memory limit=50 'text~step 5.0'
alice$ expect-why 6_1 outlook=ended kind=exit 'text~status 1'
alice$ sluice why 99
  ! sluice: error: there is no job 99
  [1]
bob$ sbatch --parsable --wrap 'sleep 600' -c8 -J $'x\n\nJobId=4 JobName=y\n \e[2J|' --comment=$'\nNumNodes=9 |' >id && await $(cat id) RUNNING
alice$ sbatch --parsable --wrap 'sleep 600' -J $'z TimeMin=1 ExcNodeList=t1\n' >id && await $(cat id) Resources
alice$ expect-why $(cat id) outlook=will_start kind=resources resource=cpu used=8 jobs=$(cat ~bob/id)
alice$ SQUEUE_STATES=R SQUEUE_FORMAT=%i SQUEUE_USERS=dave SLURM_TIME_FORMAT=relative sluice why $(cat id) | grep -c $'ends by\\|until\\|\e'
  1
