//! The node daemon: the I/O around the `ledger`.

mod groups;
mod health;
mod ledger;
mod service;
mod session;
mod standby;
mod supervisors;

use anyhow::{Context, Result};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use sluice_rpc::{
    ClusterKey, ControllerLink, LocalSocket, serve_forwarding, serve_steps_local, serve_steps_tls, steps_socket_beside,
};
use std::net::Ipv4Addr;
use std::path::PathBuf;
use tokio::net::TcpListener;

use crate::{host, site};
pub use ledger::{Action, Ledger};
use service::Reception;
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
    let key = ClusterKey::beside(&config.path)?;
    let link = link_to_controller(&config, &options, &key);
    let mut node = match site::own_node(&config, options.name.as_deref())? {
        Some(own) => Some((own.port, Node::open(config, own, options.reload)?)),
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
        let Some((port, node)) = &mut node else { return std::future::pending().await };
        let reception = node.reception();
        tokio::select! {
            // First, so that a node that cannot listen never says that it is there.
            biased;
            outcome = serve_steps(reception, key, *port, &options) => outcome,
            () = node.run(&link) => Ok(()),
        }
    };
    tokio::select! {
        outcome = forward => outcome,
        outcome = run_jobs => outcome,
        () = stop => Ok(()),
    }
}

/// A node that reaches its controller without the network listens on none.
async fn serve_steps(reception: Reception, key: ClusterKey, port: u32, options: &Options) -> Result<()> {
    if let Some(path) = options.controller.as_deref().map(steps_socket_beside) {
        let socket = LocalSocket::bind(&path).with_context(|| format!("cannot serve {}", path.display()))?;
        return Ok(serve_steps_local(socket, key, reception.into()).await?);
    }
    let listener = TcpListener::bind((Ipv4Addr::UNSPECIFIED, port.try_into()?)).await;
    Ok(serve_steps_tls(listener.with_context(|| format!("cannot listen on port {port}"))?, key, reception.into())
        .await?)
}

fn link_to_controller(config: &Config, options: &Options, key: &ClusterKey) -> ControllerLink {
    let hosts = config.controllers.iter().map(|controller| controller.address.clone()).collect();
    options
        .controller
        .clone()
        .map_or_else(|| ControllerLink::tls(hosts, config.controller_port, key), ControllerLink::local)
}
