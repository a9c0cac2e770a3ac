//! The daemon's side. It hands each call to the code that serves gRPC.

use prost::Message;
use rustix::net::{RecvFlags, SendFlags, recv};
use std::io;
use std::sync::Arc;
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader, Interest};
use tokio::net::UnixStream;
use tokio::net::unix::{ReadHalf, WriteHalf};
use tokio_stream::StreamExt;
use tonic::transport::server::{Connected, UdsConnectInfo};
use tonic::{Request, Status};

use super::{Failure, HEADER_BYTES, Tag, decode, frame, read_header, within};
use crate::allowance::{Allowance, LIST_BYTES, Share, Weight};
use crate::caller::Caller;
use crate::schema::controller_server::Controller;

/// Waits for the caller's first byte, and leaves it unread.
pub async fn is_direct(caller: &UnixStream) -> bool {
    let mut first = [0];
    let peek = || Ok(recv(caller, &mut first, RecvFlags::PEEK)?);
    caller.async_io(Interest::READABLE, peek).await.is_ok() && Tag::from_repr(first[0]).is_some()
}

/// Says why, without waiting for the caller in any way.
pub fn turn_away(connection: &UnixStream, why: Status) {
    if let Ok(frame) = frame(Tag::Failure, &Failure::from(why)) {
        let _ = rustix::net::send(connection, &frame, SendFlags::DONTWAIT | SendFlags::NOSIGNAL);
    }
}

pub async fn serve(mut connection: UnixStream, caller: &Caller, service: &impl Controller) {
    let (incoming, connection) = connection.split();
    let (mut incoming, mut outgoing) =
        (BufReader::new(incoming), Outgoing { connection, allowance: &caller.allowance });
    let served = match receive(&mut incoming, &caller.allowance).await {
        Ok((tag, body, room)) => tokio::select! {
            served = answer(service, tag, Received { who: caller.connect_info(), body, room: room.clone() }, &mut outgoing) => served,
            _hung_up = incoming.read_u8() => return,
        },
        Err(status) => Err(status),
    };
    // After half an answer, a failure would be read as the other half.
    if let Err(Ending::Failed(status)) = served {
        let _ = outgoing.send(Tag::Failure, Failure::from(status)).await;
    }
}

enum Ending {
    Failed(Status),
    Broken,
}

impl<E: Into<Status>> From<E> for Ending {
    fn from(error: E) -> Self {
        Ending::Failed(error.into())
    }
}

async fn receive(
    caller: &mut BufReader<ReadHalf<'_>>,
    allowance: &Allowance,
) -> Result<(Option<Tag>, Vec<u8>, Arc<Share>), Ending> {
    let (mut header, mut body) = ([0; HEADER_BYTES], Vec::new());
    caller.read_exact(&mut header).await?;
    let (tag, length) = read_header(header);
    let length = length?;
    let weight = match tag {
        Some(Tag::Submit) => Weight::of_submission(length),
        _ if allowance.is_trusted => Weight::of_lists(length),
        _ => Weight::of_lists(within(LIST_BYTES, length)?),
    };
    let room = allowance.room_for(weight).await?;
    // Memory is taken as the bytes arrive, not on the caller's word.
    if caller.take(length as u64).read_to_end(&mut body).await? < length {
        return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
    }
    Ok((tag, body, room.into()))
}

struct Received {
    who: UdsConnectInfo,
    body: Vec<u8>,
    room: Arc<Share>,
}

impl Received {
    fn open<M: Message + Default>(self) -> Result<Request<M>, Status> {
        let mut request = Request::new(decode(&self.body)?);
        request.extensions_mut().insert(self.who);
        request.extensions_mut().insert(self.room);
        Ok(request)
    }
}

async fn answer(
    service: &impl Controller,
    tag: Option<Tag>,
    received: Received,
    caller: &mut Outgoing<'_>,
) -> Result<(), Ending> {
    match tag {
        Some(Tag::Submit) => caller.send(Tag::Reply, service.submit(received.open()?).await?.into_inner()).await,
        Some(Tag::Change) => caller.send(Tag::Reply, service.change(received.open()?).await?.into_inner()).await,
        Some(Tag::Query) => {
            let mut answers = Box::pin(service.query(received.open()?).await?.into_inner());
            while let Some(answer) = answers.next().await {
                caller.send(Tag::Reply, answer?).await?;
            }
            caller.send(Tag::End, ()).await
        }
        _ => Err(Status::unimplemented("no such call").into()),
    }
}

struct Outgoing<'a> {
    connection: WriteHalf<'a>,
    allowance: &'a Allowance,
}

impl Outgoing<'_> {
    async fn send(&mut self, tag: Tag, message: impl Message) -> Result<(), Ending> {
        let frame = frame(tag, &message)?;
        drop(message);
        let rest = &frame[self.connection.try_write(&frame).unwrap_or(0)..];
        let _backlog = (!rest.is_empty()).then(|| self.allowance.backlog()).transpose().map_err(|_| Ending::Broken)?;
        self.connection.write_all(rest).await.map_err(|_| Ending::Broken)
    }
}
