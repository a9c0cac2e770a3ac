cluster: cores
# Whole cores of two threads, and memory that is not counted.
bob$ sbatch -Q --wrap 'sleep 600' -c5 && await 1 RUNNING
alice$ sbatch -Q --wrap 'sleep 600' -c3 && await 2 Resources
alice$ expect-why 2 outlook=will_start kind=resources resource=cpu used=6 jobs=1
alice$ follow-advice 2 CPUsPerTask=2
