//! The node daemon's side: it checks tickets, and passes a step's bytes on.

use prost::Message;
use sluice_model::{CopyPart, NodeUsage, Refusal, RefusalCode, RunId, StepRef, Ticket, Uid};
use std::{io, sync::Arc};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, UnixStream, unix};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::service::interceptor::InterceptedService;
use tonic::{Request, Response, Status, Streaming, service::Routes};

use super::{CHUNK_BYTES, TICKET};
use crate::allowance::{Allowances, descriptors};
use crate::error::refused;
use crate::link::relay;
use crate::schema::node_server::{Node, NodeServer};
use crate::strangers::Place;
use crate::tls::Proof;
use crate::transport::server_for_commands;
use crate::wire::Wire;
use crate::{ClusterKey, LocalSocket, schema, tls};

/// For one user. Each takes up to three descriptors.
const CONNECTIONS: usize = 1024;

/// What a node does for the holder of a good ticket. Job ids can recur, so each method must still refuse
/// a `uid` that does not own the run here.
pub trait NodeService: Send + Sync + 'static {
    /// A new connection to the step's keeper. `srun` asks again after any refusal but `AccessDenied`.
    fn keeper(&self, step: StepRef, uid: Uid) -> impl Future<Output = Result<UnixStream, Refusal>> + Send;

    /// `parts` closes before `End` if the sender goes away.
    fn copy(
        &self,
        run: RunId,
        uid: Uid,
        parts: mpsc::Receiver<CopyPart>,
    ) -> impl Future<Output = Result<(), Refusal>> + Send;

    fn usage(&self, run: RunId, uid: Uid) -> impl Future<Output = Result<NodeUsage, Refusal>> + Send;
}

pub async fn serve_steps_tls(listener: TcpListener, key: ClusterKey, service: Arc<impl NodeService>) -> io::Result<()> {
    tls::serve(listener, key.open_server.clone(), Proof::Ticket, server_for_commands(), routes(key, service)).await
}

pub async fn serve_steps_local(socket: LocalSocket, key: ClusterKey, service: Arc<impl NodeService>) -> io::Result<()> {
    socket.serve(routes(key, service), &allowances()).await
}

fn allowances() -> Allowances {
    Allowances::with_connections(descriptors(2 * CONNECTIONS) / 2)
}

/// Anyone may connect, so no message is read before the ticket has been checked.
fn routes(key: ClusterKey, service: Arc<impl NodeService>) -> Routes {
    let allowances = Arc::new(allowances());
    let admit = move |mut request: Request<()>| {
        let bytes = request.metadata().get_bin(TICKET).and_then(|value| value.to_bytes().ok());
        let ticket = bytes.and_then(|bytes| Ticket::from_wire(schema::Ticket::decode(bytes).ok()?).ok());
        let ticket = ticket.filter(|ticket| key.has_sealed(ticket)).ok_or_else(not_ours)?;
        // A unix socket has counted the connection already.
        if let Some(place) = request.extensions().get::<Arc<Place>>() {
            place.charge(|| allowances.of(ticket.uid).connection())?;
        }
        request.extensions_mut().insert(ticket);
        Ok(request)
    };
    Routes::new(InterceptedService::new(NodeServer::new(Usher { service }).max_decoding_message_size(2 << 20), admit))
}

struct Usher<S> {
    service: Arc<S>,
}

fn denied(why: &str) -> Status {
    refused(RefusalCode::AccessDenied.because(why))
}

fn not_ours() -> Status {
    denied("the ticket is not this cluster's")
}

fn ticket<T>(request: &Request<T>) -> Result<Ticket, Status> {
    request.extensions().get().cloned().ok_or_else(not_ours)
}

fn job_ticket<T>(request: &Request<T>) -> Result<Ticket, Status> {
    let ticket = ticket(request)?;
    if ticket.step.is_some() { Err(denied("the ticket is for one step alone")) } else { Ok(ticket) }
}

#[tonic::async_trait]
impl<S: NodeService> Node for Usher<S> {
    type AttachStream = ReceiverStream<Result<Vec<u8>, Status>>;

    async fn attach(&self, request: Request<Streaming<Vec<u8>>>) -> Result<Response<Self::AttachStream>, Status> {
        let Ticket { run, step, uid, .. } = ticket(&request)?;
        let step = StepRef { run, step: step.ok_or_else(|| denied("the ticket is for no step"))? };
        let (from_keeper, to_keeper) = self.service.keeper(step, uid).await.map_err(refused)?.into_split();
        let (to_command, chunks) = mpsc::channel(1);
        tokio::spawn(async move {
            tokio::select! {
                () = pass_out(from_keeper, &to_command) => {}
                () = pass_in(request.into_inner(), to_keeper) => {}
                () = to_command.closed() => {}
            }
        });
        Ok(Response::new(ReceiverStream::new(chunks)))
    }

    async fn copy(&self, request: Request<Streaming<schema::CopyPart>>) -> Result<Response<()>, Status> {
        let Ticket { run, uid, .. } = job_ticket(&request)?;
        let (sender, parts) = mpsc::channel(2);
        tokio::spawn(relay(request.into_inner(), sender));
        self.service.copy(run, uid, parts).await.map(Response::new).map_err(refused)
    }

    async fn usage(&self, request: Request<()>) -> Result<Response<schema::NodeUsage>, Status> {
        let Ticket { run, uid, .. } = job_ticket(&request)?;
        Ok(Response::new(self.service.usage(run, uid).await.map_err(refused)?.into_wire()))
    }
}

async fn pass_out(mut keeper: unix::OwnedReadHalf, command: &mpsc::Sender<Result<Vec<u8>, Status>>) {
    let mut buffer = Vec::with_capacity(CHUNK_BYTES);
    while keeper.read_buf(&mut buffer).await.is_ok_and(|length| length > 0)
        && command.send(Ok(buffer.clone())).await.is_ok()
    {
        buffer.clear();
    }
}

async fn pass_in(mut command: Streaming<Vec<u8>>, mut keeper: unix::OwnedWriteHalf) {
    while let Ok(Some(chunk)) = command.message().await {
        // A keeper that has gone may still have output on its way, so this does not end the call.
        let _ = keeper.write_all(&chunk).await;
    }
}
