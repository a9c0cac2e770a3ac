cluster: limits
# Conditions, switches and fields of listings.
root$ (sacctmgr -i add qos q1,q2 && sacctmgr -i add account a1 qos+=q1 flags=usersarecoords minpriothresh=3 && sacctmgr -i add account a2 parent=a1 qos-=normal organization=x && sacctmgr -i add user dave account=a2,a1 qos+=q2 && sacctmgr -i add coordinator account=science names=carol) >/dev/null
root$ sacctmgr -P show user withcoord
  User|Def Acct|Admin|Coord Accounts
  alice|physics|None|
  bob|physics|None|
  carol|chemistry|None|chemistry,physics,science
  dave|a2|None|a1,a2
  root|root|Administrator|
root$ sacctmgr -P show account withcoord format=account,flags,coordinators
  Account|Flags|Coord Accounts
  a1|UsersAreCoords|dave
  a2|None|dave
  chemistry|None|carol
  physics|None|carol
  root|None|
  science|None|carol
root$ sacctmgr -P show assoc withrawqos format=account,user,qos,id,parentid,parentname,lineage,qosraw,flags
  Account|User|QOS|ID|ParentID|ParentName|Lineage|QOS_RAW|Flags
  root||normal|1|0||/|1|None
  root|root|normal|2|1||/0-root/|1|None
  a1||+q1,normal|9|1|root|/a1/|+2,1|UsersAreCoords
  a1|dave|+q1,+q2,normal|12|9||/a1/0-dave/|+2,+3,1|None
  a2||+q1,-normal,normal|10|9|a1|/a1/a2/|+2,-1,1|None
  a2|dave|+q1,+q2,-normal,normal|11|10||/a1/a2/0-dave/|+2,+3,-1,1|None
  science||normal|3|1|root|/science/|1|None
  chemistry||normal|5|3|science|/science/chemistry/|1|None
  chemistry|carol|normal|8|5||/science/chemistry/0-carol/|1|None
  physics||normal|4|3|science|/science/physics/|1|None
  physics|alice|normal|6|4||/science/physics/0-alice/|1|None
  physics|bob|normal|7|4||/science/physics/0-bob/|1|None
root$ sacctmgr -P show assoc woplimits account=a1,a2 format=account,user,qos,qosraw,parentname,share
  Account|User|QOS|QOS_RAW|ParentName|Share
  a1||q1|2|root|1
  a1|dave|q2|3||1
  a2||||a1|1
  a2|dave|q2|3||1
root$ sacctmgr -P show assoc wopinfo account=a1,a2 format=account,user,qos,parentid,parentname,minprio
  Account|User|QOS|ParentID|ParentName|MinPrioThres
  a1||q1|1||3
  a1|dave|q2|9||
  a2|||9||
  a2|dave|q2|10||
root$ sacctmgr -P show assoc wolimits account=science withsubaccounts
  Cluster|Account|User|Partition
  limits|science||
  limits|chemistry||
  limits|chemistry|carol|
  limits|physics||
  limits|physics|alice|
  limits|physics|bob|
root$ sacctmgr -P show assoc tree user=alice,dave format=account,user
  Account|User
  a1|dave
  a2|dave
  physics|alice
root$ sacctmgr -nP show assoc onlydefaults format=account,user
  root|root
  a2|dave
  chemistry|carol
  physics|alice
  physics|bob
root$ sacctmgr -nP show assoc qos=q1 format=account,user
  a1|
  a1|dave
  a2|
  a2|dave
root$ sacctmgr -nP show assoc parent=science format=account,user
  chemistry|
  physics|
root$ sacctmgr -nP show assoc user= account=physics format=account,user
  physics|
root$ sacctmgr -nP show assoc cluster=other
root$ sacctmgr show assoc foo=1
  !  Unknown condition: foo=1
  [1]
root$ sacctmgr show user foo=1
  !  Unknown condition: foo=1
  !  Use keyword 'set' to modify value
  [1]
root$ sacctmgr -nPs show user account=physics format=user,account
  alice|physics
  bob|physics
  carol|
  dave|
  root|
root$ sacctmgr -nP show user adminlevel=admin
  root|root|Administrator
root$ sacctmgr -nP show user defaultaccount=physics
  alice|physics|None
  bob|physics|None
root$ sacctmgr -nP show account org=science
  chemistry|chemistry|science
  physics|physics|science
  science|science|science
root$ sacctmgr -nP show account withassoc user=alice format=account,user
  a1|
  a2|
  chemistry|
  physics|alice
  root|
  science|
root$ sacctmgr -P show cluster format=cluster,nodecount,tres,share,qos
  Cluster|NodeCount|TRES|Share|QOS
  limits|3|billing=32,cpu=32,energy=0,fs/disk=0,gres/gpu:a100=4,gres/gpu:t4=4,gres/gpu=8,gres/gpumem=0,gres/gpuutil=0,mem=96000M,node=3,pages=0,vmem=0|1|normal
root$ sacctmgr show qos format=name%,prio%3,gracetime%-3
        Name Pri Gra 
  ---------- --- --- 
      normal   0 00:00:00 
          q1   0 00:00:00 
          q2   0 00:00:00 
root$ sacctmgr show tres
      Type            Name     ID 
  -------- --------------- ------ 
       cpu                      1 
       mem                      2 
    energy                      3 
      node                      4 
   billing                      5 
        fs            disk      6 
      vmem                      7 
     pages                      8 
      gres             gpu   1001 
      gres        gpu:a100   1002 
      gres          gpu:t4   1003 
      gres          gpumem   1004 
      gres         gpuutil   1005 
root$ sacctmgr show tres type=gres format=name,id
        Name     ID 
  ---------- ------ 
         gpu   1001 
    gpu:a100   1002 
      gpu:t4   1003 
      gpumem   1004 
     gpuutil   1005 
root$ sacctmgr show problems
     Cluster    Account       User                                  Problem 
  ---------- ---------- ---------- ---------------------------------------- 
      limits    science                                Account has no users 
root$ sacctmgr show runaway
  Runaway Jobs: No runaway jobs found on cluster limits
root$ sacctmgr show foo
  ! No valid entity in list command
  ! Input line must include "Account", "Association", "Cluster", "Configuration",
  ! "Event", "Federation", "Problem", "QOS", "Resource", "Reservation",
  ! "RunAwayJobs", "Stats", "Transaction", "TRES", "User", or "WCKey"
  [1]
root$ sacctmgr foo
  ! invalid keyword: foo
  [1]
# As Open OnDemand and Snakemake ask.
alice$ sacctmgr -nP show users withassoc format=account,qos where user=dave cluster=limits
  a1|normal,q1,q2
  a2|q1,q2
alice$ sacctmgr -n -s list user dave format=account%256 | tr -d ' '
  a1
  a2
alice$ printf 'show account a1\nfoo\nexit\n' | sacctmgr -P
  sacctmgr: show account a1
  Account|Descr|Org
  a1|a1|a1
  sacctmgr: foo
  sacctmgr: exit
  ! invalid keyword: foo
  [1]
