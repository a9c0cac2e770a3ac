cluster: basic
# Jobs that wait for a whole array, for one of its tasks, or task by task. Task 2 fails.
alice$ sbatch -H -a 1-3 --wrap 'exit $((SLURM_ARRAY_TASK_ID == 2))'; sbatch -a 1-3 -d aftercorr:1 --wrap true
  Submitted batch job 1
  Submitted batch job 2
alice$ for d in afterok:1 afterany:1 afternotok:1 afterok:1_1 afterok:1_2; do sbatch -Q -d $d --wrap true; done
alice$ for j in {3..7}; do await $j Dependency; done; squeue -h -S i -o '%i %E'
  1_[1-3] (null)
  2_[1-3] aftercorr:1_*(unfulfilled)
  3 afterok:1_*(unfulfilled)
  4 afterany:1_*(unfulfilled)
  5 afternotok:1_*(unfulfilled)
  6 afterok:1_1(unfulfilled)
  7 afterok:1_2(unfulfilled)
alice$ scontrol release 1; settled 1 4 5 6; await 2_1 COMPLETED; await 2_3 COMPLETED; for j in 2_2 3 7; do await $j DependencyNeverSatisfied; done
alice$ squeue -h -r -t PD -o '%i %r %E' | sort -V; sacct -XnP -j 1,4,5,6 -o jobid,state,exitcode | sort -V
  2_2 DependencyNeverSatisfied aftercorr:1_*(failed)
  3 DependencyNeverSatisfied afterok:1_*(failed)
  7 DependencyNeverSatisfied afterok:1_2(failed)
  1_1|COMPLETED|0:0
  1_2|FAILED|1:0
  1_3|COMPLETED|0:0
  4|COMPLETED|0:0
  5|COMPLETED|0:0
  6|COMPLETED|0:0
# An array gets one mail for each event, unless it asks for one for each task.
alice$ sbatch -Q -W -J whole -a 1-3 --mail-type=ALL --wrap 'exit $((SLURM_ARRAY_TASK_ID - 1))'
  [2]
alice$ sbatch -Q -W -J each -a 1-2 --mail-type=END,ARRAY_TASKS --wrap true
alice$ eventually '[ $(wc -l </srv/lab/log/mail) -ge 4 ]'; timeless </srv/lab/log/mail | sed 's/id=[0-9]*/id=N/; s/([0-9]*)/(N)/' | sort
  -s Slurm Array Summary Job_id=N_* (N) Name=whole Began alice
  -s Slurm Array Summary Job_id=N_* (N) Name=whole Failed, Mixed, ExitCode [0-2] alice
  -s Slurm Array Task Job_id=N_1 (N) Name=each Ended, Run time 00:00:ss, COMPLETED, ExitCode 0 alice
  -s Slurm Array Task Job_id=N_2 (N) Name=each Ended, Run time 00:00:ss, COMPLETED, ExitCode 0 alice
