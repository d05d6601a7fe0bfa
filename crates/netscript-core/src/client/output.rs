use http::Response;
use http::header::CONTENT_TYPE;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::{Body, EventStream, FromRemote, TransportError};
use crate::contract::is_unit;
use crate::wire::rpc::client::Envelope;
use crate::{Events, ProcedureInfo};

/// An output that a client can read: any type with `Deserialize`, or [`Events`] of such types.
#[diagnostic::on_unimplemented(
    message = "a client cannot read the output `{Self}`",
    note = "add `#[derive(Deserialize)]` to it; for a stream, to its events, its final value and its errors' data"
)]
pub trait ClientOutput: Receives<Self::Received> {
    /// What the caller gets: the type itself, or an [`EventStream`].
    type Received;
}

/// The sealed part of [`ClientOutput`].
#[allow(unreachable_pub)]
pub trait Receives<Received> {
    fn receive(
        procedure: &ProcedureInfo,
        response: Response<Body>,
        max_bytes: usize,
    ) -> impl Future<Output = Result<Received, TransportError>> + Send;
}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + 'static> ClientOutput for T {
    type Received = T;
}

impl<T: DeserializeOwned + 'static> Receives<T> for T {
    async fn receive(
        procedure: &ProcedureInfo,
        response: Response<Body>,
        max_bytes: usize,
    ) -> Result<T, TransportError> {
        let (head, body) = response.into_parts();
        let envelope = Envelope { headers: head.headers, body: body.collect(max_bytes).await? };
        value_of(procedure.name(), &envelope)
    }
}

#[diagnostic::do_not_recommend]
impl<T, Done, E> ClientOutput for Events<T, Done, E>
where
    T: DeserializeOwned + 'static,
    Done: DeserializeOwned + 'static,
    E: FromRemote,
{
    type Received = EventStream<T, Done, E>;
}

impl<T, Done, E> Receives<EventStream<T, Done, E>> for Events<T, Done, E>
where
    T: DeserializeOwned + 'static,
    Done: DeserializeOwned + 'static,
    E: FromRemote,
{
    async fn receive(
        procedure: &ProcedureInfo,
        response: Response<Body>,
        max_bytes: usize,
    ) -> Result<EventStream<T, Done, E>, TransportError> {
        let content_type = response.headers().get(CONTENT_TYPE);
        let media_type = content_type.and_then(|v| v.to_str().ok()?.parse::<mime::Mime>().ok());
        if media_type.is_none_or(|found| found.essence_str() != mime::TEXT_EVENT_STREAM) {
            return Err(TransportError::malformed(procedure.name(), "it is not an event stream"));
        }
        Ok(EventStream::new(procedure.name(), response.into_body(), max_bytes))
    }
}

pub(super) fn value_of<T: DeserializeOwned + 'static>(
    procedure: &str,
    envelope: &Envelope,
) -> Result<T, TransportError> {
    let value = match is_unit::<T>() {
        // A newer server may have given the procedure an output.
        true => envelope.value().and_then(|IgnoredAny| Envelope::of_json("").value()),
        false => envelope.value(),
    };
    value.map_err(|problem| TransportError::malformed(procedure, problem))
}
