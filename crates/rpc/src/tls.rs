//! Connections between hosts: TCP with TLS.

use rustls::{ClientConfig, ServerConfig, pki_types::ServerName};
use std::collections::BTreeMap;
use std::task::{Context, Poll};
use std::{convert::Infallible, io, pin::Pin, sync::Arc, time::Duration};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::{sync::mpsc, task::JoinSet, time::timeout};
use tokio_rustls::{TlsAcceptor, TlsConnector, client, server};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{service::Routes, transport::server::Connected};

use crate::key::DAEMON_NAME;
use crate::transport::{self, KEEP_ALIVE};

const HANDSHAKE_LIMIT: Duration = Duration::from_secs(5);
const ASK_AGAIN_AFTER: Duration = Duration::from_millis(250);

/// Whichever of the hosts answers first and has the key. While one of them is silent, those that refused are asked
/// again, since they may take its place meanwhile.
pub async fn connect(
    hosts: &[String],
    port: u16,
    config: &Arc<ClientConfig>,
) -> io::Result<client::TlsStream<TcpStream>> {
    let attempt = |place: usize, delay: Duration| {
        let (host, config) = (hosts[place].clone(), config.clone());
        let handshake = async move {
            let stream = TcpStream::connect((host.as_str(), port)).await?;
            stream.set_nodelay(true)?;
            let name = ServerName::try_from(DAEMON_NAME).map_err(io::Error::other)?;
            TlsConnector::from(config).connect(name, stream).await
        };
        async move {
            // Even no sleep lasts until the timer's next tick.
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
            (place, in_time(handshake).await)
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

pub async fn serve(listener: TcpListener, config: Arc<ServerConfig>, routes: Routes) -> io::Result<()> {
    let (proven, incoming) = mpsc::channel(1);
    let accepting = async {
        loop {
            let (stream, address) = transport::accept(|| listener.accept()).await;
            let (acceptor, proven) = (TlsAcceptor::from(config.clone()), proven.clone());
            tokio::spawn(async move {
                let handshake = async {
                    stream.set_nodelay(true)?;
                    acceptor.accept(stream).await
                };
                match in_time(handshake).await {
                    Ok(stream) => drop(proven.send(Ok::<_, Infallible>(Proven(stream))).await),
                    Err(error) => log::warn!("refused a connection from {address}: {}", explain(&error)),
                }
            });
        }
    };
    let server =
        transport::server().http2_keepalive_interval(Some(KEEP_ALIVE)).http2_keepalive_timeout(Some(KEEP_ALIVE));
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

/// A connection that has passed its handshake. tonic serves only types that implement its own trait.
struct Proven(server::TlsStream<TcpStream>);

impl Connected for Proven {
    type ConnectInfo = ();

    fn connect_info(&self) {}
}

impl AsyncRead for Proven {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, buffer)
    }
}

impl AsyncWrite for Proven {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}
