//! What `scontrol show config` prints.

use itertools::Itertools;

use super::value::{self, is_one_of};
use super::{Config, EnforcePartLimits, Enforcement, Granule, StoreFlags};
use crate::text::duration;
use crate::{KeyValue, Memory, TimeLimit};

/// Every line in Slurm's order, with its default, and after `|` the unit that follows a value.
const LISTING: &str = include_str!("settings.txt");
const NOTHING: &str = "(null)";
const LOG_LEVELS: [&str; 10] =
    ["quiet", "fatal", "error", "info", "verbose", "debug", "debug2", "debug3", "debug4", "debug5"];

impl Config {
    /// A heading, such as that of the cgroup settings, has an empty value and a key that ends in a colon.
    /// `BOOT_TIME` and `NEXT_JOB_ID` are there with empty values, for the controller to fill in.
    pub fn settings(&self) -> Vec<KeyValue> {
        let mut settings = Vec::new();
        let mut add = |key: &str, value: String| settings.push(KeyValue { key: key.into(), value });
        for line in LISTING.lines() {
            let (key, default) = line.split_once('=').unwrap_or((line, ""));
            let (default, unit) = default.split_once('|').unwrap_or((default, ""));
            match key {
                "SlurmctldHost" => {
                    for (index, host) in self.controllers.iter().enumerate() {
                        let address =
                            if host.address == host.name { String::new() } else { format!("({})", host.address) };
                        add(&format!("{key}[{index}]"), format!("{}{address}", host.name));
                    }
                }
                "Prolog" | "Epilog" | "PrologSlurmctld" | "EpilogSlurmctld" => {
                    for (index, program) in self.programs(key).iter().enumerate() {
                        add(&format!("{key}[{index}]"), program.clone());
                    }
                }
                "DefMem" | "MaxMem" => {
                    match if key == "DefMem" { self.jobs.default_memory } else { self.jobs.max_memory } {
                        Some(Memory::PerCpu(amount)) => add(&format!("{key}PerCPU"), amount.0.to_string()),
                        Some(Memory::PerNode(amount)) => add(&format!("{key}PerNode"), amount.0.to_string()),
                        _ => add(&format!("{key}PerNode"), "UNLIMITED".into()),
                    }
                }
                _ if self.scheduling.priority_by_arrival && tunes_multifactor(key) => {}
                _ => {
                    let value = self.in_effect(key).or_else(|| self.as_written(key, default));
                    let value = value.unwrap_or_else(|| default.into());
                    let is_number = value.parse::<f64>().is_ok();
                    add(key, if is_number { value + unit } else { value });
                }
            }
        }
        settings
    }

    fn programs(&self, key: &str) -> &[String] {
        match key {
            "Prolog" => &self.hooks.prolog,
            "Epilog" => &self.hooks.epilog,
            "PrologSlurmctld" => &self.hooks.controller_prolog,
            _ => &self.hooks.controller_epilog,
        }
    }

    /// The settings that may not come from a file, or that Slurm rewords.
    fn in_effect(&self, key: &str) -> Option<String> {
        let Config { jobs, cgroup, .. } = self;
        Some(match key {
            "AccountingStorageTRES" => self.tracked_resources(),
            "AccountingStorageEnforce" if self.enforce.associations => {
                let Enforcement { associations, limits, qos, safe, wckeys } = self.enforce;
                let flags = [("limits", limits), ("qos", qos), ("safe", safe), ("wckeys", wckeys)];
                listed(set_names([("associations", associations)]).chain(set_names(flags)))
            }
            "PreemptMode" => self.preemption.shown(None),
            "AccountingStoreFlags" => self.stored(),
            "ClusterName" => self.cluster_name.clone(),
            "FairShareDampeningFactor" => self.priority.dampening.to_string(),
            "PriorityFlags" => self.priority.shown_flags(),
            "DisableRootJobs" => yes_or_no(jobs.disable_root_jobs),
            "EnforcePartLimits" => match jobs.enforce_partition_limits {
                EnforcePartLimits::No => "NO".into(),
                EnforcePartLimits::Any => "ANY".into(),
                EnforcePartLimits::All => "ALL".into(),
            },
            "GresTypes" => listed(self.gres_types.iter().cloned()),
            "JobDefaults" => listed(itertools::chain(
                jobs.default_cpus_per_gpu.map(|cpus| format!("DefCpuPerGPU={cpus}")),
                jobs.default_memory_per_gpu.map(|amount| format!("DefMemPerGPU={}", amount.0)),
            )),
            "KillOnBadExit" => u8::from(self.steps.kill_on_bad_exit).to_string(),
            "JobFileAppend" => u8::from(self.launch.append_output).to_string(),
            "JobRequeue" => u8::from(jobs.requeue).to_string(),
            "KillWait" => self.launch.kill_wait.0.to_string(),
            "MailProg" => self.mail_program.display().to_string(),
            "MaxArraySize" => jobs.max_array_size.to_string(),
            "MaxDBDMsgs" => (u64::from(jobs.max_job_count) * 2 + self.nodes.len() as u64 * 4).max(10_000).to_string(),
            "MaxJobCount" => jobs.max_job_count.to_string(),
            "MaxNodeCount" => self.nodes.len().to_string(),
            "MinJobAge" => jobs.min_job_age.0.to_string(),
            "OverTimeLimit" if jobs.over_time_limit == TimeLimit::Unlimited => "UNLIMITED".into(),
            "PropagateResourceLimits" if self.source.written.contains_key("propagateresourcelimitsexcept") => {
                NOTHING.into()
            }
            "ReturnToService" => (self.health.return_to_service as u8).to_string(),
            "SelectType" if self.selection.granule == Granule::Node => "select/linear".into(),
            "SelectType" => "select/cons_tres".into(),
            "SelectTypeParameters" => self.selection_parameters(),
            "SlurmUser" => self.admin_user.clone().filter(|user| user != "root").unwrap_or_else(|| "root(0)".into()),
            "SlurmdUser" => "root(0)".into(),
            "SlurmdSpoolDir" => self.spool_dir.clone(),
            "SlurmdTimeout" => self.health.timeout.0.to_string(),
            "SLURM_CONF" => self.path.display().to_string(),
            "StateSaveLocation" => self.state_dir.display().to_string(),
            "AllowedRAMSpace" => format!("{:.1}", cgroup.allowed_ram_percent),
            "AllowedSwapSpace" => format!("{:.1}", cgroup.allowed_swap_percent),
            "ConstrainCores" => yes_or_no(cgroup.constrain_cores),
            "ConstrainDevices" => yes_or_no(cgroup.constrain_devices),
            "ConstrainRAMSpace" => yes_or_no(cgroup.constrain_ram),
            "ConstrainSwapSpace" => yes_or_no(cgroup.constrain_swap),
            "MaxRAMPercent" => format!("{:.1}", cgroup.max_ram_percent),
            "MaxSwapPercent" => format!("{:.1}", cgroup.max_swap_percent),
            _ => return None,
        })
    }

    fn as_written(&self, key: &str, default: &str) -> Option<String> {
        let written = self.source.written.get(&key.to_ascii_lowercase())?;
        if let Some(level) = written.parse().ok().filter(|_| key.ends_with("Debug")) {
            return LOG_LEVELS.get::<usize>(level).map(|name| (*name).into());
        }
        match default {
            _ if key == "TaskPlugin" && written != "task/none" => Some(value::items(written).sorted().rev().join(",")),
            _ if key == "PriorityUsageResetPeriod" => Some(written.to_uppercase()),
            _ if duration::parse_seconds(default).is_ok() && default.contains(':') => {
                duration::parse_seconds(written).ok().map(duration::long)
            }
            "yes" | "no" => value::flag(written).ok().map(yes_or_no),
            NOTHING if is_one_of(written.rsplit('/').next()?, "none") => None,
            _ if written.eq_ignore_ascii_case(default) || default == "none" && written == "0" => None,
            _ => Some(written.clone()),
        }
    }

    fn tracked_resources(&self) -> String {
        let mut gres = self.tracked_gres.iter().map(|gres| format!("gres/{}", gres.label())).collect_vec();
        if self.tracked_gres.iter().any(|gres| gres.name == crate::GPU) {
            gres.extend(["gres/gpumem".into(), "gres/gpuutil".into()]);
        }
        gres.extend(self.tracked_licenses.iter().map(|name| format!("license/{name}")));
        listed(std::iter::once("cpu,mem,energy,node,billing,fs/disk,vmem,pages".into()).chain(gres).unique())
    }

    fn stored(&self) -> String {
        let StoreFlags { comment, environment, extra, script } = self.store_flags;
        listed(set_names([
            ("job_comment", comment),
            ("job_env", environment),
            ("job_extra", extra),
            ("job_script", script),
        ]))
    }

    fn selection_parameters(&self) -> String {
        let selection = self.selection;
        let memory = if selection.memory { "_MEMORY" } else { "" };
        let unit = match selection.granule {
            Granule::Cpu => Some(format!("CR_CPU{memory}")),
            Granule::Core => Some(format!("CR_CORE{memory}")),
            Granule::Socket => Some(format!("CR_SOCKET{memory}")),
            Granule::Node => selection.memory.then(|| "CR_MEMORY".into()),
        };
        let options = [
            ("CR_ONE_TASK_PER_CORE", selection.one_task_per_core),
            ("CR_CORE_DEFAULT_DIST_BLOCK", selection.block_cores),
            ("CR_LLN", selection.least_loaded),
            ("CR_PACK_NODES", self.steps.pack_nodes),
            ("LL_SHARED_GRES", self.gpus.least_loaded),
            ("MULTIPLE_SHARING_GRES_PJ", self.gpus.spread_shards),
            ("ONE_TASK_PER_SHARING_GRES", self.gpus.one_task_per_gpu),
        ];
        listed(unit.into_iter().chain(set_names(options)))
    }
}

fn tunes_multifactor(key: &str) -> bool {
    let always_shown = "PriorityType PriorityParameters PrioritySiteFactorParameters PrioritySiteFactorPlugin";
    key == "FairShareDampeningFactor" || key.starts_with("Priority") && !is_one_of(key, always_shown)
}

fn set_names<const N: usize>(flags: [(&str, bool); N]) -> impl Iterator<Item = String> {
    flags.into_iter().filter(|(_, set)| *set).map(|(name, _)| name.into())
}

fn yes_or_no(flag: bool) -> String {
    if flag { "yes" } else { "no" }.into()
}

fn listed(mut items: impl Iterator<Item = String>) -> String {
    Some(items.join(",")).filter(|list| !list.is_empty()).unwrap_or_else(|| NOTHING.into())
}
