cluster: varied
# What a step takes from its job, and what it chooses for itself.
alice$ salloc -Q -N3 sh -c 'srun -C amd -N1 hostname; srun -C amd -N2 hostname | sort; srun -C ib -N2 hostname | sort'
  n2
  n2
  n3
  n1
  n2
alice$ salloc -Q -N3 sh -c 'srun -C "amd&ib" -N1 true; srun -C "amd|intel" -N1 true; srun -C nope -N1 true; srun -C intel -N1 -n2 true; echo $?'
  1
  ! srun: error: Unable to create step for job 2: Invalid feature specification
  ! srun: error: Unable to create step for job 2: Invalid feature specification
  ! srun: error: Unable to create step for job 2: Invalid feature specification
  ! srun: error: Unable to create step for job 2: More processors requested than permitted
alice$ salloc -Q -N2 -C 'intel|amd' sh -c 'srun hostname | wc -l'
  2
alice$ srun -N2 -C 'amd|ib' true
alice$ salloc -Q -J outer sh -c 'srun -J own printenv SLURM_JOB_NAME; srun printenv SLURM_JOB_NAME; SLURM_JOB_NAME=set srun printenv SLURM_JOB_NAME'
> settled 5; sacct -nP -j 5 -o JobID,JobName
  own
  outer
  set
  5|outer
  5.0|own
  5.1|printenv
  5.2|printenv
alice$ SLURM_JOB_NAME=set srun printenv SLURM_JOB_NAME; settled 6; sacct -nP -j 6 -o JobID,JobName
  set
  6|set
  6.0|printenv
alice$ salloc -Q -N1 -n2 --gpus-per-node=2 sh -c 'for options in "" -n1; do
> srun -l --gpus-per-task=1 $options sh -c "echo \$SLURM_STEP_GPUS \$CUDA_VISIBLE_DEVICES \$SLURM_GPUS_ON_NODE" | sort; done'
  0: 0 0 2
  1: 0 0 2
  0: 0,1 0,1 2
alice$ SLURM_TEST_EXEC=0 srun nosuch
  ! srun: fatal: Can not execute nosuch
  [1]
alice$ SLURM_TEST_EXEC=1 srun /etc
  ! srun: fatal: Can not execute /etc
  [1]
alice$ SLURM_TEST_EXEC=1 srun echo found
  found
alice$ echo '0 nosuch' >programs; SLURM_TEST_EXEC=1 srun --multi-prog programs
  ! srun: error: Line 1 of configuration file programs, program nosuch not executable
  [1]
alice$ echo '0 echo found' >programs; SLURM_TEST_EXEC=1 srun --multi-prog programs
  found
# On one node a signal outranks a status, and among nodes a status outranks a signal.
alice$ cat >end <<'END'
> #!/bin/bash
> shift $SLURM_PROCID; sleep 0.$((SLURM_PROCID * 5))
> case $1 in -*) kill $1 $$ ;; *) exit $1 ;; esac
> END
> chmod +x end
alice$ job=$(sbatch --parsable -o statuses -w n[1-2] -n8 --wrap 'for nodes in 1 2; do for ends in "3 -15" "-15 3" "-9 -15" "-15 -9" "5 3"; do
> srun -N$nodes -n2 ./end $ends 2>/dev/null; echo $?; done; done'); settled $job
> sacct -nP -j $job -o State,ExitCode | tail -n 10 | paste statuses -; sacct -XnP -j $job -o DerivedExitCode
  143	CANCELLED|0:15
  143	CANCELLED|0:15
  143	CANCELLED|0:9
  143	CANCELLED|0:15
  5	FAILED|5:0
  143	FAILED|3:0
  143	FAILED|3:0
  143	CANCELLED|0:15
  143	CANCELLED|0:15
  5	FAILED|5:0
  5:0
alice$ salloc -Q sh -c 'srun ./end 200 2>/dev/null; eventually "! squeue -hs -j $SLURM_JOB_ID | grep -q ."
> squeue -h -j $SLURM_JOB_ID -O DerivedEC:6,BatchFlag:1; echo $SLURM_JOB_ID >job'
> settled $(cat job); sacct -XnP -j $(cat job) -o DerivedExitCode
  200:0 0
  200:0
# A job that holds a whole node has all its GPUs, but its steps inherit only those that it asked for.
alice$ cat >gpus <<'END'
> #!/bin/sh
> echo "GPUs: ${SLURM_STEP_GPUS:-none}"
> END
> chmod +x gpus
alice$ salloc -Q --exclusive sh -c 'srun -n1 ./gpus; srun -n1 --gres=gpu:2 ./gpus
> srun -n1 --exact sh -c "touch began; eventually test -e done" & eventually test -e began; srun -I -n1 --exact touch done; wait'
  GPUs: none
  GPUs: 0,1
alice$ sbatch -Q -W -o some --exclusive --gres=gpu:1 --wrap 'srun -n1 ./gpus'; cat some
  GPUs: 0
alice$ salloc -Q -n2 -N1 --gpus-per-node=4 srun -n1 --gpu-bind=map_gpu:2 ./gpus
  GPUs: 0,1,2,3
