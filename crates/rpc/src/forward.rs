//! A node's own socket: its daemon learns who is calling, and passes the call on to the controller.

use std::{io, sync::Arc};
use tokio_stream::StreamExt;
use tonic::{Request, Response, Status, Streaming, codegen::BoxStream};

use crate::allowance::Allowances;
use crate::error::classify;
use crate::identity::{self, LocalUsers};
use crate::schema::{self, controller_server::Controller};
use crate::server::lasts;
use crate::transport::Stub;
use crate::{ControllerLink, LocalSocket};

pub async fn serve_forwarding(socket: LocalSocket, link: ControllerLink) -> io::Result<()> {
    if link.is_local() {
        // The controller would ask the kernel, and take every caller for this daemon's user.
        return Err(io::Error::other("calls can be passed on only over TLS"));
    }
    let allowances = Arc::<Allowances>::default();
    let forwarder = Forwarder { controller: link.stub(), users: LocalUsers::default(), allowances: allowances.clone() };
    socket.serve_commands(forwarder, &allowances).await
}

struct Forwarder {
    controller: Stub,
    users: LocalUsers,
    allowances: Arc<Allowances>,
}

impl Forwarder {
    /// Only the message goes on: none of the caller's own metadata does.
    async fn vouch<T>(&self, request: Request<T>) -> Result<Request<T>, Status> {
        let caller = self.users.identify(identity::peer(&request)?).await?;
        Ok(identity::vouch(caller, request.into_inner()))
    }
}

#[tonic::async_trait]
impl Controller for Forwarder {
    type QueryStream = BoxStream<schema::Answer>;
    type AttachStream = BoxStream<schema::Order>;

    async fn submit(&self, mut request: Request<schema::Submission>) -> Result<Response<schema::Submitted>, Status> {
        identity::mark_as_from_this_host(request.get_mut());
        let reply = self.controller.clone().submit(self.vouch(request).await?).await.map_err(classify)?;
        Ok(Response::new(reply.into_inner()))
    }

    async fn change(&self, request: Request<schema::Change>) -> Result<Response<schema::Changed>, Status> {
        let reply = self.controller.clone().change(self.vouch(request).await?).await.map_err(classify)?;
        Ok(Response::new(reply.into_inner()))
    }

    async fn query(&self, request: Request<schema::Query>) -> Result<Response<Self::QueryStream>, Status> {
        // Answers that are not read fill the window of the connection that all users of this host share.
        let allowance = self.allowances.of(identity::peer(&request)?.0);
        let turn = if lasts(request.get_ref()) { None } else { Some(allowance.query_turn().await?) };
        let answers = self.controller.clone().query(self.vouch(request).await?).await.map_err(classify)?;
        Ok(Response::new(Box::pin(answers.into_inner().map(move |answer| {
            let _ends_with_the_answers = &turn;
            answer.map_err(classify)
        }))))
    }

    async fn attach(&self, _: Request<Streaming<schema::Report>>) -> Result<Response<Self::AttachStream>, Status> {
        Err(Status::permission_denied("a node attaches to the controller, not to another node"))
    }
}
