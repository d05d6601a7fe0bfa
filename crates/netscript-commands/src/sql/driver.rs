//! The few things that the stores ask of sqlx, with its trait bounds spelled out once.

use futures_util::future::BoxFuture;
use sqlx::{ColumnIndex, Database, Decode, Encode, Executor, IntoArguments, Row, Type};

use crate::Timestamp;

/// A value to bind.
#[derive(Clone, Copy, Debug)]
pub enum Param<'a> {
    Text(Option<&'a str>),
    Integer(i64),
    Position(Option<i64>),
    Time(Option<Timestamp>),
}

impl<'a> From<&'a str> for Param<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(Some(text))
    }
}

impl<'a> From<&'a String> for Param<'a> {
    fn from(text: &'a String) -> Self {
        text.as_str().into()
    }
}

impl From<i64> for Param<'_> {
    fn from(integer: i64) -> Self {
        Self::Integer(integer)
    }
}

impl From<Timestamp> for Param<'_> {
    fn from(time: Timestamp) -> Self {
        Self::Time(Some(time))
    }
}

/// The readers give `None` for NULL and for a value that cannot be read, so that one damaged row
/// fails its own validation and not the statement that returned it.
pub trait Driver: Database {
    fn fetch<'a>(
        connection: &'a mut Self::Connection,
        sql: &'static str,
        params: &[Param<'_>],
    ) -> BoxFuture<'a, sqlx::Result<Vec<Self::Row>>>;

    fn run_script<'a>(
        connection: &'a mut Self::Connection,
        sql: &'static str,
    ) -> BoxFuture<'a, sqlx::Result<Self::QueryResult>>;

    fn text(row: &Self::Row, column: usize) -> Option<String>;

    fn integer(row: &Self::Row, column: usize) -> Option<i64>;

    fn time(row: &Self::Row, column: usize) -> Option<Timestamp>;
}

impl<DB> Driver for DB
where
    DB: Database,
    DB::Arguments: IntoArguments<DB>,
    for<'c> &'c mut DB::Connection: Executor<'c, Database = DB>,
    for<'a> Option<&'a str>: Encode<'a, DB> + Type<DB>,
    for<'a> Option<Timestamp>: Encode<'a, DB> + Decode<'a, DB> + Type<DB>,
    for<'a> Option<String>: Decode<'a, DB> + Type<DB>,
    for<'a> Option<i64>: Encode<'a, DB> + Decode<'a, DB> + Type<DB>,
    usize: ColumnIndex<DB::Row>,
{
    fn fetch<'a>(
        connection: &'a mut DB::Connection,
        sql: &'static str,
        params: &[Param<'_>],
    ) -> BoxFuture<'a, sqlx::Result<Vec<DB::Row>>> {
        let query = params.iter().fold(sqlx::query(sql), |query, param| match *param {
            Param::Text(text) => query.bind(text),
            Param::Integer(integer) => query.bind(Some(integer)),
            Param::Position(position) => query.bind(position),
            Param::Time(time) => query.bind(time),
        });
        connection.fetch_all(query)
    }

    fn run_script<'a>(
        connection: &'a mut DB::Connection,
        sql: &'static str,
    ) -> BoxFuture<'a, sqlx::Result<DB::QueryResult>> {
        connection.execute(sqlx::raw_sql(sql))
    }

    fn text(row: &DB::Row, column: usize) -> Option<String> {
        row.try_get::<Option<String>, _>(column).ok().flatten()
    }

    fn integer(row: &DB::Row, column: usize) -> Option<i64> {
        row.try_get::<Option<i64>, _>(column).ok().flatten()
    }

    fn time(row: &DB::Row, column: usize) -> Option<Timestamp> {
        row.try_get::<Option<Timestamp>, _>(column).ok().flatten()
    }
}

/// Strings as one parameter: a JSON array.
pub(super) fn list(items: impl IntoIterator<Item = impl Into<String>>) -> String {
    serde_json::Value::from_iter(items.into_iter().map(Into::<String>::into)).to_string()
}
