//! An echo service for one type, and the ways to send it a value.

use netscript_service::prelude::*;
use netscript_service::{Input, ServiceApp};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::support::{Answer, build_error, echo, post, public, send};

pub(super) const FORM: &[(&str, &str)] = &[("content-type", "application/x-www-form-urlencoded")];

pub(super) fn app<T: Input + Serialize>() -> ServiceApp {
    public(echo::<T>()).build().unwrap()
}

pub(super) fn refusal<T: Input + Serialize>() -> String {
    build_error(public(echo::<T>()))
}

pub(super) fn components<T: Input + Serialize>() -> Value {
    echo::<T>().contract().openapi(&OpenApiOptions::new()).unwrap()["components"]["schemas"].take()
}

pub(super) async fn json<T: Input + Serialize>(body: impl ToString) -> Answer {
    post(&app::<T>(), "/api/echo", body).await
}

pub(super) async fn form<T: Input + Serialize>(body: &str) -> Answer {
    send(&app::<T>(), "POST /api/echo", FORM, body.to_owned()).await
}

/// Each part is what follows `name=` in its headers, and its content.
pub(super) async fn multipart(
    app: &ServiceApp,
    parts: &[(impl AsRef<str>, impl AsRef<str>)],
) -> Answer {
    let parts = parts.iter().map(|(head, content)| {
        let (head, content) = (head.as_ref(), content.as_ref());
        format!("--b\r\nContent-Disposition: form-data; name={head}\r\n\r\n{content}\r\n")
    });
    let headers = [("content-type", "multipart/form-data; boundary=b")];
    send(app, "POST /api/echo", &headers, parts.collect::<String>() + "--b--\r\n").await
}

/// The scalars of `value` as text, by their keys in bracket notation.
pub(super) fn leaves(key: &str, value: &Value) -> Vec<(String, String)> {
    let below = |step: &dyn std::fmt::Display, inner| leaves(&format!("{key}[{step}]"), inner);
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) => {
            items.iter().enumerate().flat_map(|(at, it)| below(&at, it)).collect()
        }
        Value::Object(entries) => entries.iter().flat_map(|(name, it)| below(name, it)).collect(),
        Value::String(text) => vec![(key.into(), text.clone())],
        scalar => vec![(key.into(), scalar.to_string())],
    }
}

pub(super) fn url_encoded(entries: &[(String, String)]) -> String {
    let encode = |text| utf8_percent_encode(text, NON_ALPHANUMERIC);
    let entries = entries.iter().map(|(key, value)| format!("{}={}", encode(key), encode(value)));
    entries.collect::<Vec<_>>().join("&")
}
