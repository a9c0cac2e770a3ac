cluster: bound
# The forms of --cpu-bind.
alice$ cat >show <<'END'; chmod +x show
> #!/bin/sh
> echo $SLURM_PROCID $(awk '/Cpus_allowed_list/ { print $2 }' /proc/self/status) $SLURM_CPU_BIND
> END
alice$ srun -Q -n2 ./show | sort; srun -Q -c2 ./show
  0 0 quiet,mask_cpu:0x1,0x2
  1 1 quiet,mask_cpu:0x1,0x2
  0 0-1 quiet,mask_cpu:0x3
alice$ for how in none cores sockets ldoms rank_ldom map_cpu:1,0 mask_cpu:3,2 'map_cpu:1*2' map_ldom:0; do srun -Q -n2 --cpu-bind=$how ./show | sort | xargs; done
  0 0-1 quiet,none 1 0-1 quiet,none
  0 0 quiet,mask_cpu:0x1,0x2 1 1 quiet,mask_cpu:0x1,0x2
  0 0-1 quiet,mask_cpu:0x3,0x3 1 0-1 quiet,mask_cpu:0x3,0x3
  0 0-1 quiet,mask_cpu:0x3,0x3 1 0-1 quiet,mask_cpu:0x3,0x3
  0 0-1 quiet,rank_ldom 1 0-1 quiet,rank_ldom
  0 1 quiet,map_cpu:1,0 1 0 quiet,map_cpu:1,0
  0 0-1 quiet,mask_cpu:3,2 1 1 quiet,mask_cpu:3,2
  0 1 quiet,map_cpu:1,1 1 1 quiet,map_cpu:1,1
  0 0-1 quiet,map_ldom:0 1 0-1 quiet,map_ldom:0
alice$ for how in v v,none v,map_cpu:1,0 v,map_ldom:0 v,mask_ldom:1; do srun -Q -n2 --cpu-bind=$how true 2>&1 | sed 's/\[[0-9]*\]/[PID]/' | sort; done
  cpu-bind=MASK - p1, task  0  0 [PID]: mask 0x1 set
  cpu-bind=MASK - p1, task  1  1 [PID]: mask 0x2 set
  cpu-bind=NONE - p1, task  0  0 [PID]: mask 0x3
  cpu-bind=NONE - p1, task  1  1 [PID]: mask 0x3
  cpu-bind=MAP  - p1, task  0  0 [PID]: mask 0x2 set
  cpu-bind=MAP  - p1, task  1  1 [PID]: mask 0x1 set
  cpu-bind=LDMAP  - p1, task  0  0 [PID]: mask 0x3 set
  cpu-bind=LDMAP  - p1, task  1  1 [PID]: mask 0x3 set
  cpu-bind=LDMASK - p1, task  0  0 [PID]: mask 0x3 set
  cpu-bind=LDMASK - p1, task  1  1 [PID]: mask 0x3 set
alice$ srun -Q -n1 --cpu-bind=map_cpu:1 true 2>err || grep -o 'CPU binding outside.*' err
  CPU binding outside of job step allocation, allocated CPUs are: 0x1.
