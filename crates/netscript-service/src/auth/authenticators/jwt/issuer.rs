//! Fetching an issuer's keys.

use netscript_outbound::is_loopback;
use reqwest::{Client, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::keys::Key;
use crate::support::outbound::client_for;
use crate::support::unwind::describe;
use crate::{BoxError, ConfigError};

const MAX_BYTES: usize = 1 << 20;

pub(super) struct Issuer {
    name: String,
    /// Of the key set, or of the document that points to it.
    url: Url,
    is_discovery: bool,
    allows_cleartext: bool,
    client: Client,
}

#[derive(Deserialize)]
struct Discovery {
    issuer: String,
    jwks_uri: String,
}

#[derive(Deserialize)]
struct KeySet {
    keys: Vec<Value>,
}

impl Issuer {
    pub(super) fn new(
        name: &str,
        jwks_url: Option<&str>,
        allows_cleartext: bool,
    ) -> Result<Self, ConfigError> {
        let discovery = format!("{}/.well-known/openid-configuration", name.trim_end_matches('/'));
        let url = match jwks_url {
            Some(url) => secure_url("The JWKS URL", url, allows_cleartext)?,
            None => secure_url(
                "Without a secret or a JWKS URL, the JWT issuer",
                &discovery,
                allows_cleartext,
            )?,
        };
        let client = client_for(&url)?;
        Ok(Self {
            name: name.into(),
            url,
            is_discovery: jwks_url.is_none(),
            allows_cleartext,
            client,
        })
    }

    pub(super) async fn fetch_keys(&self) -> Result<Vec<Key>, BoxError> {
        let (mut url, mut client) = (self.url.clone(), self.client.clone());
        if self.is_discovery {
            let Discovery { issuer, jwks_uri } =
                Self::get(&client, "discovery document", url).await?;
            if issuer != self.name {
                return Err(format!("the issuer calls itself {issuer:?}").into());
            }
            url = secure_url("the issuer's jwks_uri", &jwks_uri, self.allows_cleartext)?;
            if url.origin() != self.url.origin() {
                client = client_for(&url)?;
            }
        }
        let KeySet { keys } = Self::get(&client, "key set", url).await?;
        // One key of an unknown kind must not spoil the others.
        let keys = keys.into_iter().filter_map(|key| serde_json::from_value(key).ok());
        Ok(keys.filter_map(Key::published).collect())
    }

    async fn get<T: DeserializeOwned>(
        client: &Client,
        what: &str,
        url: Url,
    ) -> Result<T, BoxError> {
        // A URL can hold a credential.
        let failed = |error: reqwest::Error| format!("{what}: {}", describe(&error.without_url()));
        let mut response = client.get(url).send().await.map_err(failed)?;
        if !response.status().is_success() {
            return Err(format!("{what}: status {}", response.status()).into());
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_BYTES {
                return Err(format!("{what}: more than {MAX_BYTES} bytes").into());
            }
        }
        let json = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body);
        Ok(serde_json::from_slice(json).map_err(|error| format!("{what}: {error}"))?)
    }
}

fn secure_url(what: &str, text: &str, allows_cleartext: bool) -> Result<Url, ConfigError> {
    let is_secure = |url: &Url| match url.scheme() {
        "http" => allows_cleartext || is_loopback(url),
        scheme => scheme == "https",
    };
    Url::parse(text.trim()).ok().filter(is_secure).ok_or_else(|| {
        ConfigError::new(format!("{what} must be an https URL, or an http URL on loopback."))
    })
}
