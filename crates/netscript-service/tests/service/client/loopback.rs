//! Servers on loopback: ours, and one that answers from a script.

use std::sync::{Arc, Mutex};

use netscript_service::client::{Client, HttpTransport};
use netscript_service::{RunningService, ServiceBuilder};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

pub(super) async fn serve(service: ServiceBuilder) -> RunningService {
    service.hostname("127.0.0.1").port(0).handle_signals(false).await.unwrap()
}

/// What a [`Script`] does with one request.
#[derive(Clone)]
pub(super) enum Step {
    /// Writes this and closes the connection.
    Close(String),
    /// Writes this and goes silent.
    Stall(String),
}

/// A whole response. `head` is the status, and any header lines after it.
pub(super) fn reply(head: &str, body: &str) -> Step {
    let length = body.len();
    Step::Close(format!(
        "HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}"
    ))
}

pub(super) fn ok() -> Step {
    reply("200 OK", r#"{"json":1}"#)
}

pub(super) fn hang_up() -> Step {
    Step::Close(String::new())
}

/// Takes one step for each request, and repeats the last.
pub(super) struct Script {
    pub(super) port: u16,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Script {
    pub(super) async fn start(steps: impl Into<Vec<Step>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let script = Self { port: listener.local_addr().unwrap().port(), heads: Arc::default() };
        let (steps, heads) = (steps.into(), Arc::clone(&script.heads));
        tokio::spawn(async move {
            let mut stalled = Vec::new();
            for step in steps.iter().chain(steps.last().into_iter().cycle()) {
                let mut socket = BufReader::new(listener.accept().await.unwrap().0);
                let head = read_request(&mut socket).await;
                heads.lock().unwrap().push(head);
                let (Step::Close(text) | Step::Stall(text)) = step;
                // The client may refuse the answer before it is all written.
                let _ = socket.write_all(text.as_bytes()).await;
                stalled.extend(matches!(step, Step::Stall(_)).then_some(socket));
            }
        });
        script
    }

    pub(super) fn origin(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub(super) fn transport(&self) -> HttpTransport {
        HttpTransport::new(self.origin()).unwrap()
    }

    pub(super) fn client(&self) -> Client<HttpTransport> {
        Client::new(self.transport())
    }

    /// The first line of each request so far.
    pub(super) fn requests(&self) -> Vec<String> {
        let heads = self.heads.lock().unwrap();
        heads.iter().map(|head| head.lines().next().unwrap_or_default().into()).collect()
    }

    /// A header of each request so far, empty where it was not sent.
    pub(super) fn headers(&self, name: &str) -> Vec<String> {
        self.heads.lock().unwrap().iter().map(|head| header(head, name).into()).collect()
    }
}

fn header<'a>(head: &'a str, name: &str) -> &'a str {
    head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or_default()
}

async fn read_request(socket: &mut BufReader<TcpStream>) -> String {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") && socket.read_line(&mut head).await.unwrap() > 0 {}
    let mut body = vec![0; header(&head, "content-length").parse().unwrap_or(0)];
    socket.read_exact(&mut body).await.unwrap();
    head
}
