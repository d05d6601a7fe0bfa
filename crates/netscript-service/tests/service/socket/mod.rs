//! The WebSocket transport, with messages written by hand. The stock link is in the interop tests.

mod bounds;
mod frames;
mod identity;
mod protocol;

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use netscript_service::auth::AuthPolicy;
use netscript_service::prelude::*;
use netscript_service::{RunningService, ServiceBuilder, WebSocketOptions};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{Error as SocketError, Message};
use tokio_tungstenite::{WebSocketStream, client_async};

const PATIENCE: Duration = Duration::from_secs(20);

fn service(
    auth: impl Into<AuthPolicy>,
    router: Router,
    options: WebSocketOptions,
) -> ServiceBuilder {
    let rpc = RpcOptions::new().alias("/old").websocket_with(options);
    define_service(router, ServiceOptions::new("test", auth).rpc(rpc))
}

fn public(router: Router, options: WebSocketOptions) -> ServiceBuilder {
    service(AuthPolicy::public("A test"), router, options)
}

async fn listen(service: ServiceBuilder) -> RunningService {
    service.hostname("127.0.0.1").port(0).handle_signals(false).await.unwrap()
}

async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    let polling = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(PATIENCE, polling).await.expect("it never happened");
}

/// A stream that never ends, and holds a clone of `held`.
fn silence(held: &Arc<()>) -> Router {
    let held = Arc::clone(held);
    Router::new().procedure(
        Procedure::<(), Events<u8>>::new("silence").get("/silence"),
        move |_, ()| {
            let held = Arc::clone(&held);
            std::future::ready(Ok(Events::generate(async move |_| {
                let _held = held;
                std::future::pending().await
            })))
        },
    )
}

struct Socket(WebSocketStream<TcpStream>);

impl Socket {
    async fn open(service: &RunningService) -> Self {
        Self::with(service, "/api/rpc", &[]).await.unwrap()
    }

    /// An error is the status that refused the upgrade.
    async fn with(
        service: &RunningService,
        path: &str,
        headers: &[(&'static str, &str)],
    ) -> Result<Self, u16> {
        let mut request = format!("ws://{}{path}", service.addr()).into_client_request().unwrap();
        for (name, value) in headers {
            request.headers_mut().append(*name, value.parse().unwrap());
        }
        match client_async(request, TcpStream::connect(service.addr()).await.unwrap()).await {
            Ok((socket, _)) => Ok(Self(socket)),
            Err(SocketError::Http(response)) => Err(response.status().as_u16()),
            Err(other) => panic!("{other}"),
        }
    }

    async fn send(&mut self, message: impl ToString) {
        self.0.send(Message::text(message.to_string())).await.unwrap();
    }

    /// The next message that is no ping, or `None` once the connection is lost.
    async fn next(&mut self) -> Option<Message> {
        loop {
            let next = tokio::time::timeout(PATIENCE, self.0.next()).await.expect("nothing came");
            match next?.ok()? {
                Message::Ping(_) => {}
                message => return Some(message),
            }
        }
    }

    async fn json(&mut self) -> Value {
        match self.next().await {
            Some(Message::Text(text)) => serde_json::from_str(&text).unwrap(),
            other => panic!("{other:?}"),
        }
    }

    async fn close_code(&mut self) -> u16 {
        match self.next().await {
            Some(Message::Close(Some(frame))) => frame.code.into(),
            other => panic!("{other:?}"),
        }
    }

    /// Sends a request's payload under `id`, and gives that of the response, with its status.
    async fn call(&mut self, id: &str, payload: Value) -> Value {
        self.send(json!({ "i": id, "p": payload })).await;
        let mut response = self.json().await;
        assert_eq!(response["i"], id, "{response}");
        response["p"].as_object_mut().unwrap().entry("s").or_insert(200.into());
        response["p"].take()
    }
}
