//! The instruments, which OTLP export and `/metrics` each get a set of.

use std::sync::LazyLock;
use std::time::Instant;

use opentelemetry::metrics::{Counter, Histogram, Meter, MeterProvider};
use opentelemetry::{KeyValue, global};

use super::export::{self, SCOPE};
use super::pools;

const SECONDS: [f64; 16] = [
    0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1.0, 2.5, 5.0, 7.5, 10.0,
];

pub(super) struct Instruments {
    request_duration: Histogram<f64>,
    calls: Counter<u64>,
    call_duration: Histogram<f64>,
    saturations: Counter<u64>,
}

/// Made for the first observed request, by when an application has set its own global provider.
static EXPORTED: LazyLock<Instruments> = LazyLock::new(|| {
    Instruments::new(&export::meters().map_or_else(|| global::meter(SCOPE), |it| it.meter(SCOPE)))
});

impl Instruments {
    pub(super) fn new(meter: &Meter) -> Self {
        let duration = |name, description| {
            let histogram = meter.f64_histogram(name).with_description(description);
            histogram.with_unit("s").with_boundaries(SECONDS.into()).build()
        };
        let calls =
            meter.u64_counter("netscript.rpc.calls").with_description("Calls of procedures");
        let saturations = meter
            .u64_counter("netscript.saturations")
            .with_description("Work that was refused or cut for want of a resource");
        pools::observe(meter);
        #[cfg(feature = "commands")]
        super::outbox::observe(meter);
        Self {
            saturations: saturations.build(),
            request_duration: duration(
                "http.server.request.duration",
                "Time until the response's head",
            ),
            calls: calls.with_unit("{call}").build(),
            call_duration: duration("netscript.rpc.duration", "Time until a procedure's result"),
        }
    }

    fn all() -> impl Iterator<Item = &'static Self> {
        [&*EXPORTED].into_iter().chain(scraped())
    }
}

/// The set behind `/metrics`. A provider takes no reader once it is built, so it has its own.
#[inline]
fn scraped() -> Option<&'static Instruments> {
    #[cfg(feature = "prometheus")]
    return super::Prometheus::instruments();
    #[cfg(not(feature = "prometheus"))]
    None
}

/// Gauges are reported even by a service that has had no request.
#[cfg(feature = "commands")]
pub(super) fn start_export() {
    if export::meters().is_some() {
        LazyLock::force(&EXPORTED);
    }
}

/// Whether anything of ours takes metrics.
#[inline]
pub(super) fn are_wanted() -> bool {
    export::meters().is_some() || scraped().is_some()
}

pub(super) fn record_request(started: Instant, labels: &[KeyValue]) {
    let seconds = started.elapsed().as_secs_f64();
    Instruments::all().for_each(|it| it.request_duration.record(seconds, labels));
}

pub(super) fn record_call(started: Instant, labels: &[KeyValue]) {
    let seconds = started.elapsed().as_secs_f64();
    for instruments in Instruments::all() {
        instruments.calls.add(1, labels);
        instruments.call_duration.record(seconds, labels);
    }
}

pub(crate) fn record_saturation(resource: &'static str) {
    Instruments::all().for_each(|it| it.saturations.add(1, &[KeyValue::new("resource", resource)]));
}
