//! Starts the program, and calls it.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

pub(crate) const PASSWORD: &str = "correct horse";

pub(crate) struct Server {
    process: Child,
    origin: String,
    document: Value,
    client: reqwest::Client,
}

/// Someone who calls the server, with or without a token.
pub(crate) struct Caller<'a> {
    server: &'a Server,
    pub(crate) token: Option<String>,
}

impl Server {
    pub(crate) async fn start(folder: &Path) -> Self {
        let mut process = Command::new(env!("CARGO_BIN_EXE_conduit"))
            .env("DATABASE_URL", format!("sqlite:{}", folder.join("conduit.db").display()))
            .envs([("PORT", "0"), ("NETSCRIPT_HOSTNAME", "127.0.0.1")])
            .env("NETSCRIPT_LOG_LEVEL", "info")
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut log = BufReader::new(process.stdout.take().unwrap()).lines();
        let origin = log.find_map(|line| {
            Some(serde_json::from_str::<Value>(&line.ok()?).ok()?["origin"].as_str()?.to_owned())
        });
        std::thread::spawn(|| log.count());
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let mut server = Self { process, origin: origin.unwrap(), document: Value::Null, client };
        let document = server.client.get(format!("{}/api/openapi.json", server.origin)).send();
        let document = document.await.unwrap().bytes().await.unwrap();
        server.document = serde_json::from_slice(&document).unwrap();
        server
    }

    pub(crate) fn caller(&self, token: Option<&str>) -> Caller<'_> {
        Caller { server: self, token: token.map(Into::into) }
    }

    pub(crate) async fn sign_up(&self, name: &str) -> Caller<'_> {
        let user =
            json!({ "username": name, "email": format!("{name}@a.example"), "password": PASSWORD });
        let answer = self.caller(None).send("POST /users", json!({ "user": user }), 201).await;
        self.caller(answer["user"]["token"].as_str())
    }

    /// The status must be one that the operation lists, and not only its default.
    fn assert_documented(&self, method: &str, target: &str, status: u16, body: &Value) {
        let steps: Vec<_> = target.split('?').next().unwrap().split('/').collect();
        let fits = |template: &str| {
            template.split('/').count() == steps.len()
                && template.split('/').zip(&steps).all(|(a, b)| a == *b || a.starts_with('{'))
        };
        let paths = self.document["paths"].as_object().unwrap().iter().filter(|it| fits(it.0));
        let (_, path) = paths.min_by_key(|(template, _)| template.matches('{').count()).unwrap();
        let response = &path[method.to_lowercase()]["responses"][status.to_string()];
        assert!(response.is_object(), "{method} {target} does not list {status}");
        let schema = match response.get("content") {
            Some(content) => content["application/json"]["schema"].clone(),
            None => json!({ "type": "null" }),
        };
        let root = json!({ "allOf": [schema], "components": self.document["components"] });
        assert!(jsonschema::is_valid(&root, body), "{body} is not {schema}");
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

impl Caller<'_> {
    /// Sends a request such as `POST /users`, expects `status`, and gives the body.
    pub(crate) async fn send(&self, line: &str, body: Value, status: u16) -> Value {
        let (method, target) = line.split_once(' ').unwrap();
        let Server { client, origin, .. } = self.server;
        let mut request = client.request(method.parse().unwrap(), format!("{origin}/api{target}"));
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Token {token}"));
        }
        if !body.is_null() {
            request = request.header("content-type", "application/json").body(body.to_string());
        }
        let response = request.send().await.unwrap();
        let (answered, text) = (response.status(), response.text().await.unwrap());
        assert_eq!(answered, status, "{line}: {text}");
        let body = if text.is_empty() { Value::Null } else { text.parse().unwrap() };
        self.server.assert_documented(method, target, status, &body);
        body
    }

    /// The same without a body.
    pub(crate) async fn call(&self, line: &str, status: u16) -> Value {
        self.send(line, Value::Null, status).await
    }
}

pub(crate) fn error(key: &str, text: &str) -> Value {
    json!({ "errors": { key: [text] } })
}
