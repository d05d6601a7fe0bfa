//! The latest events, kept once for all the streams that watch them.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use tokio::sync::watch;

/// How much is kept for streams that are behind, counted in bytes of JSON.
const BUDGET: usize = 16 << 20;

/// About what an entry takes besides its payload.
const OVERHEAD: usize = 512;

/// A key, or `None` for all events.
pub(super) type Channel = Option<String>;

/// A position and its item, which is missing if the event could not be read.
pub(super) type Entry<T> = (i64, Option<Arc<T>>);

/// The events of one channel.
pub(super) struct Window<T> {
    /// Every event after this position is here.
    pub(super) start: i64,
    pub(super) entries: VecDeque<Entry<T>>,
}

/// Holds only the channels that somebody watches, so an event wakes only its own streams.
pub(super) struct Recent<T> {
    pub(super) head: i64,
    windows: HashMap<Channel, watch::Sender<Window<T>>>,
    /// The key, the position and the size of each entry, oldest first.
    ages: VecDeque<(Channel, i64, usize)>,
    bytes: usize,
}

impl<T> Recent<T> {
    pub(super) fn new() -> Self {
        Self { head: 0, windows: HashMap::new(), ages: VecDeque::new(), bytes: 0 }
    }

    pub(super) fn join(&mut self, channel: Channel) -> watch::Receiver<Window<T>> {
        let empty = || watch::Sender::new(Window { start: self.head, entries: VecDeque::new() });
        self.windows.entry(channel).or_insert_with(empty).subscribe()
    }

    /// Takes the receiver, so that of two streams that end at once, one sees that it is the last.
    pub(super) fn leave(&mut self, channel: &Channel, receiver: watch::Receiver<Window<T>>) {
        drop(receiver);
        if self.windows.get(channel).is_some_and(watch::Sender::is_closed) {
            self.windows.remove(channel);
        }
    }

    pub(super) fn is_watched(&self, key: &Channel) -> bool {
        self.windows_of(key).next().is_some()
    }

    pub(super) fn push(&mut self, key: Channel, entry: Entry<T>, payload_bytes: usize) {
        for window in self.windows_of(&key) {
            window.send_modify(|window| window.entries.push_back(entry.clone()));
        }
        self.ages.push_back((key, entry.0, OVERHEAD + payload_bytes));
        self.bytes += OVERHEAD + payload_bytes;
        while let Some((key, position, bytes)) = self.ages.pop_front_if(|_| self.bytes > BUDGET) {
            self.bytes -= bytes;
            for window in self.windows_of(&key) {
                // A stream that has yet to read the entry is awake already.
                window.send_if_modified(|window| {
                    window.forget_through(position);
                    false
                });
            }
        }
    }

    /// Sends every stream to the database, after events were missed.
    pub(super) fn skip_to(&mut self, position: i64) {
        for window in self.windows.values() {
            window.send_modify(|window| window.forget_through(position));
        }
        self.head = position;
    }

    fn windows_of(&self, key: &Channel) -> impl Iterator<Item = &watch::Sender<Window<T>>> {
        let own = key.is_some().then(|| self.windows.get(key)).flatten();
        self.windows.get(&None).into_iter().chain(own)
    }
}

impl<T> Window<T> {
    fn forget_through(&mut self, position: i64) {
        self.start = self.start.max(position);
        while self.entries.pop_front_if(|(at, _)| *at <= position).is_some() {}
    }
}
