//! Whether a connection is waiting for a request, and since when.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use futures_util::task::AtomicWaker;
use hyper::rt::{Sleep, Timer};

use crate::support::Seat;

const BUSY: u64 = u64::MAX;

/// A new connection counts as idle only after this, since its first request is on its way.
const OPENING: Duration = Duration::from_millis(250);

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

#[derive(Default)]
pub(super) struct Activity {
    /// Microseconds after [`EPOCH`], or [`BUSY`].
    idle_since: AtomicU64,
    /// How many bytes have come since the wait began.
    heard: AtomicUsize,
    /// Whether there was no seat for it, so that only a probe is served.
    pub(super) is_overflow: bool,
    is_evicted: AtomicBool,
    task: AtomicWaker,
}

impl Activity {
    pub(super) fn new(is_overflow: bool) -> Arc<Self> {
        let activity = Self { is_overflow, ..Self::default() };
        LazyLock::force(&EPOCH);
        activity.wait_from(Instant::now() + OPENING);
        Arc::new(activity)
    }

    pub(super) fn wait_from(&self, now: Instant) {
        self.idle_since.store(now.saturating_duration_since(*EPOCH).as_micros() as u64, Relaxed);
        self.heard.store(0, Relaxed);
    }

    /// Gives the size so far of the head that is awaited, or 0 if none is.
    pub(super) fn hear(&self, bytes: usize) -> usize {
        if self.idle_since.load(Relaxed) == BUSY {
            return 0;
        }
        let heard = self.heard.load(Relaxed).saturating_add(bytes);
        self.heard.store(heard, Relaxed);
        heard
    }

    pub(super) fn work(&self) {
        self.idle_since.store(BUSY, Relaxed);
    }

    /// `None` for a connection that is busy or new.
    pub(super) fn idle_time(&self, now: Instant) -> Option<Duration> {
        let since = Duration::from_micros(self.idle_since.load(Relaxed));
        now.saturating_duration_since(*EPOCH).checked_sub(since)
    }

    pub(super) fn evict(&self) {
        self.is_evicted.store(true, Relaxed);
        self.task.wake();
    }

    /// Resolves if the connection is asked to close while it is still idle.
    pub(super) async fn evicted(&self) {
        poll_fn(|task| self.poll_evicted(task)).await;
    }

    fn poll_evicted(&self, task: &Context<'_>) -> Poll<()> {
        self.task.register(task.waker());
        let is_evicted = self.is_evicted.load(Relaxed) && self.is_evicted.swap(false, Relaxed);
        if is_evicted && self.idle_time(Instant::now()).is_some() {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    }
}

impl Seat for Activity {
    fn keep(&self) {
        self.work();
    }

    fn poll_needed(&self, task: &mut Context<'_>) -> Poll<()> {
        self.wait_from(Instant::now());
        self.poll_evicted(task)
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
        if !self.has_head_begun && self.timer.activity.heard.load(Relaxed) > 0 {
            self.has_head_begun = true;
            let deadline = tokio::time::Instant::now() + self.timer.head_timeout;
            self.sleep.as_mut().reset(deadline);
        }
        self.sleep.as_mut().poll(task)
    }
}

impl Sleep for HeadWait {}
