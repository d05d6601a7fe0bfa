//! Turns an encoded output into a response.

use std::collections::HashMap;

use bytes::Bytes;
use http::header::{ACCEPT_RANGES, CONTENT_DISPOSITION, ETAG, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderMap, HeaderName, HeaderValue, Response, StatusCode};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::brackets;
use crate::json::Node;
use crate::json::encode::Encoded;
use crate::wire::download::Piece;
use crate::wire::multipart::{self, Content, Part};
use crate::wire::{Download, JSON, Payload, disposition, response};
use crate::{BoxError, File, PathSegment, ProcedureInfo};

#[derive(Deserialize)]
struct Detailed<'a> {
    status: Option<u16>,
    #[serde(borrow)]
    headers: Option<&'a RawValue>,
    #[serde(borrow)]
    body: Option<&'a RawValue>,
}

pub(in crate::wire) fn reply(
    procedure: &ProcedureInfo,
    output: Option<Encoded>,
) -> Result<Response<Payload>, BoxError> {
    let status = procedure.success_status();
    let Some(Encoded { json, marks }) = output else { return Ok(empty(status)) };
    let files_below = |depth| {
        let files = marks.iter().filter_map(|mark| Some((mark.file()?, mark.path().skip(depth))));
        files.map(|(file, path)| (path.fold(String::new(), key_below), file)).collect()
    };
    if !procedure.detailed_output {
        return content(status, json.into(), &files_below(0));
    }

    let json = Bytes::from(json);
    let detailed: Detailed<'_> = serde_json::from_slice(&json)?;
    let status = match detailed.status {
        None => status,
        Some(status @ 200..400) => StatusCode::from_u16(status)?,
        Some(status) => return Err(format!("the output's status {status} is no success").into()),
    };
    let mut response = match detailed.body {
        None => empty(status),
        Some(body) => content(status, json.slice_ref(body.get().as_bytes()), &files_below(1))?,
    };
    response.headers_mut().extend(detailed.headers.map(headers).transpose()?.unwrap_or_default());
    Ok(response)
}

fn empty(status: StatusCode) -> Response<Payload> {
    let mut response = Response::new(Payload::Binary(Bytes::new()));
    *response.status_mut() = status;
    response
}

/// `files` are the files in `json`, by their keys in bracket notation.
fn content(
    status: StatusCode,
    json: Bytes,
    files: &Vec<(String, &File)>,
) -> Result<Response<Payload>, BoxError> {
    if files.is_empty() {
        return Ok(response(status, JSON, Payload::Value(json)));
    }
    if let [(key, file)] = &files[..]
        && key.is_empty()
    {
        let content = Download::payload(vec![Piece::of(file)]);
        let mut response = response(status, multipart::media_type(file), content);
        response.headers_mut().extend([
            (CONTENT_DISPOSITION, disposition::inline(file.name())?),
            (X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
        ]);
        if file.size().is_some() {
            response.headers_mut().insert(ACCEPT_RANGES, HeaderValue::from_static("bytes"));
        }
        // Without one, a browser does not resume a download.
        if let Some(version) = file.on_disk().and_then(|stored| stored.entity_tag()) {
            response.headers_mut().insert(ETAG, version.try_into()?);
        }
        return Ok(response);
    }
    let files = files.iter().map(|(key, file)| (key.as_str(), *file)).collect();
    let mut parts = Vec::new();
    leaves(String::new(), &Node::parse(str::from_utf8(&json)?)?, &files, &mut parts);
    Ok(multipart::write(status, &parts))
}

fn key_below(parent: String, step: &PathSegment) -> String {
    match step {
        PathSegment::Key(key) => brackets::join(&parent, key),
        PathSegment::Index(index) => brackets::join(&parent, &index.to_string()),
    }
}

fn leaves(name: String, node: &Node<'_>, files: &HashMap<&str, &File>, parts: &mut Vec<Part>) {
    let mut below = |step: &str, child| leaves(brackets::join(&name, step), child, files, parts);
    match (files.get(name.as_str()), node) {
        (None, Node::List(items)) => {
            items.iter().enumerate().for_each(|(at, item)| below(&at.to_string(), item));
        }
        (None, Node::Object(entries)) => entries.iter().for_each(|(key, value)| below(key, value)),
        (Some(&file), _) => parts.push(Part { name, content: Content::File(file.clone()) }),
        (None, leaf) => {
            parts.extend(
                leaf.as_key().map(|text| Part { name, content: Content::Text(text.into()) }),
            );
        }
    }
}

fn headers(json: &RawValue) -> Result<HeaderMap, BoxError> {
    let Node::Object(entries) = Node::parse(json.get())? else {
        return Err("the output's `headers` is not an object".into());
    };
    let mut headers = HeaderMap::new();
    for (name, value) in entries.iter() {
        let values =
            if let Node::List(values) = value { values } else { std::slice::from_ref(value) };
        for value in values.iter().filter_map(Node::as_key) {
            headers.try_append(
                name.parse::<HeaderName>()?,
                HeaderValue::from_bytes(value.as_bytes())?,
            )?;
        }
    }
    Ok(headers)
}
