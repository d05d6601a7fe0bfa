use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;

use http::Method;

use super::{Codec, Input, Output};
use crate::contract::{CommandRefusal, optional_schema_source};
use crate::{Access, Contract, ErrorSet, ProcedureInfo, Undeclared};

/// Declares a procedure with input `I`, output `O` and errors `E`; `()` stands for none.
///
/// `#[contract]` writes these calls for you.
///
/// ```
/// # use netscript_contract::{Access, prelude::*};
/// # #[derive(Deserialize, JsonSchema)] struct OrderId { id: u32 }
/// let cancel = Procedure::<OrderId, ()>::new("cancel")
///     .delete("/orders/{id}")
///     .status(204)
///     .access(Access::required().with_scopes(["orders:write"]));
/// ```
#[must_use]
pub struct Procedure<I = (), O = (), E = Undeclared> {
    pub(crate) info: ProcedureInfo,
    pub(super) codec: Codec<I, O>,
    errors: PhantomData<fn(E)>,
}

impl<I, O, E> Procedure<I, O, E> {
    /// A procedure served at `POST /<name>` until it is given a route. Dots in the name nest it.
    pub fn new(name: impl Into<String>) -> Self
    where
        I: Input,
        O: Output,
        E: ErrorSet,
    {
        let mut errors = E::all();
        let mut stream_errors = O::errors();
        stream_errors.retain(|error| errors.iter().all(|known| known.code != error.code));
        errors.extend(stream_errors);
        let info = ProcedureInfo {
            input: optional_schema_source::<I>(),
            input_type: TypeId::of::<I>(),
            output: O::types(),
            errors,
            ..ProcedureInfo::named(name.into())
        };
        Self { info, codec: Codec::new(), errors: PhantomData }
    }

    /// What is declared so far.
    pub const fn info(&self) -> &ProcedureInfo {
        &self.info
    }

    /// Sets the REST method, and keeps the path.
    pub fn method(mut self, method: Method) -> Self {
        self.info.method = method;
        self
    }

    /// Sets the REST route. In `path`, `{name}` takes one segment and a final `{+name}` the rest.
    pub fn route(mut self, method: Method, path: impl Into<String>) -> Self {
        self.info.path = Some(path.into());
        self.method(method)
    }

    /// A `GET` [route](Self::route). The procedure must not change anything: any web page can
    /// trigger it, and it is cancelled when the client goes away.
    pub fn get(self, path: impl Into<String>) -> Self {
        self.route(Method::GET, path)
    }

    /// A `POST` [route](Self::route).
    pub fn post(self, path: impl Into<String>) -> Self {
        self.route(Method::POST, path)
    }

    /// A `PUT` [route](Self::route).
    pub fn put(self, path: impl Into<String>) -> Self {
        self.route(Method::PUT, path)
    }

    /// A `PATCH` [route](Self::route).
    pub fn patch(self, path: impl Into<String>) -> Self {
        self.route(Method::PATCH, path)
    }

    /// A `DELETE` [route](Self::route).
    pub fn delete(self, path: impl Into<String>) -> Self {
        self.route(Method::DELETE, path)
    }

    /// Sets the REST status of success, from 200 to 399. RPC always answers 200.
    pub fn status(mut self, status: u16) -> Self {
        self.info.status = status;
        self
    }

    /// Takes REST input unmerged, as the fields `params`, `query`, `headers` and `body`.
    pub fn detailed_input(mut self) -> Self {
        self.info.detailed_input = true;
        self
    }

    /// Makes the REST response from the output's fields `status`, `headers` and `body`.
    pub fn detailed_output(mut self) -> Self {
        self.info.detailed_output = true;
        self
    }

    /// Declares who may call.
    pub fn access(mut self, access: Access) -> Self {
        self.info.access = Some(access);
        self
    }

    /// Declares that the handler runs a command, so that callers send an `Idempotency-Key` and may
    /// safely retry under it. A `GET` and a stream cannot be idempotent. A success without a
    /// command is a 500: see [`Context::confirm_idempotent`](crate::Context::confirm_idempotent).
    ///
    /// This also declares the errors `COMMAND_CONFLICT`, `IDEMPOTENCY_KEY_REUSE`,
    /// `COMMAND_IN_PROGRESS`, `VALIDATION_ERROR` and `SERVICE_UNAVAILABLE`.
    pub fn idempotent(mut self) -> Self {
        if !std::mem::replace(&mut self.info.idempotent, true) {
            self.info.errors.extend(CommandRefusal::declarations());
        }
        self
    }

    /// Like [`idempotent`](Self::idempotent), but the key may also come in this text field of the
    /// input, or of a detailed input's `body`. `field` is its name on the wire.
    pub fn idempotent_by(mut self, field: &'static str) -> Self {
        self.info.key_field = Some(field);
        self.idempotent()
    }

    /// Like [`idempotent`](Self::idempotent), but a call without a key runs too, each time that it
    /// is sent. It can be combined with [`idempotent_by`](Self::idempotent_by).
    pub fn optionally_idempotent(mut self) -> Self {
        self.info.key_optional = true;
        self.idempotent()
    }

    /// Offers it to agents as a tool, where a service serves MCP. The tool's name is the operation
    /// id, with `_` for each dot. A stream, a procedure with files and an internal one cannot be tools.
    pub fn tool(mut self) -> Self {
        self.info.is_tool = true;
        self
    }

    /// Like [`tool`](Self::tool), under a name of up to 64 ASCII letters, digits, `_` and `-`.
    pub fn tool_named(mut self, name: impl Into<String>) -> Self {
        self.info.tool_name = Some(name.into());
        self.tool()
    }

    /// Replaces the service's body limit, upwards or downwards.
    pub fn body_limit(mut self, max_bytes: usize) -> Self {
        self.info.body_limit = Some(max_bytes);
        self
    }

    /// Cancels a call that takes longer, with a 504, whatever the service's timeout is. A stream
    /// has this long to open.
    pub fn timeout(mut self, timeout: std::time::Duration) -> Self {
        self.info.timeout = Some(timeout);
        self
    }

    /// Sets the one-line summary in OpenAPI.
    pub fn summary(mut self, summary: impl Into<String>) -> Self {
        self.info.summary = Some(summary.into());
        self
    }

    /// Sets the description in OpenAPI, in Markdown.
    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.info.description = Some(description.into());
        self
    }

    /// Adds an OpenAPI tag.
    pub fn tag(mut self, tag: impl Into<String>) -> Self {
        self.info.tags.push(tag.into());
        self
    }

    /// Replaces the OpenAPI operation id, which is the dotted name by default.
    pub fn operation_id(mut self, id: impl Into<String>) -> Self {
        self.info.operation_id = Some(id.into());
        self
    }

    /// Marks the operation as deprecated in OpenAPI.
    pub fn deprecated(mut self) -> Self {
        self.info.deprecated = true;
        self
    }
}

impl Contract {
    /// Adds a procedure.
    pub fn procedure<I, O, E>(mut self, procedure: Procedure<I, O, E>) -> Self {
        self.procedures.push(procedure.info);
        self
    }
}

impl<I, O, E> Clone for Procedure<I, O, E> {
    fn clone(&self) -> Self {
        Self { info: self.info.clone(), codec: self.codec, errors: PhantomData }
    }
}

impl<I, O, E> fmt::Debug for Procedure<I, O, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.info.fmt(f)
    }
}
