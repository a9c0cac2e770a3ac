cluster: deep
# What PriorityFlags and PriorityFavorSmall do to the factors.
root$ sed -i /WeightFairshare/d $SLURM_CONF; echo PriorityFlags=MAX_TRES,SMALL_RELATIVE_TO_TIME,ACCRUE_ALWAYS >>$SLURM_CONF; scontrol reconfigure; eventually 'scontrol show config | grep -q MAX_TRES'
alice$ for more in -n1 '-n5 -t10' '-N2 -t1' '-n12 -t0' '--gres=gpu:2 --mem=6G' -H '-d singleton' '-b now+1hour'; do sbatch -Q -A optics -p shut $more --wrap true; done
alice$ sprio; squeue -h -S i -O jobid:3,tres-alloc:0; scontrol show config | grep PriorityFlags; scancel --me
            JOBID PARTITION   PRIORITY       SITE      ASSOC    JOBSIZE  PARTITION        QOS                 TRES
                1 shut            1116          0        700         56        286          0 cpu=42,mem=-1,node=3
                2 shut            1556          0        700        333        286          0 cpu=208,mem=-6,node=
                3 shut            7803          0        700       6667        286          0 cpu=83,mem=-2,node=7
                4 shut            1505          0        700          0        286          0 cpu=500,mem=-15,node
                5 shut            2602          0        700         56        286          0 cpu=42,mem=-15,node=
                7 shut            1116          0        700         56        286          0 cpu=42,mem=-1,node=3
                8 shut            1116          0        700         56        286          0 cpu=42,mem=-1,node=3
  1  cpu=1,mem=500M,node=1,billing=4
  2  cpu=5,mem=2500M,node=1,billing=4
  3  cpu=2,mem=1000M,node=2,billing=8
  4  cpu=12,mem=6000M,node=1,billing=6
  5  cpu=1,mem=6G,node=1,billing=6,gres/gpu=2
  6  cpu=1,mem=500M,node=1,billing=4
  7  cpu=1,mem=500M,node=1,billing=4
  8  cpu=1,mem=500M,node=1,billing=4
  PriorityFlags           = ACCRUE_ALWAYS,SMALL_RELATIVE_TO_TIME,MAX_TRES
root$ sed -i '/PriorityFlags/d; s/Mem=-200/Mem=2/' $SLURM_CONF; printf 'PriorityFlags=NO_NORMAL_ALL\nPriorityFavorSmall=yes\n' >>$SLURM_CONF; scontrol reconfigure; eventually 'scontrol show config | grep -q NO_NORMAL_ALL'
alice$ for more in -n1 '-n5 -q high' -N2; do sbatch -Q -A optics -p shut $more --wrap true; done; sprio -o '%i %Y %b %B %j %J %p %P %q %Q %t %T'
  JOBID PRIORITY ASSOC ASSOC JOBSIZE JOBSIZE PARTITION PARTITION QOS QOS TRES TRES
  9 18547 9.0000000 6300 0.8177083 8177 2.0000000 2000 0.0000000 0 cpu=1.00,mem=500.00,node=1.00 cpu=1000,mem=1000,node=70
  10 235922 9.0000000 6300 0.7552083 7552 2.0000000 2000 70.0000000 210000 cpu=5.00,mem=2500.00,node=1.00 cpu=5000,mem=5000,node=70
  11 18794 9.0000000 6300 0.6354167 6354 2.0000000 2000 0.0000000 0 cpu=2.00,mem=1000.00,node=2.00 cpu=2000,mem=2000,node=140
root$ echo PriorityType=priority/basic >>$SLURM_CONF; daemon stop controller; daemon start controller; eventually 'scontrol show config | grep -q priority/basic'; sprio
  ! You are not running a supported priority plugin
  ! (priority/basic).
  ! Only 'priority/multifactor' is supported.
  [1]
