//! Cuts the connections that a failover has left without a server.
//!
//! sqlx waits for ever for the answer to a query, and to its own ping on release, so a silent
//! connection never gives up its place in the pool. Nor does sqlx expose its sockets. But a socket
//! fails once the Tokio runtime that opened it is gone. So the pool's sockets are opened on a
//! runtime of their own, which is replaced when old connections are silent while new ones work.

use std::io::ErrorKind;
use std::pin::pin;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use sqlx::postgres::{PgConnectOptions, PgConnection, PgPool};
use sqlx::{ConnectOptions, Connection};
use tokio::runtime::{Builder, Handle};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::store::TransactionOptions;
use crate::telemetry::contain;

/// The pause between pings, and the time that an answer may take.
const BEAT: Duration = Duration::from_secs(1);

/// Fails unless `connection` answers promptly.
pub(super) async fn answers(connection: &mut PgConnection) -> sqlx::Result<()> {
    timeout(BEAT, connection.ping()).await.map_err(std::io::Error::from)?
}

/// The pool's end: the runtime lasts as long as this does.
#[derive(Clone)]
pub(super) struct Lifeline {
    server: Arc<Server>,
    runtime: watch::Receiver<Option<Handle>>,
}

impl Lifeline {
    pub(super) fn new(options: PgConnectOptions) -> (Self, Watcher) {
        let server = Arc::new(Server { first_options: Arc::new(options), pool: OnceLock::new() });
        let (sender, runtime) = watch::channel(None);
        (Self { server: server.clone(), runtime }, Watcher { server, runtime: sender })
    }

    /// Exchanges a new connection for one that can be cut, as sqlx has no hook before it connects.
    /// If the server takes no further connection, the first one stays.
    pub(super) async fn attach(&self, connection: &mut PgConnection) {
        let mut runtimes = self.runtime.clone();
        loop {
            let Some(runtime) = runtimes.borrow_and_update().clone() else { return };
            let options = self.server.options();
            let opening = runtime.spawn(async move { options.connect().await });
            match AbortOnDropHandle::new(opening).await {
                Ok(Ok(attached)) => {
                    return drop(std::mem::replace(connection, attached).close().await);
                }
                // A cut has ended the runtime, and that is just when the pool reconnects.
                Err(_) if runtimes.changed().await.is_ok() => {}
                _ => return,
            }
        }
    }
}

struct Server {
    first_options: Arc<PgConnectOptions>,
    pool: OnceLock<Weak<PgPool>>,
}

impl Server {
    /// The pool's own, which `set_connect_options` may have given a new password or host.
    fn options(&self) -> Arc<PgConnectOptions> {
        let pool = self.pool.get().and_then(Weak::upgrade);
        pool.map_or_else(|| self.first_options.clone(), |pool| pool.connect_options())
    }

    /// Tries until a new connection has answered.
    async fn reach(&self) -> PgConnection {
        loop {
            let attempt = async {
                let mut connection = self.options().connect().await?;
                // A pooler accepts a client even while it has no server.
                connection.ping().await.map(|()| connection)
            };
            match timeout(TransactionOptions::TIMEOUT, attempt).await {
                Ok(Ok(connection)) => return connection,
                _ => sleep(BEAT).await,
            }
        }
    }

    /// Keeps a connection that does nothing but ping, and returns once that has been left behind.
    async fn until_failover(&self) {
        let mut witness = self.reach().await;
        loop {
            sleep(BEAT).await;
            match self.ping(&mut witness).await {
                Some(Ok(())) => {}
                // Whoever closed this one in good order closes the others too.
                Some(Err(sqlx::Error::Database(_))) => witness = self.reach().await,
                Some(Err(sqlx::Error::Io(error))) if error.kind() == ErrorKind::UnexpectedEof => {
                    witness = self.reach().await;
                }
                // After a reset, a connection that only waits to read would never hear of it.
                Some(Err(_)) | None => return,
            }
        }
    }

    /// `None` if a new connection overtook the answer. A server that is only slow, or stalled, is
    /// as slow to both, and then no query is cut short.
    async fn ping(&self, witness: &mut PgConnection) -> Option<sqlx::Result<()>> {
        let overtaken = async {
            sleep(BEAT).await;
            let _ = self.reach().await.close().await;
            sleep(BEAT).await;
        };
        tokio::select! {
            biased;
            answer = witness.ping() => Some(answer),
            () = overtaken => None,
        }
    }
}

/// The end that owns the runtime, on a thread of its own.
pub(super) struct Watcher {
    server: Arc<Server>,
    runtime: watch::Sender<Option<Handle>>,
}

impl Watcher {
    pub(super) async fn start(self, pool: &Arc<PgPool>) -> sqlx::Result<()> {
        self.server.pool.get_or_init(|| Arc::downgrade(pool));
        let (closed, mut runtime) = (pool.close_event(), self.runtime.subscribe());
        std::thread::Builder::new().name("postgres-io".into()).spawn(move || self.run(closed))?;
        let started = runtime.changed().await;
        started.map_err(|_| std::io::Error::other("the pool's thread did not start").into())
    }

    fn run(self, pool_closed: impl Future<Output = ()>) {
        let mut pool_closed = pin!(pool_closed);
        while let Ok(runtime) = Builder::new_current_thread().enable_all().build() {
            self.runtime.send_replace(Some(runtime.handle().clone()));
            let failed_over = runtime.block_on(async {
                tokio::select! {
                    () = self.server.until_failover() => return true,
                    () = &mut pool_closed => {}
                }
                // Connections that are still in use need the runtime until the pool is dropped.
                self.runtime.closed().await;
                false
            });
            runtime.shutdown_background();
            if !failed_over {
                return;
            }
            contain(|| tracing::warn!("connections to PostgreSQL were lost; opening new ones"));
        }
    }
}
