//! A command's way to one of its job's nodes.

use prost::Message;
use sluice_model::{Access, CopyPart, NodeAddress, NodeUsage};
use std::{ffi::OsStr, io, os::unix::ffi::OsStrExt, path::Path, sync::Arc};
use tokio::sync::mpsc;
use tokio_stream::{StreamExt, wrappers::ReceiverStream};
use tonic::{Request, Streaming, metadata::MetadataValue, transport::Channel};

use super::TICKET;
use crate::schema::node_client::NodeClient;
use crate::transport::{self, Connection};
use crate::wire::Wire;
use crate::{ClientError, key, socket, tls};

/// Each call makes a connection of its own.
#[derive(Clone)]
pub struct NodeLink(Arc<Route>);

struct Route {
    address: NodeAddress,
    certificate: Vec<u8>,
    ticket: Vec<u8>,
}

impl NodeLink {
    /// To the node at this position in `access.nodes`.
    pub fn new(access: &Access, node: usize) -> NodeLink {
        NodeLink(Arc::new(Route {
            address: access.nodes[node].address.clone(),
            certificate: access.certificate.to_vec(),
            ticket: access.ticket.clone().into_wire().encode_to_vec(),
        }))
    }

    pub async fn usage(&self) -> Result<NodeUsage, ClientError> {
        Ok(Wire::from_wire(self.stub().usage(self.request(())).await?.into_inner())?)
    }

    /// No part may have more than 1 MiB of data.
    pub async fn copy(&self, parts: mpsc::Receiver<CopyPart>) -> Result<(), ClientError> {
        self.stub().copy(self.request(ReceiverStream::new(parts).map(Wire::into_wire))).await?;
        Ok(())
    }

    pub(crate) async fn attach(&self, chunks: mpsc::Receiver<Vec<u8>>) -> Result<Streaming<Vec<u8>>, ClientError> {
        Ok(self.stub().attach(self.request(ReceiverStream::new(chunks))).await?.into_inner())
    }

    fn request<T>(&self, message: T) -> Request<T> {
        let mut request = Request::new(message);
        request.metadata_mut().insert_bin(TICKET, MetadataValue::from_bytes(&self.0.ticket));
        request
    }

    fn stub(&self) -> NodeClient<Channel> {
        let route = self.0.clone();
        NodeClient::new(transport::channel(transport::watchful_endpoint(), move || route.clone().connect()))
    }
}

impl Route {
    async fn connect(self: Arc<Self>) -> io::Result<Box<dyn Connection>> {
        Ok(match &self.address {
            NodeAddress::Local(path) => Box::new(socket::connect(Path::new(OsStr::from_bytes(path))).await?),
            NodeAddress::Tcp { host, port } => {
                let config = key::client_trusting(&self.certificate).map_err(io::Error::other)?;
                let port = u16::try_from(*port).map_err(io::Error::other)?;
                Box::new(tls::connect(std::slice::from_ref(host), port, &config).await?)
            }
        })
    }
}
