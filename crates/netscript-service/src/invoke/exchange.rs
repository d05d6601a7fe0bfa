use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::ConnectInfo;
use http::{Extensions, HeaderMap, HeaderName, HeaderValue, Response};

use super::detach::Write;
use crate::auth::Admission;
use crate::observe::telemetry::RequestTrace;
use crate::rate_limit::Tally;
use crate::support::Share;

/// The id in a request's log lines. Layers and raw routes find it in the request's extensions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RequestId(pub(crate) HeaderValue);

impl RequestId {
    pub(crate) const HEADER: HeaderName = HeaderName::from_static("x-request-id");

    /// The caller's `X-Request-ID` if that is 1 to 128 visible ASCII characters, or else a new one.
    pub(crate) fn of(headers: &HeaderMap) -> Self {
        let is_usable = |id: &&HeaderValue| {
            (1..=128).contains(&id.len()) && id.as_bytes().iter().all(u8::is_ascii_graphic)
        };
        Self(headers.get(Self::HEADER).filter(is_usable).cloned().unwrap_or_else(|| {
            let bits = fastrand::u32(..) as usize;
            let digits: [u8; 8] =
                std::array::from_fn(|at| b"0123456789abcdef"[bits >> (4 * at) & 15]);
            HeaderValue::from_bytes(&digits).unwrap_or(HeaderValue::from_static("-"))
        }))
    }

    /// The id.
    pub fn as_str(&self) -> &str {
        self.0.to_str().unwrap_or_default()
    }
}

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// What the service has learnt about a call.
pub(crate) struct Exchange {
    pub(crate) request_id: RequestId,
    pub(crate) peer: Option<SocketAddr>,
    pub(super) tally: Tally,
    pub(crate) admission: Admission,
    pub(crate) write: Option<Arc<Write>>,
    pub(crate) trace: RequestTrace,
    /// Whether the transport logs a line for this call alone.
    pub(crate) is_logged: bool,
    /// What its body takes of the memory budget.
    pub(super) share: Share,
}

impl Exchange {
    pub(crate) fn new(
        headers: &HeaderMap,
        peer: Option<SocketAddr>,
        write: Option<Arc<Write>>,
    ) -> Self {
        Self {
            request_id: RequestId::of(headers),
            peer,
            tally: Tally::default(),
            admission: Admission::default(),
            write,
            trace: RequestTrace::default(),
            is_logged: false,
            share: Share::default(),
        }
    }

    /// For the same request under a route that has yet to be judged.
    pub(crate) fn onward(&self) -> Self {
        Self {
            request_id: self.request_id.clone(),
            peer: self.peer,
            tally: self.tally.rerouted(),
            admission: Admission::default(),
            write: self.write.clone(),
            trace: self.trace.clone(),
            is_logged: self.is_logged,
            share: Share::default(),
        }
    }

    /// Takes the share of a body that the transport has already read.
    pub(crate) fn cover(&mut self, body: Share) {
        self.share = body;
    }

    /// Takes over from one of a bundle's calls what belongs on the bundle's own answer.
    pub(crate) fn absorb(&mut self, part: &mut Self) {
        self.admission.absorb(&mut part.admission);
    }

    /// Adds the headers that the guards and the quotas have for the call's answer.
    pub(crate) fn decorate<B>(&mut self, answer: &mut Response<B>) {
        self.admission.decorate(answer.status(), answer.headers_mut());
        self.tally.decorate(answer.headers_mut());
    }

    /// Lets the application's code see the request's id, peer and principal.
    pub(crate) fn expose(&self, extensions: &mut Extensions) {
        extensions.insert(self.request_id.clone());
        if let Some(peer) = self.peer {
            extensions.insert(ConnectInfo(peer));
        }
        if let Some(principal) = &self.admission.principal {
            extensions.insert(principal.clone());
        }
    }
}
