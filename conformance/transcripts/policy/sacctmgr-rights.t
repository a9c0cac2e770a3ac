cluster: limits
# What coordinators, operators and administrators may do.
root$ (sacctmgr -i add qos gold && sacctmgr -i modify account science set maxjobs=10 && sacctmgr -i add coordinator account=physics names=alice && sacctmgr -i modify user carol set adminlevel=operator) >/dev/null
bob$ sacctmgr -i add user dave account=physics
  !  error: Problem adding user associations: Access/permission denied
  [1]
bob$ sacctmgr -i modify account physics set maxjobs=1
  ! sacctmgr: error: Your user doesn't have privilege to perform this action
  !  Error with request: Access/permission denied
  [1]
bob$ sacctmgr -i delete user carol
  ! sacctmgr: error: Your user doesn't have privilege to perform this action
  !  Error with request: Access/permission denied
  [1]
alice$ sacctmgr -i add account sub parent=physics
   Adding Account(s)
    sub
   Settings
    Description     = Account Name
    Organization    = Parent/Account Name
   Associations =
    C = limits     A = sub                 
   Settings
    Parent        = physics
alice$ sacctmgr -i add user bob account=sub maxjobs=5
   Associations =
    C = limits     A = sub                  U = bob      
   Non Default Settings
    MaxJobs       = 5
alice$ sacctmgr -i modify account physics set maxjobs=9
  ! sacctmgr: error: Your user doesn't have privilege to perform this action
  !  Error with request: Access/permission denied
  [1]
alice$ sacctmgr -i modify account sub set maxjobs=99
  ! sacctmgr: error: Coordinators can not increase job limits beyond the parent ones
  !  Error with request: Coordinators can not increase job limits beyond the parent ones
  [1]
alice$ sacctmgr -i modify account sub set maxjobs=9
   Modified account associations...
    C = limits     A = sub of physics
alice$ sacctmgr -i modify user bob set qos+=gold
  ! sacctmgr: error: Your user doesn't have privilege to perform this action
  !  Error with request: Access/permission denied
  [1]
alice$ sacctmgr -i add user dave account=physics adminlevel=admin
  !  error: Problem adding user associations: Access/permission denied
  [1]
alice$ sacctmgr -i add coordinator account=sub names=bob
   Adding Coordinator User(s)
    bob
   To Account(s) and all sub-accounts
    sub
alice$ sacctmgr -i delete user bob account=sub
   Deleting user associations...
    C = limits     A = sub        U = bob      
alice$ sacctmgr -i delete account sub
  ! sacctmgr: error: Your user doesn't have privilege to perform this action
  !  Error with request: Access/permission denied
  [1]
carol$ sacctmgr -i modify qos gold set priority=1
  ! sacctmgr: error: Your user doesn't have privilege to perform this action
  !  Error with request: Access/permission denied
  [1]
carol$ sacctmgr -i modify user bob set adminlevel=operator 2>&1 | tail -1
   Error with request: Access/permission denied
carol$ sacctmgr dump limits file=dump.cfg
  !  Your user does not have sufficient privileges to dump clusters.
  [1]
carol$ scontrol update node=n2 state=drain reason=x
  ! slurm_update error: Invalid user id
  [1]
carol$ scontrol create reservation reservationname=r start=now+1day duration=1 nodes=n2 users=bob
  Reservation created: r
bob$ sbatch --wrap 'sleep 100' && await 1 RUNNING
  Submitted batch job 1
bob$ scontrol suspend 1 2>/dev/null
  [1]
alice$ scontrol suspend 1; squeue -h -o %T
  SUSPENDED
alice$ scontrol update job=1 timelimit=500 2>/dev/null; squeue -h -o %l
  1:00:00
carol$ scontrol resume 1; scontrol update job=1 timelimit=600; squeue -h -o '%T %l'
  RUNNING 10:00:00
bob$ sbatch -H --wrap true
  Submitted batch job 2
alice$ scontrol hold 2; squeue -h -j 2 -o %r
  JobHeldUser
carol$ scontrol hold 2; squeue -h -j 2 -o %r
  JobHeldAdmin
alice$ scontrol release 2 2>/dev/null; squeue -h -j 2 -o %r | grep -c Held
  1
root$ sacctmgr -i modify user bob set adminlevel=admin >/dev/null
bob$ scontrol update node=n2 state=drain reason=x && sacctmgr -i modify qos gold set priority=1
   Modified qos...
    gold
root$ sacct -XnP -a -j 1 -o account,associd,qos,qosraw; sacct -XnP -a -j 1 -A physics -q normal -x 7 -o jobid; sacct -XnP -a -j 1 -q gold -o jobid; sacct -q nope
  physics|7|normal|1
  1
  ! sacct: error: You gave a bad qos 'nope'. Valid QOS's are normal,gold
  ! sacct: fatal: problem processing qos list
  [1]
