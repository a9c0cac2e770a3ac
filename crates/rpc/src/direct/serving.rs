//! The daemon's side. It hands each call to the code that serves gRPC.

use prost::Message;
use rustix::net::{RecvFlags, recv};
use std::io;
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader, Interest};
use tokio::net::UnixStream;
use tokio::net::unix::{ReadHalf, WriteHalf};
use tokio_stream::StreamExt;
use tonic::transport::server::{Connected, UdsConnectInfo};
use tonic::{Request, Status};

use super::{Failure, HEADER_BYTES, Tag, decode, frame, read_header};
use crate::schema::controller_server::Controller;

/// Waits for the caller's first byte, and leaves it unread.
pub async fn is_direct(caller: &UnixStream) -> bool {
    let mut first = [0];
    let peek = || Ok(recv(caller, &mut first, RecvFlags::PEEK)?);
    caller.async_io(Interest::READABLE, peek).await.is_ok() && Tag::from_repr(first[0]).is_some()
}

pub async fn serve(mut caller: UnixStream, service: &impl Controller) {
    let who = caller.connect_info();
    let (incoming, mut outgoing) = caller.split();
    let mut incoming = BufReader::new(incoming);
    let served = match receive(&mut incoming).await {
        Ok((tag, body)) => tokio::select! {
            served = answer(service, tag, Received { who, body }, &mut outgoing) => served,
            _hung_up = incoming.read_u8() => return,
        },
        Err(status) => Err(status),
    };
    if let Err(status) = served {
        let _ = send(&mut outgoing, Tag::Failure, Failure::from(status)).await;
    }
}

async fn receive(caller: &mut BufReader<ReadHalf<'_>>) -> Result<(Option<Tag>, Vec<u8>), Status> {
    let (mut header, mut body) = ([0; HEADER_BYTES], Vec::new());
    caller.read_exact(&mut header).await?;
    let (tag, length) = read_header(header);
    let length = length?;
    // Memory is taken as the bytes arrive, not on the caller's word.
    if caller.take(length as u64).read_to_end(&mut body).await? < length {
        return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
    }
    Ok((tag, body))
}

struct Received {
    who: UdsConnectInfo,
    body: Vec<u8>,
}

impl Received {
    fn open<M: Message + Default>(self) -> Result<Request<M>, Status> {
        let mut request = Request::new(decode(&self.body)?);
        request.extensions_mut().insert(self.who);
        Ok(request)
    }
}

async fn answer(
    service: &impl Controller,
    tag: Option<Tag>,
    received: Received,
    caller: &mut WriteHalf<'_>,
) -> Result<(), Status> {
    match tag {
        Some(Tag::Submit) => send(caller, Tag::Reply, service.submit(received.open()?).await?.into_inner()).await,
        Some(Tag::Change) => send(caller, Tag::Reply, service.change(received.open()?).await?.into_inner()).await,
        Some(Tag::Query) => {
            let mut answers = Box::pin(service.query(received.open()?).await?.into_inner());
            while let Some(answer) = answers.next().await {
                send(caller, Tag::Reply, answer?).await?;
            }
            send(caller, Tag::End, ()).await
        }
        _ => Err(Status::unimplemented("no such call")),
    }
}

async fn send(caller: &mut WriteHalf<'_>, tag: Tag, message: impl Message) -> Result<(), Status> {
    Ok(caller.write_all(&frame(tag, &message)?).await?)
}
