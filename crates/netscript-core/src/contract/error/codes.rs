//! The codes that oRPC clients know.

use std::borrow::Cow;

use http::StatusCode;

pub(super) const INTERNAL: StatusCode = StatusCode::INTERNAL_SERVER_ERROR;

/// The status and message that a code has unless it is given others.
pub(super) fn defaults(code: Cow<'static, str>) -> (StatusCode, Cow<'static, str>) {
    let (status, message) = match &*code {
        "BAD_REQUEST" => (400, "Bad Request"),
        "UNAUTHORIZED" => (401, "Unauthorized"),
        "FORBIDDEN" => (403, "Forbidden"),
        "NOT_FOUND" => (404, "Not Found"),
        "METHOD_NOT_SUPPORTED" => (405, "Method Not Supported"),
        "NOT_ACCEPTABLE" => (406, "Not Acceptable"),
        "TIMEOUT" => (408, "Request Timeout"),
        "CONFLICT" => (409, "Conflict"),
        "PRECONDITION_FAILED" => (412, "Precondition Failed"),
        "PAYLOAD_TOO_LARGE" => (413, "Payload Too Large"),
        "UNSUPPORTED_MEDIA_TYPE" => (415, "Unsupported Media Type"),
        "UNPROCESSABLE_CONTENT" => (422, "Unprocessable Content"),
        "TOO_MANY_REQUESTS" => (429, "Too Many Requests"),
        "CLIENT_CLOSED_REQUEST" => (499, "Client Closed Request"),
        "INTERNAL_SERVER_ERROR" => (500, "Internal Server Error"),
        "NOT_IMPLEMENTED" => (501, "Not Implemented"),
        "BAD_GATEWAY" => (502, "Bad Gateway"),
        "SERVICE_UNAVAILABLE" => (503, "Service Unavailable"),
        "GATEWAY_TIMEOUT" => (504, "Gateway Timeout"),
        _ => return (INTERNAL, code),
    };
    (error_status(status).unwrap_or(INTERNAL), message.into())
}

pub(super) fn error_status(status: u16) -> Option<StatusCode> {
    StatusCode::from_u16(status).ok().filter(|_| (400..600).contains(&status))
}
