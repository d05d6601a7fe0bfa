use std::collections::HashSet;

use crate::text::is_lower_hex;
use crate::{EnvelopeReason, Failure, FailureKind};

/// A valid W3C trace context, kept byte for byte.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TraceContext {
    traceparent: String,
    tracestate: Option<String>,
}

impl TraceContext {
    /// Checks the two headers. Fails with `invalid_envelope` and the reason `trace_context`.
    pub fn new(traceparent: &str, tracestate: Option<&str>) -> Result<Self, Failure> {
        if !is_traceparent(traceparent) || !tracestate.is_none_or(is_tracestate) {
            return Err(FailureKind::InvalidEnvelope(EnvelopeReason::TraceContext).into());
        }
        Ok(Self { traceparent: traceparent.to_owned(), tracestate: tracestate.map(str::to_owned) })
    }

    /// The context in a message's headers. As W3C Trace Context asks, a bad `tracestate` is dropped
    /// alone, and a bad `traceparent` with it.
    pub fn from_headers(traceparent: Option<&str>, tracestate: Option<&str>) -> Option<Self> {
        let parent = traceparent?;
        Self::new(parent, tracestate).or_else(|_| Self::new(parent, None)).ok()
    }

    pub(crate) fn columns(trace: Option<&Self>) -> (Option<String>, Option<String>) {
        let trace = trace.cloned().map(|it| (Some(it.traceparent), it.tracestate));
        trace.unwrap_or_default()
    }

    /// The `traceparent` header.
    pub fn traceparent(&self) -> &str {
        &self.traceparent
    }

    /// The `tracestate` header, which may be present and empty.
    pub fn tracestate(&self) -> Option<&str> {
        self.tracestate.as_deref()
    }

    /// The headers that are present, as names and values.
    pub fn headers(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let tracestate = self.tracestate().map(|state| ("tracestate", state));
        [("traceparent", self.traceparent())].into_iter().chain(tracestate)
    }
}

fn is_traceparent(text: &str) -> bool {
    let groups: Vec<_> = text.splitn(5, '-').collect();
    let [version, trace_id, parent_id, flags, suffix @ ..] = groups.as_slice() else {
        return false;
    };
    let is_id =
        |id: &str, digits| is_lower_hex(id, digits) && id.bytes().any(|digit| digit != b'0');
    text.len() <= 512
        && text.bytes().all(|byte| byte == b'\t' || !byte.is_ascii_control())
        && is_lower_hex(version, 2)
        && *version != "ff"
        && is_id(trace_id, 32)
        && is_id(parent_id, 16)
        && is_lower_hex(flags, 2)
        && (*version != "00" || suffix.is_empty())
}

fn is_tracestate(text: &str) -> bool {
    let mut keys = HashSet::new();
    let mut members = text
        .split(',')
        .map(|member| member.trim_matches([' ', '\t']))
        .filter(|member| !member.is_empty());
    text.len() <= 512
        && text.split(',').count() <= 32
        && members.all(|member| {
            member.split_once('=').is_some_and(|(key, value)| {
                is_state_key(key) && is_state_value(value) && keys.insert(key)
            })
        })
}

fn is_state_key(key: &str) -> bool {
    let is_word = |word: &str, longest| {
        word.len() <= longest
            && word
                .bytes()
                .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'*' | b'/' | b'-'))
    };
    let is_name = |word: &str, longest| {
        word.starts_with(|c: char| c.is_ascii_lowercase()) && is_word(word, longest)
    };
    match key.split_once('@') {
        Some((tenant, system)) => {
            tenant.starts_with(|c: char| c.is_ascii_alphanumeric())
                && is_word(tenant, 241)
                && is_name(system, 14)
        }
        None => is_name(key, 256),
    }
}

fn is_state_value(value: &str) -> bool {
    (1..=256).contains(&value.len())
        && value.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'=')
}
