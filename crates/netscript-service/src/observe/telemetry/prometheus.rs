//! The metrics, for Prometheus to fetch.

use std::sync::OnceLock;

use axum::response::IntoResponse;
use http::header::CONTENT_TYPE;
use opentelemetry::metrics::MeterProvider;
use opentelemetry_sdk::metrics::SdkMeterProvider;
use prometheus::{Registry, TextEncoder};

use super::export::SCOPE;
use super::metrics::Instruments;
use crate::ConfigError;
use crate::support::InternalError;

const TEXT_FORMAT: &str = "text/plain; version=0.0.4; charset=utf-8";

static STARTED: OnceLock<Prometheus> = OnceLock::new();

pub(crate) struct Prometheus {
    registry: Registry,
    instruments: Instruments,
    _provider: SdkMeterProvider,
}

impl Prometheus {
    /// From here on, the requests of every service in the process are counted.
    pub(crate) fn start() -> Result<&'static Self, ConfigError> {
        let registry = Registry::new();
        // Prometheus labels each target itself, and all instruments have one scope.
        let reader = opentelemetry_prometheus::exporter()
            .with_registry(registry.clone())
            .without_target_info()
            .scope_info_enabled(false)
            .build()
            .map_err(|error| ConfigError::new(format!("metrics cannot be gathered: {error}")))?;
        Ok(STARTED.get_or_init(|| {
            let provider = SdkMeterProvider::builder().with_reader(reader).build();
            let instruments = Instruments::new(&provider.meter(SCOPE));
            Self { registry, instruments, _provider: provider }
        }))
    }

    #[inline]
    pub(super) fn instruments() -> Option<&'static Instruments> {
        STARTED.get().map(|started| &started.instruments)
    }

    pub(crate) fn scrape(&self) -> Result<impl IntoResponse + use<>, InternalError> {
        let text = TextEncoder::new().encode_to_string(&self.registry.gather())?;
        Ok(([(CONTENT_TYPE, TEXT_FORMAT)], text))
    }
}
