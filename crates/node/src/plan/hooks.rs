//! The site's programs that run around one job on this node.

use bstr::BString;
use serde::{Deserialize, Serialize};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use super::Environment;
use super::gres::Holdings;
use crate::site::Site;
use sluice_model::{Hook, Job, NodeShare, Seconds};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct JobHooks {
    pub prolog: Vec<String>,
    pub epilog: Vec<String>,
    pub time_limit: Option<Seconds>,
    pub serial: bool,
    /// All that those two get: none of it comes from the user's environment.
    pub environment: Environment,
}

/// In the order in which they run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TaskHooks {
    pub site_prolog: Option<BString>,
    pub user_prolog: Option<BString>,
    pub user_epilog: Option<BString>,
    pub site_epilog: Option<BString>,
}

impl JobHooks {
    pub fn new(site: &Site, job: &Job, share: &NodeShare) -> JobHooks {
        let hooks = &site.config.hooks;
        if hooks.prolog.is_empty() && hooks.epilog.is_empty() {
            return JobHooks::default();
        }
        let variables = Hook::job_variables(job, &site.config.cluster_name).into_iter();
        let mut environment: Environment =
            variables.map(|(name, value)| (name.into(), value.into_vec().into())).collect();
        environment.insert("SLURMD_NODENAME".into(), site.node.name.as_str().into());
        environment.insert("SLURM_CONF".into(), site.config.path.as_os_str().as_bytes().into());
        // They run outside the job's cgroup, and so see every GPU.
        let holdings = Holdings { confined: false, ..Holdings::of(site, share) };
        holdings.describe(&mut environment, &holdings.units.iter().collect::<Vec<_>>(), "SLURM_JOB_GPUS");
        let (prolog, epilog) = (hooks.prolog.clone(), hooks.epilog.clone());
        JobHooks { prolog, epilog, time_limit: hooks.time_limit, serial: hooks.serial, environment }
    }
}

impl TaskHooks {
    pub fn of_site(site: &Site) -> TaskHooks {
        let hooks = &site.config.hooks;
        let [site_prolog, site_epilog] =
            [&hooks.task_prolog, &hooks.task_epilog].map(|path| path.as_deref().map(Into::into));
        TaskHooks { site_prolog, site_epilog, ..TaskHooks::default() }
    }

    /// `srun` passes its `--task-prolog` and `--task-epilog` on in these variables.
    pub fn with_users(&self, environment: &Environment) -> TaskHooks {
        let chosen = |name: &str| environment.get(name.as_bytes()).filter(|path| !path.is_empty()).cloned();
        TaskHooks { user_prolog: chosen("SLURM_TASK_PROLOG"), user_epilog: chosen("SLURM_TASK_EPILOG"), ..self.clone() }
    }

    pub fn has_epilog(&self) -> bool {
        self.user_epilog.is_some() || self.site_epilog.is_some()
    }
}
