cluster: limits
# Limits at each level, and remedies that Slurm accepts.
root$ sacctmgr -i modify account science set GrpTRES=cpu=6 >/dev/null; sleep 1
carol$ sbatch -Q --wrap 'sleep 600' -c4 && await 1 RUNNING
alice$ sbatch -Q --wrap 'sleep 600' -c4 && await 2 AssocGrpCpuLimit
alice$ expect-why 2 outlook=will_start reason=AssocGrpCpuLimit limit=6 used=4 requested=4 jobs=1 text~science
alice$ follow-advice 2 CPUsPerTask
alice$ sluice limits | grep -c 'science.*It is full'
  1
root$ scancel 1 2; settled 1 2; sacctmgr -i modify account science set GrpTRES=cpu=-1 >/dev/null; sacctmgr -i modify account physics set MaxWall=30 >/dev/null; sleep 1
alice$ sbatch -Q --wrap 'sleep 600' -t 45 && await 3 AssocMaxWallDurationPerJobLimit
alice$ expect-why 3 outlook=never kind=limit resource=time limit=1800 requested=2700 text~physics
alice$ follow-advice 3 TimeLimit
root$ scancel 3; sacctmgr -i add qos one MaxJobsPerUser=1 >/dev/null; sacctmgr -i modify account physics set MaxWall=-1 QOS=normal,one >/dev/null; sleep 1
alice$ sbatch -Q --wrap 'sleep 600' -q one && await 4 RUNNING && sbatch -Q --wrap 'sleep 600' -q one && await 5 QOSMaxJobsPerUserLimit
alice$ expect-why 5 outlook=will_start reason=QOSMaxJobsPerUserLimit limit=1 jobs=4
alice$ follow-advice 5 QOS=normal
# The memory of a request follows its CPUs only if it is given again.
root$ scancel 4 5; settled 4 5; sacctmgr -i add qos lean MaxTRESPerJob=mem=1000 >/dev/null; sleep 1; scontrol update PartitionName=main QOS=lean
alice$ sbatch -Q --wrap 'sleep 600' -c4 && await 6 QOSMaxMemoryPerJob
alice$ expect-why 6 outlook=never resource=mem limit=1000 requested=2000 text~DefMemPerCPU
alice$ follow-advice 6 CPUsPerTask
root$ scancel 6; sacctmgr -i modify user bob set GrpTRES=gres/gpu:a100=2 >/dev/null; sleep 1
bob$ sbatch -Q --wrap 'sleep 600' -p gpu --gres=gpu:a100:1 && await 7 RUNNING && sbatch -Q --wrap 'sleep 600' -p gpu --gpus=a100:2 && await 8 AssocGrpGRES
bob$ expect-why 8 outlook=will_start resource=gres/gpu:a100 limit=2 requested=2
bob$ follow-advice 8 TresPerJob=gres:gpu:a100:1
root$ scancel 7 8; sacctmgr -i modify account chemistry set GrpTRESMins=cpu=100 >/dev/null; sleep 1
carol$ sbatch -Q --wrap 'sleep 600' -p gpu -c2 -t 90 && await 9 AssocGrpCPUMinutesLimit
carol$ expect-why 9 kind=limit reason=AssocGrpCPUMinutesLimit limit=100 requested=180
carol$ follow-advice 9 TimeLimit
