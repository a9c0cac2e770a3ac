cluster: unequal
# Every field of sinfo and how it splits lines; filters, sorting, rarer node states and reservations.
alice$ sinfo; sinfo -as; sinfo -al | tail -n +2; sinfo -N -S N,P; sinfo -h -F -p everything-else; sinfo -h -p secret; sinfo -h -p secret --hide
  PARTITION       AVAIL  TIMELIMIT  NODES  STATE NODELIST
  main*              up 1-00:00:00      4   idle n[1-2,9-10]
  gpu                up 3-00:00:00      1   idle g1
  everything-else    up   infinite      2   idle g1,n1
  empty           inact   infinite      0    n/a 
  PARTITION       AVAIL  TIMELIMIT   NODES(A/I/O/T) NODELIST
  main*              up 1-00:00:00          0/4/0/4 n[1-2,9-10]
  gpu                up 3-00:00:00          0/1/0/1 g1
  everything-else    up   infinite          0/2/0/2 g1,n1
  secret             up   infinite          0/1/0/1 n2
  bobs             down   infinite          0/1/0/1 n9
  empty           inact   infinite          0/0/0/0 
  PARTITION       AVAIL  TIMELIMIT   JOB_SIZE ROOT OVERSUBS     GROUPS  NODES       STATE RESERVATION NODELIST
  main*              up 1-00:00:00 1-infinite   no       NO        all      4        idle             n[1-2,9-10]
  gpu                up 3-00:00:00 1-infinite   no       NO        all      1        idle             g1
  everything-else    up   infinite        1-2   no       NO        all      2        idle             g1,n1
  secret             up   infinite 1-infinite   no EXCLUSIV        all      1        idle             n2
  bobs             down   infinite          1   no       NO        bob      1        idle             n9
  empty           inact   infinite 1-infinite  yes       NO        all      0         n/a             
  NODELIST   NODES       PARTITION STATE 
  g1             1 everything-else idle  
  g1             1             gpu idle  
  n1             1 everything-else idle  
  n1             1           main* idle  
  n2             1           main* idle  
  n9             1           main* idle  
  n10            1           main* idle  
  everything-else    up   infinite      1   futr f1
  everything-else    up   infinite      2   idle g1,n1
  secret       up   infinite      1   idle n2
alice$ sbatch -Q -w n1 -c 3 --wrap 'sleep 600'; sbatch -Q -p gpu --gres=gpu:v100:2,scratch:1G --wrap 'sleep 600'; sbatch -Q -w n10 --gres=gpu:1 -c 8 --wrap 'sleep 600'; for job in 1 2 3; do await $job RUNNING; done
alice$ for field in AllocMem AllocNodes Available Cluster Comment Cores CPUs CPUsState DefaultTime Disk Extra Features features_act Gres GresUsed Groups MaxCPUsPerNode Memory NodeAddr NodeAI NodeAIOT NodeHost Nodes OverSubscribe Partition PartitionName Port PreemptMode PriorityJobFactor PriorityTier Reason Reservation Root Size SocketCoreThread Sockets StateCompact StateLong StateComplete Threads Time TimeStamp User UserLong Weight; do sinfo -ah -O $field:=,nodelist: | sort | paste -sd'|' | sed "s/^/$field /"; done
  AllocMem 0=n[2,9]|1500=n1|4000=n10|500=g1
  AllocNodes all=g1,n[1-2,9-10]
  Available down=n9|up=g1,n[1-2,9-10]
  Cluster N/A=g1,n[1-2,9-10]
  Comment (null)=g1,n[1-2,9-10]
  Cores 2+=g1,n[1-2,9-10]
  CPUs 8+=g1,n[1-2,9-10]
  CPUsState 12/36/0/48=g1,n[1-2,9-10]
  DefaultTime 1:00:00=n[1-2,9-10]|n/a=g1,n[1-2,9]
  Disk 0+=g1,n[1-2,9-10]
  Extra (null)=g1,n[1-2,9-10]
  Features amd=g1|intel,ib=n[1-2]|intel=n[9-10]
  features_act amd=g1|intel,ib=n[1-2]|intel=n[9-10]
  Gres (null)=n[1-2,9]|gpu:2=n10|gpu:a100:2,gpu:v100:2,scratch:4G=g1
  GresUsed (null)=n[1-2,9]|gpu:1=n10|gpu:a100:0(IDX:N/A),gpu:v100:2(IDX:2-3),scratch:1073741824=g1
  Groups all=g1,n[1-2,9-10]|bob=n9
  MaxCPUsPerNode 12=g1|UNLIMITED=g1,n[1-2,9-10]
  Memory 16000+=g1,n[1-2,9-10]
  NodeAddr g1=g1|n10=n10|n1=n1|n2=n2|n9=n9
  NodeAI 3/2=g1,n[1-2,9-10]
  NodeAIOT 3/2/0/5=g1,n[1-2,9-10]
  NodeHost g1=g1|n10=n10|n1=n1|n2=n2|n9=n9
  Nodes 5=g1,n[1-2,9-10]
  OverSubscribe NO=g1,n[1-2,9-10]
  Partition bobs=n9|empty=|everything-else=g1,n1|gpu=g1|main*=n[1-2,9-10]|secret=n2
  PartitionName bobs=n9|empty=|everything-else=g1,n1|gpu=g1|main=n[1-2,9-10]|secret=n2
  Port 6818=g1,n[1-2,9-10]
  PreemptMode OFF=g1,n[1-2,9-10]
  PriorityJobFactor 1=g1,n[1-2,9-10]|7=g1
  PriorityTier 1=g1,n[1-2,9-10]|3=g1
  Reason none=g1,n[1-2,9-10]
  Reservation =g1,n[1-2,9-10]
  Root no=g1,n[1-2,9-10]
  Size 1-2=g1,n1|1-infinite=g1,n[1-2,9-10]|1=n9
  SocketCoreThread 1+:2+:1+=g1,n[1-2,9-10]
  Sockets 1+=g1,n[1-2,9-10]
  StateCompact alloc=n10|idle=n[2,9]|mix=g1,n1
  StateLong allocated=n10|idle=n[2,9]|mixed=g1,n1
  StateComplete allocated=n10|idle=n[2,9]|mixed=g1,n1
  Threads 1+=g1,n[1-2,9-10]
  Time 1-00:00:00=n[1-2,9-10]|3-00:00:00=g1|infinite=g1,n[1-2,9]
  TimeStamp Unknown=g1,n[1-2,9-10]
  User Unknown=g1,n[1-2,9-10]
  UserLong Unknown=g1,n[1-2,9-10]
  Weight 1+=g1,n[1-2,9-10]
alice$ for letter in c m d w X Y Z z; do sinfo -he -S $letter -o "%$letter=%N" | paste -sd' '; done
  8=n[1-2,9-10] 16=g1
  16000=n[1-2] 32768=n[9-10] 64000=g1
  0=g1,n[1-2] 2048=n[9-10]
  1=g1,n[1-2] 5=n[9-10]
  1=n[1-2] 2=g1,n[9-10]
  2=n[9-10] 8=g1,n[1-2]
  1=g1,n[1-2] 2=n[9-10]
  1:8:1=n[1-2] 2:2:2=n[9-10] 2:8:1=g1
alice$ sinfo -p empty -o %all; sinfo -h -S P -p main,empty -o '%2R|%3P|%1P|%.3P|%4a|%3N'; sinfo -h -t down -o '%a %D'; sinfo -h -p gpu -t down -o '%R %D'
  AVAIL|ACTIVE_FEATURES|CPUS|TMP_DISK|FREE_MEM|AVAIL_FEATURES|GROUPS|OVERSUBSCRIBE|RESERVATION|TIMELIMIT|MEMORY|HOSTNAMES|NODE_ADDR|PRIO_TIER|ROOT|JOB_SIZE|STATE|USER|VERSION|WEIGHT|S:C:T|NODES(A/I) |MAX_CPUS_PER_NODE |CPUS(A/I/O/T) |NODES |REASON |NODES(A/I/O/T) |GRES |TIMESTAMP |PRIO_JOB_FACTOR |DEFAULTTIME |PREEMPT_MODE |NODELIST |CPU_LOAD |PARTITION |PARTITION |ALLOCNODES |STATE |USER |CLUSTER |SOCKETS |CORES |THREADS 
  inactive|(null)|0|0|0|(null)|all|NO||infinite|0|||1|yes|1-infinite|n/a|root|N/A|0|0:0:0|0/0 |UNLIMITED |0/0/0/0 |0 |none |0/0/0/0 |(null) |Unknown |1 |infinite |OFF | |0.00 |empty |empty |all |n/a |root(0) |N/A |0 |0 |0 
  em|emp|e|emp|inac|   
  ma|ma*|*|ma*|up  |n[1
  gpu 0
alice$ for key in a,P -D,P h,P -l,P p,P r,P s,P -P '#P' N,P; do echo "$key:" $(sinfo -ah -S $key -o %R); done
  a,P: empty bobs everything-else gpu main secret
  -D,P: main everything-else bobs gpu secret empty
  h,P: secret bobs empty everything-else gpu main
  -l,P: bobs empty everything-else secret gpu main
  p,P: bobs empty everything-else main secret gpu
  r,P: bobs everything-else gpu main secret empty
  s,P: bobs everything-else empty gpu main secret
  -P: secret main gpu everything-else empty bobs
  #P: main gpu everything-else secret bobs empty
  N,P: everything-else gpu main secret bobs empty
alice$ sinfo -p gpu -o '%P %5k x'; sinfo -p gpu -O partition,bad:4x,nodes; SINFO_FORMAT=%D sinfo -h -p gpu; SINFO_FORMAT=%D sinfo -h -N -p gpu; sinfo -M unequal -p gpu -o %V
  PARTITION %5k x
  gpu %5k x
  PARTITION           xNODES               
  gpu                 x1                   
  1
  g1             1       gpu mix   
  CLUSTER: unequal
  CLUSTER
  unequal
  ! Invalid node format specification: k
  ! sinfo: error: Invalid job format specification: bad
alice$ sinfo -t bad; sinfo -n 'n[1'; sinfo -i 0; sinfo -l -O nodes; sinfo -M other; sinfo -T
  No reservations in the system
  ! sinfo: error: Bad state string: "bad"
  ! sinfo: error: valid states: unknown,down,idle,allocated,?,mixed,future,drain,drained,draining,no_respond,reserved,planned,blocked,cloud,completing,powering_down,powered_down,power_down,powering_up,fail,maint,reboot,reboot^
  ! sinfo: error: 'n[1' invalid entry for --nodes
  ! sinfo: error: Error: invalid entry for --iterate=0
  ! sinfo: fatal: Options -o(--format) and -l(--long) are mutually exclusive. Please remove one and retry.
  ! sinfo: error: No cluster 'other' known by database.
  ! sinfo: error: 'other' can't be reached now, or it is an invalid entry for --cluster.  Use 'sacctmgr list clusters' to see available clusters.
  ! sinfo: fatal: Could not get cluster information
root$ scontrol update node=n1,n9 state=drain reason=one; scontrol update node=n2,n10 state=fail reason=two; scontrol update node=n1 comment=c extra=e
alice$ sinfo -p main -O 'nodelist:4,statecompact:7,statelong:10,statecomplete,cpusstate:12,nodeaiot:8,userlong:'; sinfo -R -o '%E %N'; sinfo -h -R -S N -t mix -o '%E %N'; sinfo -h -n n1 -O comment:4,extra:
  NODESTATE  STATE     STATECOMPLETE       CPUS(A/I/O/TNODES(A/USER
  n10 failg  failing   allocated+fail      8/0/0/8     1/0/0/1 root(0)
  n2  fail   fail      idle+fail           0/8/0/8     0/1/0/1 root(0)
  n1  drng   draining  mixed+drain         3/0/5/8     1/0/0/1 root(0)
  n9  drain  drained   idle+drain          0/0/8/8     0/0/1/1 root(0)
  REASON NODELIST
  two n[2,10]
  one n[1,9]
  none g1
  one n1
  c   e
alice$ for states in alloc mix idle drain drained drng fail dr 'idle&drain' idle,mix future all; do echo "$states:" $(sinfo -aFh -t $states -o %N); done
  alloc: g1,n[1,10]
  mix: g1,n1
  idle: n[2,9]
  drain: n[1,9]
  drained: n9
  drng: n1
  fail: n[2,10]
  dr: n[1,9]
  idle&drain: n9
  idle,mix: g1,n[1-2,9]
  future: f1
  all: f1,g1,n[1-2,9-10]
root$ scontrol create reservation=m start=now duration=90 nodes=n1,n9,g1 flags=maint,ignore_jobs users=root; scontrol create reservation=a-long-reservation-name start=now duration=unlimited nodes=n2 flags=ignore_jobs users=root; scontrol create reservation=later start=now+400days duration=1-2 nodes=n1 users=root
  Reservation created: m
  Reservation created: a-long-reservation-name
  Reservation created: later
alice$ eventually 'sinfo -h -n g1 -o %t | grep -q "\\$"'; sinfo -T; sinfo -Th; sinfo -h -p main,gpu -O 'nodelist:4,statecompact:7,statelong:10,statecomplete:40,reservation:'
  RESV_NAME                   STATE           START_TIME             END_TIME     DURATION  NODELIST
  m                          ACTIVE  YYYY-MM-DDThh:mm:ss  YYYY-MM-DDThh:mm:ss     01:30:00  g1,n[1,9]
  a-long-reservation-name    ACTIVE  YYYY-MM-DDThh:mm:ss  YYYY-MM-DDThh:mm:ss  365-00:00:00  n2
  later                    INACTIVE  YYYY-MM-DDThh:mm:ss  YYYY-MM-DDThh:mm:ss   1-02:00:00  n1
  m            ACTIVE  YYYY-MM-DDThh:mm:ss  YYYY-MM-DDThh:mm:ss     01:30:00  g1,n[1,9]
  a-long-reservation-name    ACTIVE  YYYY-MM-DDThh:mm:ss  YYYY-MM-DDThh:mm:ss  365-00:00:00  n2
  later      INACTIVE  YYYY-MM-DDThh:mm:ss  YYYY-MM-DDThh:mm:ss   1-02:00:00  n1
  n1  drng$  draining$ mixed+drain+maintenance+reserved        m
  n9  drain$ drained$  idle+drain+maintenance+reserved         m
  n2  fail   fail      idle+fail+reserved                      a-long-reservation-name
  n10 failg  failing   allocated+fail                          
  g1  mix$   mixed$    mixed+maintenance+reserved              m
root$ scontrol update node=n1,n2,n9,n10 state=resume; eventually '! sinfo -h -o %t | grep -q "\\*"'; sinfo -h -p main -o '%N %t %T'
  n1 mix$ mixed$
  n9 maint maint
  n2 resv reserved
  n10 alloc allocated
