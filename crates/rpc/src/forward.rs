//! A node's own socket: its daemon learns who is calling, and passes the call on to the controller.

use std::io;
use tokio_stream::StreamExt;
use tonic::{Request, Response, Status, Streaming, codegen::BoxStream};

use crate::error::classify;
use crate::identity::{self, LocalUsers};
use crate::schema::{self, controller_server::Controller};
use crate::transport::Stub;
use crate::{ControllerLink, LocalSocket};

pub async fn serve_forwarding(socket: LocalSocket, link: ControllerLink) -> io::Result<()> {
    if link.is_local() {
        // The controller would ask the kernel, and take every caller for this daemon's user.
        return Err(io::Error::other("calls can be passed on only over TLS"));
    }
    socket.serve_commands(Forwarder { controller: link.stub(), users: LocalUsers::default() }).await
}

struct Forwarder {
    controller: Stub,
    users: LocalUsers,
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

    async fn submit(&self, request: Request<schema::Submission>) -> Result<Response<schema::Submitted>, Status> {
        let reply = self.controller.clone().submit(self.vouch(request).await?).await.map_err(classify)?;
        Ok(Response::new(reply.into_inner()))
    }

    async fn change(&self, request: Request<schema::Change>) -> Result<Response<schema::Changed>, Status> {
        let reply = self.controller.clone().change(self.vouch(request).await?).await.map_err(classify)?;
        Ok(Response::new(reply.into_inner()))
    }

    async fn query(&self, request: Request<schema::Query>) -> Result<Response<Self::QueryStream>, Status> {
        let answers = self.controller.clone().query(self.vouch(request).await?).await.map_err(classify)?;
        Ok(Response::new(Box::pin(answers.into_inner().map(|answer| answer.map_err(classify)))))
    }

    async fn attach(&self, _: Request<Streaming<schema::Report>>) -> Result<Response<Self::AttachStream>, Status> {
        Err(Status::permission_denied("a node attaches to the controller, not to another node"))
    }
}
