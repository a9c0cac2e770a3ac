cluster: varied
# Which CPUs a job gets of a node with two sockets of four.
alice$ for options in -n4 '-n4 -m block:block' '-n4 -m cyclic:block' '-n2 -c2' '-n2 -c2 --ntasks-per-socket=1' \
> '-n3 --ntasks-per-socket=2' '-n5 --ntasks-per-socket=3 -m block:block' '--ntasks-per-node=4 --ntasks-per-socket=2'; do
> job=$(sbatch --parsable -N1 -w n1 $options --wrap 'sleep 100'); await $job RUNNING
> echo "$options: $(scontrol -d show job $job | grep -o 'CPU_IDs=[^ ]*')"; scancel $job; settled $job; done
  -n4: CPU_IDs=0-3
  -n4 -m block:block: CPU_IDs=0-3
  -n4 -m cyclic:block: CPU_IDs=0-3
  -n2 -c2: CPU_IDs=0-3
  -n2 -c2 --ntasks-per-socket=1: CPU_IDs=0-1,4-5
  -n3 --ntasks-per-socket=2: CPU_IDs=0-1,4
  -n5 --ntasks-per-socket=3 -m block:block: CPU_IDs=0-2,4-5
  --ntasks-per-node=4 --ntasks-per-socket=2: CPU_IDs=0-1,4-5
