cluster: too-few-nodes
# A job that needs more nodes than its partition has.
alice$ sbatch -Q -N 3 --wrap true
  ! sbatch: error: Batch job submission failed: Node count specification invalid
  [1]
alice$ sbatch -Q -N 4 --wrap true
  ! sbatch: error: Batch job submission failed: Node count specification invalid
  [1]
alice$ sbatch -Q -N 3-4 --wrap true
  ! sbatch: error: Batch job submission failed: Node count specification invalid
  [1]
alice$ sbatch -Q -N 3 -H --wrap true
  ! sbatch: error: Batch job submission failed: Node count specification invalid
  [1]
alice$ sbatch -Q -n 9 --wrap true
  ! sbatch: error: Batch job submission failed: More processors requested than permitted
  [1]
alice$ sbatch -Q -n 3 --ntasks-per-node=1 --wrap true
  ! sbatch: error: Batch job submission failed: Node count specification invalid
  [1]
alice$ sbatch -Q -N 2 -x n1 --wrap true
  ! sbatch: error: Batch job submission failed: Requested node configuration is not available
  [1]
alice$ sbatch -Q -w n[1-3] --wrap true
  ! sbatch: error: Batch job submission failed: Node count specification invalid
  [1]
alice$ sbatch -Q -N 3 -c 5 --wrap true
  ! sbatch: error: Batch job submission failed: More processors requested than permitted
  [1]
alice$ sbatch -Q -N 3 --mem 5000 --wrap true
  ! sbatch: error: Batch job submission failed: Node count specification invalid
  [1]
alice$ sbatch -Q -N 3 -p two,three --wrap true
  ! sbatch: error: Batch job submission failed: Node count specification invalid
  [1]
alice$ sbatch -Q -N 1-5 -H --wrap true
