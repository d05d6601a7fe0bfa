//! One stream's place in the log.

use std::collections::VecDeque;
use std::sync::Arc;

use netscript_core::Error;
use tokio::sync::watch;

use super::hub::Hub;
use super::recent::{Channel, Entry, Window};
use super::{expired, unavailable};

/// How many recent events a stream takes at a time. It holds them until its client has.
const HANDFUL: usize = 16;

pub(super) struct Watcher<T> {
    hub: Arc<Hub<T>>,
    channel: Channel,
    /// Present until the drop.
    window: Option<watch::Receiver<Window<T>>>,
    /// Every event up to here has been sent, or is in `ready`.
    cursor: i64,
    ready: VecDeque<Entry<T>>,
}

impl<T: Send + Sync + 'static> Watcher<T> {
    /// Starts after the position `after`, or else from now on. Fails if it cannot resume there.
    pub(super) async fn open(
        hub: Arc<Hub<T>>,
        channel: Channel,
        after: Option<i64>,
    ) -> Result<Self, Error> {
        let (window, head) = {
            let mut recent = hub.recent();
            (recent.join(channel.clone()), recent.head)
        };
        let cursor = after.unwrap_or(head);
        let mut watcher =
            Self { hub, channel, window: Some(window), cursor, ready: VecDeque::new() };
        // Another replica may be a little ahead. Further on, the id is from another database.
        if cursor > head && cursor > watcher.hub.log.newest().await.map_err(unavailable)? {
            return Err(expired());
        }
        watcher.fill().await?;
        Ok(watcher)
    }

    pub(super) async fn next(&mut self) -> Result<(i64, Arc<T>), Error> {
        loop {
            if let Some((position, item)) = self.ready.pop_front() {
                // Skipping it would be a silent gap, and any other error would meet it again.
                return Ok((position, item.ok_or_else(expired)?));
            }
            if !self.fill().await?
                && let Some(window) = &mut self.window
            {
                // The hub keeps the sender for as long as there is a receiver.
                let _ = window.changed().await;
            }
        }
    }

    /// Takes what comes next, and gives whether there may be more without waiting.
    async fn fill(&mut self) -> Result<bool, Error> {
        let Some(window) = &mut self.window else { return Ok(false) };
        let start = {
            let Window { start, entries } = &*window.borrow_and_update();
            if self.cursor >= *start {
                let unread = entries.partition_point(|(position, _)| *position <= self.cursor);
                self.ready.extend(entries.range(unread..).take(HANDFUL).cloned());
                self.cursor = self.ready.back().map_or(self.cursor, |(position, _)| *position);
                return Ok(!self.ready.is_empty());
            }
            *start
        };
        let page = self.hub.history(self.channel.as_deref(), self.cursor, start).await;
        let page = page.map_err(unavailable)?;
        if page.is_pruned {
            return Err(expired());
        }
        self.ready.extend(page.events.iter().map(|event| self.hub.decode(event)));
        self.cursor = page.end;
        Ok(true)
    }
}

impl<T> Drop for Watcher<T> {
    fn drop(&mut self) {
        if let Some(window) = self.window.take() {
            self.hub.recent().leave(&self.channel, window);
        }
    }
}
