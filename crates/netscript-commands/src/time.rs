use std::fmt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Serialize, Serializer};

/// An instant in whole milliseconds, between the years 1970 and 9999.
///
/// It prints and serialises as `2026-01-01T00:00:00.000Z`, and binds to SQL as `timestamptz` on
/// PostgreSQL and as that text on SQLite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(jiff::Timestamp);

impl Timestamp {
    /// The start of 1970.
    pub const UNIX_EPOCH: Self = Self(jiff::Timestamp::UNIX_EPOCH);

    /// The system's time, or the epoch if the system clock is out of range.
    pub fn now() -> Self {
        Self::from_system_time(SystemTime::now()).unwrap_or(Self::UNIX_EPOCH)
    }

    /// The instant so many milliseconds after the epoch, if it is in range.
    pub fn from_unix_millis(millis: i64) -> Option<Self> {
        jiff::Timestamp::from_millisecond(millis).ok().filter(|_| millis >= 0).map(Self)
    }

    /// `time` without its fraction of a millisecond, if it is in range.
    pub fn from_system_time(time: SystemTime) -> Option<Self> {
        Self::UNIX_EPOCH.checked_add(time.duration_since(UNIX_EPOCH).ok()?)
    }

    /// Milliseconds since the epoch.
    pub fn unix_millis(self) -> i64 {
        self.0.as_millisecond()
    }

    /// The instant later by the whole milliseconds of `duration`, if it is in range.
    pub fn checked_add(self, duration: Duration) -> Option<Self> {
        let millis = i64::try_from(duration.as_millis()).ok()?;
        Self::from_unix_millis(self.unix_millis().checked_add(millis)?)
    }

    /// The instant earlier by the whole milliseconds of `duration`, if it is in range.
    pub fn checked_sub(self, duration: Duration) -> Option<Self> {
        Self::from_unix_millis(self.unix_millis() - i64::try_from(duration.as_millis()).ok()?)
    }

    /// The time since `earlier`, or zero if that is later.
    pub fn duration_since(self, earlier: Self) -> Duration {
        Duration::from_millis((self.unix_millis() - earlier.unix_millis()).try_into().unwrap_or(0))
    }
}

impl From<Timestamp> for SystemTime {
    fn from(time: Timestamp) -> Self {
        UNIX_EPOCH + time.duration_since(Timestamp::UNIX_EPOCH)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", self.0)
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
