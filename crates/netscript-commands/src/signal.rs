use tokio_util::sync::CancellationToken;

/// A request to stop, which running work looks at between its steps. Clones share one state.
#[derive(Clone, Debug, Default)]
pub struct Signal(CancellationToken);

impl Signal {
    /// A signal that is not cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// A signal that is cancelled with this one, and can also be cancelled alone.
    pub fn child(&self) -> Self {
        Self(self.0.child_token())
    }

    /// Asks the work to stop. This cannot be undone.
    pub fn cancel(&self) {
        self.0.cancel();
    }

    /// Whether the work should stop.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }

    /// Waits until the signal is cancelled.
    pub async fn cancelled(&self) {
        self.0.cancelled().await;
    }
}
