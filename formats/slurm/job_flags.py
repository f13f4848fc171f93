"""The flags that ask for a job, which sbatch, srun and salloc share, and those of sbatch alone."""

from .flags import FlagTable

HONOURED = """
    D,chdir= M,clusters= comment= C,constraint= container-image= cpus-per-gpu= c,cpus-per-task=
    d,dependency= x,exclude= exclusive? G,gpus= gpus-per-node= gpus-per-task= gres= h,help H,hold
    J,job-name= L,licenses= mem= mem-per-cpu= mem-per-gpu= mincpus= nice? F,nodefile= w,nodelist=
    N,nodes= n,ntasks= ntasks-per-gpu= ntasks-per-node= O,overcommit p,partition= priority= Q,quiet
    signal= t,time= tres-per-task= wckey=
    mail-type= mail-user= A,account= b,begin= deadline=
"""
# The job does the same work without these.
PASSED_OVER = """
    acctg-freq= cluster-constraint= consolidate-segments container-entrypoint
    container-env= container-mount-home container-mounts= container-name= container-readonly
    container-remap-root container-workdir= container-writable contiguous S,core-spec=
    cores-per-socket= cpu-freq= cpus-per-tres= delay-boot= m,distribution= extra=
    B,extra-node-info= gpu-bind= gpu-freq= gpus-per-socket= gres-flags= hint=
    mcs-label= mem-bind= mem-update= network= no-container-entrypoint no-container-mount-home
    no-container-remap-root k,no-kill? ntasks-per-core= ntasks-per-socket= oom-kill-step?
    s,oversubscribe power= prefer= profile= q,qos= reboot reservation= resources= resv-ports?
    segment= share sockets-per-node= spread-job spread-segments stepmgr switches= thread-spec=
    threads-per-core= time-min= tmp= tres-bind= use-min-nodes v,verbose wait-all-nodes=
"""
# Without these it would run as someone else, or on other input.
REFUSED = """
    bb= bbf= container= container-id= container-save= container-type= context= external
    gid= ntasks-per-tres= uid=
"""
ALIASES = {
    "cluster": "clusters",
    "tasks": "ntasks",
    "tasks-per-node": "ntasks-per-node",
    "workdir": "chdir",
}

SBATCH = FlagTable(
    "sbatch [FLAGS] SCRIPT [ARGUMENTS]",
    f"""{HONOURED} a,array= e,error= export= ignore-pbs i,input= kill-on-invalid-dep= no-requeue
    open-mode= o,output= parsable propagate? requeue? test-only W,wait wrap=""",
    PASSED_OVER + "batch= get-user-env?",
    REFUSED + "export-file=",
    ALIASES,
)
