//! The types of a contract's events.

use super::Direction;
use super::convert::Converter;
use super::declarations::Declarations;
use super::syntax::{block, string};
use super::ty::Ty;
use crate::schema::Schemas;

/// The name and the payload of each event.
pub(super) struct Topics<'s>(Vec<(&'static str, Ty<'s>)>);

impl<'s> Topics<'s> {
    pub(super) fn of(schemas: &'s Schemas<'s>) -> Self {
        let sent = Converter::new(schemas, Direction::Output);
        Self(schemas.topics.iter().map(|(name, payload)| (*name, sent.value(payload))).collect())
    }

    pub(super) fn payloads(&self) -> impl Iterator<Item = &Ty<'s>> {
        self.0.iter().map(|(_, payload)| payload)
    }

    pub(super) fn print(&self, declarations: &Declarations<'_>) -> Vec<String> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let [topics, webhook, plain] =
            ["Topics", "WebhookEvent", "PlainJson"].map(|name| declarations.unused_name(name));
        let sent = declarations.printer(Direction::Output);
        let entry = |(name, payload): &(&str, Ty<'_>)| {
            sent.between(&format!("{}: {plain}<", string(name)), payload, ">")
        };
        let entries = block(&self.0.iter().map(entry).collect::<Vec<_>>(), ';');
        vec![
            format!(
                "/** A value as plain JSON carries it, where dates and big integers are text. */
type {plain}<T> = T extends globalThis.Date | bigint
  ? string
  : T extends object
    ? {{ [K in keyof T]: {plain}<T[K]> }}
    : T;"
            ),
            format!("/** The payload of each event. */\nexport type {topics} = {entries};"),
            format!(
                "/** The body of a webhook from this service. */
export type {webhook} = {{ [T in keyof {topics}]: {{ type: T; data: {topics}[T] }} }}[keyof {topics}];"
            ),
        ]
    }
}
