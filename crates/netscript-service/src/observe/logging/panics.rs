//! Sends panics to the log. Rust's own hook writes to standard error, and a worker that does so
//! while that pipe is stalled never comes back.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::sync::Once;

pub(super) fn log_them() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let earlier = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            // Outside a task, a panic ends the program or a test, and must be seen at once.
            if tokio::task::try_id().is_none() {
                return earlier(panic);
            }
            let backtrace =
                Some(Backtrace::capture()).filter(|it| it.status() == BacktraceStatus::Captured);
            tracing::error!(
                panic = panic.payload_as_str(),
                location = panic.location().map(ToString::to_string),
                backtrace = backtrace.map(|backtrace| backtrace.to_string()),
                "A task panicked"
            );
        }));
    });
}
