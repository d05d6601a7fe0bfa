//! Requests in memory, and a log to look at.

use std::io;
use std::process::Command;
use std::sync::{Arc, Mutex};

use netscript_service::auth::StaticCredentials;
use netscript_service::bytes::Bytes;
use netscript_service::http::{Request, Response};
use netscript_service::prelude::*;
use netscript_service::{ServiceApp, ServiceBuilder};
use serde_json::Value;
use tracing::subscriber::DefaultGuard;

pub(crate) fn public(router: Router) -> ServiceBuilder {
    under(AuthPolicy::public("A test"), router)
}

pub(crate) const ADA: [(&str, &str); 1] = [("authorization", "Bearer ada")];
pub(crate) const BOB: [(&str, &str); 1] = [("authorization", "Bearer bob")];
pub(crate) const EVE: [(&str, &str); 1] = [("authorization", "Bearer eve")];

/// Ada and Bob are of one tenant, and Eve of none. Only Ada has the scope `write`.
pub(crate) fn users() -> StaticCredentials {
    StaticCredentials::new([
        ("ada", Principal::new("ada").with_claim("tenant", "acme").with_scopes(["write"])),
        ("bob", Principal::new("bob").with_claim("tenant", "acme")),
        ("eve", Principal::new("eve")),
    ])
}

/// The preset under `auth`, with batches.
pub(crate) fn under(auth: impl Into<AuthPolicy>, router: Router) -> ServiceBuilder {
    define_service(router, ServiceOptions::new("test", auth).rpc(RpcOptions::new().batching()))
}

/// A router of `GET /api/<name>` procedures, each of which gives its caller's subject.
pub(crate) fn whoami<const N: usize>(procedures: [(&str, Option<Access>); N]) -> Router {
    procedures.into_iter().fold(Router::new(), |router, (name, access)| {
        let procedure = Procedure::<(), Option<String>>::new(name).get(format!("/{name}"));
        let procedure = access.into_iter().fold(procedure, Procedure::access);
        router.procedure(procedure, async |cx, ()| {
            Ok(cx.try_principal().map(|it| it.subject().into()))
        })
    })
}

/// Sends a buffered batch, and gives the status of each item.
pub(crate) async fn batch(app: &ServiceApp, headers: &[(&str, &str)], items: Value) -> Vec<u64> {
    let headers = [headers, &[("x-orpc-batch", "buffered")]].concat();
    let line = format!("POST {}/__batch__", items[0]["url"].as_str().unwrap());
    let answer = send(app, &line, &headers, items.to_string()).await;
    assert_eq!(answer.status(), 207, "{}", answer.text());
    answer.json().as_array().unwrap().iter().map(|it| it["status"].as_u64().unwrap()).collect()
}

/// A router whose one procedure, `POST /api/echo`, gives back its input.
pub(crate) fn echo<T: netscript_service::Input + Serialize>() -> Router {
    Router::new().procedure(Procedure::<T, T>::new("echo"), async |_, input| Ok(input))
}

pub(crate) fn build_error(service: ServiceBuilder) -> String {
    service.build().expect_err("the build must fail").to_string()
}

/// Runs a test in a child process, since no test can set its own environment.
pub(crate) async fn run_again(test: &str, variables: &[(&str, &str)]) {
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args([test, "--include-ignored"]).envs(variables.iter().copied());
    let output = tokio::task::spawn_blocking(move || child.output()).await.unwrap().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("test result: ok. 1 passed"), "{report}");
}

pub(crate) struct Answer(pub(crate) Response<Bytes>);

/// Sends a request such as `GET /api/ping`.
pub(crate) async fn send(
    app: &ServiceApp,
    line: &str,
    headers: &[(&str, &str)],
    body: impl Into<Bytes>,
) -> Answer {
    let (method, target) = line.split_once(' ').unwrap();
    let request = Request::builder().method(method).uri(target);
    let request =
        headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    Answer(app.request(request.body(body.into()).unwrap()).await.unwrap())
}

pub(crate) async fn get(app: &ServiceApp, target: &str) -> Answer {
    send(app, &format!("GET {target}"), &[], "").await
}

pub(crate) async fn post(app: &ServiceApp, target: &str, body: impl ToString) -> Answer {
    send(app, &format!("POST {target}"), &[], body.to_string()).await
}

impl Answer {
    pub(crate) fn status(&self) -> u16 {
        self.0.status().as_u16()
    }

    pub(crate) fn text(&self) -> &str {
        str::from_utf8(self.0.body()).unwrap()
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(self.text()).unwrap_or_else(|_| panic!("no JSON: {}", self.text()))
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.0.headers().get(name).map(|value| value.to_str().unwrap())
    }

    /// The path of each issue of a REST answer.
    pub(crate) fn issues(&self) -> Value {
        assert_eq!(self.status(), 400, "{}", self.text());
        self.json()["data"]["issues"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|issue| issue["path"].clone())
            .collect()
    }
}

/// Everything that this thread logs, down to the debug level, while it lives.
pub(crate) struct Log {
    text: Arc<Mutex<Vec<u8>>>,
    _guard: DefaultGuard,
    /// With a single subscriber, tracing would cache what other tests' threads find: no interest.
    _second: tracing::Dispatch,
}

struct LogWriter(Arc<Mutex<Vec<u8>>>);

impl Log {
    pub(crate) fn capture() -> Self {
        let text = Arc::new(Mutex::new(Vec::new()));
        let written = Arc::clone(&text);
        let subscriber =
            tracing_subscriber::fmt().with_ansi(false).with_max_level(tracing::Level::DEBUG);
        let subscriber = subscriber.with_writer(move || LogWriter(Arc::clone(&written))).finish();
        let second = tracing::Dispatch::new(tracing_subscriber::registry());
        Self { text, _guard: tracing::subscriber::set_default(subscriber), _second: second }
    }

    pub(crate) fn lines_with(&self, text: &str) -> Vec<String> {
        let all = String::from_utf8(self.text.lock().unwrap().clone()).unwrap();
        all.lines().filter(|line| line.contains(text)).map(str::to_owned).collect()
    }
}

impl io::Write for LogWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
