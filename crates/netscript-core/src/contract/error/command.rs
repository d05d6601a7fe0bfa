//! The errors that every idempotent procedure declares.

use schemars::{JsonSchema, Schema, json_schema};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Error, ErrorDeclaration};

/// A failure of a command that its caller can act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandRefusal {
    /// The state is not what the caller expected.
    Conflict,
    /// The key has a receipt for another request.
    KeyReuse,
    /// A duplicate is still running.
    InProgress,
    /// The key, the expected version or the input breaks a rule, or the output or the records
    /// are past a limit.
    Invalid,
    /// The store failed in a way that a retry may get past.
    Unavailable,
}

impl CommandRefusal {
    pub(crate) fn declarations() -> [ErrorDeclaration; 5] {
        [Self::Conflict, Self::KeyReuse, Self::InProgress, Self::Invalid, Self::Unavailable]
            .map(Self::declaration)
    }

    /// The declared error, with `data` as its declaration describes it.
    pub fn error(self, data: impl Serialize + Send + Sync + 'static) -> Error {
        self.declaration().to_error().with_data(data)
    }

    fn declaration(self) -> ErrorDeclaration {
        let error = |code, status| ErrorDeclaration::new(code).with_status(status);
        match self {
            Self::Conflict => error("COMMAND_CONFLICT", 409)
                .with_message("The command no longer matches current state")
                .with_data::<Conflict>(),
            Self::KeyReuse => error("IDEMPOTENCY_KEY_REUSE", 409)
                .with_message("The idempotency key was used for another request")
                .with_data::<KeyReuse>(),
            Self::InProgress => error("COMMAND_IN_PROGRESS", 409)
                .with_message("An identical command is still in progress")
                .with_data::<InProgress>(),
            Self::Invalid => error("VALIDATION_ERROR", 422)
                .with_message("The key, the expected version or the input cannot be recorded")
                .with_data::<Invalid>(),
            Self::Unavailable => error("SERVICE_UNAVAILABLE", 503)
                .with_message("The command could not be completed; retry with the same key")
                .with_data::<Unavailable>(),
        }
    }
}

/// Declares types that stand for the schemas of serialised failures.
macro_rules! data_schemas {
    ($($name:ident => $schema:expr;)*) => {$(
        enum $name {}

        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                concat!("netscript::command::", stringify!($name)).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> Schema {
                $schema
            }
        }
    )*};
}

data_schemas! {
    Conflict => failure("optimistic_conflict", false, None, &[]);
    KeyReuse => failure("idempotency_key_reuse", false, None, &[]);
    InProgress => {
        let mut schema = failure("in_progress", true, None, &[]);
        schema.ensure_object()["properties"]["retryAfterMs"] =
            json!({ "type": "integer", "minimum": 0, "maximum": u32::MAX });
        schema
    };
    Invalid => {
        let reasons = ["actor", "correlation", "idempotency_required", "trace_context"];
        let phases = ["fingerprint", "response_encode", "side_record"];
        let messages = json!({ "type": "array", "items": { "type": "string" } });
        let by_field = json!({ "type": "object", "additionalProperties": messages });
        let more = [("formErrors", messages), ("fieldErrors", by_field)];
        json_schema!({ "oneOf": [
            failure("invalid_envelope", false, Some(("reason", &reasons)), &more),
            failure("codec_failure", false, Some(("phase", &phases)), &more),
        ] })
    };
    Unavailable => {
        let phases = ["begin", "claim", "business", "flush", "complete", "commit"];
        let seconds = json!({ "type": "integer", "minimum": 1, "maximum": u32::MAX });
        let more = [("retryAfter", seconds), ("reason", json!({ "type": "string" }))];
        json_schema!({ "oneOf": [
            failure("aborted", true, None, &more),
            failure("store_failure", true, Some(("phase", &phases)), &more),
        ] })
    };
}

/// `detail` is the name of one more field, and the values that it takes. `more` are the fields of
/// NetScript's base error with the same code.
fn failure(
    kind: &str,
    retryable: bool,
    detail: Option<(&str, &[&str])>,
    more: &[(&str, Value)],
) -> Schema {
    let mut properties: Value = json!({
        "kind": { "type": "string", "const": kind },
        "retryable": { "type": "boolean", "const": retryable },
    });
    let mut required = vec!["kind", "retryable"];
    if let Some((name, values)) = detail {
        properties[name] = json!({ "type": "string", "enum": values });
        required.push(name);
    }
    for (name, schema) in more {
        properties[name] = schema.clone();
        required.push(name);
    }
    json_schema!({ "type": "object", "properties": properties, "required": required })
}
