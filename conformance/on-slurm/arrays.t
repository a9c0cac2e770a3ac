cluster: basic
# Slurm takes no step in a job's id.
alice$ sbatch -Q -H --array=1-20:3 --mem=10 --wrap 'sleep 600' && sluice why 1 | grep -o "scontrol release '[^']*'" | tee release
  scontrol release '1_[1,4,7,10,13,16,19]'
alice$ sh release && await 1_19 RUNNING
