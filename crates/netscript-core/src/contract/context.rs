use std::fmt;
use std::net::SocketAddr;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use http::header::{IntoHeaderName, SET_COOKIE};
use http::{Extensions, HeaderMap, HeaderValue};

use super::{Cookie, Principal, find_cookie};
use crate::{BoxError, Error, ProcedureInfo};

/// One call of a procedure: who made it, with which headers, and your own context `Cx`, to which
/// this dereferences.
#[derive(Clone)]
pub struct Context<Cx = ()> {
    shared: Arc<Shared>,
    extensions: Extensions,
    custom: Cx,
}

/// What the clones of a context have in common.
struct Shared {
    call: Call,
    /// `None` until a header is set, which most calls never do.
    response_headers: Mutex<Option<HeaderMap>>,
    /// `None` unless the procedure is idempotent.
    is_safe_to_repeat: Option<Arc<AtomicBool>>,
}

/// What a host knows about a call.
#[derive(Clone)]
#[allow(missing_debug_implementations)] // The headers hold credentials.
pub struct Call {
    /// The procedure that the request matched.
    pub procedure: Arc<ProcedureInfo>,
    /// The request's headers.
    pub headers: HeaderMap,
    /// The id in the request's log lines.
    pub request_id: HeaderValue,
    /// The authenticated caller.
    pub principal: Option<Principal>,
    /// The other end of the socket.
    pub peer: Option<SocketAddr>,
    /// Whether handlers see the W3C trace headers.
    pub trace_context: bool,
    /// Gives the `traceparent` and `tracestate` of the current span, if the host records spans.
    pub span_headers: fn() -> Option<(String, Option<String>)>,
}

/// Builds your own context for a call, from the contract's implementation `State`.
///
/// It runs after authorization and before the input is read, once for each call or batch item.
///
/// ```
/// # use netscript_contract::prelude::*;
/// # struct Shop;
/// struct Tenant(String);
///
/// impl FromCall<Shop> for Tenant {
///     async fn from_call(_: &Shop, cx: &Context) -> Result<Self, Error> {
///         let claim = cx.principal()?.claims().get("tenant").and_then(|claim| claim.as_str());
///         Ok(Tenant(claim.ok_or(Error::forbidden("No tenant"))?.to_owned()))
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be built for a call to `{State}`",
    note = "implement `FromCall<{State}>` for it, or write `type Cx = ();`"
)]
pub trait FromCall<State: ?Sized>: Sized + Send + Sync + 'static {
    /// The context, or the error that refuses the call.
    fn from_call(state: &State, cx: &Context) -> impl Future<Output = Result<Self, Error>> + Send;
}

#[diagnostic::do_not_recommend]
impl<State: ?Sized> FromCall<State> for () {
    fn from_call(_: &State, _: &Context) -> impl Future<Output = Result<(), Error>> + Send {
        std::future::ready(Ok(()))
    }
}

impl Context {
    pub(crate) fn new(call: Call, extensions: Extensions) -> Self {
        let is_safe_to_repeat = call.procedure.is_idempotent().then(Arc::default);
        let shared = Shared { call, response_headers: Mutex::new(None), is_safe_to_repeat };
        Self { shared: Arc::new(shared), extensions, custom: () }
    }

    /// An anonymous call with no headers, for calling a handler in a unit test.
    ///
    /// ```
    /// # use netscript_contract::prelude::*;
    /// # struct Tenant(&'static str);
    /// let cx = Context::test().with_principal(Principal::new("ada")).with(Tenant("acme"));
    /// assert_eq!((cx.principal().unwrap().subject(), cx.0), ("ada", "acme"));
    /// ```
    pub fn test() -> Self {
        let call = Call {
            procedure: Arc::new(ProcedureInfo::named("test".into())),
            headers: HeaderMap::new(),
            request_id: HeaderValue::from_static("test"),
            principal: None,
            peer: None,
            trace_context: true,
            span_headers: || None,
        };
        Self::new(call, Extensions::new())
    }
}

impl<Cx> Context<Cx> {
    /// The same call with `custom` as its own context.
    pub fn with<Other>(self, custom: Other) -> Context<Other> {
        Context { shared: self.shared, extensions: self.extensions, custom }
    }

    fn edit_call(self, edit: impl FnOnce(&mut Call)) -> Self {
        let mut call = self.shared.call.clone();
        edit(&mut call);
        let response_headers = Mutex::new(self.shared.response_headers().clone());
        let is_safe_to_repeat = self.shared.is_safe_to_repeat.clone();
        Self { shared: Arc::new(Shared { call, response_headers, is_safe_to_repeat }), ..self }
    }

    /// The same call, made by `principal`. For tests: no guard sees it.
    #[must_use]
    pub fn with_principal(self, principal: Principal) -> Self {
        self.edit_call(|call| call.principal = Some(principal))
    }

    /// The same call with a request header set. For tests.
    ///
    /// # Panics
    ///
    /// If the name or the value is not valid in a header.
    #[must_use]
    pub fn with_header(self, name: &'static str, value: &str) -> Self {
        let name: http::HeaderName = name.parse().expect("a valid header name");
        let value = value.parse().expect("a valid header value");
        self.edit_call(|call| drop(call.headers.insert(name, value)))
    }

    /// The caller, or a 401 if authentication did not run for this call.
    pub fn principal(&self) -> Result<&Principal, Error> {
        self.try_principal().ok_or_else(|| Error::new("UNAUTHORIZED"))
    }

    /// The caller, if authentication ran for this call.
    pub fn try_principal(&self) -> Option<&Principal> {
        self.shared.call.principal.as_ref()
    }

    /// The procedure being called.
    pub fn procedure(&self) -> &ProcedureInfo {
        &self.shared.call.procedure
    }

    /// The id that the request's log lines and its response carry.
    pub fn request_id(&self) -> &str {
        self.shared.call.request_id.to_str().unwrap_or_default()
    }

    /// The other end of the socket, which behind a proxy is the proxy.
    pub fn peer(&self) -> Option<SocketAddr> {
        self.shared.call.peer
    }

    /// The request's headers.
    pub fn headers(&self) -> &HeaderMap {
        &self.shared.call.headers
    }

    /// The first request header with this name, if it is UTF-8.
    pub fn header(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.headers().get(name)?.as_bytes()).ok()
    }

    /// The value of the first cookie with this name, not decoded.
    pub fn cookie(&self, name: &str) -> Option<&str> {
        find_cookie(self.headers(), name)
    }

    /// The W3C `traceparent` header as it was received.
    pub fn traceparent(&self) -> Option<&str> {
        self.header("traceparent").filter(|_| self.shared.call.trace_context)
    }

    /// The W3C `tracestate` header as it was received.
    pub fn tracestate(&self) -> Option<&str> {
        self.header("tracestate").filter(|_| self.shared.call.trace_context)
    }

    /// The `traceparent` and `tracestate` for a call or an event that this call causes: those of the
    /// current span if spans are recorded, or else those that were received.
    pub fn onward_trace(&self) -> Option<(String, Option<String>)> {
        let received = || Some((self.traceparent()?.into(), self.tracestate().map(Into::into)));
        (self.shared.call.span_headers)().or_else(received)
    }

    /// The id of the last event that a reconnecting client saw.
    pub fn last_event_id(&self) -> Option<&str> {
        self.header("last-event-id")
    }

    /// Values left by tower layers and procedure middleware.
    pub const fn extensions(&self) -> &Extensions {
        &self.extensions
    }

    /// Lets middleware leave a value for the handler.
    pub const fn extensions_mut(&mut self) -> &mut Extensions {
        &mut self.extensions
    }

    /// Sets a header on the response, be that a success or an error. Fails if `value` is not
    /// valid in a header.
    pub fn set_header<V>(&self, name: impl IntoHeaderName, value: V) -> Result<(), Error>
    where
        V: TryInto<HeaderValue, Error: Into<BoxError>>,
    {
        let value = value.try_into().map_err(Error::internal)?;
        self.shared.response_headers().get_or_insert_default().insert(name, value);
        Ok(())
    }

    /// Adds a cookie to the response. Fails if it has a character that cookies forbid.
    pub fn set_cookie(&self, cookie: Cookie) -> Result<(), Error> {
        let value = HeaderValue::try_from(cookie)?;
        self.shared.response_headers().get_or_insert_default().append(SET_COOKIE, value);
        Ok(())
    }

    /// The response headers set so far, on this context or a clone of it.
    pub fn response_headers(&self) -> HeaderMap {
        self.shared.response_headers().clone().unwrap_or_default()
    }

    /// Says that this call of an `idempotent` procedure is safe to repeat although it runs no
    /// command: it changes nothing, or it passes its `Idempotency-Key` on to a system that keeps
    /// the receipt. `cx.execute` says so for you.
    ///
    /// Clients retry such a procedure. So a success that did neither is a 500, with a log line
    /// that names the procedure.
    pub fn confirm_idempotent(&self) {
        self.shared.is_safe_to_repeat.iter().for_each(|flag| flag.store(true, Ordering::Relaxed));
    }

    /// Tells, once the handler has run, whether it broke the promise of `idempotent`.
    pub(crate) fn is_unconfirmed_later(&self) -> impl FnOnce() -> bool + use<Cx> {
        let flag = self.shared.is_safe_to_repeat.clone();
        move || flag.is_some_and(|flag| !flag.load(Ordering::Relaxed))
    }

    /// Gives the response headers once the handler, which consumes the context, has run.
    pub(crate) fn take_response_headers_later(
        &self,
    ) -> impl FnOnce() -> Option<HeaderMap> + use<Cx> {
        let shared = Arc::clone(&self.shared);
        move || shared.response_headers().take()
    }
}

impl Shared {
    fn response_headers(&self) -> MutexGuard<'_, Option<HeaderMap>> {
        self.response_headers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<Cx> Deref for Context<Cx> {
    type Target = Cx;

    fn deref(&self) -> &Cx {
        &self.custom
    }
}

impl<Cx> DerefMut for Context<Cx> {
    fn deref_mut(&mut self) -> &mut Cx {
        &mut self.custom
    }
}

impl<Cx> fmt::Debug for Context<Cx> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("procedure", &self.procedure().name())
            .field("request_id", &self.request_id())
            .finish_non_exhaustive()
    }
}
