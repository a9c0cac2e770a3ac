cluster: tight
# slurmdbd goes down, and then the site does without it.
root$ sacctmgr -i modify qos normal set MaxJobsPerUser=1 >/dev/null; sleep 1
alice$ sbatch -Q --wrap 'sleep 600' && await 1 RUNNING && sbatch -Q --wrap 'sleep 600' && await 2 QOSMaxJobsPerUserLimit
root$ kill $(cat /run/slurmdbd.pid); eventually '! sacctmgr show qos'
alice$ expect-why 2 outlook=will_start reason=QOSMaxJobsPerUserLimit limit=1 jobs=1 && sluice why 2 | grep -c 'database does not answer'
  1
root$ scancel 1 2; daemon stop controller; sed -i '/^AccountingStorage/d' /srv/lab/etc/*.conf; rm -r /srv/lab/state/*; daemon start controller; daemon stop t1; daemon start t1; eventually 'sinfo -h | grep idle'
bob$ sbatch --parsable --wrap 'sleep 600' -c6 --gres=gpu:3 >id && await $(cat id) RUNNING
alice$ sbatch --parsable --wrap 'sleep 600' --gres=gpu:2 >id && await $(cat id) Resources
alice$ expect-why $(cat id) outlook=will_start kind=resources resource=gres/gpu used=3 jobs=$(cat ~bob/id)
alice$ follow-advice $(cat id) Gres
alice$ sluice why 99
  ! sluice: error: there is no job 99 in the queue, and this cluster keeps no record of jobs that have left the queue
  [1]
