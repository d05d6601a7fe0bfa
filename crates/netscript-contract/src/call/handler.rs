//! Handlers with their types erased, and middleware around them.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use http::Response;

use super::{Codec, Context, Endpoint, FromCall};
use crate::Error;
use crate::wire::{Payload, RawInput};

/// A procedure's encoded output, as middleware sees it.
#[derive(Debug)]
pub struct Reply(pub(crate) Response<Payload>);

type Outcome<'a> = BoxFuture<'a, Result<Reply, Error>>;

pub(super) trait Handler: Send + Sync {
    fn call<'a>(&'a self, endpoint: &'a Arc<Endpoint>, cx: Context, input: RawInput)
    -> Outcome<'a>;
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
    I: Send,
    F: Fn(Arc<State>, Context<Cx>, I) -> Fut + Send + Sync,
    Fut: Future<Output = Result<O, Error<E>>> + Send,
{
    fn call<'a>(&'a self, endpoint: &'a Arc<Endpoint>, cx: Context, raw: RawInput) -> Outcome<'a> {
        Box::pin(async move {
            let custom = Cx::from_call(&self.state, &cx).await?;
            let protocol = raw.protocol;
            let input = (self.codec.decode)(&raw, endpoint, cx.headers())?;
            let output = (self.handle)(Arc::clone(&self.state), cx.with(custom), input).await;
            (self.codec.reply)(output.map_err(Error::cast)?, endpoint, protocol)
        })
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
}

/// The rest of a call, for [middleware](crate::Router::around) to run or to refuse.
pub struct Next {
    handler: Arc<dyn Handler>,
    endpoint: Arc<Endpoint>,
    input: RawInput,
}

impl Next {
    /// Runs inner middleware, builds the context, validates the input and runs the handler.
    pub async fn run(self, cx: Context) -> Result<Reply, Error> {
        self.handler.call(&self.endpoint, cx, self.input).await
    }
}

impl fmt::Debug for Next {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Next").finish_non_exhaustive()
    }
}
