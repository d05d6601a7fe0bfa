//! A fuzz target for each parser of ours. Each goes through the public API.
#![no_main]

mod commands;
mod events;
mod service;
mod socket;

use std::sync::LazyLock;

type Target = fn(&[u8]);

const TARGETS: [(&str, Target); 9] = [
    ("envelope", service::envelope),
    ("brackets", service::brackets),
    ("multipart", service::multipart),
    ("paths", service::paths),
    ("forwarded", service::forwarded),
    ("frames", socket::frames),
    ("trace", commands::trace_context),
    ("canonical", commands::canonical_json),
    ("events", events::reader),
];

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let wanted = std::env::var("FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|(name, _)| *name == wanted).expect("FUZZ_TARGET names a target").1
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| TARGET(data));

fn block_on<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| {
        tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap()
    });
    RUNTIME.block_on(future)
}
