cluster: basic
# Labels on unfinished and long lines, ranks and words in place of file names, and files that cannot be opened.
alice$ salloc -Q --no-shell -w n1 -n2
alice$ srun --jobid=1 -n2 -l sh -c 'printf a; printf b >&2' 2>&1 | sort
  0: a
  0: b
  1: a
  1: b
alice$ srun --jobid=1 -n2 sh -c 'printf a; sleep 0.2; echo b'
  ab
  ab
alice$ srun --jobid=1 -n1 -u -l sh -c 'printf a; sleep 1; echo b; echo c'
  0: a
  0: b
  0: c
alice$ srun --jobid=1 -n1 -l python3 -c 'print("x" * 2500)' | awk '{ print length($0), substr($0, 1, 6) }'
  1027 0: xxx
  1027 0: xxx
  455 0: xxx
alice$ srun --jobid=1 -n2 -l -o 1 sh -c 'echo out; echo err >&2'
  1: out
  1: err
alice$ srun --jobid=1 -n1 -o 5 echo five; cat 5
  five
alice$ srun --jobid=1 -n1 -o none sh -c 'echo out; echo err >&2'; srun --jobid=1 -n1 -o ALL -e NONE sh -c 'echo out; echo err >&2'
  out
alice$ mkdir sub; srun --jobid=1 -n1 -D sub -o 'here%j' pwd; cat here1
  /home/alice/sub
alice$ srun --jobid=1 -n1 --pty echo no terminal
  no terminal
  ! srun: error: ioctl(TIOCGWINSZ): Inappropriate ioctl for device
  ! srun: error: Not using a pseudo-terminal, disregarding --pty option
alice$ srun --jobid=1 -n1 -o '/absent/%t' true
  ! srun: error: task 0 launch failed: Slurmd could not connect IO
  [1]
alice$ srun --jobid=1 -n1 --overlap -o /absent/x true; srun --jobid=1 -n1 --overlap -e /absent/x true; srun --jobid=1 -n1 --overlap -i /absent/x true
  ! srun: error: Could not open stdout file: No such file or directory
  ! srun: error: Could not open stderr file: No such file or directory
  ! srun: error: Could not open stdin file: No such file or directory
  [1]
