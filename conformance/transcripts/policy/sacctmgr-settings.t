cluster: limits
# Every setting of a QOS, an account and a user, and the ways to get one wrong.
root$ sacctmgr -i add qos q1 grpjobs=1 grpjobsaccrue=2 grpsubmitjobs=3 grptres=cpu=4,mem=5G grptresmins=cpu=6 grptresrunmins=cpu=7 grpwall=8 maxjobs=9 maxsubmitjobs=11 maxtres=cpu=12,gres/gpu:t4=1 maxtresmins=cpu=13 maxtrespernode=cpu=14 maxwall=15 priority=16 minpriothresh=17 maxjobsaccruepu=10 maxjobspa=20 maxjobsaccruepa=21 maxsubmitjobspa=22 maxtrespa=cpu=23 maxtrespu=gres/gpu=2K maxtresrunminspa=cpu=25 maxtresrunminspu=cpu=26 mintres=cpu=27 flags=denyonlimit,nodecay,overpartqos gracetime=70 preempt=normal preemptmode=cancel preemptexempttime=5 usagefactor=1.5 usagethreshold=0.2 limitfactor=2 description=Hello
   Adding QOS(s)
    q1
   Settings
    Description    = hello
    Flags                    = DenyOnLimit,OverPartQOS,NoDecay
    GraceTime                = 70
    GrpJobs                  = 1
    GrpJobsAccrue            = 2
    GrpSubmitJobs            = 3
    GrpTRES                  = cpu=4,mem=5G
    GrpTRESMins              = cpu=6
    GrpTRESRunMins           = cpu=7
    GrpWall                  = 00:08:00
    MaxJobsAccruePerAccount  = 21
    MaxJobsAccruePerUser     = 10
    MaxJobsPerAccount        = 20
    MaxJobsPerUser = 9
    MaxSubmitJobsPerAccount  = 22
    MaxSubmitJobsPerUser     = 11
    MaxTRESPerAccount        = cpu=23
    MaxTRESPerJob            = cpu=12,gres/gpu:t4=1
    MaxTRESPerNode           = cpu=14
    MaxTRESPerUser           = gres/gpu=2048
    MinPrioThresh            = 17
    MinTRESPerJob            = cpu=27
    MaxTRESMins              = cpu=13
    MaxTRESRUNMinsPerAccount = cpu=25
    MaxTRESRUNMinsPerUser    = cpu=26
    MaxWall                  = 00:15:00
    Preempt                  = normal
    PreemptMode              = CANCEL
    PreemptExemptTime        = 00:05:00
    Priority                 = 16
    UsageFactor              = 1.5000
    UsageThreshold           = 0.2000
    LimitFactor              = 2.0000
root$ sacctmgr -i add qos q2,Q3,q1
   Adding QOS(s)
    q2
    q3
   Settings
    Description    = q3
root$ sacctmgr -i add qos q2
   Nothing new added.
  [1]
root$ sacctmgr -i add qos q4 flags=foo
   Unknown QOS flag used in:
    'foo'
   Valid QOS flags are
    'DenyOnLimit,EnforceUsageThreshold,NoReserve,PartitionMaxNodes,PartitionMinNodes,OverPartQOS,PartitionTimeLimit,RequiresReservation,NoDecay,Relative,UsageFactorSafe'
  [1]
root$ sacctmgr -i add qos q4 foo=1
   Unknown option: foo=1
   Use keyword 'where' to modify condition
  [1]
root$ sacctmgr -i add qos q4 preempt=nope
  ! sacctmgr: error: You gave a bad qos 'nope'. Valid QOS's are normal,q1,q2,q3
  [1]
root$ sacctmgr -i modify qos q2 set preempt=q1 preemptmode=within,requeue flags=noreserve,relative maxcpus=3
   Modified qos...
    q2
root$ sacctmgr -i modify qos q2 set flags-=relative preempt+=q3
   Modified qos...
    q2
root$ sacctmgr -i modify qos q1 set preempt+=q2
  ! sacctmgr: error: QOS Preemption loop detected
  !  Error with request: QOS Preemption loop detected
  [1]
root$ sacctmgr -i modify qos zz set priority=1
   Nothing modified
  [1]
root$ sacctmgr show qos
        Name   Priority  GraceTime    Preempt   PreemptExemptTime PreemptMode                                    Flags UsageThres UsageFactor       GrpTRES   GrpTRESMins GrpTRESRunMin GrpJobs GrpSubmit     GrpWall       MaxTRES MaxTRESPerNode   MaxTRESMins     MaxWall     MaxTRESPU MaxJobsPU MaxSubmitPU     MaxTRESPA       MaxTRESRunMinsPA       MaxTRESRunMinsPU MaxJobsPA MaxSubmitPA       MinTRES 
  ---------- ---------- ---------- ---------- ------------------- ----------- ---------------------------------------- ---------- ----------- ------------- ------------- ------------- ------- --------- ----------- ------------- -------------- ------------- ----------- ------------- --------- ----------- ------------- ---------------------- ---------------------- --------- ----------- ------------- 
      normal          0   00:00:00                                    cluster                                                        1.000000                                                                                                                                                                                                                                                                    
          q1         16   00:01:10     normal            00:05:00      cancel          DenyOnLimit,OverPartQOS,NoDecay   0.200000    1.500000  cpu=4,mem=5G         cpu=6         cpu=7       1         3    00:08:00 cpu=12,gres/+         cpu=14        cpu=13    00:15:00 gres/gpu=2048         9          11        cpu=23                 cpu=25                 cpu=26        20          22        cpu=27 
          q2          0   00:00:00      q1,q3                     within,req+                                NoReserve               1.000000                                                                                 cpu=3                                                                                                                                                                              
          q3          0   00:00:00                                    cluster                                                        1.000000                                                                                                                                                                                                                                                                    
root$ sacctmgr -P show qos format=id,name,description,limitfactor,minprio,maxjobsaccruepu,maxjobsaccruepa,grpjobsaccrue
  ID|Name|Descr|LimitFactor|MinPrioThres|MaxJobsAccruePU|MaxJobsAccruePA|GrpJobsAccrue
  1|normal|Normal QOS default|||||
  2|q1|hello|2.000000|17|10|21|2
  3|q2|q2|||||
  4|q3|q3|||||
root$ sacctmgr -i add account A1 grpjobs=1 grpjobsaccrue=2 grpsubmitjobs=3 grptres=cpu=4,mem=5G grptresmins=cpu=6 grptresrunmins=cpu=7 grpwall=8 maxjobs=9 maxsubmitjobs=11 maxtres=cpu=12,gres/gpu:t4=1 maxtresmins=cpu=13 maxtrespernode=cpu=14 maxwall=15 priority=16 minpriothresh=17 maxjobsaccrue=10 fairshare=5 qos=q1,normal defaultqos=q1 comment=Hi Description=Foo
   Adding Account(s)
    a1
   Settings
    Description     = foo
    Organization    = Parent/Account Name
   Associations =
    C = limits     A = a1                  
   Settings
    Fairshare     = 5
    GrpJobs       = 1
    GrpJobsAccrue            = 2
    GrpSubmitJobs = 3
    GrpTRES       = cpu=4,mem=5G
    GrpTRESMins   = cpu=6
    GrpTRESRunMins= cpu=7
    GrpWall       = 00:08:00
    MaxJobs       = 9
    MaxJobsPrioAcc= 10
    MaxSubmitJobs = 11
    MaxTRES       = cpu=12,gres/gpu:t4=1
    MaxTRESPerNode= cpu=14
    MaxTRESMins   = cpu=13
    MaxWall       = 00:15:00
    MinPrioThresh = 17
    Priority      = 16
    QOS           = normal,q1
    DefQOS        = q1
    Comment       = hi
root$ sacctmgr -i add account a2,a3
   Adding Account(s)
    a2
    a3
   Settings
    Description     = Account Name
    Organization    = Parent/Account Name
   Associations =
    C = limits     A = a2                  
    C = limits     A = a3                  
root$ sacctmgr -i add account a4 parent=a2 qos+=q1 fairshare=parent maxjobs=-1
   Adding Account(s)
    a4
   Settings
    Description     = Account Name
    Organization    = Parent/Account Name
   Associations =
    C = limits     A = a4                  
   Settings
    Fairshare     = parent
    MaxJobs       = NONE
    Parent        = a2
    QOS           = +q1
root$ sacctmgr -i add account a4,a5 parent=a2
   Adding Account(s)
    a5
   Settings
    Description     = Account Name
    Organization    = Parent/Account Name
  Already existing account a4 on cluster limits
    C = limits     A = a5                  
   Settings
    Parent        = a2
root$ sacctmgr -i add account a6 cluster=other
  !  error: Cluster 'other' has not been added yet, please contact your admin before adding accounts to it
  [1]
root$ sacctmgr -i add account a6 qos=nope
  ! sacctmgr: error: You gave a bad qos 'nope'. Valid QOS's are normal,q1,q2,q3
  !  Unknown option: qos=nope
  !  Use keyword 'where' to modify condition
  [1]
root$ sacctmgr -i add account a6 maxjobs=x
  ! sacctmgr: error: Invalid value for MaxJobs (x)
  !  Unknown option: maxjobs=x
  !  Use keyword 'where' to modify condition
  [1]
root$ sacctmgr -i add account a6 maxwall=x
  !  Bad MaxWall time format: maxwall=x
  !  Unknown option: maxwall=x
  !  Use keyword 'where' to modify condition
  [1]
root$ sacctmgr -i add account a6 maxtres=gres/foo=1
  ! sacctmgr: error: slurmdb_format_tres_str: no TRES known by type gres/foo
  !  Unknown option: maxtres=gres/foo=1
  !  Use keyword 'where' to modify condition
  [1]
root$ sacctmgr -i add account
  !  Need name of account to add.
  [1]
root$ sacctmgr -i add user dave account=a1,a2 fairshare=5 qos=q1 defaultqos=q1 adminlevel=operator defaultaccount=a2
   Adding User(s)
    dave
   Settings
    Default Account = a2
    Admin Level     = Operator
   Associations =
    C = limits     A = a1                   U = dave     
    C = limits     A = a2                   U = dave     
   Non Default Settings
    Fairshare     = 5
    QOS           = q1
    DefQOS        = q1
root$ sacctmgr -i add user dave account=a1
  Request didn't affect anything
  Nothing added.
  Make sure the accounts requested here have been added to the system/cluster. (sacctmgr add account...)
  [1]
root$ sacctmgr -i add user dave account=a3 partition=main,gpu
   Associations =
    C = limits     A = a3                   U = dave      P = main
    C = limits     A = a3                   U = dave      P = gpu
root$ sacctmgr -i add user dave,alice account=a4,nowhere
   Associations =
    C = limits     A = a4                   U = dave     
    C = limits     A = a4                   U = alice    
  No account nowhere on cluster limits, skipping.
root$ sacctmgr -i add user Zed defaultaccount=a1 wckey=k1,k2 defaultwckey=k1
   Adding User(s)
    zed
   Settings
    Default Account = a1
    Default WCKey   = k1
   Associations =
    C = limits     A = a1                   U = zed      
   Wckey(s)
    C = limits     W = k2         U = zed      
    C = limits     W = k1         U = zed      
root$ sacctmgr -i add user yed
  !  Need name of account or wckey to add.
  [1]
root$ sacctmgr -i add user bob account=a5 defaultaccount=a5
   Associations =
    C = limits     A = a5                   U = bob      
root$ sacctmgr -i add cluster limits
   This cluster limits already exists.  Not adding.
  [1]
root$ sacctmgr -i modify account a2 set description=Z maxjobs=4
   Modified accounts...
    a2
   Modified account associations...
    C = limits     A = a2 of root
    C = limits     A = a2                   U = dave     
    C = limits     A = a4                  
    C = limits     A = a5                  
root$ sacctmgr -i modify account science set grpjobs=5 fairshare=3
   Modified account associations...
    C = limits     A = science of root
root$ sacctmgr -i modify account a1 set qos=normal
  ! sacctmgr: error: 
  !  These associations don't have access to their default qos.
  !  Please give them access before they the default can be set to this.
  !   DefQOS = q1         C = limits     A = a1                  
  !   DefQOS = q1         C = limits     A = a1                   U = zed      
  ! 
  !  Error with request: This request would make it so some associations would not have access to their default qos.
  [1]
root$ sacctmgr -i modify account a2
  !  You didn't give me anything to set
  [1]
root$ sacctmgr -i modify user dave set defaultaccount=physics
   Can't modify because these users aren't associated with new default account 'physics'...
    U = dave C = limits
  [1]
root$ sacctmgr -i modify user where name=dave account=a3 partition=gpu set maxwall=1-0
   Modified user associations...
    C = limits     A = a3                   U = dave      P = gpu
root$ sacctmgr -i modify user set adminlevel=none where name=dave
   Modified users...
    dave
root$ sacctmgr -i modify user zed set newname=zoe
   Modified users...
    zed
root$ sacctmgr -i modify user bob account=physics set rawusage=0
  No cluster specified, resetting on local cluster limits
root$ sacctmgr -i modify user bob set rawusage=0
  ! sacctmgr: error: An account must be specified
  [1]
root$ sacctmgr -i modify account physics set rawusage=5
  ! sacctmgr: error: Raw usage can only be set to 0 (zero)
  [1]
root$ sacctmgr -i modify cluster limits set maxjobs=100
   Setting
    Default Limits:
    MaxJobs       = 100
   Modified cluster defaults for associations...
    C = limits     A = root
    C = limits     A = root                 U = root     
    C = limits     A = a3                  
    C = limits     A = science             
root$ sacctmgr show assoc
     Cluster    Account       User  Partition     Share   Priority GrpJobs       GrpTRES GrpSubmit     GrpWall   GrpTRESMins MaxJobs       MaxTRES MaxTRESPerNode MaxSubmit     MaxWall   MaxTRESMins                  QOS   Def QOS GrpTRESRunMin 
  ---------- ---------- ---------- ---------- --------- ---------- ------- ------------- --------- ----------- ------------- ------- ------------- -------------- --------- ----------- ------------- -------------------- --------- ------------- 
      limits       root                               1                                                                          100                                                                                normal                         
      limits       root       root                    1                                                                          100                                                                                normal                         
      limits         a1                               5         16       1  cpu=4,mem=5G         3    00:08:00         cpu=6       9 cpu=12,gres/+         cpu=14        11    00:15:00        cpu=13            normal,q1        q1         cpu=7 
      limits         a1       dave                    5         16                                                                 9 cpu=12,gres/+         cpu=14        11    00:15:00        cpu=13                   q1        q1               
      limits         a1        zoe                    1         16                                                                 9 cpu=12,gres/+         cpu=14        11    00:15:00        cpu=13            normal,q1        q1               
      limits         a2                               1                                                                            4                                                                                normal                         
      limits         a2       dave                    5                                                                            4                                                                                    q1        q1               
      limits         a4                          parent                                                                            4                                                                             normal,q1                         
      limits         a4      alice                    1                                                                            4                                                                             normal,q1                         
      limits         a4       dave                    1                                                                            4                                                                             normal,q1                         
      limits         a5                               1                                                                            4                                                                                normal                         
      limits         a5        bob                    1                                                                            4                                                                                normal                         
      limits         a3                               1                                                                          100                                                                                normal                         
      limits         a3       dave        gpu         1                                                                          100                                         1-00:00:00                             normal                         
      limits         a3       dave       main         1                                                                          100                                                                                normal                         
      limits    science                               3                  5                                                       100                                                                                normal                         
      limits  chemistry                               1                                                                          100                                                                                normal                         
      limits  chemistry      carol                    1                                                                          100                                                                                normal                         
      limits    physics                               1                                                                          100                                                                                normal                         
      limits    physics      alice                    1                                                                          100                                                                                normal                         
      limits    physics        bob                    1                                                                          100                                                                                normal                         
root$ sacctmgr show user withassoc
        User   Def Acct     Admin    Cluster    Account  Partition     Share   Priority MaxJobs MaxNodes  MaxCPUs MaxSubmit     MaxWall  MaxCPUMins                  QOS   Def QOS 
  ---------- ---------- --------- ---------- ---------- ---------- --------- ---------- ------- -------- -------- --------- ----------- ----------- -------------------- --------- 
       alice    physics      None     limits         a4                    1                  4                                                                normal,q1           
       alice    physics      None     limits    physics                    1                100                                                                   normal           
         bob         a5      None     limits         a5                    1                  4                                                                   normal           
         bob         a5      None     limits    physics                    1                100                                                                   normal           
       carol  chemistry      None     limits  chemistry                    1                100                                                                   normal           
        dave         a2      None     limits         a1                    5         16       9                12        11    00:15:00          13                   q1        q1 
        dave         a2      None     limits         a2                    5                  4                                                                       q1        q1 
        dave         a2      None     limits         a4                    1                  4                                                                normal,q1           
        dave         a2      None     limits         a3        gpu         1                100                              1-00:00:00                           normal           
        dave         a2      None     limits         a3       main         1                100                                                                   normal           
        root       root Administ+     limits       root                    1                100                                                                   normal           
         zoe         a1      None     limits         a1                    1         16       9                12        11    00:15:00          13            normal,q1        q1 
root$ sacctmgr -P show account a1,a2 withassoc
  Account|Descr|Org|Cluster|ParentName|User|Share|Priority|GrpJobs|GrpNodes|GrpCPUs|GrpMem|GrpSubmit|GrpWall|GrpCPUMins|MaxJobs|MaxNodes|MaxCPUs|MaxSubmit|MaxWall|MaxCPUMins|QOS|Def QOS
  a1|foo|a1|limits|root||5|16|1||4|5120|3|00:08:00|6|9||12|11|00:15:00|13|normal,q1|q1
  a1|foo|a1|limits||dave|5|16||||||||9||12|11|00:15:00|13|q1|q1
  a1|foo|a1|limits||zoe|1|16||||||||9||12|11|00:15:00|13|normal,q1|q1
  a2|z|a2|limits|root||1|||||||||4||||||normal|
  a2|z|a2|limits||dave|5|||||||||4||||||q1|q1
root$ sacctmgr -i modify account a3 set parent=a2 >/dev/null; sacctmgr -P show assoc tree account=a2 withsub format=account,user,partition,maxjobs
  Account|User|Partition|MaxJobs
  a2|||4
   a2|dave||4
   a3|||4
    a3|dave|gpu|4
    a3|dave|main|4
   a4|||4
    a4|alice||4
    a4|dave||4
   a5|||4
    a5|bob||4
root$ sacctmgr show wckey
       WCKey    Cluster       User 
  ---------- ---------- ---------- 
          k1     limits        zoe 
          k2     limits        zoe 
