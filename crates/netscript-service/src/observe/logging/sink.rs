//! A bounded buffer between requests and standard output.

use std::io::{self, Write};
use std::sync::{Condvar, Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

/// How long a line may wait for others to share its write.
const LINGER: Duration = Duration::from_millis(40);
const BATCH_BYTES: usize = 128 << 10;
const MAX_BYTES: usize = 8 << 20;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

static QUEUE: Mutex<Queue> =
    Mutex::new(Queue { lines: Vec::new(), dropped: 0, is_writing: false, is_urgent: false });
static HAS_WORK: Condvar = Condvar::new();
static HAS_WRITTEN: Condvar = Condvar::new();

struct Queue {
    lines: Vec<u8>,
    dropped: u64,
    is_writing: bool,
    is_urgent: bool,
}

fn queue() -> MutexGuard<'static, Queue> {
    QUEUE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn push(line: &[u8]) {
    static WRITER: Once = Once::new();
    WRITER.call_once(|| {
        if let Err(error) = std::thread::Builder::new().name("log".into()).spawn(write_forever) {
            eprintln!("the log writer did not start: {error}");
        }
    });
    let mut queue = queue();
    let before = queue.lines.len();
    if before >= MAX_BYTES {
        queue.dropped += 1;
        return;
    }
    queue.lines.extend_from_slice(line);
    drop(queue);
    if before == 0 || (before < BATCH_BYTES && before + line.len() >= BATCH_BYTES) {
        HAS_WORK.notify_one();
    }
}

/// Waits, for at most 2 seconds, until our [`layer`](super::layer) has written every line.
///
/// A service does this when it stops. Call it yourself if you log after that.
pub fn flush() {
    let mut queue = queue();
    queue.is_urgent = true;
    HAS_WORK.notify_one();
    drop(
        HAS_WRITTEN
            .wait_timeout_while(queue, FLUSH_TIMEOUT, |q| q.is_writing || !q.lines.is_empty()),
    );
}

fn write_forever() {
    let mut batch = Vec::new();
    loop {
        let waiting = HAS_WORK.wait_while(queue(), |queue| queue.lines.is_empty());
        let waiting = waiting.unwrap_or_else(PoisonError::into_inner);
        let lingering = HAS_WORK
            .wait_timeout_while(waiting, LINGER, |q| q.lines.len() < BATCH_BYTES && !q.is_urgent);
        let (mut taken, _) = lingering.unwrap_or_else(PoisonError::into_inner);
        std::mem::swap(&mut taken.lines, &mut batch);
        let dropped = std::mem::take(&mut taken.dropped);
        (taken.is_writing, taken.is_urgent) = (true, false);
        drop(taken);

        // If standard output is closed there is nowhere to say so.
        let _ = io::stdout().write_all(&batch);
        batch.clear();
        batch.shrink_to(4 * BATCH_BYTES);
        if dropped > 0 {
            tracing::warn!(dropped, "Log lines were dropped while standard output was blocked");
        }
        queue().is_writing = false;
        HAS_WRITTEN.notify_all();
    }
}

/// The queue as a writer, for formatters that write one whole line at a time.
pub(super) struct Lines;

impl Write for Lines {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        push(line);
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
