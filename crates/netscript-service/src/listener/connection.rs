use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use http_body::Body as _;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpStream;

use super::ListenOptions;
use super::socket::Socket;
use crate::{ConfigError, ServiceApp};

/// Room for the longest URL that can be parsed, and as much again for headers.
const MAX_HEAD_BYTES: usize = 128 << 10;

/// How long an idle connection outlasts the start of shutdown, in case a request is on its way.
const IDLE_GRACE: Duration = Duration::from_millis(100);

/// How to serve each connection.
pub(super) struct Connections {
    pub(super) app: ServiceApp,
    http: http1::Builder,
    write_timeout: Duration,
}

impl Connections {
    pub(super) fn new(app: ServiceApp, options: &ListenOptions) -> Result<Self, ConfigError> {
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new())
            .header_read_timeout(options.header_read_timeout)
            .max_header_size(MAX_HEAD_BYTES);
        Ok(Self { app, http, write_timeout: options.write_timeout })
    }

    pub(super) fn spawn(self: &Arc<Self>, stream: TcpStream, peer: SocketAddr) {
        // It fails only if the peer has gone already, which the first read will show.
        let _ = stream.set_nodelay(true);
        let socket = Socket::new(stream, self.write_timeout);
        self.app.lifecycle().spawn_connection(Arc::clone(self).serve(socket, peer));
    }

    async fn serve(self: Arc<Self>, socket: Socket, peer: SocketAddr) {
        let app = self.app.with_peer(peer);
        let service = service_fn(move |request: http::Request<Incoming>| {
            app.handle(
                request
                    .map(|body| if body.is_end_stream() { Body::empty() } else { Body::new(body) }),
            )
        });
        let mut connection =
            pin!(self.http.serve_connection(TokioIo::new(socket), service).with_upgrades());
        let stopping = async {
            self.app.lifecycle().stopping().await;
            tokio::time::sleep(IDLE_GRACE).await;
        };
        let outcome = tokio::select! {
            biased;
            outcome = connection.as_mut() => outcome,
            () = stopping => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        };
        if let Err(error) = outcome {
            tracing::trace!(error = error.to_string(), "Connection ended");
        }
    }
}
