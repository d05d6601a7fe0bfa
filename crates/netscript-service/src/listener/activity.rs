//! Whether a connection is waiting for a request, and since when.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use futures_util::task::AtomicWaker;
use hyper::rt::{Sleep, Timer};

const BUSY: u64 = u64::MAX;

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

#[derive(Default)]
pub(super) struct Activity {
    /// Microseconds after [`EPOCH`], or [`BUSY`].
    idle_since: AtomicU64,
    /// Whether bytes have come since the wait began.
    has_heard: AtomicBool,
    is_evicted: AtomicBool,
    task: AtomicWaker,
}

impl Activity {
    pub(super) fn new() -> Arc<Self> {
        let activity = Self::default();
        activity.wait_from(Instant::now());
        Arc::new(activity)
    }

    pub(super) fn wait_from(&self, now: Instant) {
        self.idle_since.store(now.saturating_duration_since(*EPOCH).as_micros() as u64, Relaxed);
        self.has_heard.store(false, Relaxed);
    }

    pub(super) fn hear(&self) {
        self.has_heard.store(true, Relaxed);
    }

    pub(super) fn work(&self) {
        self.idle_since.store(BUSY, Relaxed);
    }

    /// Lower for a connection that has waited longer. `None` for one that is busy.
    pub(super) fn idle_since(&self) -> Option<u64> {
        Some(self.idle_since.load(Relaxed)).filter(|since| *since != BUSY)
    }

    pub(super) fn evict(&self) {
        self.is_evicted.store(true, Relaxed);
        self.task.wake();
    }

    /// Resolves if the connection is asked to close while it is still idle.
    pub(super) async fn evicted(&self) {
        poll_fn(|task| {
            self.task.register(task.waker());
            let is_evicted = self.is_evicted.load(Relaxed) && self.is_evicted.swap(false, Relaxed);
            if is_evicted && self.idle_since().is_some() { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }
}

/// hyper has one timeout for an idle connection and for a head that has begun. Given this timer
/// and a timeout of zero, it gets a deadline that tells them apart.
#[derive(Clone)]
pub(super) struct HeadTimer {
    pub(super) activity: Arc<Activity>,
    pub(super) head_timeout: Duration,
    pub(super) idle_timeout: Duration,
}

struct HeadWait {
    timer: HeadTimer,
    sleep: Pin<Box<tokio::time::Sleep>>,
    has_head_begun: bool,
}

impl Timer for HeadTimer {
    fn sleep(&self, duration: Duration) -> Pin<Box<dyn Sleep>> {
        self.sleep_until(Instant::now() + duration)
    }

    /// The wait for the first request.
    fn sleep_until(&self, now: Instant) -> Pin<Box<dyn Sleep>> {
        let sleep = Box::pin(tokio::time::sleep_until((now + self.head_timeout).into()));
        Box::pin(HeadWait { timer: self.clone(), sleep, has_head_begun: true })
    }

    /// The wait for each later one.
    fn reset(&self, sleep: &mut Pin<Box<dyn Sleep>>, now: Instant) {
        self.activity.wait_from(now);
        if let Some(wait) = sleep.as_mut().downcast_mut_pin::<HeadWait>().map(Pin::get_mut) {
            wait.has_head_begun = false;
            wait.sleep.as_mut().reset((now + self.idle_timeout).into());
        }
    }
}

impl Future for HeadWait {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<()> {
        if !self.has_head_begun && self.timer.activity.has_heard.load(Relaxed) {
            self.has_head_begun = true;
            let deadline = tokio::time::Instant::now() + self.timer.head_timeout;
            self.sleep.as_mut().reset(deadline);
        }
        self.sleep.as_mut().poll(task)
    }
}

impl Sleep for HeadWait {}
