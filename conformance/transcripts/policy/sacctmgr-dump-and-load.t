cluster: limits
# The file of accounts, written and read.
root$ (sacctmgr -i add qos q1 && sacctmgr -i add account ml parent=science description="Machine learning" grptres=gres/gpu=2,mem=5G maxwall=1-0 qos+=q1 fairshare=parent && sacctmgr -i add user dave account=ml partition=gpu maxjobs=2 adminlevel=operator && sacctmgr -i add coordinator account=ml names=alice) >/dev/null
root$ sacctmgr dump limits file=/home/a.cfg 2>/dev/null; grep -v '^#' /home/a.cfg
  Cluster - 'limits':Fairshare=1:QOS='normal'
  Parent - 'root'
  User - 'root':DefaultAccount='root':AdminLevel='Administrator':Fairshare=1
  Account - 'science':Description='science':Organization='science':Fairshare=1
  Parent - 'science'
  Account - 'chemistry':Description='chemistry':Organization='science':Fairshare=1
  Account - 'ml':Description='machine learning':Organization='science':Fairshare=2147483647:GrpTRES=gres/gpu=2,mem=5G:MaxWallDurationPerJob=1440:QOS='+q1'
  Account - 'physics':Description='physics':Organization='science':Fairshare=1
  Parent - 'chemistry'
  User - 'carol':DefaultAccount='chemistry':Fairshare=1
  Parent - 'ml'
  User - 'dave':Partition='gpu':DefaultAccount='ml':AdminLevel='Operator':Fairshare=1:MaxJobs=2
  Parent - 'physics'
  User - 'alice':DefaultAccount='physics':Coordinator='ml':Fairshare=1
  User - 'bob':DefaultAccount='physics':Fairshare=1
root$ cat > /home/b.cfg <<'END'
> Cluster - limits:MaxJobs=50
> Parent - root
> Account - arts:Description='Fine Arts':FairShare=7:MaxTRESPerJob=node=1:MaxWallDurationPerJob=40
> Parent - arts
> User - bob:MaxJobs=3:QOS=q1
> User - zoe:DefaultAccount=arts:Coordinator='arts'
> END
root$ sacctmgr -i load /home/b.cfg >/dev/null 2>&1; sacctmgr -nP show assoc account=arts,physics format=account,user,share,maxjobs,maxtres,maxwall,qos; sacctmgr -nP show user withcoord
  arts||7|50|node=1|00:40:00|normal
  arts|bob|1|3|node=1|00:40:00|q1
  arts|zoe|1|50|node=1|00:40:00|normal
  physics||1|50|||normal
  physics|alice|1|50|||normal
  physics|bob|1|50|||normal
  alice|physics|None|ml
  bob|physics|None|
  carol|chemistry|None|
  dave|ml|Operator|
  root|root|Administrator|
  zoe|arts|None|arts
root$ sacctmgr dump other
  !  Cluster other doesn't exist.
  [1]
root$ sacctmgr -i load /nowhere
  !  Unable to read "/nowhere": No such file or directory
  [1]
