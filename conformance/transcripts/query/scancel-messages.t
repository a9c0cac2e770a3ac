cluster: basic
# What scancel says, and with which status.
alice$ sbatch -Q -H -J mine --wrap true; sbatch -Q -H -a 1-9 --wrap true; sbatch -Q --wrap true; settled 3
bob$ sbatch -Q -H -J his -a 1-2 --wrap true
alice$ for o in '-v 3' '-v 99' '-u alice 99' '-s USR1 3' 4 4_1 '-n his' '--ctld 4' '-v -n none -t R' '-n mine,wrap' '-u nobody9' '-t bogus' '-s 0 1' 0 2_3-4 1.batch 99.0 '-v 2_[1-2]' 2_3,2_5; do echo "== $o"; scancel $o 2>&1 || echo "[$?]"; done
  == -v 3
  scancel: Terminating job 3
  scancel: error: Kill job error on job id 3: Job/step already completing or completed
  == -v 99
  scancel: Terminating job 99
  scancel: error: Kill job error on job id 99: Invalid job id specified
  == -u alice 99
  scancel: error: Kill job error on job id 99: Invalid job id specified
  [1]
  == -s USR1 3
  scancel: error: Kill job error on job id 3: Invalid job id specified
  [1]
  == 4
  scancel: error: Kill job error on job id 4: Access/permission denied
  [210]
  == 4_1
  scancel: error: Kill job error on job id 4_1: Access/permission denied
  [210]
  == -n his
  scancel: error: Kill job error on job id 4_[1-2]: Access/permission denied
  [210]
  == --ctld 4
  scancel: error: Kill job error on job id 4: Access/permission denied
  == -v -n none -t R
  scancel: error: No active jobs match ALL job filters, including: job_name=none state=RUNNING 
  == -n mine,wrap
  == -u nobody9
  scancel: error: Invalid user name: nobody9
  [1]
  == -t bogus
  Invalid job state specified: bogus
  Valid job states are PENDING, RUNNING, and SUSPENDED
  [1]
  == -s 0 1
  Unknown job signal: 0
  [1]
  == 0
  scancel: error: Invalid job id 0
  [1]
  == 2_3-4
  scancel: error: Invalid job id 2_3-4
  [1]
  == 1.batch
  scancel: error: Invalid job id 1.batch
  [1]
  == 99.0
  scancel: error: Kill job error on job step id 99.0: Invalid job id specified
  [1]
  == -v 2_[1-2]
  scancel: Terminating job 2_[1-2]
  == 2_3,2_5
alice$ printf 'what\nn\ny\n' | scancel -i -u alice; echo; squeue -h -S i -o %i
  Cancel job_id=1 name=mine partition=fast [y/n]? Cancel job_id=1 name=mine partition=fast [y/n]? Cancel job_id=2_[4,6-9] name=wrap partition=fast [y/n]? 
  1
  4_[1-2]
