//! The log of events, and the subscriptions that follow it.
//!
//! A command appends each event once. A subscription copies those of its topics, in order, into its
//! own rows of the delivery table, and deletes each row when it is delivered. Of the rows with one
//! key, only the first is ever due.

mod log;
mod rows;
mod statements;
mod subscribed;

pub(super) use self::rows::{fetch_for, promote};
pub(super) use self::statements::{EventStatements, event_statements};
pub(crate) use self::subscribed::{Source, Subscribed};
