//! Keeps connections within the process's file descriptors.

use std::cmp::Reverse;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use super::activity::Activity;
use crate::observe::Saturation;

/// For databases, files and outgoing calls: this many, or a quarter of all if that is less.
const RESERVE: usize = 512;

/// A quarter of the reserve is for connections that are served only if they are probes.
const OVERFLOW_PART: usize = 4;

/// How long to wait for connections to close.
const PAUSE: Duration = Duration::from_millis(10);

pub(super) struct Seats {
    capacity: usize,
    overflow: usize,
    /// Those that have closed are swept out when this has grown to `sweep_at`.
    taken: Vec<Weak<Activity>>,
    sweep_at: usize,
    saturation: Saturation,
}

impl Seats {
    pub(super) fn new() -> Self {
        let descriptors = raise_descriptor_limit();
        let reserve = RESERVE.min(descriptors / 4);
        Self {
            capacity: (descriptors - reserve).max(1),
            overflow: reserve / OVERFLOW_PART,
            taken: Vec::new(),
            sweep_at: 0,
            saturation: Saturation::new(
                "connections",
                "Raise the hard limit on open files, or add replicas",
            ),
        }
    }

    pub(super) fn take(&mut self) -> Arc<Activity> {
        self.sweep();
        let activity = Activity::new(self.taken.len() >= self.capacity);
        self.taken.push(Arc::downgrade(&activity));
        activity
    }

    /// Closes the connections that have been idle longest for it. If all are busy, the next seat is
    /// one of the overflow.
    pub(super) async fn free_one(&mut self) {
        loop {
            self.sweep();
            if self.taken.len() < self.capacity
                || (!self.evict_some() && self.taken.len() < self.capacity + self.overflow)
            {
                return;
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    /// A sixteenth at a time, so that the search is rare. Tells whether any was idle.
    pub(super) fn evict_some(&self) -> bool {
        self.saturation.note();
        let (open, now) = (self.taken.iter().filter_map(Weak::upgrade), Instant::now());
        let mut idle: Vec<_> = open.filter_map(|it| Some((it.idle_time(now)?, it))).collect();
        idle.sort_unstable_by_key(|(time, _)| Reverse(*time));
        idle.iter().take(idle.len().div_ceil(16)).for_each(|(_, activity)| activity.evict());
        !idle.is_empty()
    }

    fn sweep(&mut self) {
        if self.taken.len() >= self.sweep_at {
            self.taken.retain(|activity| activity.strong_count() > 0);
            self.sweep_at = (2 * self.taken.len() + 64).min(self.capacity);
        }
    }
}

/// Raises the soft limit as far as the system allows, and gives it.
fn raise_descriptor_limit() -> usize {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
        // It fails where the hard limit is infinite, and the soft one then stays.
        let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
        if let Some(limit) = getrlimit(Resource::Nofile).current {
            return limit.try_into().unwrap_or(usize::MAX);
        }
    }
    usize::MAX
}
