//! The problem details of RFC 9457.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{ErrorMapper, Issue, RestFailure};

/// What is escaped in a step of a pointer, which is a part of a URI's fragment.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Sends the failures of REST as `application/problem+json`, the problem details of RFC 9457.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ProblemDetails {
    type_prefix: Option<String>,
}

/// What went wrong, in the form of RFC 9457.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Problem {
    /// A URI for this kind of problem.
    r#type: String,
    /// The name of the status.
    title: &'static str,
    #[schemars(range(min = 400, max = 599))]
    status: u16,
    /// What happened to this request.
    detail: String,
    /// The kind of problem, such as `NOT_FOUND`.
    code: String,
    /// The id in the service's log.
    request_id: String,
    /// What is wrong with the input.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    errors: Vec<ProblemIssue>,
    /// The data that goes with the code.
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Value>,
}

/// One thing that is wrong with the input.
#[derive(Clone, Debug, Serialize, JsonSchema)]
struct ProblemIssue {
    /// Where it is in the input, as a JSON pointer such as `#/items/0/name`.
    pointer: String,
    detail: String,
    /// The kind of issue, such as `too_small`.
    code: String,
}

impl ProblemDetails {
    /// Problems whose `type` is `about:blank`, and which their `code` tells apart.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes each `type` this prefix and the code: with `https://shop.example/problems/`, that of
    /// `OUT_OF_STOCK` is `https://shop.example/problems/out-of-stock`.
    pub fn type_prefix(self, prefix: impl Into<String>) -> Self {
        Self { type_prefix: Some(prefix.into()) }
    }
}

impl ErrorMapper for ProblemDetails {
    type Body = Problem;

    const MEDIA_TYPE: &'static str = "application/problem+json";
    const CODE_AND_DATA_FIELDS: Option<(&'static str, &'static str)> = Some(("code", "data"));

    fn body(&self, failure: &RestFailure<'_>) -> Problem {
        let own_type = self.type_prefix.as_ref().map(|prefix| {
            let name = failure.code().to_lowercase().replace('_', "-");
            format!("{prefix}{}", utf8_percent_encode(&name, ESCAPED))
        });
        Problem {
            r#type: own_type.unwrap_or_else(|| "about:blank".into()),
            title: failure.status().canonical_reason().unwrap_or("Error"),
            status: failure.status().as_u16(),
            detail: failure.message().into(),
            code: failure.code().into(),
            request_id: failure.request_id().into(),
            errors: failure.issues().iter().map(ProblemIssue::of).collect(),
            data: failure.data(),
        }
    }
}

impl ProblemIssue {
    fn of(issue: &Issue) -> Self {
        let pointer = issue.path().iter().fold("#".to_owned(), |pointer, step| {
            let step = step.to_string().replace('~', "~0").replace('/', "~1");
            format!("{pointer}/{}", utf8_percent_encode(&step, ESCAPED))
        });
        Self { pointer, detail: issue.message().into(), code: issue.code().into() }
    }
}
