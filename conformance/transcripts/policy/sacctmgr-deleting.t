cluster: limits
# Deleting, and being asked first.
root$ (sacctmgr -i add qos q1,q2 && sacctmgr -i add account a1 qos=q1,q2 defaultqos=q1 && sacctmgr -i add account a2,a3 && sacctmgr -i add user dave account=a1,a2 && sacctmgr -i add user dave account=a3 partition=main,gpu && sacctmgr -i add user zoe account=a1 wckey=k1,k2) >/dev/null
root$ sacctmgr -i add coordinator account=a2 names=alice,bob
   Adding Coordinator User(s)
    alice
    bob
   To Account(s) and all sub-accounts
    a2
root$ sacctmgr -i add coordinator account=zz names=alice
  !  You specified a non-existent account 'zz'.
  [1]
root$ sacctmgr -i delete coordinator account=a2 names=alice
   Removing Coordinators with user name
    alice
   From Account(s)
    a2
   Removed Coordinators (sub accounts not listed)...
    U = alice     A = a2        
root$ sacctmgr -i delete coordinator names=bob
   Removing Coordinators with user name
    bob
   From all accounts
   Removed Coordinators (sub accounts not listed)...
    U = bob       A = a2        
root$ sacctmgr -i delete coordinator account=a2
   Removing all users from Accounts
    a2
   Nothing removed
  [1]
root$ sacctmgr -i delete user dave account=a1
  !  Error with request: You can not remove the default account of a user
  !   C = limits          A = a1         U = dave     
  !  You must change the default account of these users or remove the users completely from the affected clusters to allow these changes.
  !  Changes Discarded
  [1]
root$ sacctmgr -i delete user dave account=a3 partition=gpu
   Deleting user associations...
    C = limits     A = a3         U = dave      P = gpu
root$ sacctmgr -i delete user zoe wckey=k2
   Deleting user WCKeys...
    C = limits     W = k2                   U = zoe      
root$ sacctmgr -i delete user zoe account=a1
   Deleting user associations...
    C = limits     A = a1         U = zoe      
   Deleting users (No Associations)...
    zoe
root$ sacctmgr -i delete account a3 cluster=limits
   Deleting account associations...
    C = limits     A = a3 of root
    C = limits     A = a3         U = dave      P = main
root$ sacctmgr -i delete account root
  !  You are not allowed to remove the root account.
  !  Use remove cluster instead.
  [1]
root$ sacctmgr -i delete qos q1
  !  Associations listed below have these as their Default QOS.
  !   DefQOS = q1         C = limits     A = a1                  
  !  Please either remove the qos' listed above from list and resubmit,
  !  or change the default qos to remove the qos.
  !  Changes Discarded
  [1]
root$ sacctmgr -i delete qos q2
   Deleting QOS(s)...
    q2
root$ sacctmgr -i delete user
  !  No conditions given to remove, not executing.
  [1]
root$ echo n | sacctmgr delete account a2
   Deleting accounts...
    a2
  Would you like to commit changes? (You have 30 seconds to decide)
  (N/y): 
   Changes Discarded
root$ echo y | sacctmgr delete account a2
   Deleting accounts...
    a2
  Would you like to commit changes? (You have 30 seconds to decide)
  (N/y): 
root$ echo | sacctmgr add account a4
   Adding Account(s)
    a4
   Settings
    Description     = Account Name
    Organization    = Parent/Account Name
   Associations =
    C = limits     A = a4                  
  Would you like to commit changes? (You have 30 seconds to decide)
  (N/y): 
   Changes Discarded
root$ echo n | sacctmgr add user nobody-here account=a1
  There is no uid for user 'nobody-here'
  Are you sure you want to continue? (You have 30 seconds to decide)
  (N/y): 
  [1]
root$ sacctmgr -r -i add account a5
  ! Can't run this command in readonly mode.
  [1]
root$ sacctmgr -nP show assoc format=account,user,partition,qos
  root|||normal
  root|root||normal
  a1|||q1
  a1|dave||q1
  science|||normal
  chemistry|||normal
  chemistry|carol||normal
  physics|||normal
  physics|alice||normal
  physics|bob||normal
root$ sacctmgr -nP show account format=account
  a1
  a3
  chemistry
  physics
  root
  science
bob$ sbatch -H --wrap true
  Submitted batch job 1
root$ sacctmgr -i delete user bob
  !  Error with request: Job(s) active, cancel job(s) before remove
  !   JobID = 1          C = limits     A = physics    U = bob      
  [1]
root$ sacctmgr -i delete account science
  !  Error with request: Job(s) active, cancel job(s) before remove
  !   JobID = 1          C = limits     A = physics    U = bob      
  [1]
root$ scancel 1; sleep 6; sacctmgr -i delete user bob
   Deleting users...
    bob
