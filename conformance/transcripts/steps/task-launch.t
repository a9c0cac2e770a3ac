cluster: basic
# How tasks are found, started and bound to GPUs, and what they can do with their streams.
alice$ printf '#!/bin/sh\nsed "s/slurmstepd[^:]*:/slurmstepd:/"\n' >plain; echo 'echo no interpreter' >bare; chmod +x plain bare
alice$ for program in nosuch /etc/passwd ./bare; do srun -Q -w n1 -l $program 2>&1 | ./plain | sort; done
  0: slurmstepd: error: execve(): nosuch: No such file or directory
  srun: error: n1: task 0: Exited with exit code 2
  0: slurmstepd: error: execve(): /etc/passwd: Permission denied
  srun: error: n1: task 0: Exited with exit code 13
  0: slurmstepd: error: execve(): /home/alice/./bare: Exec format error
  srun: error: n1: task 0: Exited with exit code 8
alice$ echo found | srun -Q plain; srun -Q -D /no/such pwd 2>/dev/null
  found
  /tmp
alice$ srun -Q -w n1 -o /home/bob/%t true
  ! srun: error: task 0 launch failed: Slurmd could not connect IO
  [1]
alice$ srun -Q sh -c 'ls /proc/self/fd | xargs; grep -E "Sig(Blk|Ign)" /proc/self/status | xargs; ulimit -m; echo reopened >/dev/stdout'
  0 1 2 3
  SigBlk: 0000000000000000 SigIgn: 0000000000000000
  512000
  reopened
alice$ srun -Q -w n1 -n2 -l -o 'node-%n' sh -c 'echo out; echo err >&2'; sort node-0
  0: err
  0: out
  1: err
  1: out
alice$ srun -Q -u python3 -c 'import os; print("not held back", os.isatty(1)); os._exit(0)'
  not held back True
# A step ends with its tasks, whoever still holds their pipes.
alice$ srun -Q sh -c '(sleep 600; echo late) & echo early'
  early
alice$ srun -Q -w n1 -o 'stopped-%t' sh -c 'touch up; exec sleep 600' 2>/dev/null & eventually test -e up; scancel --me; wait; ./plain <stopped-0
  slurmstepd: error: *** STEP 11.0 ON n1 CANCELLED AT YYYY-MM-DDThh:mm:ss ***
alice$ cat >gpus <<'END'; chmod +x gpus
> #!/bin/bash
> for i in 0 1 2 3; do cat /srv/lab/dev/nvidia$i 2>&1 | grep -q 'No such device' && open+=$i; done
> echo "$SLURM_PROCID:$CUDA_VISIBLE_DEVICES:$open:$SLURM_GPUS_ON_NODE"
> END
alice$ for how in closest single:1 single:2 map_gpu:2,0 mask_gpu:0x3,0xc 'map_gpu:1*2,0' per_task:1 map_gpu:7; do srun -Q -p gpu -n3 -G4 --gpu-bind=$how ./gpus 2>/dev/null | sort | xargs; done
  0:0,1,2,3:0123:4 1:0,1,2,3:0123:4 2:0,1,2,3:0123:4
  0:0:0:4 1:0:1:4 2:0:2:4
  0:0:0:4 1:0:0:4 2:0:1:4
  0:0:2:4 1:0:0:4 2:0:2:4
  0:0,1:01:4 1:0,1:23:4 2:0,1:01:4
  0:0:1:4 1:0:1:4 2:0:0:4
  0:0:0:4 1:0:1:4 2:0:2:4
  0:0:0:4 1:0:0:4 2:0:0:4
alice$ salloc -Q --no-shell -p gpu -G1; srun -Q -p gpu -n3 --gpus-per-task=1 printenv SLURM_STEP_GPUS | sort | xargs; srun -Q -p gpu -n2 -G3 --gpu-bind=mask_gpu:6,1 -l printenv SLURM_STEP_GPUS | sort | xargs
  1 1 1
  0: 1,2 1: 1
alice$ srun -Q -p gpu -n2 -G2 --gpu-bind=verbose,per_task:1 true
  ! gpu-bind: usable_gres=0x1; bit_alloc=0x6; local_inx=2; global_list=1; local_list=0
  ! gpu-bind: usable_gres=0x1; bit_alloc=0x6; local_inx=2; global_list=1; local_list=0
