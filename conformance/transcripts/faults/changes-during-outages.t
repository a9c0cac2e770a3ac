cluster: basic
# A suspended job and a throttled array carry on after a restart of the controller.
alice$ sbatch -w n1 --wrap 'touch first; sleep 600'; sbatch -w n2 -a 1-4%1 --wrap 'until [ -e go ]; do sleep 0.2; done; echo $SLURM_ARRAY_TASK_ID >>ran'; eventually test -e first; await 2_1 RUNNING
  Submitted batch job 1
  Submitted batch job 2
root$ scontrol suspend 1; daemon stop controller; daemon start controller; eventually scontrol ping; await 2 JobArrayTaskLimit; squeue -h -o '%i %T %R' | sort; scontrol resume 1
  1 SUSPENDED n1
  2_1 RUNNING n2
  2_[2-4%1] PENDING (JobArrayTaskLimit)
alice$ touch go; settled 2; xargs <ran; sacct -XnP -j 2 -o jobid,state | sort
  1 2 3 4
  2_1|COMPLETED
  2_2|COMPLETED
  2_3|COMPLETED
  2_4|COMPLETED
# A job that is cancelled while its node's daemon is away is ended when that returns.
root$ daemon stop n1; scancel 1; squeue -h -o '%i %T'; daemon start n1; settled 1; sacct -nP -j 1 -o jobid,state,exitcode; pgrep -cxf 'sleep 600'
  1 COMPLETING
  1|CANCELLED by 0|0:0
  1.batch|CANCELLED|0:15
  0
  [1]
# One that ends meanwhile keeps its exit code.
alice$ sbatch --parsable -w n1 --wrap 'touch up; until [ -e stop ]; do sleep 0.2; done; touch over; exit 5' >id; eventually test -e up
root$ cd ~alice; daemon kill n1; touch stop; eventually test -e over; daemon start n1; settled $(<id); sacct -XnP -j $(<id) -o state,exitcode
  FAILED|5:0
