//! The node daemon: the I/O around the `ledger`.

mod ledger;
mod session;
mod supervisors;

use anyhow::{Context, Result};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use sluice_rpc::{ClusterKey, ControllerLink, LocalSocket, serve_forwarding};
use std::path::PathBuf;

use crate::{host, site};
use session::Node;
use sluice_model::config::Config;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The node's name, if it is not this host's.
    pub name: Option<String>,
    /// Where to serve this host's commands.
    pub socket: Option<PathBuf>,
    /// The controller's local socket, to be used in place of TLS.
    pub controller: Option<PathBuf>,
    /// Whether the configuration came from its file, and can be read again.
    pub reload: bool,
}

/// Runs the daemon until `stop` completes or the controller says so. Jobs go on running after that.
pub async fn serve(config: Config, options: Options, stop: impl Future<Output = ()>) -> Result<()> {
    // A descriptor for each job.
    getrlimit(Resource::RLIMIT_NOFILE).and_then(|(_, hard)| setrlimit(Resource::RLIMIT_NOFILE, hard, hard))?;
    let link = link_to_controller(&config, &options)?;
    let mut node = match site::own_node(&config, options.name.as_deref())? {
        Some(own) => Some(Node::open(config, own, options.reload)?),
        None => {
            log::info!("{} is not a node of this cluster: only passing on its commands", host::short_name());
            None
        }
    };
    let forward = async {
        let Some(path) = &options.socket else { return std::future::pending().await };
        let served = async { serve_forwarding(LocalSocket::bind(path)?, link.clone()).await };
        served.await.with_context(|| format!("cannot serve {}", path.display()))
    };
    let run_jobs = async {
        let Some(node) = &mut node else { return std::future::pending().await };
        node.run(&link).await
    };
    tokio::select! {
        outcome = forward => outcome,
        () = run_jobs => Ok(()),
        () = stop => Ok(()),
    }
}

fn link_to_controller(config: &Config, options: &Options) -> Result<ControllerLink> {
    if let Some(path) = &options.controller {
        return Ok(ControllerLink::local(path.clone()));
    }
    let hosts = config.controllers.iter().map(|controller| controller.address.clone()).collect();
    Ok(ControllerLink::tls(hosts, config.controller_port, &ClusterKey::beside(&config.path)?))
}
