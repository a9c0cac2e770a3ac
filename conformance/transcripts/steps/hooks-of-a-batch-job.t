cluster: scripted
alice$ scontrol show config | grep -E '^(Prolog|Epilog|HealthCheck|Task(Pro|Epi)|Srun(Pro|Epi))'
  Epilog[0]               = /srv/lab/etc/hook
  EpilogMsgTime           = 2000 usec
  EpilogSlurmctld[0]      = /srv/lab/etc/hook
  HealthCheckInterval     = 1 sec
  HealthCheckNodeState    = IDLE
  HealthCheckProgram      = /srv/lab/etc/hook
  Prolog[0]               = /srv/lab/etc/hook
  Prolog[1]               = /srv/lab/etc/prolog.d/*
  PrologEpilogTimeout     = 6
  PrologSlurmctld[0]      = /srv/lab/etc/hook
  PrologFlags             = (null)
  SrunEpilog              = /srv/lab/etc/hook
  SrunProlog              = /srv/lab/etc/hook
  TaskEpilog              = /srv/lab/etc/hook
  TaskProlog              = /srv/lab/etc/hook
# What each is told. Nothing of the user's environment reaches root.
root$ for hook in {pro,epi}log_{slurmctld,slurmd}; do echo 'env >/srv/lab/log/$SLURM_SCRIPT_CONTEXT' >/srv/lab/hooks/$hook; done
alice$ SECRET=1 sbatch -w n1 -a 3 --comment=note --gres=gpu:2 -o out.%a --wrap 'exit 3'; settled 1; eventually test -s /srv/lab/log/epilog_slurmctld -a -s /srv/lab/log/epilog_slurmd; cat /srv/lab/log/order
  Submitted batch job 1
  b
  a
alice$ grep -E '^(SECRET|CUDA_V|SLURMD|SLURM_(CONF|CLUSTER|SCRIPT|JOB_(ID|COMMENT|GPUS|EXIT|NODELIST|OVER|PART|REST|STD|U|WORK)))' /srv/lab/log/epilog_slurmd | LC_ALL=C sort
  CUDA_VISIBLE_DEVICES=0,1
  SLURMD_NODENAME=n1
  SLURM_CLUSTER_NAME=scripted
  SLURM_CONF=/srv/lab/etc/slurm.conf
  SLURM_JOB_COMMENT=note
  SLURM_JOB_EXIT_CODE2=3:0
  SLURM_JOB_EXIT_CODE=768
  SLURM_JOB_GPUS=0,1
  SLURM_JOB_ID=1
  SLURM_JOB_NODELIST=n1
  SLURM_JOB_OVERSUBSCRIBE=OK
  SLURM_JOB_PARTITION=main
  SLURM_JOB_RESTART_COUNT=0
  SLURM_JOB_STDIN=/dev/null
  SLURM_JOB_STDOUT=/home/alice/out.%a
  SLURM_JOB_UID=2001
  SLURM_JOB_USER=alice
  SLURM_JOB_WORK_DIR=/home/alice
  SLURM_SCRIPT_CONTEXT=epilog_slurmd
alice$ grep -E '^SLURM_(ARRAY|SCRIPT|JOB_(DERIVED|EXIT|GROUP|NAME))' /srv/lab/log/epilog_slurmctld | LC_ALL=C sort
  SLURM_ARRAY_JOB_ID=1
  SLURM_ARRAY_TASK_COUNT=1
  SLURM_ARRAY_TASK_ID=3
  SLURM_ARRAY_TASK_MAX=3
  SLURM_ARRAY_TASK_MIN=3
  SLURM_ARRAY_TASK_STEP=1
  SLURM_JOB_DERIVED_EC=0
  SLURM_JOB_EXIT_CODE2=3:0
  SLURM_JOB_EXIT_CODE=768
  SLURM_JOB_GROUP=alice
  SLURM_JOB_NAME=wrap
  SLURM_SCRIPT_CONTEXT=epilog_slurmctld
# A task's hooks run around a batch script too. Only the epilog's standard error is kept.
root$ cd /srv/lab/hooks; rm *; echo 'echo "export A=b c"; echo "print  said"; echo dropped; echo dropped >&2; [ -z "$FAIL" ] || exit 5' >prolog_task; echo 'echo dropped; echo epilog in $PWD >&2' >epilog_task
alice$ sbatch -Q -W -o out --wrap 'echo "$A"'; cat out
  said
  b c
  epilog in /home/alice
alice$ FAIL=1 sbatch -Q -W -w n1 -o out --wrap 'echo ran'; echo $?; LC_ALL=C sort out
  5
  epilog in /home/alice
  said
  slurmstepd-n1: error: TaskProlog failed status=5
alice$ sbatch -Q -w n1 -o out --wrap 'echo started; exec sleep 100'; eventually grep -q started out; scancel 4; settled 4; tail -1 out
  epilog in /home/alice
# What a prolog leaves running does not hold its job up.
root$ cd /srv/lab/hooks; rm *; echo 'setsid -f sleep 1000 >/dev/null 2>&1' >prolog_slurmd
alice$ sbatch -Q --wrap true; settled 5; sacct -XnP -j 5 -o state
  COMPLETED
# A job that is cancelled during its prolog never runs, and still gets its epilog.
root$ cd /srv/lab/hooks; echo 'touch /srv/lab/log/in-prolog; sleep 3' >prolog_slurmd; echo 'echo $SLURM_JOB_ID epilog >>/srv/lab/log/hooks' >epilog_slurmd
alice$ sbatch -Q --wrap 'touch ran'; eventually test -e /srv/lab/log/in-prolog; scancel 6; settled 6; eventually grep epilog /srv/lab/log/hooks; test -e ran || echo did not run
  did not run
# A failing PrologSlurmctld requeues the job, and leaves the nodes alone.
root$ cd /srv/lab/hooks; rm *; echo 'exit 1' >prolog_slurmctld
alice$ sbatch -Q --wrap 'touch ran'; eventually 'scontrol show job 7 | grep -o Restarts=1'; await 7 PENDING; sinfo -h -o %T; scancel 7; test -e ran || echo did not run
  idle
  did not run
# A prolog that passes its time limit has failed.
root$ cd /srv/lab/hooks; rm *; echo 'sleep 100' >prolog_slurmd
alice$ sbatch -Q -w n1 --wrap true; eventually 'sinfo -h -n n1 -o %T | grep -x drained'; await 8 PENDING; sinfo -h -n n1 -o %E; squeue -h -j 8 -o %r
  Prolog error
  launch failed requeued held
# The health check drains a node by itself.
root$ echo '[ $SLURMD_NODENAME != n2 ] || scontrol update nodename=n2 state=drain reason=unwell' >/srv/lab/hooks/health
alice$ eventually 'sinfo -h -n n2 -o %E | grep -x unwell'
