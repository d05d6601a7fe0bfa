//! Spans under an application's own subscriber.

use std::sync::Mutex;

use netscript_service::ResponseFuture;
use netscript_service::prelude::*;
use opentelemetry::trace::{SpanKind, TracerProvider};
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{SdkTracerProvider, SpanData, SpanExporter};
use serde_json::Value;
use tower::util::MapFutureLayer;
use tracing::Instrument;
use tracing_subscriber::layer::SubscriberExt;

use crate::support::{echo, public, send};

#[derive(Clone, Debug, Default)]
struct Exported(Arc<Mutex<Vec<SpanData>>>);

impl SpanExporter for Exported {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        self.0.lock().unwrap().extend(batch);
        Ok(())
    }
}

#[tokio::test]
async fn the_server_span_follows_the_caller_or_else_the_host_and_is_found_through_layers() {
    let exported = Exported::default();
    let provider = SdkTracerProvider::builder().with_simple_exporter(exported.clone()).build();
    let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("test"));
    // With a single subscriber, tracing would cache what other tests' threads find: no interest.
    let _second = tracing::Dispatch::new(tracing_subscriber::registry());
    let _guard = tracing::subscriber::set_default(tracing_subscriber::registry().with(layer));
    let spanned = |inner: ResponseFuture| inner.instrument(tracing::info_span!("layer"));
    let app = public(echo::<Value>()).layer(MapFutureLayer::new(spanned)).build().unwrap();

    let traceparent = ("traceparent", "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01");
    for headers in [&[traceparent][..], &[]] {
        let request = send(&app, "POST /api/echo", headers, r#"{"a":1}"#);
        assert_eq!(request.instrument(tracing::info_span!("host")).await.status(), 200);

        let spans = std::mem::take(&mut *exported.0.lock().unwrap());
        let named = |name| spans.iter().find(|span| span.name == name).unwrap();
        let (server, host) = (named("POST /api/echo"), named("host").span_context.span_id());
        let parent = if headers.is_empty() { host.to_string() } else { "00f067aa0ba902b7".into() };
        assert_eq!(
            (&server.span_kind, server.parent_span_id.to_string()),
            (&SpanKind::Server, parent)
        );
        assert_eq!(named("layer").parent_span_id, server.span_context.span_id());
        assert!(server.attributes.contains(&opentelemetry::KeyValue::new("rpc.input_keys", "a")));
    }
}
