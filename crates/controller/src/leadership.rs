//! How a controller comes by its store, and how it learns that it no longer leads.

use anyhow::{Context, bail, ensure};
use sluice_model::config::Config;
use sluice_rpc::{ClusterKey, ControllerLink, LocalSocket};
use sluice_store::{Candidate, Lease, Server, Standing, Store};
use std::path::Path;
use std::time::Duration;

const ASK_EVERY: Duration = Duration::from_millis(250);
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// Another controller may lead by now. Whatever this process holds in memory is void, and it is to start afresh.
#[derive(Debug, thiserror::Error)]
#[error("this controller has lost the lead")]
pub struct Deposed;

/// As `SlurmctldHost` names it, if it does.
pub(crate) fn own_host(config: &Config) -> String {
    let name = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let short = |name: &str| name.split('.').next().unwrap_or_default().to_ascii_lowercase();
    let listed = config.controllers.iter().find(|host| short(&host.name) == short(&name));
    listed.or(config.controllers.first().filter(|_| config.controllers.len() == 1)).map_or(name, |it| it.name.clone())
}

/// The first `SlurmctldHost`, if this host is a later one. Only the first may begin with an empty state: nodes would
/// follow another that did, and end every job that it does not know.
fn founder(config: &Config) -> Option<&str> {
    let host = own_host(config);
    let place = config.controllers.iter().position(|it| it.name == host)?;
    (place > 0).then(|| config.controllers[0].name.as_str())
}

/// Where `StateStore` says that the state is, if it does.
pub fn server(config: &Config) -> sluice_store::Result<Option<Server>> {
    config.state_store.url.as_ref().map(|url| Server::new(url, config.state_store.password_file.as_deref())).transpose()
}

pub fn candidate(server: Server, config: &Config) -> Candidate {
    Candidate::new(server, &config.cluster_name, &own_host(config))
}

/// With PostgreSQL it stands by until it leads, and meanwhile passes this host's commands on. Returns nothing if the
/// cluster is shut down before that.
pub(crate) async fn open_store(config: &Config, key: &ClusterKey, socket: &Path) -> anyhow::Result<Option<Store>> {
    let left_behind = sluice_store::database_in(&config.state_dir);
    let Some(server) = server(config)? else {
        if let Some(first) = founder(config).filter(|_| !left_behind.exists()) {
            bail!(
                "{first} keeps this cluster's state, and this host has none: a standby needs StateStore=postgresql://..."
            );
        }
        return Ok(Some(Store::open(&config.state_dir)?));
    };
    ensure!(
        !left_behind.exists(),
        "StateStore is set, and there is still a state in {}: bring it along with `sluice store move`, or remove it",
        left_behind.display()
    );
    let (hosts, host) = (config.controllers.iter().map(|host| host.address.clone()).collect(), own_host(config));
    ensure!(
        config.controllers.iter().any(|it| it.name == host),
        "no SlurmctldHost names {host}, so no node would find it"
    );
    let socket = LocalSocket::bind(socket).with_context(|| format!("cannot listen on {}", socket.display()))?;
    tokio::select! {
        served = sluice_rpc::serve_forwarding(socket, ControllerLink::tls(hosts, config.controller_port, key)) => {
            served.context("the local socket failed").map(|()| None)
        }
        store = stand_by(candidate(server, config).leaving_the_start_to(founder(config))) => store,
    }
}

async fn stand_by(mut candidate: Candidate) -> anyhow::Result<Option<Store>> {
    let mut last_news = String::new();
    loop {
        let standing;
        (standing, candidate) = tokio::task::spawn_blocking(move || (candidate.stand(), candidate)).await?;
        let (level, news) = match standing {
            Ok(Standing::Leading(store)) => {
                log::info!("leading, in epoch {}", store.epoch());
                return Ok(Some(store));
            }
            Ok(Standing::Dismissed) => {
                log::info!("the cluster has been shut down");
                return Ok(None);
            }
            Ok(Standing::Behind(leader)) => (log::Level::Info, format!("standing by, while {leader} leads")),
            Ok(Standing::Empty(first)) => (log::Level::Warn, format!("the database is empty: waiting for {first}")),
            // Such as a table that is locked for a while, or a full disk.
            Err(error) if error.ends_the_lead() || matches!(error, sluice_store::Error::Postgres(_)) => {
                (log::Level::Warn, format!("waiting: {error}"))
            }
            Err(error) => return Err(error.into()),
        };
        if news != last_news {
            log::log!(level, "{news}");
            last_news = news;
        }
        tokio::time::sleep(ASK_EVERY).await;
    }
}

/// Keeps the old configuration if the new one is faulty, or could not be taken without a restart.
pub(crate) fn reread(old: Config) -> Config {
    match Config::load(&old.path) {
        Ok(new) if !takes_a_restart(&old, &new) => return new,
        Ok(_) => log::error!("the configuration stays as it was: {RESTART}"),
        Err(error) => log::error!("the configuration stays as it was: {error}"),
    }
    old
}

pub(crate) const RESTART: &str =
    "a new StateSaveLocation, StateStore or SlurmctldPort takes a restart of the controller";

pub(crate) fn takes_a_restart(old: &Config, new: &Config) -> bool {
    (&old.state_dir, &old.state_store, old.controller_port) != (&new.state_dir, &new.state_store, new.controller_port)
}

/// Without a lease, never.
pub(crate) async fn lapse(lease: Option<Lease>) -> Deposed {
    let Some(lease) = lease else { return std::future::pending().await };
    while lease.is_held() {
        tokio::time::sleep(LOOK_EVERY).await;
    }
    Deposed
}
