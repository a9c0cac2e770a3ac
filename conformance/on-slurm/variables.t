cluster: basic
# `when` takes sbatch's defaults from variables under both of their names.
alice$ for name in SBATCH_CLUSTERS SLURM_CLUSTERS; do env $name=other sluice when -t 5 2>&1 | grep -c 'clusters cannot be answered'; done
  1
  1
