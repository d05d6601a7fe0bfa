use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use super::activity::Activity;
use super::connection::MAX_HEAD_BYTES;
use crate::support::{Budget, Share, Stall};

/// A longer head counts against the memory budget, with the buffers that it makes hyper grow.
const USUAL_HEAD_BYTES: usize = 16 << 10;
const LONG_HEAD_WEIGHT: usize = 3 * MAX_HEAD_BYTES;

/// After the last response, input is discarded until it pauses this long, or for this long in all.
const LINGER_PAUSE: Duration = Duration::from_millis(200);
const LINGER_TOTAL: Duration = Duration::from_secs(5);

/// Up to this size, joining a head and a body costs less than the system's vectored write does.
const SMALL_WRITE: usize = 2048;

/// A TCP stream that gives up on a client that does not read, and closes without a reset.
pub(super) struct Socket {
    stream: TcpStream,
    pub(super) activity: Arc<Activity>,
    joined: Vec<u8>,
    budget: Arc<Budget>,
    long_head: Share,
    stall: Stall,
    closing_since: Option<Instant>,
}

impl Socket {
    pub(super) fn new(
        stream: TcpStream,
        patience: Duration,
        budget: Arc<Budget>,
        activity: Arc<Activity>,
    ) -> Self {
        let (long_head, stall) = (Share::default(), Stall::new(patience));
        Self { stream, activity, joined: Vec::new(), budget, long_head, stall, closing_since: None }
    }

    /// Waits for the first bytes, and tells whether they open HTTP/2. No HTTP/1 method starts so.
    pub(super) async fn starts_http2(&self) -> bool {
        let mut start = [0; 3];
        self.stream.peek(&mut start).await.is_ok() && start == *b"PRI"
    }

    fn unless_stalled(
        &mut self,
        unsent: usize,
        written: Poll<io::Result<usize>>,
        task: &mut Context<'_>,
    ) -> Poll<io::Result<usize>> {
        self.long_head = Share::default();
        if written.is_pending() {
            self.stall.budget = (unsent >= Budget::LEAST_SHARE).then(|| Arc::clone(&self.budget));
        }
        self.stall
            .watch(written, task)
            .map(|written| written.unwrap_or_else(|| Err(io::ErrorKind::TimedOut.into())))
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let Self { stream, activity, budget, long_head, .. } = &mut *self;
        let before = buffer.filled().len();
        ready!(Pin::new(stream).poll_read(task, buffer))?;
        let fits = activity.hear(buffer.filled().len() - before) <= USUAL_HEAD_BYTES
            || budget.grow(long_head, LONG_HEAD_WEIGHT);
        Poll::Ready(if fits { Ok(()) } else { Err(io::ErrorKind::OutOfMemory.into()) })
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(task, bytes);
        self.unless_stalled(bytes.len(), written, task)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let Self { stream, joined, .. } = &mut *self;
        let unsent = slices.iter().map(|slice| slice.len()).sum();
        let written = if unsent <= SMALL_WRITE {
            joined.clear();
            slices.iter().for_each(|slice| joined.extend_from_slice(slice));
            Pin::new(stream).poll_write(task, joined)
        } else {
            Pin::new(stream).poll_write_vectored(task, slices)
        };
        self.unless_stalled(unsent, written, task)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(task)
    }

    /// Closing with input unread resets the connection, and a client that is still uploading would
    /// lose the 401 or 413 that says why.
    fn poll_shutdown(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Self { stream, stall, closing_since, .. } = self.get_mut();
        if closing_since.is_none() {
            ready!(Pin::new(&mut *stream).poll_shutdown(task))?;
            (*stall, *closing_since) = (Stall::new(LINGER_PAUSE), Some(Instant::now()));
        }
        let mut discarded = [0; 16 << 10];
        while closing_since.is_some_and(|since| since.elapsed() < LINGER_TOTAL) {
            let mut buffer = ReadBuf::new(&mut discarded);
            let read = Pin::new(&mut *stream).poll_read(task, &mut buffer);
            if !matches!(ready!(stall.watch(read, task)), Some(Ok(())))
                || buffer.filled().is_empty()
            {
                break;
            }
        }
        Poll::Ready(Ok(()))
    }
}
