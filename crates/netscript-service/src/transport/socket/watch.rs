//! The clocks of a socket.

use std::future::pending;
use std::mem::take;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Fuse};
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at, sleep};

use super::caller::Caller;
use super::reader::Reader;
use crate::support::Stall;

/// How long a call waits for one of a full socket's calls to end.
const CROWDING_PATIENCE: Duration = Duration::from_secs(1);

pub(super) struct Watch {
    leaving: Fuse<BoxFuture<'static, &'static str>>,
    beat: Interval,
    is_heard: bool,
    upload: Stall,
    crowding: Stall,
}

pub(super) enum Beat {
    Ping,
    /// Nothing has come since the last ping.
    Dead,
}

impl Watch {
    pub(super) fn new(caller: &Caller) -> Self {
        let (invoker, period) = (&caller.service.invoker, caller.sockets.options.ping_interval);
        let (stopping, max_age) = (invoker.lifecycle.stopping(), caller.max_age());
        let aged = async move {
            match max_age {
                Some(age) => Box::pin(sleep(age)).await,
                None => pending().await,
            }
        };
        let leaving = async {
            tokio::select! {
                biased;
                () = stopping => "The service is shutting down",
                () = aged => "The socket has reached its greatest age; open another",
            }
        };
        let mut beat = interval_at(Instant::now() + period, period);
        beat.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut upload = Stall::new(invoker.body_limit.idle_timeout);
        upload.budget = Some(Arc::clone(&invoker.body_limit.budget));
        let crowding = Stall::new(CROWDING_PATIENCE);
        Self { leaving: leaving.boxed().fuse(), beat, is_heard: true, upload, crowding }
    }

    /// Gives, once, the reason why the socket is to close.
    pub(super) fn poll_leaving(&mut self, task: &mut Context<'_>) -> Poll<&'static str> {
        self.leaving.poll_unpin(task)
    }

    /// The peer has sent something, or it is not its fault that nothing was read.
    pub(super) const fn hear(&mut self) {
        self.is_heard = true;
    }

    pub(super) fn poll_beat(&mut self, task: &mut Context<'_>) -> Poll<Beat> {
        self.beat
            .poll_tick(task)
            .map(|_| if take(&mut self.is_heard) { Beat::Ping } else { Beat::Dead })
    }

    /// Whether a message has stopped arriving, although the socket is not `paused`.
    pub(super) fn is_stalled(
        &mut self,
        reader: &mut Reader,
        paused: bool,
        task: &mut Context<'_>,
    ) -> bool {
        let is_waiting = reader.is_in_a_message() && !paused;
        if reader.has_progressed() || !is_waiting {
            let _ = self.upload.watch(Poll::Ready(()), task);
        }
        is_waiting && self.upload.watch(Poll::<()>::Pending, task).is_ready()
    }

    /// Whether further messages should wait. Not for long, since aborts are among them.
    pub(super) fn waits_for_room(&mut self, is_full: bool, task: &mut Context<'_>) -> bool {
        let room = if is_full { Poll::Pending } else { Poll::Ready(()) };
        self.crowding.watch(room, task).is_pending()
    }
}
