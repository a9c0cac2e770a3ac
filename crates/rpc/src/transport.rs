//! The HTTP/2 settings that both ends share.

use hyper_util::rt::TokioIo;
use std::{io, sync::Arc, time::Duration};
use tokio::io::{AsyncRead, AsyncWrite};
use tonic::service::Routes;
use tonic::transport::{Channel, Endpoint, Server, Uri};

use crate::schema::controller_client::ControllerClient;
use crate::schema::controller_server::{Controller, ControllerServer};

/// Room for a launch with the largest script, environment and arguments.
pub const MAX_MESSAGE_BYTES: usize = 16 << 20;
/// Room for the identity of a user in thousands of groups.
const MAX_HEADER_BYTES: u32 = 1 << 20;
const STREAM_WINDOW: u32 = 1 << 20;
/// A node's users share one connection, so `squeue | less` must not be able to fill its window.
const CONNECTION_WINDOW: u32 = 1 << 30;
/// A link between daemons that is silent this long is pinged, and dropped after as long again.
pub const KEEP_ALIVE: Duration = Duration::from_secs(10);

pub type Stub = ControllerClient<Channel>;

pub fn stub(channel: Channel) -> Stub {
    ControllerClient::new(channel).max_decoding_message_size(MAX_MESSAGE_BYTES)
}

pub fn routes(service: Arc<impl Controller>) -> Routes {
    Routes::new(ControllerServer::from_arc(service).max_decoding_message_size(MAX_MESSAGE_BYTES))
}

/// For callers that have the key.
pub fn server_for_daemons() -> Server {
    Server::builder().http2_max_header_list_size(MAX_HEADER_BYTES)
}

/// A command makes one call on a connection, so a limit on connections is one on calls.
pub fn server_for_commands() -> Server {
    Server::builder().max_concurrent_streams(1)
}

/// For a connection that may be cut without a word, to a peer that always reads.
pub fn watchful_endpoint() -> Endpoint {
    endpoint().http2_keep_alive_interval(KEEP_ALIVE).keep_alive_timeout(KEEP_ALIVE)
}

/// For a controller that another may replace. One that has stopped is given up about when its lease runs out.
pub fn suspicious_endpoint() -> Endpoint {
    let (ping_every, patience) = (Duration::from_secs(2), Duration::from_secs(4));
    endpoint().http2_keep_alive_interval(ping_every).keep_alive_timeout(patience).keep_alive_while_idle(true)
}

/// The address is a formality: the connector decides where a connection goes.
fn endpoint() -> Endpoint {
    Endpoint::from_static("http://controller")
        .http2_max_header_list_size(MAX_HEADER_BYTES)
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW)
}

pub trait Connection: AsyncRead + AsyncWrite + Send + Unpin + 'static {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin + 'static> Connection for T {}

/// A channel that calls `connect` when it is first used, and again whenever its connection has broken.
pub fn channel<C, F>(endpoint: Endpoint, connect: impl Fn() -> F + Send + 'static) -> Channel
where
    C: Connection,
    F: Future<Output = io::Result<C>> + Send + 'static,
{
    endpoint.connect_with_connector_lazy(tower::service_fn(move |_: Uri| {
        let connection = connect();
        async move { connection.await.map(TokioIo::new) }
    }))
}

/// Waits after a failed `accept`, which would otherwise spin while the process is out of descriptors.
pub async fn accept<C, F: Future<Output = io::Result<C>>>(accept: impl Fn() -> F) -> C {
    loop {
        match accept().await {
            Ok(connection) => return connection,
            Err(error) => log::warn!("cannot accept a connection: {error}"),
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}
