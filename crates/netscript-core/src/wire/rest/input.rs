//! Gathers an input from the path, the query, the headers and the body.

use http::{HeaderMap, Method};

use super::brackets::Form;
use crate::Error;
use crate::json::{Node, Object};
use crate::schema::shape::{Kind, OtherKeys};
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

/// The still encoded entries of the query that are input, in a request that can also have a body.
pub(in crate::wire) fn query_beside_body<'a>(
    format: &Format,
    raw: &'a RawInput,
) -> Vec<(&'a str, &'a str)> {
    let (Some(query), Some(_), Some(shape)) = (raw.uri.query(), &raw.body, format.input) else {
        return Vec::new();
    };
    let objects = format.shapes.objects(shape);
    let takes_all = format.procedure.method == Method::DELETE
        && raw.has_empty_body()
        && format.shapes.kinds(shape).iter().any(|kind| match kind {
            Kind::Object(it) => it.is_open() || !matches!(it.other_keys, OtherKeys::Refused),
            kind => matches!(kind, Kind::Any),
        });
    let names_a_field = |key: &str| {
        let key = url::decode(key).unwrap_or_default();
        let root = key.split('[').next().unwrap_or_default();
        objects
            .iter()
            .flat_map(|object| object.names())
            .any(|(name, _)| name == root || name == key)
    };
    url::pairs(query).filter(|(key, _)| takes_all || names_a_field(key)).collect()
}

/// For a `GET`, `body` is the query.
pub(in crate::wire) fn input<'a>(
    format: &Format,
    raw: &'a RawInput,
    headers: &'a HeaderMap,
    params: Params<'a>,
    body: &'a Body<'_>,
) -> Result<Node<'a>, Error> {
    if format.procedure.detailed_input {
        return detailed(format, raw, headers, params, body);
    }
    let query = query_beside_body(format, raw);
    let must_merge = !params.is_empty() || !query.is_empty();
    let is_in_url = raw.body.is_none() || format.procedure.method == Method::DELETE;
    let mut entries = match data(format, body)? {
        Node::Object(entries) => entries,
        Node::Undefined if must_merge || is_in_url && wants_object(format) => {
            Box::new(if is_in_url { Object::form() } else { Object::default() })
        }
        _ if must_merge => {
            return Err(Error::bad_request(
                "The body must be an object, as application/json or as a form",
            ));
        }
        Node::File(_) | Node::Text(_) if wants_object(format) && !matches!(body, Body::Json(_)) => {
            return Ok(Node::Invalid("must be an object, sent as application/json or as a form"));
        }
        other => return Ok(other),
    };
    entries.is_form |= raw.body.is_none();
    for (name, value) in form(query)? {
        let place = entries.entry(name);
        if matches!(place, Node::Undefined) {
            *place = value;
        } else if place.as_key().is_none() || place.as_key() != value.as_key() {
            *place = Node::Invalid("is in both the query and the body");
        }
    }
    entries.extend(params.into_iter().map(|(name, value)| (name.into(), value)));
    Ok(Node::Object(entries))
}

fn detailed<'a>(
    format: &Format,
    raw: &'a RawInput,
    headers: &'a HeaderMap,
    params: Params<'a>,
    body: &'a Body<'_>,
) -> Result<Node<'a>, Error> {
    let objects = format.input.map(|shape| format.shapes.objects(shape)).unwrap_or_default();
    let field = |name: &str| objects.iter().find_map(|object| object.fields.get(name));
    let mut body = raw.body.as_ref().map(|_| data(format, body)).transpose()?.unwrap_or_default();
    // As for a compact input, no body will do for a struct whose fields are all optional.
    if let (Node::Undefined, Some(field)) = (&body, field("body").filter(|it| it.required))
        && matches!(&format.shapes[field.shape].kind, Kind::Object(it) if !it.fields.is_empty())
    {
        body = Object::default().into();
    }
    let of_headers = field("headers").map(|field| field.shape);
    let parts = [
        ("params", params.into_iter().map(|(name, value)| (name.into(), value)).collect()),
        ("query", form(url::pairs(raw.uri.query().unwrap_or_default()))?.into()),
        ("headers", super::headers::read(headers, &format.shapes, of_headers)),
        ("body", body),
    ];
    let takes_all = objects.iter().all(|object| object.fields.is_empty());
    let wanted = parts.into_iter().filter(|(name, _)| takes_all || field(name).is_some());
    Ok(wanted.map(|(name, part)| (name.into(), part)).collect())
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
        Body::UrlEncoded(text) => Ok(form(url::pairs(text))?.into()),
        Body::Multipart(parts) => {
            let mut form = Form::default();
            for part in parts {
                let value = match &part.content {
                    Content::Text(text) => Node::Field(text.into()),
                    // What a browser sends for a file input that was left alone.
                    Content::File(file) if file.name().is_empty() && file.size() == Some(0) => {
                        continue;
                    }
                    Content::File(file) => Node::File(Box::new(file.clone())),
                };
                form.insert(part.name.as_str().into(), value)?;
            }
            Ok(form.into_object().into())
        }
    }
}

fn is_json_container(text: &str) -> bool {
    text.trim_start().starts_with(['{', '[']) && Node::parse(text).is_ok()
}

fn form<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Object<'a>, Error> {
    let mut form = Form::default();
    for (key, value) in pairs {
        form.insert(url::decode(key)?, Node::Field(url::decode(value)?))?;
    }
    Ok(form.into_object())
}
