//! The controller: the scheduling core with a clock, a disk and a network around it.
//!
//! One thread owns the core and the store (`engine`, `rounds`). Calls arrive on the runtime's threads
//! (`service`); changes are handed to the engine, and queries read its latest snapshot (`queries`).

mod access;
mod bounds;
mod discretion;
mod engine;
mod explanations;
mod forecaster;
mod health;
mod hooks;
mod janitor;
pub mod leadership;
mod links;
mod mail;
mod metrics;
mod pager;
mod queries;
pub mod rounds;
mod rules;
mod service;
mod turns;
mod watch;

use anyhow::Context;
use arc_swap::ArcSwap;
use sluice_model::Timestamp;
use sluice_model::config::Config;
use sluice_rpc::{ClusterKey, LocalSocket, steps_socket_beside};
use sluice_scheduler::{Forecast, Scheduler};
use sluice_store::{Lease, Readers};
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use access::Gate;
use engine::Engine;
use rounds::Request;
pub use rules::{INTERPRETER_NAME, interpret};
use service::Controller;

pub struct Options {
    /// Where commands on this host reach it.
    pub socket: PathBuf,
    /// Whether it also listens on `SlurmctldPort`, for the daemons of other hosts.
    pub tcp: bool,
}

/// What every thread may read.
struct Shared {
    /// The state as of the last commit.
    snapshot: ArcSwap<Scheduler>,
    /// Stirred whenever a commit has changed it.
    commits: tokio::sync::watch::Sender<()>,
    forecast: ArcSwap<Forecast>,
    metrics: metrics::Metrics,
    readers: Readers,
    /// Where another controller could take over.
    lease: Option<Lease>,
    turns: turns::Turns,
    started: Timestamp,
}

impl Shared {
    fn is_leading(&self) -> bool {
        self.lease.as_ref().is_none_or(Lease::is_held)
    }
}

fn now() -> Timestamp {
    SystemTime::now().into()
}

/// Serves until SIGTERM, SIGINT or `scontrol shutdown`. Jobs go on running without it.
///
/// Fails with [`leadership::Deposed`] if it may stand for the lead again, in a new process.
pub fn run(config: Config, options: Options) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    let can_stand_by = config.state_store.url.is_some();
    let served = runtime.block_on(serve(config, options));
    // A query whose caller has stopped reading must not hold up the exit.
    runtime.shutdown_background();
    served.map_err(|error| match error.downcast_ref::<sluice_store::Error>() {
        Some(cause) if can_stand_by && cause.ends_the_lead() => error.context(leadership::Deposed),
        _ => error,
    })
}

async fn serve(mut config: Config, options: Options) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut hangup = signal(SignalKind::hangup())?;
    let key = ClusterKey::beside(&config.path)?;
    let rules = rules::SiteRules::default();
    // Before standing by, so that a faulty script does not show only at a takeover.
    rules.prepare(&config).await?;
    let store = tokio::select! {
        store = leadership::open_store(&config, &key, &options.socket) => store?,
        _ = terminate.recv() => None,
        _ = interrupt.recv() => None,
    };
    let Some(store) = store else { return Ok(()) };
    let lease = store.lease();
    if lease.is_some() {
        // It may have stood by for months.
        config = leadership::reread(config);
        if let Err(error) = rules.prepare(&config).await {
            log::error!("the site's rules stay as they were: {error:#}");
        }
    }
    let remote = if options.tcp { Some(listen(config.controller_port).await?) } else { None };
    let gate = Gate { key: key.clone(), local_node: (!options.tcp).then(|| steps_socket_beside(&options.socket)) };
    let janitor = store.janitor();
    let metrics_address = config.metrics_address;
    let (engine, requests) = tokio::task::block_in_place(|| Engine::start(Arc::new(config), store))?;
    match metrics::listen(&engine.shared(), metrics_address).await {
        // The address may be another controller's, which must not keep this one from taking over.
        Err(error) if lease.is_some() => log::error!("going on without metrics: {error:#}"),
        listening => listening?,
    }
    let janitor = janitor::Janitor::start(engine.shared(), janitor)?;
    let controller = Arc::new(Controller::new(engine.shared(), engine.desk(), requests.clone(), gate, rules, janitor));
    tokio::spawn(health::order_checks(engine.shared(), requests.downgrade()));
    let socket =
        LocalSocket::bind(&options.socket).with_context(|| format!("cannot listen on {}", options.socket.display()))?;
    let mut engine = tokio::task::spawn_blocking(move || engine.run());

    // On this thread: calls that a worker accepted would leave holes between the queue's records in its heap.
    let local = sluice_rpc::serve_local(socket, controller.clone());
    let remote = async {
        match remote {
            Some(listener) => sluice_rpc::serve_tls(listener, key, controller.clone()).await,
            None => std::future::pending().await,
        }
    };
    let signals = async {
        loop {
            tokio::select! {
                _ = terminate.recv() => break,
                _ = interrupt.recv() => break,
                _ = hangup.recv() => controller.reread_configuration().await,
            }
        }
        // The engine answers those who are waiting, and then its end is ours.
        let _ = requests.send(Request::Stop).await;
        std::future::pending().await
    };
    log::info!("the controller is ready");
    let ended = tokio::select! {
        served = local => served.context("the local socket failed"),
        served = remote => served.context("the port failed"),
        ended = &mut engine => ended?,
        deposed = leadership::lapse(lease.clone()) => Err(deposed.into()),
        never = signals => never,
    };
    if let Some(lease) = lease.filter(|_| ended.is_ok()) {
        tokio::task::block_in_place(|| lease.resign(controller.was_shut_down()));
    }
    ended
}

async fn listen(port: u16) -> anyhow::Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::UNSPECIFIED, port)).await.with_context(|| format!("cannot listen on port {port}"))
}
