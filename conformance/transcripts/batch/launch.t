cluster: basic
# What a script starts with, and how it fails to start.
alice$ cat > run <<'END' && chmod +x run
> #!/bin/bash
> job=$(sbatch --parsable -w n1 -o out "$@"); settled $job
> [ ! -e out ] || sed 's/^slurmstepd[^:]*:/slurmstepd:/' out; rm -f out
> sacct -nP -j $job -o state,exitcode | xargs
> END
alice$ trap '' HUP; ./run --wrap 'echo $0; ls /proc/self/fd | xargs; grep -E "Sig(Blk|Ign)|Groups" /proc/self/status | xargs; [ $SLURM_TASK_PID = $$ ]' 7</dev/null
  /srv/lab/spool/n1/job00001/slurm_script
  0 1 2 3
  Groups: 2001 SigBlk: 0000000000000000 SigIgn: 0000000000000000
  COMPLETED|0:0 COMPLETED|0:0
alice$ ulimit -Sn 100; ulimit -Ss 4000; ./run --mem=100M --wrap 'ulimit -n; ulimit -s; ulimit -m'; ./run --propagate=STACK --wrap '[ $(ulimit -n) != 100 ] && ulimit -s'
  100
  4000
  102400
  COMPLETED|0:0 COMPLETED|0:0
  4000
  COMPLETED|0:0 COMPLETED|0:0
alice$ printf '#!/no/such -x\n' > lost; ./run lost; printf '#!/etc/passwd\n' > text; ./run text
  slurmstepd: error: execve(): bad interpreter(/no/such -x): No such file or directory
  FAILED|2:0 FAILED|2:0
  slurmstepd: error: execve(): /srv/lab/spool/n1/job00005/slurm_script: Permission denied
  FAILED|13:0 FAILED|13:0
alice$ ./run -i missing --wrap true; ./run -e /home/bob/err --wrap true
  FAILED|0:53 CANCELLED|0:53
  FAILED|0:53 CANCELLED|0:53
alice$ ./run -D /home/bob/none -o ~/out --wrap pwd
  slurmstepd: error: couldn't chdir to `/home/bob/none': No such file or directory: going to /tmp instead
  slurmstepd: error: couldn't chdir to `/home/bob/none': No such file or directory: going to /tmp instead
  /tmp
  COMPLETED|0:0 COMPLETED|0:0
alice$ TMPDIR=/no/such ./run --wrap 'echo $TMPDIR'; TMPDIR=~/scratch ./run --wrap 'stat -c "%n %a" $TMPDIR'
  slurmstepd: error: Unable to create TMPDIR [/no/such]: No such file or directory
  slurmstepd: error: Setting TMPDIR to /tmp
  /tmp
  COMPLETED|0:0 COMPLETED|0:0
  /home/alice/scratch 700
  COMPLETED|0:0 COMPLETED|0:0
# The login environment lies under what is exported.
alice$ printf 'echo welcome\nexport A=profile B=profile\n' > .profile; for how in --export=NONE --export=A --export=NIL --get-user-env; do A=mine ./run $how --wrap 'echo A=$A B=$B HOME=$HOME USER=$USER'; done
  A=profile B=profile HOME=/home/alice USER=alice
  COMPLETED|0:0 COMPLETED|0:0
  A=mine B=profile HOME=/home/alice USER=alice
  COMPLETED|0:0 COMPLETED|0:0
  A= B= HOME= USER=
  COMPLETED|0:0 COMPLETED|0:0
  A=mine B=profile HOME=/home/alice USER=alice
  COMPLETED|0:0 COMPLETED|0:0
alice$ ./run --mem=50M --wrap 'for i in 1 2; do python3 -c "b\"x\" * (200 << 20)"; done 2>/dev/null; mv out moved; ln moved out'
  slurmstepd: error: Detected 2 oom_kill events in StepId=15.batch. Some of the step tasks have been OOM Killed.
  OUT_OF_MEMORY|0:125 OUT_OF_MEMORY|0:125
alice$ mkdir names; cd names; for name in 'a-%J-%s-%t-%n-%A-%a-%b' 'b-%3J-%3s-%3t-%3a-%3b-%5x-%9u-%5N' 'c-%z-%4z-%' 'd\%j-\\x' 'e-%20j-%0j-%04j' 'f-%%j-%%%j' none; do sbatch -QW -w n1 -o "$name" --wrap true; done; ls
  a-16-batch-0-0-16-4294967294-4
  b-017-batch-000-4294967294-004-wrap-alice-n1
  c-%z-4z-%
  d%j-\x
  e-0000000020-20-0020
  f-%j-%21
alice$ sbatch -QW -p gpu --gpus-per-task=1 -n2 -c2 -A physics -o gpu --wrap env; grep -E 'VISIBLE|ORDINAL|^ZE_|TRES_PER|QOS|ACCOUNT|TOPOLOGY|HYDRA|MCA|OOM' gpu | LC_ALL=C sort
  CUDA_VISIBLE_DEVICES=0,1
  GPU_DEVICE_ORDINAL=0,1
  HYDRA_BOOTSTRAP=slurm
  HYDRA_LAUNCHER_EXTRA_ARGS=--external-launcher
  I_MPI_HYDRA_BOOTSTRAP=slurm
  I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS=--external-launcher
  OMPI_MCA_plm_slurm_args=--external-launcher
  PRTE_MCA_plm_slurm_args=--external-launcher
  ROCR_VISIBLE_DEVICES=0,1
  SLURM_JOB_ACCOUNT=physics
  SLURM_JOB_QOS=normal
  SLURM_OOM_KILL_STEP=0
  SLURM_TOPOLOGY_ADDR=g1
  SLURM_TOPOLOGY_ADDR_PATTERN=node
  SLURM_TRES_PER_TASK=cpu=2,gres/gpu=1
  ZE_AFFINITY_MASK=0,1
# An inherited list of GPUs is dropped only on a node that has GPUs.
alice$ for p in fast gpu; do CUDA_VISIBLE_DEVICES=3 sbatch -QW -p $p -o gpu --wrap 'echo ${CUDA_VISIBLE_DEVICES-unset}'; cat gpu; done
  3
  unset
