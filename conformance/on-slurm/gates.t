cluster: tight
# Arrays, dependencies, begin times, holds, licences, partitions and reservations.
alice$ sbatch -Q --wrap 'sleep 600' -a 1-6%2 && await 1 JobArrayTaskLimit
alice$ expect-why 1 outlook=will_start kind=limit reason=JobArrayTaskLimit limit=2 jobs=1_1,1_2
alice$ expect-why 1_5 outlook=will_start reason=JobArrayTaskLimit
alice$ follow-advice 1_3 ArrayTaskThrottle
alice$ sbatch --parsable --wrap 'sleep 600' -d afterany:1 >id && expect-why $(cat id) outlook=will_start kind=dependency
alice$ follow-advice $(cat id) Dependency
alice$ scancel --me; sbatch --parsable --wrap 'sleep 600' -b now+3hours >id && expect-why $(cat id) outlook=will_start kind=begin_time
alice$ follow-advice $(cat id) StartTime
alice$ sbatch --parsable --wrap 'sleep 600' -H >id && follow-advice $(cat id) release
alice$ scancel --me; sbatch --parsable --wrap 'sleep 600' -L solver >first && await $(cat first) RUNNING
alice$ sbatch --parsable --wrap 'sleep 600' -L solver >id && await $(cat id) Licenses
alice$ expect-why $(cat id) outlook=will_start resource=license/solver limit=1 jobs=$(cat first)
root$ scontrol hold $(cat ~alice/id)
alice$ expect-why $(cat id) outlook=needs_admin kind=hold
alice$ scancel --me; sbatch --parsable --wrap 'sleep 600' -p short -t 45 >id && await $(cat id) PartitionTimeLimit
alice$ expect-why $(cat id) outlook=never kind=limit resource=time limit=1800
alice$ follow-advice $(cat id) Partition=main
root$ scancel -u alice; scontrol update PartitionName=short State=DOWN
alice$ sbatch --parsable --wrap 'sleep 600' -p short >id && expect-why $(cat id) outlook=needs_admin kind=partition_state
root$ scancel -u alice; eventually '! squeue -h | grep .'; scontrol create reservation ReservationName=class StartTime=now+1hour Duration=120 Nodes=t1 Users=bob >/dev/null
bob$ sbatch --parsable --wrap 'sleep 600' --reservation=class -t 20 >id && await $(cat id) Reservation
bob$ expect-why $(cat id) outlook=will_start kind=reservation text~class
bob$ follow-advice $(cat id) ReservationName
alice$ sbatch --parsable --wrap 'sleep 600' -t 90 >id && await $(cat id) ReqNodeNotAvail
alice$ expect-why $(cat id) outlook=will_start kind=reservation text~class
alice$ follow-advice $(cat id) TimeLimit
