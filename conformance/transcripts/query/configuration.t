cluster: as-typed
# Every setting, except those that change with the time or name Slurm's own installation.
alice$ scontrol show config | sed '/^MPI Plugins/,$d; /^Slurmctld(/d; /^$/d' | grep -vE '^(BOOT_TIME|PluginDir) '
  Configuration data as of YYYY-MM-DDThh:mm:ss
  AccountingStorageBackupHost = (null)
  AccountingStorageEnforce = none
  AccountingStorageHost   = login
  AccountingStorageExternalHost = (null)
  AccountingStorageParameters = (null)
  AccountingStoragePort   = 6819
  AccountingStorageTRES   = cpu,mem,energy,node,billing,fs/disk,vmem,pages,gres/gpu,gres/gpu:t4,gres/gpumem,gres/gpuutil
  AccountingStorageType   = accounting_storage/slurmdbd
  AccountingStorageUser   = N/A
  AccountingStoreFlags    = job_comment,job_script
  AcctGatherEnergyType    = (null)
  AcctGatherFilesystemType = (null)
  AcctGatherInterconnectType = (null)
  AcctGatherNodeFreq      = 0 sec
  AcctGatherProfileType   = (null)
  AllowSpecResourcesUsage = no
  AuthAltTypes            = (null)
  AuthAltParameters       = (null)
  AuthInfo                = socket=/srv/lab/munge.sock
  AuthType                = auth/munge
  BatchStartTimeout       = 10 sec
  BcastExclude            = /lib,/usr/lib,/lib64,/usr/lib64
  BcastParameters         = (null)
  BurstBufferType         = (null)
  CertmgrParameters       = (null)
  CertmgrType             = (null)
  CliFilterPlugins        = (null)
  ClusterName             = typed
  CommunicationParameters = (null)
  CompleteWait            = 0 sec
  CpuFreqDef              = Unknown
  CpuFreqGovernors        = OnDemand,Performance,UserSpace
  CredType                = cred/munge
  DataParserParameters    = (null)
  DebugFlags              = (null)
  DefMemPerNode           = UNLIMITED
  DependencyParameters    = (null)
  DisableRootJobs         = no
  EioTimeout              = 60
  EnforcePartLimits       = ANY
  EpilogMsgTime           = 2000 usec
  FederationParameters    = (null)
  FirstJobId              = 100
  GetEnvTimeout           = 2 sec
  GresTypes               = gpu
  GpuFreqDef              = (null)
  GroupUpdateForce        = 1
  GroupUpdateTime         = 600 sec
  HASH_VAL                = Match
  HashPlugin              = hash/k12
  HealthCheckInterval     = 0 sec
  HealthCheckNodeState    = ANY
  HealthCheckProgram      = (null)
  InactiveLimit           = 0 sec
  InteractiveStepOptions  = --interactive --preserve-env --pty $SHELL
  JobAcctGatherFrequency  = 30
  JobAcctGatherType       = jobacct_gather/cgroup
  JobAcctGatherParams     = (null)
  JobCompHost             = localhost
  JobCompLoc              = (null)
  JobCompParams           = (null)
  JobCompPort             = 0
  JobCompType             = (null)
  JobCompUser             = root
  JobContainerType        = (null)
  JobDefaults             = DefCpuPerGPU=2,DefMemPerGPU=100
  JobFileAppend           = 0
  JobRequeue              = 1
  JobSubmitPlugins        = (null)
  KillOnBadExit           = 0
  KillWait                = 7 sec
  LaunchParameters        = (null)
  Licenses                = (null)
  LogTimeFormat           = iso8601_ms
  MailDomain              = (null)
  MailProg                = /srv/lab/bin/record-mail
  MaxArraySize            = 1001
  MaxBatchRequeue         = 5
  MaxDBDMsgs              = 20020
  MaxJobCount             = 10000
  MaxJobId                = 67043328
  MaxMemPerCPU            = 3000
  MaxNodeCount            = 5
  MaxStepCount            = 40000
  MaxTasksPerNode         = 512
  MCSPlugin               = (null)
  MCSParameters           = (null)
  MessageTimeout          = 10 sec
  MinJobAge               = 300 sec
  MpiDefault              = (null)
  MpiParams               = (null)
  MULTIPLE_SLURMD         = yes
  NEXT_JOB_ID             = 100
  NodeFeaturesPlugins     = (null)
  OverTimeLimit           = UNLIMITED
  PlugStackConfig         = (null)
  PreemptMode             = OFF
  PreemptParameters       = (null)
  PreemptType             = (null)
  PreemptExemptTime       = 00:00:00
  PrEpParameters          = (null)
  PrEpPlugins             = prep/script
  PriorityParameters      = (null)
  PrioritySiteFactorParameters = (null)
  PrioritySiteFactorPlugin = (null)
  PriorityType            = priority/basic
  PrivateData             = none
  ProctrackType           = proctrack/cgroup
  PrologEpilogTimeout     = 65534
  PrologFlags             = (null)
  PropagatePrioProcess    = 0
  PropagateResourceLimits = (null)
  PropagateResourceLimitsExcept = MEMLOCK
  RebootProgram           = (null)
  ReconfigFlags           = (null)
  RequeueExit             = 1-3,7
  RequeueExitHold         = (null)
  ResumeFailProgram       = (null)
  ResumeProgram           = (null)
  ResumeRate              = 300 nodes/min
  ResumeTimeout           = 60 sec
  ResvEpilog              = (null)
  ResvOverRun             = 0 min
  ResvProlog              = (null)
  ReturnToService         = 2
  SchedulerParameters     = (null)
  SchedulerTimeSlice      = 30 sec
  SchedulerType           = sched/backfill
  ScronParameters         = (null)
  SelectType              = select/cons_tres
  SelectTypeParameters    = CR_CORE_MEMORY,CR_ONE_TASK_PER_CORE,CR_LLN
  SlurmUser               = root(0)
  SlurmctldAddr           = (null)
  SlurmctldDebug          = info
  SlurmctldHost[0]        = login
  SlurmctldLogFile        = /srv/lab/log/slurmctld.log
  SlurmctldPort           = 6817
  SlurmctldSyslogDebug    = (null)
  SlurmctldPrimaryOffProg = (null)
  SlurmctldPrimaryOnProg  = (null)
  SlurmctldTimeout        = 120 sec
  SlurmctldParameters     = (null)
  SlurmdDebug             = debug
  SlurmdLogFile           = /srv/lab/log/slurmd-%n.log
  SlurmdParameters        = config_overrides
  SlurmdPidFile           = /run/slurmd.pid
  SlurmdPort              = 6818
  SlurmdSpoolDir          = /srv/lab/spool/%n
  SlurmdSyslogDebug       = (null)
  SlurmdTimeout           = 300 sec
  SlurmdUser              = root(0)
  SlurmSchedLogFile       = (null)
  SlurmSchedLogLevel      = 0
  SlurmctldPidFile        = /run/slurmctld.pid
  SLURM_CONF              = /srv/lab/etc/slurm.conf
  SLURM_VERSION           = 24.11.5
  SrunEpilog              = (null)
  SrunPortRange           = 0-0
  SrunProlog              = (null)
  StateSaveLocation       = /srv/lab/state
  SuspendExcNodes         = (null)
  SuspendExcParts         = (null)
  SuspendExcStates        = (null)
  SuspendProgram          = (null)
  SuspendRate             = 60 nodes/min
  SuspendTime             = INFINITE
  SuspendTimeout          = 30 sec
  SwitchParameters        = (null)
  SwitchType              = (null)
  TaskEpilog              = (null)
  TaskPlugin              = task/cgroup
  TaskPluginParam         = (null type)
  TaskProlog              = (null)
  TCPTimeout              = 2 sec
  TLSParameters           = (null)
  TLSType                 = tls/none
  TmpFS                   = /tmp
  TopologyParam           = (null)
  TopologyPlugin          = topology/default
  TrackWCKey              = no
  TreeWidth               = 16
  UsePam                  = no
  UnkillableStepProgram   = (null)
  UnkillableStepTimeout   = 60 sec
  VSizeFactor             = 0 percent
  WaitTime                = 0 sec
  X11Parameters           = (null)
  Cgroup Support Configuration:
  AllowedRAMSpace         = 100.0%
  AllowedSwapSpace        = 0.0%
  CgroupMountpoint        = /sys/fs/cgroup
  CgroupPlugin            = cgroup/v1
  ConstrainCores          = no
  ConstrainDevices        = yes
  ConstrainRAMSpace       = yes
  ConstrainSwapSpace      = yes
  EnableControllers       = no
  IgnoreSystemd           = no
  IgnoreSystemdOnFailure  = no
  MaxRAMPercent           = 100.0%
  MaxSwapPercent          = 100.0%
  MemorySwappiness        = (null)
  MinRAMSpace             = 30MB
  SystemdTimeout          = 1000 ms
alice$ sinfo -h -N -p all -o '%N %c %z %m %w %f'
  n1 4 4:1:1 1000 1 (null)
  n2 8 4:2:1 1000 1 old
  n3 2 2:1:1 1000 1 (null)
  n04 8 2:4:2 1000 5 (null)
  n10 24 4:3:2 1000 5 (null)
alice$ sinfo -h -o '%P %l %L %h %p %I %s' | uniq; scontrol show partition few | grep -oE ' Nodes=\S+'
  all* 1-00:00:00 n/a YES:4 7 7 1-infinite
  few 30:00 n/a NO 1 1 1-1K
   Nodes=n[1-3]
alice$ scontrol show hostnames 'a[1-2]b[1-2]c[1-2],n[1-2]-ib,m[01-3]' | xargs
  a1b1c1 a1b1c2 a2b1c1 a2b1c2 a1b2c1 a1b2c2 a2b2c1 a2b2c2 n1-ib n2-ib m01 m02 m03
alice$ for list in n10,n9,n08,n001,n2 n1,n01,n2,n02 r10n1,r2n1,r1n1,r; do scontrol show hostlist $list; scontrol show hostlistsorted $list; done
  n[10,9,08,001,2]
  n[2,9,08,10,001]
  n[1,01,2,02]
  n[1-2,01-02]
  r10n1,r2n1,r1n1,r
  r,r1n1,r2n1,r10n1
alice$ for time in now+10min 13:00PM 24:00 12/31/2030 2030-1-2 2030-13-01; do sbatch --begin=$time --wrap true 2>&1 | head -1; done
  Invalid time specification (pos=5): now+10min
  Invalid time specification (pos=5): 13:00PM
  Invalid time specification (pos=0): 24:00
  Invalid time specification (pos=8): 12/31/2030
  Invalid time specification (pos=0): 2030-1-2
  Invalid time specification (pos=5): 2030-13-01
alice$ for time in 123160 1.2.60 '2060-02-31 3:04 pm'; do SLURM_TIME_FORMAT='%a %d %b %Y %H:%M' squeue -h -o %S -j $(sbatch --parsable --mem=10 --begin="$time" --wrap true); done
  Fri 31 Dec 2060 00:00
  Fri 02 Jan 2060 00:00
  Tue 02 Mar 2060 15:04
