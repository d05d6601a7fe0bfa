//! OTLP export, as the standard `OTEL_*` variables ask for it.

use std::sync::{OnceLock, mpsc};
use std::time::Duration;

use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::{MetricExporter, SpanExporter};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::metrics::SdkMeterProvider;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::level_filters::LevelFilter;
use tracing::subscriber::NoSubscriber;
use tracing::{Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::registry::LookupSpan;

use super::destination::Destination;
use crate::ConfigError;
use crate::support::env;

pub(super) const SCOPE: &str = "netscript-service";

const FLUSH_TIMEOUT: Duration = Duration::from_secs(3);

static TRACERS: OnceLock<SdkTracerProvider> = OnceLock::new();
static METERS: OnceLock<SdkMeterProvider> = OnceLock::new();

#[inline]
pub(super) fn meters() -> Option<&'static SdkMeterProvider> {
    METERS.get()
}

/// Starts the exporters, and gives the layer that feeds them spans. An application with a
/// subscriber of its own brings its own exporters too.
pub(crate) fn layer<S>(
    service: Option<&str>,
    warnings: &mut Vec<String>,
) -> Result<Option<impl Layer<S> + use<S>>, ConfigError>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
{
    let is_disabled = env::var("OTEL_SDK_DISABLED").is_some_and(|v| v.eq_ignore_ascii_case("true"));
    if is_disabled || !tracing::dispatcher::get_default(|current| current.is::<NoSubscriber>()) {
        return Ok(None);
    }
    let failed = |error| ConfigError::new(format!("OTLP export cannot start: {error}"));
    let (traces, metrics) =
        (Destination::of("TRACES", warnings)?, Destination::of("METRICS", warnings)?);
    warnings.dedup();
    if let Some(destination) = metrics {
        let exporter = destination.apply(MetricExporter::builder().with_http())?.build();
        let provider =
            SdkMeterProvider::builder().with_periodic_exporter(exporter.map_err(failed)?);
        METERS.get_or_init(|| provider.with_resource(resource(service)).build());
    }
    let Some(destination) = traces else { return Ok(None) };
    let exporter = destination.apply(SpanExporter::builder().with_http())?.build();
    let provider = SdkTracerProvider::builder().with_batch_exporter(exporter.map_err(failed)?);
    let provider = TRACERS.get_or_init(|| provider.with_resource(resource(service)).build());
    let layer = tracing_opentelemetry::layer()
        .with_tracer(provider.tracer(SCOPE))
        .with_location(false)
        .with_target(false)
        .with_threads(false)
        .with_tracked_inactivity(false);
    // Log lines stay in the log: they hold the hidden causes of errors.
    let spans_only = filter_fn(|about| about.is_span() && *about.level() <= Level::INFO);
    Ok(Some(layer.with_filter(spans_only.with_max_level_hint(LevelFilter::INFO))))
}

/// The service's own name counts unless the environment gives one.
fn resource(service: Option<&str>) -> Resource {
    let detected = Resource::builder().build();
    let name = detected.get(&"service.name".into());
    match service.filter(|_| name.is_none_or(|name| name.as_str().starts_with("unknown_service"))) {
        Some(service) => Resource::builder().with_service_name(service.to_owned()).build(),
        None => detected,
    }
}

/// Sends what is waiting, and blocks for at most 3 seconds. The exporters go on, for other services.
pub(crate) fn flush() {
    let (running, all_done) = mpsc::channel::<()>();
    // The exporters log their own failures.
    let flushes: [(bool, fn()); 2] = [
        (TRACERS.get().is_some(), || drop(TRACERS.get().map(SdkTracerProvider::force_flush))),
        (METERS.get().is_some(), || drop(METERS.get().map(SdkMeterProvider::force_flush))),
    ];
    for (_, flush) in flushes.into_iter().filter(|(is_on, _)| *is_on) {
        let running = running.clone();
        // A thread, unlike a blocking task, does not keep the process from exiting.
        let _ = std::thread::Builder::new().spawn(move || {
            flush();
            drop(running);
        });
    }
    drop(running);
    if all_done.recv_timeout(FLUSH_TIMEOUT) == Err(mpsc::RecvTimeoutError::Timeout) {
        tracing::warn!("Telemetry was not flushed in time");
    }
}
