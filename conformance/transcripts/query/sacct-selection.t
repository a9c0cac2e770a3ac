cluster: basic
# How sacct's options select jobs and steps, and what it says to bad ones.
alice$ sbatch -J Fine -A acct --wckey=key -C intel -w n1 -c 2 -t 90 --wrap true; sbatch -p gpu --wrap false; settled 1 2; sbatch -N 2 --wrap 'sleep 600'; await 3 RUNNING
  Submitted batch job 1
  Submitted batch job 2
  Submitted batch job 3
alice$ sbatch -N 2 --exclusive --wrap true; sbatch -H --wrap true; sbatch --begin=now+1day --wrap true; sbatch -H --wrap true; scancel 7; sbatch -p gpu -a 1-2 --wrap true; settled 7 8; sleep 2
  Submitted batch job 4
  Submitted batch job 5
  Submitted batch job 6
  Submitted batch job 7
  Submitted batch job 8
alice$ cat > ids <<'END'; chmod +x ids
> #!/bin/bash
> for options; do echo "$options:" $(sacct -nP -o jobid $options | sort -V); done
> END
# Without -j, only jobs that have been eligible.
alice$ ./ids '-X -S now-1hour' '-X -S now -E now+2days' '-X -j 5,6,7' '-X -j 1,3,5 -S now' '-X -j 3,5 -S 2001-01-01 -E 2001-02-01'
  -X -S now-1hour: 1 2 3 4 8_1 8_2
  -X -S now -E now+2days: 3 4 6
  -X -j 5,6,7: 5 6 7
  -X -j 1,3,5 -S now: 3 5
  -X -j 3,5 -S 2001-01-01 -E 2001-02-01:
alice$ ./ids '-j 1.batch' '-X -j 1.batch' '-j 1.0' '-j 1.batch,2' '-j 8.batch' '-j 8_2' '-j 9' '-j 1_1' '-j 1+0' '-j 2,,1,1' '-j 3 -N n2'
  -j 1.batch: 1.batch
  -X -j 1.batch: 1
  -j 1.0:
  -j 1.batch,2: 1.batch 2 2.batch
  -j 8.batch: 8_1.batch 8_2.batch
  -j 8_2: 8_2 8_2.batch
  -j 9: 8_1 8_1.batch
  -j 1_1:
  -j 1+0:
  -j 2,,1,1: 1 1.batch 2 2.batch
  -j 3 -N n2: 3
# A state means at some time within the window, which is the present unless -j or -S widens it.
alice$ ./ids '-X -s pd' '-X -s R' '-X -s CD' '-X -s CD -S now-1hour' '-X -s CD,CA -S now-1hour -E now' '-X -s R -S now-1hour -E now' '-X -s F -j 1,2' '-X -s RV' '-X -s PD -S now -E now+2days'
  -X -s pd: 4
  -X -s R: 3
  -X -s CD:
  -X -s CD -S now-1hour:
  -X -s CD,CA -S now-1hour -E now: 1 7 8_1 8_2
  -X -s R -S now-1hour -E now: 1 2 3 8_1 8_2
  -X -s F -j 1,2: 2
  -X -s RV:
  -X -s PD -S now -E now+2days: 4 6
alice$ ./ids '-XSnow-1hour '{'-A ACCT','-W key','--name=fine','-r GPU','-C int','-C intel,amd','-g bob','-x 1','-q normal -r gpu','-M other','-M basic -r gpu','-L -r gpu'}
  -XSnow-1hour -A ACCT: 1
  -XSnow-1hour -W key: 1
  -XSnow-1hour --name=fine: 1
  -XSnow-1hour -r GPU: 2 8_1 8_2
  -XSnow-1hour -C int: 1
  -XSnow-1hour -C intel,amd:
  -XSnow-1hour -g bob:
  -XSnow-1hour -x 1:
  -XSnow-1hour -q normal -r gpu: 2 8_1 8_2
  -XSnow-1hour -M other:
  -XSnow-1hour -M basic -r gpu: 2 8_1 8_2
  -XSnow-1hour -L -r gpu: 2 8_1 8_2
alice$ ./ids '-XSnow-1hour '{'-i 2','-i 1-2','-I 2','-I 3-1k','-k 90','-k 60 -K 90','-k 61 -K UNLIMITED','-N g1,n2','-F StartReceived -r fast','--reason=Dependency'}
  -XSnow-1hour -i 2: 3
  -XSnow-1hour -i 1-2: 1 2 3 8_1 8_2
  -XSnow-1hour -I 2: 1 3
  -XSnow-1hour -I 3-1k:
  -XSnow-1hour -k 90: 1
  -XSnow-1hour -k 60 -K 90: 1 3 4
  -XSnow-1hour -k 61 -K UNLIMITED: 1 2 8_1 8_2
  -XSnow-1hour -N g1,n2: 2 3 8_1 8_2
  -XSnow-1hour -F StartReceived -r fast: 1 3 4
  -XSnow-1hour --reason=Dependency:
bob$ for options in '' '-j 2' '-a -r gpu -s F -E now' '-a -u bob' '-u bob -a -i 2' '-u 2001 -i 2'; do echo "$options:" $(sacct -XnP -S now-1hour -o jobid $options); done
  :
  -j 2: 2
  -a -r gpu -s F -E now: 2
  -a -u bob:
  -u bob -a -i 2: 3
  -u 2001 -i 2: 3
alice$ sacct -nPT -j 3 -S now-2 -E now-1 -o jobid,state,elapsed,cputimeraw; sacct -nPT -j 5 -o start,end,elapsed
  3|RUNNING|00:00:01|2
  3.batch|RUNNING|00:00:01|1
  YYYY-MM-DDThh:mm:ss|YYYY-MM-DDThh:mm:ss|00:00:00
alice$ sacct -j x; sacct -j '8_[1-2]'; sacct -j 1.x; sacct -s done; sacct -s CG; sacct -u nobody1; sacct -g nobody1; sacct -q x; sacct 1 2
  ! sacct: fatal: Bad job/step specified: x
  ! sacct: fatal: Bad job array element specified: 8
  ! sacct: fatal: Bad step specified: 1
  ! sacct: fatal: unrecognized job state value 'done'
  ! sacct: fatal: job state CG is not supported / accounted
  ! sacct: error: Invalid user id: nobody1
  ! sacct: error: Invalid group id: nobody1
  ! sacct: error: You gave a bad qos 'x'. Valid QOS's are normal
  ! sacct: fatal: problem processing qos list
  ! sacct: error: Unknown arguments:
  ! sacct: error:  1
  ! sacct: error:  2
  [1]
alice$ sacct -S x; sacct -S 2001-02-01 -E 2001-01-01; sacct -i x; sacct -I 2-; sacct -k 0; sacct -F x; sacct --reason=x; sacct -c; sacct -Z
  ! Invalid time specification (pos=0): x
  ! sacct: error: Start time (YYYY-MM-DDThh:mm:ss) requested is after end time (YYYY-MM-DDThh:mm:ss).
  ! sacct: error: Invalid numeric value "x" for requested node range.
  ! sacct: error: Invalid numeric value "2-" for requested cpu range.
  ! sacct: fatal: Invalid time limit specification
  ! sacct: error: str_2_job_flags: Invalid job flag x
  ! sacct: fatal: unrecognized job reason value 'x'
  ! Slurm job completion is disabled
  ! sacct: invalid option -- 'Z'
  [1]
