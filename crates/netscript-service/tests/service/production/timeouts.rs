//! Calls that hang, and streams that outlive their credentials.

use std::time::Duration;

use futures_util::FutureExt;
use netscript_service::RouteMethod;
use netscript_service::auth::StaticCredentials;
use netscript_service::http::Request;
use netscript_service::prelude::*;
use serde_json::json;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::support::{ADA, Log, batch, build_error, echo, get, post, public, send, under};

const SECOND: Duration = Duration::from_secs(1);

#[contract]
trait Jobs {
    async fn usual(&self, cx: Context, input: u32) -> Result<(), Error>;

    #[procedure(timeout = 100 * SECOND)]
    async fn long(&self, cx: Context, input: u32) -> Result<(), Error>;

    #[procedure(get = "/hang")]
    async fn hang(&self, cx: Context) -> Result<(), Error>;
}

#[derive(Default)]
struct Sleeper {
    finished: Notify,
}

impl Jobs for Sleeper {
    async fn usual(&self, _: Context, seconds: u32) -> Result<(), Error> {
        sleep(seconds * SECOND).await;
        self.finished.notify_one();
        Ok(())
    }

    async fn long(&self, cx: Context, seconds: u32) -> Result<(), Error> {
        self.usual(cx, seconds).await
    }

    async fn hang(&self, _: Context) -> Result<(), Error> {
        std::future::pending().await
    }
}

#[tokio::test(start_paused = true)]
async fn a_procedures_timeout_replaces_the_services_on_every_transport() {
    let service = || public(JobsContract::router(Arc::new(Sleeper::default())));
    let app = service().timeout(10 * SECOND).build().unwrap();
    for (name, seconds, status) in
        [("usual", 9, 200), ("usual", 11, 504), ("long", 99, 200), ("long", 101, 504)]
    {
        let (url, body) = (format!("/api/rpc/{name}"), json!({ "json": seconds }));
        assert_eq!(post(&app, &format!("/api/{name}"), seconds).await.status(), status);
        assert_eq!(post(&app, &url, &body).await.status(), status);
        assert_eq!(
            batch(&app, &[], json!([{ "url": url, "body": body }])).await,
            [u64::from(status)]
        );
    }
    assert_eq!(get(&app, "/api/hang").await.json()["code"], "GATEWAY_TIMEOUT");
    let raw = service().route(RouteMethod::Post, "/raw", || sleep(11 * SECOND));
    assert_eq!(post(&raw.timeout(10 * SECOND).build().unwrap(), "/raw", "").await.status(), 504);
    assert!(build_error(service().timeout(Duration::ZERO)).contains("timeout"));
}

#[tokio::test(start_paused = true)]
async fn without_a_timeout_only_a_write_that_nobody_waits_for_is_cancelled() {
    let jobs = Arc::new(Sleeper::default());
    let app = public(JobsContract::router(Arc::clone(&jobs))).build().unwrap();
    for (path, seconds, patience, is_finished) in [
        ("/api/usual", 500, 501, true),
        ("/api/usual", 60, 1, true),
        ("/api/usual", 62, 1, false),
        ("/api/long", 99, 1, true),
    ] {
        let _ = timeout(patience * SECOND, post(&app, path, seconds)).await;
        let finished = timeout(1000 * SECOND, jobs.finished.notified()).await;
        assert_eq!(finished.is_ok(), is_finished, "{path} {seconds}");
    }
}

#[tokio::test(start_paused = true)]
async fn writes_work_again_after_a_flood_of_hung_ones_and_the_log_tells_of_it() {
    let log = Log::capture();
    let router = JobsContract::router(Arc::new(Sleeper::default())).merge(echo::<u8>());
    let app = create_service(router, "test").with_rpc().build().unwrap();
    for _ in 0..15_000 {
        let call = app.fetch(Request::post("/api/usual").body("1000000").unwrap());
        tokio::task::unconstrained(call).now_or_never();
    }
    let refused = post(&app, "/api/echo", 1).await;
    assert_eq!((refused.status(), refused.header("retry-after")), (503, Some("1")));
    assert!(log.lines_with("The service is saturated")[0].contains("writes"));
    sleep(61 * SECOND).await;
    assert_eq!(post(&app, "/api/echo", 1).await.status(), 200);
}

#[tokio::test(start_paused = true)]
async fn a_stream_ends_when_its_credential_expires() {
    let watch = Procedure::<(), Events<u8>>::new("watch").get("/watch");
    let router = Router::new()
        .procedure(watch, async |_, ()| Ok(Events::new(futures_util::stream::pending::<u8>())));
    let expiry = Date::now().checked_add(300 * SECOND).unwrap();
    let users = StaticCredentials::new([("ada", Principal::new("ada").with_expiry(expiry))]);
    let app = under(AuthPolicy::guarded(users), router).build().unwrap();
    let watch = || send(&app, "GET /api/watch", &ADA, "");
    assert!(timeout(290 * SECOND, watch()).await.is_err());
    let ended = timeout(310 * SECOND, watch()).await.unwrap();
    assert!(ended.text().contains(r#""status":401,"message":"expired-credential""#));
}

#[tokio::test(start_paused = true)]
async fn a_mounted_app_lets_requests_finish_before_its_hooks_run() {
    let jobs = Arc::new(Sleeper::default());
    let service = public(JobsContract::router(Arc::clone(&jobs))).on_shutdown(async move |_| {
        jobs.finished.notified().now_or_never().ok_or("the pool closed under a request".into())
    });
    let app = service.build().unwrap();
    let (answer, report) = tokio::join!(post(&app, "/api/usual", 5), async {
        sleep(SECOND).await;
        app.shutdown().await
    });
    assert_eq!((answer.status(), report.hooks()), (200, &[Ok(())][..]));
}
