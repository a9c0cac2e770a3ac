cluster: limits
# What scontrol update, --test-only and a second partition may do under limits.
root$ set -e; exec >/dev/null
> sacctmgr -i add qos wall maxwall=30
> sacctmgr -i add qos deny maxwall=30 maxtresperjob=cpu=2 flags=denyonlimit
> sacctmgr -i add qos one maxsubmitjobsperuser=1
> sacctmgr -i add qos part maxsubmitjobsperuser=1
> sacctmgr -i modify user alice,bob set qos+=wall,deny,one
alice$ sbatch -H -q deny -t 10 --wrap true; scontrol update job=1 timelimit=40; squeue -h -j 1 -o %l
  Submitted batch job 1
  40:00
alice$ sbatch -H -c4 --wrap true; scontrol update job=2 qos=deny; squeue -h -j 2 -o %q
  Submitted batch job 2
  normal
  ! Job violates accounting/QOS policy (job submit limit, user's size and/or time limits) for job 2
alice$ sbatch -q wall -t 50 --wrap 'sleep 600'; await 3 QOSMaxWallDurationPerJobLimit
  Submitted batch job 3
root$ scontrol update job=3 timelimit=45; await 3 RUNNING
bob$ sbatch -Q -q one -H --wrap true; sbatch --test-only -q one --wrap true
  ! sbatch: error: QOSMaxSubmitJobPerUserLimit
  ! allocation failure: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)
  [1]
bob$ sbatch --test-only -q deny -c4 -t 5 --wrap true
  ! sbatch: error: QOSMaxCpuPerJobLimit
  ! allocation failure: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)
  [1]
root$ scontrol update partitionname=gpu qos=part
carol$ for i in 1 2; do sbatch -Q -p main,gpu -G1 --wrap 'sleep 600'; done
  ! sbatch: error: QOSMaxSubmitJobPerUserLimit
  ! sbatch: error: Batch job submission failed: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)
  [1]
