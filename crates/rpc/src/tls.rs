//! Connections between hosts: TCP with TLS.

use rustls::{ClientConfig, ServerConfig, pki_types::ServerName};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use std::{convert::Infallible, io, net::SocketAddr, sync::Arc, sync::Mutex};
use tokio::net::{TcpListener, TcpStream, lookup_host};
use tokio::{sync::mpsc, task::JoinSet, time::timeout};
use tokio_rustls::{TlsAcceptor, TlsConnector, client};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{service::Routes, transport::Server};

use crate::allowance::descriptors;
use crate::guarded::Guarded;
use crate::key::DAEMON_NAME;
use crate::strangers::Strangers;
use crate::transport::{self, KEEP_ALIVE};

const HANDSHAKE_LIMIT: Duration = Duration::from_secs(5);
const ASK_AGAIN_AFTER: Duration = Duration::from_millis(250);
/// So that failed handshakes cannot fill the disk.
const COMPLAINT_INTERVAL: Duration = Duration::from_secs(1);

/// What a caller has to show.
#[derive(Clone, Copy, PartialEq)]
pub enum Proof {
    /// In the handshake.
    Key,
    /// With a call, whose service then charges the connection's `Place` to a user.
    Ticket,
}

/// Whichever of the hosts answers first and has the key. While one of them is silent, those that refused are asked
/// again, since they may take its place meanwhile.
pub async fn connect(
    hosts: &[String],
    port: u16,
    config: &Arc<ClientConfig>,
) -> io::Result<client::TlsStream<TcpStream>> {
    let attempt = |place: usize, delay: Duration| {
        let (host, config) = (hosts[place].clone(), config.clone());
        let handshake = |addresses: Vec<SocketAddr>| async move {
            let stream = TcpStream::connect(addresses.as_slice()).await?;
            stream.set_nodelay(true)?;
            let name = ServerName::try_from(DAEMON_NAME).map_err(io::Error::other)?;
            TlsConnector::from(config).connect(name, stream).await
        };
        async move {
            // Even no sleep lasts until the timer's next tick.
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
            // The resolver has time limits of its own, and a look-up may have to wait for a thread.
            let outcome = async { in_time(handshake(lookup_host((host, port)).await?.collect())).await };
            (place, outcome.await)
        }
    };
    let mut attempts: JoinSet<_> = (0..hosts.len()).map(|place| attempt(place, Duration::ZERO)).collect();
    let mut failures = BTreeMap::new();
    while failures.len() < hosts.len()
        && let Some(attempted) = attempts.join_next().await
    {
        let (place, outcome) = attempted?;
        match outcome {
            Ok(stream) => return Ok(stream),
            Err(error) => failures.insert(place, format!("{}:{port}: {}", hosts[place], explain(&error))),
        };
        attempts.spawn(attempt(place, ASK_AGAIN_AFTER));
    }
    Err(io::Error::other(Vec::from_iter(failures.into_values()).join("; ")))
}

pub async fn serve(
    listener: TcpListener,
    config: Arc<ServerConfig>,
    proof: Proof,
    server: Server,
    routes: Routes,
) -> io::Result<()> {
    // All nodes connect at once to a controller that has just started.
    let mut strangers = Strangers::up_to(descriptors(if proof == Proof::Key { 16_384 } else { 2048 }));
    let (shaken, incoming) = mpsc::channel(1);
    let quiet_until = Arc::new(Mutex::new(Instant::now()));
    let accepting = async {
        loop {
            let (connection, address) = transport::accept(|| listener.accept()).await;
            let (acceptor, shaken, quiet_until) =
                (TlsAcceptor::from(config.clone()), shaken.clone(), quiet_until.clone());
            let mut guard = strangers.add();
            tokio::spawn(async move {
                let handshake = async {
                    connection.set_nodelay(true)?;
                    tokio::select! {
                        accepted = acceptor.accept(connection) => accepted,
                        dismissal = guard.dismissal() => Err(dismissal),
                    }
                };
                match in_time(handshake).await {
                    Ok(connection) => {
                        if proof == Proof::Key {
                            guard.place.leave_strangers();
                        }
                        drop(shaken.send(Ok::<_, Infallible>(Guarded { connection, guard })).await)
                    }
                    Err(error) => {
                        if let Some(mut until) = quiet_until.lock().ok().filter(|until| **until <= Instant::now()) {
                            *until = Instant::now() + COMPLAINT_INTERVAL;
                            log::warn!("refused a connection from {address}: {}", explain(&error));
                        }
                    }
                }
            });
        }
    };
    let server = server.http2_keepalive_interval(Some(KEEP_ALIVE)).http2_keepalive_timeout(Some(KEEP_ALIVE));
    let serving = server.serve_with_incoming(routes, ReceiverStream::new(incoming));
    tokio::select! {
        result = serving => result.map_err(io::Error::other),
        never = accepting => never,
    }
}

async fn in_time<T>(handshake: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    timeout(HANDSHAKE_LIMIT, handshake).await?
}

fn explain(error: &io::Error) -> String {
    match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(_) | rustls::Error::AlertReceived(_)) => {
            format!("the two hosts do not have the same slurm.key ({error})")
        }
        _ => error.to_string(),
    }
}
