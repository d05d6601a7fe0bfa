use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{self, ServerConfig};

use crate::ConfigError;

pub(super) const HTTP_2: &[u8] = b"h2";

const RENEWAL_CHECK: Duration = Duration::from_secs(2);

/// The certificate's, then the key's.
type Pems = [Vec<u8>; 2];

/// A certificate and its key, for HTTPS with HTTP/2 and HTTP/1.1.
#[derive(Clone)]
pub struct Tls {
    acceptor: watch::Sender<TlsAcceptor>,
    files: Option<Arc<([PathBuf; 2], Pems)>>,
}

impl Tls {
    /// Reads two PEM files, as [`from_pem`](Self::from_pem) takes them, and again when they change.
    /// Fails if one cannot be read, and as `from_pem` does.
    pub fn from_files(
        certificates: impl AsRef<Path>,
        key: impl AsRef<Path>,
    ) -> Result<Self, ConfigError> {
        let paths = [certificates.as_ref().into(), key.as_ref().into()];
        let pems = read(&paths)?;
        let acceptor = Self::from_pem(&pems[0], &pems[1])?.acceptor;
        Ok(Self { acceptor, files: Some(Arc::new((paths, pems))) })
    }

    /// Takes the server's certificate followed by its chain, and its key without a passphrase.
    /// Fails if either is not such PEM text or is unusable, or if the key does not belong to the
    /// certificate.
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
        Ok(Self { acceptor: watch::Sender::new(Arc::new(config).into()), files: None })
    }

    pub(super) fn acceptor(&self) -> TlsAcceptor {
        self.acceptor.borrow().clone()
    }

    /// Takes up renewed files. One that is unusable, or half of a pair, leaves the old in use.
    pub(in crate::listener) async fn follow_renewals(self) {
        let Some(files) = self.files else { return };
        let mut seen = Ok(files.1.clone());
        loop {
            tokio::time::sleep(RENEWAL_CHECK).await;
            let files = Arc::clone(&files);
            let Ok(found) = tokio::task::spawn_blocking(move || read(&files.0)).await else {
                return;
            };
            if std::mem::replace(&mut seen, found.clone()) == found {
                continue;
            }
            match found.and_then(|[certificates, key]| Self::from_pem(certificates, key)) {
                Ok(renewed) => {
                    self.acceptor.send_replace(renewed.acceptor());
                    tracing::info!("TLS certificate renewed");
                }
                Err(error) => tracing::warn!(
                    error = error.to_string(),
                    "The TLS files have changed, but the old certificate stays"
                ),
            }
        }
    }
}

fn read([certificates, key]: &[PathBuf; 2]) -> Result<Pems, ConfigError> {
    // The path stays out: people put the key itself in the variable by mistake.
    let read = |what: &str, path| {
        std::fs::read(path).map_err(|error| {
            ConfigError::new(format!("The TLS {what} file cannot be read: {error}"))
        })
    };
    Ok([read("certificate", certificates)?, read("key", key)?])
}

fn without_bom(pem: &[u8]) -> &[u8] {
    pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem).trim_ascii_start()
}

impl fmt::Debug for Tls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tls").finish_non_exhaustive()
    }
}
