use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::time::Instant;

use super::Cut;

/// How much all the unfinished bodies in the process may hold together.
const BUDGET: usize = 512 << 20;

/// A body up to this size is never refused for what others hold.
const SMALL: usize = 256 << 10;

static HELD: AtomicUsize = AtomicUsize::new(0);

/// One unfinished body's part of the [`BUDGET`]. Without one, clients that send nearly all of a
/// body and then a byte now and again could fill any memory.
#[derive(Default)]
pub(super) struct Share {
    bytes: usize,
    since: Option<Instant>,
}

impl Share {
    /// Fails if there is no room, or if the first bytes came more than `patience` ago.
    pub(super) fn grow(&mut self, bytes: usize, patience: Duration) -> Result<(), Cut> {
        let by_others = HELD.fetch_add(bytes, Ordering::Relaxed) - self.bytes;
        self.bytes += bytes;
        if self.bytes > SMALL && by_others > BUDGET {
            return Err(Cut::Crowded);
        }
        let is_late = self.since.get_or_insert_with(Instant::now).elapsed() > patience;
        if is_late { Err(Cut::Stalled) } else { Ok(()) }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        if self.bytes > 0 {
            HELD.fetch_sub(self.bytes, Ordering::Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn large_bodies_share_a_budget_and_none_may_drip_forever() {
        let patience = Duration::from_secs(600);
        let mut large = Share::default();
        assert!(large.grow(2 * BUDGET, patience).is_ok());
        assert!(Share::default().grow(SMALL, patience).is_ok());
        assert!(matches!(Share::default().grow(SMALL + 1, patience), Err(Cut::Crowded)));

        tokio::time::sleep(2 * patience).await;
        assert!(matches!(large.grow(1, patience), Err(Cut::Stalled)));
        drop(large);
        assert!(Share::default().grow(SMALL + 1, patience).is_ok());
    }
}
