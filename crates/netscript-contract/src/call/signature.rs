//! What can be a procedure's input and output.

use futures_util::{StreamExt, future};
use http::HeaderMap;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Endpoint, Reply};
use crate::contract::OutputTypes;
use crate::encode::Encode;
use crate::schema::{is_unit, optional_schema_source, schema_source};
use crate::value::Step;
use crate::wire::{Protocol, RawInput, sse};
use crate::{Error, ErrorDeclaration, ErrorSet, Events};

/// A procedure's input: any type with `Deserialize` and `JsonSchema`. `()` means none.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the input of a procedure",
    note = "add `#[derive(Deserialize, JsonSchema)]` to it"
)]
pub trait Input: DeserializeOwned + JsonSchema + Send + 'static {}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema + Send + 'static> Input for T {}

/// A procedure's output: any type with `Serialize` and `JsonSchema`, or [`Events`] of one.
/// `()` means none.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the output of a procedure",
    note = "add `#[derive(Serialize, JsonSchema)]` to it"
)]
pub trait Output: Send + 'static {
    #[doc(hidden)]
    fn types() -> OutputTypes;

    #[doc(hidden)]
    fn errors() -> Vec<ErrorDeclaration> {
        Vec::new()
    }

    #[doc(hidden)]
    fn into_reply(self, endpoint: &Endpoint, protocol: Protocol) -> Result<Reply, Error>;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + JsonSchema + Send + 'static> Output for T {
    fn types() -> OutputTypes {
        optional_schema_source::<T>().map_or(OutputTypes::Nothing, OutputTypes::Value)
    }

    fn into_reply(self, endpoint: &Endpoint, protocol: Protocol) -> Result<Reply, Error> {
        // `()` is left out on the wire, and not written as `null`.
        let output = (!is_unit::<T>()).then_some(&self as &dyn Encode);
        protocol.reply(endpoint, output).map(Reply)
    }
}

#[diagnostic::do_not_recommend]
impl<T, Done, E> Output for Events<T, Done, E>
where
    T: Serialize + JsonSchema + Send + 'static,
    Done: Serialize + JsonSchema + Send + 'static,
    E: ErrorSet,
{
    fn types() -> OutputTypes {
        OutputTypes::Events { event: schema_source::<T>(), done: optional_schema_source::<Done>() }
    }

    fn errors() -> Vec<ErrorDeclaration> {
        E::all()
    }

    fn into_reply(self, endpoint: &Endpoint, protocol: Protocol) -> Result<Reply, Error> {
        let blocks = self.steps.filter_map(move |step| {
            future::ready(match step {
                Step::Event(event) => Some(sse::message(protocol, &event)),
                Step::End(Ok(done)) => sse::done(protocol, &done),
                Step::End(Err(error)) => Some(Err(error.cast())),
            })
        });
        Ok(Reply(sse::reply(endpoint, protocol, blocks.boxed())))
    }
}

/// How to read a procedure's input and write its output.
///
/// It is made where the procedure is declared. So a type that lacks a derive gets one error, and a
/// contracts crate compiles this code once, instead of its service on every rebuild.
pub(crate) struct Codec<I, O> {
    pub(super) decode: fn(&RawInput, &Endpoint, &HeaderMap) -> Result<I, Error>,
    pub(super) reply: fn(O, &Endpoint, Protocol) -> Result<Reply, Error>,
}

impl<I: Input, O: Output> Codec<I, O> {
    pub(crate) fn new() -> Self {
        Self { decode: RawInput::decode, reply: O::into_reply }
    }
}

impl<I, O> Clone for Codec<I, O> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<I, O> Copy for Codec<I, O> {}
