//! Handlers with their types erased, and middleware around them.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use http::{HeaderMap, Response};

use super::{Codec, Endpoint, SentInput};
use crate::wire::{Format, Payload, RawInput};
use crate::{ConfigError, Context, Error, FromCall};

const RAN_NO_COMMAND: &str = "the procedure is declared `idempotent`, but it succeeded without \
    running a command, so a client's retry could repeat its write. Run the write with \
    `cx.execute(..)`, or call `cx.confirm_idempotent()` where a repeat is safe";

/// A procedure's encoded output, as middleware sees it.
#[derive(Debug)]
pub struct Reply(pub(crate) Response<Payload>);

type Outcome<'a> = BoxFuture<'a, Result<Reply, Error>>;
type Decoded = Result<Box<dyn Any + Send>, Error>;

pub(super) trait Handler: Send + Sync {
    fn call<'a>(&'a self, endpoint: &'a Arc<Endpoint>, cx: Context, input: RawInput)
    -> Outcome<'a>;

    fn decode(&self, format: &Format, input: &RawInput, headers: &HeaderMap) -> Decoded;

    fn rehearse(&self, format: &Format) -> Result<(), ConfigError>;
}

pub(super) struct Typed<State, Cx, I, O, F> {
    pub(super) state: Arc<State>,
    pub(super) handle: F,
    pub(super) codec: Codec<I, O>,
    pub(super) context: PhantomData<fn(Cx)>,
}

impl<State, Cx, I, O, E, F, Fut> Handler for Typed<State, Cx, I, O, F>
where
    State: Send + Sync,
    Cx: FromCall<State>,
    I: Send + 'static,
    F: Fn(Arc<State>, Context<Cx>, I) -> Fut + Send + Sync,
    Fut: Future<Output = Result<O, Error<E>>> + Send,
{
    fn call<'a>(
        &'a self,
        endpoint: &'a Arc<Endpoint>,
        mut cx: Context,
        mut raw: RawInput,
    ) -> Outcome<'a> {
        Box::pin(async move {
            SentInput::keep(&mut cx, endpoint, &raw);
            let custom = Cx::from_call(&self.state, &cx).await?;
            let (protocol, is_unconfirmed) = (raw.protocol, cx.is_unconfirmed_later());
            let ahead = raw.decoded.take().and_then(|any| any.into_inner().ok()?.downcast().ok());
            let input = match ahead {
                Some(input) => *input,
                None => (self.codec.decode)(&raw, &endpoint.format, cx.headers())?,
            };
            let output = (self.handle)(Arc::clone(&self.state), cx.with(custom), input).await;
            let output = output.map_err(Error::cast)?;
            if is_unconfirmed() {
                return Err(Error::internal(RAN_NO_COMMAND));
            }
            (self.codec.reply)(output, &endpoint.format, protocol).map(Reply)
        })
    }

    fn decode(&self, format: &Format, input: &RawInput, headers: &HeaderMap) -> Decoded {
        Ok(Box::new((self.codec.decode)(input, format, headers)?))
    }

    fn rehearse(&self, format: &Format) -> Result<(), ConfigError> {
        (self.codec.rehearse)(format)
    }
}

pub(super) struct Around<F> {
    pub(super) middleware: Arc<F>,
    pub(super) inner: Arc<dyn Handler>,
}

impl<F, Fut> Handler for Around<F>
where
    F: Fn(Context, Next) -> Fut + Send + Sync,
    Fut: Future<Output = Result<Reply, Error>> + Send + 'static,
{
    fn call<'a>(
        &'a self,
        endpoint: &'a Arc<Endpoint>,
        cx: Context,
        input: RawInput,
    ) -> Outcome<'a> {
        let next = Next { handler: Arc::clone(&self.inner), endpoint: Arc::clone(endpoint), input };
        Box::pin(async { (self.middleware)(cx, next).await })
    }

    fn decode(&self, format: &Format, input: &RawInput, headers: &HeaderMap) -> Decoded {
        self.inner.decode(format, input, headers)
    }

    fn rehearse(&self, format: &Format) -> Result<(), ConfigError> {
        self.inner.rehearse(format)
    }
}

/// The rest of a call, for [middleware](crate::Router::around) to run or to refuse.
pub struct Next {
    handler: Arc<dyn Handler>,
    endpoint: Arc<Endpoint>,
    input: RawInput,
}

impl Next {
    /// Runs inner middleware, builds the context, validates the input and runs the handler. Fails
    /// with the error of the first of these that does.
    pub async fn run(self, cx: Context) -> Result<Reply, Error> {
        self.handler.call(&self.endpoint, cx, self.input).await
    }
}

impl fmt::Debug for Next {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Next").finish_non_exhaustive()
    }
}
