//! From a request's headers to a command's envelope.

use http::HeaderMap;
use netscript_core::contract::IDEMPOTENCY_KEY;
use netscript_core::router::SentInput;

use super::{Actor, Envelope, TraceContext};
use crate::{Context, Error};

/// Stands for a key that is wanted but missing or unreadable. The executor refuses it in its turn.
const UNUSABLE_KEY: &str = "";

/// The caller as an actor, or a 401.
pub(super) fn actor_of<Cx>(cx: &Context<Cx>) -> Result<Actor, Error> {
    let principal = cx.principal()?;
    Ok(Actor::principal_with_scheme(principal.subject(), principal.scheme().as_str()))
}

pub(super) fn envelope_of<Cx>(cx: &Context<Cx>, actor: Actor) -> Envelope {
    let mut envelope = Envelope::new(actor, cx.request_id());
    let sent = cx.extensions().get::<SentInput>();
    let in_field = sent.and_then(SentInput::key);
    let key = match (in_field.as_deref(), key_in(cx.headers())) {
        (Some(field), Some(header)) if field != header => Some(UNUSABLE_KEY),
        (field, header) => field.or(header),
    };
    // What the contract publishes of the key holds, whatever the command's definition says.
    let demanded = cx.procedure().requires_key().then_some(UNUSABLE_KEY);
    if let Some(key) = key.or(demanded) {
        envelope = envelope.with_key(key);
    } else if cx.procedure().is_idempotent() {
        envelope = envelope.with_optional_key();
    }
    if let Some(field) = cx.procedure().key_field() {
        envelope = envelope.with_key_field(field);
    }
    if let Some(sent) = sent.cloned() {
        envelope = envelope.with_sent_input(move || sent.outline());
    }
    if let Some(service) = cx.procedure().service() {
        envelope = envelope.with_service(service);
    }
    if let Some(trace) = trace_of(cx) {
        envelope = envelope.with_trace(trace);
    }
    envelope
}

fn key_in(headers: &HeaderMap) -> Option<&str> {
    let mut keys = headers.get_all(IDEMPOTENCY_KEY).iter().map(|line| {
        let text = str::from_utf8(line.as_bytes().trim_ascii()).unwrap_or(UNUSABLE_KEY);
        text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text)
    });
    let first = keys.next()?;
    Some(if keys.all(|other| other == first) { first } else { UNUSABLE_KEY })
}

fn trace_of<Cx>(cx: &Context<Cx>) -> Option<TraceContext> {
    let (parent, state) = cx.onward_trace()?;
    TraceContext::from_headers(Some(&parent), state.as_deref())
}
