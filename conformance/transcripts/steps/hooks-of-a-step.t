cluster: scripted
root$ cd /srv/lab/hooks; for hook in {pro,epi}log_srun; do echo 'echo $SLURM_SCRIPT_CONTEXT $SLURM_JOB_ID.$SLURM_STEP_ID "$@"; [ "$FAIL" != $SLURM_SCRIPT_CONTEXT ] || exit 5' >$hook; done
root$ cd /srv/lab/hooks; echo 'echo export A=site; [ "$FAIL" != prolog_task ] || exit 5' >prolog_task; echo 'echo site epilog $SLURM_PROCID >>/srv/lab/log/hooks' >epilog_task
alice$ printf '#!/bin/sh\necho "export A=$A,user"\n' >before; printf '#!/bin/sh\necho user epilog $SLURM_PROCID >>/srv/lab/log/hooks\n' >after; chmod +x before after
alice$ srun -Q --task-prolog=$PWD/before --task-epilog=$PWD/after printenv A; cat /srv/lab/log/hooks
  prolog_srun 1.0 printenv A
  site,user
  epilog_srun 1.0 printenv A
  user epilog 0
  site epilog 0
# srun's options take the place of the site's SrunProlog and SrunEpilog.
alice$ srun -Q --prolog=/bin/echo --epilog=none true word
  true word
alice$ FAIL=epilog_srun srun --prolog=none echo task
  task
  epilog_srun 3.0 echo task
  ! srun: error: srun epilog failed status=5
alice$ FAIL=prolog_srun srun -Q echo task 2>&1 | grep -E '^task|prolog failed'
  srun: error: srun prolog failed rc = 5. Aborting step.
alice$ FAIL=prolog_task srun -w n1 --prolog=none --epilog=none echo task
  ! slurmstepd-n1: error: TaskProlog failed status=5
  ! srun: error: n1: task 0: Exited with exit code 5
  [5]
# A task's status outlasts its epilog.
alice$ srun -w n1 --prolog=none --epilog=none sh -c 'exit 7'
  ! srun: error: n1: task 0: Exited with exit code 7
  [7]
