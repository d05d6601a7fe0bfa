//! What a batch can make the service do before its items are judged.

use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::{StreamExt, stream};
use netscript_service::ServiceApp;
use netscript_service::axum::body::Body;
use netscript_service::http::Request;
use netscript_service::prelude::*;
use serde_json::json;

use super::quotas::quota;
use crate::support::{ADA, batch, echo, public, send, under, users};

const CHUNK: usize = 64 << 10;

/// Sends a batch of one call behind 4 MiB of space. Gives its status, and how much of that was read.
async fn padded(app: &ServiceApp, headers: &[(&str, &str)]) -> (u16, usize) {
    let read = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&read);
    let padding = stream::repeat(" ".repeat(CHUNK)).take(64).inspect(move |chunk| {
        counter.fetch_add(chunk.len(), Ordering::Relaxed);
    });
    let chunks = padding.chain(stream::iter([json!([{ "url": "/api/rpc/echo" }]).to_string()]));
    let request = Request::post("/api/rpc/echo/__batch__").header("x-orpc-batch", "buffered");
    let request =
        headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    let body = Body::from_stream(chunks.map(Ok::<_, BoxError>));
    (app.fetch(request.body(body).unwrap()).await.status().as_u16(), read.load(Ordering::Relaxed))
}

#[tokio::test]
async fn only_a_principal_can_make_a_guarded_service_read_a_large_batch() {
    let app = under(AuthPolicy::guarded(users()), echo::<()>()).build().unwrap();
    for headers in [&[][..], &[("authorization", "Bearer nope")]] {
        assert_eq!(padded(&app, headers).await, (401, 5 * CHUNK));
        let declared = [headers, &[("x-orpc-batch", "buffered")]].concat();
        assert_eq!(
            send(&app, "POST /api/rpc/x", &declared, " ".repeat(5 * CHUNK)).await.status(),
            401
        );
    }
    assert_eq!(padded(&app, &ADA).await, (207, 64 * CHUNK));
    assert_eq!(padded(&public(echo::<()>()).build().unwrap(), &[]).await.0, 207);
}

#[tokio::test]
async fn a_batch_is_counted_before_it_is_read_and_costs_no_more_than_its_items() {
    let app = public(echo::<()>()).with_rate_limit(quota(3).routes(["/api/*"])).build().unwrap();
    let item = json!({ "url": "/api/rpc/echo" });
    assert_eq!(batch(&app, &[], json!([item, item])).await, [200, 200]);
    assert_eq!(batch(&app, &[], json!([item, item])).await, [200, 429]);
    assert_eq!(padded(&app, &[]).await, (429, 0));
}

#[tokio::test]
async fn a_malformed_batch_is_counted_once() {
    for limit in [
        quota(2).routes(["/api/*"]),
        quota(2).routes(["/api/rpc/echo"]),
        quota(2).procedures(["echo"]),
        quota(2).routes(["/api/*"]).by_principal(),
        quota(2).routes(["/*"]).key(|_| "all".into()),
    ] {
        let app = under(AuthPolicy::guarded(users()), echo::<()>())
            .with_rate_limit(limit)
            .build()
            .unwrap();
        for (body, status) in [("{", 400), ("[]", 400), ("{", 429)] {
            let answer =
                send(&app, "POST /api/rpc/echo/__batch__", &[("x-orpc-batch", "1")], body).await;
            assert_eq!(
                (answer.status(), answer.header("retry-after").is_some()),
                (status, status == 429)
            );
        }
    }
}

#[tokio::test]
async fn a_large_batch_tries_no_credential_uncounted() {
    let service = under(AuthPolicy::guarded(users()), echo::<()>());
    let app =
        service.with_rate_limit(quota(1).routes(["/api/*"]).key(|_| "all".into())).build().unwrap();
    assert_eq!(padded(&app, &[("authorization", "Bearer guess")]).await.0, 401);
    assert_eq!(padded(&app, &ADA).await, (429, 0));
}

#[tokio::test]
async fn a_custom_key_sees_each_item() {
    let limit = quota(1)
        .routes(["/*"])
        .key(|call| format!("{} {:?}", call.uri.path(), call.headers["x-tenant"]));
    let router = echo::<()>().nest("other", echo::<()>());
    let app = public(router).with_rate_limit(limit).build().unwrap();
    let item = |path, tenant| json!({ "url": format!("/api/rpc/{path}"), "headers": { "x-tenant": tenant } });
    let items =
        json!([item("echo", "a"), item("echo", "b"), item("other/echo", "a"), item("echo", "a")]);
    assert_eq!(batch(&app, &[], items).await, [200, 200, 200, 429]);
}
