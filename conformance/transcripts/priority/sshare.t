cluster: deep
# Fair Tree on four levels, and sshare's options. Slurm works out fair share when it starts.
root$ daemon stop controller; daemon start controller; eventually 'sshare -nPU -u dave -A guests -o fairshare | grep -q "[1-9]"'
root$ sshare -alm
  Account                    User    Partition  RawShares  NormShares    RawUsage   NormUsage  EffectvUsage  FairShare    LevelFS                    GrpTRESMins                    TRESRunMins 
  -------------------- ---------- ------------ ---------- ----------- ----------- ----------- ------------- ---------- ---------- ------------------------------ ------------------------------ 
  root                                                       0.000000           0                  1.000000                                                      cpu=0,mem=0,energy=0,node=0,b+ 
   root                      root                       1    0.009901           0    0.000000      0.000000   1.000000        inf                                cpu=0,mem=0,energy=0,node=0,b+ 
   arts                                                30    0.297030           0    0.000000      0.000000                   inf cpu=100000,mem=10000000,gres/+ cpu=0,mem=0,energy=0,node=0,b+ 
    arts                    alice                       1    0.250000           0    0.000000      0.000000   1.000000        inf                                cpu=0,mem=0,energy=0,node=0,b+ 
    arts                      bob                       1    0.250000           0    0.000000      0.000000   1.000000        inf                                cpu=0,mem=0,energy=0,node=0,b+ 
    arts                    carol          gpu          1    0.250000           0    0.000000      0.000000   1.000000        inf                                cpu=0,mem=0,energy=0,node=0,b+ 
    arts                    carol         main          1    0.250000           0    0.000000      0.000000   1.000000        inf                                cpu=0,mem=0,energy=0,node=0,b+ 
   idle1                                                5    0.049505           0    0.000000      0.000000                   inf                                cpu=0,mem=0,energy=0,node=0,b+ 
    idle1                   alice                       1    1.000000           0    0.000000      0.000000   1.000000        inf                                cpu=0,mem=0,energy=0,node=0,b+ 
   idle2                                                5    0.049505           0    0.000000      0.000000                   inf                                cpu=0,mem=0,energy=0,node=0,b+ 
    idle2                   alice                       1    0.250000           0    0.000000      0.000000   1.000000        inf                                cpu=0,mem=0,energy=0,node=0,b+ 
    idle2                     bob                       3    0.750000           0    0.000000      0.000000   1.000000        inf                                cpu=0,mem=0,energy=0,node=0,b+ 
   none                                                 0    0.000000           0    0.000000      0.000000              0.000000                                cpu=0,mem=0,energy=0,node=0,b+ 
    none                    alice                       1    1.000000           0    0.000000      0.000000   0.050000        inf                                cpu=0,mem=0,energy=0,node=0,b+ 
   science                                             60    0.594059           0    0.000000      0.000000                   inf                                cpu=0,mem=0,energy=0,node=0,b+ 
    biology                                             2    0.222222           0    0.000000      0.000000                   inf                                cpu=0,mem=0,energy=0,node=0,b+ 
     biology                alice                       1    0.200000           0    0.000000      0.000000   1.000000        inf                                cpu=0,mem=0,energy=0,node=0,b+ 
     biology                  bob                       3    0.600000           0    0.000000      0.000000   1.000000        inf                                cpu=0,mem=0,energy=0,node=0,b+ 
     biology                carol                       1    0.200000           0    0.000000      0.000000   1.000000        inf                                cpu=0,mem=0,energy=0,node=0,b+ 
     biology                 dave                  parent    0.222222           0    0.000000      0.000000   1.000000                                           cpu=0,mem=0,energy=0,node=0,b+ 
    guests                                         parent    0.594059           0    0.000000      0.000000                                                      cpu=0,mem=0,energy=0,node=0,b+ 
     guests                   bob                       2    0.222222           0    0.000000      0.000000   1.000000        inf                                cpu=0,mem=0,energy=0,node=0,b+ 
     guests                  dave                       2    0.222222           0    0.000000      0.000000   1.000000        inf                                cpu=0,mem=0,energy=0,node=0,b+ 
    physics                                             3    0.333333           0    0.000000      0.000000                   inf                                cpu=0,mem=0,energy=0,node=0,b+ 
     physics                 dave                       1    0.166667           0    0.000000      0.000000   1.000000        inf                                cpu=0,mem=0,energy=0,node=0,b+ 
     optics                                             4    0.666667           0    0.000000      0.000000                   inf                                cpu=0,mem=0,energy=0,node=0,b+ 
      optics                alice                       2    0.666667           0    0.000000      0.000000   1.000000        inf                                cpu=0,mem=0,energy=0,node=0,b+ 
      optics                  bob                       1    0.333333           0    0.000000      0.000000   1.000000        inf                                cpu=0,mem=0,energy=0,node=0,b+ 
     theory                                             1    0.166667           0    0.000000      0.000000                   inf                                cpu=0,mem=0,energy=0,node=0,b+ 
      theory                carol                  parent    0.166667           0    0.000000      0.000000   1.000000                                           cpu=0,mem=0,energy=0,node=0,b+ 
      theory                 dave                  parent    0.166667           0    0.000000      0.000000   1.000000                                           cpu=0,mem=0,energy=0,node=0,b+ 
alice$ sshare
  Account                    User  RawShares  NormShares    RawUsage  EffectvUsage  FairShare 
  -------------------- ---------- ---------- ----------- ----------- ------------- ---------- 
  root                                          0.000000           0      1.000000            
   arts                                   30    0.297030           0      0.000000            
    arts                    alice          1    0.250000           0      0.000000   1.000000 
   idle1                                   5    0.049505           0      0.000000            
    idle1                   alice          1    1.000000           0      0.000000   1.000000 
   idle2                                   5    0.049505           0      0.000000            
    idle2                   alice          1    0.250000           0      0.000000   1.000000 
   none                                    0    0.000000           0      0.000000            
    none                    alice          1    1.000000           0      0.000000   0.050000 
   science                                60    0.594059           0      0.000000            
    biology                                2    0.222222           0      0.000000            
     biology                alice          1    0.200000           0      0.000000   1.000000 
    guests                            parent    0.594059           0      0.000000            
    physics                                3    0.333333           0      0.000000            
     optics                                4    0.666667           0      0.000000            
      optics                alice          2    0.666667           0      0.000000   1.000000 
     theory                                1    0.166667           0      0.000000            
alice$ sshare -U; sshare -np -u bob,2003 -U
  Account                    User  RawShares  NormShares    RawUsage  EffectvUsage  FairShare 
  -------------------- ---------- ---------- ----------- ----------- ------------- ---------- 
  arts                      alice          1    0.250000           0      0.000000   1.000000 
  idle1                     alice          1    1.000000           0      0.000000   1.000000 
  idle2                     alice          1    0.250000           0      0.000000   1.000000 
  none                      alice          1    1.000000           0      0.000000   0.050000 
  biology                   alice          1    0.200000           0      0.000000   1.000000 
  optics                    alice          2    0.666667           0      0.000000   1.000000 
  arts|bob|1|0.250000|0|0.000000|1.000000|
  arts|carol|1|0.250000|0|0.000000|1.000000|
  arts|carol|1|0.250000|0|0.000000|1.000000|
  idle2|bob|3|0.750000|0|0.000000|1.000000|
  biology|bob|3|0.600000|0|0.000000|1.000000|
  biology|carol|1|0.200000|0|0.000000|1.000000|
  guests|bob|2|0.222222|0|0.000000|1.000000|
  optics|bob|1|0.333333|0|0.000000|1.000000|
  theory|carol|parent|0.166667|0|0.000000|1.000000|
alice$ sshare -A physics,ARTS -u dave,carol -m; sshare -A nope
  Account                    User    Partition  RawShares  NormShares    RawUsage  EffectvUsage  FairShare 
  -------------------- ---------- ------------ ---------- ----------- ----------- ------------- ---------- 
  arts                                                 30    0.297030           0      0.000000            
   arts                     carol          gpu          1    0.250000           0      0.000000   1.000000 
   arts                     carol         main          1    0.250000           0      0.000000   1.000000 
  physics                                               3    0.333333           0      0.000000            
   physics                   dave                       1    0.166667           0      0.000000   1.000000 
  Account                    User  RawShares  NormShares    RawUsage  EffectvUsage  FairShare 
  -------------------- ---------- ---------- ----------- ----------- ------------- ---------- 
alice$ sshare -v -h -M deep -A none
  CLUSTER: deep
  none                                     0    0.000000           0      0.000000            
   none                     alice          1    1.000000           0      0.000000   0.050000 
  ! Users requested:
  ! 	: alice
  ! Accounts requested:
  ! 	: none
alice$ sshare -e
  Account           Cluster           EffectvUsage      FairShare        
  GrpTRESMins       GrpTRESRaw        ID                LevelFS          
  NormShares        NormUsage         Partition         RawShares        
  RawUsage          TRESRunMins       User             
alice$ sshare -o bad
  ! sshare: error: Invalid field requested: "bad"
  [1]
alice$ sshare -o acc%30,u%-8,levelfs,par%3,rawu,normu,eff,fair,cluster -A arts -a
                         Account User        LevelFS Par    RawUsage   NormUsage  EffectvUsage  FairShare    Cluster 
  ------------------------------ -------- ---------- --- ----------- ----------- ------------- ---------- ---------- 
                            arts                 inf               0    0.000000      0.000000                  deep 
                            arts alice           inf               0    0.000000      0.000000   1.000000       deep 
                            arts bob             inf               0    0.000000      0.000000   1.000000       deep 
                            arts carol           inf gpu           0    0.000000      0.000000   1.000000       deep 
                            arts carol           inf ma+           0    0.000000      0.000000   1.000000       deep 
alice$ sshare -P -A arts -o account,GrpTRESMins,GrpTRESRaw
  Account|GrpTRESMins|GrpTRESRaw
  arts|cpu=100000,mem=10000000,gres/gpu=500|cpu=0,mem=0,energy=0,node=0,billing=0,fs/disk=0,vmem=0,pages=0,gres/gpu=0,gres/gpu:t4=0,gres/gpumem=0,gres/gpuutil=0,license/matlab=0
   arts||cpu=0,mem=0,energy=0,node=0,billing=0,fs/disk=0,vmem=0,pages=0,gres/gpu=0,gres/gpu:t4=0,gres/gpumem=0,gres/gpuutil=0,license/matlab=0
# One job moves its user behind her colleague, their account behind its siblings, and so on up the tree.
alice$ sbatch -Q -A optics -n4 --wrap 'sleep 2'; settled 1
root$ daemon stop controller; daemon start controller; PATIENCE=90 eventually 'sshare -nPU -u alice -A optics -o effectvusage | grep -q ^1'
root$ sshare -aP -o account,user,normusage,effectvusage,fairshare,levelfs
  Account|User|NormUsage|EffectvUsage|FairShare|LevelFS
  root|||1.000000||
   root|root|0.000000|0.000000|1.000000|inf
   arts||0.000000|0.000000||inf
    arts|alice|0.000000|0.000000|1.000000|inf
    arts|bob|0.000000|0.000000|1.000000|inf
    arts|carol|0.000000|0.000000|1.000000|inf
    arts|carol|0.000000|0.000000|1.000000|inf
   idle1||0.000000|0.000000||inf
    idle1|alice|0.000000|0.000000|1.000000|inf
   idle2||0.000000|0.000000||inf
    idle2|alice|0.000000|0.000000|1.000000|inf
    idle2|bob|0.000000|0.000000|1.000000|inf
   none||0.000000|0.000000||0.000000
    none|alice|0.000000|0.000000|0.050000|inf
   science||1.000000|1.000000||0.594059
    biology||0.000000|0.000000||inf
     biology|alice|0.000000|0.000000|0.600000|inf
     biology|bob|0.000000|0.000000|0.600000|inf
     biology|carol|0.000000|0.000000|0.600000|inf
     biology|dave|0.000000|0.000000|0.600000|
    guests||0.000000|0.000000||
     guests|bob|0.000000|0.000000|0.600000|inf
     guests|dave|0.000000|0.000000|0.600000|inf
    physics||1.000000|1.000000||0.333333
     physics|dave|0.000000|0.000000|0.300000|inf
     optics||1.000000|1.000000||0.666667
      optics|alice|1.000000|1.000000|0.100000|0.666667
      optics|bob|0.000000|0.000000|0.150000|inf
     theory||0.000000|0.000000||inf
      theory|carol|0.000000|0.000000|0.300000|
      theory|dave|0.000000|0.000000|0.300000|
root$ echo PriorityFlags=NO_FAIR_TREE >>$SLURM_CONF; daemon stop controller; daemon start controller; eventually 'sshare -nP -A root -o fairshare | grep -q 0.5'
root$ sshare -aP -o account,user,normshares,effectvusage,fairshare; sshare -l -A none
  Account|User|NormShares|EffectvUsage|FairShare
  root||1.000000|1.000000|0.500000
   root|root|0.009901|0.000000|1.000000
   arts||0.297030|0.000000|1.000000
    arts|alice|0.074257|0.000000|1.000000
    arts|bob|0.074257|0.000000|1.000000
    arts|carol|0.074257|0.000000|1.000000
    arts|carol|0.074257|0.000000|1.000000
   idle1||0.049505|0.000000|1.000000
    idle1|alice|0.049505|0.000000|1.000000
   idle2||0.049505|0.000000|1.000000
    idle2|alice|0.012376|0.000000|1.000000
    idle2|bob|0.037129|0.000000|1.000000
   none||0.000000|0.000000|0.000000
    none|alice|0.000000|0.000000|0.000000
   science||0.594059|1.000000|0.311362
    biology||0.132013|0.222222|0.311362
     biology|alice|0.026403|0.044444|0.311362
     biology|bob|0.079208|0.133333|0.311362
     biology|carol|0.026403|0.044444|0.311362
     biology|dave|0.132013|0.222222|0.311362
    guests||0.594059|1.000000|0.311362
     guests|bob|0.132013|0.222222|0.311362
     guests|dave|0.132013|0.222222|0.311362
    physics||0.198020|1.000000|0.030186
     physics|dave|0.033003|0.166667|0.030186
     optics||0.132013|1.000000|0.005244
      optics|alice|0.088009|1.000000|0.000380
      optics|bob|0.044004|0.333333|0.005244
     theory||0.033003|0.166667|0.030186
      theory|carol|0.033003|0.166667|0.030186
      theory|dave|0.033003|0.166667|0.030186
  Account                    User  RawShares  NormShares    RawUsage   NormUsage  EffectvUsage  FairShare                    GrpTRESMins                    TRESRunMins 
  -------------------- ---------- ---------- ----------- ----------- ----------- ------------- ---------- ------------------------------ ------------------------------ 
  none                                     0    0.000000           0    0.000000      0.000000   0.000000                                cpu=0,mem=0,energy=0,node=0,b+ 
root$ sacctmgr -i modify account physics set RawUsage=0 >/dev/null 2>&1; eventually 'test "$(sshare -anP -o rawusage | sort -u)" = 0'
