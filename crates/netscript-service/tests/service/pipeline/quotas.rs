//! Which requests a rate limit counts.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use netscript_service::axum::extract::Request;
use netscript_service::prelude::*;
use netscript_service::rate_limit::{MemoryStore, RateLimit, RateLimitRequest, RateLimitStore};
use serde_json::Value;
use tower::util::MapRequestLayer;

use crate::support::{Log, echo, get, post, public};

pub(crate) fn quota(limit: u64) -> RateLimit {
    RateLimit::new(limit, Duration::from_secs(60), MemoryStore::new()).clock(|| 1_500)
}

#[tokio::test]
async fn a_procedure_has_one_quota_on_rest_rpc_and_aliases() {
    let router = Router::new().nest("login", echo::<()>()).merge(echo::<()>());
    let service = create_service(router, "test").with_rate_limit(quota(3).procedures(["login"]));
    let app = service.with_rpc_options(RpcOptions::new().alias("/rpc")).build().unwrap();
    for path in ["/api/login/echo", "/api/echo", "/api/rpc/login/echo/", "/rpc/login/x/../echo"] {
        assert_eq!(post(&app, path, "").await.status(), 200, "{path}");
    }
    let refused = post(&app, "/api/login/echo", "").await;
    assert_eq!((refused.status(), refused.header("retry-after")), (429, Some("59")));
}

#[tokio::test]
async fn neither_an_escape_nor_a_later_rewrite_avoids_the_count() {
    let item = Router::new()
        .procedure(Procedure::<Value, ()>::new("item").get("/items/{id}"), async |_, _| Ok(()));
    let rewrite = MapRequestLayer::new(|mut request: Request| {
        if request.uri() == "/short" {
            *request.uri_mut() = "/api/items/a:b".parse().unwrap();
        }
        request
    });
    let app = public(item)
        .with_rate_limit(quota(3).routes(["/api/items/a:b"]))
        .layer(rewrite)
        .build()
        .unwrap();
    for (path, status) in
        [("/api/items/a:b", 200), ("/api/items/a%3Ab", 200), ("/short", 200), ("/short", 429)]
    {
        assert_eq!(get(&app, path).await.status(), status, "{path}");
    }
}

#[tokio::test]
async fn any_number_of_quotas_count_once_each_and_shield_the_layers_after_them() {
    let passed = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&passed);
    let layer = MapRequestLayer::new(move |request: Request| {
        counter.fetch_add(1, Ordering::Relaxed);
        request
    });
    let service = (0..70)
        .fold(public(echo::<()>()), |service, _| service.with_rate_limit(quota(2).routes(["/*"])));
    let app = service.layer(layer).build().unwrap();
    for status in [200, 200, 429] {
        assert_eq!(post(&app, "/api/echo", "").await.status(), status);
    }
    assert_eq!(passed.load(Ordering::Relaxed), 2);
}

#[tokio::test]
async fn refusals_and_announced_quotas_say_where_the_caller_stands() {
    let fixed = |standing| Some([standing, r#""2-in-60s";q=2;w=60"#]);
    let spent = fixed(r#""2-in-60s";r=0;t=59"#);
    let smooth = fixed(r#""2-in-60s";r=0;t=30"#);
    for (limit, answers) in [
        (quota(2), [None, None, spent]),
        (quota(2).announce(), [fixed(r#""2-in-60s";r=1;t=59"#), spent, spent]),
        (quota(2).smooth(1), [None, smooth, smooth]),
    ] {
        let app = public(echo::<()>()).with_rate_limit(limit.procedures(["echo"])).build().unwrap();
        for expected in answers {
            let answer = post(&app, "/api/echo", "").await;
            let headers = answer.header("ratelimit").zip(answer.header("ratelimit-policy"));
            assert_eq!(headers.map(<[_; 2]>::from), expected);
        }
    }
}

#[tokio::test]
async fn peers_have_their_own_quotas_and_their_absence_is_reported_once() {
    let log = Log::capture();
    let app = public(Router::new()).with_rate_limit(quota(1).routes(["/*"])).build().unwrap();
    let from = |peer: &str| app.with_peer(peer.parse().unwrap());
    let apps = [
        from("10.0.0.1:1"),
        from("10.0.0.2:1"),
        from("[::ffff:10.0.0.1]:2"),
        app.clone(),
        app.clone(),
    ];
    for (app, status) in apps.iter().zip([404, 404, 429, 404, 429]) {
        assert_eq!(get(app, "/x").await.status(), status);
    }
    assert_eq!(log.lines_with("no socket metadata").len(), 1);
}

#[tokio::test]
async fn the_memory_store_frees_expired_keys_and_never_reopens_a_window() {
    let store = MemoryStore::with_max_keys(1);
    for (key, now, is_allowed) in
        [("a", 0, true), ("b", 1, false), ("b", 1000, true), ("b", 999, false), ("b", 1001, false)]
    {
        let decision =
            store.consume(RateLimitRequest::new(key, 1, 1000, now).unwrap()).await.unwrap();
        assert_eq!(decision.is_allowed(), is_allowed, "{key} at {now}");
    }
}
