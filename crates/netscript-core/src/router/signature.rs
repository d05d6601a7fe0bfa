//! What can be a procedure's input and output.

use http::{HeaderMap, Response};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::contract::{OutputTypes, is_unit, optional_schema_source, schema_source};
use crate::json::encode::Encode;
use crate::wire::{Format, Payload, Protocol, RawInput};
use crate::{ConfigError, Error, ErrorDeclaration, ErrorSet, Events};

type Replied = Result<Response<Payload>, Error>;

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
pub trait Output: Replies + Send + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Replies + Send + 'static> Output for T {}

/// The sealed part of [`Output`].
#[allow(unreachable_pub)]
pub trait Replies {
    fn types() -> OutputTypes;

    fn errors() -> Vec<ErrorDeclaration> {
        Vec::new()
    }

    fn into_reply(self, format: &Format, protocol: Protocol) -> Replied;
}

impl<T: Serialize + JsonSchema + 'static> Replies for T {
    fn types() -> OutputTypes {
        optional_schema_source::<T>().map_or(OutputTypes::Nothing, OutputTypes::Value)
    }

    fn into_reply(self, format: &Format, protocol: Protocol) -> Replied {
        // `()` is left out on the wire, and not written as `null`.
        protocol.reply(format, (!is_unit::<T>()).then_some(&self as &dyn Encode))
    }
}

impl<T, Done, E> Replies for Events<T, Done, E>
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

    fn into_reply(self, format: &Format, protocol: Protocol) -> Replied {
        Ok(protocol.stream(format, self))
    }
}

/// How to read a procedure's input and write its output.
///
/// It is made where the procedure is declared. So a type that lacks a derive gets one error, and a
/// contracts crate compiles this code once, instead of its service on every rebuild.
pub(super) struct Codec<I, O> {
    pub(super) decode: fn(&RawInput, &Format, &HeaderMap) -> Result<I, Error>,
    pub(super) rehearse: fn(&Format) -> Result<(), ConfigError>,
    pub(super) reply: fn(O, &Format, Protocol) -> Replied,
}

impl<I: Input, O: Output> Codec<I, O> {
    pub(super) fn new() -> Self {
        Self { decode: RawInput::decode, rehearse: Format::rehearse::<I>, reply: O::into_reply }
    }
}

impl<I, O> Clone for Codec<I, O> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<I, O> Copy for Codec<I, O> {}
