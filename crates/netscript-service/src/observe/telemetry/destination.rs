//! Where the environment sends a signal.
//!
//! The exporter reads these variables too, but takes no space around a URL, quotes it in errors,
//! and falls back to JSON where the standard says protobuf.

use http::Uri;
use opentelemetry_otlp::{Protocol, WithExportConfig};

use crate::ConfigError;
use crate::support::env;

pub(super) struct Destination {
    /// `None` for the exporter's default.
    url: Option<String>,
    protocol: Protocol,
}

impl Destination {
    /// That of `TRACES` or `METRICS`, or `None` if the signal is not wanted.
    pub(super) fn of(signal: &str) -> Result<Option<Self>, ConfigError> {
        let read = |name: String| Some((env::var(&name)?, name));
        let own = |option| read(format!("OTEL_EXPORTER_OTLP_{signal}_{option}"));
        let shared = |option| read(format!("OTEL_EXPORTER_OTLP_{option}"));
        let must_be = |name, what| Err(ConfigError::new(format!("{name} must be {what}.")));

        let endpoint = own("ENDPOINT").or_else(|| {
            let (base, name) = shared("ENDPOINT")?;
            Some((format!("{}/v1/{}", base.trim_end_matches('/'), signal.to_lowercase()), name))
        });
        let exporter = format!("OTEL_{signal}_EXPORTER");
        match env::var(&exporter).map(|kind| kind.to_lowercase()).as_deref() {
            None if endpoint.is_some() => {}
            Some("otlp") => {}
            None | Some("none") => return Ok(None),
            Some(_) => return must_be(exporter, "otlp or none"),
        }
        let is_http = |uri: Uri| matches!(uri.scheme_str(), Some("http" | "https"));
        let url = match endpoint {
            Some((url, name)) if !url.parse().is_ok_and(is_http) => {
                return must_be(name, "an http or https URL");
            }
            endpoint => endpoint.map(|(url, _)| url),
        };
        let (protocol, name) = own("PROTOCOL").or_else(|| shared("PROTOCOL")).unwrap_or_default();
        let protocol = match protocol.to_lowercase().as_str() {
            "" | "http/protobuf" => Protocol::HttpBinary,
            "http/json" => Protocol::HttpJson,
            _ => return must_be(name, "http/protobuf or http/json; gRPC is not supported"),
        };
        Ok(Some(Self { url, protocol }))
    }

    pub(super) fn apply<B: WithExportConfig>(self, exporter: B) -> B {
        self.url.into_iter().fold(exporter.with_protocol(self.protocol), B::with_endpoint)
    }
}
