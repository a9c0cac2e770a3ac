cluster: basic
# Which of a job's processes a signal reaches, and what its log says.
alice$ cat > job.sh <<'END'
> #!/bin/bash
> trap 'echo script got TERM; [ "$1" = stay ] || exit 7' TERM
> (trap 'echo child got TERM' TERM; echo ready; while :; do echo >> ticks-$SLURM_JOB_ID; sleep 0.1; done) 2>/dev/null &
> setsid sleep 601 &
> while :; do wait; done
> END
alice$ cat > log <<'END' && chmod +x log
> #!/bin/sh
> settled $1; sed 's/^slurmstepd[^:]*:/slurmstepd:/' slurm-$1.out; sacct -nP -j $1 -o state,exitcode | xargs
> eventually '! pgrep -x sleep -a | grep 601'
> END
# Cancelling warns the script alone. The rest is killed when it ends, or after KillWait.
alice$ sbatch -Q -w n1 job.sh; eventually grep -q ready slurm-1.out; scancel 1; ./log 1
  ready
  slurmstepd: error: *** JOB 1 ON n1 CANCELLED AT YYYY-MM-DDThh:mm:ss ***
  script got TERM
  CANCELLED by 2001|0:0 FAILED|7:0
alice$ sbatch -Q -w n1 job.sh stay; eventually grep -q ready slurm-2.out; scancel 2; ./log 2
  ready
  slurmstepd: error: *** JOB 2 ON n1 CANCELLED AT YYYY-MM-DDThh:mm:ss ***
  script got TERM
  CANCELLED by 2001|0:0 CANCELLED|0:9
alice$ sbatch -Q -w n1 job.sh; eventually grep -q ready slurm-3.out; scancel -b -s TERM 3; ./log 3
  ready
  slurmstepd: error: *** JOB 3 ON n1 CANCELLED AT YYYY-MM-DDThh:mm:ss ***
  script got TERM
  FAILED|7:0 FAILED|7:0
alice$ sbatch -Q -w n1 job.sh; eventually grep -q ready slurm-4.out; scancel -b -s KILL 4; ./log 4
  ready
  slurmstepd: error: *** JOB 4 ON n1 CANCELLED AT YYYY-MM-DDThh:mm:ss ***
  FAILED|0:9 CANCELLED|0:9
# A suspended job stands still, and can be cancelled as it stands.
alice$ sbatch -Q -w n1 job.sh; eventually grep -q ready slurm-5.out
root$ cd alice; scontrol notify 5 time to stop; eventually grep -q stop slurm-5.out; scontrol suspend 5; eventually 'n=$(wc -l < ticks-5); sleep 1; [ $n = $(wc -l < ticks-5) ]'
root$ cd alice; n=$(wc -l < ticks-5); scontrol resume 5; eventually "[ \$(wc -l < ticks-5) -gt $n ]"; scontrol suspend 5; sleep 3
alice$ scancel 5; ./log 5
  ready
  slurmstepd: error: time to stop
  CANCELLED by 2001|0:0 CANCELLED|0:9
