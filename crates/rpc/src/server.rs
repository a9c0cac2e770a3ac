//! The controller's side of every call.

use prost::Message;
use sluice_model::{Answer, Change, Changed, Identity, Order, Query, Refusal, Report, Submission, Submitted};
use std::task::{Context, Poll};
use std::{io, pin::Pin, sync::Arc};
use tokio::{net::TcpListener, sync::mpsc, task::JoinSet};
use tokio_stream::{Stream, StreamExt, wrappers::UnboundedReceiverStream};
use tonic::{Request, Response, Status, Streaming, codegen::BoxStream};

use crate::allowance::{Allowance, Allowances, Share, Weight};
use crate::error::refused;
use crate::identity::{self, LocalUsers};
use crate::link::{LINK_QUEUE, relay};
use crate::schema::{self, controller_server::Controller};
use crate::tls::Proof;
use crate::transport::{routes, server_for_daemons};
use crate::wire::Wire;
use crate::{ClusterKey, LocalSocket, tls, version};

/// What the controller does for its callers. A query's future is dropped if the caller hangs up.
pub trait Service: Send + Sync + 'static {
    fn submit(&self, caller: Identity, job: Submission) -> impl Future<Output = Result<Submitted, Refusal>> + Send;

    fn change(&self, caller: Identity, change: Change) -> impl Future<Output = Result<Changed, Refusal>> + Send;

    /// No answer may exceed 16 MiB.
    fn query(
        &self,
        caller: Identity,
        query: Query,
    ) -> impl Future<Output = Result<mpsc::Receiver<Result<Answer, Refusal>>, Refusal>> + Send;

    /// A node's daemon has connected. `reports` closes when the link drops, and dropping the sender of
    /// the orders drops the link.
    fn attach(&self, reports: mpsc::Receiver<Report>) -> impl Future<Output = mpsc::UnboundedReceiver<Order>> + Send;
}

/// Serves this host's users, and a node's daemon that runs as the same user as we do.
pub async fn serve_local(socket: LocalSocket, service: Arc<impl Service>) -> io::Result<()> {
    let allowances = Arc::<Allowances>::default();
    let served = Served { service, witness: Witness::Kernel(LocalUsers::default()), allowances: allowances.clone() };
    socket.serve_commands(served, &allowances).await
}

/// Serves the daemons that have the key, and the users for whom they vouch.
pub async fn serve_tls(listener: TcpListener, key: ClusterKey, service: Arc<impl Service>) -> io::Result<()> {
    let served = Served { service, witness: Witness::Daemon, allowances: Arc::default() };
    tls::serve(listener, key.server, Proof::Key, server_for_daemons(), routes(served.into())).await
}

/// Whose word is taken for who is calling.
enum Witness {
    Kernel(LocalUsers),
    Daemon,
}

struct Served<S> {
    service: Arc<S>,
    witness: Witness,
    allowances: Arc<Allowances>,
}

struct Opened<T> {
    caller: Identity,
    message: T,
    allowance: Arc<Allowance>,
    /// The local socket has made room before it read the message.
    room: Option<Arc<Share>>,
}

impl<S> Served<S> {
    async fn open<W: Message, T: Wire<W>>(
        &self,
        request: Request<W>,
        weigh: fn(usize) -> Weight,
    ) -> Result<Opened<T>, Status> {
        let (caller, weight) = match &self.witness {
            Witness::Kernel(users) => (users.identify(identity::peer(&request)?).await?, None),
            Witness::Daemon => {
                version::check(request.metadata(), "the controller", "this host's daemon")?;
                (identity::vouched_for(&request)?, Some(weigh(request.get_ref().encoded_len())))
            }
        };
        let allowance = self.allowances.of(caller.uid);
        let room = weight.map(|weight| allowance.room_now_for(weight)).transpose()?.map(Arc::new);
        let room = room.or_else(|| request.extensions().get().cloned());
        Ok(Opened { caller, message: T::from_wire(request.into_inner())?, allowance, room })
    }
}

/// Hanging up does not call off work that has begun, so it must not end the turn or free the room either.
async fn see_through<W, T: Wire<W> + Send + 'static>(
    allowance: &Allowance,
    room: Option<Arc<Share>>,
    work: impl Future<Output = Result<T, Refusal>> + Send + 'static,
) -> Result<Response<W>, Status> {
    let turn = allowance.change_turn().await?;
    let done = tokio::spawn(async move { (work.await, turn, room).0 }).await;
    Ok(Response::new(done.map_err(|error| Status::aborted(error.to_string()))?.map_err(refused)?.into_wire()))
}

/// The answers to a query, which has its turn for as long as they are being worked out or sent.
struct Answers {
    receiver: mpsc::Receiver<Result<Answer, Refusal>>,
    turn: Option<Share>,
}

impl Stream for Answers {
    type Item = Result<schema::Answer, Status>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Self::Item>> {
        self.receiver.poll_recv(context).map(|next| next.map(|answer| answer.map(Wire::into_wire).map_err(refused)))
    }
}

impl Drop for Answers {
    /// The work notices that the caller has gone only when it has a page to send.
    fn drop(&mut self) {
        if let Some(turn) = self.turn.take().filter(|_| !self.receiver.is_closed())
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let mut receiver = std::mem::replace(&mut self.receiver, mpsc::channel(1).1);
            runtime.spawn(async move { drop((receiver.recv().await, turn)) });
        }
    }
}

/// Such a query is open for as long as a job runs, and takes no turn.
pub fn lasts(query: &schema::Query) -> bool {
    matches!(query.kind, Some(schema::query::Kind::Watch(_)))
}

#[tonic::async_trait]
impl<S: Service> Controller for Served<S> {
    type QueryStream = BoxStream<schema::Answer>;
    type AttachStream = BoxStream<schema::Order>;

    async fn submit(&self, mut request: Request<schema::Submission>) -> Result<Response<schema::Submitted>, Status> {
        if matches!(self.witness, Witness::Kernel(_)) {
            identity::mark_as_from_this_host(request.get_mut());
        }
        let Opened { caller, message, allowance, room } = self.open(request, Weight::of_submission).await?;
        let service = self.service.clone();
        see_through(&allowance, room, async move { service.submit(caller, message).await }).await
    }

    async fn change(&self, request: Request<schema::Change>) -> Result<Response<schema::Changed>, Status> {
        let Opened { caller, message, allowance, room } = self.open(request, Weight::of_lists).await?;
        let service = self.service.clone();
        see_through(&allowance, room, async move { service.change(caller, message).await }).await
    }

    async fn query(&self, request: Request<schema::Query>) -> Result<Response<Self::QueryStream>, Status> {
        let lasts = lasts(request.get_ref());
        let Opened { caller, message, allowance, room: _room } = self.open(request, Weight::of_lists).await?;
        let turn = if lasts { None } else { Some(allowance.query_turn().await?) };
        let receiver = self.service.query(caller, message).await.map_err(refused)?;
        Ok(Response::new(Box::pin(Answers { receiver, turn })))
    }

    async fn attach(
        &self,
        request: Request<Streaming<schema::Report>>,
    ) -> Result<Response<Self::AttachStream>, Status> {
        if matches!(self.witness, Witness::Kernel(_))
            && identity::peer(&request)?.0.0 != nix::unistd::geteuid().as_raw()
        {
            return Err(Status::permission_denied("only the controller's own user may attach a node here"));
        }
        version::check(request.metadata(), "the controller", "the node")
            .inspect_err(|refusal| log::warn!("refused a node: {}", refusal.message()))?;
        let (sender, reports) = mpsc::channel(LINK_QUEUE);
        let mut reading = JoinSet::new();
        reading.spawn(relay(request.into_inner(), sender));
        let orders = UnboundedReceiverStream::new(self.service.attach(reports).await).map(move |order| {
            let _ends_with_the_orders = &reading;
            Ok(order.into_wire())
        });
        let mut response = Response::new(Box::pin(orders) as Self::AttachStream);
        version::state(response.metadata_mut());
        Ok(response)
    }
}
