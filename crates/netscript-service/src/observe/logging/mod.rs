//! Log lines, and a fast place for them to go.
//!
//! The service logs through [`tracing`], so any subscriber works. If the application has installed
//! none by the time it serves, [`init`] installs ours.

mod json;
mod panics;
mod procedure;
mod redact;
mod request;
mod sink;

use std::io::IsTerminal;

use tracing::Subscriber;
use tracing::level_filters::LevelFilter;
use tracing::subscriber::set_global_default;
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::registry::LookupSpan;

pub(crate) use procedure::ProcedureLog;
pub(crate) use redact::Redactor;
pub(crate) use request::Failure;
pub use request::LoggerOptions;
pub use sink::flush;

use crate::ConfigError;
use crate::observe::telemetry;
use crate::support::env;

/// Below the info level, these libraries log headers or whole frames, credentials included.
const LOUD_LIBRARIES: [&str; 7] =
    ["h2", "hyper", "hyper_util", "reqwest", "rustls", "async_nats", "opentelemetry"];

/// Sends logs to standard output, unless a subscriber is already installed.
///
/// The level is `NETSCRIPT_LOG_LEVEL`; else debug if `NETSCRIPT_DEBUG` is set; else info. With the
/// feature `otel`, this also starts the export that the `OTEL_*` variables ask for. Fails if the
/// level is unknown, or if that export cannot be set up.
pub fn init() -> Result<(), ConfigError> {
    init_for(None)
}

pub(crate) fn init_for(service: Option<&str>) -> Result<(), ConfigError> {
    let level = match env::var("NETSCRIPT_LOG_LEVEL").map(|level| level.to_lowercase()).as_deref() {
        None if is_debug() => LevelFilter::DEBUG,
        None => LevelFilter::INFO,
        Some("warning") => LevelFilter::WARN,
        Some("fatal") => LevelFilter::ERROR,
        Some(level) => level.parse().map_err(|_| {
            ConfigError::new("NETSCRIPT_LOG_LEVEL must be trace, debug, info, warn, error or off")
        })?,
    };
    let quieted = LOUD_LIBRARIES.map(|library| (library, level.min(LevelFilter::INFO)));
    let filter = Targets::new().with_default(level).with_targets(quieted);
    // Its warnings quote unknown URL parameters and bad `.pgpass` lines, passwords included.
    let filter = filter.with_target("sqlx_postgres::options", level.min(LevelFilter::ERROR));
    let registry = tracing_subscriber::registry();
    let mut warnings = Vec::new();
    let installed = match telemetry::layer(service, &mut warnings)? {
        // A filter for each layer costs more, but keeps the log's level from hiding spans.
        Some(spans) => set_global_default(registry.with(spans).with(output().with_filter(filter))),
        None => set_global_default(registry.with(output()).with(filter)),
    };
    // An error only means that the application has its own.
    if installed.is_ok() {
        panics::log_them();
        warnings
            .iter()
            .for_each(|problem| tracing::warn!(problem, "Telemetry is not exported as asked"));
    }
    Ok(())
}

/// Our output as a layer for your own subscriber: text on a terminal, and JSON lines otherwise.
///
/// Lines reach standard output within 100 ms, from a thread of their own. If that blocks for
/// 8 MiB, further lines are dropped and counted, and requests go on.
///
/// From this call on, a panic in a spawned task is a log line too, and skips any earlier panic hook.
pub fn layer<S: Subscriber + for<'a> LookupSpan<'a>>() -> impl Layer<S> {
    panics::log_them();
    output()
}

fn output<S: Subscriber + for<'a> LookupSpan<'a>>() -> impl Layer<S> {
    match std::io::stdout().is_terminal() {
        true => {
            tracing_subscriber::fmt::layer().with_target(false).with_writer(|| sink::Lines).boxed()
        }
        false => json::JsonLines.boxed(),
    }
}

fn is_debug() -> bool {
    env::var("NETSCRIPT_DEBUG").is_some()
}

/// Milliseconds, to the microsecond.
fn millis_since(started: std::time::Instant) -> f64 {
    started.elapsed().as_micros() as f64 / 1000.0
}

/// Logs at a level that is not a constant.
macro_rules! log_at {
    ($level:expr, parent: $parent:expr, $($rest:tt)*) => {
        match $level {
            tracing::Level::ERROR => tracing::error!(parent: $parent, $($rest)*),
            tracing::Level::WARN => tracing::warn!(parent: $parent, $($rest)*),
            tracing::Level::INFO => tracing::info!(parent: $parent, $($rest)*),
            tracing::Level::DEBUG => tracing::debug!(parent: $parent, $($rest)*),
            tracing::Level::TRACE => tracing::trace!(parent: $parent, $($rest)*),
        }
    };
}
pub(crate) use log_at;
