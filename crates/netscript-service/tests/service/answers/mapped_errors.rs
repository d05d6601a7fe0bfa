//! An application's own form for the failures of REST.

use std::time::Duration;

use netscript_service::http::StatusCode;
use netscript_service::prelude::*;
use netscript_service::rate_limit::{MemoryStore, RateLimit};
use netscript_service::tower::layer::util::Identity;
use netscript_service::{
    BodyLimitLayer, ErrorMapper, InternalError, RestFailure, RouteMethod, ServiceBuilder,
};
use serde_json::{Value, json};

use super::{assert_documented, document};
use crate::support::{ADA, BOB, Log, build_error, get, post, public, send, under, users};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Note {
    #[schemars(length(min = 1))]
    text: String,
}

#[derive(ProcedureError)]
pub(super) enum NoteError {
    #[procedure_error(status = 409, message = "It is locked")]
    Locked { since: Date },
}

pub(super) fn notes() -> ServiceBuilder {
    let add = Procedure::<Note, (), NoteError>::new("add").post("/notes").body_limit(100);
    let add = add.timeout(Duration::from_secs(1)).access(Access::required().with_scopes(["write"]));
    let watch = Procedure::<(), Events<u8>>::new("watch").get("/watch");
    let router = Router::new()
        .procedure(add, async |cx, Note { text }| {
            cx.set_header("x-seen", "yes")?;
            match &*text {
                "locked" => Err(NoteError::Locked { since: Date::from_millis(0)? }.into()),
                "rule" => Err(Error::invalid([Issue::new("is odd").at("a/b c").at(0)]).into()),
                "replaced" => Err(Error::invalid([Issue::new("is odd")]).with_data(7).into()),
                "unsendable" => {
                    Err(Error::new("CONFLICT").with_data(Omittable::<u8>::Absent).into())
                }
                "crash" => Err(Error::internal("a hidden cause").into()),
                "panic" => panic!("a hidden cause"),
                "slow" => std::future::pending().await,
                _ => Ok(()),
            }
        })
        .procedure(watch, async |_, ()| {
            Ok(Events::generate(async |_| Err(Error::new("CONFLICT"))))
        });
    under(AuthPolicy::guarded(users()), router)
}

#[derive(Serialize, JsonSchema)]
struct Fault {
    kind: String,
    status: u16,
    text: String,
    fields: Vec<String>,
    data: Option<Value>,
    at: (String, String),
}

struct Faults;

impl ErrorMapper for Faults {
    type Body = Fault;

    fn status(&self, code: &str, usual: StatusCode) -> StatusCode {
        match code {
            "INVALID_INPUT" => StatusCode::UNPROCESSABLE_ENTITY,
            "LOCKED" => StatusCode::LOCKED,
            "FORBIDDEN" => StatusCode::NOT_FOUND,
            _ => usual,
        }
    }

    fn body(&self, failure: &RestFailure<'_>) -> Fault {
        Fault {
            kind: failure.code().into(),
            status: failure.status().as_u16(),
            text: failure.message().into(),
            fields: failure.issues().iter().filter_map(|it| Some(it.field()?.into())).collect(),
            data: failure.data(),
            at: (failure.path().into(), failure.request_id().into()),
        }
    }
}

fn note(text: &str) -> String {
    json!({ "text": text }).to_string()
}

#[tokio::test(start_paused = true)]
async fn every_failure_of_a_call_is_mapped_and_documented() {
    for service in [notes(), notes().layer(Identity::new())] {
        let app = service.with_error_mapper(Faults).build().unwrap();
        let document = document(&app).await;
        for (caller, body, status, kind, listed) in [
            (&ADA[..], note(""), 422, "INVALID_INPUT", true),
            (&ADA, note("rule"), 422, "INVALID_INPUT", true),
            (&ADA, "{".into(), 400, "BAD_REQUEST", true),
            (&[], note("x"), 401, "UNAUTHORIZED", true),
            (&BOB, note("x"), 404, "FORBIDDEN", true),
            (&ADA, note(&"x".repeat(100)), 413, "PAYLOAD_TOO_LARGE", true),
            (&ADA, note("locked"), 423, "LOCKED", true),
            (&ADA, note("replaced"), 400, "BAD_REQUEST", true),
            (&ADA, note("unsendable"), 500, "INTERNAL_SERVER_ERROR", false),
            (&ADA, note("crash"), 500, "INTERNAL_SERVER_ERROR", false),
            (&ADA, note("panic"), 500, "INTERNAL_SERVER_ERROR", false),
            (&ADA, note("slow"), 504, "GATEWAY_TIMEOUT", false),
        ] {
            let answer = send(&app, "POST /api/notes?secret=1", caller, body).await;
            let fault = answer.json();
            assert_eq!((answer.status(), &fault["kind"]), (status, &json!(kind)), "{fault}");
            assert_eq!(fault["status"], status);
            assert_eq!(fault["at"], json!(["/api/notes", answer.header("x-request-id")]));
            assert!(!answer.text().contains("hidden"));
            let key = if listed { status.to_string() } else { "default".into() };
            assert_documented(&document, "post /notes", &key, &answer);
        }
        let responses = document["paths"]["/notes"]["post"]["responses"].as_object().unwrap();
        let listed = Vec::from_iter(responses.keys().map(String::as_str)).join(" ");
        assert_eq!(listed, "200 400 401 404 413 422 423 429 default");
        assert!(!document.to_string().contains("netscript.Error"));
    }
}

#[tokio::test]
async fn issues_data_and_headers_come_through() {
    let limit =
        RateLimit::new(3, Duration::from_secs(1 << 30), MemoryStore::new()).procedures(["add"]);
    let app = notes().with_rate_limit(limit).with_error_mapper(Faults).build().unwrap();
    let invalid = send(&app, "POST /api/notes", &ADA, note("")).await.json();
    assert_eq!((&invalid["fields"], &invalid["data"]), (&json!(["text"]), &Value::Null));
    let locked = send(&app, "POST /api/notes", &ADA, note("locked")).await;
    assert_eq!(locked.json()["data"], json!({ "since": "1970-01-01T00:00:00.000Z" }));
    assert_eq!(locked.header("x-seen"), Some("yes"));
    let anonymous = post(&app, "/api/notes", note("x")).await;
    assert_eq!(anonymous.json()["text"], "missing-credential");
    assert_eq!(anonymous.header("www-authenticate"), Some("Bearer"));
    let limited = post(&app, "/api/notes", note("x")).await;
    assert_eq!((limited.status(), &limited.json()["kind"]), (429, &json!("RATE_LIMITED")));
    assert!(limited.header("retry-after").is_some());
}

#[tokio::test]
async fn rpc_is_left_as_it_was() {
    let mapped = notes().layer(Identity::new()).with_error_mapper(Faults).build().unwrap();
    let usual = notes().build().unwrap();
    let batch = json!([{ "url": "/api/rpc/add", "body": { "json": { "text": "" } } }]).to_string();
    for (line, headers, body) in [
        ("POST /api/rpc/add", &ADA[..], r#"{"json":{"text":""}}"#),
        ("POST /api/rpc/add", &ADA, r#"{"json":{"text":"locked"}}"#),
        ("POST /api/rpc/add", &[], "{}"),
        ("POST /api/rpc/add", &ADA, &" ".repeat(200)),
        ("GET /api/rpc/add", &ADA, ""),
        ("POST /api/rpc/nothing", &ADA, ""),
        ("GET /api/rpc/watch", &ADA, ""),
        ("POST /api/rpc/add/__batch__", &[ADA[0], ("x-orpc-batch", "buffered")], &batch),
    ] {
        let mut answers = Vec::new();
        for app in [&mapped, &usual] {
            let answer = send(app, line, headers, body.to_owned()).await;
            answers.push((answer.status(), answer.text().to_owned()));
        }
        assert_eq!(answers[0], answers[1], "{line}");
    }
}

#[tokio::test]
async fn the_services_own_failures_are_mapped_off_procedures_too() {
    let app = notes()
        .layer(BodyLimitLayer::new(10).unwrap())
        .route(RouteMethod::Get, "/fails", async || Err::<(), _>(InternalError::from("hidden")))
        .route(RouteMethod::Get, "/own", async || (StatusCode::GONE, "my own words"))
        .with_error_mapper(Faults)
        .build()
        .unwrap();
    for (line, body, kind) in [
        ("GET /nothing", "", "NOT_FOUND"),
        ("PUT /api/notes", "", "METHOD_NOT_SUPPORTED"),
        ("GET /fails", "", "INTERNAL_SERVER_ERROR"),
        ("POST /api/notes", "more than ten bytes", "PAYLOAD_TOO_LARGE"),
    ] {
        assert_eq!(send(&app, line, &ADA, body).await.json()["kind"], kind, "{line}");
    }
    assert_eq!(get(&app, "/own").await.text(), "my own words");
    let stream = send(&app, "GET /api/watch", &ADA, "").await;
    assert!(
        stream.text().contains("event: error\ndata: {\"kind\":\"CONFLICT\""),
        "{}",
        stream.text()
    );
}

/// Answers 200 for one code, and panics at another.
struct Broken(&'static str, &'static str);

impl ErrorMapper for Broken {
    type Body = String;

    fn status(&self, code: &str, usual: StatusCode) -> StatusCode {
        assert_ne!(format!("status of {code}"), self.1);
        if code == self.0 { StatusCode::OK } else { usual }
    }

    fn body(&self, failure: &RestFailure<'_>) -> String {
        assert_ne!(failure.code(), self.1);
        failure.code().into()
    }
}

#[tokio::test]
async fn a_broken_mapper_fails_the_build_or_costs_one_request() {
    let error = build_error(notes().with_error_mapper(Broken("LOCKED", "")));
    assert!(error.contains("gives LOCKED the status 200"), "{error}");
    let error = build_error(notes().with_error_mapper(Broken("", "UNAUTHORIZED")));
    assert!(error.contains("the error mapper fails on UNAUTHORIZED"), "{error}");
    let error = build_error(notes().with_error_mapper(Broken("", "status of LOCKED")));
    assert!(error.contains("the error mapper fails on LOCKED"), "{error}");

    for mapper in [Broken("NOT_FOUND", ""), Broken("", "NOT_FOUND")] {
        let log = Log::capture();
        let app = public(Router::new()).with_error_mapper(mapper).build().unwrap();
        let answer = get(&app, "/nothing").await;
        assert_eq!((answer.status(), answer.json()), (500, json!("INTERNAL_SERVER_ERROR")));
        assert_eq!(log.lines_with("The error mapper failed").len(), 1);
    }
}
