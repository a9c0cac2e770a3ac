cluster: private
# require_timelimit and all_partitions.
alice$ sbatch --wrap true
  ! sbatch: error: Batch job submission failed: Time limit specification required, but not provided
  [1]
alice$ sbatch -t 0 --wrap true
  ! sbatch: error: Batch job submission failed: Requested time limit is invalid (missing or exceeds some limit)
  [1]
alice$ sbatch -t 5 -p main --wrap 'srun sleep 600'; eventually 'squeue -hs | grep -q sleep'
  Submitted batch job 1
alice$ sbatch -t 5 -H --wrap true; squeue -h -S i -o '%i %P %T'
  Submitted batch job 2
  1 main RUNNING
  2 main,gpu PENDING
alice$ scontrol update job=2 timelimit=unlimited
  ! Requested time limit is invalid (missing or exceeds some limit) for job 2
  [1]
# Others' jobs do not exist.
carol$ squeue -h; squeue -hs; scontrol show job
  No jobs in the system
carol$ squeue -j 1
  ! slurm_load_jobs error: Invalid job id specified
  [1]
carol$ scontrol show job 1
  ! slurm_load_jobs error: Invalid job id specified
  [1]
carol$ scancel 1
  ! scancel: error: Kill job error on job id 1: Access/permission denied
  [210]
root$ squeue -h -S i -o '%i %u'
  1 alice
  2 alice
# Nor do the nodes.
carol$ sinfo
  ! slurm_load_node: Access/permission denied
  [1]
carol$ scontrol show node n1
  ! slurm_load_node error: Access/permission denied
  [1]
carol$ srun -Q -t 1 -w n2 hostname
  n2
# A reservation is shown to those who can use it, through an account above theirs too.
root$ scontrol create reservation=own users=alice start=now+1hour duration=60 nodes=n1; scontrol create reservation=all accounts=science start=now+1hour duration=60 nodes=n2
  Reservation created: own
  Reservation created: all
alice$ scontrol show reservation | grep -o 'ReservationName=[a-z]*'
  ReservationName=own
  ReservationName=all
carol$ scontrol show reservation | grep -o 'ReservationName=[a-z]*'; scontrol show reservation own
  ReservationName=all
  Reservation own not found
  [1]
dave$ sinfo -T
  No reservations in the system
