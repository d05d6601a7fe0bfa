//! The responses of a failed call.

use std::collections::{BTreeMap, HashSet};

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::mapped::Mapped;
use super::{access, present, reference};
use crate::codegen::extension::ANY_ERROR;
use crate::schema::{Described, Schemas, free_name, pascal_case};
use crate::{Access, ConfigError, ErrorDeclaration};

const UNDECLARED: &str = "netscript.UndeclaredError";
const REFUSAL: &str = "netscript.Refusal";

/// The statuses with which a service can refuse a call that it has matched.
const REFUSAL_STATUSES: [u16; 8] = [400, 401, 403, 408, 413, 429, 500, 503];

/// The declared errors of a contract. Each has a name, since a generator makes a class of it.
pub(super) struct Errors<'a> {
    names: IndexMap<Value, String>,
    has_credentials: bool,
    mapped: Option<Mapped<'a>>,
}

/// A refusal that needs no declaration.
pub(super) struct Usual {
    pub(super) status: u16,
    pub(super) code: &'static str,
    pub(super) meaning: String,
    /// That of an example.
    pub(super) message: Option<String>,
}

impl<'a> Errors<'a> {
    pub(super) fn of(
        schemas: &Schemas<'_>,
        has_credentials: bool,
        mapped: Option<Mapped<'a>>,
    ) -> Self {
        let mut first_uses = IndexMap::new();
        for procedure in &schemas.procedures {
            for ((error, schema), data) in declared(procedure).zip(&procedure.error_data) {
                let data = data.as_ref().map(|data| data.json);
                let schema = mapped.as_ref().map_or(Some(schema), |it| it.narrowed(error, data));
                let Some(schema) = schema else { continue };
                first_uses.entry(schema).or_insert((error.code, procedure.info.operation_id()));
            }
        }
        let mut taken: HashSet<_> = schemas.definitions.keys().map(|n| n.to_lowercase()).collect();
        let names = first_uses.iter().map(|(schema, &(code, operation))| {
            let has_namesake = first_uses.values().filter(|other| other.0 == code).count() > 1;
            let code = code.to_lowercase();
            let owner = if has_namesake { operation } else { "" };
            let wanted = pascal_case(&format!("{owner} {} error", code.trim_end_matches("error")));
            (schema.clone(), free_name(&wanted, |name| taken.insert(name.to_lowercase())))
        });
        Self { names: names.collect(), has_credentials, mapped }
    }

    /// The named schemas that [`responses`](Self::responses) refers to.
    pub(super) fn schemas(self) -> impl Iterator<Item = (String, Value)> {
        let any = json!({ "oneOf": [reference(UNDECLARED), reference(REFUSAL)] });
        let common = [(ANY_ERROR, any), (REFUSAL, refusal()), (UNDECLARED, undeclared())];
        let declared = self.names.into_iter().map(|(schema, name)| (name, schema));
        declared.chain(common.map(|(name, schema)| (name.into(), schema)))
    }

    /// One response for each status that is declared or usual, and a default.
    pub(super) fn responses(
        &self,
        procedure: &Described<'_>,
        has_body: bool,
        also: Option<Usual>,
    ) -> Result<Vec<(String, Value)>, ConfigError> {
        let type_of = |schema: &Value| self.names.get(schema).map(|name| reference(name));
        let mut usual = self.usual(procedure, has_body);
        usual.extend(also);
        if let Some(mapped) = &self.mapped {
            return mapped.responses(procedure, usual, type_of);
        }
        let mut by_status = BTreeMap::<u16, (Vec<String>, Vec<Value>, Option<Value>)>::new();
        for (error, schema) in declared(procedure) {
            let (lines, branches, _) = by_status.entry(error.status).or_default();
            lines.push(format!("`{}`: {}", error.code, error.meaning()));
            branches.extend(type_of(&schema));
        }
        let refusals = usual.into_iter().map(|Usual { status, code, meaning, message }| {
            let example = present(json!({ "error": code, "message": message })).into();
            (status, format!("`{code}`: {meaning}"), example)
        });
        let invalid = procedure.input.is_some().then(invalid_input);
        for (status, description, own_example) in invalid.into_iter().chain(refusals) {
            let (lines, branches, example) = by_status.entry(status).or_default();
            lines.push(description);
            *example = branches.is_empty().then_some(own_example);
        }
        let listed = by_status.into_iter().map(|(status, (lines, mut branches, example))| {
            let schema = if branches.is_empty() {
                reference(ANY_ERROR)
            } else {
                // A `oneOf` would be as true, but some clients cannot tell these by `defined`.
                branches.push(reference(UNDECLARED));
                branches.extend(REFUSAL_STATUSES.contains(&status).then(|| reference(REFUSAL)));
                json!({ "anyOf": branches })
            };
            (status.to_string(), response(&lines.join("\n\n"), headers(status), schema, example))
        });
        let example = json!({
            "defined": false,
            "code": "INTERNAL_SERVER_ERROR",
            "status": 500,
            "message": "Internal server error",
        });
        let other = response("Any other failure", None, reference(ANY_ERROR), Some(example));
        Ok(listed.chain([("default".into(), other)]).collect())
    }

    fn usual(&self, procedure: &Described<'_>, has_body: bool) -> Vec<Usual> {
        let refused = |status, code, meaning: &str, message: Option<&str>| Usual {
            status,
            code,
            meaning: meaning.into(),
            message: message.map(Into::into),
        };
        let mut usual = Vec::new();
        let access = procedure.info.access();
        if access.map_or(self.has_credentials, |access| !access.is_anonymous()) {
            let meaning = "The credential is missing or not valid";
            usual.push(refused(401, "UNAUTHORIZED", meaning, Some("missing-credential")));
        }
        let unknown = || ("The caller is not allowed".into(), "authz.no-matching-rule".into());
        if let Some((meaning, reason)) = access.map_or(self.has_credentials.then(unknown), denial) {
            usual.push(refused(403, "FORBIDDEN", &meaning, Some(&reason)));
        }
        if has_body {
            let message = Some("Request body exceeds 16777216 bytes");
            usual.push(refused(413, "PAYLOAD_TOO_LARGE", "The body is over the limit", message));
        }
        usual.push(refused(429, "RATE_LIMITED", "The caller is over a rate limit", None));
        usual
    }
}

/// When `access` forbids a caller, and the message of the first thing that it checks.
fn denial(access: &Access) -> Option<(String, String)> {
    let reason = match access::needs(access).next()? {
        ("audience", _) => "authz.internal-audience".into(),
        (kind, name) => format!("authz.missing-{kind}:{name}"),
    };
    let needs = access::needs(access).map(|(kind, name)| format!("the {kind} `{name}`"));
    Some((format!("The caller lacks {}", Vec::from_iter(needs).join(" or ")), reason))
}

/// Its status, its description and an example.
fn invalid_input() -> (u16, String, Value) {
    (
        400,
        "`BAD_REQUEST`: The input is not valid. `data.issues` says where and why".into(),
        json!({
            "defined": false,
            "code": "BAD_REQUEST",
            "status": 400,
            "message": "Input validation failed",
            "data": { "issues": [{ "code": "invalid_type", "expected": "string", "path": ["field"], "message": "is required" }] },
        }),
    )
}

pub(super) fn headers(status: u16) -> Option<Value> {
    let header = |kind, text| json!({ "description": text, "schema": { "type": kind } });
    Some(match status {
        401 => json!({ "WWW-Authenticate": header("string", "The scheme to authenticate with") }),
        429 => json!({
            "Retry-After": header("integer", "The seconds to wait"),
            "RateLimit": header("string", "What is left of the quota"),
            "RateLimit-Policy": header("string", "The quota and its window"),
        }),
        _ => return None,
    })
}

fn response(
    description: &str,
    headers: Option<Value>,
    schema: Value,
    example: Option<Value>,
) -> Value {
    let body = present(json!({ "schema": schema, "example": example }));
    let content = json!({ "application/json": body });
    present(json!({ "description": description, "headers": headers, "content": content })).into()
}

/// The declared errors of a procedure, each with its schema.
fn declared<'a>(
    procedure: &'a Described<'_>,
) -> impl Iterator<Item = (&'a ErrorDeclaration, Value)> {
    procedure.info.errors.iter().zip(&procedure.error_data).map(|(error, data)| {
        let required = ["defined", "code", "status", "message", "data"];
        let schema = json!({
            "type": "object",
            "properties": present(json!({
                "defined": { "const": true },
                "code": { "type": "string", "const": error.code },
                "status": { "type": "integer", "const": error.status },
                "message": { "type": "string", "default": error.message },
                "data": data.as_ref().map(|data| data.json),
            })),
            "required": required[..4 + usize::from(data.is_some())],
        });
        (error, schema)
    })
}

fn undeclared() -> Value {
    json!({
        "description": "An error that the procedure does not declare, such as invalid input.",
        "type": "object",
        "properties": {
            "defined": { "const": false },
            "code": { "type": "string" },
            "status": { "type": "integer" },
            "message": { "type": "string" },
            "data": {},
        },
        "required": ["defined", "code", "status", "message"],
    })
}

fn refusal() -> Value {
    json!({
        "description": "The service's own answer to a call that does not reach its procedure.",
        "type": "object",
        "properties": {
            "error": { "type": "string" },
            "message": { "type": "string" },
            "maxBytes": { "type": "integer" },
        },
        "required": ["error"],
    })
}
