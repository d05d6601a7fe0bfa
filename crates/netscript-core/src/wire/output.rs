//! An output or an error, encoded and not yet framed.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, future};
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Response, StatusCode};

use super::audit::Audit;
use super::{Download, Format, Protocol, rest, rpc, tool};
use crate::contract::Step;
use crate::json::encode::{Encode, EncodeError, Encoded, Encoder, encode};
use crate::{Error, Event, Events};

/// The `Content-Type` of JSON.
pub const JSON: HeaderValue = HeaderValue::from_static("application/json");

/// What a procedure answers.
pub enum Payload {
    /// One value, as JSON.
    Value(Bytes),
    /// A file or a form with files, as the `Content-Type` says. Without one, nothing.
    Binary(Bytes),
    /// The same, where not all of the content is in memory.
    Download(Box<Download>),
    /// A stream of values. An error ends it.
    Stream(BoxStream<'static, Result<StreamItem, Error>>),
}

/// One value of a stream, as a line of JSON.
#[derive(Debug)]
pub enum StreamItem {
    /// An event. Its id has no line break.
    Event(Event<Vec<u8>>),
    /// The final value.
    Done(Vec<u8>),
}

impl Protocol {
    /// The reply to a failed call, as JSON.
    pub fn failure(self, error: &Error) -> Response<Bytes> {
        match self.encode(256, |encoder| error.write(encoder)) {
            Ok(encoded) => response(error.status(), JSON, encoded.json.into()),
            // This one has no data, so it does encode.
            Err(cause) => self.failure(&Error::internal(cause)),
        }
    }

    pub(crate) fn reply(
        self,
        format: &Format,
        output: Option<&dyn Encode>,
    ) -> Result<Response<Payload>, Error> {
        let encoded = output.map(|output| {
            let encoded = self.encode(format.expected_output_size(), |e| output.encode(e))?;
            format.note_output_size(encoded.json.len());
            format.audit().map_or(Ok(()), |audit| audit.output(self, &encoded))?;
            Ok::<_, Error>(encoded)
        });
        Ok(match self {
            Self::Rpc => rpc::reply(encoded.transpose()?),
            Self::Rest => rest::reply(&format.procedure, encoded.transpose()?)?,
            Self::Tool => tool::reply(encoded.transpose()?),
        })
    }

    pub(crate) fn stream<T, Done, E>(
        self,
        format: &Format,
        events: Events<T, Done, E>,
    ) -> Response<Payload>
    where
        T: Encode + Send + 'static,
        Done: Encode + Send + 'static,
        E: 'static,
    {
        let audit = format.audit().cloned();
        let items = events.steps.filter_map(move |step| {
            let audit = audit.as_deref().filter(|_| cfg!(debug_assertions));
            future::ready(match step {
                Step::Event(event) => Some(self.event(&event, audit)),
                Step::End(Ok(done)) => self.done(&done, audit).transpose(),
                Step::End(Err(error)) => {
                    Some(Err(audit.into_iter().fold(error.cast(), |error, it| it.error(error))))
                }
            })
        });
        let procedure = Arc::clone(&format.procedure);
        let items = AssertUnwindSafe(items).catch_unwind().map(move |item| match item {
            Ok(item) => item.map_err(|error| error.checked_against(&procedure.errors)),
            Err(panic) => Err(Error::from_panic(panic)),
        });
        let mut reply = Response::new(Payload::Stream(items.boxed()));
        if self == Self::Rest {
            *reply.status_mut() = format.procedure.success_status();
        }
        reply
    }

    fn event<T: Encode>(
        self,
        event: &Event<T>,
        audit: Option<&Audit>,
    ) -> Result<StreamItem, Error> {
        if event.id().is_some_and(|id| id.contains(['\r', '\n', '\0'])) {
            return Err(Error::internal("an event id has a line break or a NUL"));
        }
        let line = self.line(event.data())?;
        audit.map_or(Ok(()), |audit| audit.output(self, &line))?;
        Ok(StreamItem::Event(event.carrying(line.json)))
    }

    /// `None` if there is no final value: `()`, or an `Option` that is `None`.
    fn done(self, value: &dyn Encode, audit: Option<&Audit>) -> Result<Option<StreamItem>, Error> {
        if encode(0, |e| value.encode(e)).is_ok_and(|bare| bare.json == b"null") {
            return Ok(None);
        }
        let line = self.line(value)?;
        audit.map_or(Ok(()), |audit| audit.done(self, &line))?;
        Ok(Some(StreamItem::Done(line.json)))
    }

    fn line(self, value: &dyn Encode) -> Result<Encoded, EncodeError> {
        self.encode(128, |encoder| value.encode(encoder))
    }

    /// One value, in an envelope if the protocol has one.
    pub(super) fn encode(
        self,
        capacity: usize,
        write: impl FnOnce(&mut Encoder<'_>) -> Result<(), EncodeError>,
    ) -> Result<Encoded, EncodeError> {
        match self {
            Self::Rpc => encode(capacity, |encoder| rpc::write_envelope(encoder, write)),
            Self::Rest | Self::Tool => encode(capacity, write),
        }
    }
}

/// A response with a status, a content type and a body.
pub fn response<B>(status: StatusCode, content_type: HeaderValue, body: B) -> Response<B> {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, content_type);
    response
}

impl fmt::Debug for Payload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value(json) => write!(f, "Value({} bytes)", json.len()),
            Self::Binary(bytes) => write!(f, "Binary({} bytes)", bytes.len()),
            Self::Download(download) => download.fmt(f),
            Self::Stream(_) => f.write_str("Stream"),
        }
    }
}
