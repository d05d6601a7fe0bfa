use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use chrono::{DateTime, NaiveDate, NaiveTime, SecondsFormat, Utc};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{inline_schema, marker};

/// The years 0000 to 9999, which is what RFC 3339 can write.
const MILLIS: RangeInclusive<i64> = -62_167_219_200_000..=253_402_300_799_999;

/// An instant with millisecond precision, which is a JavaScript `Date` over RPC.
///
/// It reads any RFC 3339 timestamp, dropping digits past the millisecond, and is written in UTC.
/// The `chrono`, `time`, `jiff`, `sqlite` and `postgres` features add conversions.
///
/// ```
/// # use netscript_contract::Date;
/// let date: Date = "2030-01-01T02:00:00+02:00".parse()?;
/// assert_eq!(date.to_string(), "2030-01-01T00:00:00.000Z");
/// # Ok::<(), netscript_contract::DateError>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date(i64);

/// A text or an instant that is no [`Date`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DateError;

impl Date {
    /// The current time.
    pub fn now() -> Self {
        let millis = DateTime::<Utc>::from(SystemTime::now()).timestamp_millis();
        Self(millis.clamp(*MILLIS.start(), *MILLIS.end()))
    }

    /// The instant this many milliseconds after 1970. Fails outside the years 0000 to 9999.
    pub fn from_millis(millis: i64) -> Result<Self, DateError> {
        MILLIS.contains(&millis).then_some(Self(millis)).ok_or(DateError)
    }

    /// Milliseconds since 1970.
    pub const fn as_millis(self) -> i64 {
        self.0
    }

    /// This instant plus `duration`. Fails past the year 9999.
    pub fn checked_add(self, duration: Duration) -> Result<Self, DateError> {
        let millis = i64::try_from(duration.as_millis()).map_err(|_| DateError)?;
        Self::from_millis(self.0.saturating_add(millis))
    }

    /// Midnight UTC of a day written as `YYYY-MM-DD`.
    pub(crate) fn from_day(text: &str) -> Option<Self> {
        let day = NaiveDate::from_str(text).ok().filter(|day| day.to_string() == text)?;
        Self::from_millis(day.and_time(NaiveTime::MIN).and_utc().timestamp_millis()).ok()
    }

    pub(super) fn to_chrono(self) -> DateTime<Utc> {
        DateTime::from_timestamp_millis(self.0).unwrap_or_default()
    }

    fn to_text(self) -> String {
        self.to_chrono().to_rfc3339_opts(SecondsFormat::Millis, true)
    }
}

impl FromStr for Date {
    type Err = DateError;

    fn from_str(text: &str) -> Result<Self, DateError> {
        let instant = DateTime::parse_from_rfc3339(text).map_err(|_| DateError)?;
        Self::from_millis(instant.timestamp_millis())
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_text())
    }
}

impl fmt::Debug for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Date {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_newtype_struct(marker::DATE, &self.to_text())
    }
}

impl<'de> Deserialize<'de> for Date {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

inline_schema!(Date, { "type": "string", "format": "date-time", "x-native-type": "date" });

impl fmt::Display for DateError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("expected an RFC 3339 timestamp in the years 0000 to 9999")
    }
}

impl std::error::Error for DateError {}
