//! RealWorld's form of a failure, and its words for a field that is not valid.

use std::collections::BTreeMap;

use netscript_service::{ErrorMapper, RestFailure, http::StatusCode, prelude::*};

#[derive(Deserialize, JsonSchema, sqlx::Type)]
#[schemars(extend("x-message" = { "regex": "can't be blank" }))]
#[sqlx(transparent)]
pub(crate) struct Text(#[schemars(regex(pattern = r"\S"))] pub(crate) String);

#[derive(Deserialize, JsonSchema, sqlx::Type)]
#[schemars(extend("x-message" = { "too_small": "can't be blank", "email": "is invalid" }))]
#[sqlx(transparent)]
pub(crate) struct Email(#[schemars(length(min = 1), email)] String);

/// What is wrong, by the field or the thing that it is wrong with.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Errors {
    errors: BTreeMap<String, Vec<String>>,
}

pub(crate) struct ByField;

impl ErrorMapper for ByField {
    type Body = Errors;

    fn status(&self, code: &str, usual: StatusCode) -> StatusCode {
        if code == "INVALID_INPUT" { StatusCode::UNPROCESSABLE_ENTITY } else { usual }
    }

    fn body(&self, failure: &RestFailure<'_>) -> Errors {
        let (key, text) = match (failure.code(), failure.message()) {
            ("UNAUTHORIZED", "missing-credential") => ("token", "is missing"),
            ("UNAUTHORIZED", _) => ("token", "is invalid"),
            // Our own codes start with what they are about, as `ARTICLE_NOT_FOUND` does.
            (code, text) if failure.is_declared() => (code.split('_').next().unwrap_or(code), text),
            (_, text) => ("request", text),
        };
        let mut errors = BTreeMap::<_, Vec<_>>::new();
        for issue in failure.issues() {
            let field = issue.field().unwrap_or(key);
            errors.entry(field.into()).or_default().push(issue.message().into());
        }
        if errors.is_empty() {
            errors.insert(key.to_lowercase(), vec![text.into()]);
        }
        Errors { errors }
    }
}
