//! What a service needs to know of a database: whether it answers, and how to leave it.

mod engine;
mod startup;

use std::sync::Arc;

use futures_util::future::BoxFuture;

pub(crate) use engine::provider;
pub(crate) use startup::verify;

use crate::BoxError;
use crate::observe::telemetry::{self, Pool, PoolUsage};

/// A database client, for health and start-up checks. sqlx's SQLite and PostgreSQL pools are one.
pub trait Database: Send + Sync + 'static {
    /// Runs `SELECT 1`, or whatever else shows that queries work. Fails if they do not.
    fn ping(&self) -> impl Future<Output = Result<(), BoxError>> + Send;

    /// Closes the connections. An error counts as that of a shutdown hook.
    fn disconnect(&self) -> impl Future<Output = Result<(), BoxError>> + Send;

    /// The host and port that it connects to, for explaining a failure at start-up. Without them,
    /// those in the environment are shown.
    fn address(&self) -> Option<(String, u16)> {
        None
    }

    /// How full its pool is, for metrics.
    fn pool_usage(&self) -> Option<PoolUsage> {
        None
    }
}

macro_rules! sqlx_pool {
    ($feature:literal, $pool:ident $(, $address:item)?) => {
        #[cfg(feature = $feature)]
        impl Database for sqlx::$pool {
            async fn ping(&self) -> Result<(), BoxError> {
                sqlx::raw_sql("SELECT 1").execute(self).await?;
                Ok(())
            }

            async fn disconnect(&self) -> Result<(), BoxError> {
                self.close().await;
                Ok(())
            }

            fn pool_usage(&self) -> Option<PoolUsage> {
                let idle = self.num_idle().try_into().unwrap_or(u32::MAX);
                Some(PoolUsage::new(self.size(), idle, self.options().get_max_connections()))
            }

            $($address)?
        }
    };
}
sqlx_pool!("sqlite", SqlitePool);
sqlx_pool!(
    "postgres",
    PgPool,
    fn address(&self) -> Option<(String, u16)> {
        let options = self.connect_options();
        Some((options.get_host().into(), options.get_port()))
    }
);

/// [`Database`] as a trait object.
pub(crate) trait DynDatabase: Pool {
    fn boxed_ping(&self) -> BoxFuture<'_, Result<(), BoxError>>;
    fn boxed_disconnect(&self) -> BoxFuture<'_, Result<(), BoxError>>;
    fn known_address(&self) -> Option<(String, u16)>;
}

impl<D: Database> Pool for D {
    fn usage(&self) -> Option<PoolUsage> {
        self.pool_usage()
    }
}

impl<D: Database> DynDatabase for D {
    fn boxed_ping(&self) -> BoxFuture<'_, Result<(), BoxError>> {
        Box::pin(self.ping())
    }

    fn boxed_disconnect(&self) -> BoxFuture<'_, Result<(), BoxError>> {
        Box::pin(self.disconnect())
    }

    fn known_address(&self) -> Option<(String, u16)> {
        self.address()
    }
}

/// One of the clients that the preset was given.
#[derive(Clone)]
pub(crate) struct Client {
    pub(crate) key: Option<String>,
    pub(crate) database: Arc<dyn DynDatabase>,
}

impl Client {
    /// The one whose key names the provider, or else the first.
    pub(crate) fn choose<'a>(clients: &'a [Self], provider: Option<&str>) -> Option<&'a Self> {
        let is_named = |client: &&Self| {
            provider.is_some()
                && client.key.as_deref().map(engine::canonical).as_deref() == provider
        };
        clients.iter().find(is_named).or(clients.first())
    }

    /// Puts its pool into the metrics, for as long as a clone of this exists.
    pub(crate) fn watch(&self, service: &str) {
        let pool: Arc<dyn Pool> = self.database.clone();
        telemetry::watch_pool(service, &self.check_name(), Arc::downgrade(&pool));
    }

    pub(crate) fn check_name(&self) -> String {
        self.key.as_ref().map_or_else(|| "database".into(), |key| format!("database:{key}"))
    }
}

impl Database for Client {
    async fn ping(&self) -> Result<(), BoxError> {
        self.database.boxed_ping().await
    }

    async fn disconnect(&self) -> Result<(), BoxError> {
        self.database.boxed_disconnect().await
    }

    fn address(&self) -> Option<(String, u16)> {
        self.database.known_address()
    }
}
