use std::any::Any;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http::{HeaderMap, Uri};
use serde::de::value::UnitDeserializer;
use serde::de::{self, DeserializeOwned};
use serde_json::Value;

use super::body::Body;
use super::decode::{self, Target};
use super::multipart::{Content, Part};
use super::{Format, Protocol, Upload, rest, rpc, tool, url};
use crate::Error;
use crate::json::{Node, mend_surrogates};

/// Reads JSON text, given the path parameters and the entries of an envelope's `meta`.
type Direct<'a, T> = &'a dyn Fn(&str, &[(&str, Node<'_>)], &[Node<'_>]) -> Option<T>;

/// The parts of a call that hold a procedure's input, still unread.
#[derive(Debug)]
pub struct RawInput {
    pub(crate) protocol: Protocol,
    pub(super) uri: Uri,
    pub(super) route_start: usize,
    pub(super) body: Option<Bytes>,
    /// What the body held, if it was taken apart as it arrived. `body` is empty then.
    pub(super) upload: Option<Arc<Upload>>,
    /// The input, if it was needed before the handler's turn. The lock only makes it `Sync`.
    pub(crate) decoded: Option<Mutex<Box<dyn Any + Send>>>,
}

impl RawInput {
    /// The procedure's route starts at `route_start` in the path, after the prefix of its mount.
    /// `body` is `None` for a `GET`, whose input is in the query.
    pub const fn new(
        protocol: Protocol,
        uri: Uri,
        route_start: usize,
        body: Option<Bytes>,
    ) -> Self {
        Self { protocol, uri, route_start, body, upload: None, decoded: None }
    }

    /// Takes `upload` for the body.
    #[must_use]
    pub fn with_upload(self, upload: Upload) -> Self {
        Self { body: Some(Bytes::new()), upload: Some(Arc::new(upload)), ..self }
    }

    /// Whether there is a body, and it has no bytes.
    pub(super) fn has_empty_body(&self) -> bool {
        self.upload.is_none() && self.body.as_ref().is_some_and(Bytes::is_empty)
    }

    /// The input as it was sent, for a log. `None` if it is malformed.
    pub(crate) fn preview(&self, format: &Format, headers: &HeaderMap) -> Option<Value> {
        let to_json = |input: &Node<'_>| Ok(serde_json::to_value(input)?);
        self.read(format, headers, None, to_json).ok()
    }

    pub(crate) fn decode<I: DeserializeOwned>(
        &self,
        format: &Format,
        headers: &HeaderMap,
    ) -> Result<I, Error> {
        let Some(shape) = format.input else {
            let unit =
                |_: &Node<'_>| Ok(I::deserialize(UnitDeserializer::<de::value::Error>::new())?);
            return self.read(format, headers, None, unit);
        };
        let coerce = self.protocol != Protocol::Rpc;
        let target = Target { shapes: &format.shapes, shape, coerce };
        let size = self.body.as_ref().map_or(0, Bytes::len)
            + self.upload.as_deref().map_or(0, Upload::bytes_in_memory)
            + self.uri.query().map_or(0, str::len);
        let direct = |json: &str, params: &[(&str, Node<'_>)], tags: &[Node<'_>]| {
            decode::direct(target, json, params, tags)
        };
        self.read(format, headers, Some(&direct), |input| decode::checked(target, input, size))
    }

    /// Offers plain JSON to `direct`, and gives whatever that does not take to `from_tree`.
    pub(super) fn read<T>(
        &self,
        format: &Format,
        headers: &HeaderMap,
        direct: Option<Direct<'_, T>>,
        from_tree: impl FnOnce(&Node<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let query = self.uri.query().unwrap_or_default();
        let is_empty = self.has_empty_body();
        let data;
        let body = match (&self.body, self.protocol) {
            (Some(_), Protocol::Rpc) if is_empty => Body::Json(""),
            // Elsewhere zero bytes can be the input: an empty string or an empty file.
            (Some(_), _) if is_empty && rest::wants_object(format) => Body::empty(headers),
            (Some(bytes), _) => match &self.upload {
                Some(upload) => upload.body()?,
                None => Body::classify(headers, bytes)?,
            },
            (None, Protocol::Tool) => Body::Json("{}"),
            (None, Protocol::Rest) if query.is_empty() => Body::Json("{}"),
            (None, Protocol::Rest) => Body::UrlEncoded(query),
            (None, Protocol::Rpc) => {
                data = url::parameter(query, "data")?.unwrap_or_default();
                Body::Json(&data)
            }
        };
        let params = match self.protocol {
            Protocol::Rpc | Protocol::Tool => Vec::new(),
            Protocol::Rest => rest::params(format, self),
        };
        if let (Some(direct), Body::Json(json)) = (direct, &body) {
            let value = match self.protocol {
                Protocol::Rpc => rpc::split(json).and_then(|(json, tags)| direct(json, &[], &tags)),
                Protocol::Rest if format.procedure.detailed_input => None,
                Protocol::Rest if !rest::query_beside_body(format, self).is_empty() => None,
                Protocol::Rest => direct(json, &params, &[]),
                Protocol::Tool if tool::are_the_input(format) => direct(json, &[], &[]),
                Protocol::Tool => None,
            };
            if let Some(value) = value {
                return Ok(value);
            }
        }
        let mended;
        let body = match body {
            Body::Json(json) => {
                mended = mend_surrogates(json);
                Body::Json(&mended)
            }
            Body::Multipart(mut parts) if self.protocol == Protocol::Rpc => {
                for Part { content, .. } in &mut parts {
                    if let Content::Text(json) = content {
                        *json = mend_surrogates(json).into_owned();
                    }
                }
                Body::Multipart(parts)
            }
            other => other,
        };
        from_tree(&match self.protocol {
            Protocol::Rpc => rpc::input(&body)?,
            Protocol::Rest => rest::input(format, self, headers, params, &body)?,
            Protocol::Tool => tool::input(format, &body)?,
        })
    }
}
