//! Everything that a supervisor needs in order to run a job, worked out by the daemon.

mod environment;
pub mod gres;

pub use environment::{Environment, parse as parse_environment};

use anyhow::{Context, Result};
use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::cgroup::{Cgroup, Limits, MemoryLimit};
use crate::site::Site;
use crate::spool;
use gres::InSight;
use sluice_model::config::LaunchPolicy;
use sluice_model::text::pattern::{self, Expansion, Stream};
use sluice_model::{Gid, Job, JobId, LaunchRequest, Mib, NodeShare, ProcessLimit, Seconds, Uid};

#[derive(Debug, Serialize, Deserialize)]
pub struct Plan {
    pub job: JobId,
    pub node: String,
    pub boot_id: String,
    pub kill_wait: Seconds,
    /// SIGTERM goes to all of the job's processes, not only to its script.
    pub signal_children: bool,
    pub user: User,
    pub bounds: Bounds,
    pub script: BString,
    pub task: Task,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct User {
    pub uid: Uid,
    pub gid: Gid,
    pub name: String,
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
#[derive(Debug, Serialize, Deserialize)]
pub struct Task {
    pub arguments: Vec<BString>,
    pub environment: Environment,
    /// Lay `environment` over that of a login shell.
    pub login: bool,
    pub work_dir: BString,
    pub stdin: BString,
    pub stdout: BString,
    pub stderr: BString,
    pub append: bool,
    pub umask: u32,
    pub limits: Vec<ProcessLimit>,
}

impl Plan {
    pub fn new(site: &Site, job: &Job, script: BString, submitted_environment: &[u8]) -> Result<Plan> {
        let Site { config, node, .. } = site;
        let allocation = job.allocation.as_ref().context("the job has no allocation")?;
        let share = allocation.nodes.iter().find(|share| share.node == node.name);
        let share = share.with_context(|| format!("the job has no share of {}", node.name))?;
        let launch = &job.request.launch;
        let host = node.host_name.split('.').next().unwrap_or_default();
        let path = |stream| pattern::path(job, stream, Expansion::OnHost(host));
        let of_job = environment::of_job(config, job, &node.name);
        let mut environment =
            environment::of_script(environment::parse(submitted_environment), &of_job, job, &node.name);
        let in_sight = if config.cgroup.constrain_devices { InSight::Own } else { InSight::All(&site.gpus) };
        gres::describe_gpus(&mut environment, node, share, in_sight);
        Ok(Plan {
            job: job.id,
            node: node.name.clone(),
            boot_id: site.boot_id.clone(),
            kill_wait: config.launch.kill_wait,
            signal_children: config.cgroup.signal_children,
            user: User { uid: job.owner.uid, gid: job.owner.gid, name: job.owner.user.clone() },
            bounds: bounds(site, job, share),
            script,
            task: Task {
                arguments: launch.arguments.clone(),
                environment,
                login: launch.login_environment,
                work_dir: launch.work_dir.clone(),
                stdin: path(Stream::Input),
                stdout: path(Stream::Output),
                stderr: path(Stream::Error),
                append: launch.append.unwrap_or(config.launch.append_output),
                umask: launch.umask,
                limits: process_limits(launch, &config.launch, share.memory),
            },
        })
    }
}

fn bounds(site: &Site, job: &Job, share: &NodeShare) -> Bounds {
    let Site { config, node, .. } = site;
    let cpus = Some(site.topology.kernel_numbers(node, &share.cpu_ids)).filter(|cpus| !cpus.is_empty());
    let limits = Limits {
        memory: MemoryLimit::of(share.memory, node.memory - node.reserved_memory, &config.cgroup),
        cpus: cpus.clone().filter(|_| config.cgroup.constrain_cores),
        denied_devices: if config.cgroup.constrain_devices { gres::denied(node, share) } else { Vec::new() },
    };
    Bounds {
        cgroup: site.cgroups.root().map(|root| root.child(&spool::name_of(job.run()), &limits)),
        affinity: cpus.filter(|_| config.launch.bind_cpus),
        limits,
    }
}

/// Those of the submitter's limits that follow the job. `ulimit -m` shows the job's memory, as under Slurm.
fn process_limits(launch: &LaunchRequest, policy: &LaunchPolicy, memory: Mib) -> Vec<ProcessLimit> {
    let names = if launch.propagate.is_empty() { &policy.propagate_limits } else { &launch.propagate };
    let follows = |limit: &&ProcessLimit| names.iter().any(|name| *name == limit.name || name == "ALL");
    let resident = ProcessLimit { name: "RSS".into(), value: Some(memory.times(1u32 << 20).0) };
    launch.limits.iter().filter(follows).cloned().chain((memory.0 > 0).then_some(resident)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use sluice_model::config::Config;

    #[test]
    fn the_jobs_choice_of_limits_overrides_the_clusters() {
        let propagated = |chosen: &[&str]| {
            let launch = LaunchRequest {
                limits: ["CORE", "STACK"].map(|name| ProcessLimit { name: name.into(), value: None }).into(),
                propagate: chosen.iter().map(|&name| name.into()).collect(),
                ..LaunchRequest::default()
            };
            let policy = LaunchPolicy { propagate_limits: vec!["CORE".into()], ..Config::default().launch };
            process_limits(&launch, &policy, Mib(0)).into_iter().map(|limit| limit.name).collect::<Vec<_>>().join(",")
        };
        assert_eq!([&[][..], &["STACK"], &["ALL"], &["NONE"]].map(propagated), ["CORE", "STACK", "CORE,STACK", ""]);
    }
}
