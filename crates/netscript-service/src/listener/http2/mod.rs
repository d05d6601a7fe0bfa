//! An HTTP/2 connection, with the deadlines that hyper keeps only for HTTP/1.

mod stream;

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::TryFutureExt;
use http::HeaderValue;
use http::header::HOST;
use hyper::body::Incoming;
use hyper::server::conn::http2::Builder;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::watch;

use stream::Paced;

use super::activity::Activity;
use super::connection::{Connections, IDLE_GRACE, MAX_HEAD_BYTES, log_end};
use super::overflow::handle_if;
use crate::support::{Budget, Share, Stall};

const MAX_STREAMS: u32 = 200;

/// Each further stream of a connection counts against the memory budget.
const UNCOUNTED_STREAMS: usize = 4;

/// What a stream can still have to send when its task ends.
const SEND_BUFFER_BYTES: usize = 64 << 10;

/// How long a client without open streams has to acknowledge that the connection ends.
const GOODBYE: Duration = Duration::from_secs(2);

impl Connections {
    pub(super) async fn serve_http2(
        self: Arc<Self>,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        peer: SocketAddr,
        activity: Arc<Activity>,
    ) {
        let (app, transport) = (self.app.with_peer(peer), self.transport());
        let (open, is_overflow) = (watch::Sender::new(0), activity.is_overflow);
        let already_open = open.subscribe();
        let service = service_fn(move |mut request: http::Request<Incoming>| {
            // Handlers find the host in the same place in both protocols.
            let host = request.uri().authority().map(|host| HeaderValue::from_str(host.as_str()));
            if let Some(Ok(host)) = host {
                request.headers_mut().insert(HOST, host);
            }
            let has_room = !is_overflow
                && (*already_open.borrow() < UNCOUNTED_STREAMS
                    || app.budget().has_room_for(Budget::LEAST_SHARE));
            handle_if(has_room, &app, transport.receive(request))
                .map_ok(|response| response.map(Paced::new))
        });
        let streams = Streams { connections: Arc::clone(&self), open, activity };
        let mut builder = Builder::new(streams.clone());
        builder
            .max_concurrent_streams(MAX_STREAMS)
            .max_header_list_size(MAX_HEAD_BYTES as u32)
            .max_send_buf_size(SEND_BUFFER_BYTES);
        let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
        // A stream opens only with a whole head, so this also ends one that trickles in.
        tokio::select! {
            biased;
            outcome = connection.as_mut() => return log_end(outcome),
            () = streams.none_for(self.header_read_timeout, self.idle_timeout) => {}
            () = self.stopping_for(IDLE_GRACE) => {}
            () = tokio::time::sleep(IDLE_GRACE), if is_overflow => {}
        }
        connection.as_mut().graceful_shutdown();
        tokio::select! {
            biased;
            outcome = connection => log_end(outcome),
            () = streams.none_for(GOODBYE, GOODBYE) => {}
        }
    }
}

/// Runs each stream as a task that shutdown waits for, and counts them.
#[derive(Clone)]
struct Streams {
    connections: Arc<Connections>,
    open: watch::Sender<usize>,
    activity: Arc<Activity>,
}

impl Streams {
    /// Resolves when no stream has been open for `pause`, or for `later_pause` once one has.
    async fn none_for(&self, mut pause: Duration, later_pause: Duration) {
        let mut open = self.open.subscribe();
        while open.wait_for(|count| *count == 0).await.is_ok() {
            self.activity.wait_from(Instant::now());
            if tokio::time::timeout(pause, open.changed()).await.is_err() {
                return;
            }
            pause = later_pause;
        }
    }
}

impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for Streams {
    fn execute(&self, work: F) {
        self.activity.work();
        let (budget, mut share) = (self.connections.app.budget(), Share::default());
        if *self.open.borrow() >= UNCOUNTED_STREAMS {
            budget.grow(&mut share, Budget::LEAST_SHARE);
        }
        let mut stall = Stall::new(self.connections.write_timeout);
        stall.budget = Some(Arc::clone(budget));
        let open = (OpenStream::new(&self.open), share);
        self.connections.app.lifecycle().spawn_connection(async move {
            stream::unless_stalled(work, stall).await;
            drop(open);
        });
    }
}

/// Counts a stream until it is dropped, be that by a panic.
struct OpenStream(watch::Sender<usize>);

impl OpenStream {
    fn new(open: &watch::Sender<usize>) -> Self {
        open.send_modify(|count| *count += 1);
        Self(open.clone())
    }
}

impl Drop for OpenStream {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}
