//! The controller's side of every call.

use sluice_model::{Answer, Change, Changed, Identity, Order, Query, Refusal, Report, Submission, Submitted};
use std::{io, sync::Arc};
use tokio::{net::TcpListener, sync::mpsc, task::JoinSet};
use tokio_stream::StreamExt;
use tokio_stream::wrappers::{ReceiverStream, UnboundedReceiverStream};
use tonic::{Request, Response, Status, Streaming, codegen::BoxStream};

use crate::error::refused;
use crate::identity::{self, LocalUsers};
use crate::link::{LINK_QUEUE, relay};
use crate::schema::{self, controller_server::Controller};
use crate::transport::routes;
use crate::wire::Wire;
use crate::{ClusterKey, LocalSocket, tls, version};

/// What the controller does for its callers. A call's future is dropped if the caller hangs up.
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
    socket.serve_commands(Served { service, witness: Witness::Kernel(LocalUsers::default()) }).await
}

/// Serves the daemons that have the key, and the users for whom they vouch.
pub async fn serve_tls(listener: TcpListener, key: ClusterKey, service: Arc<impl Service>) -> io::Result<()> {
    tls::serve(listener, key.server, routes(Arc::new(Served { service, witness: Witness::Daemon }))).await
}

/// Whose word is taken for who is calling.
enum Witness {
    Kernel(LocalUsers),
    Daemon,
}

struct Served<S> {
    service: Arc<S>,
    witness: Witness,
}

impl<S> Served<S> {
    async fn open<W, T: Wire<W>>(&self, request: Request<W>) -> Result<(Identity, T), Status> {
        let caller = match &self.witness {
            Witness::Kernel(users) => users.identify(identity::peer(&request)?).await?,
            Witness::Daemon => {
                version::check(request.metadata(), "the controller", "this host's daemon")?;
                identity::vouched_for(&request)?
            }
        };
        Ok((caller, T::from_wire(request.into_inner())?))
    }
}

#[tonic::async_trait]
impl<S: Service> Controller for Served<S> {
    type QueryStream = BoxStream<schema::Answer>;
    type AttachStream = BoxStream<schema::Order>;

    async fn submit(&self, request: Request<schema::Submission>) -> Result<Response<schema::Submitted>, Status> {
        let (caller, submission) = self.open(request).await?;
        Ok(Response::new(self.service.submit(caller, submission).await.map_err(refused)?.into_wire()))
    }

    async fn change(&self, request: Request<schema::Change>) -> Result<Response<schema::Changed>, Status> {
        let (caller, change) = self.open(request).await?;
        Ok(Response::new(self.service.change(caller, change).await.map_err(refused)?.into_wire()))
    }

    async fn query(&self, request: Request<schema::Query>) -> Result<Response<Self::QueryStream>, Status> {
        let (caller, query) = self.open(request).await?;
        let answers = ReceiverStream::new(self.service.query(caller, query).await.map_err(refused)?);
        Ok(Response::new(Box::pin(answers.map(|answer| answer.map(Wire::into_wire).map_err(refused)))))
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
