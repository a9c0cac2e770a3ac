cluster: basic
# Ctrl-C and other signals to srun, --wait and --kill-on-bad-exit. `poke` sends signals once task 0 has started.
alice$ cat >poke <<'END'
> #!/usr/bin/python3
> import signal, subprocess, sys, time
> signal.signal(signal.SIGINT, signal.default_int_handler)
> task = ["sh", "-c", "echo; exec sleep 600"]
> srun = subprocess.Popen(["srun", "-w", "n1", *sys.argv[2:], *task], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
> srun.stdout.readline()
> time.sleep(1)
> for name in sys.argv[1].split():
>     srun.send_signal(signal.Signals["SIG" + name])
>     time.sleep(0.2)
> racy = ("slurmstepd", "Force Terminated", "queued", "allocated")
> print(*sorted(line for line in srun.stderr if not any(word in line for word in racy)), srun.wait(), sep="")
> END
> chmod +x poke
alice$ ./poke 'INT INT' | grep -v 'error:'
  srun: Job step aborted: Waiting up to 4 seconds for job step to finish.
  srun: StepId=1.0 task 0: running
  srun: forcing job termination
  srun: interrupt (one more within 1 sec to abort)
  srun: sending Ctrl-C to StepId=1.0
  130
alice$ ./poke INT -X
  srun: error: n1: task 0: Interrupt
  srun: sending Ctrl-C to StepId=2.0
  130
alice$ ./poke INT --quit-on-interrupt | grep -v 'error:'
  srun: Job step aborted: Waiting up to 4 seconds for job step to finish.
  srun: forcing job termination
  srun: sending Ctrl-C to StepId=3.0
  130
alice$ ./poke TERM
  srun: Job step aborted: Waiting up to 4 seconds for job step to finish.
  srun: error: n1: task 0: Killed
  srun: forcing job termination
  137
alice$ ./poke USR1
  srun: error: n1: task 0: User defined signal 1
  138
alice$ settled 1 2 3 4 5; sacct -XnP -j 1,2,3,4,5 -o jobid,state
  1|CANCELLED by 2001
  2|FAILED
  3|CANCELLED by 2001
  4|FAILED
  5|FAILED
alice$ srun -w n1 -n3 -W1 sh -c '[ $SLURM_PROCID = 0 ] || exec sleep 600' 2>err; echo $?; grep -E 'First|running|exited$|Terminating' err
  137
  srun: First task exited 1s ago
  srun: StepId=6.0 tasks 1-2: running
  srun: StepId=6.0 task 0: exited
  srun: Terminating StepId=6.0
alice$ srun -N2 -n2 -K sh -c '[ $SLURM_PROCID = 0 ] && { sleep 1; exit 4; }; exec sleep 600' 2>err; echo $?; grep -E 'task|Terminating' err
  143
  srun: error: n1: task 0: Exited with exit code 4
  srun: Terminating StepId=7.0
  srun: error: n2: task 1: Terminated
# A signal outranks any status.
alice$ srun -Q -w n1 -n2 sh -c '[ $SLURM_PROCID = 1 ] && exit 200; kill $$' 2>/dev/null
  [143]
alice$ srun -Q -w n1 sh -c 'kill -40 $$'
  ! srun: error: n1: task 0: Real-time signal 6
  [168]
