cluster: preempt-qos
# A QOS that may preempt is a remedy, and the job that gave way is told so.
bob$ sbatch -Q --wrap 'sleep 600' -N2 -c8 -q disposable && await 1 RUNNING
carol$ sbatch -Q --wrap 'sleep 600' -c8 && await 2 Resources
alice$ sbatch -Q --wrap 'sleep 600' -c8 && await 3 Priority
alice$ expect-why 3 outlook=will_start kind=priority jobs=2
alice$ follow-advice 3 QOS=urgent
bob$ settled 1; expect-why 1 outlook=ended kind=preempted
