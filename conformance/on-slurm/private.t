cluster: private
# PrivateData hides whose jobs hold the hardware and the limits, and who is ahead.
bob$ sbatch -Q --wrap 'sleep 600' -c5 --gres=gpu:big:2 -L solver && await 1 RUNNING
alice$ sbatch -Q --wrap 'sleep 600' -c4 && await 2 Resources
alice$ expect-why 2 outlook=will_start kind=resources resource=cpu used=5 && sluice why 2 | grep -c 'does not show you\|PrivateData hides'
  2
alice$ follow-advice 2 CPUsPerTask
alice$ scancel 2; sluice free | awk '$1 == "t1" { print $2 }'
  small
alice$ sbatch -Q --wrap 'sleep 600' -L solver && await 3 Licenses && expect-why 3 resource=license/solver used=1 && scancel 3
alice$ sluice why 1
  ! sluice: error: there is no job 1
  [1]
carol$ sbatch -Q --wrap 'sleep 600' -c8 && await 4 Resources
alice$ sbatch -Q --wrap 'sleep 600' -t 120 && await 5 Priority && eventually "squeue -h -j 5 -o %S | grep -v N/A"
alice$ expect-why 5 outlook=will_start kind=priority 'text~cannot see'
root$ scancel 4 5; sacctmgr -i modify account physics set GrpTRES=cpu=6 >/dev/null; sleep 1
alice$ sbatch -Q --wrap 'sleep 600' -c2 && await 6 AssocGrpCpuLimit
alice$ expect-why 6 kind=limit reason=AssocGrpCpuLimit limit=6 used=5
alice$ follow-advice 6 CPUsPerTask
# With the use of accounts and the nodes hidden too, Slurm's reason is what is left.
root$ echo PrivateData=accounts,jobs,nodes,partitions,reservations,usage,users >>$SLURM_CONF; scontrol reconfigure
alice$ eventually '! sinfo' && sbatch -Q --wrap 'sleep 600' -c2 && await 7 AssocGrpCpuLimit
alice$ sluice why 7 --json | grep -o '"reason":"[A-Za-z]*"' | uniq; sluice why 6 | grep -c 'has run for'
  "reason":"AssocGrpCpuLimit"
  1
alice$ sluice limits | grep -c 'physics.*6 CPUs'
  1
alice$ sluice free
  ! sluice: error: this site's PrivateData hides its nodes
  [1]
