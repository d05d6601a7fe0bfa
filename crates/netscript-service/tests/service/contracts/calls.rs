//! Middleware, contexts, errors and outputs.

use std::sync::Mutex;

use netscript_service::prelude::*;
use netscript_service::{Cookie, ServiceApp};
use serde_json::json;

use crate::support::{Log, echo, post, public, send};

async fn batch(app: &ServiceApp, paths: &[&str]) -> crate::support::Answer {
    let items: Vec<_> =
        paths.iter().map(|path| json!({ "url": format!("http://host/api/rpc/{path}") })).collect();
    send(
        app,
        "POST /api/rpc/x/__batch__",
        &[("x-orpc-batch", "buffered")],
        json!(items).to_string(),
    )
    .await
}

#[tokio::test]
async fn middleware_wraps_its_subtree_on_every_protocol_and_in_batches() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let note = |label: &'static str| {
        let seen = Arc::clone(&seen);
        move |cx: Context, next: Next| {
            seen.lock().unwrap().push(format!("{label} {}", cx.procedure().name()));
            next.run(cx)
        }
    };
    let router = Router::new().nest("a", echo::<()>()).nest("ab", echo::<()>());
    let app = public(router.around_path("a", note("inner")).around(note("outer"))).build().unwrap();
    post(&app, "/api/a/echo", "").await;
    post(&app, "/api/rpc/ab/echo", "").await;
    batch(&app, &["a/echo"]).await;
    assert_eq!(
        *seen.lock().unwrap(),
        ["outer a.echo", "inner a.echo", "outer ab.echo", "outer a.echo", "inner a.echo"]
    );
}

#[tokio::test]
async fn cookies_reach_the_response_and_never_its_json() {
    let login = Router::new().procedure(Procedure::<(), ()>::new("login"), async |cx, ()| {
        cx.set_cookie(Cookie::new("sid", "secret"))?;
        Err(Error::forbidden("No"))
    });
    let app = public(login).build().unwrap();
    for answer in [post(&app, "/api/login", "").await, batch(&app, &["login"]).await] {
        assert_eq!(
            answer.header("set-cookie"),
            Some("sid=secret; Path=/; SameSite=Lax; HttpOnly; Secure")
        );
        assert!(answer.text().contains("FORBIDDEN") && !answer.text().contains("secret"));
    }
}

#[derive(ProcedureError)]
#[serde(rename_all = "camelCase")]
enum Late {
    /// It is too late.
    #[procedure_error(status = 409)]
    TooLate { closed_at: Date },
}

#[tokio::test]
async fn only_an_error_as_it_was_declared_is_defined() {
    let late = Procedure::<bool, (), Late>::new("late");
    let router = Router::new().procedure(late, async |_, is_altered| {
        let error = Error::declared(Late::TooLate { closed_at: Date::from_millis(0)? });
        Err(if is_altered { error.with_status(410) } else { error })
    });
    let app = public(router).build().unwrap();
    let error = json!({
        "defined": true, "code": "TOO_LATE", "status": 409, "message": "TOO_LATE",
        "data": { "closedAt": "1970-01-01T00:00:00.000Z" },
    });
    let answer = post(&app, "/api/rpc/late", json!({ "json": false })).await;
    assert_eq!(answer.json(), json!({ "json": error, "meta": [[1, "data", "closedAt"]] }));
    assert_eq!(post(&app, "/api/late", true).await.json()["defined"], false);
}

#[tokio::test]
async fn an_output_that_json_cannot_hold_is_a_logged_500() {
    let log = Log::capture();
    let router =
        Router::new().procedure(Procedure::<(), f64>::new("mean"), async |_, ()| Ok(f64::NAN));
    assert_eq!(post(&public(router).build().unwrap(), "/api/mean", "").await.status(), 500);
    assert_eq!(log.lines_with("JSON has no NaN").len(), 1);
}

#[tokio::test]
async fn a_file_name_cannot_break_out_of_its_header() {
    let file = Procedure::<String, File>::new("file");
    let router =
        Router::new().procedure(file, async |_, name| Ok(File::new(name.clone(), name, "x")));
    let answer = post(&public(router).build().unwrap(), "/api/file", json!("é\"\r\nx: 1")).await;
    let expected = r#"inline; filename="_\"__x: 1"; filename*=utf-8''%C3%A9%22%0D%0Ax%3A%201"#;
    assert_eq!(answer.header("content-disposition"), Some(expected));
    assert_eq!(answer.header("content-type"), Some("application/octet-stream"));
}

#[tokio::test]
async fn a_procedure_can_have_its_own_body_limit() {
    let sized = |name, limit| {
        Router::new()
            .procedure(Procedure::<String, ()>::new(name).body_limit(limit), async |_, _| Ok(()))
    };
    let router = sized("small", 10).merge(sized("large", 1000)).merge(echo::<String>());
    let app = public(router).with_body_limit(200).build().unwrap();
    let text = |length| json!("x".repeat(length));
    assert_eq!(post(&app, "/api/small", text(20)).await.json()["maxBytes"], 10);
    assert_eq!(post(&app, "/api/large", text(500)).await.status(), 200);
    assert_eq!(post(&app, "/api/echo", text(500)).await.json()["maxBytes"], 200);
    let item = json!([{ "url": "http://host/api/rpc/small", "body": { "json": text(20) } }]);
    let answer =
        send(&app, "POST /api/rpc", &[("x-orpc-batch", "buffered")], item.to_string()).await;
    assert_eq!(answer.json()[0]["status"], 413);
}
