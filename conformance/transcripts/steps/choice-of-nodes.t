cluster: varied
# Which of its job's nodes a step gets. They have 8, 4 and 6 CPUs.
alice$ cat >where <<'END'
> #!/bin/sh
> for options; do
>   echo "$options:" $(srun $options sh -c 'echo $SLURM_PROCID:$SLURMD_NODENAME/$SLURM_CPUS_ON_NODE' | sort -n)
>   eventually "! squeue -hs -j $SLURM_JOB_ID -o %j | grep -qx sh"
> done
> END
> chmod +x where
# Steps go round the nodes, and pass over those that are too small.
alice$ salloc -Q -N3 --exclusive ./where -N1 -N1 -N2 -N1 '-N1 -n5' '-N1 -n5' '-N1 -n7' '-N2 -n13'
  -N1: 0:n1/8
  -N1: 0:n2/4
  -N2: 0:n1/8 1:n3/6
  -N1: 0:n1/8
  -N1 -n5: 0:n3/6 1:n3/6 2:n3/6 3:n3/6 4:n3/6
  -N1 -n5: 0:n1/8 1:n1/8 2:n1/8 3:n1/8 4:n1/8
  -N1 -n7: 0:n1/8 1:n1/8 2:n1/8 3:n1/8 4:n1/8 5:n1/8 6:n1/8
  -N2 -n13: 0:n1/8 1:n1/8 2:n1/8 3:n1/8 4:n1/8 5:n1/8 6:n1/8 7:n3/6 8:n3/6 9:n3/6 10:n3/6 11:n3/6 12:n3/6
# A node without a step comes first.
alice$ salloc -Q -N3 --exclusive bash -c 'srun -N1 --overlap -J holder bash -c "touch began; eventually test -e done" &
> eventually test -e began; ./where -N1 -N1 -N1 -N1; touch done; wait'
  -N1: 0:n2/4
  -N1: 0:n3/6
  -N1: 0:n2/4
  -N1: 0:n3/6
# Tasks share a node's CPUs if all the nodes together have enough, or with --overcommit.
alice$ salloc -Q -N3 --exclusive srun -n6 -c3 hostname | sort | xargs
  n1 n1 n1 n2 n3 n3
alice$ salloc -Q -N3 --exclusive ./where '-n7 -c3' '-n7 -c3 -O' '-n3 -c2 -O' '-n3 -c2 --whole'
  -n7 -c3:
  -n7 -c3 -O: 0:n1/8 1:n1/8 2:n1/8 3:n2/4 4:n2/4 5:n3/6 6:n3/6
  -n3 -c2 -O: 0:n1/8 1:n2/4 2:n3/6
  -n3 -c2 --whole: 0:n1/2 1:n2/2 2:n3/2
  ! srun: error: Unable to create step for job 4: More processors requested than permitted
  ! srun: Ignoring --whole since -c/--cpus-per-task used
alice$ salloc -Q -N3 --exclusive ./where '-n3 -mplane=2' '-n4 -mplane=3' '-n1 -mpack' '-n10 -mpack' '-n4 -mpack --ntasks-per-node=2'
  -n3 -mplane=2: 0:n1/8 1:n2/4 2:n3/6
  -n4 -mplane=3: 0:n1/8 1:n1/8 2:n2/4 3:n3/6
  -n1 -mpack: 0:n1/8
  -n10 -mpack: 0:n1/8 1:n1/8 2:n1/8 3:n1/8 4:n1/8 5:n1/8 6:n1/8 7:n1/8 8:n2/4 9:n3/6
  -n4 -mpack --ntasks-per-node=2: 0:n1/8 1:n1/8 2:n2/4 3:n3/6
  ! srun: warning: can't honor --ntasks-per-node set to 2 which doesn't match the requested tasks 4 and -mpack, which forces min number of nodes to 1
alice$ salloc -Q -N3 --exclusive ./where '-N1 -w n[1-2]' '-N3 -r1' '-N2 -n3 --mem-per-cpu=200' '-N1 -n8 --mem-per-cpu=200'
  -N1 -w n[1-2]:
  -N3 -r1:
  -N2 -n3 --mem-per-cpu=200: 0:n1/8 1:n1/8 2:n2/4
  -N1 -n8 --mem-per-cpu=200:
  ! srun: error: Unable to create step for job 6: Requested node configuration is not available
  ! srun: error: --relative and --nodes option incompatible with count of allocated nodes (1+3>3)
  ! srun: error: Unable to create step for job 6: More processors requested than permitted
alice$ srun -N2 -n2 -mplane=2 -w n[1-2] hostname | sort
  n1
  n2
alice$ salloc -N2 -n2 -mplane=2 true
  ! salloc: error: Too few processes for the requested {plane,node} distribution
  [1]
