use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

use http::{HeaderValue, Uri};

use crate::ConfigError;
use crate::support::env;

#[derive(Clone)]
pub(super) enum Origins {
    Any,
    List(Vec<String>),
    Predicate(Arc<dyn Fn(&str) -> bool + Send + Sync>),
}

impl Origins {
    pub(super) fn from_list(origins: Vec<String>) -> Self {
        if origins.iter().any(|origin| origin == "*") { Self::Any } else { Self::List(origins) }
    }

    pub(super) fn from_env() -> Result<Self, ConfigError> {
        let Some(list) = env::var("NETSCRIPT_CORS_ORIGINS") else {
            return Ok(Self::List(Vec::new()));
        };
        let origins: Vec<_> = list.split(',').map(|origin| origin.trim().to_owned()).collect();
        match origins.iter().all(|origin| is_canonical(origin)) {
            true => Ok(Self::List(origins)),
            false => Err(ConfigError::new(
                "NETSCRIPT_CORS_ORIGINS must contain comma-separated exact HTTP(S) origins",
            )),
        }
    }

    /// Refuses an HTTP origin that no browser would send. Other schemes are an app's own affair.
    pub(super) fn checked(self) -> Result<Self, ConfigError> {
        let Self::List(origins) = &self else { return Ok(self) };
        let is_foreign =
            |origin: &str| origin.contains("://") && !origin.to_lowercase().starts_with("http");
        match origins
            .iter()
            .find(|origin| !is_canonical(origin) && !is_foreign(origin) && *origin != "null")
        {
            None => Ok(self),
            Some(origin) => Err(ConfigError::new(format!(
                "the CORS origin {origin:?} must be exactly as browsers send it, like \"https://app.example\""
            ))),
        }
    }

    /// The value of `Access-Control-Allow-Origin`.
    pub(super) fn allow(&self, origin: Option<&HeaderValue>) -> Option<HeaderValue> {
        match self {
            Self::Any => Some(HeaderValue::from_static("*")),
            Self::List(list) => {
                origin.filter(|sent| list.iter().any(|known| *sent == known)).cloned()
            }
            Self::Predicate(allows) => {
                origin.filter(|sent| *sent != "*" && sent.to_str().is_ok_and(&**allows)).cloned()
            }
        }
    }
}

fn is_canonical(origin: &str) -> bool {
    let Ok(uri) = origin.parse::<Uri>() else { return false };
    let (Some(scheme @ ("http" | "https")), Some(host)) = (uri.scheme_str(), uri.host()) else {
        return false;
    };
    let default_port = if scheme == "http" { 80 } else { 443 };
    let port = uri.port_u16().filter(|port| *port != default_port);
    let port = port.map(|port| format!(":{port}")).unwrap_or_default();
    let is_host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(address) => address.parse::<Ipv6Addr>().is_ok_and(|ip| ip.to_string() == address),
        None if host.bytes().all(|b| b.is_ascii_digit() || b == b'.') => {
            host.parse::<Ipv4Addr>().is_ok()
        }
        None => host.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.' | b'_')),
    };
    is_host && origin == format!("{scheme}://{host}{port}")
}

impl fmt::Debug for Origins {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("*"),
            Self::List(origins) => origins.fmt(f),
            Self::Predicate(_) => f.write_str("Predicate"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::is_canonical;

    #[test]
    fn only_what_a_browser_sends_is_an_origin() {
        for origin in
            ["https://app.example", "http://localhost:5173", "http://[::1]:81", "http://10.0.0.1"]
        {
            assert!(is_canonical(origin), "{origin}");
        }
        let others = "https://app.example/ https://App.example HTTPS://a.example https://a.example:443 \
            https://u@a.example https://*.example ftp://a.example a.example http://127.1 http://a:080 https://a?b";
        for origin in others.split(' ').chain([""]) {
            assert!(!is_canonical(origin), "{origin}");
        }
    }
}
