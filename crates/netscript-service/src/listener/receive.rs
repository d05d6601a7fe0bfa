use axum::body::Body;
use bytes::Bytes;

use crate::support::env;
use crate::{ConfigError, Request, Transport};

const CERT_FILE: &str = "NETSCRIPT_TLS_CERT_FILE";
const KEY_FILE: &str = "NETSCRIPT_TLS_KEY_FILE";

impl Transport {
    pub(super) fn receive<B>(self, mut request: http::Request<B>) -> Request
    where
        B: http_body::Body<Data = Bytes, Error = hyper::Error> + Send + 'static,
    {
        if self == Self::Tls {
            request.extensions_mut().insert(self);
        }
        request.map(|body| if body.is_end_stream() { Body::empty() } else { Body::new(body) })
    }
}

/// The paths of the certificate and the key. Whoever sets either one must never get cleartext.
pub(super) fn tls_files_from_env() -> Result<Option<(String, String)>, ConfigError> {
    let problem = match (env::var(CERT_FILE), env::var(KEY_FILE)) {
        (None, None) => return Ok(None),
        _ if !cfg!(feature = "tls") => "need netscript-service's feature `tls`",
        (Some(certificates), Some(key)) => return Ok(Some((certificates, key))),
        _ => "must be set together",
    };
    Err(ConfigError::new(format!("{CERT_FILE} and {KEY_FILE} {problem}.")))
}
