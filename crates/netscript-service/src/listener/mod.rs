//! Serving an app on a port.

mod accept;
mod activity;
mod connection;
mod http2;
mod overflow;
#[cfg(test)]
mod overflow_tests;
mod receive;
mod seats;
mod signals;
mod socket;
#[cfg(feature = "tls")]
mod tls;
mod unread;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use connection::Connections;
#[cfg(feature = "tls")]
pub use tls::Tls;

use crate::observe::logging;
use crate::runtime_host::{Phase, RuntimeHostBuilder};
use crate::support::env;
use crate::{ServiceApp, ShutdownReason, ShutdownReport, StartError, Transport, UncleanShutdown};

pub(crate) struct ListenOptions {
    pub(crate) hostname: String,
    pub(crate) port: u16,
    #[cfg(feature = "tls")]
    pub(crate) tls: Option<Tls>,
    pub(crate) handle_signals: bool,
    pub(crate) shutdown_trigger: Option<BoxFuture<'static, ()>>,
    pub(crate) header_read_timeout: Duration,
    pub(crate) idle_timeout: Duration,
    /// How long the service goes on after SIGTERM, with readiness failing.
    pub(crate) shutdown_delay: Duration,
    /// How long a client may leave a response unread.
    pub(crate) write_timeout: Duration,
}

impl Default for ListenOptions {
    fn default() -> Self {
        Self {
            hostname: env::var("NETSCRIPT_HOSTNAME").unwrap_or("0.0.0.0".into()),
            port: 3000,
            #[cfg(feature = "tls")]
            tls: None,
            handle_signals: true,
            shutdown_trigger: None,
            header_read_timeout: Duration::from_secs(30),
            // Balancers keep a connection for up to 600 s, and must be the ones to close it.
            idle_timeout: Duration::from_secs(650),
            shutdown_delay: Duration::from_secs(if env::is_kubernetes() { 5 } else { 0 }),
            write_timeout: Duration::from_secs(30),
        }
    }
}

/// A service that listens. Dropping this leaves it running.
#[derive(Clone, Debug)]
pub struct RunningService {
    app: ServiceApp,
    address: SocketAddr,
    transport: Transport,
}

impl RunningService {
    pub(crate) async fn start(app: ServiceApp, options: ListenOptions) -> Result<Self, StartError> {
        logging::init_for(Some(&app.lifecycle().service))?;
        let connections = Connections::new(app.clone(), &options)?;
        let lifecycle = Arc::clone(app.lifecycle());
        lifecycle.start().await?;

        let listen = async {
            // Signals first: once the port answers, a supervisor may send one.
            let signal = signals::first(options.handle_signals)?;
            let listener = accept::bind(&options.hostname, options.port).await?;
            Ok((signal, listener.local_addr()?, listener))
        };
        let (signal, address, listener) = match listen.await {
            Ok(listening) => listening,
            Err(cause) => {
                let address = format!("{}:{}", options.hostname, options.port);
                return Err(lifecycle.abandon_start(StartError::Listen { address, cause }).await);
            }
        };
        let running = Self { app, address, transport: connections.transport() };
        let origin = running.origin();
        tracing::info!(
            service = lifecycle.service,
            origin,
            docs = format!("{origin}/api/docs"),
            openapi = format!("{origin}/api/openapi.json"),
            health = format!("{origin}/health"),
            "Service listening"
        );

        #[cfg(feature = "tls")]
        if let Some(tls) = connections.tls.clone() {
            let renewals = Box::pin(tls.follow_renewals());
            tokio::spawn(futures_util::future::select(renewals, Box::pin(lifecycle.stopping())));
        }
        lifecycle.spawn_connection(accept::until_shutdown(listener, Arc::new(connections)));
        let trigger = options.shutdown_trigger.unwrap_or_else(|| Box::pin(std::future::pending()));
        tokio::spawn(async move {
            let reason = tokio::select! {
                name = signal => ShutdownReason::Signal(name),
                () = trigger => ShutdownReason::Manual,
                () = lifecycle.stopping() => return,
            };
            // Traffic keeps coming until the cluster has withdrawn this endpoint.
            if reason == ShutdownReason::Signal("SIGTERM") && !options.shutdown_delay.is_zero() {
                lifecycle.announce_leaving();
                tracing::info!(delay = ?options.shutdown_delay, "Not ready any more; still serving");
                tokio::time::sleep(options.shutdown_delay).await;
            }
            lifecycle.shut_down(reason).await;
        });
        Ok(running)
    }

    /// The app, for requests in memory.
    pub const fn app(&self) -> &ServiceApp {
        &self.app
    }

    /// The address that was bound, with the real port if 0 was asked for.
    pub const fn addr(&self) -> SocketAddr {
        self.address
    }

    /// Whether it listens with TLS.
    pub const fn transport(&self) -> Transport {
        self.transport
    }

    /// A URL that reaches the service from this machine, such as `http://127.0.0.1:3000`.
    pub fn origin(&self) -> String {
        let scheme = self.transport.scheme();
        match self.address.ip().is_unspecified() {
            true => format!("{scheme}://localhost:{}", self.address.port()),
            false => format!("{scheme}://{}", self.address),
        }
    }

    /// Stops accepting, lets requests finish, and runs the shutdown hooks. It happens once; every
    /// caller gets the same report.
    pub async fn stop(&self) -> ShutdownReport {
        self.app.shutdown().await
    }

    /// Waits until the service has stopped, be that for a signal or by [`stop`](Self::stop). Fails
    /// if the shutdown ran out of time, or if a shutdown hook failed.
    pub async fn wait(&self) -> Result<ShutdownReport, UncleanShutdown> {
        self.app.lifecycle().stopping().await;
        let report = self.stop().await;
        if report.is_clean() { Ok(report) } else { Err(UncleanShutdown(report)) }
    }
}

impl RuntimeHostBuilder {
    /// Adds a service to the first phase. It has failed unless it stops cleanly.
    pub fn service(self, id: impl Into<String>, service: RunningService) -> Self {
        self.drain(id, Phase::Service, async move |_| {
            service.stop().await;
            Ok(service.wait().await.map(drop)?)
        })
    }
}
