cluster: basic
# PMI-1 and PMI-2, spoken by hand on PMI_FD. Only task 0 reports.
alice$ cat > one <<'END'
> say() { echo "$1" >&$PMI_FD; read -r reply <&$PMI_FD; [ $PMI_RANK != 0 ] || echo "$reply"; }
> say 'cmd=init pmi_version=1 pmi_subversion=1'
> for request in get_maxes get_appnum get_universe_size get_my_kvsname; do say cmd=$request; done
> name=${reply##*=}
> say "cmd=get kvsname=$name key=PMI_process_mapping"
> say "cmd=put kvsname=$name key=k$PMI_RANK value=v$PMI_RANK=x"
> say "cmd=get kvsname=$name key=k0"
> say cmd=barrier_in
> for key in k0 k2 none; do say "cmd=get kvsname=$name key=$key"; done
> say cmd=finalize
> END
alice$ srun -Q -N2 -n3 --mpi=pmi2 bash one
  cmd=response_to_init rc=0 pmi_version=1 pmi_subversion=1
  cmd=maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=1024
  cmd=appnum rc=0 appnum=-1
  cmd=universe_size rc=0 size=3
  cmd=my_kvsname rc=0 kvsname=1.0
  cmd=get_result rc=0 value=(vector,(0,1,2),(1,1,1))
  cmd=put_result rc=0
  cmd=get_result rc=1
  cmd=barrier_out rc=0
  cmd=get_result rc=0 value=v0=x
  cmd=get_result rc=0 value=v2=x
  cmd=get_result rc=1
  cmd=finalize_ack rc=0
alice$ cat > two <<'END'
> say() {
>   printf '%-6d%s' ${#1} "$1" >&$PMI_FD
>   IFS= read -r -N6 length <&$PMI_FD; IFS= read -r -N$((length)) reply <&$PMI_FD
>   [ $PMI_RANK != 0 ] || echo "$length$reply"
> }
> echo 'cmd=init pmi_version=2 pmi_subversion=0' >&$PMI_FD; read -r reply <&$PMI_FD
> say "cmd=fullinit;pmijobid=$PMI_JOBID;pmirank=$PMI_RANK;threaded=FALSE;"; say 'cmd=job-getid;'
> say "cmd=kvs-put;key=k$PMI_RANK;value=from $PMI_RANK;"
> say "cmd=name-publish;name=service$PMI_RANK;port=port$PMI_RANK;infokeycount=0;"; say 'cmd=kvs-fence;'
> for key in k2 none; do say "cmd=kvs-get;jobid=;srcid=-1;key=$key;"; done
> for key in PMI_process_mapping universeSize; do say "cmd=info-getjobattr;key=$key;"; done
> [ $PMI_RANK != 1 ] || say 'cmd=info-putnodeattr;key=a;value=b;'
> [ $PMI_RANK != 0 ] || say 'cmd=info-getnodeattr;key=a;wait=TRUE;'
> say 'cmd=info-getnodeattr;key=z;wait=FALSE;'; say 'cmd=name-lookup;name=service2;infokeycount=0;'
> say "cmd=ring;ring-count=1;ring-left=l$PMI_RANK;ring-right=r$PMI_RANK;"; say 'cmd=finalize;'
> END
alice$ SLURM_MPI_TYPE=pmi2 srun -Q -N2 -n3 bash two
  114   cmd=fullinit-response;rc=0;pmi-version=2;pmi-subversion=0;rank=0;size=3;appnum=-1;debugged=FALSE;pmiverbose=FALSE;
  38    cmd=job-getid-response;rc=0;jobid=2.0;
  26    cmd=kvs-put-response;rc=0;
  31    cmd=name-publish-response;rc=0;
  28    cmd=kvs-fence-response;rc=0;
  50    cmd=kvs-get-response;rc=0;found=TRUE;value=from 2;
  38    cmd=kvs-get-response;rc=0;found=FALSE;
  76    cmd=info-getjobattr-response;rc=0;found=TRUE;value=(vector,(0,1,2),(1,1,1));
  53    cmd=info-getjobattr-response;rc=0;found=TRUE;value=3;
  54    cmd=info-getnodeattr-response;rc=0;found=TRUE;value=b;
  47    cmd=info-getnodeattr-response;rc=0;found=FALSE;
  42    cmd=name-lookup-response;rc=0;value=port2;
  63    cmd=ring-response;rc=0;ring-count=0;ring-left=r2;ring-right=l1;
  27    cmd=finalize-response;rc=0;
alice$ for kind in none pmi2; do srun -Q -n2 --mpi=$kind sh -c 'echo "$PMI_RANK/$PMI_SIZE/$PMI_JOBID/${PMI_FD:+fd}"' | sort; done
  ///
  ///
  0/2/4.0/fd
  1/2/4.0/fd
# One task's abort kills all.
alice$ srun -Q -N2 --mpi=pmi2 bash -c 'echo cmd=init pmi_version=1 pmi_subversion=1 >&$PMI_FD; read <&$PMI_FD; echo cmd=barrier_in >&$PMI_FD; read <&$PMI_FD; [ $PMI_RANK = 0 ] && echo cmd=abort exitcode=7 >&$PMI_FD; sleep 600' 2>/dev/null; echo $?; settled 5; sacct -nP -j 5.0 -o state | cut -d' ' -f1
  137
  CANCELLED
alice$ srun --mpi=list | grep -cxP '\t(none|pmi2|pmix)'; srun --mpi=other true
  3
  ! srun: error: Couldn't find the specified plugin name for mpi/other looking at all files
  ! srun: error: cannot find mpi plugin for mpi/other
  ! srun: error: MPI: Cannot create context for mpi/other
  ! srun: error: MPI: Unable to load any plugin
  ! srun: error: Invalid MPI type 'other', --mpi=list for acceptable types
  [1]
