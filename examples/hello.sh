#!/bin/sh
#SBATCH --job-name=hello
#SBATCH --cpus-per-task=1
#SBATCH --mem=100M
#SBATCH --time=1:00

echo "Hello from job $SLURM_JOB_ID on $SLURMD_NODENAME, with $SLURM_CPUS_ON_NODE CPU(s) and $SLURM_MEM_PER_NODE MiB."
