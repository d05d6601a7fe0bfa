//! Typed calls to a service, over any [`Transport`].
//!
//! `#[contract]` writes a client with one method for each procedure.
//! [`Client`] is what those methods use, and calls a [`Procedure`] without the macro.
//!
//! A method can be called if its input has `Serialize`, and its output and the data of its errors
//! have `Deserialize`. The contract itself compiles either way.

mod bearer;
mod error;
mod events;
mod options;
mod output;
mod remote;
mod transport;

use http::{HeaderName, Request};
use serde::Serialize;

pub use bearer::Bearer;
pub use error::{ClientError, FromRemote, TransportError, TransportErrorKind};
pub use events::EventStream;
pub use options::ClientOptions;
use options::Settings;
pub use output::ClientOutput;
pub use remote::RemoteError;
pub use transport::{Body, DEFAULT_MAX_RESPONSE_BYTES, Transport};

use crate::json::Node;
use crate::json::encode::{Encode, encode};
use crate::wire::sent::key_in;
use crate::wire::{Payload, rpc};
use crate::{Procedure, ProcedureInfo};

/// The header under which a repeated call has no second effect.
pub const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");

/// Calls any [`Procedure`] through a transport. Its options are those of [`ClientOptions`].
///
/// ```
/// # use netscript_contract::client::{Client, Transport};
/// # use netscript_contract::prelude::*;
/// async fn double(transport: impl Transport, n: u16) -> Result<u32, ClientError> {
///     let math = Client::new(transport).nested_under("v1.math");
///     math.call(Procedure::<u16, u32>::new("double"), n).await
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Client<T> {
    transport: T,
    settings: Settings,
}

impl<T: Transport> Client<T> {
    /// A client for the root of a service's router.
    pub fn new(transport: T) -> Self {
        Self { transport, settings: Settings::default() }
    }

    /// Calls `procedure`. For a stream, this returns once it has opened. Fails with the error that
    /// the service answers, or with a transport error if the call cannot be sent or has no usable
    /// answer.
    pub async fn call<I, O, E>(
        &self,
        procedure: Procedure<I, O, E>,
        input: I,
    ) -> Result<O::Received, ClientError<E>>
    where
        I: Serialize,
        O: ClientOutput,
        E: FromRemote,
    {
        let mut procedure = procedure.info;
        procedure.name.insert_str(0, &self.settings.name_prefix);
        let (head, payload) = self.request(&procedure, &input)?.into_parts();
        drop(input);
        let body = rpc::client::whole(payload).await.map_err(bad_input)?;
        let request = Request::from_parts(head, body);
        let response = self.transport.send(&procedure, request).await?;
        let max_bytes = self.transport.max_response_bytes();
        if response.status().is_success() {
            return Ok(O::receive(&procedure, response, max_bytes).await?);
        }
        let (head, body) = response.into_parts();
        let response = http::Response::from_parts(head, body.collect(max_bytes).await?);
        Err(RemoteError::of_response(&procedure, &response).into())
    }

    fn request(
        &self,
        procedure: &ProcedureInfo,
        input: &dyn Encode,
    ) -> Result<Request<Payload>, TransportError> {
        let Settings { mount, headers, bearer, mistake, .. } = &self.settings;
        if let Some(mistake) = mistake {
            return Err(TransportError::not_sent(mistake));
        }
        let mut request = rpc::client::request(mount, procedure, procedure.input.map(|_| input))
            .map_err(bad_input)?;
        let of_body = std::mem::replace(request.headers_mut(), headers.clone());
        let headers = request.headers_mut();
        headers.extend(of_body);
        if procedure.is_idempotent()
            && !headers.contains_key(IDEMPOTENCY_KEY)
            && !has_key_field(procedure, input)
            && let Ok(key) = uuid::Uuid::now_v7().to_string().parse()
        {
            headers.insert(IDEMPOTENCY_KEY, key);
        }
        if let Some(bearer) = bearer {
            bearer.authorize(procedure, headers)?;
        }
        Ok(request)
    }
}

fn bad_input(problem: crate::BoxError) -> TransportError {
    TransportError::not_sent(format!("Bad input: {problem}"))
}

fn has_key_field(procedure: &ProcedureInfo, input: &dyn Encode) -> bool {
    let key = || {
        let json = encode(0, |encoder| input.encode(encoder)).ok()?.json;
        key_in(&Node::parse(str::from_utf8(&json).ok()?).ok()?, procedure)
    };
    procedure.key_field.is_some() && key().is_some()
}

impl<T: Transport> ClientOptions for Client<T> {
    type Transport = T;

    fn untyped_mut(&mut self) -> &mut Self {
        self
    }
}
