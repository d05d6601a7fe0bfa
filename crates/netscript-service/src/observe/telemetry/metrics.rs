//! How many requests and calls there are, and how long they take.

use std::sync::LazyLock;
use std::time::Instant;

use opentelemetry::metrics::{Counter, Histogram, MeterProvider};
use opentelemetry::{KeyValue, global};

use super::export::{self, SCOPE};

const SECONDS: [f64; 16] = [
    0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1.0, 2.5, 5.0, 7.5, 10.0,
];

struct Instruments {
    request_duration: Histogram<f64>,
    calls: Counter<u64>,
    call_duration: Histogram<f64>,
    saturations: Counter<u64>,
}

/// Made for the first observed request, by when an application has set its own global provider.
static INSTRUMENTS: LazyLock<Instruments> = LazyLock::new(|| {
    let meter = export::meters().map_or_else(|| global::meter(SCOPE), |ours| ours.meter(SCOPE));
    let duration = |name, description| {
        let histogram = meter.f64_histogram(name).with_description(description);
        histogram.with_unit("s").with_boundaries(SECONDS.into()).build()
    };
    let calls = meter.u64_counter("netscript.rpc.calls").with_description("Calls of procedures");
    let saturations = meter
        .u64_counter("netscript.saturations")
        .with_description("Work that was refused or cut for want of a resource");
    Instruments {
        saturations: saturations.build(),
        request_duration: duration(
            "http.server.request.duration",
            "Time until the response's head",
        ),
        calls: calls.with_unit("{call}").build(),
        call_duration: duration("netscript.rpc.duration", "Time until a procedure's result"),
    }
});

pub(super) fn record_request(started: Instant, labels: &[KeyValue]) {
    INSTRUMENTS.request_duration.record(started.elapsed().as_secs_f64(), labels);
}

pub(super) fn record_call(started: Instant, labels: &[KeyValue]) {
    INSTRUMENTS.calls.add(1, labels);
    INSTRUMENTS.call_duration.record(started.elapsed().as_secs_f64(), labels);
}

pub(crate) fn record_saturation(resource: &'static str) {
    INSTRUMENTS.saturations.add(1, &[KeyValue::new("resource", resource)]);
}
