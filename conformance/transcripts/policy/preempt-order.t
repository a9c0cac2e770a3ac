cluster: preempt-qos
# Among like jobs, the first to have been submitted gives way first.
alice$ for c in 4 2 2; do await $(sbatch --parsable -q disposable -w n1 -c$c --wrap 'sleep 600') RUNNING; done; sbatch -Q -w n2 -c8 --wrap 'sleep 600'; await 4 RUNNING
bob$ sbatch -Q -q urgent -c2 --wrap 'sleep 600'; await 5 RUNNING; settled 1; squeue -h -S i -o '%i %T'
  2 RUNNING
  3 RUNNING
  4 RUNNING
  5 RUNNING
bob$ sbatch -Q -q urgent -c4 --wrap 'sleep 600'; await 6 RUNNING; settled 2; sacct -aXnP -j 1,2,3 -o jobid,state,exitcode
  1|PREEMPTED|0:0
  2|PREEMPTED|0:0
  3|RUNNING|0:0
bob$ sbatch --test-only -q urgent --wrap true 2>&1 | grep Preempts
  sbatch:   Preempts: 3
root$ sacctmgr -i modify qos scavenger set preempt=urgent
  ! sacctmgr: error: QOS Preemption loop detected
  !  Error with request: QOS Preemption loop detected
  [1]
