cluster: tight
# Another QOS, account or partition; fewer GPUs under a limit; and a job of one's own that is in the way.
root$ sacctmgr -i add qos high Priority=10 >/dev/null; sacctmgr -i modify user alice set QOS=normal,high >/dev/null; sacctmgr -i add user alice Account=biology >/dev/null; sleep 2
bob$ sbatch -Q --wrap 'sleep 600' -c4 && await 1 RUNNING && sbatch -Q --wrap 'sleep 600' -c8 && await 2 Resources
alice$ sbatch -Q --wrap 'sleep 600' -c2 -t 120 && await 3 Priority && follow-advice 3 QOS=high
root$ scancel 1 2 3; settled 1 2 3; sacctmgr -i modify account physics set GrpJobs=1 >/dev/null; sleep 2
bob$ sbatch -Q --wrap 'sleep 600' && await 4 RUNNING
alice$ sbatch -Q --wrap 'sleep 600' -A physics && await 5 AssocGrpJobsLimit
alice$ expect-why 5 outlook=will_start kind=limit resource=jobs limit=1 jobs=4 && follow-advice 5 Account=biology
root$ scancel 4 5; settled 4 5; sacctmgr -i modify qos normal set MaxTRESPerUser=gres/gpu=2 >/dev/null; sleep 2
carol$ sbatch -Q --wrap 'sleep 600' --gres=gpu:1 && await 6 RUNNING && sbatch -Q --wrap 'sleep 600' --gres=gpu:2 && await 7 QOSMaxGRESPerUser
carol$ expect-why 7 outlook=will_start kind=limit resource=gres/gpu limit=2 used=1 requested=2 jobs=6 && follow-advice 7 Gres
carol$ sbatch -Q --wrap 'sleep 600' --gres=gpu:1 && await 8 QOSMaxGRESPerUser && follow-advice 8 scancel
root$ scancel -u carol; settled 6 7 8; sacctmgr -i modify qos normal set MaxTRESPerUser=gres/gpu=-1 >/dev/null; sleep 2
carol$ sbatch -Q --wrap 'sleep 600' --mem=6000 && await 9 RUNNING && sbatch -Q --wrap 'sleep 600' --mem=0 && await 10 Resources
carol$ expect-why 10 outlook=will_start kind=resources resource=mem requested=8000 jobs=9 && follow-advice 10 MinMemoryNode
root$ scancel -u carol; settled 9 10; scontrol update PartitionName=short State=DOWN
carol$ sbatch -Q --wrap 'sleep 600' -p short && await 11 PartitionDown && follow-advice 11 Partition=main
# A requeued job rests, and the begin time is not its owner's.
carol$ scontrol requeue 11 && await 11 BeginTime && expect-why 11 outlook=will_start kind=begin_time text~requeued
carol$ eventually '! squeue -h -t COMPLETING | grep .' && follow-advice 11 StartTime
