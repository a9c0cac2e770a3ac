cluster: limits
# Flags and factors of a QOS, and the limits on minutes.
root$ set -e; exec >/dev/null
> sacctmgr -i add qos minutes maxtresminsperjob=cpu=100
> sacctmgr -i add qos running grptresrunmins=cpu=150
> sacctmgr -i add qos runninguser maxtresrunminsperuser=cpu=150
> sacctmgr -i add qos double limitfactor=2
> sacctmgr -i add qos reserved flags=requiresreservation
> sacctmgr -i add qos wide flags=partitionmaxnodes maxtresperjob=node=2
> sacctmgr -i add qos onenode maxtresperuser=node=1
> sacctmgr -i add qos wall grpwall=30
> sacctmgr -i add qos billed maxtresperjob=billing=2
> sacctmgr -i add qos team maxjobsperaccount=1 maxsubmitjobsperaccount=2
> sacctmgr -i modify user alice,bob,carol set qos+=minutes,running,runninguser,double,reserved,wide,onenode,wall,billed,team
> sacctmgr -i modify user carol set maxtres=cpu=2
alice$ await $(sbatch --parsable -q minutes -c2 -t 51 --wrap true) QOSMaxCpuMinutesPerJobLimit; srun -Q -q minutes -c2 -t 50 echo fits
  fits
alice$ for q in running runninguser; do await $(sbatch --parsable -q $q -t 100 --wrap 'sleep 600') RUNNING; sbatch -Q -q $q -J $q -t 100 --wrap true; done; await 6 MaxCpuRunMinsPerUser; squeue -h -j 4,6 -S i -o '%j %r'; scancel --me
  running QOSGrpCPURunMinutesLimit
  runninguser MaxCpuRunMinsPerUser
carol$ srun -Q -q double -c4 echo doubled; await $(sbatch --parsable -q double -c5 --wrap true) AssocMaxCpuPerJobLimit
  doubled
alice$ sbatch -q reserved --wrap true
  ! sbatch: error: Batch job submission failed: Invalid qos specification
  [1]
alice$ await $(sbatch --parsable -q wall -t 31 --wrap true) QOSGrpWallLimit; await $(sbatch --parsable -q billed -c3 --wrap true) QOSMaxBillingPerJob; scancel --me
# Jobs on one node count as one node.
bob$ for i in 1 2; do await $(sbatch --parsable -q onenode -w n1 -c2 --wrap 'sleep 600') RUNNING; done; await $(sbatch --parsable -q onenode -w n2 --wrap true) QOSMaxNodePerUserLimit; scancel --me
alice$ await $(sbatch --parsable -q team --wrap 'sleep 600') RUNNING
bob$ await $(sbatch --parsable -q team --wrap true) MaxJobsPerAccount; sbatch -q team --wrap true
  ! sbatch: error: MaxSubmitJobsPerAccount
  ! sbatch: error: Batch job submission failed: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)
  [1]
root$ scontrol update partition=main maxnodes=1
alice$ srun -Q -q wide -N2 true && await $(sbatch --parsable -N2 --wrap true) PartitionNodeLimit
# An immediate request does not wait for a limit.
alice$ srun -I -q minutes -c2 -t 51 true
  ! srun: error: Unable to allocate resources: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)
  [1]
