//! The node daemon's side: it checks tickets, and passes a step's bytes on.

use prost::Message;
use sluice_model::{CopyPart, NodeUsage, Refusal, RefusalCode, RunId, StepRef, Ticket, Uid};
use std::{io, sync::Arc};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, UnixStream, unix};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming, service::Routes};

use super::{CHUNK_BYTES, TICKET};
use crate::error::refused;
use crate::link::relay;
use crate::schema::node_server::{Node, NodeServer};
use crate::wire::Wire;
use crate::{ClusterKey, LocalSocket, schema, tls};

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
    tls::serve(listener, key.open_server.clone(), routes(key, service)).await
}

pub async fn serve_steps_local(socket: LocalSocket, key: ClusterKey, service: Arc<impl NodeService>) -> io::Result<()> {
    socket.serve(routes(key, service)).await
}

/// Anyone may connect, so messages are kept small.
fn routes(key: ClusterKey, service: Arc<impl NodeService>) -> Routes {
    Routes::new(NodeServer::new(Usher { key, service }).max_decoding_message_size(2 << 20))
}

struct Usher<S> {
    key: ClusterKey,
    service: Arc<S>,
}

fn denied(why: &str) -> Status {
    refused(RefusalCode::AccessDenied.because(why))
}

impl<S> Usher<S> {
    fn ticket<T>(&self, request: &Request<T>) -> Result<Ticket, Status> {
        let bytes = request.metadata().get_bin(TICKET).and_then(|value| value.to_bytes().ok());
        let ticket = bytes.and_then(|bytes| Ticket::from_wire(schema::Ticket::decode(bytes).ok()?).ok());
        ticket.filter(|ticket| self.key.has_sealed(ticket)).ok_or_else(|| denied("the ticket is not this cluster's"))
    }

    fn job_ticket<T>(&self, request: &Request<T>) -> Result<Ticket, Status> {
        let ticket = self.ticket(request)?;
        if ticket.step.is_some() { Err(denied("the ticket is for one step alone")) } else { Ok(ticket) }
    }
}

#[tonic::async_trait]
impl<S: NodeService> Node for Usher<S> {
    type AttachStream = ReceiverStream<Result<Vec<u8>, Status>>;

    async fn attach(&self, request: Request<Streaming<Vec<u8>>>) -> Result<Response<Self::AttachStream>, Status> {
        let Ticket { run, step, uid, .. } = self.ticket(&request)?;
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
        let Ticket { run, uid, .. } = self.job_ticket(&request)?;
        let (sender, parts) = mpsc::channel(2);
        tokio::spawn(relay(request.into_inner(), sender));
        self.service.copy(run, uid, parts).await.map(Response::new).map_err(refused)
    }

    async fn usage(&self, request: Request<()>) -> Result<Response<schema::NodeUsage>, Status> {
        let Ticket { run, uid, .. } = self.job_ticket(&request)?;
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
