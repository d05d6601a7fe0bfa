//! The memory budget. `scripts/overload` measures the same situations at full size.

use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use netscript_service::ServiceApp;
use netscript_service::axum::body::Body;
use netscript_service::bytes::Bytes;
use netscript_service::http::Request;
use netscript_service::prelude::*;
use serde_json::Value;
use tokio::time::sleep;

use crate::support::{Answer, Log, batch, build_error, echo, get, post, public, send};

const MIB: usize = 1 << 20;
const SECOND: Duration = Duration::from_secs(1);

#[derive(Deserialize, JsonSchema)]
struct Size {
    size: usize,
}

fn app(budget: usize) -> ServiceApp {
    let text = async |_, Size { size }| Ok("x".repeat(size));
    let router = echo::<Value>()
        .procedure(Procedure::<_, _>::new("slow"), async |_, Size { size }| {
            sleep(10 * SECOND).await;
            Ok(size)
        })
        .procedure(Procedure::<_, _>::new("read").get("/read"), text)
        .procedure(Procedure::<_, _>::new("write"), text);
    public(router).memory_budget(budget).build().unwrap()
}

fn padded(bytes: usize) -> String {
    format!(r#"{{"size":1,"ignored":"{}"}}"#, "x".repeat(bytes))
}

fn assert_crowded(answer: &Answer) {
    assert_eq!((answer.status(), answer.header("retry-after")), (503, Some("1")));
}

#[tokio::test(start_paused = true)]
async fn bodies_count_until_their_calls_end_and_small_calls_go_on() {
    let (log, app) = (Log::capture(), app(8 * MIB));
    let large = join_all((0..20).map(|_| post(&app, "/api/slow", padded(MIB))));
    let small = async {
        sleep(SECOND).await;
        [post(&app, "/api/slow", padded(1000)).await, get(&app, "/health/ready").await]
    };
    let (large, small) = tokio::join!(large, small);
    let (served, refused): (Vec<_>, Vec<_>) = large.iter().partition(|it| it.status() == 200);
    assert!((2..=8).contains(&served.len()), "{} were served", served.len());
    refused.into_iter().for_each(assert_crowded);
    assert_eq!(small.map(|answer| answer.status()), [200, 200]);
    assert_eq!(log.lines_with("The service is saturated").len(), 1);
    assert_eq!(post(&app, "/api/slow", padded(MIB)).await.status(), 200);
}

#[tokio::test]
async fn answers_count_until_they_are_sent() {
    let app = app(8 * MIB);
    let read = || Request::get(format!("/api/read?size={MIB}")).body(String::new());
    let write = || Request::post("/api/write").body(format!(r#"{{"size":{MIB}}}"#));
    for request in [&read as &dyn Fn() -> _, &write] {
        let mut unread = Vec::new();
        for _ in 0..20 {
            unread.push(app.fetch(request().unwrap()).await);
        }
        let count = |status| unread.iter().filter(|it| it.status() == status).count();
        assert_eq!((count(200), count(503)), (7, 13));
        assert_eq!(get(&app, "/api/read?size=1000").await.status(), 200);
        drop(unread);
        assert_eq!(app.fetch(request().unwrap()).await.status(), 200);
    }
}

#[tokio::test]
async fn an_input_weighs_what_it_will_take_once_it_is_read() {
    let app = app(16 * MIB);
    assert_eq!(post(&app, "/api/echo", padded(MIB)).await.status(), 200);
    let objects = format!("[{}1]", r#"{"a":1},"#.repeat(MIB / 8));
    assert_crowded(&post(&app, "/api/echo", &objects).await);

    let form = [("content-type", "application/x-www-form-urlencoded")];
    assert_crowded(&send(&app, "POST /api/echo", &form, format!("a=%22&b={objects}")).await);
    let too_deep = format!("a{}=&", "[]".repeat(200)).repeat(1000);
    assert_eq!(send(&app, "POST /api/echo", &form, too_deep).await.status(), 400);
}

#[tokio::test(start_paused = true)]
async fn uploads_that_stall_or_drip_give_way_when_memory_is_short() {
    for is_dripping in [false, true] {
        let app = app(8 * MIB);
        let upload = || {
            let drops = stream::repeat(()).then(move |()| async move {
                sleep(if is_dripping { SECOND } else { 3600 * SECOND }).await;
                Bytes::from(" ")
            });
            let body = stream::iter([Bytes::from(vec![b' '; 620_000])]).chain(drops);
            let body = Body::from_stream(body.map(Ok::<_, BoxError>));
            let app = app.clone();
            tokio::spawn(
                async move { app.fetch(Request::post("/api/echo").body(body).unwrap()).await },
            )
        };
        let uploads: Vec<_> = (0..8).map(|_| upload()).collect();
        sleep(SECOND).await;
        assert_crowded(&post(&app, "/api/echo", padded(300_000)).await);
        sleep(3 * SECOND).await;
        assert_eq!(post(&app, "/api/echo", padded(300_000)).await.status(), 200);

        // Once there is room again, the rest have their usual time.
        let (cut, kept): (Vec<_>, Vec<_>) = uploads.into_iter().partition(|it| it.is_finished());
        assert!(!kept.is_empty());
        assert!(join_all(cut).await.into_iter().all(|it| it.unwrap().status() == 408));
    }
}

#[test]
fn a_budget_that_was_meant_as_megabytes_is_refused() {
    assert!(build_error(public(Router::new()).memory_budget(512)).contains("in bytes"));
}

#[tokio::test(start_paused = true)]
async fn medium_calls_count_for_what_they_are_and_leave_room_for_small_ones() {
    let app = app(64 * MIB);
    let medium = join_all((0..200).map(|_| post(&app, "/api/slow", padded(250_000))));
    let small = async {
        sleep(SECOND).await;
        join_all((0..20).map(|_| post(&app, "/api/slow", padded(50_000)))).await
    };
    let (medium, small) = tokio::join!(medium, small);
    let served = |answers: &[Answer]| answers.iter().filter(|it| it.status() == 200).count();
    assert!((100..200).contains(&served(&medium)), "{}", served(&medium));
    assert_eq!(served(&small), 20);
}

#[tokio::test(start_paused = true)]
async fn a_large_echo_does_not_make_the_next_small_one_look_large() {
    let app = app(16 * MIB);
    assert_eq!(post(&app, "/api/echo", padded(4 * MIB)).await.status(), 200);
    let load = join_all((0..20).map(|_| post(&app, "/api/slow", padded(MIB))));
    let (_, small) = tokio::join!(load, async {
        sleep(SECOND).await;
        post(&app, "/api/echo", "[1]").await
    });
    assert_eq!(small.status(), 200);
}

#[tokio::test(start_paused = true)]
async fn a_slow_upload_is_left_alone_while_nobody_needs_the_room() {
    let app = app(16 * MIB);
    let pieces = stream::iter([" ".repeat(100_000), " ".into(), "1".into()]).then(async |piece| {
        sleep(3 * SECOND).await;
        Ok::<_, BoxError>(piece)
    });
    let upload = app.fetch(Request::post("/api/echo").body(Body::from_stream(pieces)).unwrap());
    let load = join_all((0..6).map(|_| post(&app, "/api/slow", padded(MIB))));
    assert_eq!(tokio::join!(upload, load).0.status(), 200);
}

#[tokio::test]
async fn a_batch_gets_the_answers_that_fit_and_refusals_for_the_rest() {
    let item = serde_json::json!({ "url": "/api/rpc/read", "body": { "json": { "size": MIB } } });
    let statuses = batch(&app(4 * MIB), &[], vec![item; 5].into()).await;
    assert_eq!(statuses, [200, 200, 200, 503, 503]);
}
