use std::fmt;
use std::path::Path;
use std::sync::Arc;

use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{self, ServerConfig};

use crate::ConfigError;

pub(super) const HTTP_2: &[u8] = b"h2";

/// A certificate and its key, for HTTPS with HTTP/2 and HTTP/1.1.
#[derive(Clone)]
pub struct Tls(pub(super) TlsAcceptor);

impl Tls {
    /// Reads two PEM files, as [`from_pem`](Self::from_pem) takes them.
    pub fn from_files(
        certificates: impl AsRef<Path>,
        key: impl AsRef<Path>,
    ) -> Result<Self, ConfigError> {
        // The path stays out: people put the key itself in the variable by mistake.
        let read = |what: &str, path: &Path| {
            std::fs::read(path).map_err(|error| {
                ConfigError::new(format!("The TLS {what} file cannot be read: {error}"))
            })
        };
        Self::from_pem(read("certificate", certificates.as_ref())?, read("key", key.as_ref())?)
    }

    /// Takes the server's certificate followed by its chain, and its key without a passphrase.
    pub fn from_pem(
        certificates: impl AsRef<[u8]>,
        key: impl AsRef<[u8]>,
    ) -> Result<Self, ConfigError> {
        // The parser's own errors quote the lines of the file.
        let chain: Result<Vec<_>, _> =
            CertificateDer::pem_slice_iter(without_bom(certificates.as_ref())).collect();
        let chain = chain.ok().filter(|chain| !chain.is_empty()).ok_or_else(|| {
            ConfigError::new("The TLS certificate must be PEM text with at least one certificate.")
        })?;
        let key = PrivateKeyDer::from_pem_slice(without_bom(key.as_ref())).map_err(|_| {
            ConfigError::new(
                "The TLS key must be PEM text with a private key that has no passphrase.",
            )
        })?;
        let mut config =
            ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
                .with_safe_default_protocol_versions()
                .and_then(|config| config.with_no_client_auth().with_single_cert(chain, key))
                .map_err(|error| match error {
                    rustls::Error::InconsistentKeys(_) => {
                        ConfigError::new("The TLS key does not belong to the first certificate.")
                    }
                    error => {
                        ConfigError::new(format!("The TLS certificate or key is unusable: {error}"))
                    }
                })?;
        config.alpn_protocols = vec![HTTP_2.into(), b"http/1.1".into(), b"http/1.0".into()];
        Ok(Self(Arc::new(config).into()))
    }
}

fn without_bom(pem: &[u8]) -> &[u8] {
    pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem).trim_ascii_start()
}

impl fmt::Debug for Tls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tls").finish_non_exhaustive()
    }
}
