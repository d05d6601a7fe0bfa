use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::TryFutureExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

use super::ListenOptions;
#[cfg(feature = "tls")]
use super::Tls;
use super::activity::{Activity, HeadTimer};
use super::overflow::handle_if;
use super::receive::tls_files_from_env;
use super::socket::Socket;
use super::unread::Unread;
use crate::support::Seat;
use crate::{ConfigError, ServiceApp, Transport};

/// Room for the longest URL that can be parsed, and as much again for headers.
pub(super) const MAX_HEAD_BYTES: usize = 128 << 10;

/// How long an idle connection outlasts the start of shutdown, in case a request is on its way.
pub(super) const IDLE_GRACE: Duration = Duration::from_millis(100);

/// How long a connection that has not yet shown its protocol outlasts the start of shutdown.
const OPENING_GRACE: Duration = Duration::from_secs(1);

/// How to serve each connection.
pub(super) struct Connections {
    pub(super) app: ServiceApp,
    pub(super) header_read_timeout: Duration,
    pub(super) idle_timeout: Duration,
    pub(super) write_timeout: Duration,
    #[cfg(feature = "tls")]
    pub(super) tls: Option<Tls>,
}

impl Connections {
    pub(super) fn new(app: ServiceApp, options: &ListenOptions) -> Result<Self, ConfigError> {
        #[cfg(not(feature = "tls"))]
        tls_files_from_env()?;
        Ok(Self {
            app,
            header_read_timeout: options.header_read_timeout,
            idle_timeout: options.idle_timeout,
            write_timeout: options.write_timeout,
            #[cfg(feature = "tls")]
            tls: match &options.tls {
                Some(tls) => Some(tls.clone()),
                None => tls_files_from_env()?
                    .map(|(chain, key)| Tls::from_files(chain, key))
                    .transpose()?,
            },
        })
    }

    pub(super) const fn transport(&self) -> Transport {
        #[cfg(feature = "tls")]
        if self.tls.is_some() {
            return Transport::Tls;
        }
        Transport::Tcp
    }

    pub(super) fn spawn(
        self: &Arc<Self>,
        stream: TcpStream,
        mut peer: SocketAddr,
        activity: Arc<Activity>,
    ) {
        // It fails only if the peer has gone already, which the first read will show.
        let _ = stream.set_nodelay(true);
        peer.set_ip(peer.ip().to_canonical());
        let budget = Arc::clone(self.app.budget());
        let socket = Socket::new(stream, self.write_timeout, budget, Arc::clone(&activity));
        let serving = Arc::clone(self).serve(socket, peer);
        self.app.lifecycle().spawn_connection(async move {
            tokio::select! {
                biased;
                () = Box::pin(serving) => {}
                () = activity.evicted() => {}
            }
        });
    }

    async fn serve(self: Arc<Self>, socket: Socket, peer: SocketAddr) {
        #[cfg(feature = "tls")]
        if let Some(tls) = self.tls.clone() {
            return Box::pin(self.serve_tls(tls, socket, peer)).await;
        }
        let activity = Arc::clone(&socket.activity);
        match self.opening(socket.starts_http2()).await {
            Some(true) => Box::pin(self.serve_http2(socket, peer, activity)).await,
            Some(false) => self.serve_http1(socket, peer, activity).await,
            None => {}
        }
    }

    /// Waits for the step that settles a connection's protocol, unless that takes too long.
    pub(super) async fn opening<T>(&self, step: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            outcome = step => Some(outcome),
            () = tokio::time::sleep(self.header_read_timeout) => None,
            () = self.stopping_for(OPENING_GRACE) => None,
        }
    }

    /// Resolves `grace` after shutdown has begun.
    pub(super) async fn stopping_for(&self, grace: Duration) {
        self.app.lifecycle().stopping().await;
        tokio::time::sleep(grace).await;
    }

    pub(super) async fn serve_http1(
        self: Arc<Self>,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        peer: SocketAddr,
        activity: Arc<Activity>,
    ) {
        let (app, transport) = (self.app.with_peer(peer), self.transport());
        let (head_timeout, idle_timeout) = (self.header_read_timeout, self.idle_timeout);
        let timer = HeadTimer { activity: Arc::clone(&activity), head_timeout, idle_timeout };
        let has_seat = !activity.is_overflow;
        let unread = Unread::default();
        let service = service_fn(move |mut request: http::Request<Incoming>| {
            activity.work();
            if request.extensions().get::<OnUpgrade>().is_some() {
                request.extensions_mut().insert(Arc::clone(&activity) as Arc<dyn Seat>);
            }
            let request = transport.receive(request.map(|body| unread.watch(body)));
            let unread = unread.clone();
            handle_if(has_seat, &app, request).map_ok(move |response| unread.announce(response))
        });
        let connection = http1::Builder::new()
            .keep_alive(has_seat)
            .timer(timer)
            .header_read_timeout(Duration::ZERO)
            .max_header_size(MAX_HEAD_BYTES)
            .max_buf_size(MAX_HEAD_BYTES)
            .serve_connection(TokioIo::new(stream), service);
        let mut connection = pin!(connection.with_upgrades());
        tokio::select! {
            biased;
            outcome = connection.as_mut() => return log_end(outcome),
            () = self.stopping_for(IDLE_GRACE) => {}
        }
        connection.as_mut().graceful_shutdown();
        log_end(connection.await);
    }
}

pub(super) fn log_end(outcome: hyper::Result<()>) {
    if let Err(error) = outcome {
        tracing::trace!(error = error.to_string(), "Connection ended");
    }
}
