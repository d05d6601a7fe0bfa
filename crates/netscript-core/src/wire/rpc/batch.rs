//! Several calls in one request.

use bytes::Bytes;
use http::{HeaderMap, HeaderName, Method, Response, Uri};
use percent_encoding::utf8_percent_encode;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::headers::{self, Headers};
use crate::Error;
use crate::contract::PATH;
use crate::wire::body::Body;
use crate::wire::{JSON, url};

/// The header that makes a request a batch.
pub const HEADER: HeaderName = HeaderName::from_static("x-orpc-batch");

/// Whether the results go in one JSON list, and not in an event stream.
pub fn is_buffered(headers: &HeaderMap) -> bool {
    headers.get(HEADER).is_some_and(|mode| mode == "buffered")
}

/// One call of a batch, as the client claims it.
#[derive(Debug)]
pub struct Item {
    /// Its method, if that is not the batch's.
    pub method: Option<Method>,
    /// Its URL.
    pub uri: Uri,
    /// The headers that it adds.
    pub headers: HeaderMap,
    /// Its envelope.
    pub body: Bytes,
}

#[derive(Deserialize)]
struct Written<'a> {
    url: String,
    method: Option<String>,
    #[serde(default)]
    headers: Headers,
    #[serde(borrow)]
    body: Option<&'a RawValue>,
}

/// The items of a batch. `body` is `None` for a `GET`.
pub fn items(
    uri: &Uri,
    headers: &HeaderMap,
    body: Option<&Bytes>,
    max_items: usize,
) -> Result<Vec<Item>, Error> {
    let json = match body.map(|body| Body::classify(headers, body)).transpose()? {
        None => url::parameter(uri.query().unwrap_or_default(), "batch")?.unwrap_or_default(),
        Some(Body::Json(json)) => json.into(),
        Some(_) => return Err(malformed("its Content-Type must be application/json")),
    };
    let written: Vec<&RawValue> = serde_json::from_str(&json).map_err(malformed)?;
    if written.len() > max_items {
        let message = format!("A batch can hold at most {max_items} calls");
        return Err(Error::new("PAYLOAD_TOO_LARGE").with_message(message));
    }
    if written.is_empty() {
        return Err(malformed("it is empty"));
    }
    written.into_iter().map(|item| read_item(item).map_err(malformed)).collect()
}

fn read_item(json: &RawValue) -> Result<Item, crate::BoxError> {
    if !json.get().starts_with('{') {
        return Err("an item is not an object".into());
    }
    let written: Written<'_> = serde_json::from_str(json.get())?;
    let mut headers = HeaderMap::new();
    for (name, value) in written.headers.0 {
        headers.try_append(name, value)?;
    }
    Ok(Item {
        method: written.method.map(|method| method.parse()).transpose()?,
        uri: utf8_percent_encode(&written.url, PATH).to_string().parse()?,
        headers,
        body: written.body.map(|body| body.get().to_owned()).unwrap_or_default().into(),
    })
}

/// The JSON for the outcome of the item at `index`. A body that is not JSON is taken as text.
pub fn result(index: usize, response: &Response<Bytes>) -> Vec<u8> {
    let status = response.status().as_u16();
    let mut json = format!(r#"{{"index":{index},"status":{status},"headers":"#).into_bytes();
    headers::write(&mut json, response.headers(), false);
    json.extend_from_slice(br#","body":"#);
    let body = String::from_utf8_lossy(response.body());
    match response.headers().get(http::header::CONTENT_TYPE) == Some(&JSON) {
        true => json.extend_from_slice(body.as_bytes()),
        false => headers::write_text(&mut json, &body),
    }
    json.push(b'}');
    json
}

fn malformed(problem: impl std::fmt::Display) -> Error {
    let problem: String = problem.to_string().chars().take(200).collect();
    Error::bad_request(format!("A batch must be a JSON list of calls: {problem}"))
}
