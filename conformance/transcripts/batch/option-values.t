cluster: basic
# How sbatch refuses a value, and options that contradict each other.
alice$ try() { for o; do echo "== $o"; eval "sbatch -Q -H $o --wrap true" 2>&1 || echo "[$?]"; done; }; declare -f try > try.sh
alice$ . try.sh; try -Y --ho=1 --mem-p=1 '-N 2x' '-N 2-1' '-n 1k' '-n 99999999999' '-B 1:x' --hint=fast --exclusive=x '-m plane' '-m round' --nice=2147483646 --priority=-1 --signal=0 --mail-type=x --open-mode=x --kill-on-invalid-dep=x -kx --propagate=x --uid=bob --gres-flags=x '-w "n[1-"' '-x "n[1-"' '-F none' --export-file=none --deadline=x '-t 5 --time-min=10' '-L matlab' '-M elsewhere' '-p fast,x'
  == -Y
  sbatch: invalid option -- 'Y'
  Try "sbatch --help" for more information
  [255]
  == --ho=1
  sbatch: option '--hold' doesn't allow an argument
  Try "sbatch --help" for more information
  [255]
  == --mem-p=1
  sbatch: option '--mem-p=1' is ambiguous; possibilities: '--mem-per-cpu' '--mem-per-gpu'
  Try "sbatch --help" for more information
  [255]
  == -N 2x
  sbatch: error: "2x" is not a valid node count
  [255]
  == -N 2-1
  sbatch: error: Maximum node count 1 is less than minimum node count 2
  [255]
  == -n 1k
  sbatch: error: Invalid numeric value "1k" for --ntasks.
  [1]
  == -n 99999999999
  sbatch: error: Numeric argument (99999999999) too large for --ntasks.
  [1]
  == -B 1:x
  sbatch: error: Invalid numeric value "x" for second arg of -B.
  [1]
  == --hint=fast
  sbatch: error: unrecognized --hint argument "fast", see --hint=help
  [1]
  == --exclusive=x
  sbatch: error: Invalid --exclusive specification
  [255]
  == -m plane
  sbatch: error: Invalid plane size or size not specified
  sbatch: error: Invalid --distribution specification
  [255]
  == -m round
  sbatch: error: Invalid --distribution specification
  [255]
  == --nice=2147483646
  sbatch: error: Invalid --nice value, out of range (+/- 2147483645)
  [255]
  == --priority=-1
  sbatch: error: Priority must be >= 0
  [255]
  == --signal=0
  sbatch: error: Invalid --signal specification
  [255]
  == --mail-type=x
  sbatch: error: Invalid --mail-type specification
  [255]
  == --open-mode=x
  sbatch: error: Invalid --open-mode specification
  [255]
  == --kill-on-invalid-dep=x
  sbatch: error: Invalid --kill-on-invalid-dep specification
  [255]
  == -kx
  sbatch: error: Invalid --no-kill specification
  [255]
  == --propagate=x
  sbatch: error: Bad rlimit name: x
  sbatch: error: --propagate=x is not valid.
  [1]
  == --uid=bob
  sbatch: error: --uid only permitted by root user
  [255]
  == --gres-flags=x
  sbatch: error: Invalid --gres-flags specification: x
  [255]
  == -w "n[1-"
  sbatch: fatal: Invalid node list specified
  [1]
  == -x "n[1-"
  sbatch: error: Batch job submission failed: Invalid node name specified
  [1]
  == -F none
  sbatch: error: slurm_allocate_resources error opening file none, No such file or directory
  sbatch: error: Invalid --nodefile node file
  [255]
  == --export-file=none
  sbatch: error: Could not open user environment file none
  [1]
  == --deadline=x
  Invalid time specification (pos=0): x
  sbatch: error: Invalid --deadline specification
  [255]
  == -t 5 --time-min=10
  sbatch: error: Batch job submission failed: Invalid time-min specification (exceeds job's time or other limits)
  [1]
  == -L matlab
  sbatch: error: Batch job submission failed: Invalid license specification
  [1]
  == -M elsewhere
  sbatch: error: No cluster 'elsewhere' known by database.
  sbatch: error: 'elsewhere' can't be reached now, or it is an invalid entry for --cluster.  Use 'sacctmgr list clusters' to see available clusters.
  [1]
  == -p fast,x
  sbatch: error: invalid partition specified: x
  sbatch: error: Batch job submission failed: Invalid partition name specified
  [1]
alice$ . try.sh; try '--exclusive -s' '-c2 --tres-per-task=cpu=2' --tres-per-task=mem=1 '--ntasks-per-core=2 --threads-per-core=1' '-m plane=2 -N2 -n2' '-m arbitrary' -v '-b now+2hours --deadline=now+1hour'
  == --exclusive -s
  sbatch: fatal: --exclusive and --oversubscribe options are mutually exclusive
  [1]
  == -c2 --tres-per-task=cpu=2
  sbatch: fatal: You can not have --tres-per-task=cpu= and --cpus-per-task please use one or the other
  [1]
  == --tres-per-task=mem=1
  sbatch: fatal: Invalid TRES for --tres-per-task: mem
  [1]
  == --ntasks-per-core=2 --threads-per-core=1
  sbatch: error: --ntasks-per-core (2) can not be bigger than --threads-per-core (1)
  [1]
  == -m plane=2 -N2 -n2
  sbatch: error: Too few processes for the requested {plane,node} distribution
  [1]
  == -m arbitrary
  sbatch: error: With Arbitrary distribution you need to specify a nodelist or hostfile with the -w option
  [1]
  == -v
  sbatch: error: don't specify both --verbose (-v) and --quiet (-Q)
  [1]
  == -b now+2hours --deadline=now+1hour
  sbatch: error: Incompatible begin and deadline time specification
  [1]
# Amounts of GPUs have to agree.
alice$ . try.sh; try --gpus-per-task=1 '-N1 -c2 --gpus-per-task=1' '-G3 --gpus-per-task=2' '-G2 -n3 --gpus-per-task=1' '-G1 -N2' '-G3 --gres=gpu:2' '-G2 -N2 --gres=gpu:2' '-G1 --gres=gpu:2' '-G1 --gres=gpu:a100:1' --gpus-per-socket=1 --cpus-per-gpu=2 --mem-per-gpu=1G --ntasks-per-gpu=2 '--ntasks-per-gpu=2 -n3' '--ntasks-per-gpu=1 --ntasks-per-node=1'
  == --gpus-per-task=1
  sbatch: error: Failed to validate job spec. --gpus-per-task or --tres-per-task used without either --gpus or -n/--ntasks is not allowed.
  sbatch: error: Invalid generic resource (gres) specification
  [1]
  == -N1 -c2 --gpus-per-task=1
  sbatch: error: Failed to validate job spec. --gpus-per-task or --tres-per-task used without either --gpus or -n/--ntasks is not allowed.
  sbatch: error: Invalid generic resource (gres) specification
  [1]
  == -G3 --gpus-per-task=2
  sbatch: error: Failed to validate job spec, --gpus not multiple of --gpus-per-task
  sbatch: error: Invalid generic resource (gres) specification
  [1]
  == -G2 -n3 --gpus-per-task=1
  sbatch: error: Failed to validate job spec. Based on --gpus and --gpus-per-task number of requested tasks differ from -n/--ntasks.
  sbatch: error: Invalid generic resource (gres) specification
  [1]
  == -G1 -N2
  sbatch: error: Failed to validate job spec, --gpus < -N
  sbatch: error: Invalid generic resource (gres) specification
  [1]
  == -G3 --gres=gpu:2
  sbatch: error: Failed to validate job spec, --gpus is not multiple of --gres=gpu/--gpus-per-node
  sbatch: error: Invalid generic resource (gres) specification
  [1]
  == -G2 -N2 --gres=gpu:2
  sbatch: error: Failed to validate job spec. Based on --gpu and --gres=gpu/--gpus-per-node required nodes (1) doesn't fall between min_nodes (2) and max_nodes (2) boundaries.
  sbatch: error: Invalid generic resource (gres) specification
  [1]
  == -G1 --gres=gpu:2
  sbatch: error: Failed to ensure --gpus >= --gres=gpu/--gpus-per-node >= --gpus-per-socket
  sbatch: error: Invalid generic resource (gres) specification
  [1]
  == -G1 --gres=gpu:a100:1
  sbatch: error: Invalid GRES specification (with and without type identification)
  [1]
  == --gpus-per-socket=1
  sbatch: error: --gpus-per-socket option requires --sockets-per-node specification
  sbatch: error: Invalid generic resource (gres) specification
  [1]
  == --cpus-per-gpu=2
  sbatch: error: Requested cpus_per_tres=gres/gpu:2 but did not request any GPU.
  sbatch: error: Invalid generic resource (gres) specification
  [1]
  == --mem-per-gpu=1G
  sbatch: error: Requested mem_per_tres=gres/gpu:1024 but did not request any GPU.
  sbatch: error: Invalid generic resource (gres) specification
  [1]
  == --ntasks-per-gpu=2
  sbatch: error: gres_job_state_validate: --ntasks-per-tres needs either a GRES GPU specification or a node/ntask specification
  sbatch: error: Invalid generic resource (gres) specification
  [1]
  == --ntasks-per-gpu=2 -n3
  sbatch: error: Failed to validate job spec, -n/--ntasks has to be a multiple of --ntasks-per-gpu.
  sbatch: error: Invalid generic resource (gres) specification
  [1]
  == --ntasks-per-gpu=1 --ntasks-per-node=1
  sbatch: fatal: --ntasks-per-node is mutually exclusive with --ntasks-per-gpu and SLURM_NTASKS_PER_GPU
  [1]
alice$ for s in ' \n' '#!/bin/sh\n\0' '#!/bin/sh\n#SBATCH -J "a\n' '#!/bin/sh\n#SBATCH -n1 : -n2\n' '#!/bin/sh\n#PBS -Y\n'; do printf "$s" | sbatch 2>&1; done
  sbatch: error: Batch script contains only whitespace!
  sbatch: error: The Slurm controller does not allow scripts that
  sbatch: error: contain a NULL character '\0'.
  sbatch: fatal: stdin: line 2: Unmatched `"` in [ "a]
  sbatch: fatal: stdin: line 2: Unexpected `:` in [ : -n2]
  sbatch: invalid option -- 'Y'
  sbatch: error: Unrecognized command line parameter ?
  [1]
alice$ SLURM_EXIT_ERROR=7 sbatch missing.sh
  ! sbatch: error: Unable to open file missing.sh
  [7]
alice$ SBATCH_MEM_PER_CPU=1 SBATCH_MEM_PER_NODE=1 sbatch --wrap true
  ! sbatch: fatal: SLURM_MEM_PER_CPU, SLURM_MEM_PER_GPU, and SLURM_MEM_PER_NODE are mutually exclusive.
  [1]
alice$ squeue -h
