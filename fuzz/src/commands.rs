use netscript_service::commands::{CanonicalJson, TraceContext};
use netscript_service::http::HeaderValue;
use serde_json::Value;

/// What is accepted can be sent on as a header, and reads back the same.
pub fn trace_context(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else { return };
    let (parent, state) =
        text.split_once('|').map_or((text, None), |(parent, state)| (parent, Some(state)));
    let Ok(trace) = TraceContext::new(parent, state) else { return };
    assert!(trace.headers().all(|(_, value)| HeaderValue::from_bytes(value.as_bytes()).is_ok()));
    assert_eq!(TraceContext::new(trace.traceparent(), trace.tracestate()).unwrap(), trace);
}

/// Canonical text is a fixed point, and no other text parses.
pub fn canonical_json(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else { return };
    if let Ok(parsed) = CanonicalJson::parse(text) {
        assert_eq!(CanonicalJson::encode(parsed.as_value()).unwrap().as_str(), text);
    }
    let Some(encoded) =
        serde_json::from_str::<Value>(text).ok().and_then(|v| CanonicalJson::encode(&v).ok())
    else {
        return;
    };
    assert_eq!(CanonicalJson::parse(encoded.as_str()).unwrap().as_str(), encoded.as_str());
}
