//! A node daemon's way to the controller.

use rustls::ClientConfig;
use sluice_model::{Order, Report};
use std::{io, path::PathBuf, sync::Arc};
use tokio::sync::mpsc;
use tokio_stream::{StreamExt, wrappers::ReceiverStream};
use tonic::{Request, Streaming};

use crate::transport::{self, Connection, Stub};
use crate::wire::Wire;
use crate::{ClientError, ClusterKey, socket, tls, version};

/// How many messages wait at either end of a link before their sender does.
pub const LINK_QUEUE: usize = 256;

#[derive(Clone)]
pub struct ControllerLink(Arc<Route>);

enum Route {
    Tls { hosts: Vec<String>, port: u16, config: Arc<ClientConfig> },
    Local(PathBuf),
}

impl ControllerLink {
    /// To whichever of `hosts` answers: only a controller that leads listens.
    pub fn tls(hosts: Vec<String>, port: u16, key: &ClusterKey) -> ControllerLink {
        ControllerLink(Arc::new(Route::Tls { hosts, port, config: key.client.clone() }))
    }

    /// To the socket of a controller on this host that runs as the same user.
    pub fn local(socket: PathBuf) -> ControllerLink {
        ControllerLink(Arc::new(Route::Local(socket)))
    }

    /// Makes one new connection. The orders close when it drops.
    pub async fn attach(&self) -> Result<(mpsc::Sender<Report>, mpsc::Receiver<Order>), ClientError> {
        let (reports, outgoing) = mpsc::channel::<Report>(LINK_QUEUE);
        let mut greeting = Request::new(ReceiverStream::new(outgoing).map(Wire::into_wire));
        version::state(greeting.metadata_mut());
        let answer = self.stub().attach(greeting).await?;
        version::check(answer.metadata(), "this node", "the controller")?;
        let incoming = answer.into_inner();
        let (sender, orders) = mpsc::channel(LINK_QUEUE);
        tokio::spawn(relay(incoming, sender));
        Ok((reports, orders))
    }

    pub(crate) fn is_local(&self) -> bool {
        matches!(*self.0, Route::Local(_))
    }

    /// Each stub has a connection of its own.
    pub(crate) fn stub(&self) -> Stub {
        let route = self.0.clone();
        let endpoint = match &*route {
            Route::Tls { hosts, .. } if hosts.len() > 1 => transport::suspicious_endpoint(),
            _ => transport::watchful_endpoint(),
        };
        transport::stub(transport::channel(endpoint, move || route.clone().connect()))
    }
}

impl Route {
    async fn connect(self: Arc<Self>) -> io::Result<Box<dyn Connection>> {
        Ok(match &*self {
            Route::Tls { hosts, port, config } => Box::new(tls::connect(hosts, *port, config).await?),
            Route::Local(path) => Box::new(socket::connect(path).await?),
        })
    }
}

/// Passes a link's messages on until either side is gone.
pub async fn relay<W, T: Wire<W>>(mut incoming: Streaming<W>, sender: mpsc::Sender<T>) {
    while let Ok(place) = sender.reserve().await {
        let next = tokio::select! {
            next = incoming.message() => next,
            () = sender.closed() => return,
        };
        match next.map(|message| message.map(T::from_wire)) {
            Ok(Some(Ok(message))) => place.send(message),
            Ok(Some(Err(malformed))) => return log::error!("dropping a link: {malformed}"),
            Ok(None) => return,
            Err(status) => return log::debug!("a link dropped: {status}"),
        }
    }
}
