use std::fmt;
use std::sync::Arc;

use http::HeaderMap;
use serde_json::Value;

use super::Endpoint;
use crate::Context;
use crate::wire::{Protocol, RawInput, tool};

/// The input of an idempotent procedure as it was sent. It is among the call's extensions.
#[derive(Clone)]
pub struct SentInput(Arc<(Arc<Endpoint>, RawInput, HeaderMap)>);

impl SentInput {
    pub(super) fn keep(cx: &mut Context, endpoint: &Arc<Endpoint>, input: &RawInput) {
        if cx.procedure().is_idempotent() {
            let sent = (Arc::clone(endpoint), input.copy(), cx.headers().clone());
            cx.extensions_mut().insert(Self(Arc::new(sent)));
        }
    }

    /// The text in the procedure's [key field](crate::ProcedureInfo::key_field).
    pub fn key(&self) -> Option<String> {
        let (endpoint, input, headers) = &*self.0;
        input.key(&endpoint.format, headers)
    }

    /// The argument that carries the key, if this is the call of a tool.
    pub fn key_argument(&self) -> Option<&'static str> {
        let (endpoint, input, _) = &*self.0;
        let own = endpoint.procedure().key_field;
        (input.protocol == Protocol::Tool).then(|| own.unwrap_or(tool::KEY))
    }

    /// Its lists and objects, and each `null`, `false`, `0` and `""`, with `true` for every other value.
    pub fn outline(&self) -> Option<Value> {
        let (endpoint, input, headers) = &*self.0;
        input.outline(&endpoint.format, headers)
    }
}

impl fmt::Debug for SentInput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SentInput").finish_non_exhaustive()
    }
}
