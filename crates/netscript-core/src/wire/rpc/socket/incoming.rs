//! What a client sends.

use std::borrow::Cow;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderName, HeaderValue, Method, Uri};
use percent_encoding::utf8_percent_encode;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::DELIMITER;
use crate::BoxError;
use crate::contract::PATH;
use crate::wire::rpc::headers::{Headers, Text};

/// The most that a message may hold besides its body.
pub const MAX_HEAD_BYTES: usize = 128 << 10;

/// The longest id, which every answer repeats.
pub const MAX_ID_BYTES: usize = 128;

const MAX_HEADERS: usize = 100;

/// One message. An id is the JSON that the client wrote for it.
#[derive(Debug)]
pub enum Incoming<'a> {
    /// A call, or what is wrong with it.
    Request(&'a str, Result<Request, String>),
    /// The client wants nothing more for this id.
    Abort(&'a str),
    /// A part of an input stream, which no procedure takes.
    Event,
}

/// A call, as the client claims it.
#[derive(Debug, Default)]
pub struct Request {
    /// Its method.
    pub method: Method,
    /// Its URL, under the mount.
    pub uri: Uri,
    /// The headers that it adds.
    pub headers: Vec<(HeaderName, HeaderValue)>,
    /// Its envelope, or its multipart body.
    pub body: Bytes,
}

#[derive(Deserialize)]
struct Written<'a> {
    #[serde(borrow)]
    i: Option<&'a RawValue>,
    t: Option<u8>,
    #[serde(borrow)]
    p: Option<Payload<'a>>,
    /// oRPC 2 has this in place of `i`.
    kind: Option<IgnoredAny>,
}

/// The keys stay unread until the kind and the size are known.
#[derive(Deserialize)]
struct Payload<'a> {
    #[serde(borrow)]
    u: Option<Text<'a>>,
    #[serde(borrow, default, deserialize_with = "even_null")]
    b: Option<&'a RawValue>,
    #[serde(borrow)]
    h: Option<&'a RawValue>,
    #[serde(borrow)]
    m: Option<&'a RawValue>,
}

fn even_null<'de, D: Deserializer<'de>>(json: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(json).map(Some)
}

impl<'a> Incoming<'a> {
    /// Reads a message that came to the RPC mount `mount`. An error is for one that has no id to
    /// answer under.
    pub fn read(message: &'a Bytes, is_binary: bool, mount: &str) -> Result<Self, &'static str> {
        const NO_ID: &str = "A message must be a JSON object with the id of its call in `i`";
        let delimiter = is_binary.then(|| memchr::memchr(DELIMITER, message)).flatten();
        let json = str::from_utf8(&message[..delimiter.unwrap_or(message.len())])
            .map_err(|_| "A message must be UTF-8")?;
        let written: Written<'_> = match serde_json::from_str(json) {
            Ok(written) if json.trim_start().starts_with('{') => written,
            Ok(_) => return Err(NO_ID),
            Err(problem) => {
                let id = id_at_start(json.as_bytes()).ok_or(NO_ID)?;
                return Ok(Self::Request(id, Err(malformed(problem.into()))));
            }
        };
        let id = written.i.and_then(usable).ok_or(match written.kind {
            Some(_) => "This service speaks oRPC 1, and the caller speaks oRPC 2",
            None => NO_ID,
        })?;
        let request = match (written.t, written.p) {
            (Some(3), _) => return Ok(Self::Event),
            (Some(4), _) => return Ok(Self::Abort(id)),
            (None | Some(1), Some(payload)) => {
                let files = delimiter.map(|at| message.slice(at + 1..));
                payload.request(message, json.len(), files, mount)
            }
            (None | Some(1), None) => Err("it has no payload in `p`".into()),
            (Some(_), _) => Err("its kind in `t` is unknown".into()),
        };
        Ok(Self::Request(id, request.map_err(malformed)))
    }
}

impl Payload<'_> {
    fn request(
        self,
        message: &Bytes,
        json_bytes: usize,
        files: Option<Bytes>,
        mount: &str,
    ) -> Result<Request, BoxError> {
        let envelope = self.b.map_or("", RawValue::get);
        if json_bytes - envelope.len() > MAX_HEAD_BYTES {
            return Err(format!("it has over {MAX_HEAD_BYTES} bytes besides its body").into());
        }
        let Text(path) = self.u.filter(|it| it.0.starts_with('/')).ok_or("`u` must be a path")?;
        let target = [mount, &Cow::from(utf8_percent_encode(&path, PATH))].concat();
        let Headers(headers) = self.h.map(parse).transpose()?.unwrap_or_default();
        if headers.len() > MAX_HEADERS {
            return Err(format!("it has over {MAX_HEADERS} headers").into());
        }
        let is_stream = |(name, value): &(HeaderName, HeaderValue)| {
            name == CONTENT_TYPE && value.as_bytes().starts_with(b"text/event-stream")
        };
        let body = match files {
            Some(files) => files,
            // No bytes would pass for no input. With some, it is refused as it is over HTTP.
            None if envelope.is_empty() && headers.iter().any(is_stream) => Bytes::from("\n"),
            None => message.slice_ref(envelope.as_bytes()),
        };
        let method = match self.m {
            Some(method) => parse::<Text<'_>>(method)?.0.parse()?,
            None => Method::POST,
        };
        Ok(Request { method, uri: target.try_into()?, headers, body })
    }
}

fn parse<'a, T: Deserialize<'a>>(json: &'a RawValue) -> serde_json::Result<T> {
    serde_json::from_str(json.get())
}

/// The id of a message of which only the start can be read. Clients write it first.
pub fn id_at_start(start: &[u8]) -> Option<&str> {
    let rest = start.strip_prefix(br#"{"i":"#)?;
    usable(Deserialize::deserialize(&mut serde_json::Deserializer::from_slice(rest)).ok()?)
}

/// The first versions of oRPC 1 number their calls, and later ones name them.
fn usable(id: &RawValue) -> Option<&str> {
    let is_scalar = id.get().starts_with(|first: char| first == '"' || first.is_ascii_digit());
    (is_scalar && id.get().len() <= MAX_ID_BYTES).then_some(id.get())
}

fn malformed(problem: BoxError) -> String {
    format!("Malformed message: {}", problem.to_string().chars().take(200).collect::<String>())
}
