//! Answers that our server never gives.

use netscript_service::ProcedureInfo;
use netscript_service::bytes::Bytes;
use netscript_service::client::TransportErrorKind::{Connection, Malformed};
use netscript_service::client::{Body, Client, ClientError, Transport, TransportError};
use netscript_service::http::{Request, Response};
use netscript_service::prelude::*;

use super::failure;

const JSON: &str = "application/json";

/// Answers every request with this status, content type and body.
#[derive(Clone)]
struct Canned(u16, &'static str, String);

impl Transport for Canned {
    async fn send(
        &self,
        _: &ProcedureInfo,
        _: Request<Bytes>,
    ) -> Result<Response<Body>, TransportError> {
        let response = Response::builder().status(self.0).header("content-type", self.1);
        Ok(response.body(Bytes::from(self.2.clone()).into()).unwrap())
    }
}

fn client(status: u16, content_type: &'static str, body: &str) -> Client<Canned> {
    Client::new(Canned(status, content_type, body.into()))
}

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Line {
    #[schemars(range(max = 5))]
    count: u8,
}

#[derive(Debug, PartialEq, ProcedureError)]
enum Refusal {
    Conflict(Line),
}

fn lines() -> Procedure<(), Vec<Line>, Refusal> {
    Procedure::new("lines")
}

#[tokio::test]
async fn a_newer_server_may_send_more() {
    let newer = client(200, JSON, r#"{"json":[{"count":9,"unit":"kg"}],"meta":[[99,0,"unit"]]}"#);
    assert_eq!(newer.call(lines(), ()).await.unwrap(), [Line { count: 9 }]);
    newer.call(Procedure::<(), ()>::new("once without output"), ()).await.unwrap();
}

#[tokio::test]
async fn a_misfit_is_named() {
    let deep = format!(r#"{{"json":{}"#, "[".repeat(100_000));
    for (content_type, body, problem) in [
        (JSON, r#"{"json":[{"count":1},{}]}"#, "$[1].count: is required"),
        (JSON, r#"{"json":[{"count":256}]}"#, "$[0].count: invalid value"),
        (JSON, r#"{"json":[],"meta":[[1,"no"]]}"#, "leads nowhere"),
        (JSON, r#"{"json":["#, "Malformed JSON"),
        (JSON, &deep, "deeper than 100 levels"),
        (JSON, "", "expected a sequence"),
        ("text/html", "<p>Sign in</p>", "Content-Type must be application/json"),
    ] {
        let (kind, text) = failure(client(200, content_type, body).call(lines(), ()).await);
        assert!(kind == Malformed && text.contains("`lines`") && text.contains(problem), "{text}");
    }
    let page = client(200, "text/html", "<p>Sign in</p>");
    assert_eq!(failure(page.call(Procedure::<(), ()>::new("save"), ()).await).0, Malformed);
}

#[tokio::test]
async fn an_error_is_typed_only_if_it_is_defined_known_and_fits() {
    for (defined, code, data, is_typed) in [
        (true, "CONFLICT", r#"{"count":1}"#, true),
        (false, "CONFLICT", r#"{"count":1}"#, false),
        (true, "NEWER", r#"{"count":1}"#, false),
        (true, "CONFLICT", "7", false),
    ] {
        let body = format!(
            r#"{{"json":{{"defined":{defined},"code":"{code}","status":409,"message":"No","data":{data}}}}}"#
        );
        let error = client(409, JSON, &body).call(lines(), ()).await.unwrap_err();
        assert_eq!(error.declared(), is_typed.then_some(&Refusal::Conflict(Line { count: 1 })));
        assert_eq!(error.code(), Some(code));
    }
}

#[tokio::test]
async fn an_error_without_an_envelope_keeps_what_it_has() {
    for (status, body, text) in [
        (502, "<h1>Oops</h1>", r#"502 BAD_GATEWAY: "Bad Gateway""#),
        (599, "", r#"599 UNKNOWN_STATUS: "Unknown Status""#),
        (403, r#"{"error":"NO\n","message":"a\nb"}"#, r#"403 NO\n: "a\nb""#),
    ] {
        let error = client(status, JSON, body).call(lines(), ()).await.unwrap_err();
        assert!(matches!(error, ClientError::Remote(_)));
        assert_eq!(error.to_string(), format!("`lines` answered {text}"));
    }
}

#[tokio::test]
async fn a_stream_ends_well_only_with_its_final_value() {
    let numbers = Procedure::<(), Events<u8, String>>::new("numbers");
    for (ending, outcome) in [
        ("event: close\ndata: {\"json\":\"end\"}\n\ndata: ignored\n\n", Ok("end")),
        ("", Err(Malformed)),
        ("data: {\"json\":2}\n", Err(Connection)),
        ("data: {\"json\":\"two\"}\n\ndata: {\"json\":3}\n\n", Err(Malformed)),
        ("event: error\ndata: {\"json\":7}\n\n", Err(Malformed)),
    ] {
        let body =
            format!(": hi\n\nevent: newer\ndata: ?\n\ndata: {{\"json\":\ndata: 1}}\n\n{ending}");
        let client = client(200, "text/event-stream; charset=utf-8", &body);
        let mut events = client.call(numbers.clone(), ()).await.unwrap();
        assert_eq!(events.next().await.unwrap().unwrap(), Event::new(1));
        assert_eq!(events.next().await.map(|item| failure(item).0), outcome.err());
        assert!(events.next().await.is_none());
        assert_eq!(events.into_done().as_deref(), outcome.ok());
    }
    assert_eq!(failure(client(200, JSON, "{}").call(numbers, ()).await).0, Malformed);
}
