//! Gathers an input from the path, the query, the headers and the body.

use http::HeaderMap;

use super::brackets::Form;
use crate::Error;
use crate::json::Node;
use crate::schema::shape::Kind;
use crate::wire::body::{Body, malformed_json};
use crate::wire::multipart::Content;
use crate::wire::{Format, RawInput, url};

type Params<'a> = Vec<(&'a str, Node<'a>)>;

pub(in crate::wire) fn params<'a>(format: &'a Format, raw: &'a RawInput) -> Params<'a> {
    let captures = format.route.captures(raw.uri.path().get(raw.route_start..).unwrap_or_default());
    captures.map(|(name, value)| (name, Node::Field(url::decode_segment(value)))).collect()
}

/// Whether the body has to be an object.
pub(in crate::wire) fn wants_object(format: &Format) -> bool {
    let kind = format.input.map(|shape| &format.shapes[shape].kind);
    !format.procedure.detailed_input && matches!(kind, Some(Kind::Object(_) | Kind::Tagged(_)))
}

/// For a `GET`, `body` is the query.
pub(in crate::wire) fn input<'a>(
    format: &Format,
    raw: &'a RawInput,
    headers: &'a HeaderMap,
    params: Params<'a>,
    body: &'a Body<'_>,
) -> Result<Node<'a>, Error> {
    let has_params = !params.is_empty();
    let params = params.into_iter().map(|(name, value)| (name.into(), value));
    if format.procedure.detailed_input {
        let body = raw.body.as_ref().map(|_| data(format, body)).transpose()?;
        let parts = [
            ("params", params.collect()),
            ("query", form(raw.uri.query().unwrap_or_default())?),
            ("headers", header_values(headers)),
            ("body", body.unwrap_or_default()),
        ];
        let is_wanted = |name: &str| match format.input.map(|shape| &format.shapes[shape].kind) {
            Some(Kind::Object(wanted)) => wanted.fields.contains_key(name),
            _ => true,
        };
        let wanted = parts.into_iter().filter(|(name, _)| is_wanted(name));
        return Ok(wanted.map(|(name, part)| (name.into(), part)).collect());
    }
    Ok(match data(format, body)? {
        Node::Object(mut entries) => {
            entries.extend(params);
            Node::Object(entries)
        }
        Node::Undefined if has_params => params.collect(),
        _ if has_params => {
            return Err(Error::bad_request(
                "The body must be an object, as application/json or as a form",
            ));
        }
        Node::File(_) | Node::Text(_) if wants_object(format) && !matches!(body, Body::Json(_)) => {
            Node::Invalid("must be an object, sent as application/json or as a form")
        }
        other => other,
    })
}

fn data<'a>(format: &Format, body: &'a Body<'_>) -> Result<Node<'a>, Error> {
    match body {
        Body::Json("") => Ok(Node::Undefined),
        Body::Json(json) => Node::parse(json).map_err(malformed_json),
        Body::Text(text) => Ok(Node::Text((*text).into())),
        Body::File(file) => Ok(Node::File(Box::new(file.clone()))),
        // What `curl -d` sends. As a form it would be one unknown key, and ignored.
        Body::UrlEncoded(text) if format.input.is_some() && is_json_container(text) => {
            Err(Error::bad_request(
                "The data is JSON, so send it with `Content-Type: application/json`",
            ))
        }
        Body::UrlEncoded(text) => form(text),
        Body::Multipart(parts) => {
            let mut form = Form::default();
            for part in parts {
                let value = match &part.content {
                    Content::Text(text) => Node::Field(text.into()),
                    Content::File(file) => Node::File(Box::new(file.clone())),
                };
                form.insert(part.name.as_str().into(), value)?;
            }
            Ok(form.into_node())
        }
    }
}

fn is_json_container(text: &str) -> bool {
    text.trim_start().starts_with(['{', '[']) && Node::parse(text).is_ok()
}

fn form(text: &str) -> Result<Node<'_>, Error> {
    let mut form = Form::default();
    for (key, value) in url::pairs(text) {
        form.insert(url::decode(key)?, Node::Field(url::decode(value)?))?;
    }
    Ok(form.into_node())
}

fn header_values(headers: &HeaderMap) -> Node<'_> {
    let entries = headers.keys().map(|name| {
        let lines = headers.get_all(name).iter().map(|line| str::from_utf8(line.as_bytes()));
        let value = lines.collect::<Result<Vec<_>, _>>().map(|lines| lines.join(", "));
        let value = value.map_or(Node::Invalid("must be UTF-8"), |text| Node::Field(text.into()));
        (name.as_str().into(), value)
    });
    entries.collect()
}
