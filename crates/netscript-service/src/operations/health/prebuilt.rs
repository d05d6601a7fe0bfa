//! Checks of what services commonly need.

use std::sync::Arc;

use super::HealthCheck;
use crate::Database;
use crate::kv::KvStore;

impl HealthCheck {
    /// The check `database`, which runs `SELECT 1`.
    pub fn database(database: impl Database) -> Self {
        let database = Arc::new(database);
        Self::new("database", move || {
            let database = Arc::clone(&database);
            async move { database.ping().await.map(|()| true) }
        })
    }

    /// The check `kv`, which reads the key `["health_check"]`.
    pub fn kv(store: impl KvStore) -> Self {
        let store = Arc::new(store);
        Self::new("kv", move || {
            let store = Arc::clone(&store);
            async move { store.get(&["health_check".into()]).await.map(|_| true) }
        })
    }

    /// The check `service:<name>`, which wants a 2xx from `GET <base_url>/health` within 5 s. Fails
    /// if the URL is not `http` or `https`, or if the HTTP client cannot start.
    #[cfg(feature = "client")]
    pub fn service(name: &str, base_url: &str) -> Result<Self, crate::ConfigError> {
        let url = reqwest::Url::parse(base_url.trim()).ok();
        let mut url =
            url.filter(|url| ["http", "https"].contains(&url.scheme())).ok_or_else(|| {
                crate::ConfigError::new(format!(
                    "The URL of service {name:?} must be http or https."
                ))
            })?;
        url.set_path(&format!("{}/health", url.path().trim_end_matches('/')));
        let client = crate::support::outbound::client_for(&url)?;
        Ok(Self::new(format!("service:{name}"), move || {
            let response = client.get(url.clone()).send();
            async { Ok(response.await.map_err(reqwest::Error::without_url)?.status().is_success()) }
        }))
    }
}
