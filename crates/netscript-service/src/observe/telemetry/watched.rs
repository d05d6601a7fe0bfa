//! The things that gauges report on, for as long as they exist.

use std::sync::{Mutex, MutexGuard, PoisonError, Weak};

pub(super) struct Watched<Labels, T: ?Sized>(Mutex<Vec<(Labels, Weak<T>)>>);

impl<Labels, T: ?Sized> Watched<Labels, T> {
    pub(super) const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    pub(super) fn add(&self, labels: Labels, thing: Weak<T>) {
        self.living().push((labels, thing));
    }

    pub(super) fn for_each(&self, mut report: impl FnMut(&Labels, &T)) {
        for (labels, thing) in self.living().iter() {
            thing.upgrade().inspect(|thing| report(labels, thing));
        }
    }

    fn living(&self) -> MutexGuard<'_, Vec<(Labels, Weak<T>)>> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|(_, thing)| thing.strong_count() > 0);
        all
    }
}
