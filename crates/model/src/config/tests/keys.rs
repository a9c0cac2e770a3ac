//! The keys of the whole cluster, and `scontrol show config`.

use super::{config, errors, load, warnings};
use crate::config::{ControllerHost, Granule, StepPolicy};
use crate::{Memory, Mib};

#[test]
fn an_old_file_starts() {
    let old = config(
        "ControlMachine=head ControlAddr=10.0.0.1\nFastSchedule=2\nCryptoType=crypto/munge\nSelectType=select/cons_res\n\
         SelectTypeParameters=CR_CPU\nAccountingStoreJobComment=YES\nWaittime=0\nSwitchType=switch/none\n\
         JobCompType=jobcomp/none\nTaskPlugin=task/none\nMpiDefault=none\nInactiveLimit=0\nClusterName=Old",
    );
    assert_eq!(old.warnings(), []);
    assert_eq!(old.controllers, [ControllerHost { name: "head".into(), address: "10.0.0.1".into() }]);
    assert!(old.health.trust_configuration && old.store_flags.comment);
    assert_eq!(old.cluster_name, "old");
}

#[test]
fn what_would_change_limits_or_isolation_is_refused() {
    for line in ["PlugStackConfig=x", "CliFilterPlugins=lua", "SchedulerParameters=max_array_tasks=5"] {
        assert!(errors(line).starts_with(&format!("slurm.conf:1: {line}: unsupported: ")), "{line}");
    }
}

#[test]
fn what_leaves_the_result_right_is_a_warning() {
    let expected = [
        "slurm.conf:2: ScronParameters=enable: unsupported: there is no scrontab",
        "slurm.conf:3: SchedulerParameters=bf_typo=1: Slurm 24.11 has no such option, so it has no effect",
    ];
    assert_eq!(
        warnings("PriorityType=priority/multifactor\nScronParameters=enable\nSchedulerParameters=defer,bf_typo=1"),
        expected
    );
}

#[test]
fn backups_need_a_database_whose_password_is_kept_elsewhere() {
    let (hosts, url) = ("SlurmctldHost=a\nSlurmctldHost=b", "postgresql://me@db:5433/x?options=-c%20a=b");
    assert!(warnings(hosts)[0].contains("a backup takes over only with StateStore"));
    let shared =
        config(&format!("{hosts}\nStateStore={}\nStateStorePasswordFile=pw", url.replace("postgresql", "Postgres")));
    assert_eq!((shared.warnings(), shared.state_store.url.as_deref()), (&[][..], Some(url)));
    assert_eq!(shared.state_store.password_file, Some("/etc/slurm/pw".into()));
    for url in ["postgresql://me:secret@db/x", "postgresql://db/x?password=secret"] {
        assert!(errors(&format!("StateStore={url}")).ends_with("that StateStorePasswordFile names"));
    }
    assert!(errors("StateStore=mysql://db").ends_with("expected sqlite, or postgresql://USER@HOST/DATABASE"));
}

#[test]
fn selection_follows_both_of_its_keys() {
    for (text, granule, memory) in [
        ("", Granule::Core, true),
        ("SelectTypeParameters=cr_core", Granule::Core, false),
        ("SelectTypeParameters=CR_LLN,CR_Socket_Memory", Granule::Socket, true),
        ("SelectType=select/linear", Granule::Node, false),
        ("SelectTypeParameters=CR_Memory\nSelectType=select/linear", Granule::Node, true),
    ] {
        let selection = config(text).selection;
        assert_eq!((selection.granule, selection.memory), (granule, memory), "{text}");
    }
    assert!(errors("SelectTypeParameters=CR_CPU,CR_Core").ends_with("choose one of CR_CPU, CR_Core and CR_Socket"));
}

#[test]
fn lists_and_amounts_are_typed() {
    let config = config("RequeueExit=1-3,7 DefMemPerCPU=2G MaxMemPerNode=0 PropagateResourceLimits=core,NOFILE");
    assert_eq!(config.jobs.requeue_exit, [1, 2, 3, 7]);
    assert_eq!((config.jobs.default_memory, config.jobs.max_memory), (Some(Memory::PerCpu(Mib(2048))), None));
    assert_eq!(config.launch.propagate_limits, ["CORE", "NOFILE"]);
}

#[test]
fn cgroups_confine_only_with_their_task_plugin() {
    let cgroup_conf = ("cgroup.conf", "ConstrainRAMSpace=yes\nAllowedSwapSpace=12.5");
    let (config, problems) = load(&[("slurm.conf", "TaskPlugin=task/affinity,task/cgroup"), cgroup_conf]);
    assert!(problems.is_empty() && config.cgroup.constrain_ram && config.launch.bind_cpus);
    assert_eq!(config.cgroup.allowed_swap_percent, 12.5);

    let (config, problems) = load(&[("slurm.conf", ""), cgroup_conf]);
    assert!(!config.cgroup.constrain_ram);
    let why = "no effect, since TaskPlugin in slurm.conf lacks task/cgroup";
    assert_eq!(problems, [format!("warning: cgroup.conf:1: ConstrainRAMSpace=yes: {why}")]);
}

#[test]
fn programs_add_up_and_lie_beside_the_file() {
    let hooks = config("Prolog=/a\nProlog=prolog.d/*\nPrologEpilogTimeout=65534").hooks;
    assert_eq!((hooks.prolog, hooks.time_limit), (vec!["/a".into(), "/etc/slurm/prolog.d/*".into()], None));
}

#[test]
fn commands_read_the_step_policy_back_from_the_settings() {
    let all = "MpiDefault=pmix LaunchParameters=use_interactive_step InteractiveStepOptions=\"--pty sh\" KillOnBadExit=1\n\
               WaitTime=9 MaxTasksPerNode=7 SelectTypeParameters=CR_Core,CR_Pack_Nodes BcastParameters=DestDir=/d\n\
               TaskPluginParam=cores,verbose,OOMKillStep SrunProlog=/p SrunEpilog=/e";
    for config in [config(""), config(all)] {
        assert_eq!(StepPolicy::from_settings(&config.settings()), config.steps);
    }
    assert_eq!(config(all).steps.wait_time, crate::Seconds(9));
}

#[test]
fn settings_are_worded_as_slurm_words_them() {
    let config = config(
        "DefMemPerGPU=100 DefCpuPerGPU=2 MaxMemPerCPU=3000 OverTimeLimit=UNLIMITED EnforcePartLimits=yes KillWait=7\n\
         SelectTypeParameters=cr_lln,cr_core_memory,cr_one_task_per_core SlurmdDebug=5 MpiDefault=none Waittime=3\n\
         SlurmctldHost=head(10.0.0.1) AccountingStorageTRES=gres/gpu",
    );
    let shown: Vec<_> =
        config.settings().into_iter().map(|setting| format!("{}={}", setting.key, setting.value)).collect();
    let mut rest = shown.iter();
    for expected in [
        "AccountingStorageTRES=cpu,mem,energy,node,billing,fs/disk,vmem,pages,gres/gpu,gres/gpumem,gres/gpuutil",
        "DefMemPerNode=UNLIMITED",
        "EnforcePartLimits=ANY",
        "JobDefaults=DefCpuPerGPU=2,DefMemPerGPU=100",
        "KillWait=7 sec",
        "MaxMemPerCPU=3000",
        "MessageTimeout=10 sec",
        "MpiDefault=(null)",
        "OverTimeLimit=UNLIMITED",
        "SelectTypeParameters=CR_CORE_MEMORY,CR_ONE_TASK_PER_CORE,CR_LLN",
        "SlurmctldHost[0]=head(10.0.0.1)",
        "SlurmdDebug=debug",
        "WaitTime=3 sec",
        "AllowedRAMSpace=100.0%",
    ] {
        assert!(rest.any(|line| line == expected), "{expected} is missing or out of order");
    }
}

#[test]
fn metrics_need_an_address_and_a_port() {
    assert_eq!(config("").metrics_address, None);
    assert_eq!(config("metricsaddr=[::1]:9817").metrics_address, "[::1]:9817".parse().ok());
    for text in ["9817", "head:9817", "127.0.0.1", "127.0.0.1:0"] {
        assert!(errors(&format!("MetricsAddr={text}")).contains("expected an IP address and a port"), "{text}");
    }
}
