//! Where the environment sends a signal.
//!
//! The exporter reads these variables too, but takes no space around a URL, quotes it in errors,
//! and falls back to JSON where the standard says protobuf.

use std::time::Duration;

use opentelemetry_otlp::{Protocol, WithExportConfig, WithHttpConfig};
use reqwest::Url;

use crate::ConfigError;
use crate::support::env;

pub(super) struct Destination {
    url: Url,
    timeout: Duration,
    protocol: Protocol,
}

impl Destination {
    /// That of `TRACES` or `METRICS`, or `None` if the signal is not wanted. Platforms set these
    /// variables for every language, so what we lack is a warning.
    pub(super) fn of(
        signal: &str,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Self>, ConfigError> {
        let read = |name: String| Some((env::var(&name)?, name));
        let own = |option| read(format!("OTEL_EXPORTER_OTLP_{signal}_{option}"));
        let shared = |option| read(format!("OTEL_EXPORTER_OTLP_{option}"));

        let path = format!("v1/{}", signal.to_lowercase());
        let endpoint = own("ENDPOINT").or_else(|| {
            let (base, name) = shared("ENDPOINT")?;
            Some((format!("{}/{path}", base.trim_end_matches('/')), name))
        });
        let is_wanted = match read(format!("OTEL_{signal}_EXPORTER")) {
            None => endpoint.is_some(),
            Some((list, name)) => {
                let kinds: Vec<_> =
                    list.split(',').map(|kind| kind.trim().to_lowercase()).collect();
                let unknown =
                    kinds.iter().filter(|kind| !["", "otlp", "none"].contains(&kind.as_str()));
                warnings.extend(
                    unknown
                        .map(|kind| format!("{name}: `{kind}` is not supported, only `otlp` is")),
                );
                kinds.iter().any(|kind| kind == "otlp")
            }
        };
        if !is_wanted {
            return Ok(None);
        }
        let (url, name) =
            endpoint.unwrap_or((format!("http://localhost:4318/{path}"), String::new()));
        let url = url.parse().ok().filter(|url: &Url| ["http", "https"].contains(&url.scheme()));
        let url =
            url.ok_or_else(|| ConfigError::new(format!("{name} must be an http or https URL.")))?;
        let (protocol, name) = own("PROTOCOL").or_else(|| shared("PROTOCOL")).unwrap_or_default();
        let protocol = match protocol.to_lowercase().as_str() {
            "" | "http/protobuf" => Protocol::HttpBinary,
            "http/json" => Protocol::HttpJson,
            other => {
                warnings.push(format!(
                    "{name}: `{other}` is not supported, so http/protobuf is sent; collectors take that on port 4318"
                ));
                Protocol::HttpBinary
            }
        };
        let millis =
            own("TIMEOUT").or_else(|| shared("TIMEOUT")).and_then(|(it, _)| it.parse().ok());
        Ok(Some(Self { url, protocol, timeout: Duration::from_millis(millis.unwrap_or(10_000)) }))
    }

    pub(super) fn apply<B: WithExportConfig + WithHttpConfig>(
        self,
        exporter: B,
    ) -> Result<B, ConfigError> {
        let client =
            reqwest::blocking::ClientBuilder::from(netscript_outbound::client_builder(&self.url));
        // A blocking client cannot be built on a runtime's thread.
        let building = std::thread::spawn(move || client.timeout(self.timeout).build());
        let client = match building.join() {
            Ok(built) => built.map_err(|error| netscript_outbound::root_cause(&error)),
            Err(_) => Err("its HTTP client panicked".into()),
        };
        let client = client
            .map_err(|cause| ConfigError::new(format!("OTLP export cannot start: {cause}")))?;
        Ok(exporter.with_protocol(self.protocol).with_endpoint(self.url).with_http_client(client))
    }
}
