//! The listener and the lifecycle.

use std::time::Duration;

use futures_util::future::BoxFuture;

use super::ServiceBuilder;
use crate::support::env;
use crate::{BoxError, ConfigError, RunningService, ShutdownReason, StartError};

impl ServiceBuilder {
    /// Listens on this port instead of 3000. With 0 the system picks a free one.
    pub const fn port(mut self, port: u16) -> Self {
        self.listen.port = port;
        self
    }

    /// Listens on the port in `PORT`, or on `fallback` if that is unset.
    pub fn port_from_env(mut self, fallback: u16) -> Self {
        let problem = |_| ConfigError::new("PORT must be a number from 0 to 65535");
        let port = env::var("PORT").map_or(Ok(fallback), |port| port.parse().map_err(problem));
        let port = self.checked(port).unwrap_or(fallback);
        self.port(port)
    }

    /// Listens on this interface instead of `NETSCRIPT_HOSTNAME` or `0.0.0.0`. `::` serves IPv6
    /// and IPv4.
    pub fn hostname(mut self, hostname: impl Into<String>) -> Self {
        self.listen.hostname = hostname.into();
        self
    }

    /// Serves HTTPS with this certificate, instead of the one that `NETSCRIPT_TLS_CERT_FILE` and
    /// `NETSCRIPT_TLS_KEY_FILE` name. With neither, the service speaks plain HTTP.
    #[cfg(feature = "tls")]
    pub fn tls(mut self, tls: crate::Tls) -> Self {
        self.listen.tls = Some(tls);
        self
    }

    /// Whether SIGINT and SIGTERM start shutdown. They do by default.
    pub const fn handle_signals(mut self, handle_signals: bool) -> Self {
        self.listen.handle_signals = handle_signals;
        self
    }

    /// Starts shutdown when `trigger` resolves.
    pub fn shutdown_on(mut self, trigger: impl Future<Output = ()> + Send + 'static) -> Self {
        self.listen.shutdown_trigger = Some(Box::pin(trigger));
        self
    }

    /// Replaces the 30 s that requests in flight and shutdown hooks have between them. In
    /// Kubernetes the default is 14 s.
    pub const fn drain_timeout(mut self, timeout: Duration) -> Self {
        self.drain_timeout = timeout;
        self
    }

    /// Replaces the 30 s in which a connection must finish its TLS handshake, deliver its first
    /// request head, or finish one that it has begun.
    pub fn header_read_timeout(mut self, timeout: Duration) -> Self {
        self.listen.header_read_timeout = self.positive("header_read_timeout", timeout);
        self
    }

    /// Replaces the 650 s for which a connection is kept between requests. Keep it above that of
    /// your balancer.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.listen.idle_timeout = self.positive("idle_timeout", timeout);
        self
    }

    /// Goes on serving this long after SIGTERM, while readiness fails. The default is 5 s in
    /// Kubernetes, and none elsewhere.
    pub const fn shutdown_delay(mut self, delay: Duration) -> Self {
        self.listen.shutdown_delay = delay;
        self
    }

    /// Cancels a call or a raw route that takes longer, with a 504. A procedure's own `timeout`
    /// replaces it. Without either, only a write whose client has gone is cancelled, after 60 s.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(self.positive("timeout", timeout));
        self
    }

    /// Replaces the 30 s for which a client may stall a body, sending or receiving.
    pub fn body_idle_timeout(mut self, timeout: Duration) -> Self {
        self.body_idle_timeout = self.positive("body_idle_timeout", timeout);
        self.listen.write_timeout = self.body_idle_timeout;
        self
    }

    fn positive(&mut self, option: &str, timeout: Duration) -> Duration {
        if timeout.is_zero() {
            self.mistake.get_or_insert(ConfigError::new(format!("{option} must be positive")));
        }
        timeout.min(crate::operations::lifecycle::FOREVER)
    }

    /// Runs `hook` before the port is bound, after those added earlier. Its failure stops the start.
    pub fn on_startup<Fut>(mut self, hook: impl FnOnce() -> Fut + Send + 'static) -> Self
    where
        Fut: Future<Output = Result<(), BoxError>> + Send + 'static,
    {
        self.hooks.startup.push(Box::new(|| Box::pin(hook())));
        self
    }

    /// Runs `hook` once requests have finished, before those added earlier.
    pub fn on_shutdown<Fut>(
        mut self,
        hook: impl FnOnce(ShutdownReason) -> Fut + Send + 'static,
    ) -> Self
    where
        Fut: Future<Output = Result<(), BoxError>> + Send + 'static,
    {
        self.hooks.shutdown.push(Box::new(|reason| Box::pin(hook(reason))));
        self
    }

    /// Builds the service, runs its startup hooks and listens. Awaiting the builder does the same.
    /// Fails as [`build`](Self::build) does, if a variable for the log or TLS is wrong, if a
    /// startup hook fails, or if the port cannot be bound.
    pub async fn serve(mut self) -> Result<RunningService, StartError> {
        let options = std::mem::take(&mut self.listen);
        RunningService::start(self.build()?, options).await
    }
}

impl IntoFuture for ServiceBuilder {
    type Output = Result<RunningService, StartError>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.serve())
    }
}
