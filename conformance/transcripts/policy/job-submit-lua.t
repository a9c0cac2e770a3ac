cluster: scripted-rules
# What the script reads.
alice$ sbatch -H --wrap true --comment='show(j, "name partition account time_limit min_nodes max_nodes min_cpus num_tasks cpus_per_task min_mem_per_node shared nice priority requeue user_name work_dir std_in std_out")'
  Submitted batch job 1
  ! sbatch: name=wrap partition=nil account=nil time_limit=4294967294 min_nodes=4294967294 max_nodes=4294967294 min_cpus=1 num_tasks=4294967294 cpus_per_task=65534 min_mem_per_node=nil shared=65534 nice=4294967294 priority=0 requeue=65534 user_name=alice work_dir=/home/alice std_in=/dev/null std_out=nil
alice$ sbatch -H -N1-2 -n4 -c2 --mem=1G -t 10 -a 1-9:2%2 -d afterok:1 --nice=5 --exclusive --mail-type=END,FAIL -x g1 -C intel -o x --wrap true --comment='show(j, "min_nodes max_nodes min_cpus num_tasks pn_min_cpus pn_min_memory min_mem_per_cpu time_limit array_inx dependency nice shared mail_type exc_nodes features std_out tres_per_task")'
  Submitted batch job 2
  ! sbatch: min_nodes=1 max_nodes=2 min_cpus=8 num_tasks=4 pn_min_cpus=2 pn_min_memory=1024 min_mem_per_cpu=nil time_limit=10 array_inx=1-9:2%2 dependency=afterok:1 nice=2147483653 shared=0 mail_type=6 exc_nodes=g1 features=intel std_out=/home/alice/x tres_per_task=cpu=2
alice$ for gpus in --gres=gpu --gres=gpu:a100:2 '--gpus=2 --mem-per-gpu=100 --cpus-per-gpu=2' '-n2 --gpus-per-task=a100:1'; do sbatch -H -p gpu $gpus --wrap true --comment='show(j, "gres tres_per_node tres_per_job tres_per_task mem_per_tres cpus_per_tres min_cpus")'; done
  Submitted batch job 3
  Submitted batch job 4
  Submitted batch job 5
  Submitted batch job 6
  ! sbatch: gres=gres/gpu tres_per_node=gres/gpu tres_per_job=nil tres_per_task=nil mem_per_tres=nil cpus_per_tres=nil min_cpus=1
  ! sbatch: gres=gres/gpu:a100:2 tres_per_node=gres/gpu:a100:2 tres_per_job=nil tres_per_task=nil mem_per_tres=nil cpus_per_tres=nil min_cpus=1
  ! sbatch: gres=nil tres_per_node=nil tres_per_job=gres/gpu:2 tres_per_task=nil mem_per_tres=gres/gpu:100 cpus_per_tres=gres/gpu:2 min_cpus=4
  ! sbatch: gres=nil tres_per_node=nil tres_per_job=nil tres_per_task=gres/gpu:a100=1 mem_per_tres=nil cpus_per_tres=nil min_cpus=2
alice$ FOO=bar sbatch -H --wrap true --comment='show(parts.fast, "name nodes max_time default_time flag_default total_cpus total_nodes max_nodes") slurm.log_user("%s %u %s %d %s %d", j.environment.FOO, uid, slurm.CLUSTER_NAME, slurm.time_str2mins("1-2"), slurm.jobs["1"].name, 7/2)'
  Submitted batch job 7
  ! sbatch: name=fast nodes=n[1-2] max_time=1440 default_time=60 flag_default=1 total_cpus=16 total_nodes=2 max_nodes=4294967295
  ! sbatch: bar 2001 scripted 1560 wrap 3
# What it changes, even where the user may not.
alice$ sbatch -H --wrap true --comment='j.partition="gpu" j.gres="gpu:1" j.time_limit=3600/60*2 j.min_mem_per_cpu=200 j.cpus_per_task=2 j.name="new" j.admin_comment="seen" j.nice=slurm.NICE_OFFSET-5'; squeue -h -n new -o '%i %P %b %l %m %y'; scontrol show job 8 | grep -oE '(AdminComment|CPUs/Task)=[^ ]*'
  Submitted batch job 8
  8 gpu gres/gpu:1 2:00:00 200M -5
  CPUs/Task=2
  AdminComment=seen
alice$ sbatch --wrap 'echo $SITE' --comment='j.environment.SITE="here" j.std_out="/home/alice/log"'; settled 9; cat log
  Submitted batch job 9
  here
# What it says, and what it returns.
alice$ srun --comment='slurm.user_msg("one\ntwo")' true
  ! srun: one
  ! srun: two
alice$ sbatch -Q -H --wrap true --comment='slurm.log_user("unheard")'
alice$ for code in slurm.ERROR slurm.ESLURM_INVALID_ACCOUNT slurm.ESLURM_MISSING_TIME_LIMIT 1 9999; do sbatch --wrap true --comment="slurm.log_user('no') return $code"; done
  ! sbatch: error: no
  ! sbatch: error: Batch job submission failed: Unspecified error
  ! sbatch: error: no
  ! sbatch: error: Batch job submission failed: Invalid account or account/partition combination specified
  ! sbatch: error: no
  ! sbatch: error: Batch job submission failed: Time limit specification required, but not provided
  ! sbatch: error: no
  ! sbatch: error: Batch job submission failed: Operation not permitted
  ! sbatch: error: no
  ! sbatch: error: Batch job submission failed: Unknown error 9999
  [1]
alice$ sbatch --wrap true --comment='slurm.log_user("moved") j.partition="none"'
  ! sbatch: error: moved
  ! sbatch: error: invalid partition specified: none
  ! sbatch: error: Batch job submission failed: Invalid partition name specified
  [1]
# An error in the script lets the job in.
alice$ sbatch -H --wrap true --comment='error("oops")' | cut -d' ' -f1
  Submitted
# Updates.
alice$ scontrol update job=1 timelimit=5 comment='show(j, "time_limit partition min_cpus") show(record, "job_id partition job_state user_id") j.name="renamed"'; squeue -h -j 1 -o '%j %l'
  renamed 5:00
  ! scontrol: error: time_limit=5 partition=nil min_cpus=4294967294
  ! scontrol: error: job_id=1 partition=fast job_state=0 user_id=2001
alice$ scontrol update job=1 comment='slurm.log_user("no") return slurm.ERROR'
  ! scontrol: error: no
  ! Unspecified error for job 1
  [1]
alice$ scontrol update job=2 comment='slurm.log_user("no") return slurm.ERROR' 2>&1 | sed 's/^[^:]*//'
  : Unspecified error (no)
# A new version is used at once, and a broken one is not.
root$ sed -i 's/^local function obey.*/& slurm.log_user("second")/' /etc/slurm/job_submit.lua; sleep 1; touch /etc/slurm/job_submit.lua; sbatch -H --wrap true >/dev/null
  ! sbatch: second
root$ sleep 1; echo 'not lua' > /etc/slurm/job_submit.lua; sbatch -H --wrap true >/dev/null
  ! sbatch: second
