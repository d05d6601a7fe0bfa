use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use uuid::{NoContext, Uuid};

use crate::Timestamp;

/// Where the time and fresh ids come from.
#[derive(Clone)]
pub(crate) struct Sources {
    pub(crate) clock: Arc<dyn Fn() -> SystemTime + Send + Sync>,
    pub(crate) ids: Arc<dyn Fn() -> String + Send + Sync>,
}

impl Sources {
    pub(crate) fn now(&self) -> Option<Timestamp> {
        Timestamp::from_system_time((self.clock)())
    }
}

impl Default for Sources {
    fn default() -> Self {
        Self { clock: Arc::new(SystemTime::now), ids: Arc::new(random_id) }
    }
}

impl fmt::Debug for Sources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sources").finish_non_exhaustive()
    }
}

/// The time prefix keeps live rows together in the primary keys, however large the tables grow.
/// Without a counter, all 74 other bits are random.
fn random_id() -> String {
    Uuid::new_v7(uuid::Timestamp::now(NoContext)).to_string()
}
