cluster: deep
# Every factor but age, and sprio's options. Slurm works out fair share when it is reconfigured.
root$ scontrol reconfigure; eventually 'sshare -nPU -u dave -A guests -o fairshare | grep -q "[1-9]"'
alice$ sbatch -Q -A optics -p closed --wrap true
bob$ sbatch -Q -A optics -p closed -N2 -q high --nice=5 --wrap true; sbatch -Q -A arts -p closed,shut -n5 --mem=3G --wrap true
carol$ sbatch -Q -A theory -p shut --gres=gpu:2 -L matlab:3 -n3 -c4 --wrap true
dave$ for more in -n12 -H '-d afterok:1' '-b now+1hour' '-a 1-4'; do sbatch -Q -A guests -p closed $more --wrap true; done
root$ sbatch -Q -p closed --priority=777 --wrap true; sbatch -Q -p closed --nice=-50 --wrap true
alice$ sbatch -Q -A optics -p closed --nice=1000000 --wrap true; eventually 'sprio -h -j9 | grep -q .'
alice$ scontrol update job=1 sitefactor=4
  ! Access/permission denied for job 1
  [1]
root$ scontrol update job=1 sitefactor=42; scontrol update job=2 sitefactor=2147483646
  ! scontrol: error: SiteFactor value out of range (+/- 2147483645). Value ignored
  [1]
alice$ sprio
            JOBID PARTITION   PRIORITY       SITE      ASSOC  FAIRSHARE    JOBSIZE  PARTITION        QOS                 TRES
                1 closed        103659         42        700     100000       1823       1000          0 cpu=62,mem=-3,node=3
                2 closed        108062          0        233     100000       3646       1000       3000 cpu=125,mem=-6,node=
                3 closed        103776          0          0     100000       2448       1000          0 cpu=312,mem=-19,node
                3 shut          102969          0          0     100000       2448        286          0 cpu=208,mem=-8,node=
                4 shut          106095          0        233     100000       3542        286          0 cpu=500,mem=-15,node
                5 closed        105522          0        233     100000       3542       1000          0 cpu=750,mem=-38,node
                9 closed        103150          0        233     100000       1823       1000          0 cpu=62,mem=-3,node=3
               10 closed           777          0          0          0          0          0          0                     
               11 closed        102967          0          0     100000       1823       1000          0 cpu=62,mem=-3,node=3
               12 closed             1          0        700     100000       1823       1000          0 cpu=62,mem=-3,node=3
alice$ sprio -l
            JOBID PARTITION     USER  ACCOUNT   PRIORITY       SITE        AGE      ASSOC  FAIRSHARE    JOBSIZE  PARTITION    QOSNAME        QOS        NICE                 TRES
                1 closed       alice   optics     103659         42          0        700     100000       1823       1000     normal          0           0 cpu=62,mem=-3,node=3
                2 closed         bob   optics     108062          0          0        233     100000       3646       1000       high       3000           5 cpu=125,mem=-6,node=
                3 closed         bob     arts     103776          0          0          0     100000       2448       1000     normal          0           0 cpu=312,mem=-19,node
                3 shut           bob     arts     102969          0          0          0     100000       2448        286     normal          0           0 cpu=208,mem=-8,node=
                4 shut         carol   theory     106095          0          0        233     100000       3542        286     normal          0           0 cpu=500,mem=-15,node
                5 closed        dave   guests     105522          0          0        233     100000       3542       1000     normal          0           0 cpu=750,mem=-38,node
                9 closed        dave   guests     103150          0          0        233     100000       1823       1000     normal          0           0 cpu=62,mem=-3,node=3
               10 closed        root     root        777          0          0          0          0          0          0     normal          0           0                     
               11 closed        root     root     102967          0          0          0     100000       1823       1000     normal          0         -50 cpu=62,mem=-3,node=3
               12 closed       alice   optics          1          0          0        700     100000       1823       1000     normal          0     1000000 cpu=62,mem=-3,node=3
alice$ sprio -n
            JOBID PARTITION PRIORITY   ASSOC      FAIRSHARE  JOBSIZE    PARTITION  QOS        TRES                
                1 closed    0.00002413 1.0000000  1.0000000  0.1822917  1.0000000  0.0000000  cpu=0.06,mem=0.02,no
                2 closed    0.00002516 0.3333333  1.0000000  0.3645833  1.0000000  1.0000000  cpu=0.12,mem=0.03,no
                3 closed    0.00002416 0.0000000  1.0000000  0.2447917  1.0000000  0.0000000  cpu=0.31,mem=0.10,no
                3 shut      0.00002397 0.0000000  1.0000000  0.2447917  0.2857143  0.0000000  cpu=0.21,mem=0.04,no
                4 shut      0.00002470 0.3333333  1.0000000  0.3541667  0.2857143  0.0000000  cpu=0.50,mem=0.07,no
                5 closed    0.00002456 0.3333333  1.0000000  0.3541667  1.0000000  0.0000000  cpu=0.75,mem=0.19,no
                9 closed    0.00002401 0.3333333  1.0000000  0.1822917  1.0000000  0.0000000  cpu=0.06,mem=0.02,no
               10 closed    777.000000 0          0          0          0          0                              
               11 closed    0.00002397 0.0000000  1.0000000  0.1822917  1.0000000  0.0000000  cpu=0.06,mem=0.02,no
               12 closed    0.00000000 1.0000000  1.0000000  0.1822917  1.0000000  0.0000000  cpu=0.06,mem=0.02,no
alice$ sprio -ln -u alice,2002
            JOBID PARTITION     USER  ACCOUNT PRIORITY   AGE        ASSOC      FAIRSHARE  JOBSIZE    PARTITION  QOSNAME    QOS        TRES                
                1 closed       alice   optics 0.00002413 0.0000000  1.0000000  1.0000000  0.1822917  1.0000000  normal     0.0000000  cpu=0.06,mem=0.02,no
                2 closed         bob   optics 0.00002516 0.0000000  0.3333333  1.0000000  0.3645833  1.0000000  high       1.0000000  cpu=0.12,mem=0.03,no
                3 closed         bob     arts 0.00002416 0.0000000  0.0000000  1.0000000  0.2447917  1.0000000  normal     0.0000000  cpu=0.31,mem=0.10,no
                3 shut           bob     arts 0.00002397 0.0000000  0.0000000  1.0000000  0.2447917  0.2857143  normal     0.0000000  cpu=0.21,mem=0.04,no
               12 closed       alice   optics 0.00000000 0.0000000  1.0000000  1.0000000  0.1822917  1.0000000  normal     0.0000000  cpu=0.06,mem=0.02,no
alice$ sprio -w; sprio -wl; sprio -wn; sprio -hwln
            JOBID PARTITION   PRIORITY       SITE      ASSOC  FAIRSHARE    JOBSIZE  PARTITION        QOS                 TRES
          Weights                               1        700     100000      10000       1000       3000 GRES/gpu=3000,CPU=10
            JOBID PARTITION     USER  ACCOUNT   PRIORITY       SITE        AGE      ASSOC  FAIRSHARE    JOBSIZE  PARTITION    QOSNAME        QOS        NICE                 TRES
          Weights                                                 1          0        700     100000      10000       1000                  3000             GRES/gpu=3000,CPU=10
            JOBID PARTITION PRIORITY   ASSOC      FAIRSHARE  JOBSIZE    PARTITION  QOS        TRES                
          Weights                      700        100000     10000      1000       3000                           
          Weights                                        0          700        100000     10000      1000                  3000                           
alice$ sprio -o '%i|%r|%u|%o|%n|%Y|%y|%S|%a|%A|%b|%B|%f|%F|%j|%J|%p|%P|%q|%Q|%N|%t|%T|%c'
  JOBID|PARTITION|USER|ACCOUNT|QOSNAME|PRIORITY|PRIORITY|SITE|AGE|AGE|ASSOC|ASSOC|FAIRSHARE|FAIRSHARE|JOBSIZE|JOBSIZE|PARTITION|PARTITION|QOS|QOS|NICE|TRES|TRES|CLUSTER
  1|closed|alice|optics|normal|103659|0.00002413505961|42|0.0000000|0|1.0000000|700|1.0000000|100000|0.1822917|1823|1.0000000|1000|0.0000000|0|0|cpu=0.06,mem=0.02,node=0.50|cpu=62,mem=-3,node=35|(null)
  2|closed|bob|optics|high|108062|0.00002516035845|0|0.0000000|0|0.3333333|233|1.0000000|100000|0.3645833|3646|1.0000000|1000|1.0000000|3000|5|cpu=0.12,mem=0.03,node=1.00|cpu=125,mem=-6,node=70|(null)
  3|closed|bob|arts|normal|103776|0.00002416228333|0|0.0000000|0|0.0000000|0|1.0000000|100000|0.2447917|2448|1.0000000|1000|0.0000000|0|0|cpu=0.31,mem=0.10,node=0.50|cpu=312,mem=-19,node=35|(null)
  3|shut|bob|arts|normal|102969|0.00002397440474|0|0.0000000|0|0.0000000|0|1.0000000|100000|0.2447917|2448|0.2857143|286|0.0000000|0|0|cpu=0.21,mem=0.04,node=0.50|cpu=208,mem=-8,node=35|(null)
  4|shut|carol|theory|normal|106095|0.00002470233345|0|0.0000000|0|0.3333333|233|1.0000000|100000|0.3541667|3542|0.2857143|286|0.0000000|0|0|cpu=0.50,mem=0.07,node=0.50,gres/gpu=0.50,license/matlab=0.30|cpu=500,mem=-15,node=35,gres/gpu=1500,license/matlab=15|(null)
  5|closed|dave|guests|normal|105522|0.00002456887160|0|0.0000000|0|0.3333333|233|1.0000000|100000|0.3541667|3542|1.0000000|1000|0.0000000|0|0|cpu=0.75,mem=0.19,node=0.50|cpu=750,mem=-38,node=35|(null)
  9|closed|dave|guests|normal|103150|0.00002401662642|0|0.0000000|0|0.3333333|233|1.0000000|100000|0.1822917|1823|1.0000000|1000|0.0000000|0|0|cpu=0.06,mem=0.02,node=0.50|cpu=62,mem=-3,node=35|(null)
  10|closed|root|root|normal|777|777.00000000000000|0|0|0|0|0|0|0|0|0|0|0|0|0|0|||(null)
  11|closed|root|root|normal|102967|0.00002397394080|0|0.0000000|0|0.0000000|0|1.0000000|100000|0.1822917|1823|1.0000000|1000|0.0000000|0|-50|cpu=0.06,mem=0.02,node=0.50|cpu=62,mem=-3,node=35|(null)
  12|closed|alice|optics|normal|1|0.00000000023283|0|0.0000000|0|1.0000000|700|1.0000000|100000|0.1822917|1823|1.0000000|1000|0.0000000|0|1000000|cpu=0.06,mem=0.02,node=0.50|cpu=62,mem=-3,node=35|(null)
alice$ sprio -j4 -o '%5i|%.5u|%.2Y|%8a|%.6T|%zx|%i'
  JOBID| USER|PR|AGE     |  TRES|JOBID
  4    |carol|10|0.000000|cpu=50|4
  ! sprio: error: Invalid job format specification: z
alice$ for keys in -i u -r o n -Y u,-y; do sprio -h -S$keys -o %i:%r | xargs; done
  12:closed 11:closed 10:closed 9:closed 5:closed 4:shut 3:closed 3:shut 2:closed 1:closed
  1:closed 12:closed 2:closed 3:closed 3:shut 4:shut 5:closed 9:closed 10:closed 11:closed
  3:shut 4:shut 1:closed 2:closed 3:closed 5:closed 9:closed 10:closed 11:closed 12:closed
  3:closed 3:shut 5:closed 9:closed 1:closed 2:closed 12:closed 10:closed 11:closed 4:shut
  2:closed 1:closed 3:closed 3:shut 4:shut 5:closed 9:closed 10:closed 11:closed 12:closed
  2:closed 4:shut 5:closed 3:closed 1:closed 9:closed 3:shut 11:closed 10:closed 12:closed
  1:closed 12:closed 2:closed 3:closed 3:shut 4:shut 5:closed 9:closed 11:closed 10:closed
alice$ sprio -h -p shut; sprio -h -j 9_2; sprio --sibling -M deep --local -j1; SPRIO_FORMAT=%Y sprio -j2
                3 shut          102969          0          0     100000       2448        286          0 cpu=208,mem=-8,node=
                4 shut          106095          0        233     100000       3542        286          0 cpu=500,mem=-15,node
                9 closed        103150          0        233     100000       1823       1000          0 cpu=62,mem=-3,node=3
            JOBID PARTITION   PRIORITY       SITE      ASSOC  FAIRSHARE    JOBSIZE  PARTITION        QOS                 TRES
                1 closed        103659         42        700     100000       1823       1000          0 cpu=62,mem=-3,node=3
  PRIORITY
  108062
alice$ sprio -j x
  ! sprio: error: Invalid job id: x
  [1]
alice$ sprio -v -u nobody1
  -----------------------------
  format     = (null)
  job_flag   = 0
  jobs       = (null)
  partition  = (null)
  users      = nobody1
  verbose    = 1
  -----------------------------
  
  
            JOBID PARTITION     USER   PRIORITY       SITE      ASSOC  FAIRSHARE    JOBSIZE  PARTITION        QOS                 TRES
  ! sprio: error: Invalid user: nobody1
  ! 
alice$ squeue -h -S i -o '%i %P %Q %y'
  1 closed 103659 0
  2 closed 108062 5
  3 closed,shut 103776 0
  4 shut 106095 0
  5 closed 105522 0
  6 closed 0 0
  7 closed 103150 0
  8 closed 103150 0
  9_[1-4] closed 103150 0
  10 closed 777 0
  11 closed 102967 -50
  12 closed 1 1000000
alice$ squeue -h -P -j 3 -o '%i %P %Q'
  3 closed 103776
  3 shut 102969
# Billing weights.
alice$ sbatch -Q -A optics -p gpu --gres=gpu:1 -c3 --mem=5G -L matlab:1 --wrap 'sleep 600'; await 13 RUNNING
alice$ scontrol show job 4 | grep ReqTRES; scontrol show job 13 | grep TRES=
     ReqTRES=cpu=12,mem=6000M,node=1,billing=15,gres/gpu=2,license/matlab=3
     ReqTRES=cpu=3,mem=5G,node=1,billing=10,gres/gpu=1,license/matlab=1
     AllocTRES=cpu=3,mem=5G,node=1,billing=10,gres/gpu=1,gres/gpu:t4=1,license/matlab=1
alice$ scontrol show partition | grep TRES; scontrol show node | grep CfgTRES
     TRES=cpu=32,mem=96000M,node=3,billing=32,gres/gpu=4,gres/gpu:t4=4,license/matlab=10
     TRES=cpu=16,mem=62.50G,node=1,billing=77,gres/gpu=4,gres/gpu:t4=4,license/matlab=10
     TRESBillingWeights=CPU=1.5,Mem=0.25G,GRES/gpu=2.0,license/matlab=3
     TRES=cpu=16,mem=32000M,node=2,billing=16,license/matlab=10
     TRES=cpu=24,mem=80000M,node=2,billing=98,gres/gpu=4,gres/gpu:t4=4,license/matlab=10
     TRESBillingWeights=CPU=0.5,Mem=1G,Node=4
     CfgTRES=cpu=8,mem=16000M,billing=8
     CfgTRES=cpu=8,mem=16000M,billing=19
     CfgTRES=cpu=16,mem=62.50G,billing=70,gres/gpu=4,gres/gpu:t4=4
alice$ sshare -P -U -A optics -o TRESRunMins
  TRESRunMins
  cpu=180,mem=307200,energy=0,node=60,billing=600,fs/disk=0,vmem=0,pages=0,gres/gpu=60,gres/gpu:t4=60,gres/gpumem=0,gres/gpuutil=0,license/matlab=60
# A job trades places with its owner's others through their nice values.
carol$ for n in 1 2 3 4; do sbatch -Q -A biology -p closed --nice=${n}0 -n$n --wrap true; done
carol$ scontrol top 16; squeue -h --me -S i -o '%i %Q %y'
  4 106095 0
  14 103072 78
  15 103277 89
  16 103757 -176
  17 103688 109
carol$ for n in 1 2 3; do sbatch -Q -A theory -p closed --wrap true; done; scontrol top 20; squeue -h -j 18,19,20 -S i -o '%i %Q %y'
  18 103149 1
  19 103149 1
  20 103150 0
root$ scontrol fsdampeningfactor 3; scontrol fsdampeningfactor x; scontrol show config | grep -E '^(Prio|Fair)'
  FairShareDampeningFactor = 3
  PriorityParameters      = (null)
  PrioritySiteFactorParameters = (null)
  PrioritySiteFactorPlugin = (null)
  PriorityDecayHalfLife   = 00:00:00
  PriorityCalcPeriod      = 00:01:00
  PriorityFavorSmall      = no
  PriorityFlags           = 
  PriorityMaxAge          = 7-00:00:00
  PriorityType            = priority/multifactor
  PriorityUsageResetPeriod = YEARLY
  PriorityWeightAge       = 0
  PriorityWeightAssoc     = 700
  PriorityWeightFairShare = 100000
  PriorityWeightJobSize   = 10000
  PriorityWeightPartition = 1000
  PriorityWeightQOS       = 3000
  PriorityWeightTRES      = GRES/gpu=3000,CPU=1000,Mem=-200,Node=70,license/matlab=50
  ! invalid dampening factor: x
alice$ scontrol fsdampeningfactor 2
  ! slurm_set_fs_dampeningfactor error: Permission denied
  [1]
