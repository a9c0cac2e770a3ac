cluster: strict
# PrologFlags=Serial: no two prologs or epilogs of a node run at once.
root$ echo 'mkdir /run/turn || echo clash >>/srv/lab/log/hooks; sleep 0.5; echo ran >>/srv/lab/log/hooks; rmdir /run/turn' |
> tee /srv/lab/hooks/prolog_slurmd >/srv/lab/hooks/epilog_slurmd
alice$ for job in 1 2 3; do sbatch -Q -w n1 --wrap true; done; settled 1 2 3; eventually '[ $(grep -c ran /srv/lab/log/hooks) = 6 ]'
> uniq -c /srv/lab/log/hooks
        6 ran
root$ rm /srv/lab/hooks/*
# MaxTasksPerNode.
alice$ salloc -Q -N1 -n4 sh -c 'srun -n3 echo ok; srun -n4 echo ok; echo $?; srun -O -n9 echo ok; echo $?'
  ok
  ok
  ok
  1
  1
  ! srun: error: Unable to create step for job 4: Task count specification invalid
  ! srun: error: Unable to create step for job 4: Task count specification invalid
# LaunchParameters=test_exec.
alice$ srun nosuch
  ! srun: fatal: Can not execute nosuch
  [1]
alice$ srun /etc/passwd
  ! srun: fatal: Can not execute /etc/passwd
  [1]
alice$ srun -D /bin ./echo found
  found
# ForceRequeueOnFail.
root$ echo 'exit 1' >/srv/lab/hooks/prolog_slurmd
alice$ job=$(sbatch --parsable -w n2 --no-requeue --wrap true); eventually "squeue -h -t PD -j $job -o %r | grep -q held"
> squeue -h -j $job -o '%T %r'; sinfo -h -n n2 -o %E; scancel $job
  PENDING launch failed requeued held
  Prolog error
# HealthCheckNodeState=CYCLE reaches every node.
root$ echo 'touch /srv/lab/log/checked-$SLURMD_NODENAME' >/srv/lab/hooks/health
> eventually 'test -e /srv/lab/log/checked-n1 -a -e /srv/lab/log/checked-n2'
