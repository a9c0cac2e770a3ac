//! A connection to a unix socket, counted against the user whom the kernel names.

use sluice_model::Uid;
use std::{io, sync::Arc};
use tokio::net::UnixStream;
use tonic::Status;
use tonic::transport::server::{Connected, UdsConnectInfo};

use crate::allowance::{Allowance, Allowances, Share};
use crate::guarded::Guard;

pub struct Caller {
    who: UdsConnectInfo,
    pub allowance: Arc<Allowance>,
    _connection: Share,
    meter: Option<Meter>,
}

struct Meter {
    _backlog: Share,
    read: Share,
}

impl Caller {
    pub fn admit(connection: &UnixStream, allowances: &Allowances) -> Result<Caller, Status> {
        let credentials = connection.peer_cred()?;
        let allowance = allowances.of(Uid(credentials.uid()));
        let who = UdsConnectInfo { peer_addr: None, peer_cred: Some(credentials) };
        Ok(Caller { who, _connection: allowance.connection()?, allowance, meter: None })
    }

    /// For gRPC, where all that is read may be kept, and nobody tells us of answers that are not.
    pub fn metered(mut self) -> Result<Caller, Status> {
        if !self.allowance.is_trusted {
            self.meter = Some(Meter { _backlog: self.allowance.backlog()?, read: self.allowance.grpc_bytes(0)? });
        }
        Ok(self)
    }
}

impl Connected for Caller {
    type ConnectInfo = UdsConnectInfo;

    fn connect_info(&self) -> UdsConnectInfo {
        self.who.clone()
    }
}

impl Guard for Caller {
    fn count_read(&mut self, bytes: usize) -> io::Result<()> {
        if let Some(meter) = &mut self.meter {
            meter.read.merge(self.allowance.grpc_bytes(bytes).map_err(io::Error::other)?);
        }
        Ok(())
    }
}
