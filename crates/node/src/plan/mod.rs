//! Everything that a supervisor needs in order to run a job, worked out by the daemon.

pub mod environment;
pub mod gres;
mod hooks;
mod step;

pub use environment::{Environment, parse as parse_environment};
pub use step::StepPlan;

use anyhow::{Context, Result};
use bstr::BString;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::cgroup::{Cgroup, Limits, MemoryLimit};
use crate::site::Site;
use crate::spool;
use gres::Holdings;
use hooks::{JobHooks, TaskHooks};
use sluice_model::text::pattern::{self, Expansion, Stream};
use sluice_model::{Gid, Identity, Job, Mib, NodeShare, ProcessLimit, Seconds, Uid};

/// What a job's first node is sent besides the job.
#[derive(Debug, PartialEq, Eq)]
pub struct Batch {
    pub script: BString,
    pub environment: BString,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Plan {
    pub job: Arc<Job>,
    /// The run's, in the spool.
    pub folder: PathBuf,
    pub node: String,
    /// The host's short name.
    pub host: String,
    pub boot_id: String,
    pub kill_wait: Seconds,
    /// A signal for the script or a task goes to its children too.
    pub signal_children: bool,
    pub user: User,
    pub bounds: Bounds,
    /// What the script and every task are told alike.
    pub variables: Environment,
    pub script: Option<Script>,
    pub hooks: JobHooks,
    pub task_hooks: TaskHooks,
    /// The UUIDs of the GPUs whose use is recorded.
    pub measured_gpus: Vec<String>,
    /// The job was lost with its first supervisor.
    pub epilog_only: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Script {
    pub text: BString,
    pub task: Task,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct User {
    pub uid: Uid,
    pub gid: Gid,
    pub name: String,
    /// Their groups on this host, if the daemon knew them.
    pub groups: Option<Vec<Gid>>,
}

impl User {
    pub fn new(owner: &Identity, groups: Option<Vec<Gid>>) -> User {
        User { uid: owner.uid, gid: owner.gid, name: owner.user.clone(), groups }
    }
}

/// What all of a job's processes on this node are held to.
#[derive(Debug, Serialize, Deserialize)]
pub struct Bounds {
    pub cgroup: Option<Cgroup>,
    pub limits: Limits,
    /// The CPUs that it starts on, by the kernel's numbers.
    pub affinity: Option<Vec<u32>>,
}

/// How one of the user's programs is started.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    /// The program and its arguments. Never empty.
    pub command: Vec<BString>,
    pub environment: Environment,
    /// Lay `environment` over that of a login shell.
    pub login: bool,
    pub work_dir: BString,
    /// The paths of those streams that are files.
    pub stdin: Option<BString>,
    pub stdout: Option<BString>,
    pub stderr: Option<BString>,
    pub append: bool,
    pub umask: u32,
    pub limits: Vec<ProcessLimit>,
    pub hooks: TaskHooks,
}

impl Plan {
    pub fn new(site: &Site, job: Arc<Job>, user: User, batch: Option<Batch>, folder: PathBuf) -> Result<Plan> {
        let Site { config, node, .. } = site;
        let allocation = job.allocation.as_ref().context("the job has no allocation")?;
        let share = allocation.nodes.iter().find(|share| share.node == node.name);
        let share = share.with_context(|| format!("the job has no share of {}", node.name))?;
        let mut plan = Plan {
            job: job.clone(),
            folder,
            node: node.name.clone(),
            host: node.host_name.split('.').next().unwrap_or_default().into(),
            boot_id: site.boot_id.clone(),
            kill_wait: config.launch.kill_wait,
            signal_children: config.cgroup.signal_children,
            user,
            bounds: bounds(site, &job, share),
            variables: environment::of_job(config, site.config_is_file, &job, &node.name),
            script: None,
            hooks: JobHooks::new(site, &job, share),
            task_hooks: TaskHooks::of_site(site),
            measured_gpus: if config.gpus.unmeasured { Vec::new() } else { Holdings::of(site, share).uuids() },
            epilog_only: false,
        };
        plan.script = batch.map(|batch| plan.script(site, share, batch));
        Ok(plan)
    }

    fn script(&self, site: &Site, share: &NodeShare, batch: Batch) -> Script {
        let (launch, policy) = (&self.job.request.launch, &site.config.launch);
        let path = |stream| Some(pattern::path(&self.job, stream, Expansion::OnHost(&self.host)));
        let mut environment =
            environment::of_script(environment::parse(&batch.environment), &self.variables, &self.job, &self.node);
        let holdings = Holdings::of(site, share);
        holdings.describe(&mut environment, &holdings.units.iter().collect_vec(), "SLURM_JOB_GPUS");
        let program = self.folder.join(spool::SCRIPT).into_os_string().into_vec().into();
        let task = Task {
            command: [program].into_iter().chain(launch.arguments.iter().cloned()).collect(),
            environment,
            login: launch.login_environment,
            work_dir: launch.work_dir.clone(),
            stdin: path(Stream::Input),
            stdout: path(Stream::Output),
            stderr: path(Stream::Error),
            append: launch.append.unwrap_or(policy.append_output),
            umask: launch.umask,
            hooks: self.task_hooks.clone(),
            limits: process_limits(&launch.limits, [&launch.propagate, &policy.propagate_limits], share.memory),
        };
        Script { text: batch.script, task }
    }

    /// Encoded, for the supervisor that would take the place of a dead one.
    pub fn for_epilog(&mut self) -> std::io::Result<Vec<u8>> {
        let script = self.script.take();
        self.epilog_only = true;
        let encoded = spool::encode(self);
        (self.script, self.epilog_only) = (script, false);
        encoded
    }

    /// When what gets SIGTERM now is to be killed.
    pub fn end_of_grace(&self) -> Instant {
        Instant::now() + Duration::from_secs(self.kill_wait.min(Seconds::YEAR).0)
    }
}

fn cpus(site: &Site, share: &NodeShare) -> Option<Vec<u32>> {
    Some(site.topology.kernel_numbers(&site.node, &share.cpu_ids)).filter(|cpus| !cpus.is_empty())
}

fn limits(site: &Site, share: &NodeShare) -> Limits {
    let Site { config, node, .. } = site;
    let has_devices = node.gres.iter().any(|gres| !gres.files.is_empty());
    Limits {
        memory: MemoryLimit::of(share.memory, node.memory - node.reserved_memory, &config.cgroup),
        cpus: cpus(site, share).filter(|_| config.cgroup.constrain_cores),
        denied_devices: (config.cgroup.constrain_devices && has_devices).then(|| gres::denied(node, &site.gpus, share)),
        processes: None,
    }
}

fn bounds(site: &Site, job: &Job, share: &NodeShare) -> Bounds {
    let limits = Limits { processes: site.config.cgroup.max_processes, ..limits(site, share) };
    Bounds {
        cgroup: site.cgroups.root().map(|root| root.child(&spool::name_of(job.run()), &limits)),
        affinity: cpus(site, share).filter(|_| site.config.launch.bind_cpus),
        limits,
    }
}

/// Those of the submitter's limits that the user names, or else the cluster. `ulimit -m` shows the memory
/// that was given, as under Slurm.
pub fn process_limits(
    submitters: &[ProcessLimit],
    [users, clusters]: [&[String]; 2],
    memory: Mib,
) -> Vec<ProcessLimit> {
    let names = if users.is_empty() { clusters } else { users };
    let follows = |limit: &&ProcessLimit| names.iter().any(|name| *name == limit.name || name == "ALL");
    let resident = ProcessLimit { name: "RSS".into(), value: Some(memory.times(1u32 << 20).0) };
    submitters.iter().filter(follows).cloned().chain((memory.0 > 0).then_some(resident)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_jobs_choice_of_limits_overrides_the_clusters() {
        let propagated = |chosen: &[&str]| {
            let limits = ["CORE", "STACK"].map(|name| ProcessLimit { name: name.into(), value: None });
            let chosen = chosen.iter().map(|&name| name.into()).collect_vec();
            process_limits(&limits, [&chosen, &["CORE".into()]], Mib(0)).into_iter().map(|limit| limit.name).join(",")
        };
        assert_eq!([&[][..], &["STACK"], &["ALL"], &["NONE"]].map(propagated), ["CORE", "STACK", "CORE,STACK", ""]);
    }
}
