use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::ConnectInfo;
use http::{Extensions, HeaderMap, HeaderName, HeaderValue};

use super::detach::Write;
use crate::auth::Admission;
use crate::lifecycle::Lifecycle;
use crate::telemetry::RequestTrace;

/// The id in a request's log lines. Layers and raw routes find it in the request's extensions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RequestId(pub(crate) HeaderValue);

impl RequestId {
    pub(crate) const HEADER: HeaderName = HeaderName::from_static("x-request-id");

    /// The caller's `X-Request-ID` if that is 1 to 128 visible ASCII characters, or else a new one.
    fn of(headers: &HeaderMap) -> Self {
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

/// What the pipeline knows about a request. It crosses a layer in the extensions, both ways.
#[derive(Clone)]
pub(super) struct Exchange {
    pub(super) request_id: RequestId,
    pub(super) peer: Option<SocketAddr>,
    /// One bit for each limiter that has counted the request.
    pub(super) counted: u64,
    pub(super) admission: Admission,
    /// `None` if the request cannot reach a handler that writes.
    pub(super) write: Option<Arc<Write>>,
    pub(super) trace: RequestTrace,
}

impl Exchange {
    pub(super) fn new(
        headers: &HeaderMap,
        peer: Option<SocketAddr>,
        if_it_may_write: Option<&Arc<Lifecycle>>,
    ) -> Self {
        Self {
            request_id: RequestId::of(headers),
            peer,
            counted: 0,
            admission: Admission::default(),
            write: if_it_may_write.map(Write::new),
            trace: RequestTrace::default(),
        }
    }

    /// Lets the application's code see the request's id, peer and principal.
    pub(super) fn expose(&self, extensions: &mut Extensions) {
        extensions.insert(self.request_id.clone());
        if let Some(peer) = self.peer {
            extensions.insert(ConnectInfo(peer));
        }
        if let Some(principal) = &self.admission.principal {
            extensions.insert(principal.clone());
        }
    }
}
