//! A connection's traffic, counted towards the deadline of the request that is using it.
//!
//! The redis crate times a request as a whole and buffers a reply of any size. The count gives a
//! large record its time, and cuts off a reply that is larger than any record.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};

use jitkit_cache_remote::Deadline;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::MAX_VALUE_LEN;
use crate::failure::is_hang_up;

/// The largest value, and room for the framing of Redis and of TLS.
const MAX_REPLY_LEN: usize = MAX_VALUE_LEN + MAX_VALUE_LEN / 64;

/// The count of one connection. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct Meter(Arc<Mutex<Count>>);

#[derive(Default)]
struct Count {
    /// `None` while connecting, so that the handshake's bytes do not extend a deadline.
    deadline: Option<Deadline>,
    sent: usize,
    received: usize,
}

impl Meter {
    /// Counts from zero, for a new request.
    pub(crate) fn begin(&self, deadline: &Deadline) {
        *self.count() = Count { deadline: Some(deadline.clone()), sent: 0, received: 0 };
    }

    /// The bytes of the latest request and its reply.
    pub(crate) fn carried(&self) -> usize {
        let count = self.count();
        count.sent + count.received
    }

    fn count(&self) -> MutexGuard<'_, Count> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A stream that tells its meter of every byte.
pub(crate) struct Metered<S> {
    pub(crate) stream: S,
    pub(crate) meter: Meter,
}

impl<S: AsyncRead + Unpin> AsyncRead for Metered<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(cx, buffer))?;
        let (len, mut count) = (buffer.filled().len() - before, self.meter.count());
        count.received += len;
        count.deadline.iter().for_each(|deadline| deadline.received(len));
        Poll::Ready(match len {
            // Otherwise half a reply would be reported as one that cannot be parsed.
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            _ if count.received > MAX_REPLY_LEN => Err(io::ErrorKind::FileTooLarge.into()),
            _ => Ok(()),
        })
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Metered<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let len = match ready!(Pin::new(&mut self.stream).poll_write(cx, bytes)) {
            // A server that hangs up on a request has often said why. So the rest of the request is
            // discarded, and the next read reports either that reason or the hang-up.
            Err(error) if is_hang_up(&error) => return Poll::Ready(Ok(bytes.len())),
            written => written?,
        };
        let mut count = self.meter.count();
        count.sent += len;
        count.deadline.iter().for_each(|deadline| deadline.sent(len));
        Poll::Ready(Ok(len))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
