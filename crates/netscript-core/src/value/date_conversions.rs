//! Conversions between [`Date`] and other crates' instants, which users could not add themselves.

use std::time::{Duration, SystemTime};

use super::{Date, DateError};

fn from_nanos(nanos: i128) -> Result<Date, DateError> {
    Date::from_millis(nanos.div_euclid(1_000_000).try_into().map_err(|_| DateError)?)
}

impl From<Date> for SystemTime {
    fn from(date: Date) -> Self {
        date.to_chrono().into()
    }
}

impl TryFrom<SystemTime> for Date {
    type Error = DateError;

    fn try_from(time: SystemTime) -> Result<Self, DateError> {
        let nanos = |span: Duration| i128::try_from(span.as_nanos()).unwrap_or(i128::MAX);
        let since_1970 = time.duration_since(SystemTime::UNIX_EPOCH);
        from_nanos(since_1970.map_or_else(|before| -nanos(before.duration()), nanos))
    }
}

#[cfg(feature = "chrono")]
impl From<Date> for chrono::DateTime<chrono::Utc> {
    fn from(date: Date) -> Self {
        date.to_chrono()
    }
}

#[cfg(feature = "chrono")]
impl<Zone: chrono::TimeZone> TryFrom<chrono::DateTime<Zone>> for Date {
    type Error = DateError;

    fn try_from(time: chrono::DateTime<Zone>) -> Result<Self, DateError> {
        Self::from_millis(time.timestamp_millis())
    }
}

#[cfg(feature = "time")]
impl From<Date> for time::OffsetDateTime {
    fn from(date: Date) -> Self {
        Self::UNIX_EPOCH.saturating_add(time::Duration::milliseconds(date.as_millis()))
    }
}

#[cfg(feature = "time")]
impl TryFrom<time::OffsetDateTime> for Date {
    type Error = DateError;

    fn try_from(time: time::OffsetDateTime) -> Result<Self, DateError> {
        from_nanos(time.unix_timestamp_nanos())
    }
}

// Fallible because jiff's range ends a day before the year 9999 does.
#[cfg(feature = "jiff")]
impl TryFrom<Date> for jiff::Timestamp {
    type Error = DateError;

    fn try_from(date: Date) -> Result<Self, DateError> {
        Self::from_millisecond(date.as_millis()).map_err(|_| DateError)
    }
}

#[cfg(feature = "jiff")]
impl TryFrom<jiff::Timestamp> for Date {
    type Error = DateError;

    fn try_from(time: jiff::Timestamp) -> Result<Self, DateError> {
        from_nanos(time.as_nanosecond())
    }
}

/// Stores a `Date` in `$database` as the column type of `$stored`.
#[cfg(any(feature = "sqlite", feature = "postgres"))]
macro_rules! sql_type {
    ($database:ty, $stored:ty, $store:expr, $load:expr) => {
        impl sqlx::Type<$database> for Date {
            fn type_info() -> <$database as sqlx::Database>::TypeInfo {
                <$stored as sqlx::Type<$database>>::type_info()
            }
        }

        impl sqlx::Encode<'_, $database> for Date {
            fn encode_by_ref(
                &self,
                buffer: &mut <$database as sqlx::Database>::ArgumentBuffer,
            ) -> Result<sqlx::encode::IsNull, sqlx::error::BoxDynError> {
                <$stored as sqlx::Encode<$database>>::encode($store(*self), buffer)
            }
        }

        impl<'r> sqlx::Decode<'r, $database> for Date {
            fn decode(
                value: <$database as sqlx::Database>::ValueRef<'r>,
            ) -> Result<Self, sqlx::error::BoxDynError> {
                Ok($load(<$stored as sqlx::Decode<$database>>::decode(value)?)?)
            }
        }
    };
}

// Text of a fixed width, so that SQLite sorts it by time.
#[cfg(feature = "sqlite")]
sql_type!(sqlx::Sqlite, String, |date: Date| date.to_string(), |text: String| {
    // `CURRENT_TIMESTAMP` is UTC without saying so.
    text.parse::<Date>().or_else(|_| format!("{text}Z").parse())
});

#[cfg(feature = "postgres")]
sql_type!(
    sqlx::Postgres,
    chrono::DateTime<chrono::Utc>,
    Date::to_chrono,
    |time: chrono::DateTime<chrono::Utc>| Date::from_millis(time.timestamp_millis())
);
