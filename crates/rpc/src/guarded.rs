//! A connection that tonic serves and that its guard can end.

use std::task::{Context, Poll, ready};
use std::{io, pin::Pin};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tonic::transport::server::Connected;

/// An error from either method ends the connection.
pub trait Guard: Connected + Unpin {
    /// Asked before each read and write.
    fn check(&mut self, _: &mut Context) -> io::Result<()> {
        Ok(())
    }

    fn count_read(&mut self, _bytes: usize) -> io::Result<()> {
        Ok(())
    }
}

pub struct Guarded<C, G> {
    pub connection: C,
    pub guard: G,
}

impl<C, G: Guard> Connected for Guarded<C, G> {
    type ConnectInfo = G::ConnectInfo;

    fn connect_info(&self) -> G::ConnectInfo {
        self.guard.connect_info()
    }
}

impl<C: Unpin, G: Guard> Guarded<C, G> {
    fn checked(&mut self, context: &mut Context) -> io::Result<Pin<&mut C>> {
        self.guard.check(context).map(|()| Pin::new(&mut self.connection))
    }
}

impl<C: AsyncRead + Unpin, G: Guard> AsyncRead for Guarded<C, G> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(self.checked(context)?.poll_read(context, buffer))?;
        let counted = self.guard.count_read(buffer.filled().len() - before);
        Poll::Ready(counted.inspect_err(|_| buffer.set_filled(before)))
    }
}

impl<C: AsyncWrite + Unpin, G: Guard> AsyncWrite for Guarded<C, G> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.checked(context)?.poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.checked(context)?.poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.checked(context)?.poll_shutdown(context)
    }
}
