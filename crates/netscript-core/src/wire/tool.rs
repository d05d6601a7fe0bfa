//! A tool's arguments, which are always an object: the fields of the input if that is a struct,
//! and else the input under one name.

use std::mem::take;

use bytes::Bytes;
use http::{Response, StatusCode};

use super::body::{Body, malformed_json};
use super::{Format, JSON, Payload, response};
use crate::json::Node;
use crate::json::encode::Encoded;
use crate::{Error, ProcedureInfo};

/// The argument that holds an input which is no struct.
pub(crate) const INPUT: &str = "input";

/// The argument that stands for the `Idempotency-Key` header.
pub const KEY: &str = "idempotencyKey";

/// Whether [`KEY`] is an argument beside the input, which has no field for the key.
pub const fn has_key_beside_input(procedure: &ProcedureInfo) -> bool {
    procedure.is_idempotent() && procedure.key_field.is_none()
}

/// Whether the arguments, just as they are, are the input.
pub(super) fn are_the_input(format: &Format) -> bool {
    format.spreads_input && !has_key_beside_input(&format.procedure)
}

pub(super) fn input<'a>(format: &Format, body: &'a Body<'_>) -> Result<Node<'a>, Error> {
    let no_object = || Error::bad_request("The arguments must be a JSON object");
    let Body::Json(json) = body else { return Err(no_object()) };
    let Node::Object(mut arguments) = Node::parse(json).map_err(malformed_json)? else {
        return Err(no_object());
    };
    Ok(if are_the_input(format) {
        Node::Object(arguments)
    } else if format.spreads_input {
        arguments.into_iter().filter(|(name, _)| name != KEY).collect()
    } else {
        arguments.get_mut(INPUT).map(take).unwrap_or_default()
    })
}

/// The body is empty if the procedure has no output.
pub(super) fn reply(output: Option<Encoded>) -> Response<Payload> {
    let json = output.map_or_else(Bytes::new, |output| output.json.into());
    response(StatusCode::OK, JSON, Payload::Value(json))
}
